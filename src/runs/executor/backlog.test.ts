import { call, defineWorkflow } from 'batonflow';
import { expect } from 'vitest';
import { failureOf, hour, latch, pureTest, serverTest, startApp, test } from '../../../test/support/app.ts';
import { holdAt } from '../../../test/support/fault-points.ts';
import { startInbox, yes } from '../../../test/support/inbox.ts';
import { fallbacksOf } from '../../../test/support/isolation.ts';
import { expand } from '../../database/abbreviations.ts';
import { RunCache, sizeOf } from './run-cache.ts';

const times = (count, make) => Array.from({ length: count }, (_, index) => make(index));

test('a timer does not pass signals that were in time, however many pages they fill', async () => {
  const counting = defineWorkflow({
    id: 'counting',
    version: 1,
    signals: { noise: true, go: true },
    run: ({ events }) => events.waitFor('go', { timeout: '1 hour' }).then(({ payload }) => payload.length),
  });
  const app = await startApp({ workflows: [counting], maxOpenSignalsPerInstance: 1000 });
  const runId = await app.started('counting');
  await app.restart({}, { start: false });
  await Promise.all(times(600, () => app.runs.signal(runId, 'noise')));
  await app.runs.signal(runId, 'go', 'x'.repeat(200_000));
  await app.advance(2 * hour);
  await app.engine.start();
  expect(await app.runs.result(runId)).toBe(200_000);
});

test('large signals are parked without their bodies, and arrive whole and in order', async () => {
  const reading = defineWorkflow({
    id: 'reading',
    version: 1,
    signals: { part: true, go: true },
    async run({ events }) {
      await events.waitFor('go');
      const parts = [];
      while (parts.length < 12) parts.push((await events.waitFor('part')).payload);
      await events.waitFor('go');
      return parts.map((part) => `${part[0]} ${part.length}`);
    },
  });
  const app = await startApp({ workflows: [reading] });
  const runId = await app.started('reading');
  for (const letter of 'abcdefghijkl') await app.runs.signal(runId, 'part', letter.repeat(400_000));
  await app.runs.signal(runId, 'go');
  await app.idle();
  // The history is several pages long, and is replayed.
  await app.restart();
  await app.runs.signal(runId, 'go');
  expect(await app.runs.result(runId)).toEqual([...'abcdefghijkl'].map((letter) => `${letter} 400000`));
});

serverTest('a failure that is retracted pages later is skipped on replay', async () => {
  let isDown = true;
  const paying = defineWorkflow({
    id: 'paying',
    version: 1,
    actions: {
      load: async () => 'x'.repeat(900_000),
      pay: call(async () => (isDown ? Promise.reject(new Error('down')) : 'paid'), {
        retry: { maxAttempts: 1 },
      }),
    },
    async run({ actions }) {
      for (let page = 0; page < 6; page++) await actions.load();
      return actions.pay();
    },
  });
  const app = await startApp({ workflows: [paying] });
  const runId = await app.started('paying');
  expect((await app.runs.get(runId)).status).toBe('stalled');
  isDown = false;
  await app.restart();
  await app.runs.retry(runId);
  expect(await app.runs.result(runId)).toBe('paid');
});

serverTest('a cancel behind a backlog of results undoes each step with its result', async () => {
  const [gate, undone] = [latch(), []];
  let isBroken = false;
  const booking = defineWorkflow({
    id: 'booking',
    version: 1,
    actions: {
      book: call((index) => gate.opened.then(() => `${index} `.padEnd(index % 5 === 0 ? 10 : 900_000)), {
        compensate: async ({ payload, result }) => void undone.push([payload, Number(result)]),
      }),
    },
    run: ({ actions }) =>
      Promise.all(times(20, (index) => actions.book(index).then((text) => text[isBroken && text.no.such]))),
  });
  const app = await startApp({ workflows: [booking] });
  const { runId } = await app.runs.start('booking');
  isBroken = true;
  gate.open();
  await app.idle();
  expect((await app.runs.get(runId)).status).toBe('stalled');
  await app.runs.cancel(runId);
  await app.idle();
  expect((await failureOf(app.runs.result(runId))).code).toBe('run_canceled');
  expect(undone).toEqual(times(20, (index) => [19 - index, 19 - index]));
});

