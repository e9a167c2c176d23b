import { randomBytes } from 'node:crypto';
import { Session } from 'node:inspector/promises';
import { call, createEngine, defineWorkflow } from 'batonflow';
import pg from 'pg';
import { expect, onTestFinished } from 'vitest';
import { hour, serverTest, startApp } from '../../test/support/app.ts';
import { emptyDatabase } from '../../test/support/storage.ts';

// Ten times the work in one run may cost fifteen times as much. Calls of the engine's functions stand for CPU.

const range = (count) => Array.from({ length: count }, (_, index) => index);
const each = (count, start) => Promise.all(range(count).map(start));
const branches = (count, body) =>
  Object.fromEntries(range(count).map((index) => [`b${index}`, () => body(index)]));
const form = { jsonSchema: { type: 'object', properties: { note: { type: 'string' } } } };
const task = { title: 'Look', assignTo: { users: ['ann'] }, form };

const shapeOf = (run) =>
  defineWorkflow({
    id: 'shape',
    version: 1,
    signals: { go: true, item: true, end: true },
    actions: { echo: async (value) => value, undoable: call(async () => {}, { compensate: async () => {} }) },
    async run(context) {
      await run(context, context.input.count);
      await context.events.waitFor('end');
    },
  });

async function callsDuring(work) {
  const session = new Session();
  session.connect();
  try {
    await session.post('Profiler.enable');
    await session.post('Profiler.startPreciseCoverage', { callCount: true });
    await session.post('Profiler.takePreciseCoverage');
    await work();
    const { result } = await session.post('Profiler.takePreciseCoverage');
    return result
      .filter(({ url }) =>
        /src\/(workflow|runs\/executor|tasks\/workflow)\/|src\/runs\/storage\/wait/.test(url),
      )
      .flatMap(({ functions }) => functions)
      .reduce((sum, { ranges }) => sum + ranges[0].count, 0);
  } finally {
    await session.post('Profiler.stopPreciseCoverage');
    session.disconnect();
  }
}

/** Records the signals while no worker runs, so that they come in one piece. */
const signalsOf = (make) => async (app, runId, count) => {
  await app.restart({}, { start: false });
  await each(count, (index) => app.runs.signal(runId, ...make(index)));
  await app.runs.signal(runId, 'go');
  await app.engine.start();
};
const addressed = signalsOf((index) => ['item', index, { branch: `b${index}` }]);
const passTime = (app) => app.advance(hour);

serverTest.each([
  ['sleeps', ({ sleep }, count) => each(count, (index) => sleep(1000 + (index % 7))), passTime],
  [
    'raced calls',
    ({ race, actions, sleep }, count) =>
      each(count, () => race([() => actions.echo(), () => sleep('2 hours')])),
  ],
  [
    'native races against one helper',
    ({ sleep }, count) => {
      const deadline = (async () => await sleep('2 hours'))();
      return each(count, (index) => Promise.race([sleep(1000 + index), deadline]));
    },
    passTime,
  ],
  [
    'links of a chain',
    ({ sleep }, count) => range(count).reduce((last) => last.then(() => sleep(0)), sleep(0)),
  ],
  [
    'branches that wait for a signal',
    ({ fork, events }, count) =>
      fork(
        'all',
        branches(count, () => events.waitFor('item')),
      ),
    addressed,
  ],
  [
    'signals parked for branches',
    async ({ fork, events }, count) => {
      await events.waitFor('go');
      await fork(
        'all',
        branches(count, () => events.waitFor('item')),
      );
    },
    addressed,
  ],
  [
    'timed waits for tasks of branches',
    ({ fork, actions, events }, count) =>
      fork(
        'all',
        branches(count, async () => {
          const { taskId } = await actions.create_task_with_inline_form(task);
          await events.waitFor(`Task:${taskId}:Complete`, { timeout: 1000 }).catch(() => {});
        }),
      ),
    passTime,
  ],
  ['calls that can be undone', ({ actions }, count) => each(count, () => actions.undoable())],
])('the work for %s follows their number, live and on replay', async (_, run, play) => {
  const app = await startApp({ workflows: [shapeOf(run)], maxOpenSignalsPerInstance: 1000 });
  const costOf = async (count) => {
    let runId = '';
    const live = await callsDuring(async () => {
      runId = await app.started('shape', { count });
      await play?.(app, runId, count);
      await app.idle();
    });
    await app.restart();
    const replayed = await callsDuring(async () => {
      await app.runs.signal(runId, 'end');
      await app.runs.result(runId);
    });
    return { live, replayed };
  };
  const [few, many] = [await costOf(30), await costOf(300)];
  for (const kind of ['live', 'replayed']) {
    expect(many[kind] / few[kind], kind).toBeGreaterThan(4);
    expect(many[kind] / few[kind], kind).toBeLessThan(15);
  }
});

/** Starts a worker, and returns what tells the bytes that it sends to the database and gets back during some work. */
async function meteredEngine(database, workflow) {
  const sockets = [];
  const pool = new pg.Pool({ connectionString: database });
  pool.on('connect', (client) => sockets.push(client.connection.stream)).on('error', () => {});
  const engine = await createEngine({ database: pool, workflows: [workflow], pollInterval: '10 seconds' });
  onTestFinished(() => engine.close({ grace: 0 }).then(() => pool.end()));
  await engine.start();
  const total = () => sockets.reduce((sum, { bytesRead, bytesWritten }) => sum + bytesRead + bytesWritten, 0);
  const bytesDuring = async (work) => {
    const before = total();
    await work();
    return total() - before;
  };
  return { runs: engine.asSystem('acme').runs, bytesDuring };
}

const inLoop = (body) => async (context, count) => {
  for (let index = 0; index < count; index++) body(context.data, await context.actions.echo(index));
};
const text = () => randomBytes(300).toString('base64');

serverTest.each([
  ['a counter beside the input', inLoop((data, index) => data.set('done', index))],
  ['a key for each step', inLoop((data, index) => data.set(`key${index}`, { text: 'x'.repeat(400) }))],
  ['a list that is changed in place', inLoop((data, index) => data.get('items').push({ index }))],
  [
    'branches that get a signal each',
    ({ fork, events }, count) =>
      fork(
        'all',
        branches(count, () => events.waitFor('item')),
      ),
    async (runs, runId, count) => {
      for (const index of range(count)) await runs.signal(runId, 'item', index, { branch: `b${index}` });
    },
  ],
])('the traffic for %s follows the steps', async (_, run, play) => {
  const { runs, bytesDuring } = await meteredEngine(await emptyDatabase({ migrated: true }), shapeOf(run));
  const bytesFor = (count) =>
    bytesDuring(async () => {
      const { runId } = await runs.start('shape', { count, items: range(count).map(text) });
      await play?.(runs, runId, count);
      await runs.signal(runId, 'end');
      await runs.result(runId);
    });
  await bytesFor(3);
  const few = await bytesFor(20);
  expect((await bytesFor(200)) / few).toBeLessThan(15);
});

serverTest('answering raced tasks one after another does not replay their run for each', async () => {
  let starts = 0;
  const run = ({ race, actions, sleep }, count) => {
    starts++;
    return each(count, () => race([() => actions.askPerson(task), () => sleep('2 hours')]));
  };
  const app = await startApp({ workflows: [shapeOf(run)] });
  await app.started('shape', { count: 30 });
  const { tasks } = app.as('ann');
  const { items } = await tasks.list();
  expect(items).toHaveLength(30);
  for (const { taskId } of items) await tasks.complete(taskId, {});
  expect(starts).toBeLessThan(8);
});
