// biome-ignore-all lint/suspicious/noTemplateCurlyInString: these strings are templates of forms and documents

import { defineWorkflow } from 'batonflow';
import { createHandler } from 'batonflow/http';
import { expect } from 'vitest';
import {
  day,
  failureOf,
  hour,
  latch,
  serverTest,
  startApp,
  startTime,
  test,
} from '../../../test/support/app.ts';
import { openDatabase } from '../../database/open.ts';
import { openEngine } from '../../engine/create-engine.ts';
import { storeTemporaries, sweepTemporary } from './temporary-forms.ts';

const formOf = (name, title, approved = { type: 'boolean' }) => ({
  name,
  jsonSchema: { title, type: 'object', properties: { approved } },
});
const approval = { taskType: 'approval', name: 'Approval', form: 'approval' };
const assignTo = { roles: ['manager'] };
const encryption = { keys: [{ id: 'k1', key: Buffer.from('0123456789abcdefghijklmnopqrstuv') }] };

const asking = defineWorkflow({
  id: 'ask',
  version: 1,
  run: async ({ actions, input }) =>
    (await actions.askPerson({ assignTo, excludeRequester: false, ...input })).outcome,
});

async function office(options = {}) {
  const app = await startApp({
    workflows: [asking],
    forms: [formOf('approval', 'System')],
    taskDefinitions: [approval],
    ...options,
  });
  const ann = (tenant = 'acme') => app.as('ann', ['manager'], { tenant });
  /** Returns the new task, or why the run stalled. */
  const ask = async (request = { taskType: 'approval' }, session = ann()) => {
    const { runId } = await session.runs.start('ask', request);
    await app.idle();
    const [task] = (await session.tasks.list({ runId })).items;
    return task ? session.tasks.get(task.taskId) : (await session.runs.get(runId)).error;
  };
  return { app, ann, ask };
}

const codeOf = async (promise) => (await failureOf(promise)).code;
const titleOf = async (task) => (await task).form.jsonSchema.title;

test("a tenant's definition wins, and no change reaches an open task or turns a no into a yes", async () => {
  const { app, ann, ask } = await office();
  const { forms, taskDefinitions, tasks } = ann();
  await forms.publish(formOf('approval', 'Ours'));
  expect(await titleOf(ask())).toBe('System');

  const ours = { ...approval, name: 'Sign-off', defaultPriority: 'high', defaultSla: '2 business hours' };
  expect(await taskDefinitions.put(ours)).toMatchObject({ formType: 'tenant', defaultSlaDays: null });
  const open = await ask();
  expect(open).toMatchObject({ title: 'Sign-off', priority: 'high', formType: 'tenant', formVersion: 1 });
  expect(open.dueDate).toEqual(new Date(startTime + 2 * hour));
  expect(await titleOf(ask(undefined, ann('globex')))).toBe('System');
  for (const wrong of [{ defaultSlaDays: 2 }, { defaultSla: 'soon' }, { defaultSla: '2031-01-01T00:00:00Z' }])
    expect(await codeOf(taskDefinitions.put({ ...ours, ...wrong }))).toBe('invalid_task_definition');

  await forms.publish(formOf('approval', 'Words', { type: 'string', enum: ['yes', 'no'] }));
  expect((await ask()).message).toMatch(/gives "approved" another meaning/);
  expect(await codeOf(taskDefinitions.put(ours))).toBe('invalid_task_definition');
  await forms.publish({ name: 'approval', jsonSchema: { type: 'object' } });
  const undecided = await ask();
  await tasks.complete(undecided.taskId, {});
  expect(await ann().runs.result(undecided.runId)).toBe('completed');
  await taskDefinitions.put({ ...ours, formType: 'system' });
  expect(await ask()).toMatchObject({ title: 'Sign-off', formType: 'system' });

  await taskDefinitions.remove('approval');
  await forms.archive('approval');
  expect((await taskDefinitions.list()).items).toMatchObject([{ scope: 'system', source: 'configuration' }]);
  expect((await ask()).title).toBe('Approval');
  expect(await titleOf(tasks.get(open.taskId))).toBe('Ours');
  await tasks.complete(open.taskId, { approved: false });
  expect(await ann().runs.result(open.runId)).toBe('rejected');

  await app.engine.systemTaskDefinitions.put({ ...approval, formType: 'tenant' });
  await forms.activate('approval', 1);
  expect([await titleOf(ask()), await titleOf(ask(undefined, ann('globex')))]).toEqual(['Ours', 'System']);

  await app.engine.eraseTenant('acme');
  expect((await forms.publish(formOf('approval', 'Newcomer'))).version).toBe(1);
  expect(await titleOf(ask())).toBe('Newcomer');
});

