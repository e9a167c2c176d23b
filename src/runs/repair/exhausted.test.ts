import { call, defineWorkflow, PermanentError, RetryAfterError } from 'batonflow';
import { expect } from 'vitest';
import { failureOf, latch, minute, serverTest, startApp, test } from '../../../test/support/app.ts';
import { holdAt } from '../../../test/support/fault-points.ts';
import { idsOf, startInbox, yes } from '../../../test/support/inbox.ts';
import { expand } from '../../database/abbreviations.ts';

/** An app with a workflow for each function. `pay` does what `bank.state` says, and gets one attempt. */
async function shop(functions, options = {}) {
  const bank = { state: 'down', paid: [], log: [] };
  const note = (what) => async () => void bank.log.push(what);
  async function pay(amount, { idempotencyKey, actor }) {
    await bank.gate?.opened;
    if (bank.state === 'down') throw new Error('The bank is down');
    if (bank.state === 'busy') throw new RetryAfterError('The bank is busy');
    if (bank.state === 'declines') throw new PermanentError('Declined');
    bank.paid.push({ idempotencyKey, for: actor.onBehalfOf });
    return amount;
  }
  const retry = { maxAttempts: 1 };
  const actions = {
    hold: call(note('hold'), { compensate: note('free') }),
    pay: call(pay, { retry, compensate: note('refund') }),
    payOrFail: call(pay, { retry, onExhausted: 'fail' }),
    tell: note('tell'),
  };
  const workflows = Object.entries(functions).map(([id, run]) =>
    defineWorkflow({ id, version: 1, signals: { go: true }, actions, run }),
  );
  const app = await startInbox({ workflows, verifyReplay: true, ...options });
  const statusOf = async (runId) => (await app.runs.get(runId)).status;
  /** Starts every workflow, and returns a way to read something of each run, by the workflow's id. */
  async function startAll() {
    const runs = [];
    for (const id of Object.keys(functions)) runs.push([id, (await app.runs.start(id)).runId]);
    await app.idle();
    return async (read) =>
      Object.fromEntries(await Promise.all(runs.map(async ([id, runId]) => [id, await read(runId)])));
  }
  async function retried(runId) {
    await app.runs.retry(runId);
    await app.idle();
    const { status, result } = await app.runs.get(runId);
    return status === 'completed' ? result : status;
  }
  return { app, bank, statusOf, startAll, retried };
}

const all = (functions, value) => Object.fromEntries(Object.keys(functions).map((id) => [id, value]));
const approval = { taskType: 'approval', assignTo: { roles: ['manager'] } };

test('an outage after an approval stalls the run, and retry pays under the same key, for the same person', async () => {
  const { app, bank } = await shop({
    async order({ actions }) {
      await actions.hold();
      await actions.askPerson(approval);
      return actions.pay(90);
    },
  });
  const { runId, taskId } = await app.ask({}, 'order');
  await app.tasksOf('ann', 'manager').complete(taskId, yes);
  const stalled = {
    code: 'run_stalled',
    message: expect.stringMatching(/"pay" has run out of attempts: The bank is down/),
  };
  expect(await failureOf(app.runs.result(runId))).toMatchObject(stalled);
  expect((await app.runs.get(runId)).waitingFor).toEqual([{ kind: 'action', names: ['pay'] }]);
  await app.as('olga').runs.retry(runId);
  await app.idle();
  await app.restart();
  expect(await failureOf(app.runs.result(runId))).toMatchObject(stalled);

  bank.state = 'up';
  await app.as('olga').runs.retry(runId);
  expect(await app.runs.result(runId)).toBe(90);
  expect([bank.log, bank.paid]).toEqual([['hold'], [{ idempotencyKey: `${runId}:4`, for: 'ann' }]]);
  const round = ['action_failed', 'action_exhausted', 'run_retried'];
  expect((await app.eventTypes(runId)).slice(-8)).toEqual([
    ...round,
    ...round,
    'action_completed',
    'run_completed',
  ]);
});

