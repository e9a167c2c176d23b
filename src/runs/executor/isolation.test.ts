import { call, defineWorkflow } from 'batonflow';
import { expect } from 'vitest';
import { failureOf, latch, serverTest, startApp, test } from '../../../test/support/app.ts';
import { holdAt } from '../../../test/support/fault-points.ts';
import { fallbacksOf, setBudget } from '../../../test/support/isolation.ts';

const quiet = defineWorkflow({
  id: 'quiet',
  version: 1,
  actions: { echo: async (value) => value },
  async run({ actions, sleep }) {
    await actions.echo();
    await sleep(0);
    return actions.echo('done');
  },
});

const resultOf = async ({ runs }, workflow = 'quiet') => runs.result((await runs.start(workflow)).runId);

function compute(ms) {
  for (const until = performance.now() + ms; performance.now() < until; );
}

/** A run of 300 steps that waits, and a new worker on which each step computes until the test says otherwise. */
async function startSlowReplay() {
  const replay = { stepMs: 0, steps: 0, undone: 0 };
  const long = defineWorkflow({
    id: 'long',
    version: 1,
    signals: { go: true },
    actions: { book: call(async () => {}, { compensate: async () => void replay.undone++ }) },
    async run({ actions, sleep, events }) {
      await actions.book();
      for (replay.steps = 0; replay.steps < 300; replay.steps++) {
        await sleep(0);
        compute(replay.stepMs);
      }
      return (await events.waitFor('go')).payload;
    },
  });
  const app = await startApp({ workflows: [long, quiet] });
  const runId = await app.started('long');
  await app.restart({}, { start: false });
  Object.assign(replay, { stepMs: 100, steps: 0 });
  await app.runs.signal(runId, 'go', 'went');
  await app.engine.start();
  await expect.poll(() => replay.steps).toBeGreaterThan(0);
  return { app, runId, replay };
}

test('other runs pass a slow replay, which still gets to its end', async () => {
  const { app, runId, replay } = await startSlowReplay();
  const queued = await app.engine.transaction((tx) => app.runs.start('quiet', undefined, { tx }));
  expect(await resultOf(app.engine.asSystem('globex'))).toBe('done');
  expect(await app.runs.result(queued.runId)).toBe('done');
  expect(replay.steps).toBeLessThan(300);
  expect(await fallbacksOf(app.engine, 'computation_paced')).toBeGreaterThan(0);

  replay.stepMs = 0;
  expect(await app.runs.result(runId)).toBe('went');
});

serverTest('a run can be canceled during a slow replay, and is undone', async () => {
  const { app, runId, replay } = await startSlowReplay();
  await app.runs.cancel(runId);
  expect((await failureOf(app.runs.result(runId))).code).toBe('run_canceled');
  expect(replay.undone).toBe(1);
  expect(replay.steps).toBeLessThan(300);
});

serverTest('or terminated', async () => {
  const { app, runId, replay } = await startSlowReplay();
  await app.runs.terminate(runId);
  expect((await app.runs.get(runId)).status).toBe('terminated');
  expect(replay.steps).toBeLessThan(300);
});

test('a function that computes past its budget stalls its run, and a restart does not run it again', async () => {
  setBudget('turnMs', 50);
  let turns = 0;
  const busy = defineWorkflow({ id: 'busy', version: 1, run: async () => ++turns && compute(200) });
  const app = await startApp({ workflows: [busy] });
  expect(await app.runs.get(await app.started('busy'))).toMatchObject({
    status: 'stalled',
    error: { code: 'too_slow', message: expect.stringContaining('Move that work into an action') },
  });
  const before = turns;
  await app.restart();
  await app.idle();
  expect(turns).toBe(before);
});

/** A workflow whose input's schema answers when the test lets it, and a process that starts it without that schema. */
async function startWithHangingSchema() {
  const [asked, answer] = [latch(), latch()];
  const validate = (value) => {
    asked.open();
    return answer.opened.then(() => ({ value }));
  };
  const input = { '~standard': { version: 1, vendor: 'test', validate } };
  const checked = defineWorkflow({ id: 'checked', version: 1, input, run: async () => 'checked' });
  const app = await startApp({ workflows: [checked, quiet] });
  await app.restart({ workflows: [] }, { start: false });
  const { runId } = await app.runs.start('checked', 1);
  const beside = await app.runs.start('quiet');
  await app.restart();
  await asked.opened;
  return { app, runId, beside, answer };
}

test('a schema that does not answer holds up no other run of its batch', async () => {
  setBudget('schemaMs', 3_600_000);
  const { app, runId, beside, answer } = await startWithHangingSchema();
  expect(await app.runs.result(beside.runId)).toBe('done');
  answer.open();
  expect(await app.runs.result(runId)).toBe('checked');
});

