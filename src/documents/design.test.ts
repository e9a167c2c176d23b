import { randomBytes } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { defineService, directoryOf } from 'batonflow';
import { createClient } from 'batonflow/client';
import { expect } from 'vitest';
import { z } from 'zod';
import { failureOf, serverTest, startApp, test } from '../../test/support/app.ts';
import { commandLine } from '../../test/support/command-line.ts';
import { serveEngine } from '../../test/support/serve-engine.ts';
import { scratchDirectory } from '../../test/support/storage.ts';

const people = [
  { tenant: 'acme', userId: 'pat', rights: ['documents:publish'] },
  {
    tenant: 'acme',
    userId: 'fay',
    rights: ['tasks:configure'],
    roles: ['hr_team'],
    attributes: { limit: 5 },
  },
  { tenant: 'acme', userId: 'ann', rights: ['tasks:work'], roles: ['manager'] },
  { tenant: 'globex', userId: 'gus', rights: ['documents:publish'], roles: ['spy'] },
] as const;
const handle = async () => {};
const billing = defineService('billing', {
  charge: {
    title: 'Charge the card',
    payload: z.object({ amount: z.number() }),
    result: z.object({ id: z.string(), at: z.date() }),
    openToTenants: true,
    handle: async () => ({ id: 'a', at: new Date() }),
  },
  refund: { openToTenants: { undoes: 'billing.charge' }, handle },
  wipe: { handle },
  unwipe: { openToTenants: { undoes: 'billing.wipe' }, handle },
});
const choices = (openToTenants) => ({
  openToTenants,
  search: ({ tenant, text }) => ({ items: [{ value: 'a', label: `${tenant} ${text}` }] }),
  find: () => [],
});
const yesOrNo = { type: 'object', properties: { approved: { type: 'boolean' } } };
const config = {
  directory: directoryOf(people),
  services: [billing],
  lookups: { projects: choices(true), salaries: choices(false) },
  forms: [{ name: 'sign', jsonSchema: yesOrNo }],
  taskDefinitions: [
    { taskType: 'sign', name: 'Sign', form: 'sign', defaultAssignment: { roles: ['manager'] } },
  ],
};
const flow = (version, result) =>
  `# Kept\nid: flow\nversion: ${version}\nsteps: [{ id: end, type: complete, result: ${result} }]\n`;
const policy = (comment) =>
  `# ${comment}\nname: buy\nstages:\n  - name: Boss\n    when: \${contextData.total > 5 && contextData['is urgent']}\n    assignTo: { roles: [manager] }\n`;
const conflict = { code: 'version_conflict' };

async function clientsOf(app) {
  const authenticate = ({ headers }) =>
    people.find(({ userId }) => headers.get('authorization') === `Bearer ${userId}`);
  const baseUrl = await serveEngine(() => app.engine, { authenticate });
  return people.map(({ userId }) => createClient({ baseUrl, token: userId }));
}