test('by default a call outlasts a short outage, and a long one stalls its run', async () => {
  let isUp = false;
  const actions = { pay: async () => (isUp ? 'paid' : Promise.reject(new Error('Down'))) };
  const app = await startApp({
    workflows: [defineWorkflow({ id: 'pay', version: 1, actions, run: (context) => context.actions.pay() })],
  });
  const runId = await app.started('pay');
  for (let attempt = 1; attempt < 11; attempt++) {
    expect((await app.runs.get(runId)).status).toBe('running');
    await app.advance(5 * minute);
    await app.idle();
  }
  isUp = true;
  await app.runs.retry(runId);
  expect(await app.runs.result(runId)).toBe('paid');
});

test('the run stalls however the error leaves the function, and one retry finishes it', async () => {
  const rethrowing = (wrap) => (context) =>
    context.actions.pay().then(
      () => 'done',
      (error) => {
        context.setState('Failing');
        context.patched('wording');
        throw wrap(error);
      },
    );
  const done = (promise) => promise.then(() => 'done');
  const functions = {
    rethrown: rethrowing((error) => error),
    wrapped: rethrowing((cause) => new Error('Could not pay', { cause })),
    unwrapped: rethrowing(({ cause }) => cause),
    all: ({ actions }) => done(Promise.all([actions.pay(), actions.pay(), actions.tell(), actions.pay()])),
    any: ({ actions }) => done(Promise.any([actions.pay(), actions.pay()])),
    async allSettled({ actions }) {
      for (const { reason } of await Promise.allSettled([actions.pay(), actions.pay()]))
        if (reason) throw reason;
      return 'done';
    },
    async awaitedLater({ actions }) {
      const paid = actions.pay();
      await actions.tell();
      await actions.tell();
      return done(paid);
    },
    fork: ({ fork, actions }) =>
      done(
        fork('f', {
          a: () => actions.pay(),
          b: () => actions.pay(),
          c: () => actions.tell().then(() => actions.tell()),
        }),
      ),
    firstFailure: ({ fork, actions }) =>
      done(fork('f', { a: () => actions.pay(), b: () => actions.pay() }, { join: 'first_failure' })),
    firstSuccess: ({ fork, actions }) =>
      done(fork('f', { a: () => actions.pay(), b: () => actions.pay() }, { join: 'first_success' })),
    race: ({ race, actions, sleep }) => done(race([() => actions.pay(), () => sleep('1 day')])),
  };
  const { app, bank, statusOf, startAll, retried } = await shop(functions);
  const each = await startAll();
  expect(await each(statusOf)).toEqual(all(functions, 'stalled'));
  bank.state = 'up';
  expect(await each(retried)).toEqual(all(functions, 'done'));
  expect([bank.log.includes('refund'), await app.count('outbox')]).toEqual([false, 0]);
});

test('a catch works as before, and what the workflow has decided still fails the run', async () => {
  const functions = {
    caught: ({ actions }) => actions.pay().catch(({ code, cause }) => `${code}: ${cause.message}`),
    furtherStep: ({ actions }) =>
      actions.pay().catch((error) => actions.tell().then(() => Promise.reject(error))),
    ownError: ({ actions }) => actions.pay().catch(() => Promise.reject(new Error('No'))),
    permanent: ({ actions }) =>
      actions.pay().catch((cause) => Promise.reject(new PermanentError('No', { cause }))),
    optedOut: ({ actions }) => actions.payOrFail(),
    async toldOfIt({ actions, sleep }) {
      let failed = false;
      const paid = actions.pay();
      paid.catch(() => (failed = true));
      await sleep('1 minute');
      await actions.tell({ failed });
      await paid;
    },
  };
  const { app, startAll } = await shop(functions);
  const each = await startAll();
  await app.advance(minute);
  await app.idle();
  expect(await each((runId) => app.runs.result(runId).catch(({ code }) => code))).toEqual({
    ...all(functions, 'run_failed'),
    caught: 'action_failed: The bank is down',
  });
});

