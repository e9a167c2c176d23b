import { defineWorkflow } from 'batonflow';
import { createTestEngine } from 'batonflow/testing';
import { expect, onTestFinished } from 'vitest';
import { failureOf, hour, pureTest, serverTest, startApp, test } from '../../../test/support/app.ts';

/** Each run notes that its function has begun, and returns the notes that it gets up to "done". */
function jobs(concurrency, more = {}) {
  const begun = new Set();
  const job = defineWorkflow({
    id: 'job',
    version: 1,
    concurrency,
    signals: { note: true },
    async run({ input, events }) {
      begun.add(input);
      for (const notes = []; ; ) {
        const { payload } = await events.waitFor('note');
        if (payload === 'done') return notes;
        notes.push(payload);
      }
    },
    ...more,
  });
  return { job, begun: () => [...begun] };
}

async function startAll(app, names, tenant = 'acme', workflow = 'job') {
  const ids = {};
  for (const name of names) ids[name] = (await app.engine.asSystem(tenant).runs.start(workflow, name)).runId;
  await app.idle();
  return ids;
}

async function finish(app, runId, tenant = 'acme') {
  await app.engine.asSystem(tenant).runs.signal(runId, 'note', 'done');
  await app.idle();
}

const queuedIn = async (app, tenant, workflow = 'job') =>
  (await app.engine.asSystem(tenant).runs.list({ workflow, queued: true })).items.length;

test('further starts wait in order, visibly, and can be changed without their function', async () => {
  const { job, begun } = jobs(1, { amendable: true });
  const app = await startApp({ workflows: [job] });
  const ids = {};
  for (const name of ['first', 'canceled', 'terminated', 'withdrawn', 'late', 'amended', 'signalled', 'last'])
    ids[name] = (
      await app.runs.start('job', name, { key: name, deadline: name === 'late' ? '1h' : undefined })
    ).runId;
  await app.idle();
  expect(await app.runs.get(ids.first)).toMatchObject({ queued: false, queuePosition: null });
  expect(await app.runs.get(ids.last)).toMatchObject({ status: 'running', queued: true, queuePosition: 7 });
  expect((await app.runs.list({ queued: false })).items.map(({ key }) => key)).toEqual(['first']);
  expect(await app.as('erin').requests.get(ids.last)).toMatchObject({
    queued: true,
    actions: ['amend', 'withdraw'],
  });
  expect(await app.engine.metrics()).toContain('batonflow_runs_queued 7');
  expect(await failureOf(app.runs.start('job', 'again', { key: 'last' }))).toMatchObject({
    code: 'key_in_use',
  });

  for (const note of ['a', 'b', 'done']) await app.runs.signal(ids.signalled, 'note', note);
  await app.runs.signal(ids.late, 'note', 'unread');
  await app.runs.cancel(ids.canceled);
  await app.runs.terminate(ids.terminated);
  await app.runs.withdraw(ids.withdrawn);
  await app.runs.amend(ids.amended, 'changed');
  await app.idle();
  await app.advance(hour);
  await app.idle();
  expect(begun()).toEqual(['first']);
  expect(await app.runs.get(ids.canceled)).toMatchObject({ status: 'canceled', queued: false });
  expect(await app.runs.get(ids.withdrawn)).toMatchObject({ status: 'canceled', outcome: 'withdrawn' });
  expect(await app.runs.get(ids.late)).toMatchObject({ error: { code: 'run_deadline_passed' } });
  expect(await app.runs.get(ids.amended)).toMatchObject({ round: 2, queuePosition: 1 });
  expect((await app.runs.history(ids.amended)).items.map(({ input }) => input)).toEqual([
    'amended',
    'changed',
  ]);

  await app.runs.terminate(ids.first);
  await app.idle();
  expect(begun()).toEqual(['first', 'changed']);
  await finish(app, ids.amended);
  expect(await app.runs.result(ids.signalled)).toEqual(['a', 'b']);
  expect(begun()).toEqual(['first', 'changed', 'signalled', 'last']);
});

serverTest(
  'tenants take turns at a shared limit, across workers, and an erased tenant frees its place',
  async () => {
    const { job, begun } = jobs(1);
    const app = await startApp({ workflows: [job] });
    await app.open();
    const web = await app.open({ workflows: [] }, { start: false });
    const acme = await startAll(app, ['a1', 'a2', 'a3']);
    const { runId } = await web.transaction((tx) => web.asSystem('globex').runs.start('job', 'g1', { tx }));
    await web
      .asSystem('initech')
      .runs.signalWithStart({ workflow: 'job', key: 'k' }, 'note', 'done', { input: 'i1' });
    await app.idle();
    expect(await web.asSystem('globex').runs.get(runId)).toMatchObject({ queuePosition: 1 });
    await finish(app, acme.a1);
    expect(begun()).toEqual(['a1', 'g1']);
    await finish(app, runId, 'globex');
    await expect.poll(begun).toEqual(['a1', 'g1', 'i1', 'a2']);

    // An erased run leaves no record of whose turn it was, so only one tenant waits for its place.
    await startAll(app, ['g2'], 'globex');
    expect(begun()).not.toContain('g2');
    await app.engine.eraseTenant('acme');
    await expect.poll(begun).toEqual(['a1', 'g1', 'i1', 'a2', 'g2']);
  },
);

