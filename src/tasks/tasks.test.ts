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
} from '../../test/support/app.ts';
import { holdAt } from '../../test/support/fault-points.ts';

const jsonSchema = {
  type: 'object',
  required: ['approved'],
  properties: { approved: { type: 'boolean' }, by: { type: 'string' } },
};

const asking = (then = ({ events }, taskId) => events.waitFor(`Task:${taskId}:Complete`)) =>
  defineWorkflow({
    id: 'ask',
    version: 1,
    signals: { go: true },
    async run(context) {
      const request = { taskType: 'approval', assignTo: { roles: ['manager'] }, ...context.input };
      const created = await context.actions.createHumanTask(request);
      context.data.set('created', created);
      return then(context, created.taskId);
    },
  });

async function inbox(then) {
  const app = await startApp({
    workflows: [asking(then)],
    forms: [
      { name: 'approval', jsonSchema, uiSchema: { 'ui:order': ['*'] }, defaultValues: { approved: true } },
    ],
    taskDefinitions: [
      { taskType: 'approval', name: 'Approval', form: 'approval' },
      {
        taskType: 'audit',
        name: 'Audit',
        form: 'approval',
        defaultPriority: 'low',
        defaultSlaDays: null,
        defaultAssignment: { users: ['zoe'] },
      },
    ],
  });
  const ask = async (request) => {
    const runId = await app.started('ask', request);
    return { runId, taskId: (await app.runs.get(runId)).data.created?.taskId };
  };
  const manager = (userId) =>
    new Proxy({}, { get: (_, method) => app.as(userId, ['manager']).tasks[method] });
  return { app, ask, ann: manager('ann'), max: manager('max') };
}

const idsOf = async (page) => (await page).items.map(({ taskId }) => taskId);

test('a person sees the task that a workflow has created', async () => {
  const { app, ask, ann } = await inbox();
  const { runId, taskId } = await ask({
    title: 'Approve the desk',
    priority: ' High',
    dueDate: '2 days',
    contextData: { amount: 5n },
  });
  const assignment = { roles: ['manager'], users: [] };
  expect((await app.runs.get(runId)).data.created).toEqual({
    taskId,
    status: 'pending',
    formId: 'approval',
    assignment,
  });
  expect(await ann.get(taskId)).toMatchObject({
    runId,
    title: 'Approve the desk',
    status: 'pending',
    priority: 'high',
    dueDate: new Date(startTime + 2 * day),
    assignment,
    createdBy: 'erin',
    contextData: { amount: 5n },
    form: { jsonSchema, uiSchema: { 'ui:order': ['*'] }, defaultValues: { approved: true } },
    actions: ['claim', 'complete', 'delegate', 'sendBack', 'comment'],
  });
});

test('an answer goes back to the workflow, and the history records each step', async () => {
  const { app, ask, ann } = await inbox();
  const { runId, taskId } = await ask();
  await ann.claim(taskId);
  await ann.claim(taskId);
  await ann.unclaim(taskId);
  await app.advance(hour);
  await ann.complete(taskId, { approved: false });

  const at = new Date(startTime + hour);
  const actor = { kind: 'user', userId: 'ann' };
  expect(await app.runs.result(runId)).toEqual({
    name: `Task:${taskId}:Complete`,
    payload: { approved: false },
    actor,
    at,
    outcome: 'rejected',
    votes: [{ actor, at, outcome: 'rejected', data: { approved: false } }],
  });
  expect(await ann.get(taskId)).toMatchObject({
    completedBy: 'ann',
    completedAt: at,
    responseData: { approved: false },
    actions: [],
  });
  const firstPage = await ann.history(taskId, { limit: 3 });
  expect([
    ...firstPage.items,
    ...(await ann.history(taskId, { cursor: firstPage.nextCursor })).items,
  ]).toMatchObject([
    { action: 'created', fromStatus: null, toStatus: 'pending', userId: null },
    { action: 'claimed', fromStatus: 'pending', toStatus: 'claimed', userId: 'ann' },
    { action: 'unclaimed', fromStatus: 'claimed', toStatus: 'pending', userId: 'ann' },
    {
      action: 'completed',
      toStatus: 'completed',
      userId: 'ann',
      at,
      details: { formData: { approved: false } },
    },
  ]);
});