test('a change at run time outlasts restarts and deploys, until it is reset', async () => {
  const { app, ask } = await office();
  await app.engine.systemForms.publish(formOf('approval', 'Operator'));
  await app.engine.systemTaskDefinitions.put({ ...approval, name: 'By hand' });
  const deployed = {
    forms: [formOf('approval', 'Deployed')],
    taskDefinitions: [{ ...approval, name: 'New' }],
  };
  await app.restart(deployed);
  expect(await ask()).toMatchObject({ title: 'By hand', form: { jsonSchema: { title: 'Operator' } } });
  expect((await app.engine.systemForms.list()).items).toMatchObject([
    { source: 'api', activeVersion: 2, latestVersion: 3 },
  ]);

  await app.engine.systemTaskDefinitions.remove('approval');
  await app.restart(deployed);
  expect((await ask()).message).toMatch(/"approval" has no definition/);
  await app.engine.systemForms.reset('approval');
  await app.engine.systemTaskDefinitions.reset('approval');
  expect(await ask()).toMatchObject({ title: 'New', form: { jsonSchema: { title: 'Deployed' } } });
  await app.restart({ forms: [], taskDefinitions: [] });
  expect(await titleOf(ask())).toBe('Deployed');
});

serverTest(
  'two builds each keep to their own configuration, and both follow a change at run time',
  async () => {
    const { app, ask } = await office();
    const newer = await app.open(
      { forms: [formOf('other', 'Other')], taskDefinitions: [{ ...approval, name: 'New', form: 'other' }] },
      { start: false },
    );
    expect(await ask()).toMatchObject({ title: 'Approval', form: { jsonSchema: { title: 'System' } } });
    await newer.systemForms.publish(formOf('approval', 'Operator'));
    expect(await titleOf(ask())).toBe('Operator');

    // The clean-up passes over a form that an uncommitted transition holds.
    const open = (settings, vault, logger) => openDatabase(settings, vault, logger);
    const { engine, database, taskDefinitions } = await openEngine({ database: app.database }, open);
    try {
      const { temporary } = await taskDefinitions.resolve(database, 'acme', { form: formOf('x', 'X') });
      const store = (tx) => storeTemporaries(tx, [temporary, temporary]);
      await Promise.all([1, 2, 3].map(() => database.transaction(store)));
      await app.engine.close();
      app.engine = newer;
      await app.advance(day);
      const [held, done] = [latch(), latch()];
      const holding = database.transaction((tx) =>
        store(tx)
          .then(held.open)
          .then(() => done.opened),
      );
      await held.opened;
      await database.batchTransaction(store);
      await sweepTemporary({ database });
      done.open();
      await holding;
      expect(await app.count('workflow_form_schemas')).toBe(1);
      await app.advance(day);
      await sweepTemporary({ database });
      expect(await app.count('workflow_form_schemas')).toBe(0);
    } finally {
      await engine.close();
    }
  },
);

