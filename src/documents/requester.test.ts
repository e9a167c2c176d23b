// biome-ignore-all lint/suspicious/noTemplateCurlyInString: the documents' own expressions
import { defineService, defineWorkflow } from 'batonflow';
import { expect } from 'vitest';
import { z } from 'zod';
import { serverTest as test } from '../../test/support/app.ts';
import { directoryWith, startInbox } from '../../test/support/inbox.ts';
import { valuesAt } from './values.ts';

const open = { openToTenants: true, handle: (payload) => payload };
const payroll = defineService('payroll', {
  pay: { ...open, payload: z.object({ employee: z.string() }) },
  book: {
    ...open,
    payload: z
      .object({
        amount: z.number().positive().max(500),
        days: z.int().min(1),
        note: z.string().min(1).max(20),
        kind: z.enum(['a', 'b']),
      })
      .partial(),
  },
});
const directory = directoryWith({ erin: [], fay: [], cora: [] });
const flow = (id, steps, rest) => ({ id, version: 1, startableBy: 'anyone', steps, ...rest });
const formOf = (properties) => ({ jsonSchema: { type: 'object', properties } });
const linesOf = ({ issues, warnings = [] }) => [
  ...issues.map(({ path, message }) => `error ${path}: ${message}`),
  ...warnings.map(({ path, message }) => `warning ${path}: ${message}`),
];

test('a document reads who started it, and never takes that from the input', async () => {
  const parent = defineWorkflow({ id: 'parent', version: 1, run: async (context) => context.child('who') });
  const app = await startInbox({ workflows: [parent], services: [payroll], directory });
  const { documents } = app.as('cora');
  const confirm = {
    id: 'confirm',
    type: 'task',
    assignTo: { users: ['${run.requester}'] },
    form: formOf({ iban: { type: 'string' } }),
  };
  const claim = flow('claim', [
    confirm,
    { id: 'pay', type: 'call', target: 'payroll.pay', payload: { employee: '${run.requester}' } },
    { id: 'end', type: 'complete', result: ['${steps.pay.employee}', "${run.requester == 'erin'}"] },
  ]);
  expect(await documents.publish(claim)).not.toHaveProperty('warnings');
  expect(valuesAt(claim, ['steps', 0])).toContainEqual({
    expression: 'run.requester',
    label: 'The requester',
    builtIn: 'requester',
    schema: { type: 'string', format: 'person' },
    isOptional: false,
  });

  const erin = app.as('erin');
  const { runId } = await erin.runs.start('claim', { requester: 'fay', run: { requester: 'fay' } });
  await app.idle();
  const [{ taskId }] = (await erin.tasks.list()).items;
  await erin.tasks.complete(taskId, { iban: 'DE1' });
  expect(await app.runs.result(runId)).toEqual(['erin', true]);

  await documents.publish(
    flow('who', [{ id: 'end', type: 'complete', result: "${run.requester ?? 'no one'}" }]),
  );
  expect(await app.runs.result((await erin.runs.start('parent')).runId)).toBe('erin');
  expect(await app.runs.result((await app.engine.asSystem('acme').runs.start('who')).runId)).toBe('no one');

  const tried = flow('tried', [{ id: 'end', type: 'complete', result: '${run.requester}' }]);
  expect((await documents.try(tried, { requester: 'fay', input: {} })).result).toBe('fay');

  const deciding = { ...confirm, form: formOf({ approved: { type: 'boolean' } }), onRejection: 'end' };
  const check = async (step) =>
    linesOf(await documents.check(flow('own', [step, { id: 'end', type: 'complete' }])));
  const refusal = /^error steps.0.*assignTo: is given only to the requester/;
  expect(await check(deciding)).toEqual([expect.stringMatching(refusal)]);
  expect(await check({ ...deciding, excludeRequester: false })).toEqual([]);
  const stages = [{ name: 'Own', assignTo: { users: ['${contextData.who}'] } }];
  const contextData = { who: '${run.requester}' };
  expect(await check({ id: 'ask', type: 'approval', contextData, stages, onRejection: 'end' })).toEqual([
    expect.stringMatching(refusal),
  ]);
});

test('a field that accepts what its operation refuses is told what to set', async () => {
  const app = await startInbox({ services: [payroll], directory });
  const found = async (name, field, before = []) => {
    const call = { id: 'book', type: 'call', target: 'payroll.book', payload: { [name]: '${input.value}' } };
    const document = flow('claim', [...before, call, { id: 'end', type: 'complete' }], {
      inputForm: formOf({ value: field }),
    });
    const problem =
      ' inputForm.jsonSchema.properties.value: This field accepts values that "payroll.book" refuses';
    return linesOf(await app.as('cora').documents.check(document)).map((line) =>
      line.replace(`${problem}, so a request could fail there.`, ':'),
    );
  };
  const number = (rest) => ({ type: 'number', maximum: 500, ...rest });
  for (const [name, field, ...expected] of [
    ['amount', number({ minimum: 0 }), 'error: Set its lowest value above 0'],
    ['amount', number({ minimum: 0.01 })],
    ['amount', number({ exclusiveMinimum: 0 })],
    ['amount', number({ minimum: 1, maximum: 500.01 }), 'error: Set its highest value to 500'],
    ['days', { type: 'integer', exclusiveMinimum: 0 }],
    ['days', { type: 'integer', minimum: 0 }, 'error: Set its lowest value to 1'],
    ['days', number({ minimum: 1 }), 'error: Make it a number field that takes whole numbers only'],
    ['days', number({ exclusiveMinimum: 0, multipleOf: 5 })],
    ['note', { type: 'string' }, 'warning: Set its maximum length to 20'],
    ['note', { type: 'string', maxLength: 20 }],
    ['kind', { type: 'string' }, expect.stringMatching(/^warning: Make it a choice of "a"/)],
  ])
    expect.soft(await found(name, field)).toEqual(expected);
  const guard = {
    id: 'free',
    type: 'decision',
    cases: [{ when: '${(input.value ?? 0) == 0}', next: 'end' }],
  };
  expect(await found('amount', number({ minimum: 0 }), [guard])).toEqual([
    'warning: Set its lowest value above 0',
  ]);
});