test("a task takes its definition's defaults", async () => {
  const { app, ask, ann } = await inbox();
  expect(await ann.get((await ask()).taskId)).toMatchObject({
    title: 'Approval',
    priority: 'medium',
    dueDate: new Date(startTime + 3 * day),
  });
  const { taskId } = await ask({ taskType: 'audit', assignTo: undefined });
  expect(await app.as('zoe').tasks.get(taskId)).toMatchObject({
    priority: 'low',
    dueDate: null,
    assignment: { users: ['zoe'] },
  });
});

test('a request that is wrong stalls the run with the field at fault, and creates no task', async () => {
  const { app, ask } = await inbox();
  const requests = [
    [{ taskType: 'aproval' }, /"aproval".*approval, audit/],
    [{ assignTo: { roles: [], users: [] } }, /assignTo: must name a role or a user/],
    [{ assignTo: { users: [undefined] } }, /assignTo\.users\[0\]/],
    [{ priority: 'asap' }, /priority/],
    [{ dueDate: 'soon' }, /dueDate "soon"/],
    [{ asignTo: {} }, /asignTo/],
  ];
  for (const [request, reason] of requests) {
    const { runId } = await ask(request);
    expect(await app.runs.get(runId)).toMatchObject({
      status: 'stalled',
      error: { message: expect.stringMatching(reason) },
    });
  }
  expect(await app.count('workflow_tasks')).toBe(0);
});

test('every refusal names its cause and changes no row', async () => {
  const { app, ask, ann, max } = await inbox();
  const [open, claimed, done] = [(await ask()).taskId, (await ask()).taskId, (await ask()).taskId];
  await ann.claim(claimed);
  await ann.complete(done, { approved: true });
  await app.idle();
  const before = await app.dump();
  const yes = { approved: true };
  const foreign = app.engine.as({
    tenant: 'globex',
    userId: 'ann',
    roles: ['manager'],
    rights: ['tasks:admin'],
  }).tasks;
  const stranger = app.as('erin').tasks;
  const admin = app.as('olga', [], { rights: ['tasks:admin'] }).tasks;
  const refusals = [
    ...[foreign, stranger].flatMap((tasks) => [
      ...['get', 'history', 'claim', 'unclaim'].map((method) => [
        () => tasks[method](claimed),
        'task_not_found',
      ]),
      [() => tasks.complete(open, yes), 'task_not_found'],
    ]),
    [() => ann.get('nonsense'), 'task_not_found'],
    [() => max.claim(claimed), 'task_already_claimed', /by ann/],
    [() => max.unclaim(claimed), 'task_already_claimed', /by ann/],
    [() => max.complete(claimed, yes), 'task_already_claimed', /by ann/],
    [() => max.unclaim(open), 'task_not_claimed'],
    [() => max.complete(done, yes), 'task_closed', /by ann/],
    [() => ann.claim(done), 'task_closed'],
    [() => admin.complete(open, yes), 'forbidden', /not assigned/],
    [() => app.as('ann').tasks.complete(claimed, yes), 'forbidden', /not assigned/],
    [() => app.engine.asSystem('acme').tasks.complete(open, yes), 'forbidden', /Only a person/],
    [() => ann.complete(open, { approved: 'yes' }), 'invalid_form_data', /approved: must be true or false/],
    [() => ann.complete(open), 'invalid_form_data', /must be an object/],
    [() => ann.complete(open, { ...yes, n: Number.NaN }), 'unstorable_value', /n: is NaN/],
    [() => ann.list({ owner: 'ann' }), 'invalid_argument', /owner/],
  ];
  for (const [call, code, message = /./] of refusals) {
    expect(await failureOf(call())).toMatchObject({ code, message: expect.stringMatching(message) });
  }
  expect(await app.dump()).toEqual(before);

  await admin.unclaim(claimed);
  expect((await max.get(claimed)).actions).toEqual(['claim', 'complete', 'delegate', 'sendBack', 'comment']);
});

test('of completions that race, exactly one wins, and the run hears that one', async () => {
  const { app, ask } = await inbox();
  for (let round = 0; round < 5; round++) {
    const { runId, taskId } = await ask();
    const people = ['a', 'b', 'c', 'd', 'e', 'f'];
    const outcomes = await Promise.allSettled(
      people.map((by) => app.as(by, ['manager']).tasks.complete(taskId, { approved: true, by })),
    );
    const winners = people.filter((_, index) => outcomes[index].status === 'fulfilled');

    expect(winners).toHaveLength(1);
    for (const { reason } of outcomes.filter(({ reason }) => reason)) {
      expect(reason).toMatchObject({
        code: 'task_closed',
        message: expect.stringContaining(`by ${winners[0]}.`),
      });
    }
    expect(await app.runs.result(runId)).toMatchObject({
      payload: { by: winners[0] },
      actor: { userId: winners[0] },
    });
  }
});