test('inline forms become temporary definitions, shared, encrypted, and removed once no task refers to them', async () => {
  const { app, ann, ask } = await office({ encryption, pollInterval: 5 });
  const form = { ...formOf(undefined, 'Fix the export'), defaultValues: { note: 'IBAN DE89' } };
  form.jsonSchema.properties.note = { type: 'string' };
  const [one, two, typed] = [
    await ask({ form }),
    await ask({ form }),
    await ask({ form, taskType: 'approval' }),
  ];
  const foreign = await ask({ form }, ann('globex'));
  expect(one).toMatchObject({ title: 'Fix the export', form: { defaultValues: { note: 'IBAN DE89' } } });
  expect(two).toMatchObject({ taskType: one.taskType, formId: one.formId });
  expect(typed).toMatchObject({ taskType: 'approval', formId: one.formId });
  expect(foreign.formId).not.toBe(one.formId);
  expect(await app.count('workflow_form_schemas')).toBe(2);
  expect(JSON.stringify(await app.dump())).not.toContain('DE89');
  expect((await ask({ form: { jsonSchema: { type: 'text' } } })).message).toMatch(/form\.jsonSchema/);
  expect((await ask({ taskType: one.taskType })).message).toMatch(/has no definition/);

  const { forms, taskDefinitions } = ann();
  expect(await forms.get(one.formId)).toMatchObject({ source: 'inline', defaultValues: form.defaultValues });
  expect(await taskDefinitions.get(one.taskType)).toMatchObject({ name: 'Fix the export', form: one.formId });
  for (const api of [forms, taskDefinitions]) {
    expect((await api.list()).items).toMatchObject([{ scope: 'system' }]);
    expect((await api.list({ temporary: true })).items).toMatchObject([{ source: 'inline' }]);
  }
  expect(await codeOf(forms.archive(one.formId))).toBe('form_not_found');
  expect(await codeOf(taskDefinitions.remove(one.taskType))).toBe('task_definition_not_found');

  await app.sql(`delete from batonflow.workflow_task_history where tenant = 'globex'`);
  await app.sql(`delete from batonflow.workflow_tasks where tenant = 'globex'`);
  await app.advance(day);
  await expect.poll(() => app.count('workflow_form_schemas')).toBe(1);
  expect(await app.count('workflow_task_definitions')).toBe(1);
  await ann().tasks.complete(one.taskId, { approved: true });
  expect(await ann().runs.result(one.runId)).toBe('approved');
  expect(await titleOf(ask({ form }, ann('globex')))).toBe('Fix the export');
});

/** Returns a function that sends a request as one of these people. */
function apiOf(app) {
  const people = {
    cora: { rights: ['tasks:configure'] },
    ada: { rights: ['tasks:admin'] },
    will: { rights: ['tasks:work'] },
    gus: { rights: ['tasks:configure'], tenant: 'globex' },
  };
  const handler = createHandler(app.engine, {
    authenticate: ({ headers }) => ({
      tenant: 'acme',
      userId: headers.get('user'),
      ...people[headers.get('user')],
    }),
  });
  return async (user, route, body) => {
    const [method, path] = route.split(' ');
    const headers = { user, 'content-type': 'application/json' };
    const response = await handler(
      new Request(`http://localhost/v1${path}`, { method, headers, body: JSON.stringify(body) }),
    );
    return { http: response.status, ...(response.status !== 204 && (await response.json())) };
  };
}

