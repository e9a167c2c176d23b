import { call, defineWorkflow, dispatch, PermanentError, RetryAfterError } from 'batonflow';
import { expect } from 'vitest';
import { day, failureOf, hour, latch, startApp, test } from '../../test/support/app.ts';

/** An app whose actions `a`, `b`, `c` and `send` note what they do and undo. `behaviour` overrides a handler. */
async function saga(run, behaviour = {}) {
  const log = [];
  const undone = [];
  const handler = (name) => async (payload, delivery) => {
    log.push(name);
    if (name.startsWith('undo')) undone.push({ ...payload, ownKey: delivery.idempotencyKey });
    await behaviour[name]?.(delivery);
    return `${name} done`;
  };
  const undoable = (name, kind = call) =>
    kind(handler(name), { compensate: handler(`undo ${name}`), retry: { maxAttempts: 2 } });
  const actions = {
    a: undoable('a'),
    b: undoable('b'),
    c: undoable('c'),
    send: undoable('send', dispatch),
    plain: handler('plain'),
    tell: dispatch(handler('tell')),
  };
  const app = await startApp({
    workflows: [defineWorkflow({ id: 'saga', version: 1, signals: { go: true }, actions, run })],
  });
  return { app, log, undone };
}

const fail = (error) => () => Promise.reject(error);

test('a failure undoes the finished steps, newest first, but not one that was refused', async () => {
  const { app, log, undone } = await saga(
    async ({ actions }) => {
      await actions.a('first');
      await actions.plain();
      await actions.b();
      await actions.c();
    },
    { c: fail(new PermanentError('No stock')) },
  );
  const runId = await app.started('saga');

  expect(await failureOf(app.runs.result(runId))).toMatchObject({
    code: 'run_failed',
    cause: { code: 'action_failed' },
  });
  expect(log).toEqual(['a', 'plain', 'b', 'c', 'undo b', 'undo a']);
  expect(undone[1]).toEqual({
    payload: 'first',
    result: 'a done',
    idempotencyKey: `${runId}:1`,
    ownKey: `${runId}:1:undo`,
  });
});

test('a step with any attempt of unknown outcome is undone too', async () => {
  const { app, log, undone } = await saga(({ actions }) => actions.a(), {
    a: ({ attempt }) =>
      Promise.reject(attempt === 1 ? new Error('Connection reset') : new PermanentError('Refused')),
  });
  await app.started('saga');
  await app.advance(hour);
  await app.idle();
  expect(log).toEqual(['a', 'a', 'undo a']);
  expect(undone[0]).not.toHaveProperty('result');
});

test('cancel waits for the step in flight, and only then undoes it', async () => {
  const slow = latch();
  const { app, log, undone } = await saga(
    async ({ actions }) => {
      await actions.a();
      await actions.b();
      await actions.c();
    },
    { b: () => slow.opened },
  );
  const { runId } = await app.runs.start('saga');
  await expect.poll(() => log).toEqual(['a', 'b']);
  await app.runs.cancel(runId, { reason: 'Not needed' });
  await expect.poll(async () => (await app.runs.get(runId)).status).toBe('compensating');
  expect((await failureOf(app.runs.signal(runId, 'go'))).code).toBe('run_ended');
  expect(await app.eventTypes(runId)).not.toContain('undo_scheduled');

  slow.open();
  expect((await failureOf(app.runs.result(runId))).code).toBe('run_canceled');
  expect(log).toEqual(['a', 'b', 'undo b', 'undo a']);
  expect(undone[0].result).toBe('b done');
  expect((await app.runs.history(runId)).items.at(-1)).toMatchObject({
    type: 'run_canceled',
    reason: 'Not needed',
    actor: { userId: 'erin' },
  });
  await app.runs.cancel(runId);
});