test('a stalled race keeps its task open, unless the task was closed before the error left the function', async () => {
  const racing = ({ race, actions }) => race([() => actions.pay(), () => actions.askPerson(approval)]);
  const { app, statusOf, startAll } = await shop({
    atOnce: racing,
    later: (context) => context.fork('f', { a: () => racing(context), b: () => context.sleep('1 minute') }),
  });
  const each = await startAll();
  await app.advance(minute);
  await app.idle();
  expect(await each(statusOf)).toEqual({ atOnce: 'stalled', later: 'failed' });
  expect(
    await each(async (runId) => (await idsOf(app.tasksOf('ann', 'manager').list({ runId }))).length),
  ).toEqual({
    atOnce: 1,
    later: 0,
  });
});

test('a step is undone if any of its rounds may have had an effect', async () => {
  const { app, bank, retried } = await shop({
    async order({ actions }) {
      await actions.hold();
      await actions.pay();
      throw new Error('No stock');
    },
  });
  const undosAfter = async (first, second) => {
    bank.state = first;
    const runId = await app.started('order');
    bank.state = second;
    if (second) expect(await retried(runId)).toBe('failed');
    else await app.runs.cancel(runId);
    await app.idle();
    return bank.log.splice(0).slice(1);
  };
  expect(await undosAfter('down')).toEqual(['refund', 'free']);
  expect(await undosAfter('busy')).toEqual(['free']);
  expect(await undosAfter('busy', 'up')).toEqual(['refund', 'free']);
  expect(await undosAfter('down', 'declines')).toEqual(['refund', 'free']);
  expect(await undosAfter('busy', 'declines')).toEqual(['free']);
  expect((await app.runs.list({ status: ['stalled', 'compensating'] })).items).toEqual([]);
});

test('a child that stalls keeps its parent waiting', async () => {
  const { app, bank, statusOf } = await shop({
    parent: ({ child }) => child('pay'),
    pay: ({ actions }) => actions.pay(7),
  });
  const runId = await app.started('parent');
  expect(await statusOf(runId)).toBe('running');
  bank.state = 'up';
  await app.runs.repair('retry', { parentRunId: runId });
  expect(await app.runs.result(runId)).toBe(7);
});

serverTest('a worker that has a failure in memory goes on after another has taken it back', async () => {
  const { app, bank, statusOf, retried } = await shop({
    order: ({ fork, actions, events }) =>
      fork('f', { pay: () => actions.pay(5), go: async () => (await events.waitFor('go')).name }),
  });
  const runId = await app.started('order');
  const search = holdAt(app.engine, 'executor.beforeSearch');
  await search.reached;
  const other = await app.open();
  await other.asSystem('acme').runs.signal(runId, 'go');
  await expect.poll(() => statusOf(runId)).toBe('stalled');
  await other.close();
  search.release();
  bank.state = 'up';
  expect(await retried(runId)).toEqual({ pay: 5, go: 'go' });
  await app.engine.close();
});

test('one retry sends more calls than a transition holds', async () => {
  const { app, bank, retried } = await shop(
    {
      many: ({ actions }) =>
        Promise.all(Array.from({ length: 600 }, () => actions.pay(1))).then(({ length }) => length),
    },
    { verifyReplay: false },
  );
  const runId = await app.started('many');
  bank.state = 'up';
  expect([await retried(runId), bank.paid.length]).toEqual([600, 600]);
});

test('a call that is never awaited holds the run open, stalls it if it fails, and is sent again by retry', async () => {
  const returning = (start) => async (context) => {
    start(context);
    return 'done';
  };
  const functions = {
    bare: returning(({ actions }) => actions.pay()),
    chained: returning(({ actions }) => actions.pay().then(() => {})),
    forEach: returning(({ actions }) => [1, 2].forEach(async (amount) => void (await actions.pay(amount)))),
    all: returning(({ actions }) => Promise.all([actions.pay(), actions.tell()])),
    fork: returning(({ fork, actions }) => fork('f', { a: () => actions.pay() })),
    async failedEarlier({ actions, sleep }) {
      actions.pay();
      await sleep('1 minute');
      return 'done';
    },
    async continued({ actions, input, continueAsNew }) {
      if (input) return 'done';
      actions.pay();
      return continueAsNew(true);
    },
  };
  const { app, bank, statusOf, startAll, retried } = await shop(functions);
  bank.state = 'declines';
  const each = await startAll();
  await app.advance(minute);
  await app.idle();
  expect(await each(async (runId) => (await app.runs.get(runId)).error?.message)).toEqual(
    all(functions, expect.stringContaining('"pay" was never awaited, and has failed: Declined')),
  );
  await app.restart();
  bank.state = 'up';
  expect(await each(retried)).toEqual(all(functions, 'done'));
  expect(bank.paid).toHaveLength(8);

  bank.gate = latch();
  const { runId } = await app.runs.start('bare');
  expect(await statusOf(runId)).toBe('running');
  bank.gate.open();
  expect(await app.runs.result(runId)).toBe('done');
});