test("a completion rolls back with the caller's transaction", async () => {
  const { app, ask, ann } = await inbox();
  const { taskId } = await ask();
  const before = await app.dump();
  const rolledBack = app.engine.transaction(async (tx) => {
    await ann.claim(taskId, { tx });
    await ann.complete(taskId, { approved: true }, { tx });
    throw new Error('No');
  });
  await expect(rolledBack).rejects.toThrow('No');
  expect(await app.dump()).toEqual(before);
});

test('a list holds what the caller may act on, the most urgent first, and each filter excludes something', async () => {
  const { app, ask, ann, max } = await inbox();
  const made = {};
  for (const priority of ['low', 'urgent', 'medium', 'high']) made[priority] = await ask({ priority });
  const [low, urgent, medium, high] = Object.values(made).map(({ taskId }) => taskId);
  const own = (await ask({ taskType: 'audit', assignTo: { users: ['ann'] } })).taskId;
  const hidden = (await ask({ assignTo: { roles: ['finance'] } })).taskId;
  await max.complete(high, { approved: true });
  await app.advance(1);
  await max.claim(medium);

  expect(await idsOf(ann.list())).toEqual([urgent, low, own]);
  expect(await idsOf(max.list())).toEqual([urgent, medium, low]);
  expect(await idsOf(ann.list({ view: 'all' }))).toEqual([urgent, medium, low, own]);
  expect(await idsOf(ann.list({ status: 'completed' }))).toEqual([high]);
  expect(await idsOf(ann.list({ taskType: 'audit' }))).toEqual([own]);
  const recent = { status: ['claimed', 'completed'], view: 'all', order: 'recent', limit: 1 };
  const latest = await ann.list(recent);
  expect([await idsOf(latest), await idsOf(ann.list({ ...recent, cursor: latest.nextCursor }))]).toEqual([
    [medium],
    [high],
  ]);
  expect(await idsOf(ann.list({ runId: made.low.runId }))).toEqual([low]);
  expect(await idsOf(app.as('erin').tasks.list({ view: 'all' }))).toEqual([]);
  expect(await idsOf(app.engine.asSystem('globex').tasks.list())).toEqual([]);

  const all = [urgent, medium, hidden, low, own];
  const admin = app.as('olga', [], { rights: ['tasks:admin'] }).tasks;
  expect(await idsOf(admin.list())).toEqual([]);
  let cursor = null;
  for (const taskId of all) {
    const page = await admin.list({ view: 'all', limit: 1, cursor });
    expect(await idsOf(page)).toEqual([taskId]);
    cursor = page.nextCursor;
  }
  expect(cursor).toBeNull();
});

test('a workflow can wait for each event of its task, before or after it happens', async () => {
  const { app, ask, ann } = await inbox(async ({ events }, taskId) => {
    const seen = [];
    for (const event of ['Created', 'Claimed', 'Complete', 'Unclaimed', 'Complete', 'Claimed']) {
      const wait = events.waitFor(`Task:${taskId}:${event}`);
      seen.push(await wait.then(({ actor }) => `${event} by ${actor.userId}`).catch(({ code }) => code));
    }
    return seen;
  });
  const { runId, taskId } = await ask();
  await ann.claim(taskId);
  await ann.unclaim(taskId);
  await app.idle();
  await app.restart();
  await ann.complete(taskId, { approved: true });
  expect(await app.runs.result(runId)).toEqual([
    'Created by undefined',
    'Claimed by ann',
    'Complete by ann',
    'Unclaimed by ann',
    'Complete by ann',
    'task_closed',
  ]);
});

test.each([
  ['a misspelt event', (taskId) => `Task:${taskId}:Completed`, /one of: Created, Claimed/],
  ['an unknown task', () => 'Task:undefined:Complete', /no Task that this run created/],
])('a wait for %s stalls rather than wait for ever', async (_, nameOf, reason) => {
  const { app } = await inbox(({ events }, taskId) => events.waitFor(nameOf(taskId)));
  await expect(app.resultOf('ask')).rejects.toThrow(reason);
});

