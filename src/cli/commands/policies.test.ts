import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { defineWorkflow } from 'batonflow';
import { expect } from 'vitest';
import { serverTest, startApp } from '../../../test/support/app.ts';
import { commandLine } from '../../../test/support/command-line.ts';
import { directoryWith } from '../../../test/support/inbox.ts';
import { scratchDirectory } from '../../../test/support/storage.ts';

serverTest(
  'policies and absences are managed on the command line, and check names unknown widgets',
  async () => {
    const form = {
      jsonSchema: { type: 'object', properties: { cost: { type: 'number' } } },
      uiSchema: { cost: { 'ui:widget': 'mony' } },
    };
    const config = {
      directory: directoryWith({ ann: ['finance'], bob: [] }),
      forms: [{ name: 'bill', ...form }],
      workflows: [defineWorkflow({ id: 'claim', version: 1, inputForm: form, run: async () => {} })],
    };
    const app = await startApp(config);
    const batonflow = commandLine({ ...config, database: app.database });
    const acme = (line, ...more) => batonflow(`${line} -t acme`, ...more);
    const file = join(scratchDirectory(), 'policy.yaml');
    const policy = (threshold) =>
      `name: buy\nstages:\n  - name: Finance\n    when: \${contextData.total > ${threshold}}\n    assignTo: { roles: [finance] }\n`;

    writeFileSync(file, policy('5,000'));
    for (const command of ['check', 'publish'])
      expect((await acme(`policies ${command}`, file)).code).not.toBe(0);
    writeFileSync(file, policy('5000'));
    expect((await acme('policies check', file)).code).toBe(0);
    expect((await acme('policies publish', file)).out).toContain('Policy buy v1 is published');
    expect((await acme('policies list --json')).json.items).toMatchObject([{ name: 'buy', version: 1 }]);
    expect((await acme('policies get buy 1')).out).toContain('contextData.total > 5000');
    const preview = async (total) => (await acme(`policies preview buy --data {"total":${total}}`)).out;
    expect(await preview(1)).toContain('approved without a vote');
    expect(await preview(6000)).toContain('Finance: 1 of ann');

    const away = () => acme('absences add ann --substitute bob --json', '--until', '2 days');
    const { absenceId } = (await away()).json;
    expect(await preview(6000)).toContain('Finance: 1 of bob');
    expect((await acme('absences add ann --substitute bob --until 1d')).err).toContain('overlaps');
    expect((await acme('absences list ann')).out).toMatch(new RegExp(`${absenceId} .* bob`));
    expect((await acme(`absences remove ann ${absenceId}`)).code).toBe(0);
    expect(await app.as('ann').people.listAbsences()).toEqual([]);

    expect(app.logs).toContainEqual(
      expect.objectContaining({ level: 'warn', workflow: 'claim', path: 'uiSchema.cost.ui:widget' }),
    );
    const { code, out } = await batonflow('check');
    expect(code).toBe(0);
    for (const subject of ['form "bill"', '"claim" v1'])
      expect(out).toMatch(new RegExp(`notice widget_unknown: ${subject}\\n.*Write "money"`));
  },
);
