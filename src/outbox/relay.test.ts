import { once } from 'node:events';
import { call, defineService, defineWorkflow, PermanentError } from 'batonflow';
import { expect } from 'vitest';
import {
  failureOf,
  hour,
  latch,
  minute,
  second,
  serverTest,
  startApp,
  test,
} from '../../test/support/app.ts';

const calling = (id, action) =>
  defineWorkflow({ id, version: 1, actions: { action }, run: ({ actions }) => actions.action() });

/** A handler whose attempts each wait until the test lets them return their number. */
function heldHandler() {
  const attempts = [];
  const handle = async (_payload, delivery) => {
    const { open, opened } = latch();
    attempts.push({ delivery, finish: open });
    await opened;
    return delivery.attempt;
  };
  const reached = (count) => expect.poll(() => attempts.length).toBe(count);
  return { attempts, handle, reached };
}

test('an attempt that times out is aborted, keeps its key for the next, and its late result is discarded', async () => {
  const { attempts, handle } = heldHandler();
  const slowAtFirst = (payload, delivery) =>
    delivery.attempt === 1 ? handle(payload, delivery) : delivery.idempotencyKey;
  const app = await startApp({ workflows: [calling('flow', call(slowAtFirst, { timeout: 20 }))] });
  const runId = await app.started('flow');
  const [{ delivery, finish }] = attempts;
  expect(delivery.signal.reason.name).toBe('TimeoutError');
  finish();
  await app.advance(minute);
  expect(await app.runs.result(runId)).toBe(delivery.idempotencyKey);
});

test('an undo gives a handler that has timed out a second to return, and then goes ahead', async () => {
  const at = {};
  const neverReturns = async (_payload, { signal }) => {
    await once(signal, 'abort');
    at.aborted = performance.now();
    await latch().opened;
  };
  const compensate = () => {
    at.undone = performance.now();
  };
  const action = call(neverReturns, {
    timeout: 20,
    retry: { maxAttempts: 1 },
    onExhausted: 'fail',
    compensate,
  });
  const app = await startApp({ workflows: [calling('flow', action)] });
  expect((await failureOf(app.resultOf('flow'))).cause.cause.code).toBe('timeout');
  expect(at.undone - at.aborted).toBeGreaterThan(0.9 * second);
});

test.each([
  ['result', () => 'late'],
  ['refusal', () => Promise.reject(new PermanentError('Aborted'))],
])('a %s that comes within the grace still counts as a timeout, and is undone', async (_, answer) => {
  const undone = [];
  const action = call((_payload, { signal }) => once(signal, 'abort').then(answer), {
    timeout: 20,
    retry: { maxAttempts: 1 },
    onExhausted: 'fail',
    compensate: ({ result }) => void undone.push(result),
  });
  const app = await startApp({ workflows: [calling('flow', action)] });
  expect([(await failureOf(app.resultOf('flow'))).cause.cause.code, undone]).toEqual([
    'timeout',
    [undefined],
  ]);
});

test('an operation runs no more attempts at once than its concurrency, and holds up no other', async () => {
  const { attempts, handle, reached } = heldHandler();
  const service = defineService('work', {
    slow: { handle, concurrency: 2 },
    quick: { handle: () => 'quick', concurrency: 1 },
  });
  const app = await startApp({
    services: [service],
    workflows: [calling('slow', call(service.slow)), calling('quick', call(service.quick))],
  });
  await Promise.all(Array.from({ length: 300 }, () => app.runs.start('slow')));
  await app.advance(1);
  expect(await Promise.all([1, 2, 3].map(() => app.resultOf('quick')))).toEqual(['quick', 'quick', 'quick']);
  expect(attempts).toHaveLength(2);

  attempts[0].finish();
  await reached(3);
  expect(await app.resultOf('quick')).toBe('quick');
  expect(attempts).toHaveLength(3);
});

