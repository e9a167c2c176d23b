// biome-ignore-all lint/suspicious/noThenProperty: a JSON Schema keyword
import { defineWorkflow } from 'batonflow';
import { expect } from 'vitest';
import { z } from 'zod';
import { failureOf, pureTest, startApp, test } from '../../../test/support/app.ts';
import { list, number, object, text } from '../../../test/support/forms.ts';
import { startInbox } from '../../../test/support/inbox.ts';
import { checkForm } from './check-form.ts';

const issuesIn = (jsonSchema, uiSchema = {}, options = {}) =>
  checkForm({ jsonSchema, uiSchema, defaultValues: {} }, { canEncrypt: true, ...options }).map(
    ({ path, message }) => `${path}: ${message}`,
  );

pureTest('a keyword or a format that would have no effect is reported, with what was probably meant', () => {
  for (const [field, key, advice] of [
    [object({ a: text }, { requried: ['a'] }), 'requried', 'Write "required"'],
    [{ ...text, maxlength: 5 }, 'maxlength', 'Write "maxLength"'],
    [{ ...text, max_length: 5 }, 'max_length', 'Write "maxLength"'],
    [{ ...number, max: 100 }, 'max', 'Write "maximum"'],
    [{ ...text, max: 100 }, 'max', 'Write "maxLength"'],
    [{ ...list(text), min: 1 }, 'min', 'Write "minItems"'],
    [{ ...text, maximum: 100 }, 'maximum', 'This type has "maxLength"'],
    [{ type: 'integer', pattern: '^1' }, 'pattern', 'only for the type "string"'],
    [{ ...text, regex: '^1' }, 'regex', 'Write "pattern"'],
    [{ ...text, nullable: true }, 'nullable', '"null" among the types'],
    [{ ...text, 'ui:widget': 'hidden' }, 'ui:widget', 'Move it to the uiSchema'],
    [{ type: 'object', street: text }, 'street', 'belongs under "properties"'],
    [{ ...text, constructor: 1 }, 'constructor', 'begins with "x-"'],
    [{ then: { required: ['a'] } }, 'then', 'without an "if"'],
    [{ ...text, format: 'datetime' }, 'format', 'Write "date-time"'],
    [{ ...text, format: 'E-Mail' }, 'format', 'Write "email"'],
    [{ ...text, format: 'phone' }, 'format', 'add a "pattern"'],
    [{ ...number, format: 'date' }, 'format', 'only for the type "string"'],
  ]) {
    const schema = object({ rows: list({ anyOf: [field] }) });
    const [issue, ...others] = issuesIn(schema);
    expect([issue.split(': ')[0], others]).toEqual([`jsonSchema.properties.rows.items.anyOf[0].${key}`, []]);
    expect(issue).toContain(advice);
    expect(issuesIn(schema, {}, { allowsMistakes: true })).toEqual([]);
  }
});

pureTest("annotations, fields with any name and zod's schemas are not mistakes", () => {
  const annotated = object(
    {
      max: {
        enum: [{ requried: 1 }],
        enumNames: ['A'],
        'x-unit': { max: 1 },
        $comment: 'c',
        deprecated: true,
      },
      requried: { ...text, format: 'password', writeOnly: true, examples: ['a'], maximum: undefined },
      either: { type: ['integer', 'string', 'null'], minimum: 1, maxLength: 2 },
    },
    { $schema: 'http://json-schema.org/draft-07/schema#', $id: 'https://example.com/form' },
  );
  expect(issuesIn(annotated)).toEqual([]);

  const schema = z.object({
    ...Object.fromEntries(
      ['email', 'url', 'uuid', 'nanoid', 'ulid', 'e164', 'base64', 'jwt', 'cidrv4', 'int32', 'file'].map(
        (name) => [name, z[name]()],
      ),
    ),
    day: z.iso.date().describe('A day').readonly(),
    code: z.string().startsWith('A').lowercase().nullable().meta({ id: 'code', title: 'Code' }),
    pair: z.tuple([z.int().positive(), z.literal('a')]),
    more: z.record(z.string(), z.number().default(1)),
  });
  for (const target of ['draft-7', 'draft-2020-12'])
    expect(issuesIn(z.toJSONSchema(schema, { target }))).toEqual([]);
});

pureTest('a limit in the uiSchema that the server would not see is reported', () => {
  const bank = object({ id: text, kind: { const: 'bank' }, size: { enum: [1, 2] } });
  const schema = object({ to: { $ref: '#/$defs/bank' }, by: { oneOf: [bank] } }, { $defs: { bank } });
  const hidden = { 'ui:widget': 'hidden' };
  for (const [uiSchema, mistake] of [
    [{ to: { size: { 'ui:enumdisabled': [2] } } }, 'Write "ui:enumDisabled"'],
    [{ to: { id: { 'ui:widgt': 'hidden' } } }, 'Write "ui:widget"'],
    [{ to: { id: { widget: 'hidden' } } }, 'Write "ui:widget"'],
    [{ to: { size: { 'ui:enumDisabled': 2 } } }, 'must be a list'],
    [{ to: { size: { 'ui:options': { enumDisabled: [1, '2'] } } } }, 'enumDisabled[1]: is not one of'],
    [{ 'ui:definitions': { '#/$defs/bank': { id: hidden } } }, 'only in the browser under "ui:definitions"'],
    [{ by: { oneOf: [{ size: { 'ui:enumDisabled': [2] } }] } }, 'only in the browser under "oneOf"'],
  ])
    expect(issuesIn(schema, uiSchema)).toEqual([expect.stringContaining(mistake)]);
  expect(issuesIn(schema, { to: { id: hidden }, by: { oneOf: [{ kind: hidden }] } })).toEqual([]);
});

const mistaken = { jsonSchema: object({ note: { ...text, maxlength: 1 } }) };
const named = expect.stringContaining('properties.note.maxlength');

test('a form with a mistake is refused from code, when it is published, and inline', async () => {
  const form = { name: 'approval', ...mistaken };
  expect(await failureOf(startInbox({ forms: [form] }))).toMatchObject({
    code: 'invalid_configuration',
    message: named,
  });

  const app = await startInbox();
  expect(await failureOf(app.engine.systemForms.publish(form))).toMatchObject({
    code: 'invalid_form',
    message: named,
  });
  const { runId, taskId } = await app.ask({ form: mistaken });
  expect(taskId).toBeUndefined();
  expect(await app.runs.get(runId)).toMatchObject({ status: 'stalled', error: { message: named } });
});

test('the child of a run from before mistakes were refused still gets its inline form', async () => {
  const child = defineWorkflow({
    id: 'child',
    version: 1,
    run: ({ actions }) => actions.askPerson({ form: mistaken, assignTo: { roles: ['manager'] } }),
  });
  const parent = defineWorkflow({
    id: 'parent',
    version: 1,
    signals: { go: true },
    run: (context) => context.events.waitFor('go').then(() => context.child(child)),
  });
  const app = await startApp({ workflows: [parent, child] });
  const runId = await app.started('parent');
  await app.sql('update batonflow.runs set format = 1');
  await app.runs.signal(runId, 'go');
  await app.idle();
  expect((await app.as('max', ['manager']).tasks.list()).items).toHaveLength(1);
});
