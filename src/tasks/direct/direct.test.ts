import { randomBytes } from 'node:crypto';
import { defineWorkflow, directoryOf } from 'batonflow';
import { createClient } from 'batonflow/client';
import { createTestEngine } from 'batonflow/testing';
import { expect, onTestFinished, vi } from 'vitest';
import { z } from 'zod';
import { day, embeddedTest, failureOf, serverTest, startApp, test } from '../../../test/support/app.ts';
import { serveEngine } from '../../../test/support/serve-engine.ts';

const yes = { approved: true };
const refund = { taskType: 'approval', title: 'Refund 120', contextData: { amount: 120 } };
const withLookup = (name) => ({
  jsonSchema: { type: 'object', properties: { item: { type: 'string' } } },
  uiSchema: { item: { 'ui:lookup': name } },
});
const lookup = { search: async () => ({ items: [] }), find: async () => [] };

const options = {
  verifyReplay: true,
  workflows: [
    defineWorkflow({ id: 'ask', version: 1, run: ({ actions, input }) => actions.askPerson(input) }),
  ],
  forms: [
    {
      name: 'approval',
      jsonSchema: { type: 'object', properties: { approved: { type: 'boolean' }, cost: { type: 'number' } } },
      uiSchema: { cost: { 'ui:visibleTo': ['manager'] } },
    },
  ],
  taskDefinitions: ['approval', 'payout', 'twice'].map((taskType) => ({
    taskType,
    name: taskType,
    form: 'approval',
    defaultAssignment: { roles: ['manager'] },
    defaultRules: taskType === 'twice' ? { quorum: 2 } : {},
  })),
};

async function start(more = {}, mode = {}) {
  const app = await startApp({ ...options, ...more }, mode);
  const [ann, max] = ['ann', 'max'].map((userId) => app.as(userId, ['manager']));
  return { app, ann, max, system: app.engine.asSystem('acme') };
}

test('with no worker a task is made once, answered and waited for, and a worker then ends its run', async () => {
  const { app, ann, system } = await start({}, { start: false });
  const agent = app.engine.asService('acme', 'agent', { onBehalfOf: 'max' });
  const once = { idempotencyKey: 'refund-7' };
  const made = await Promise.all([1, 2, 3].map(() => agent.tasks.create(refund, once)));
  const { taskId } = made[0];
  expect(made.map((each) => each.taskId)).toEqual([taskId, taskId, taskId]);
  expect(made.map((each) => each.duplicate).sort()).toEqual([false, true, true]);
  const askedBy = { kind: 'service', serviceId: 'agent', onBehalfOf: 'max' };
  expect((await ann.tasks.list()).items).toMatchObject([{ taskId, createdBy: 'max', askedBy }]);
  expect((await ann.tasks.history(taskId)).items).toMatchObject([{ action: 'created', actor: askedBy }]);
  expect((await ann.notifications.list()).items).toMatchObject([{ taskId }]);
  expect(await failureOf(app.as('max', ['manager']).tasks.complete(taskId, yes))).toMatchObject({
    code: 'task_not_found',
  });

  const before = await app.dump();
  const refused = (request, more) => failureOf(agent.tasks.create(request, more));
  expect(await refused({ ...refund, title: 'Refund 900' }, once)).toMatchObject({
    code: 'idempotency_conflict',
  });
  for (const [path, value] of Object.entries({ key: 'k', stage: {}, quorum: 0 }))
    expect(await refused({ ...refund, [path]: value })).toMatchObject({
      code: 'invalid_task',
      issues: [{ path }],
    });
  expect(await refused({ taskType: 'nothing' })).toMatchObject({ code: 'invalid_task' });
  expect(await refused(null)).toMatchObject({ code: 'invalid_task' });
  expect(await refused({ ...refund, assignTo: { users: ['max'] } })).toMatchObject({
    code: 'invalid_assignment',
  });
  expect(await refused({ ...refund, contextData: { text: 'x'.repeat(2 ** 21) } })).toMatchObject({
    code: 'payload_too_large',
  });
  const undone = app.engine.transaction(async (tx) => {
    await agent.tasks.create({ form: z.object({ note: z.string() }), assignTo: { users: ['ann'] } }, { tx });
    throw new Error('Undone');
  });
  expect((await failureOf(undone)).message).toBe('Undone');
  expect(await app.dump()).toEqual(before);

  const leave = new AbortController();
  const [left, result] = [
    failureOf(agent.tasks.result(taskId, { signal: leave.signal })),
    agent.tasks.result(taskId),
  ];
  leave.abort('enough');
  expect(await left).toBe('enough');
  await ann.tasks.complete(taskId, { ...yes, cost: 5 });
  expect(await result).toMatchObject({ taskId, outcome: 'approved', data: { ...yes, cost: 5 } });
  expect(await failureOf(app.engine.asSystem('globex').tasks.result(taskId))).toMatchObject({
    code: 'task_not_found',
  });

  // Its run is stopped before any worker has seen it.
  const stopped = await app.engine.transaction((tx) => system.tasks.create(refund, { ...once, tx }));
  await system.runs.cancel((await system.tasks.get(stopped.taskId)).runId);
  await app.engine.start();
  expect(await system.tasks.result(stopped.taskId)).toMatchObject({ outcome: 'canceled' });
  await app.idle();
  expect(await app.sql('select status from batonflow.runs order by 1')).toEqual([
    { status: 'canceled' },
    { status: 'completed' },
  ]);
  expect((await system.runs.list()).items).toEqual([]);

  await system.forms.publish({
    name: 'note',
    jsonSchema: { type: 'object', properties: { note: { type: 'string' } } },
  });
  await system.taskDefinitions.put({ taskType: 'note', name: 'Note', form: 'note' });
  await app.sql("update batonflow.workflow_task_definitions set form_id = 'gone' where task_type = 'note'");
  expect((await refused({ taskType: 'note' })).message).toMatch(
    /no active version. Activate one, then try again/,
  );

  const waiting = failureOf(system.tasks.result((await system.tasks.create(refund)).taskId));
  await app.idle();
  await app.engine.close({ grace: 0 });
  expect(await waiting).toMatchObject({ code: 'engine_closed' });
});

