import { call, defineService, defineWorkflow, PermanentError } from 'batonflow';
import { expect } from 'vitest';
import { z } from 'zod';
import { day, failureOf, serverTest, startApp, test } from '../../test/support/app.ts';
import { holdAt } from '../../test/support/fault-points.ts';

const workflow = (id, run, more = {}) =>
  defineWorkflow({ id, version: 1, signals: { go: true }, run, ...more });

async function family(runParent, more = []) {
  const done = [];
  const stock = defineService('stock', {
    hold: { handle: () => void done.push('hold') },
    free: { handle: () => void done.push('free') },
    refuse: { handle: () => Promise.reject(new PermanentError('Out of stock')) },
  });
  const part = workflow(
    'part',
    async ({ actions, events, input }) => {
      await actions.hold();
      const { payload } = await events.waitFor('go');
      return payload === 'fail' ? actions.refuse() : [input, payload];
    },
    {
      input: z.number(),
      actions: { hold: call(stock.hold, { compensate: stock.free }), refuse: call(stock.refuse) },
    },
  );
  const app = await startApp({
    workflows: [part, workflow('whole', (context) => runParent(context, part)), ...more],
    services: [stock],
  });
  const runId = await app.started('whole');
  const children = (await app.runs.list({ parentRunId: runId })).items;
  const statusOf = async (id) => {
    await app.idle();
    return (await app.runs.get(id)).status;
  };
  return { app, done, runId, children, childId: children[0]?.runId, statusOf };
}

const caught = (error) => [error.code, error.cause?.code ?? error.message];

test('children return their results to the parent, across a restart', async () => {
  const { app, runId, children, done } = await family((context, part) =>
    Promise.all([1, 2].map((n) => context.child(part, n, { key: `part-${n}` }))),
  );
  expect(children).toMatchObject(Array(2).fill({ workflow: 'part', startedBy: { onBehalfOf: 'erin' } }));
  await app.restart();
  await app.runs.signal({ workflow: 'part', key: 'part-2' }, 'go', new Date(5));
  await app.runs.signal({ workflow: 'part', key: 'part-1' }, 'go', 7n);
  expect(await app.runs.result(runId)).toEqual([
    [1, 7n],
    [2, new Date(5)],
  ]);
  expect(done).toEqual(['hold', 'hold']);
  await app.idle();
  expect([await app.count('children'), await app.count('outbox')]).toEqual([0, 0]);
});

test('a result that comes before it is asked for is kept', async () => {
  const { app, runId, childId } = await family(async (context, part) => {
    const child = await context.startChild(part, 1);
    await context.events.waitFor('go');
    return [child.runId, await child.result()];
  });
  await app.runs.signal(childId, 'go', 'early');
  await app.idle();
  await app.runs.signal(runId, 'go');
  expect(await app.runs.result(runId)).toEqual([childId, [1, 'early']]);
});

test.each([
  ['fails', (runs, id) => runs.signal(id, 'go', 'fail'), ['child_failed', 'action_failed']],
  ['is canceled', (runs, id) => runs.cancel(id), ['child_canceled', 'The child "part" was canceled.']],
  ['is terminated', (runs, id) => runs.terminate(id), ['child_canceled', 'The child "part" was terminated.']],
])('the parent can catch that its child %s', async (_, act, expected) => {
  const { app, runId, childId } = await family((context, part) => context.child(part, 1).catch(caught));
  await act(app.runs, childId);
  expect(await app.runs.result(runId)).toEqual(expected);
});

test('a child that cannot start is an error in the parent', async () => {
  const { app, runId } = await family(async (context, part) => {
    await context.startChild(part, 1, { key: 'k' });
    await context.events.waitFor('go');
    return [
      await context.child(part, 'text').catch(caught),
      await context.child('unheard-of').catch(caught),
      await context.child(part, 2, { key: 'k' }).catch(caught),
    ];
  });
  await app.runs.signal(runId, 'go');
  expect(await app.runs.result(runId)).toEqual(
    ['invalid_input', 'workflow_not_found', 'key_in_use'].map((code) => ['child_failed', code]),
  );
});