test('a step that a helper wants after the function has returned is not taken, and is logged', async () => {
  const { app, bank } = await shop({
    async forgetful({ actions }) {
      actions.tell().then(() => actions.hold());
    },
  });
  await app.resultOf('forgetful');
  expect(bank.log).toEqual(['tell']);
  expect(app.logs).toMatchObject([
    { level: 'warn', message: expect.stringContaining('A step was not taken') },
  ]);
});

test('a call that is caught, or has lost a race, neither holds nor stalls the run', async () => {
  const functions = {
    caught: async ({ actions }) =>
      void actions
        .pay()
        .then(() => {})
        .catch(() => {}),
    lost: ({ actions, sleep }) => Promise.race([actions.pay(), sleep(0)]),
    lostHelper: ({ actions, sleep }) => Promise.race([(async () => await actions.pay())(), sleep(0)]),
    closed: ({ race, actions, sleep }) => race([() => actions.pay(), () => sleep(0)]),
    async caughtThenable({ sleep }) {
      const failing = sleep(0).then(() => Promise.reject(new Error('No')));
      try {
        // biome-ignore lint/suspicious/noThenProperty: as another library's promise has
        await { then: (resolve, reject) => failing.then(resolve, reject) };
      } catch {}
    },
    async timedOut({ events, sleep }) {
      events.waitFor('go', { timeout: 0 });
      await sleep(0);
    },
  };
  const { app, bank } = await shop(functions);
  bank.gate = latch();
  for (const id of Object.keys(functions)) expect(await app.resultOf(id)).toBeUndefined();
  bank.gate.open();
});

test('a child or a helper that fails and is never awaited stalls the run, until a deploy catches it', async () => {
  const parents = (handle) => ({
    async child({ child, sleep }) {
      handle(child('failing'));
      await sleep('1 minute');
    },
    async helper({ sleep }) {
      handle(sleep(0).then(() => Promise.reject(new Error('No stock'))));
      await sleep('1 minute');
    },
  });
  const workflowsOf = (handle) =>
    Object.entries({ ...parents(handle), failing: () => Promise.reject(new Error('No stock')) }).map(
      ([id, run]) => defineWorkflow({ id, version: 1, run }),
    );
  const app = await startApp({ workflows: workflowsOf(() => {}) });
  const runIds = [await app.started('child'), await app.started('helper')];
  await app.advance(minute);
  for (const runId of runIds)
    expect((await failureOf(app.runs.result(runId))).message).toMatch(
      /stalled: .* never awaited has failed: .*No stock/,
    );
  await app.restart({ workflows: workflowsOf((promise) => promise.catch(() => {})) });
  for (const runId of runIds) await app.runs.result(runId);
});

test('a run that format 1 began completes over a failure that it never awaited', async () => {
  const { app, bank } = await shop({
    async old({ actions, events }) {
      actions.pay();
      return (await events.waitFor('go')).name;
    },
  });
  bank.state = 'declines';
  const runId = await app.started('old');
  const [{ events }] = await app.sql('select events from batonflow.history where first_position = 0');
  await app.sql('update batonflow.history set events = $1 where first_position = 0', [
    expand(events).replace(',"format":2', ''),
  ]);
  await app.restart();
  await app.runs.signal(runId, 'go');
  expect(await app.runs.result(runId)).toBe('go');
});
