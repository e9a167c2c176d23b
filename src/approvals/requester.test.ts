// biome-ignore-all lint/suspicious/noTemplateCurlyInString: these are expressions
import { directoryOf } from 'batonflow';
import { expect } from 'vitest';
import { serverTest, startApp } from '../../test/support/app.ts';

const people = [
  { tenant: 'acme', userId: 'carl', roles: ['contractor'] },
  { tenant: 'acme', userId: 'fay', roles: ['finance'] },
];
const day = { type: 'string', format: 'date' };
const row = { type: 'object', properties: { cost: { type: 'number' }, note: { type: 'string' } } };
const documentWith = (when, uiSchema = {}) => ({
  id: 'claim',
  version: 1,
  inputForm: {
    jsonSchema: {
      type: 'object',
      required: ['lines', 'day'],
      properties: { lines: { type: 'array', items: row }, day },
    },
    uiSchema,
  },
  steps: [
    {
      id: 'ask',
      type: 'approval',
      contextData: '${input}',
      stages: [{ name: 'Finance', when: `\${${when}}`, assignTo: { roles: ['finance'] } }],
      onRejection: 'end',
    },
    { id: 'end', type: 'complete' },
  ],
});

serverTest(
  'mistakes about roles, rows and days are found, and an unknown requester skips no stage',
  async () => {
    const app = await startApp({ directory: directoryOf(people) });
    const { documents, runs } = app.engine.as({ tenant: 'acme', userId: 'stranger' });
    for (const [when, message, uiSchema] of [
      ["requester.roles.includes('contracter')", 'contractor'],
      ["requester.role == 'contractor'", 'Did you mean requester.roles?'],
      ["contextData.lines.pluck('cots').sum() > 5", 'does not exist'],
      ["contextData.lines.pluck('cost').sum() > 5", 'can be left empty'],
      ["contextData.lines.pluck('note', '').sum() > 5", 'takes a list of numbers'],
      ['countDays(contextData.day, 5) > 5', 'takes a date'],
      ["startOfDay(contextData.day, 'Berlin') > new Date()", 'is not a time zone'],
      ['true', 'is not another field', { day: { 'ui:notBefore': 'start' } }],
    ]) {
      const { issues, warnings = [] } = await documents.check(documentWith(when, uiSchema));
      expect([...issues, ...warnings].map((each) => each.message).join(), when).toContain(message);
    }

    await documents.publish(documentWith("requester.roles.includes('contractor')"));
    const { runId } = await runs.start('claim', { lines: [], day: '2030-01-02' });
    await expect.poll(async () => (await runs.get(runId)).status).toBe('stalled');
  },
);