test.each([
  ['is canceled', (runs, id) => runs.cancel(id), 'canceled', ['hold', 'free']],
  ['completes', (runs, id) => runs.signal(id, 'go'), 'canceled', ['hold', 'free']],
  ['is terminated', (runs, id) => runs.terminate(id), 'terminated', ['hold']],
])('an open child ends when its parent %s', async (_, act, status, expected) => {
  const { app, runId, childId, statusOf, done } = await family(async (context, part) => {
    await context.startChild(part, 1);
    await context.events.waitFor('go');
  });
  await act(app.runs, runId);
  expect(await statusOf(childId)).toBe(status);
  expect(done).toEqual(expected);
});

test('a cancel reaches grandchildren', async () => {
  const middle = workflow('middle', (context) => context.child('part', 1));
  const { app, runId } = await family((context) => context.child(middle), [middle]);
  await app.runs.cancel(runId);
  await app.idle();
  expect((await app.runs.list()).items.map(({ status }) => status)).toEqual(Array(3).fill('canceled'));
});

test('a detached child outlives its parent', async () => {
  const { app, runId, childId, statusOf } = await family(
    async (context, part) => void (await context.startChild(part, 1, { detached: true })),
  );
  expect([await statusOf(runId), await statusOf(childId)]).toEqual(['completed', 'running']);
  await app.runs.signal(childId, 'go', 'late');
  expect(await app.runs.result(childId)).toEqual([1, 'late']);
  await app.idle();
  expect(await app.count('outbox')).toBe(0);
});

test('a child that loses a race is canceled while its parent goes on', async () => {
  const { app, runId, childId, statusOf } = await family(async (context, part) => {
    await context.race([() => context.child(part, 1), () => context.sleep('1 day')]);
    await context.events.waitFor('go');
  });
  await app.advance(day);
  expect([await statusOf(childId), await statusOf(runId)]).toEqual(['canceled', 'running']);
});

test("a child's deadline fails it, and the parent is told why", async () => {
  const { app, runId, done } = await family((context, part) =>
    context.child(part, 1, { deadline: '1 day' }).catch(caught),
  );
  await app.advance(day);
  expect(await app.runs.result(runId)).toEqual(['child_failed', 'run_deadline_passed']);
  expect(done).toEqual(['hold', 'free']);
});

test("no caller can forge a child's end", async () => {
  const { app, runId, childId } = await family((context, part) => context.child(part, 1));
  const forged = app.runs.signal(runId, `Run:${childId}:Ended`, { status: 'completed' });
  expect((await failureOf(forged)).code).toBe('signal_not_declared');
});

test('a child whose parent has ended before its start does not start', async () => {
  const { app, done } = await family(async (context, part) => {
    await Promise.all([1, 2, 3].map((n) => context.startChild(part, n)));
    throw new Error('Changed my mind');
  });
  expect([done, await app.count('runs'), await app.count('outbox')]).toEqual([[], 1, 0]);
});

test('swapping two children, or two types of task, is a divergence', async () => {
  const task = (context, taskType) =>
    context.actions.createHumanTask({ taskType, assignTo: { roles: ['r'] } });
  const builds = (first) => ({
    forms: [{ name: 'f', jsonSchema: { type: 'object' } }],
    taskDefinitions: ['a', 'b'].map((taskType) => ({ taskType, name: taskType, form: 'f' })),
    workflows: [
      ...['a', 'b'].map((id) => workflow(id, async () => id)),
      workflow('children', (context) => context.child(first).then(() => context.events.waitFor('go'))),
      workflow('tasks', (context) => task(context, first).then(() => context.events.waitFor('go'))),
    ],
  });
  const app = await startApp(builds('a'));
  const runIds = [await app.started('children'), await app.started('tasks')];
  await app.restart(builds('b'));
  for (const runId of runIds) {
    await app.runs.signal(runId, 'go');
    expect((await failureOf(app.runs.result(runId))).cause).toMatchObject({
      code: 'history_diverged',
      message: expect.stringMatching(/"a" as step 1 where the code makes .* "b"/),
    });
  }
});