test("over HTTP rights are needed, and another tenant's things are not found", async () => {
  const { app, ann } = await office();
  const api = apiOf(app);
  const leave = { taskType: 'leave', name: 'Leave', form: 'leave' };
  expect(await api('cora', 'POST /forms?draft=true', formOf('leave', 'Leave'))).toMatchObject({ http: 201 });
  expect((await api('ada', 'GET /forms?status=draft&temporary=false')).items).toMatchObject([
    { name: 'leave' },
  ]);
  expect((await api('cora', 'POST /forms/leave/activate', { version: 1 })).http).toBe(204);
  expect(await api('cora', 'POST /task-definitions', leave)).toMatchObject({
    http: 200,
    scope: 'tenant:acme',
  });
  expect(await api('ada', 'GET /forms/leave?version=1')).toMatchObject({ status: 'active' });
  expect((await api('ada', 'GET /task-definitions?search=LEAVE')).items).toMatchObject([leave]);

  const before = await app.dump();
  expect(await api('cora', 'POST /forms/check', { name: 'x' })).toMatchObject({
    issues: [{ path: 'jsonSchema' }],
  });
  expect(await api('cora', 'POST /forms', { name: 'x' })).toMatchObject({ http: 422, issues: [{ line: 1 }] });
  expect((await api('cora', 'POST /forms/leave/archive')).http).toBe(409);
  const reads = ['GET /forms/leave', 'GET /forms/leave/versions', 'GET /task-definitions/leave'];
  const writes = [
    'POST /forms/leave/activate',
    'POST /forms/leave/archive',
    'DELETE /task-definitions/leave',
  ];
  const answers = (user, routes) => Promise.all(routes.map(async (route) => (await api(user, route)).http));
  expect(
    new Set(await answers('will', [...reads, ...writes, 'GET /forms', 'GET /task-definitions'])),
  ).toEqual(new Set([403]));
  expect(new Set(await answers('ada', [...writes, 'POST /forms', 'POST /task-definitions']))).toEqual(
    new Set([403]),
  );
  expect(await answers('ada', reads)).toEqual([200, 200, 200]);
  const ofSystem = writes.map((route) => route.replace('leave', 'approval'));
  expect(new Set(await answers('gus', [...reads, ...writes, ...ofSystem]))).toEqual(new Set([404]));
  expect((await api('gus', 'POST /task-definitions', leave)).http).toBe(422);
  for (const list of ['/forms', '/task-definitions']) {
    expect((await api('gus', `GET ${list}`)).items).toMatchObject([{ scope: 'system' }]);
    expect((await api('gus', `GET ${list}?scope=tenant:acme`)).items).toEqual([]);
  }
  expect(await codeOf(ann().forms.reset('approval'))).toBe('form_not_found');
  expect(await codeOf(ann().taskDefinitions.reset('approval'))).toBe('task_definition_not_found');
  expect(await app.dump()).toEqual(before);
  expect(await answers('cora', ['DELETE /task-definitions/leave'])).toEqual([204]);
  expect(await answers('cora', ['POST /forms/leave/archive'])).toEqual([204]);
});

const review = {
  id: 'review',
  type: 'task',
  taskType: 'budget',
  assignTo,
  quorum: 2,
  exclude: '${input.excluded}',
  remindAfter: '1 business day',
  escalate: { after: '${input.patience}', to: { users: ['dora'] } },
  expireAfter: '2 business days',
  onExpiry: 'late',
};
const steps = [
  review,
  { id: 'done', type: 'complete', result: '${steps.review.outcome} by ${steps.review.votes.length}' },
  {
    id: 'late',
    type: 'task',
    assignTo,
    contextData: { why: '${steps.review.outcome}' },
    form: formOf('Chase', 'It ${contextData.why}'),
  },
  { id: 'chased', type: 'complete', result: '${steps.late.outcome}' },
];
const budget = { id: 'budget', version: 1, steps };

test("a document may use only its scope's task types, and none of the recorders' names", async () => {
  const { app, ann } = await office();
  const { documents, taskDefinitions } = ann();
  await taskDefinitions.put({ ...approval, taskType: 'budget' });
  await documents.publish(budget);
  for (const others of [ann('globex').documents, app.engine.systemDocuments])
    expect((await failureOf(others.publish(budget))).message).toMatch(
      /"budget" has no definition.*: approval\./,
    );
  const taken = {
    id: 'x',
    version: 1,
    signals: { 'Run:1': true },
    steps: [{ id: 'askPerson', type: 'call' }],
  };
  expect((await failureOf(documents.publish(taken))).issues).toEqual(
    expect.arrayContaining([
      {
        path: 'signals.Run:1',
        message: 'must not start with "Run:", which is reserved. Choose another name',
      },
      { path: 'steps[0].id', message: 'is the name of a built-in action. Choose another id' },
    ]),
  );
});