serverTest('each designer gets what their tenant may use, over HTTP and on the command line', async () => {
  const app = await startApp(config);
  const [pat, fay, ann, gus] = await clientsOf(app);
  await pat.approvalPolicies.publish(policy('One'));
  const catalog = await pat.documents.catalog();
  expect(catalog).toMatchObject({
    operations: [
      {
        id: 'billing.charge',
        title: 'Charge the card',
        usableAs: ['call'],
        payload: { required: ['amount'] },
        result: { properties: { id: { type: 'string' } } },
      },
      { id: 'billing.refund', usableAs: ['compensation'], undoes: 'billing.charge', payload: null },
    ],
    taskTypes: [{ taskType: 'sign', form: { jsonSchema: yesOrNo }, isDeciding: true, hasAssignee: true }],
    policies: [{ name: 'buy', fields: ['total', 'is urgent'] }],
    lookups: [{ name: 'projects' }],
    roles: ['hr_team', 'manager'],
    attributes: ['limit'],
    has: { directory: true, mail: false },
    timeZone: 'UTC',
    isComplete: true,
  });
  expect(JSON.stringify(catalog)).not.toContain('wipe');
  expect(await gus.documents.catalog()).toMatchObject({ policies: [], roles: ['spy'] });
  expect(await fay.documents.catalog()).toMatchObject({ operations: [], policies: [], roles: catalog.roles });
  await expect(ann.documents.catalog()).rejects.toMatchObject({ code: 'forbidden' });

  for (const { documents, people, forms } of [pat, fay]) {
    expect((await documents.lookup('projects', { search: 'x' })).items).toEqual([
      { value: 'a', label: 'acme x' },
    ]);
    await expect(documents.lookup('salaries')).rejects.toMatchObject({ code: 'invalid_argument' });
    expect(await people.search('ann')).toHaveLength(1);
    expect((await forms.preview({ form: 'name: a\njsonSchema: { type: object }' })).issues).toEqual([]);
  }

  const batonflow = commandLine({ ...config, database: app.database });
  const acme = (line, ...more) => batonflow(`${line} -t acme`, ...more);
  expect(await acme('workflows catalog')).toMatchObject({
    out: expect.stringContaining('Roles: hr_team, manager'),
    err: '',
  });
  await pat.documents.publish(flow(1, 'one'));
  await pat.documents.publish(flow(2, 'two'));
  await pat.documents.publish(flow(3, 'three'));
  await pat.documents.retire('flow', 3);
  expect((await acme('workflows restore flow 1')).out).toContain('v4 is published');
  expect((await pat.documents.get('flow')).text).toBe(flow(4, 'one'));
  const file = join(scratchDirectory(), 'flow.yaml');
  writeFileSync(file, flow(5, 'five'));
  expect((await acme('workflows publish --revision none', file)).code).not.toBe(0);
  await pat.definitionDrafts.save('workflow', 'flow', { text: 'half: [' });
  expect((await acme('drafts list --as pat --json')).json.items).toMatchObject([{ name: 'flow' }]);
  expect((await acme('drafts get workflow flow --as pat')).out).toBe('half: [\n');
  await acme('drafts discard workflow flow --as pat');
  expect(await pat.definitionDrafts.list()).toEqual([]);
});

test("a publication names what it is based on, and a colleague's change is never overwritten", async () => {
  const [pat, fay] = await clientsOf(await startApp(config));
  const { documents, approvalPolicies } = pat;
  await documents.publish(flow(2, 'one'), { revision: null });
  expect(await documents.publish(flow(2, 'one'), { revision: null })).toMatchObject({ duplicate: true });
  await expect(documents.publish(flow(3, 'new'), { revision: null })).rejects.toMatchObject(conflict);
  await expect(documents.publish(`${flow(2, 'one')}# Mine`, { revision: null })).rejects.toMatchObject(
    conflict,
  );
  expect((await documents.check(flow(1, 'old'))).issues).toMatchObject([
    { path: 'version', line: 3, message: expect.stringContaining('lower than version 2') },
  ]);
  await expect(documents.publish(flow(1, 'old'))).rejects.toMatchObject(conflict);

  const { revision } = await documents.get('flow');
  const racing = await Promise.allSettled(
    [3, 4, 5, 6].map((version) => documents.publish(flow(version, 'race'), { revision })),
  );
  expect(racing.filter(({ status }) => status === 'fulfilled')).toHaveLength(1);
  expect(await documents.publish(flow(2, 'one'))).toMatchObject({ duplicate: true });
  await documents.retire('flow');
  expect(await documents.publish(flow(1, 'again'))).toMatchObject({ duplicate: false });

  const { forms } = fay;
  const note = (title, comment = 'Why') =>
    `# ${comment}\nname: note\njsonSchema: { type: object, title: ${title} }\n`;
  await forms.publish(note('One'), { revision: null });
  const first = await forms.get('note');
  expect(first.text).toBe(note('One'));
  await expect(forms.publish(note('Two'), { revision: null })).rejects.toMatchObject(conflict);
  await forms.publish(note('One', 'At start-up'));
  expect(await forms.get('note')).toEqual(first);
  await forms.publish(note('One', 'Better'), { revision: first.revision });
  expect(await forms.get('note')).toMatchObject({ version: 1, text: note('One', 'Better') });
  await expect(forms.publish(note('Two'), { revision: first.revision })).rejects.toMatchObject(conflict);

  await approvalPolicies.publish(policy('One'));
  await approvalPolicies.publish(policy('Two'), { revision: (await approvalPolicies.get('buy')).revision });
  expect(await approvalPolicies.get('buy')).toMatchObject({ version: 1, text: policy('Two') });
  const read = { revision: (await approvalPolicies.get('buy')).revision };
  const rewordings = await Promise.allSettled(
    ['A', 'B', 'C'].map((comment) => approvalPolicies.publish(policy(comment), read)),
  );
  expect(rewordings.filter(({ status }) => status === 'fulfilled')).toHaveLength(1);
  const { text } = await approvalPolicies.get('buy');
  expect(await approvalPolicies.publish(text, read)).toMatchObject({ duplicate: true });
  await expect(approvalPolicies.publish(text.replace('> 5', '> 6'), read)).rejects.toMatchObject(conflict);
});