test('past its budget it stalls the run, and has not refused the input', async () => {
  setBudget('schemaMs', 50);
  const { app, runId, answer } = await startWithHangingSchema();
  expect((await failureOf(app.runs.result(runId))).cause).toMatchObject({ code: 'too_slow' });
  answer.open();
  await app.runs.retry(runId);
  expect(await app.runs.result(runId)).toBe('checked');
});

/** Two tenants' runs are queued together. Each records a note, which `write` gets with its transaction. */
async function startRecording(write) {
  const recorder = {
    name: 'notes',
    actions: ['note'],
    prepare: ({ payload }) => ({ effect: payload }),
    write: (tx, notes) => Promise.all(notes.map((note) => note === 'bad' && write(tx))),
  };
  const noting = defineWorkflow({
    id: 'noting',
    version: 1,
    run: ({ actions, input }) => actions.note(input),
  });
  const app = await startApp({ workflows: [noting], recorders: [recorder] }, { start: false });
  const other = app.engine.asSystem('globex').runs;
  const [bad, same, others] = [
    await app.runs.start('noting', 'bad'),
    await app.runs.start('noting', 'good'),
    await other.start('noting', 'good'),
  ];
  await app.engine.start();
  return { app, bad: bad.runId, same: same.runId, otherResult: () => other.result(others.runId) };
}

serverTest("a recorder that hangs holds up no other tenant's run", async () => {
  setBudget('recorderMs', 3_600_000);
  const written = latch();
  const { app, bad, otherResult } = await startRecording(() => written.opened);
  await otherResult();
  expect((await app.runs.get(bad)).status).toBe('running');
  written.open();
  await app.runs.result(bad);
});

test('past its budget it stalls its own run only, and loses the transaction', async () => {
  setBudget('recorderMs', 200);
  const lent = latch();
  const { app, bad, same } = await startRecording((tx) => new Promise(() => lent.open(tx)));
  expect((await failureOf(app.runs.result(bad))).cause).toMatchObject({ code: 'too_slow' });
  await app.runs.result(same);
  expect((await failureOf((await lent.opened).query('select 1'))).code).toBe('invalid_transaction');
});

serverTest('so does one whose statement never ends', async () => {
  setBudget('recorderMs', 200);
  const { app, bad } = await startRecording((tx) => tx.query('select pg_sleep(3600)'));
  expect((await failureOf(app.runs.result(bad))).cause).toMatchObject({ code: 'too_slow' });
});

serverTest("a lock on a run's task delays only that run's end", async () => {
  const form = { jsonSchema: { type: 'object' } };
  const asking = defineWorkflow({
    id: 'asking',
    version: 1,
    signals: { stop: true },
    async run({ actions, events }) {
      await actions.create_task_with_inline_form({ form, assignTo: { roles: ['clerk'] } });
      await events.waitFor('stop');
    },
  });
  const app = await startApp({ workflows: [asking] });
  const [held, free, later] = [
    await app.started('asking'),
    await app.started('asking'),
    await app.started('asking'),
  ];
  await app.restart({}, { start: false });
  for (const runId of [held, free]) await app.runs.signal(runId, 'stop');

  const [locked, unlock] = [latch(), latch()];
  const holding = app.engine.transaction(async (tx) => {
    locked.open(
      await tx.query(
        `select from batonflow.workflow_tasks where tenant = 'acme' and execution_id <> $1 for update`,
        [free],
      ),
    );
    await unlock.opened;
  });
  await locked.opened;
  await app.engine.start();
  await app.runs.result(free);
  // Its sender does not wait either, though the fast path cannot commit.
  await app.runs.signal(later, 'stop');
  expect((await app.runs.get(held)).status).toBe('running');
  unlock.open();
  await Promise.all([holding, app.runs.result(held), app.runs.result(later)]);
  expect(app.logs.filter(({ level }) => level === 'error')).toEqual([]);
});

serverTest("a large transition that meets a lock keeps no memory from another tenant's run", async () => {
  const loud = defineWorkflow({
    id: 'loud',
    version: 1,
    signals: { go: true },
    async run({ events, logger }) {
      await events.waitFor('go');
      for (let line = 0; line < 35; line++) logger.debug('x'.repeat(1_000_000));
    },
  });
  const app = await startApp({ workflows: [loud, quiet] }, { start: false });
  const worker = await app.open();
  const runId = await app.started('loud');
  const late = holdAt(worker, 'executor.beforeRebase');
  await app.runs.signal(runId, 'go');
  await late.reached;
  await app.engine.transaction(async (tx) => {
    await tx.query(`select from batonflow.runs where tenant = 'acme' for update`);
    late.release();
    expect(await resultOf(worker.asSystem('globex'))).toBe('done');
  });
  expect(await fallbacksOf(worker, 'run_waited_for_memory')).toBeGreaterThan(0);
  await app.runs.result(runId);
});