test('claims that a run does not wait for reach it in order, with its next input or once they are many', async () => {
  const { app, ask, ann } = await inbox();
  const { runId, taskId } = await ask();
  const received = async () => (await app.eventTypes(runId)).filter((type) => type === 'event_received');
  await ann.claim(taskId);
  await app.idle();
  expect(await received()).toHaveLength(0);
  for (let times = 0; times < 16; times++) await ann.unclaim(taskId).then(() => ann.claim(taskId));
  await app.idle();
  expect((await received()).length).toBeGreaterThanOrEqual(32);
  await ann.complete(taskId, { approved: true });
  await app.runs.result(runId);
  expect(await received()).toHaveLength(34);
});

test("people who list a run's tasks at the same moment each get their own", async () => {
  const { app, ask, ann } = await inbox();
  const [open, named] = [await ask(), await ask({ assignTo: { users: ['zoe'] } })];
  const zoe = app.as('zoe').tasks;
  const stranger = app.engine.as({ tenant: 'other', userId: 'zoe', roles: ['manager'] }).tasks;
  const lists = [ann, zoe, stranger].flatMap((tasks) =>
    [open, named].map(({ runId }) => idsOf(tasks.list({ runId }))),
  );
  expect(await Promise.all(lists)).toEqual([[open.taskId], [], [], [named.taskId], [], []]);
});

serverTest('an answer counts if its deadline passes between the last check and the write', async () => {
  const { app, ask } = await inbox(({ events }, taskId) =>
    events.waitFor(`Task:${taskId}:Complete`, { timeout: '1 day' }).then(
      () => 'in time',
      () => 'too late',
    ),
  );
  const { runId, taskId } = await ask();
  const engine = await app.open({}, { start: false });
  const ann = engine.as({ tenant: 'acme', userId: 'ann', roles: ['manager'] });
  const { reached, release } = holdAt(engine, 'commands.beforeAppend');
  const answer = ann.tasks.complete(taskId, { approved: true });
  await reached;
  await app.advance(2 * day);
  release();
  expect([(await answer).status, await app.runs.result(runId)]).toEqual(['completed', 'in time']);
});

test('an answer in time beats the deadline, and a late one is refused, even when workers were down', async () => {
  const { app, ask, ann } = await inbox(async ({ events }, taskId) => {
    const answer = (timeout) => events.waitFor(`Task:${taskId}:Complete`, { timeout });
    return answer('1 day').then(
      () => 'in time',
      () => answer('1 day').then(() => 'after a reminder'),
    );
  });
  const [inTime, late] = [await ask(), await ask()];
  await app.restart({}, { start: false });
  await ann.complete(inTime.taskId, { approved: true });
  await app.advance(2 * day);
  expect((await failureOf(ann.complete(late.taskId, { approved: true }))).code).toBe('task_deadline_passed');
  await app.engine.start();
  await app.idle();
  await ann.complete(late.taskId, { approved: true });
  expect([await app.runs.result(inTime.runId), await app.runs.result(late.runId)]).toEqual([
    'in time',
    'after a reminder',
  ]);
});

test.each(['one wait', 'a race'])(
  'of a signal and an answer that both came early, %s takes the first',
  async (kind) => {
    const { app, ask, ann } = await inbox(async ({ events, sleep }, taskId) => {
      await sleep('1 hour');
      const names = ['go', `Task:${taskId}:Complete`];
      const first =
        kind === 'a race' ? Promise.race(names.map((name) => events.waitFor(name))) : events.waitFor(names);
      return (await first).name === 'go' ? 'signal' : 'answer';
    });
    const [withdrawn, answered] = [await ask(), await ask()];
    await app.runs.signal(withdrawn.runId, 'go');
    for (const { taskId } of [withdrawn, answered]) await ann.complete(taskId, { approved: true });
    await app.runs.signal(answered.runId, 'go');
    await app.idle();
    await app.restart();
    await app.advance(hour);
    expect([await app.runs.result(withdrawn.runId), await app.runs.result(answered.runId)]).toEqual([
      'signal',
      'answer',
    ]);
  },
);

test('a wait on two tasks goes on while either can still have the event', async () => {
  const { app, ask, ann } = await inbox(async ({ events, actions }, first) => {
    const { taskId: second } = await actions.createHumanTask({
      taskType: 'approval',
      assignTo: { roles: ['manager'] },
    });
    return (await events.waitFor([`Task:${first}:Claimed`, `Task:${second}:Claimed`])).actor.userId;
  });
  const { runId, taskId } = await ask();
  await ann.complete(taskId, { approved: true });
  await app.idle();
  await ann.claim((await ann.list()).items[0].taskId);
  expect(await app.runs.result(runId)).toBe('ann');
});

