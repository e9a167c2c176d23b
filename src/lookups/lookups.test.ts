import { createEngine, defineWorkflow } from 'batonflow';
import { createClient } from 'batonflow/client';
import { expect, onTestFinished } from 'vitest';
import { failureOf, hour, latch, pureTest, serverTest, startApp, test } from '../../test/support/app.ts';
import { serveEngine } from '../../test/support/serve-engine.ts';
import { timeBudgets } from '../core/limits.ts';

const items = ['Desk', 'Lamp', 'Chair'].map((label, index) => ({ value: String(index + 1), label, cost: 9 }));
const [text, picked] = [{ type: 'string' }, { 'ui:lookup': 'catalogue' }];
const form = {
  name: 'order',
  jsonSchema: {
    type: 'object',
    properties: {
      item: text,
      note: text,
      secret: text,
      extras: { type: 'array', items: { type: 'integer' } },
      lines: { type: 'array', items: { type: 'object', properties: { item: text } } },
    },
  },
  uiSchema: {
    item: picked,
    secret: { ...picked, 'ui:visibleTo': ['buyer'] },
    extras: picked,
    lines: { items: { item: picked } },
  },
};
const asking = defineWorkflow({
  id: 'asking',
  version: 1,
  run: ({ actions, input }) => actions.askPerson({ assignTo: { roles: ['clerk'] }, ...input }),
});

async function startLookups() {
  const finds = [];
  const catalogue = {
    search({ text, cursor = '0', limit }) {
      const [matches, end] = [items.filter(({ label }) => label.includes(text)), Number(cursor) + limit];
      return {
        items: matches.slice(Number(cursor), end),
        nextCursor: end < matches.length ? String(end) : null,
      };
    },
    find(call) {
      finds.push(call);
      return app.instead ? app.instead() : items;
    },
  };
  const app = await startApp({
    workflows: [asking],
    forms: [form],
    taskDefinitions: [{ taskType: 'order', name: 'Order', form: 'order' }],
    lookups: { catalogue, colours: { ...catalogue, openToTenants: true } },
  });
  return Object.assign(app, {
    finds,
    catalogue,
    clerk: (userId = 'ann', ...roles) => app.as(userId, ['clerk', ...roles]).tasks,
    async ask(input = { taskType: 'order' }) {
      const runId = await app.started('asking', input);
      return (await app.clerk().list({ runId })).items[0].taskId;
    },
  });
}

test('a look-up is searched by pages, checks every chosen value, and its labels are recorded', async () => {
  const app = await startLookups();
  const taskId = await app.ask();
  const authenticate = () => ({ tenant: 'acme', userId: 'ann', roles: ['clerk'], rights: ['tasks:work'] });
  const { tasks } = createClient({ baseUrl: await serveEngine(() => app.engine, { authenticate }) });
  const first = await tasks.lookup(taskId, 'lines[3].item', { limit: 2 });
  expect(first).toEqual({ items: items.slice(0, 2).map(({ cost, ...item }) => item), nextCursor: '2' });
  expect(await tasks.lookup(taskId, 'extras', { cursor: '2' })).toEqual({
    items: [{ value: 3, label: 'Chair' }],
    nextCursor: null,
  });
  for (const query of [{ search: ' Lamp ' }, { values: ['2', '9'] }])
    expect((await tasks.lookup(taskId, 'item', query)).items).toEqual([{ value: '2', label: 'Lamp' }]);
  for (const field of ['secret', 'note', 'nothing', 'lines', 'item.deeper'])
    await expect(tasks.lookup(taskId, field)).rejects.toMatchObject({ code: 'invalid_argument' });
  await expect(app.as('zoe').tasks.lookup(taskId, 'item')).rejects.toMatchObject({ code: 'task_not_found' });

  app.finds.length = 0;
  const wrong = { item: '1', secret: '7', note: '7', extras: [2, 8], lines: [{ item: '1' }, { item: '9' }] };
  const { issues } = await failureOf(tasks.complete(taskId, wrong));
  expect(issues.map(({ path }) => path)).toEqual(['extras[1]', 'lines[1].item']);
  expect(app.finds).toMatchObject([{ tenant: 'acme', actor: { userId: 'ann' }, values: ['1', 2, 8, '9'] }]);

  await app.clerk('bea', 'buyer').saveDraft(taskId, { secret: '3' });
  await tasks.complete(taskId, { item: '1', extras: [2], lines: [{}, { item: '3' }] });
  expect(app.finds.at(-1)).toMatchObject({ actor: { userId: 'bea' }, values: ['3'] });
  const labels = { item: 'Desk', 'extras[0]': 'Lamp', 'lines[1].item': 'Chair' };
  expect((await tasks.get(taskId)).votes[0].labels).toEqual(labels);
  expect((await tasks.history(taskId)).items.at(-1).details.labels).toEqual(labels);
  expect((await app.clerk('bea', 'buyer').get(taskId)).votes[0].labels).toEqual({
    ...labels,
    secret: 'Chair',
  });

  const second = await app.ask();
  await app.clerk('bea', 'buyer').saveDraft(second, { secret: 'made up' });
  await tasks.complete(second, { item: '1' });
  expect((await app.clerk('bea', 'buyer').get(second)).responseData).toEqual({ item: '1' });
});

