import { setImmediate as tick } from 'node:timers/promises';
import { BatonflowError, defineWorkflow } from 'batonflow';
import { expect, onTestFinished, vi } from 'vitest';
import { failureOf, minute, serverTest, startApp, test } from '../../../test/support/app.ts';
import { failAt, holdAt, onFaultPoint } from '../../../test/support/fault-points.ts';

const collect = defineWorkflow({
  id: 'collect',
  version: 1,
  signals: { first: true, second: true, early: true },
  async run({ events, input: names, logger }) {
    const taken = [];
    for (const name of names) {
      taken.push(
        await events.waitFor(name, { timeout: '1 hour' }).then(
          ({ payload }) => payload,
          () => 'late',
        ),
      );
      logger.info('Taken');
    }
    return taken;
  },
});

async function watchedWorker(app, options = {}) {
  const engine = await app.open(options);
  const recordCommands = vi.fn();
  onFaultPoint(engine, 'commands.beforeAppend', recordCommands);
  onFaultPoint(engine, 'commands.beforePlainSignals', recordCommands);
  return { engine, recordCommands, runs: engine.asSystem('acme').runs };
}

serverTest(
  'a signal that its run awaits takes one commit, keeps its place and is recognised again',
  async () => {
    const app = await startApp({ workflows: [collect] }, { start: false });
    const { runs, recordCommands } = await watchedWorker(app);
    const { runId } = await runs.start('collect', ['first', 'second', 'early']);

    expect(await runs.signal(runId, 'first', 1, { dedupKey: 'once' })).toEqual({ duplicate: false });
    expect(recordCommands).not.toHaveBeenCalled();
    expect(await runs.signal(runId, 'second', 'again', { dedupKey: 'once' })).toEqual({ duplicate: true });
    await app.runs.signal(runId, 'early', 3);
    await app.idle();
    await runs.signal(runId, 'second', 2);
    expect(await runs.result(runId)).toEqual([1, 2, 3]);
    expect((await runs.signals(runId)).items.map(({ name }) => name)).toEqual(['first', 'early', 'second']);
  },
);

serverTest('so does one whose run is not in memory, unless the run changes after it is read', async () => {
  const app = await startApp({ workflows: [collect] }, { start: false });
  const before = await watchedWorker(app);
  const parked = await before.runs.start('collect', ['first', 'early']);
  const raced = await before.runs.start('collect', ['first', 'first']);
  await before.runs.signal(parked.runId, 'early', 2);
  await app.idle();
  await before.engine.close();

  const { engine, runs, recordCommands } = await watchedWorker(app);
  await runs.signal(parked.runId, 'first', 1);
  expect(await runs.get(parked.runId)).toMatchObject({ status: 'completed', result: [1, 2] });
  expect(recordCommands).not.toHaveBeenCalled();

  const hold = holdAt(engine, 'executor.beforeWrite');
  const overtaken = runs.signal(raced.runId, 'first', 'slow');
  await hold.reached;
  await app.engine.start();
  await app.runs.signal(raced.runId, 'first', 'quick');
  await app.idle();
  hold.release();
  await overtaken;
  expect(await runs.result(raced.runId)).toEqual(['quick', 'slow']);

  const notAwaiting = await runs.start('collect', ['first']);
  await runs.signal(notAwaiting.runId, 'early');
  expect(recordCommands).toHaveBeenCalled();
});

serverTest('a signal does not pass a timeout that no worker has fired yet', async () => {
  const app = await startApp({ workflows: [collect] }, { start: false });
  const before = await watchedWorker(app);
  const { runId } = await before.runs.start('collect', ['first', 'first']);
  await before.engine.close();
  await app.advance(61 * minute);

  const search = holdAt(app.engine, 'executor.beforeSearch');
  await app.engine.start();
  const { runs } = app;
  await search.reached;
  await runs.signal(runId, 'first', 1);
  search.release();
  expect(await runs.result(runId)).toEqual(['late', 1]);
});

test('signals that one process sends without waiting keep their order', async () => {
  const { runs } = await startApp({ workflows: [collect] });
  for (let round = 0; round < 12; round++) {
    const { runId } = await runs.start('collect', Array(4).fill('first'));
    const sent = [];
    for (const index of [0, 1, 2, 3]) {
      sent.push(runs.signal(runId, 'first', index));
      for (let ticks = 0; ticks < round % 3; ticks++) await tick();
    }
    await Promise.all(sent);
    expect(await runs.result(runId)).toEqual([0, 1, 2, 3]);
  }
});

serverTest('and they keep it while they wait for their run to be unlocked', async () => {
  const app = await startApp({ workflows: [collect] }, { start: false });
  const payloads = Array.from({ length: 20 }, (_, index) => index);
  const { runId } = await app.runs.start('collect', Array(payloads.length).fill('first'));
  const worker = await app.open({}, { start: false });
  const locked = holdAt(worker, 'commands.beforeAppend');

  const first = holdAt(app.engine, 'database.afterCommit');
  const sent = payloads.map((payload) => app.runs.signal(runId, 'first', payload));
  await first.reached;
  sent.push(worker.transaction((tx) => worker.asSystem('acme').runs.signal(runId, 'early', null, { tx })));
  await locked.reached;
  let tries = 0;
  onFaultPoint(app.engine, 'runs.beforeLock', () => ++tries === 3 && locked.release());
  first.release();
  await Promise.all(sent);
  await worker.start();
  expect(await app.runs.result(runId)).toEqual(payloads);
});

serverTest('a logger that throws does not make a signal count twice', async () => {
  const warned = vi.spyOn(process, 'emitWarning').mockImplementation(() => {});
  onTestFinished(() => warned.mockRestore());
  const fail = () => {
    throw new Error('The stream is closed');
  };
  const app = await startApp({ workflows: [collect] }, { start: false });
  const { runs } = await watchedWorker(app, { logger: { debug: fail, info: fail, warn: fail, error: fail } });
  const { runId } = await runs.start('collect', ['first', 'first']);
  for (const payload of [1, 2]) await runs.signal(runId, 'first', payload);
  expect(await runs.result(runId)).toEqual([1, 2]);
  expect(warned).toHaveBeenCalledWith(new Error('The stream is closed'));
});

test('a start or a signal whose commit loses its reply is not applied twice', async () => {
  const app = await startApp({ workflows: [collect] });
  const loseReply = () =>
    failAt(
      app.engine,
      'database.afterCommit',
      new BatonflowError('database_unavailable', 'The reply was lost.'),
    );
  loseReply();
  const { runId, duplicate } = await app.runs.start('collect', ['first', 'first']);
  expect([duplicate, await app.count('runs')]).toEqual([false, 1]);

  loseReply();
  expect((await failureOf(app.runs.signal(runId, 'first', 1))).code).toBe('database_unavailable');
  await app.runs.signal(runId, 'first', 2);
  expect(await app.runs.result(runId)).toEqual([1, 2]);
});

serverTest('a sender who never pauses gets back to one commit for each signal', async () => {
  const app = await startApp({ workflows: [collect], verifyReplay: false }, { start: false });
  const { engine, runs, recordCommands } = await watchedWorker(app, { verifyReplay: false });
  const { runId } = await runs.start('collect', Array(201).fill('first'));
  await engine.transaction((tx) => runs.signal(runId, 'first', 0, { tx }));
  for (let count = 1; count <= 200; count++) await runs.signal(runId, 'first', count);
  expect(await runs.result(runId)).toEqual([...Array(201).keys()]);
  expect(recordCommands.mock.calls.length).toBeLessThan(100);
});