test('an ending run withdraws the steps that have had no effect, and still delivers its plain dispatches', async () => {
  const { app, log } = await saga(
    async ({ actions, events }) => {
      actions.a();
      await events.waitFor('go');
      await actions.tell();
      actions.b();
      await actions.send();
      throw new Error('Changed my mind');
    },
    { a: fail(new RetryAfterError('Busy', '1 hour')) },
  );
  const runId = await app.started('saga');
  await app.runs.signal(runId, 'go');
  await app.idle();
  expect([log, (await app.runs.get(runId)).status, await app.count('outbox')]).toEqual([
    ['a', 'tell'],
    'failed',
    0,
  ]);
});

test('a delivered dispatch is undone', async () => {
  const { app, log } = await saga(async ({ actions, events }) => {
    await actions.send();
    await events.waitFor('go');
  });
  await app.runs.cancel(await app.started('saga'));
  await app.idle();
  expect(log).toEqual(['send', 'undo send']);
});

test('an undo that fails stalls the run, and retry repeats it under the same key', async () => {
  let broken = true;
  const { app, log, undone } = await saga(
    async ({ actions }) => {
      await actions.a();
      await actions.b();
      throw new Error('Late failure');
    },
    { 'undo b': async () => broken && fail(new PermanentError('Refunds are off'))() },
  );
  const runId = await app.started('saga');
  expect((await failureOf(app.runs.result(runId))).message).toMatch(
    /stalled: Action "b" could not be undone: Refunds are off/,
  );

  broken = false;
  await app.restart();
  await app.idle();
  await app.runs.retry(runId);
  expect((await failureOf(app.runs.result(runId))).message).toMatch(/failed: Late failure/);
  expect(log).toEqual(['a', 'b', 'undo b', 'undo b', 'undo a']);
  expect(undone[1].ownKey).toBe(undone[0].ownKey);
});

test('a stalled run undoes nothing until it is canceled, and then does so without its function', async () => {
  const { app, log } = await saga(async ({ actions }) => (await actions.a()).no.such.field);
  const runId = await app.started('saga');
  expect([log, (await app.runs.get(runId)).status]).toEqual([['a'], 'stalled']);
  await app.runs.cancel(runId);
  expect((await failureOf(app.runs.result(runId))).code).toBe('run_canceled');
  expect(log).toEqual(['a', 'undo a']);
});

test('terminate ends a run at once, undoes nothing and stops its retries and timers', async () => {
  const { app, log } = await saga(
    async ({ actions, sleep }) => {
      await actions.a();
      await Promise.all([actions.b(), sleep('1 hour').then(() => actions.c())]);
    },
    { b: fail(new Error('Down')) },
  );
  const runId = await app.started('saga');
  await app.runs.terminate(runId, { reason: 'Stuck' });
  expect((await app.runs.get(runId)).status).toBe('terminated');
  await app.advance(day);
  await app.idle();

  expect((await failureOf(app.runs.result(runId))).code).toBe('run_terminated');
  expect([log, await app.count('outbox'), await app.count('commands')]).toEqual([['a', 'b'], 0, 0]);
  await app.runs.terminate(runId);
  expect((await failureOf(app.runs.cancel(runId))).code).toBe('run_ended');
});

test('a result that comes after the end changes nothing', async () => {
  const slow = latch();
  const { app, log } = await saga(async ({ actions }) => [await actions.a(), await actions.b()], {
    a: () => slow.opened,
  });
  const { runId } = await app.runs.start('saga');
  await app.runs.terminate(runId);
  slow.open();
  await app.idle();
  expect([log, (await app.eventTypes(runId)).at(-1)]).toEqual([['a'], 'run_terminated']);
});

test('a cancel takes its place in the queue, so a run that finishes first stays completed', async () => {
  const { app } = await saga(async ({ events }) => (await events.waitFor('go')).payload);
  const runId = await app.started('saga');
  await app.restart({}, { start: false });
  await app.runs.signal(runId, 'go', 'finished');
  await app.runs.cancel(runId);
  await app.engine.start();
  expect(await app.runs.result(runId)).toBe('finished');
  expect((await failureOf(app.runs.terminate(runId))).code).toBe('run_ended');
});
