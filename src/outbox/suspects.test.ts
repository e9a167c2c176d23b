import { call, defineWorkflow, dispatch } from 'batonflow';
import { expect } from 'vitest';
import { latch, serverTest, startApp } from '../../test/support/app.ts';
import { crashingPool } from '../../test/support/crashing-pool.ts';
import { fallbacksOf } from '../../test/support/isolation.ts';

const never = () => latch().opened;

const calling = (id, action) =>
  defineWorkflow({
    id,
    version: 1,
    actions: { action },
    run: ({ actions }) => actions.action().catch(() => 'caught'),
  });

/** One worker at a time. To the database, `crash` is the end of its process. */
async function supervised(optionsWith) {
  let process = null;
  const worker = {
    crashes: 0,
    crash() {
      if (!process.crashed) worker.crashes++;
      process.crashed = true;
      return never();
    },
    /** Moves the clock and replaces crashed workers, until `read` gives what is expected. */
    async until(read, expected) {
      const step = async () => {
        if (process?.crashed) {
          await worker.engine.close({ grace: 0 });
          await process.pool.end();
        }
        if (!process || process.crashed) {
          process = crashingPool(app.database);
          worker.engine = await app.open({ database: process.pool });
        }
        await app.advance(20);
        return read();
      };
      await expect.poll(step, { timeout: 60_000 }).toEqual(expected);
    },
  };
  const app = await startApp({ lease: 100, ...optionsWith(worker) }, { start: false });
  const statuses = async (tenant) =>
    (await app.engine.asSystem(tenant).runs.list()).items.map(({ status }) => status);
  return { app, worker, statuses };
}

serverTest(
  'only the attempts that stop their workers are given up, each for an operator to retry',
  async () => {
    let isFixed = false;
    const healthy = latch();
    const { app, worker, statuses } = await supervised(({ crash }) => {
      const poison = () => (isFixed ? 'done' : crash());
      const undoing = defineWorkflow({
        id: 'undo',
        version: 1,
        actions: { book: call(() => {}, { compensate: poison }) },
        run: ({ actions }) => actions.book().then(() => Promise.reject(new Error('Sold out'))),
      });
      const handle = ({ data }) => data.workflow === 'event' && poison();
      return {
        workflows: [
          calling('call', call(poison, { onExhausted: 'fail' })),
          calling('dispatch', dispatch(poison)),
          undoing,
          defineWorkflow({ id: 'event', version: 1, run: async () => {} }),
          calling('slow', () => healthy.opened),
        ],
        events: { audit: { handle, types: ['batonflow.run.completed'] } },
      };
    });
    const { runs, outbox } = app.engine.asSystem('hostile');
    for (let count = 0; count < 2; count++) await app.engine.asSystem('quiet').runs.start('slow');
    const runIds = {};
    for (const id of ['call', 'dispatch', 'undo', 'event']) runIds[id] = (await runs.start(id)).runId;

    const letters = async () => (await outbox.deadLetters()).items;
    const givenUp = async () => [
      (await runs.get(runIds.call)).error?.code,
      (await runs.get(runIds.undo)).error?.code,
      ...(await letters()).map(({ error }) => error.code),
    ];
    await worker.until(givenUp, Array(4).fill('interrupted'));
    expect(worker.crashes).toBeLessThanOrEqual(4 * 6);
    expect(await statuses('quiet')).toEqual(['running', 'running']);

    isFixed = true;
    healthy.open();
    await runs.retry(runIds.call);
    await runs.retry(runIds.undo);
    for (const { entryId, target } of await letters())
      await (target === 'events:audit' ? outbox.discard(entryId) : outbox.retry(entryId));
    await worker.until(() => app.backlog(), { entries: 0, ready: 0 });
    expect(await runs.result(runIds.call)).toBe('done');
    expect((await runs.get(runIds.undo)).status).toBe('failed');
    expect(await statuses('quiet')).toEqual(['completed', 'completed']);
  },
);

serverTest(
  'after one crash all attempts are repeated at once, and after a second an eighth at a time',
  async () => {
    const held = [];
    const hold = () => new Promise((finish) => held.push(finish));
    const { app, worker } = await supervised(() => ({ workflows: [calling('slow', hold)], lease: 2000 }));
    await Promise.all(Array.from({ length: 40 }, () => app.runs.start('slow')));
    for (const expected of [40, 40]) {
      await worker.until(() => held.length, expected);
      worker.crash();
      held.length = 0;
      await app.advance(5000);
    }
    await worker.until(() => held.length, 5);
    expect(await fallbacksOf(worker.engine, 'attempt_retried_apart')).toBe(5);
    const finishAll = () => {
      for (const finish of held.splice(0)) finish();
      return app.backlog();
    };
    await worker.until(finishAll, { entries: 0, ready: 0 });
  },
);

serverTest(
  'a slow attempt is not blamed for handlers that stop the worker after they have returned',
  async () => {
    let finish = null;
    const { app, worker, statuses } = await supervised(({ crash }) => ({
      workflows: [
        calling('slow', () => new Promise((resolve) => (finish = resolve))),
        calling('forgetful', () => {
          // Only after its result has been recorded.
          if (finish) forgotten.push(crash);
        }),
      ],
    }));
    const forgotten = [];
    await app.engine.asSystem('quiet').runs.start('slow');
    const storm = async () => {
      const isAlone = await fallbacksOf(worker.engine, 'attempt_tried_alone').catch(() => 0);
      if (forgotten.length > 0 && !(await statuses('hostile')).includes('running')) {
        finish = null;
        forgotten.splice(0)[0]();
      } else if (finish && !(await statuses('hostile')).includes('running'))
        await app.engine.asSystem('hostile').runs.start('forgetful');
      else if (finish && isAlone && (await app.count('outbox')) === 2) finish();
      return statuses('quiet');
    };
    await worker.until(storm, ['completed']);
    expect(worker.crashes).toBeGreaterThanOrEqual(3);
  },
);

serverTest('a result that stops the worker inside its workflow is charged to that run', async () => {
  let calls = 0;
  const { app, worker, statuses } = await supervised(({ crash }) => ({
    workflows: [
      calling('slow', never),
      defineWorkflow({
        id: 'choke',
        version: 1,
        actions: { fetch: () => ++calls },
        run: ({ actions }) => actions.fetch().then(() => void crash()),
      }),
    ],
  }));
  await app.engine.asSystem('quiet').runs.start('slow');
  const { runId } = await app.runs.start('choke');
  await worker.until(async () => (await app.runs.get(runId)).error?.code, 'interrupted');
  expect([calls, await statuses('quiet')]).toEqual([2, ['running']]);
});
