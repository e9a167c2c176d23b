import { defineWorkflow } from 'batonflow';
import { expect } from 'vitest';
import { failureOf, hour, latch, onServer, serverTest, startApp, test } from '../../../test/support/app.ts';
import { holdAt } from '../../../test/support/fault-points.ts';
import { fallbacksOf } from '../../../test/support/isolation.ts';

const loops = {
  'waits, and then calls': async ({ actions, events }, count) => {
    for (let index = 0; index < count; index++) await actions.work((await events.waitFor('next')).payload);
  },
  'waits while it calls': async ({ actions, events }, count) => {
    let { payload } = await events.waitFor('next');
    while (payload < count)
      [{ payload }] = await Promise.all([events.waitFor('next'), actions.work(payload)]);
  },
};
const senders = onServer ? ['this process', 'another process'] : ['this process'];

test.each(Object.keys(loops).flatMap((loop) => senders.map((sender) => [loop, sender])))(
  'a run that %s is not replayed for signals that %s sends during its steps',
  async (loop, sender) => {
    let entered = 0;
    const worked = [];
    const stream = defineWorkflow({
      id: 'stream',
      version: 1,
      signals: { next: true },
      actions: {
        async work(index) {
          worked.push(index);
          await runs.signal(runId, 'next', index + 1);
        },
      },
      run(context) {
        entered++;
        return loops[loop](context, 15);
      },
    });
    const app = await startApp({ workflows: [stream] });
    const { runs } = (sender === 'this process' ? app.engine : await app.open({}, { start: false })).asSystem(
      'acme',
    );
    const runId = await app.started('stream');
    await runs.signal(runId, 'next', 0);
    await app.runs.result(runId);
    expect(worked).toEqual(Array.from({ length: 15 }, (_, index) => index));
    expect(entered).toBe(1);
  },
);

/** A worker that has computed the transition for a signal or a timer, and is held before it writes. */
async function startHeld(run, cause) {
  const counts = { entered: 0, worked: 0 };
  const flow = defineWorkflow({
    id: 'flow',
    version: 1,
    signals: { go: true, other: true },
    actions: { work: async () => void counts.worked++ },
    run: (context) => ++counts.entered && run(context),
  });
  const app = await startApp({ workflows: [flow] }, { start: false });
  const worker = await app.open();
  const runId = await app.started('flow');
  const write = holdAt(worker, 'executor.beforeWrite');
  await (cause === 'timer' ? app.advance(hour) : app.runs.signal(runId, 'go', 1));
  await write.reached;
  return { app, worker, runId, counts, write };
}

serverTest('a transition is kept when a signal is recorded before its write', async () => {
  const twice = async ({ events }) => [
    (await events.waitFor('go')).payload,
    (await events.waitFor('go')).payload,
  ];
  const { app, worker, runId, counts, write } = await startHeld(twice);
  await app.runs.signal(runId, 'go', 2);
  write.release();
  expect(await app.runs.result(runId)).toEqual([1, 2]);
  expect([counts.entered, await fallbacksOf(worker, 'transition_rebased')]).toEqual([1, 1]);
});

serverTest('but not one that has fired a timer, if the signal was in time', async () => {
  const waiting = ({ events }) => events.waitFor('go', { timeout: '1 hour' }).then(({ payload }) => payload);
  const { app, worker, runId, write } = await startHeld(
    (context) => waiting(context).catch(() => 'late'),
    'timer',
  );
  await app.advance(-1);
  await app.runs.signal(runId, 'go', 'in time');
  await app.advance(1);
  write.release();
  expect(await app.runs.result(runId)).toBe('in time');
  expect(await fallbacksOf(worker, 'transition_dropped')).toBe(1);
});

serverTest('nor one that stalls a run which has been canceled meanwhile', async () => {
  const { app, runId, write } = await startHeld(
    async ({ events }) => (await events.waitFor('go')).nothing.here,
  );
  await app.runs.cancel(runId);
  write.release();
  await app.idle();
  expect((await app.runs.get(runId)).status).toBe('canceled');
});

serverTest("a result does not overtake another process's cancel", async () => {
  const [gate, worked] = [latch(), []];
  const steps = defineWorkflow({
    id: 'steps',
    version: 1,
    actions: { work: (step) => worked.push(step) && gate.opened },
    run: ({ actions }) => actions.work(1).then(() => actions.work(2)),
  });
  const app = await startApp({ workflows: [steps] }, { start: false });
  const worker = await app.open();
  const { runId } = await worker.asSystem('acme').runs.start('steps');
  const write = holdAt(worker, 'executor.beforeWrite');
  gate.open();
  await write.reached;
  await app.runs.cancel(runId);
  write.release();
  expect((await failureOf(app.runs.result(runId))).code).toBe('run_canceled');
  await app.idle();
  expect(worked).toEqual([1]);
});

serverTest('no step begins that was computed before a cancel and would commit after it', async () => {
  const { app, runId, counts, write } = await startHeld(({ events, actions }) =>
    events.waitFor('go').then(() => actions.work()),
  );
  await app.runs.cancel(runId);
  write.release();
  await app.idle();
  expect([(await app.runs.get(runId)).status, counts.worked]).toEqual(['canceled', 0]);
});

serverTest('nor one whose race a signal would have won, had the result before it been recorded', async () => {
  const [checked, paid] = [latch(), []];
  const paying = defineWorkflow({
    id: 'paying',
    version: 1,
    signals: { abort: true },
    actions: { check: () => checked.opened, pay: async () => void paid.push(1) },
    async run({ actions, events, race }) {
      await actions.check();
      return race([() => events.waitFor('abort').then(() => 'aborted'), () => actions.pay()]);
    },
  });
  const app = await startApp({ workflows: [paying] }, { start: false });
  const worker = await app.open();
  const { runId } = await worker.asSystem('acme').runs.start('paying');
  const search = holdAt(worker, 'executor.beforeSearch');
  await search.reached;
  await app.runs.signal(runId, 'abort');
  checked.open();
  await expect.poll(() => app.count('commands')).toBe(2);
  search.release();
  expect([await app.runs.result(runId), paid]).toEqual(['aborted', []]);
});