serverTest("it ends as askPerson's task does, and is a request of the person who asks", async () => {
  const events = [];
  const { app, ann, max, system } = await start({
    events: { log: { handle: (event) => void events.push(event.type) } },
    retention: { runs: '10 days', decisions: '10 days' },
  });
  const erin = app.as('erin', ['manager']);
  const both = async (request, end) => {
    const { taskId } = await erin.tasks.create(request);
    const runId = await app.started('ask', request);
    const [twin] = (await system.tasks.list({ view: 'all', runId })).items;
    await end([taskId, twin.taskId]);
    const result = await erin.tasks.result(taskId);
    expect(result).toStrictEqual({ ...(await system.runs.result(runId)), taskId });
    return result.outcome;
  };
  const vote = async (ids) => {
    for (const id of ids) for (const { tasks } of [ann, max]) await tasks.complete(id, yes);
  };
  expect(await both({ ...refund, quorum: 2 }, vote)).toBe('approved');
  expect(await both({ ...refund, expireAfter: '1 day' }, () => app.advance(day))).toBe('expired');
  expect(await both(refund, (ids) => Promise.all(ids.map((id) => system.tasks.cancel(id))))).toBe('canceled');

  const { taskId } = await erin.tasks.create(refund);
  const { runId, actions } = await erin.tasks.get(taskId);
  expect(actions).toEqual(['comment', 'cancel']);
  expect(await failureOf(erin.tasks.complete(taskId, yes))).toMatchObject({ code: 'separation_of_duties' });
  expect(await failureOf(ann.tasks.cancel(taskId))).toMatchObject({ code: 'forbidden' });
  await ann.tasks.sendBack(taskId, { reason: 'Why?' });
  expect(await erin.requests.get(runId)).toMatchObject({
    title: 'Refund 120',
    status: 'needs_reply',
    input: null,
    actions: ['reply', 'withdraw'],
  });
  await erin.tasks.reply(taskId, { text: 'It broke.' });
  await ann.tasks.complete(taskId, { approved: false });
  await app.idle();
  expect((await erin.notifications.list()).items).toContainEqual(
    expect.objectContaining({ runId, kind: 'outcome', outcome: 'rejected', title: 'Refund 120' }),
  );

  const runOf = async (id) => (await system.tasks.get(id)).runId;
  const ends = [
    (id) => erin.tasks.cancel(id),
    async (id) => erin.runs.withdraw(await runOf(id)),
    async (id) => erin.runs.cancel(await runOf(id)),
    async (id) => erin.runs.terminate(await runOf(id)),
  ];
  for (const end of ends) {
    const made = await erin.tasks.create(refund);
    await app.idle();
    await end(made.taskId);
    expect(await erin.tasks.result(made.taskId)).toMatchObject({
      outcome: 'canceled',
      actor: { userId: 'erin' },
    });
  }
  await app.idle();
  expect(events.filter((type) => type === 'batonflow.task.created')).toHaveLength(11);
  expect(events.filter((type) => type === 'batonflow.run.started')).toHaveLength(3);

  await app.advance(11 * day);
  await app.restart();
  await expect.poll(() => app.count('workflow_tasks')).toBe(0);
});