test("a document's task steps take rules and inline forms", async () => {
  const { app, ann } = await office();
  await ann().taskDefinitions.put({ ...approval, taskType: 'budget' });
  await ann().documents.publish(budget);
  const input = { excluded: ['eve'], patience: '1 hour' };
  const [decided, ignored] = [await app.started('budget', input), await app.started('budget', input)];
  const [{ taskId }] = (await ann().tasks.list({ runId: decided })).items;
  expect((await app.as('eve', ['manager']).tasks.list()).items).toEqual([]);
  await app.advance(hour);
  await app.idle();
  await ann().tasks.complete(taskId, { approved: true });
  await app.as('dora').tasks.complete(taskId, { approved: true });
  expect(await app.runs.result(decided)).toBe('approved by 2');

  await app.advance(3 * day);
  await app.idle();
  const [chase] = (await ann().tasks.list({ runId: ignored })).items;
  expect(await ann().tasks.get(chase.taskId)).toMatchObject({
    title: 'Chase',
    form: { jsonSchema: { title: 'It expired' } },
  });
  expect(await app.runs.get(await app.started('budget', { patience: '1h' }))).toMatchObject({
    status: 'failed',
    error: { message: expect.stringContaining('exclude: gave a missing value') },
  });
});

test('with no SLA set a task is due in three business days, and a stored definition keeps its own', async () => {
  const { app, ann, ask } = await office();
  const { calendar, taskDefinitions } = ann();
  await calendar.set({ holidays: ['2030-04-19', '2030-04-22'] });
  const maundyThursday = Date.parse('2030-04-18T09:00Z');
  await app.advance(maundyThursday - startTime);
  const afterEaster = new Date('2030-04-25T09:00Z');
  expect((await ask()).dueDate).toEqual(afterEaster);
  expect((await ask({ form: formOf('once', 'Inline') })).dueDate).toEqual(afterEaster);
  const builtIn = { defaultSla: '3 business days', defaultSlaDays: null };
  expect((await taskDefinitions.list({ temporary: true })).items).toMatchObject([builtIn]);
  expect(await taskDefinitions.put(approval)).toMatchObject(builtIn);

  for (const [days, sla, ms] of [
    [3, null, 3 * day],
    [null, '"3M"', 180_000],
    [null, '3', 3],
    [null, '3600000', hour],
  ]) {
    await app.sql('update batonflow.workflow_task_definitions set default_sla_days = $1, default_sla = $2', [
      days,
      sla,
    ]);
    expect((await ask()).dueDate).toEqual(new Date(maundyThursday + ms));
  }
  expect((await taskDefinitions.get('approval')).defaultSla).toBe(hour);
});

test('an ambiguous time is refused in a definition, in a request and in a change', async () => {
  const { app, ask } = await office();
  const { taskDefinitions, tasks } = app.engine.asSystem('acme');
  const { taskId } = await ask();
  const ambiguous = { message: expect.stringContaining('is ambiguous') };
  for (const time of ['3M', 3, startTime + day]) {
    expect(await failureOf(taskDefinitions.put({ ...approval, defaultSla: time }))).toMatchObject(ambiguous);
    expect(await failureOf(tasks.update(taskId, { dueDate: time }))).toMatchObject(ambiguous);
    expect(await ask({ taskType: 'approval', expireAfter: time })).toMatchObject(ambiguous);
  }
});

test('a definition that has changed since it was read is not replaced', async () => {
  const { app, ann } = await office();
  const { taskDefinitions } = ann();
  const put = (name, revision) => taskDefinitions.put({ ...approval, name, revision });
  let { revision } = await taskDefinitions.get('approval');
  for (const round of ['in place of the system', 'in place of its own']) {
    const rivals = await Promise.allSettled(['A', 'B', 'C'].map((name) => put(`${name} ${round}`, revision)));
    const outcomes = rivals.map(({ reason }) => reason?.code ?? 'saved');
    expect(outcomes.sort()).toEqual(['saved', 'version_conflict', 'version_conflict']);
    const saved = await taskDefinitions.get('approval');
    expect(rivals.find(({ value }) => value).value).toEqual(saved);
    ({ revision } = saved);
  }
  await taskDefinitions.remove('approval');
  const before = await app.dump();
  for (const stale of [revision, null]) expect(await codeOf(put('Late', stale))).toBe('version_conflict');
  expect(await app.dump()).toEqual(before);
  expect((await put('Again', (await taskDefinitions.get('approval')).revision)).name).toBe('Again');

  const fresh = { ...approval, taskType: 'fresh', revision: null };
  await taskDefinitions.put(fresh);
  expect((await failureOf(taskDefinitions.put(fresh))).message).toMatch('"fresh" already exists');
});