serverTest("a draft is its author's alone, and is limited, encrypted, exported and erased", async () => {
  const keys = [{ id: 'one', key: randomBytes(32) }];
  const app = await startApp({ ...config, encryption: { keys } });
  const [pat, fay, , gus] = (await clientsOf(app)).map(({ definitionDrafts }) => definitionDrafts);
  const text = 'secret: [\0\ud800';
  const basedOn = { name: 'flow', scope: 'tenant', version: 1, revision: 'abc' } as const;
  const { revision } = await pat.save('workflow', 'flow', { text, title: 'Secret', basedOn, revision: 0 });
  expect(await pat.get('workflow', 'flow')).toMatchObject({ text, title: 'Secret', basedOn, revision });
  expect(await gus.get('workflow', 'flow')).toBeNull();
  expect(await app.as('ann').definitionDrafts.list()).toEqual([]);
  await expect(fay.get('workflow', 'flow')).rejects.toMatchObject({ code: 'forbidden' });
  await expect(pat.save('form', 'a', { text })).rejects.toMatchObject({ code: 'forbidden' });
  await expect(app.engine.asSystem('acme').definitionDrafts.list()).rejects.toMatchObject({
    code: 'forbidden',
  });

  const tabs = await Promise.allSettled(
    ['a', 'b', 'c'].map((tab) => pat.save('workflow', 'flow', { text: `secret ${tab}`, revision })),
  );
  expect(tabs.filter(({ status }) => status === 'fulfilled')).toHaveLength(1);
  await expect(pat.save('workflow', 'flow', { text, revision: 0 })).rejects.toMatchObject(conflict);
  await expect(pat.discard('workflow', 'flow', { revision })).rejects.toMatchObject(conflict);
  await expect(pat.save('policy', 'big', { text: 'é'.repeat(600_000) })).rejects.toMatchObject({
    code: 'payload_too_large',
  });
  const own = app.as('pat').definitionDrafts;
  for (let count = 1; count < 50; count++) await own.save('policy', `p${count}`, { text: '' });
  expect(await failureOf(own.save('policy', 'more', { text: '' }))).toMatchObject({
    message: expect.stringContaining('50 drafts'),
  });
  await own.save('policy', 'p1', { text: 'still fine' });

  await app.as('fay').forms.publish('# secret\nname: note\njsonSchema: { type: object }');
  const stored = (table) => app.engine.transaction((tx) => tx.query(`select * from batonflow.${table}`));
  for (const table of ['definition_drafts', 'workflow_form_schemas'])
    expect(JSON.stringify((await stored(table)).rows)).not.toMatch(/secret/i);
  const exported = [];
  for await (const { kind, fields } of app.engine.exportTenant('acme'))
    exported.push(`${kind} ${fields.text}`);
  expect(exported.filter((line) => /^(definitionDraft|tenantFormVersion #) secret/.test(line))).toHaveLength(
    2,
  );
  await expect(
    app.as('pat').documents.publish(`${flow(1, 'one')}runTitle: \${input.pin}
inputForm: { jsonSchema: { type: object, properties: { pin: { type: string } } }, uiSchema: { pin: { "ui:sensitive": true } } }`),
  ).rejects.toMatchObject({
    issues: [{ path: 'runTitle', message: expect.stringContaining('must be encrypted') }],
  });

  const newer = { id: 'two', key: randomBytes(32) };
  await app.restart({ encryption: { keys: [newer, ...keys] } });
  expect(await app.engine.reencrypt()).toMatchObject({ complete: true, requiredKeys: ['two'] });
  await app.restart({ encryption: { keys: [newer] } });
  expect(await app.as('pat').definitionDrafts.get('policy', 'p1')).toMatchObject({ text: 'still fine' });
  expect((await app.as('fay').forms.get('note')).text).toContain('# secret');
  await app.engine.eraseTenant('acme');
  expect((await stored('definition_drafts')).rows).toEqual([]);
});