test("a tenant's document stands in for a child that is named by its id, and only then", async () => {
  const screen = workflow('screen', async () => 'code', { overridable: true });
  const both = workflow('both', async ({ child }) => [
    await child(screen),
    (await child('screen')) === 'code',
  ]);
  const app = await startApp({ workflows: [screen, both] });
  await app
    .as('pia')
    .documents.publish({ id: 'screen', version: 1, steps: [{ id: 'end', type: 'complete' }] });
  expect(await app.resultOf('both')).toEqual(['code', false]);
});

serverTest('an older worker starts no child and no scheduled run on its own version', async () => {
  const [v1, v2] = [1, 2].map((version) => workflow('part', async () => version, { version }));
  const whole = workflow('whole', ({ child }) =>
    Promise.all(Array.from({ length: 30 }, () => child('part'))),
  );
  const app = await startApp({ workflows: [v1] });
  const newer = await app.open({ workflows: [v1, v2, whole] }, { start: false });
  await newer.asSystem('acme').schedules.create({ id: 'daily', workflow: 'part', every: '1 day' });
  await app.advance(day);
  await expect.poll(async () => (await app.runs.list()).items).toMatchObject([{ version: 2 }]);
  await newer.start();
  expect(await app.resultOf('whole')).toEqual(Array(30).fill(2));
});

serverTest("a parent that a transaction holds delays no one else's children", async () => {
  const { app, runId, children } = await family(
    (context, part) => Promise.all([1, 2, 3, 4, 5, 6].map((n) => context.child(part, n))),
    [workflow('leaf', async () => 'leaf'), workflow('other', ({ child }) => child('leaf'))],
  );
  const elsewhere = (await app.open({}, { start: false })).asSystem('globex').runs;
  await app.engine.transaction(async (tx) => {
    await app.runs.signal(runId, 'go', undefined, { tx });
    const acme = (await app.open({}, { start: false })).asSystem('acme').runs;
    for (const child of children) await acme.signal(child.runId, 'go');
    for (const child of children) await acme.result(child.runId);
    expect(await elsewhere.result((await elsewhere.start('other')).runId)).toBe('leaf');
  });
  expect(await app.runs.result(runId)).toHaveLength(6);
});

serverTest('a start that comes again starts nothing, even when the child has been swept', async () => {
  const app = await startApp(
    {
      workflows: [
        workflow('leaf', async () => {}),
        workflow('whole', async ({ startChild, events }) => {
          await startChild('leaf', null, { detached: true });
          await events.waitFor('go');
        }),
      ],
    },
    { start: false },
  );
  const slow = await app.open({}, { start: false });
  const start = holdAt(slow, 'child.beforeStartCheck');
  await slow.start();
  const { runId } = await app.runs.start('whole');
  await start.reached;
  await app.sql('update batonflow.outbox set lease_token = null, available_at = batonflow.now_v2()');
  await app.engine.start();
  await expect.poll(async () => (await app.runs.list({ parentRunId: runId })).items).toHaveLength(1);
  await app.idle();
  await app.sql('delete from batonflow.runs where parent_run_id is not null');
  await app.sql('delete from batonflow.history where run_id <> $1', [runId]);
  start.release();
  await slow.close();
  expect([await app.count('runs'), await app.count('outbox')]).toEqual([1, 0]);
});

serverTest("a child waits while its parent may be ending, and holds up no other parent's", async () => {
  const app = await startApp({
    workflows: [workflow('leaf', async () => 'leaf'), workflow('whole', ({ child }) => child('leaf'))],
  });
  const { runs } = (await app.open({}, { start: false })).asSystem('acme');
  for (const isRolledBack of [true, false]) {
    const start = holdAt(app.engine, 'child.beforeStartCheck');
    const { runId } = await runs.start('whole');
    await start.reached;
    const ending = app.engine.transaction(async (tx) => {
      await app.runs.terminate(runId, { tx });
      const tried = holdAt(app.engine, 'child.afterStartCheck');
      start.release();
      await tried.reached;
      tried.release();
      expect(await runs.result((await runs.start('whole')).runId)).toBe('leaf');
      if (isRolledBack) throw 'rolled back';
    });
    expect(await ending.catch((thrown) => thrown)).toBe(isRolledBack ? 'rolled back' : undefined);
    await app.idle();
    const { items } = await runs.list({ parentRunId: runId });
    expect(items.map(({ status }) => status)).toEqual(isRolledBack ? ['completed'] : []);
  }
});