test("a dead worker's lease expires in a backlog too", async () => {
  const { attempts, handle, reached } = heldHandler();
  const service = defineService('work', { slow: { handle, concurrency: 1 } });
  const app = await startApp({ services: [service], workflows: [calling('slow', call(service.slow))] });
  const runs = [await app.runs.start('slow')];
  await reached(1);
  runs.push(await app.runs.start('slow'), await app.runs.start('slow'));
  await app.sql(
    `update batonflow.outbox set lease_token = $1, available_at = batonflow.now_v2() - interval '1 minute' where run_id = $2`,
    [crypto.randomUUID(), runs[2].runId],
  );
  for (const count of [2, 3]) {
    attempts[count - 2].finish();
    await reached(count);
  }
  attempts[2].finish();
  await Promise.all(runs.map(({ runId }) => app.runs.result(runId)));
  expect(attempts).toHaveLength(3);
});

test('a lease is renewed for as long as its handler runs', async () => {
  const { attempts, handle, reached } = heldHandler();
  const app = await startApp({ workflows: [calling('flow', handle)], lease: 150 });
  const { runId } = await app.runs.start('flow');
  await reached(1);
  const leaseLeft =
    'select extract(epoch from available_at - batonflow.now_v2())::float as seconds from batonflow.outbox';
  // The second jump passes the lease's end, as a machine does that wakes from sleep.
  for (const ms of [100, hour]) {
    await app.advance(ms);
    await expect.poll(() => app.sql(leaseLeft)).toEqual([{ seconds: 0.15 }]);
  }
  attempts[0].finish();
  expect(await app.runs.result(runId)).toBe(1);
  expect(attempts).toHaveLength(1);
});

serverTest.each(['result', 'failure'])('a worker that lost its lease cannot record a %s', async (outcome) => {
  const { attempts, handle, reached } = heldHandler();
  const staleFails = async (payload, delivery) => {
    const attempt = await handle(payload, delivery);
    if (attempt === 1 && outcome === 'failure') throw new Error('Stale');
    return attempt;
  };
  const app = await startApp({
    workflows: [calling('flow', staleFails)],
    lease: '1 hour',
    pollInterval: '1 hour',
  });
  const { runId } = await app.runs.start('flow');
  await app.advance(hour + second);
  const stale = app.engine;
  app.engine = await app.open({ pollInterval: 20 });
  await reached(2);
  const entry = await app.sql('select * from batonflow.outbox');

  attempts[0].finish();
  await expect.poll(() => stale.asSystem('acme').runs.get(runId)).toMatchObject({ status: 'running' });
  await stale.close();
  expect(await app.sql('select * from batonflow.outbox')).toEqual(entry);
  expect(await app.eventTypes(runId)).toEqual(['run_started', 'action_scheduled']);
  attempts[1].finish();
  expect(await app.runs.result(runId)).toBe(2);
});

test('a handler is aborted when its lease turns out to be lost', async () => {
  const { attempts, handle, reached } = heldHandler();
  const app = await startApp({ workflows: [calling('flow', handle)], lease: 150 });
  await app.runs.start('flow');
  await reached(1);
  await app.sql('update batonflow.outbox set lease_token = $1', [crypto.randomUUID()]);
  await expect.poll(() => attempts[0].delivery.signal.reason?.message).toBe('The lease was lost.');
});

test('closing lets a handler finish and keeps its result', async () => {
  const { attempts, handle, reached } = heldHandler();
  const app = await startApp({ workflows: [calling('flow', handle)] });
  const { runId } = await app.runs.start('flow');
  await reached(1);
  const closed = app.engine.close();
  attempts[0].finish();
  await closed;
  await app.restart();
  expect(await app.runs.result(runId)).toBe(1);
});

test('a handler that outlasts the grace is aborted, and goes to the next worker without using up an attempt', async () => {
  const { attempts, handle, reached } = heldHandler();
  const app = await startApp({ workflows: [calling('flow', call(handle, { retry: { maxAttempts: 1 } }))] });
  const { runId } = await app.runs.start('flow');
  await reached(1);
  await app.restart();
  await reached(2);
  expect(attempts[0].delivery.signal.aborted).toBe(true);
  attempts[1].finish();
  expect(await app.runs.result(runId)).toBe(2);
});

test('no number of shutdowns is held against an attempt', async () => {
  const { attempts, handle, reached } = heldHandler();
  const app = await startApp({ workflows: [calling('flow', handle)] });
  const { runId } = await app.runs.start('flow');
  await reached(1);
  await app.sql('update batonflow.outbox set attempts = 100');
  await app.restart();
  await reached(2);
  attempts[1].finish();
  expect(await app.runs.result(runId)).toBe(101);
});
