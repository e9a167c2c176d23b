// biome-ignore-all lint/suspicious/noThenProperty: a JSON Schema keyword
// biome-ignore-all lint/suspicious/noTemplateCurlyInString: the forms' own expressions
import { directoryOf } from 'batonflow';
import { expect } from 'vitest';
import { failureOf, serverTest as test } from '../../../test/support/app.ts';
import { list, number, object, text } from '../../../test/support/forms.ts';
import { startInbox } from '../../../test/support/inbox.ts';

const directory = directoryOf([
  { tenant: 'acme', userId: 'ann', name: 'Ann Lee', roles: ['manager'] },
  { tenant: 'acme', userId: 'fay', name: 'Fay Ito', roles: ['finance-team'] },
]);
const kind = { type: 'string', enum: ['online', 'onsite'] };
const form = (fields, rules, uiSchema = {}, defaultValues = {}) => ({
  jsonSchema: object({ kind, note: text, ...fields }, rules),
  uiSchema,
  defaultValues,
});
const when = (test, required = ['note']) => ({ allOf: [{ if: test, then: { required } }] });
const shownIf = (condition) => ({ note: { 'ui:displayIf': condition } });
const needsNote = { required: ['note'] };
const lines = (issues = []) => issues.map(({ path, message }) => `${path}: ${message}`);

test('a mistake is found at its field, in a stored form and in an inline one', async () => {
  const old = { name: 'approval', ...form({}, { required: ['nite'] }) };
  const app = await startInbox({ directory, forms: [old] });
  const { forms, documents, taskDefinitions } = app.as('ann', ['manager']);
  const inline = (form) => ({
    id: 'flow',
    version: 1,
    steps: [{ id: 'ask', type: 'task', assignTo: { roles: ['manager'] }, form }],
  });
  for (const [given, expected] of [
    [form({}, { required: ['nite'] }), /required\[0\]: "nite" is required.*Did you mean "note"/],
    [form({ g: object({ a: text }, { required: ['b'] }) }), /g.required\[0\]: "b" is required/],
    [form({ r: list(object({ a: text }, { required: ['b'] })) }), /items.required\[0\]: "b" is required/],
    [form({}, when({ required: ['kind'] }, ['nite'])), /then.required\[0\]: "nite" is required/],
    [form({}, when({ required: ['kynd'] })), /if.required\[0\]: The condition asks.*Did you mean "kind"/],
    [form({}, when({ properties: { kind: { const: 'Online' } } })), /can never be. Did you mean "online"/],
    [form({}, {}, shownIf({ or: [{ field: 'kind', value: 'x' }] })), /or\[0\].value: .*It can be "online"/],
    [form({ ok: { type: 'boolean' } }, {}, shownIf({ field: 'ok', not: 'yes' })), /It can be true, false/],
    [form({ n: number }, {}, shownIf({ field: 'n', value: '5' })), /of the same kind/],
    [form({ n: { ...number, maximum: 5, default: 9 } }), /n.default: 9 would be refused/],
    [form({ n: { ...number, minimum: 9, maximum: 5 } }), /n.minimum: is 9, but the upper limit is 5/],
    [form({ n: { ...number, maximum: '1500' } }), /n.maximum: must be a number, without quotes/],
    [form({ c: { ...text, enum: [] } }), /c.enum: has no options/],
    [form({ c: { ...text, oneOf: [] } }), /c.oneOf: has no options/],
    [form({ c: { ...text, required: true } }), /c.required: must be a list of the required fields/],
    [form({}, needsNote, { note: { 'ui:readonly': true } }), /ui:readonly: .*no one can change it/],
    [form({}, {}, { note: { 'ui:visibleTo': ['Finance Team'] } }), /Did you mean "finance-team"/],
  ]) {
    const stored = await forms.check({ name: 'f', ...given });
    expect.soft(lines(stored.issues)[0]).toMatch(expected);
    expect.soft(lines((await documents.check(inline(given))).issues)[0]).toMatch(expected);
  }
  expect(await failureOf(forms.publish(old))).toMatchObject({ code: 'invalid_form' });
  for (const [given, expected] of [
    ['', /^: is empty/],
    ['name: f', /^jsonSchema: This must be filled in/],
    ['name: f\njsonSchema: text', /^jsonSchema: must hold settings/],
    ['name: f\njsonSchema: {}\nuischema: {}', /Did you mean uiSchema/],
  ])
    expect.soft(lines((await forms.check(given)).issues)[0]).toMatch(expected);
  // It was stored before, and so stays usable.
  expect(await app.engine.systemForms.publish(old)).toMatchObject({ duplicate: true, warnings: [{}] });

  const locked = { 'ui:readonly': true };
  for (const given of [
    form({}, needsNote, { note: locked }, { note: '${contextData.note}' }),
    form({ g: object({ note: text }, needsNote) }, {}, { g: { note: locked } }, { g: '${contextData.g}' }),
    form({ r: list(object({ note: text }, needsNote)) }, {}, { r: { items: { note: locked } } }),
    form({ tags: list(kind) }, {}, shownIf({ field: 'tags', value: ['online'] })),
    form({ n: { type: 'integer', minimum: 5, maximum: 5 } }, {}, shownIf({ field: 'n', value: 5 })),
    form({}, when({ properties: { kind: { enum: ['onsite'] } } }), shownIf({ field: 'kind', not: '' })),
  ])
    expect.soft(await forms.check({ name: 'f', ...given })).toEqual({ issues: [] });

  const unseen = form({}, needsNote, { note: { 'ui:visibleTo': ['finance-team'] } });
  expect(lines((await documents.check(inline(unseen))).warnings)).toEqual([
    expect.stringContaining('hidden from the roles that are asked'),
  ]);

  await forms.publish({ name: 'f', ...form() });
  const defaultRules = {
    exclude: ['Ann Lee', 'gone'],
    escalate: { after: '1 day', to: { roles: ['Manager'] } },
  };
  const refusal = await failureOf(taskDefinitions.put({ taskType: 't', name: 'T', form: 'f', defaultRules }));
  expect(lines(refusal.issues)).toEqual([
    expect.stringMatching(/^defaultRules.exclude\[0\]: .*Did you mean "ann"/),
    expect.stringMatching(/^defaultRules.escalate\[0\].to.roles\[0\]: .*Did you mean "manager"/),
  ]);
});