serverTest('a worker leaves alone the runs that another has claimed, until the lease ends', async () => {
  const entered = [];
  const once = (worker) =>
    defineWorkflow({ id: 'once', version: 1, run: async () => entered.push(worker) && worker });
  const app = await startApp({ workflows: [once('second')] }, { start: false });
  const first = await app.open({ workflows: [once('first')], lease: '1 hour' });
  const write = holdAt(first, 'executor.beforeWrite');
  const { runId } = await app.runs.start('once');
  await write.reached;
  await app.engine.start();
  expect(await app.resultOf('once')).toBe('second');
  await app.engine.transaction((tx) => app.runs.start('once', undefined, { tx }));
  await expect.poll(() => entered).toEqual(['first', 'second', 'second']);
  expect((await app.runs.get(runId)).status).toBe('running');

  // The first worker stops renewing, as if it had been paused.
  await app.sql('update batonflow.runs set claimed_by = $2 where run_id = $1', [runId, crypto.randomUUID()]);
  await app.advance(2 * hour);
  expect(await app.runs.result(runId)).toBe('second');
  write.release();
  await first.close();
  expect(await app.eventTypes(runId)).toEqual(['run_started', 'run_completed']);
});

serverTest.each([
  ['continues as new without waiting', ({ continueAsNew }) => continueAsNew({})],
  ['has a step to begin', ({ actions }) => actions.pay()],
])('a run that %s is canceled behind more than a page of signals', async (_, run) => {
  let paid = 0;
  const flow = defineWorkflow({
    id: 'flow',
    version: 1,
    signals: { note: true },
    actions: { pay: async () => paid++ },
    run,
  });
  const app = await startApp({ workflows: [flow], maxOpenSignalsPerInstance: 1000 }, { start: false });
  const { runId } = await app.runs.start('flow', {});
  await Promise.all(times(260, () => app.runs.signal(runId, 'note')));
  await app.runs.cancel(runId);
  await app.engine.start();
  await app.idle();
  expect([(await app.runs.get(runId)).status, paid]).toEqual(['canceled', 0]);
});

serverTest('an answer that needs a replay is taken beside more than a page of parked signals', async () => {
  const flow = defineWorkflow({
    id: 'flow',
    version: 1,
    signals: { note: true },
    async run({ actions, sleep }) {
      await Promise.race([(async () => await sleep('9 days'))(), sleep(0)]);
      return (await actions.askPerson({ taskType: 'approval', assignTo: { roles: ['manager'] } })).outcome;
    },
  });
  const app = await startInbox({ workflows: [flow], maxOpenSignalsPerInstance: 1000 });
  const runId = await app.started('flow');
  await Promise.all(times(260, () => app.runs.signal(runId, 'note')));
  await app.idle();
  const tasks = app.tasksOf('ann', 'manager');
  await tasks.complete((await tasks.list()).items[0].taskId, yes);
  expect(await app.runs.result(runId)).toBe('approved');
});

pureTest('runs that wait for memory are admitted tenant by tenant, whenever some is freed', async () => {
  const cache = new RunCache(10);
  const large = sizeOf({ historyBytes: 2 ** 30, position: 0, historyStart: 0 }, 0);
  const [first, ...waiting] = ['a', 'a', 'a', 'b'].map((tenant, runId) => cache.hold({ tenant, runId }));
  const admitted = [];
  expect([cache.tryReserve(first, large), cache.tryReserve(waiting[2], large)]).toEqual([true, false]);
  const all = waiting.map(async (hold) => {
    await cache.reserve(hold, large);
    admitted.push(hold.tenant);
    cache.release(hold);
  });
  cache.tryReserve(first, 1000);
  await Promise.all(all);
  expect(admitted).toEqual(['a', 'b', 'a']);
});

serverTest('a large run that has lost its worker twice takes each signal of its backlog once', async () => {
  const reading = defineWorkflow({
    id: 'reading',
    version: 1,
    signals: { part: true },
    async run({ events }) {
      const parts = [];
      while (parts.length < 36) parts.push(Number.parseInt((await events.waitFor('part')).payload, 10));
      return parts;
    },
  });
  const app = await startApp({ workflows: [reading] });
  const runId = await app.started('reading');
  const send = (index) => app.runs.signal(runId, 'part', `${index}`.padEnd(500_000));
  for (let index = 0; index < 18; index++) await send(index);
  await app.idle();
  await app.restart({}, { start: false });
  for (let index = 18; index < 36; index++) await send(index);
  await app.sql('update batonflow.runs set interruptions = 2');
  await app.engine.start();
  expect(await app.runs.result(runId)).toEqual(times(36, (index) => index));
  const chunks = await app.sql('select first_position as first, events from batonflow.history order by 1');
  expect(chunks.slice(1).map(({ first }) => first)).toEqual(
    chunks.slice(0, -1).map(({ first, events }) => first + JSON.parse(expand(events)).length),
  );
  expect(await fallbacksOf(app.engine, 'transition_dropped')).toBe(0);
});