serverTest('a burst from two workers never has more than the limit under way', async () => {
  const job = defineWorkflow({
    id: 'job',
    version: 1,
    concurrency: 3,
    signals: { note: true },
    run: ({ events }) => events.waitFor('note'),
  });
  const app = await startApp({ workflows: [job] });
  const engines = [app.engine, await app.open()];
  const start = (_, n) => engines[n % 2].asSystem(`tenant-${n % 3}`).runs.start('job');
  await Promise.all(Array.from({ length: 12 }, start));
  for (const left of [12, 9]) {
    await app.idle();
    const open = await app.sql('select tenant, run_id, position from batonflow.runs where ended_at is null');
    const underWay = open.filter(({ position }) => position > 0);
    expect([open.length, underWay.length]).toEqual([left, 3]);
    await Promise.all(
      underWay.map((run, n) => engines[n % 2].asSystem(run.tenant).runs.signal(run.run_id, 'note')),
    );
  }
});

serverTest('a deploy adds, raises and removes a limit, and runs of every version count', async () => {
  const app = await startApp({ workflows: [jobs(undefined).job] });
  await startAll(app, ['old1', 'old2']);
  const deploy = async (concurrency) => {
    await app.restart({ workflows: [jobs(undefined).job, jobs(concurrency, { version: 2 }).job] });
  };
  const older = await app.open({}, { start: false });
  await deploy(3);
  await startAll(app, ['a', 'b', 'c']);
  await older.asSystem('acme').runs.start('job', 'unaware');
  await app.idle();
  expect(await queuedIn(app, 'acme')).toBe(3);
  await deploy({ limit: 4, perTenant: true });
  await expect.poll(() => queuedIn(app, 'acme')).toBe(2);
  await startAll(app, ['g1'], 'globex');
  expect(await queuedIn(app, 'globex')).toBe(0);
  await deploy(undefined);
  await expect.poll(() => queuedIn(app, 'acme')).toBe(0);
});

serverTest("a tenant's document limits only its own runs, and cannot escape the host's limit", async () => {
  const app = await startApp({ workflows: [jobs(2, { overridable: true }).job] });
  const publish = (tenant, id, version, concurrency) =>
    app.engine.asSystem(tenant).documents.publish({
      id,
      version,
      concurrency,
      steps: [{ id: 'rest', type: 'timer', duration: '1h' }],
    });
  await publish('acme', 'job', 1, 50);
  await startAll(app, [{}, {}, {}]);
  expect(await queuedIn(app, 'acme')).toBe(1);

  for (const tenant of ['acme', 'globex']) {
    await publish(tenant, 'own', 1, 1);
    await startAll(app, [{}, {}, {}], tenant, 'own');
  }
  await publish('acme', 'own', 2, 2);
  await app.engine.asSystem('globex').documents.retire('own');
  await app.idle();
  expect([await queuedIn(app, 'acme', 'own'), await queuedIn(app, 'globex', 'own')]).toEqual([1, 2]);
  expect(await failureOf(publish('acme', 'own', 3, 0))).toMatchObject({ code: 'invalid_document' });
});

serverTest('a child fails if the runs that await it hold every place', async () => {
  const tree = defineWorkflow({
    id: 'tree',
    version: 1,
    concurrency: 2,
    async run({ input: depth, child, startChild }) {
      if (depth === 0) return 'leaf';
      if (depth > 0) return child('between', depth - 1).catch((error) => error.message);
      return (await startChild('tree', 0, { detached: true })).runId;
    },
  });
  const between = defineWorkflow({
    id: 'between',
    version: 1,
    run: ({ input, child }) => child('tree', input).catch((error) => error.cause.code),
  });
  const app = await startApp({ workflows: [tree, between] });
  expect(await app.resultOf('tree', 1)).toBe('leaf');
  expect(await app.resultOf('tree', 2)).toBe('concurrency_deadlock');
  await app.restart({ workflows: [{ ...tree, concurrency: 1 }, between] });
  const detached = await app.resultOf('tree', -1);
  await app.idle();
  expect(await app.runs.result(detached)).toBe('leaf');
});

serverTest(
  "a child fails if two workflows' runs hold the places that each other's children need",
  async () => {
    const calling = (id, other, concurrency) =>
      defineWorkflow({
        id,
        version: 1,
        concurrency,
        signals: { go: true },
        async run({ input, events, child }) {
          if (input === 'leaf') return input;
          await events.waitFor('go');
          return child(other, 'leaf').catch((error) => error.cause.code);
        },
      });
    const app = await startApp({
      workflows: [calling('order', 'refund', { limit: 1, perTenant: true }), calling('refund', 'order', 1)],
    });
    const [order, refund] = [await app.runs.start('order'), await app.runs.start('refund')];
    await app.runs.signal(order.runId, 'go');
    await app.idle();
    expect(await queuedIn(app, 'acme', 'refund')).toBe(1);
    await app.runs.signal(refund.runId, 'go');
    const results = await Promise.all([order, refund].map(({ runId }) => app.runs.result(runId)));
    expect(results).toEqual(['leaf', 'concurrency_deadlock']);
  },
);

pureTest('the test kit lets a line move as its clock does', async () => {
  const nap = defineWorkflow({ id: 'nap', version: 1, concurrency: 2, run: ({ sleep }) => sleep('1h') });
  const engine = await createTestEngine({ workflows: [nap] });
  onTestFinished(() => engine.close());
  const { runs } = engine.asSystem('acme');
  for (let count = 0; count < 5; count++) await runs.start('nap');
  await engine.advance('2h');
  expect((await runs.list()).items.map(({ status }) => status)).toEqual([
    'running',
    ...Array(4).fill('completed'),
  ]);
});

pureTest.each([0, 1.5, '5', { perTenant: true }, { limit: 1, per: 'tenant' }])(
  'refuses the concurrency %o',
  (given) => {
    expect(() => jobs(given)).toThrow(expect.objectContaining({ code: 'invalid_configuration' }));
  },
);