serverTest(
  "over HTTP it needs tasks:create, reaches only one's own tasks, and is held to a tenant's limits",
  async () => {
    const people = ['ann', 'max'].map((userId) => ({ tenant: 'acme', userId, roles: ['manager'] }));
    const { app, ann, system } = await start({
      directory: directoryOf(people),
      lookups: { salaries: lookup, items: { ...lookup, openToTenants: true } },
      taskHooks: { payout: { onAnswer: async () => {} } },
    });
    const authenticate = () => ({ ...people[1], rights: ['tasks:create'] });
    const baseUrl = await serveEngine(() => app.engine, { apiKeys: true, authenticate });
    const keyOf = async (name, ...rights) => {
      const { secret } = await app.engine.apiKeys.create({ tenant: 'acme', name, rights });
      return createClient({ baseUrl, token: secret }).tasks;
    };
    const [agent, other, admin] = [
      await keyOf('agent', 'tasks:create'),
      await keyOf('other', 'tasks:create'),
      await keyOf('admin', 'tasks:admin'),
    ];
    const max = createClient({ baseUrl }).tasks;
    expect(await failureOf(admin.create(refund))).toMatchObject({ status: 403 });

    const assignTo = { roles: ['manager'] };
    for (const [path, request] of [
      ['taskType', { taskType: 'payout' }],
      ['decideByLink', { ...refund, decideByLink: true }],
      ['assignTo.users[0]', { ...refund, assignTo: { users: ['nobody'] } }],
      ['assignTo.requesterManager', { ...refund, assignTo: { requesterManager: true } }],
      ['excludeRequester', { ...refund, excludeRequester: true }],
      ['assignTo.users[0]', { ...refund, assignTo: { users: [`\${ann}`] } }],
      ['exclude[1]', { ...refund, exclude: ['ann', 'Max'] }],
      ['onBehalfOf', { ...refund, onBehalfOf: 'ann' }],
      ['', { ...refund, tx: {} }],
      [expect.stringContaining('ui:lookup'), { form: withLookup('salaries'), assignTo }],
    ])
      expect(await failureOf(agent.create(request))).toMatchObject({
        code: 'invalid_task',
        issues: [{ path }],
      });
    expect((await failureOf(agent.create({ form: withLookup('x'), assignTo }))).message).not.toContain(
      'salaries',
    );
    expect((await failureOf(system.tasks.create({ ...refund, exclude: ['Max'] }))).message).toContain(
      'Did you mean "max"?',
    );
    expect(await app.count('workflow_tasks')).toBe(0);
    await agent.create({ form: withLookup('items'), assignTo });
    await system.tasks.create({ form: withLookup('salaries'), taskType: 'payout' });
    expect(await agent.get((await agent.create({ taskType: 'twice', quorum: 1 })).taskId)).toMatchObject({
      quorum: 2,
    });

    const once = { idempotencyKey: 'one' };
    const hosts = await app.engine.asService('acme', 'agent').tasks.create(refund, once);
    for (const method of ['get', 'result', 'cancel'])
      expect(await failureOf(agent[method](hosts.taskId))).toMatchObject({ code: 'task_not_found' });
    const starter = await app.engine.apiKeys.create({
      tenant: 'acme',
      name: 'agent',
      rights: ['runs:start'],
    });
    const { runs } = createClient({ baseUrl, token: starter.secret });
    expect(await failureOf(runs.get((await system.tasks.get(hosts.taskId)).runId))).toMatchObject({
      code: 'run_not_found',
    });
    const forAnn = await agent.create({ ...refund, exclude: ['ann'] });
    expect(await failureOf(ann.tasks.complete(forAnn.taskId, yes))).toMatchObject({ code: 'task_not_found' });
    const { taskId } = await agent.create(refund, once);
    expect(taskId).not.toBe(hosts.taskId);
    expect(await agent.create(refund, once)).toEqual({ taskId, duplicate: true });
    const others = await other.create({ form: z.object({ note: z.string() }), assignTo }, once);
    expect(others.duplicate).toBe(false);
    for (const method of ['get', 'result', 'cancel'])
      expect(await failureOf(other[method](taskId))).toMatchObject({ code: 'task_not_found' });
    // He could answer it, if he had tasks:work.
    for (const method of ['get', 'result'])
      expect(await failureOf(max[method](taskId))).toMatchObject({ code: 'task_not_found' });
    for (const call of [agent.list, () => agent.history(taskId), () => agent.reassign(taskId, assignTo)])
      expect(await failureOf(call())).toMatchObject({ status: 403 });
    expect(await agent.get(taskId)).toMatchObject({ createdBy: null, actions: ['cancel'] });
    expect(await max.get((await max.create(refund)).taskId)).toMatchObject({
      createdBy: 'max',
      barred: { code: 'separation_of_duties' },
    });

    expect(await failureOf(max.create({ ...refund, excludeRequester: false }))).toMatchObject({
      issues: [{ path: 'excludeRequester' }],
    });
    const noDecision = { form: z.object({ note: z.string() }), assignTo };
    const barredFrom = async (request) => (await max.get((await max.create(request)).taskId)).barred?.code;
    expect(await barredFrom({ ...refund, ...noDecision })).toBe('separation_of_duties');
    expect(await barredFrom(noDecision)).toBeUndefined();

    const held = async (id, seconds) =>
      (await fetch(`${baseUrl}/v1/tasks/${id}/result?waitSeconds=${seconds}`)).json();
    const own = (await max.create(refund)).taskId;
    const ending = held(own, 25);
    expect(await held(own, 1)).toEqual({ status: 'pending', result: null });
    await ann.tasks.complete(own, yes);
    expect(await ending).toMatchObject({ status: 'completed', result: { outcome: 'approved' } });
    expect(await held(own, 26)).toMatchObject({ code: 'invalid_argument' });
    expect(await held(taskId, 25)).toMatchObject({ code: 'task_not_found' });

    const sent = vi.spyOn(globalThis, 'fetch');
    onTestFinished(() => sent.mockRestore());
    const waits = () => sent.mock.calls.map(([url]) => /waitSeconds=(\d+)/.exec(url)?.[1]);
    const result = agent.result(taskId);
    await expect.poll(() => waits().slice(0, 2)).toEqual(['0', '20']);
    await ann.tasks.complete(taskId, { ...yes, cost: 5 });
    const vote = {
      actor: { kind: 'user', userId: 'ann' },
      outcome: 'approved',
      data: yes,
      at: expect.any(String),
    };
    expect(await result).toEqual({ taskId, ...vote, votes: [vote] });
    await other.cancel(others.taskId);
    expect(await other.result(others.taskId)).toMatchObject({
      outcome: 'canceled',
      actor: { serviceId: 'other' },
    });
  },
);

