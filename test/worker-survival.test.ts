import { createEngine } from 'batonflow';
import { test as anyTest, expect, inject, onTestFinished } from 'vitest';
import { parts, workflows } from './fixtures/fragile-worker.js';
import { slowness } from './support/polls.ts';
import { projectRoot, startProcess } from './support/processes.ts';
import { queryOnce } from './support/query.ts';
import { emptyDatabase } from './support/storage.ts';

const test = anyTest.skipIf(!inject('serverUrl'));
const times = (count, make) => Promise.all(Array.from({ length: count }, make));

/** A process that executes nothing, and a way to start workers on its database. */
async function startCaller() {
  const database = await emptyDatabase();
  const engine = await createEngine({ database, workflows, pollInterval: 20 });
  onTestFinished(() => engine.close());
  const startWorker = (env = {}, flags = []) =>
    startProcess(process.execPath, [...flags, 'test/fixtures/fragile-worker.js'], {
      cwd: projectRoot,
      env: { DATABASE_URL: database, IS_WORKER: '1', ...env },
    });
  return { database, engine, startWorker };
}

/** Settles as `work` does, unless the worker exits first. */
const whileAlive = (worker, work) =>
  Promise.race([work, worker.exited.then(({ output }) => expect.fail(`The worker exited: ${output}`))]);

test('a function that ends its process stalls its own run, and those in its batch finish', async () => {
  const { engine, startWorker } = await startCaller();
  const [bad, good] = [engine.asSystem('acme').runs, engine.asSystem('globex').runs];
  const [fatal, canceled] = await times(2, async () => (await bad.start('fatal')).runId);
  const healthy = await times(10, async () => (await good.start('healthy')).runId);

  const settled = Promise.allSettled([
    bad.result(fatal),
    bad.result(canceled),
    ...healthy.map((id) => good.result(id)),
  ]);
  let worker = startWorker();
  let crashes = 0;
  for (; !Array.isArray(await Promise.race([settled, worker.exited])); crashes++) worker = startWorker();
  expect(crashes).toBe(2 + 3 + 3);
  expect(await times(10, (_, index) => good.result(healthy[index]))).toEqual(Array(10).fill('done'));
  expect(await bad.get(fatal)).toMatchObject({ status: 'stalled', error: { code: 'interrupted' } });

  // The function is not run for a cancel.
  await bad.cancel(canceled);
  await expect(whileAlive(worker, bad.result(canceled))).rejects.toMatchObject({ code: 'run_canceled' });
  await worker.kill();
  await bad.retry(fatal);
  expect(await whileAlive(startWorker({ IS_FIXED: '1' }), bad.result(fatal))).toBe('fixed');
});

test("a handler that ends its process is not held against another tenant's slow run", async () => {
  const { database, engine, startWorker } = await startCaller();
  // It lacks the schema, and so leaves that to the worker.
  const web = await createEngine({ database });
  const { runId } = await web.asSystem('globex').runs.start('slow');
  await web.close();
  await engine.asSystem('acme').runs.start('crashing');
  const result = engine.asSystem('globex').runs.result(runId);
  let outcome = {};
  let workers = 0;
  for (; outcome !== 'done'; workers++) outcome = await Promise.race([result, startWorker().exited]);
  expect(workers).toBeGreaterThan(2);
});

test('a worker drains a backlog of signals that is larger than its heap, and replays the same', async () => {
  const { database, engine, startWorker } = await startCaller();
  const { runs } = engine.asSystem('acme');
  const runIds = await times(12, async () => (await runs.start('ingest')).runId);
  for (const runId of runIds) await times(parts, () => runs.signal(runId, 'part', 'x'.repeat(1_000_000)));
  const heap = ['--max-old-space-size=200'];

  const first = startWorker({}, heap);
  const busyRuns = () => queryOnce(database, 'select from batonflow.runs where ready_at is not null');
  await whileAlive(
    first,
    (async () => expect.poll(busyRuns, { interval: 100, timeout: 60_000 * slowness }).toEqual([]))(),
  );
  await first.kill();
  for (const runId of runIds) await runs.signal(runId, 'go');
  const results = Promise.all(runIds.map((runId) => runs.result(runId)));
  expect(await whileAlive(startWorker({}, heap), results)).toEqual(Array(12).fill(parts * 1_000_000));
});