test('text that cannot be stored as it is does not stall a run', async () => {
  const { ask, ann } = await inbox();
  const { taskId } = await ask({ title: `a\0b${'😀'.slice(0, 1)}`, description: 'x'.repeat(20_000) });
  expect(await ann.get(taskId)).toMatchObject({ title: 'a\uFFFDb\uFFFD', description: 'x'.repeat(10_000) });
});

serverTest(
  'people who wait on a held run, or read inside their transactions, do not use up the pool',
  async () => {
    const { app, ask, ann } = await inbox();
    const held = await ask();
    const [locked, release] = [latch(), latch()];
    const holding = app.engine.transaction(async (tx) => {
      await app.runs.signal(held.runId, 'go', null, { tx });
      locked.open();
      await release.opened;
    });
    await locked.opened;
    const clicks = Array.from({ length: 12 }, () => ann.claim(held.taskId));
    const started = await Promise.all(Array.from({ length: 12 }, () => app.runs.start('ask')));
    await Promise.all(
      started.map(({ runId }) =>
        app.engine.transaction(async (tx) => {
          const [{ taskId }] = (await ann.list({ runId })).items;
          await ann.complete(taskId, { approved: true }, { tx });
          expect((await ann.get(taskId)).status).toBe('completed');
          await app.runs.start('ask');
        }),
      ),
    );
    release.open();
    await Promise.all([holding, ...clicks]);
    expect((await ann.history(held.taskId)).items.map(({ action }) => action)).toEqual([
      'created',
      'claimed',
    ]);
  },
);

test('a run that ends closes its open tasks, and a stalled run keeps them', async () => {
  const { app, ask, ann } = await inbox(async ({ events }) => {
    const { payload } = await events.waitFor('go');
    if (payload.fails) throw new Error('No');
  });
  const endings = [
    (runId) => app.runs.signal(runId, 'go', {}),
    (runId) => app.runs.signal(runId, 'go', { fails: true }),
    (runId) => app.runs.cancel(runId),
    (runId) => app.runs.terminate(runId),
  ];
  for (const end of endings) {
    const { runId, taskId } = await ask();
    await ann.claim(taskId);
    await end(runId);
    await app.idle();
    expect((await ann.history(taskId)).items.at(-1)).toMatchObject({
      action: 'canceled',
      fromStatus: 'claimed',
      toStatus: 'canceled',
    });
    expect((await failureOf(ann.complete(taskId, { approved: true }))).code).toBe('task_closed');
  }

  const { runId, taskId } = await ask();
  await app.runs.signal(runId, 'go', null);
  await app.idle();
  await ann.complete(taskId, { approved: true });
  expect((await app.runs.get(runId)).status).toBe('stalled');
});

test('no one is told that their task is completed once its run has been asked to cancel', async () => {
  const { app, ask, ann } = await inbox();
  const { runId, taskId } = await ask();
  await app.restart({}, { start: false });
  await app.runs.cancel(runId);
  expect((await failureOf(ann.complete(taskId, { approved: true }))).code).toBe('task_closed');
});

test('a task keeps the form that it was created with', async () => {
  const { app, ask, ann } = await inbox();
  const old = await ask();
  await app.restart({ forms: [{ name: 'approval', jsonSchema: { type: 'object', required: ['code'] } }] });
  const fresh = await ask();
  expect((await ann.get(old.taskId)).form.jsonSchema).toEqual(jsonSchema);
  await ann.complete(old.taskId, { approved: true });
  await expect(ann.complete(fresh.taskId, { approved: true })).rejects.toThrow('code: is required');

  await app.restart();
  expect(await app.count('system_workflow_form_schemas')).toBe(2);
});

serverTest('a scanner that follows any link of a task changes nothing', async () => {
  const { app, ask } = await inbox();
  const { taskId } = await ask();
  const identity = {
    tenant: 'acme',
    userId: 'ann',
    roles: ['manager'],
    rights: ['tasks:work', 'tasks:admin'],
  };
  const handler = createHandler(app.engine, { authenticate: () => identity });
  const send = (method, path) =>
    handler(new Request(`http://inbox.test/v1/tasks/${taskId}${path}`, { method }));
  const before = await app.dump();
  for (const method of ['GET', 'HEAD']) {
    for (const path of ['', '/history', '/draft'])
      expect([path, (await send(method, path)).status]).toEqual([path, 200]);
    for (const path of ['/claim', '/cancel', '/complete?approved=true', '/claim?_method=POST'])
      expect([404, 405]).toContain((await send(method, path)).status);
  }
  expect(await app.dump()).toEqual(before);
});