serverTest(
  'a look-up that fails or hangs refuses the answer, keeps the draft and delays no one',
  async () => {
    const app = await startLookups();
    const [taskId, other] = [await app.ask(), await app.ask()];
    await app.clerk().saveDraft(taskId, { item: '1' });
    const before = await app.dump();
    const usual = timeBudgets.lookupMs;
    onTestFinished(() => void Object.assign(timeBudgets, { lookupMs: usual }));
    timeBudgets.lookupMs = 50;
    for (app.instead of [
      () => Promise.reject(new Error('password=hunter2')),
      () => [{ value: '1' }],
      () => Array(1001).fill(items[0]),
      () => latch().opened,
    ]) {
      const error = await failureOf(app.clerk().complete(taskId, { item: '1' }));
      expect(error.code).toBe('lookup_unavailable');
      expect(error.message).not.toContain('hunter2');
    }
    expect(app.finds.at(-1).signal.aborted).toBe(true);
    expect(await app.dump()).toEqual(before);

    timeBudgets.lookupMs = hour;
    const release = latch();
    app.instead = () => release.opened;
    app.finds.length = 0;
    const held = app.clerk().complete(taskId, { item: '1' });
    await expect.poll(() => app.finds.length).toBe(1);
    await app.clerk().complete(other, { note: 'No look-up' });
    await app.clerk().claim(taskId);
    release.open(items);
    expect(await held).toMatchObject({ status: 'completed' });
  },
);

serverTest("tenants' forms reach only the look-ups that are open to them", async () => {
  const app = await startLookups();
  const admin = app.engine.asSystem('acme');
  const inline = (name) => ({ jsonSchema: form.jsonSchema, uiSchema: { item: { 'ui:lookup': name } } });
  const closed = '"catalogue" is not a look-up that this form may use. It may use: colours';
  expect((await admin.forms.check({ name: 'ours', ...inline('catalogue') })).issues).toEqual([
    { path: 'uiSchema.item.ui:lookup', message: closed },
  ]);
  const task = { assignTo: { roles: ['clerk'] }, form: inline('catalogue') };
  await expect(
    admin.documents.publish({ id: 'ours', version: 1, steps: [{ id: 'ask', type: 'task', ...task }] }),
  ).rejects.toThrow(closed);

  await admin.forms.publish({ name: 'ours', ...inline('colours') });
  await admin.taskDefinitions.put({ taskType: 'ours', name: 'Ours', form: 'ours' });
  const [ours, hosts] = [await app.ask({ taskType: 'ours' }), await app.ask({ form: inline('catalogue') })];
  for (const taskId of [ours, hosts])
    expect((await app.clerk().lookup(taskId, 'item')).items).toHaveLength(3);

  await app.restart({ lookups: { catalogue: app.catalogue, colours: app.catalogue } });
  await expect(app.clerk().lookup(ours, 'item')).rejects.toMatchObject({ code: 'forbidden' });
  await expect(app.clerk().complete(ours, { item: '1' })).rejects.toMatchObject({ code: 'forbidden' });
});

pureTest('a look-up that is unknown, misspelt or misplaced is named when its form is checked', async () => {
  const uiSchema = { item: { 'ui:lookup': 'catalog' }, note: { 'ui:lookUp': 'catalogue' }, lines: picked };
  const lookups = { catalogue: { search() {}, find() {} } };
  const { issues } = await failureOf(createEngine({ forms: [{ ...form, uiSchema }], lookups }));
  expect(issues.map(({ message }) => message)).toEqual([
    '"catalog" is not a look-up that this form may use. It may use: catalogue',
    'is not known. Write "ui:lookup" on the field',
    'belongs on a field of text or a number, or on a list of those',
  ]);
});
