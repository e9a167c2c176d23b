import { defineForm, defineWorkflow } from 'batonflow';
import { expect } from 'vitest';
import { z } from 'zod';
import { pureTest, serverTest, startApp } from '../../test/support/app.ts';
import { formOf, object } from '../../test/support/forms.ts';
import { validateAnswer } from './answer/validate.ts';
import { checkForm } from './check/check-form.ts';
import { plainForm } from './standard-schema.ts';

const Review = z.object({
  approved: z.boolean(),
  contact: z.email(),
  kind: z.enum(['travel', 'meal']).nullable(),
  lines: z
    .array(z.object({ cost: z.number().positive() }))
    .max(2)
    .default([]),
});

const issuesOf = (schema) =>
  checkForm({ uiSchema: {}, defaultValues: {}, ...plainForm(schema) }, { canEncrypt: false });

pureTest('a rule that JSON Schema cannot hold is refused at its field', () => {
  const lost = {
    refinement: z.string().refine(Boolean).optional(),
    transform: z.string().transform(Number),
    trim: z.string().trim(),
    catch: z.string().catch(''),
    flags: z.string().regex(/a/i),
    Date: z.date(),
    URL: z.httpUrl(),
    JWT: z.jwt(),
    bigint: z.bigint(),
  };
  for (const [rule, field] of Object.entries(lost)) {
    expect(issuesOf(z.object({ rows: z.array(z.object({ field })) }))).toEqual([
      { path: 'jsonSchema.properties.rows.items.properties.field', message: expect.stringContaining(rule) },
    ]);
  }
  expect(issuesOf(Review.refine(({ approved }) => approved))).toMatchObject([{ path: 'jsonSchema' }]);
  expect(issuesOf(Review)).toEqual([]);
  expect(issuesOf({ jsonSchema: z.toJSONSchema(Review) })).toEqual([]);
  const converted = z.toJSONSchema(z.object({ note: z.string().refine(Boolean) }));
  expect(plainForm({ jsonSchema: converted }).jsonSchema).toBe(converted);

  const other = (jsonSchema) => ({ '~standard': { version: 1, vendor: 'other', jsonSchema } });
  const refuse = () => {
    throw new Error('No predicates');
  };
  expect(issuesOf(other({ input: () => object({}) }))).toEqual([]);
  expect(issuesOf(other({ input: refuse }))[0].message).toContain('No predicates');
  expect(issuesOf(other(undefined))[0].message).toContain('offers no JSON Schema');
});

pureTest('an empty file is refused, and the long names of display widgets lock their fields', () => {
  const form = formOf(
    object(
      { file: { type: 'string', format: 'data-url' }, note: { type: 'string' } },
      { required: ['file'] },
    ),
    { note: { 'ui:widget': 'AlertWidget' } },
    { note: 'Look' },
  );
  const file = 'data:text/plain;name=a.txt;base64,';
  expect(validateAnswer(form, { file }).issues).toEqual([
    { path: ['file'], message: 'must not be an empty file' },
  ]);
  expect(validateAnswer(form, { file: `${file}YQ==`, note: 'Changed' })).toEqual({
    data: { file: `${file}YQ==`, note: 'Look' },
    issues: [],
  });
});

serverTest('a Standard Schema is a form in the configuration, in a workflow and when published', async () => {
  const assignTo = { users: ['ann'] };
  const review = defineWorkflow({
    id: 'review',
    version: 1,
    async run({ actions }) {
      const answers = [
        await actions.askPerson({ assignTo, taskType: 'review' }),
        await actions.askPerson({ assignTo, form: Review }),
      ];
      await actions.createHumanTask({ assignTo, form: { jsonSchema: Review.refine(Boolean) } });
      return answers;
    },
  });
  const app = await startApp({
    workflows: [review],
    forms: [defineForm({ name: 'review', jsonSchema: Review })],
    taskDefinitions: [{ taskType: 'review', name: 'Review', form: 'review' }],
  });
  const { tasks } = app.as('ann', []);
  const { forms, runs } = app.engine.asSystem('acme');
  const runId = await app.started('review');
  const answer = { approved: true, contact: 'ann@example.com', kind: null };
  for (const _ of ['registered', 'inline']) {
    const [{ taskId }] = (await tasks.list({ view: 'actionable' })).items;
    await expect(tasks.complete(taskId, { ...answer, lines: [{ cost: 0 }] })).rejects.toMatchObject({
      issues: [{ path: 'lines[0].cost' }],
    });
    await tasks.complete(taskId, answer);
    await app.idle();
  }
  const run = await runs.get(runId);
  expect(run.status).toBe('stalled');
  expect(JSON.stringify(run)).toContain('has a refinement');

  await forms.publish({ name: 'own', jsonSchema: Review });
  expect((await forms.get('own')).jsonSchema.required).toEqual(['approved', 'contact', 'kind']);

  const uiSchema = {
    contact: { 'ui:widget': 'TextareaWidget' },
    kind: { 'ui:widget': 'x-stars' },
    lines: { items: { cost: { 'ui:options': { widget: 'stars' } } } },
  };
  expect(await forms.check({ name: 'own', jsonSchema: Review, uiSchema })).toEqual({
    issues: [],
    warnings: [
      { path: 'uiSchema.contact.ui:widget', message: expect.stringContaining('Write "textarea"') },
      { path: 'uiSchema.lines.items.cost.ui:options.widget', message: expect.stringContaining('"stars"') },
    ],
  });
  const form = {
    jsonSchema: object({ note: { type: 'string' } }),
    uiSchema: { note: { 'ui:widget': 'txt' } },
  };
  const document = { id: 'note', version: 1, steps: [{ id: 'ask', type: 'task', assignTo, form }] };
  expect(await app.engine.asSystem('acme').documents.check(document)).toMatchObject({
    issues: [],
    warnings: [{ path: 'steps[0].form.uiSchema.note.ui:widget' }],
  });
  expect(await forms.publish({ name: 'own', jsonSchema: Review, uiSchema })).toMatchObject({ version: 2 });
});