serverTest(
  'with keys it is stored encrypted, escalates, runs its hook, and is heard of elsewhere',
  async () => {
    const hooked = [];
    const { app } = await start(
      {
        encryption: { keys: [{ id: 'one', key: randomBytes(32) }] },
        taskHooks: { payout: { onAnswer: async ({ task }) => void hooked.push(task.contextData) } },
      },
      { own: true },
    );
    const web = await app.open({ workflows: [], pollInterval: '1 hour' }, { start: false });
    const { tasks } = web.asService('acme', 'agent');
    const contextData = { account: 'top secret' };
    const { taskId } = await tasks.create(
      {
        taskType: 'payout',
        form: z.object({ note: z.string().describe('top secret') }),
        contextData,
        escalate: { after: '1 day', to: { users: ['bo'] } },
      },
      { idempotencyKey: 'top secret' },
    );
    const result = tasks.result(taskId);
    await app.advance(day);
    await app.idle();
    await app.as('bo').tasks.complete(taskId, { note: 'top secret' });
    expect(await result).toMatchObject({ data: { note: 'top secret' } });
    expect(hooked).toEqual([contextData]);
    expect(JSON.stringify(await app.dump())).not.toContain('top secret');
  },
);

embeddedTest('the test kit moves its deadlines, and a tenant is exported and erased with it', async () => {
  const engine = await createTestEngine(options);
  onTestFinished(() => engine.close());
  const { tasks } = engine.asService('acme', 'agent');
  const { taskId } = await tasks.create({ ...refund, expireAfter: '2 days' });
  const { dueDate, expiresAt } = await tasks.get(taskId);
  expect(dueDate).toEqual(expiresAt);
  expect(await failureOf(tasks.result(taskId))).toMatchObject({ code: 'run_busy' });
  await engine.advance('2 days');
  expect(await tasks.result(taskId)).toMatchObject({ outcome: 'expired' });
  const records = [];
  for await (const record of engine.exportTenant('acme')) records.push(record);
  expect(JSON.stringify(records)).toContain('"askedBy":{"kind":"service","serviceId":"agent"}');
  await engine.eraseTenant('acme');
  expect(await failureOf(tasks.result(taskId))).toMatchObject({ code: 'task_not_found' });
});
