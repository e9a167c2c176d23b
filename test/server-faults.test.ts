import { once } from 'node:events';
import { createEngine, defineWorkflow } from 'batonflow';
import pg from 'pg';
import { expect, inject, onTestFinished, test, vi } from 'vitest';
import { z } from 'zod';
import { failureOf, latch } from './support/app.ts';
import { startCluster } from './support/cluster.ts';
import { commandLine } from './support/command-line.ts';
import { startPooler } from './support/pooler.ts';
import { startProxy } from './support/proxy.ts';
import { queryOnce } from './support/query.ts';

const { initdb, pgbouncer } = inject('programs');

const listeners = `select from pg_stat_activity where query = 'listen batonflow'`;

async function ownCluster() {
  const cluster = await startCluster();
  onTestFinished(() => cluster.remove());
  return cluster;
}

async function proxyBefore({ port }, options) {
  const proxy = await startProxy(() => ({ host: '127.0.0.1', port }), options);
  onTestFinished(proxy.close);
  return proxy;
}

async function poolerBefore({ port }) {
  const pooler = await startPooler(pgbouncer, port, 3);
  onTestFinished(pooler.remove);
  return pooler;
}

async function worker(database, step, options = {}) {
  const flow = defineWorkflow({
    id: 'flow',
    version: 1,
    signals: { go: true },
    actions: { step },
    async run({ input, actions, events }) {
      const first = await actions.step(input);
      const { taskId } = await actions.createHumanTask({ taskType: 'check', assignTo: { users: ['ann'] } });
      await Promise.all([events.waitFor('go'), events.waitFor(`Task:${taskId}:Complete`)]);
      return first;
    },
  });
  const logs = [];
  const log = (_fields, message) => logs.push(message);
  const engine = await createEngine({
    database,
    workflows: [flow],
    forms: [{ name: 'check', jsonSchema: {} }],
    taskDefinitions: [{ taskType: 'check', name: 'Check', form: 'check' }],
    logger: { debug: log, info: log, warn: log, error: log },
    pollInterval: 50,
    ...options,
  });
  onTestFinished(() => engine.close({ grace: 0 }));
  await engine.start();
  const { runs, tasks } = engine.as({ tenant: 'acme', userId: 'ann' });
  async function finish(runId) {
    await expect.poll(async () => (await tasks.list({ runId })).items).toHaveLength(1);
    await runs.signal(runId, 'go');
    await tasks.complete((await tasks.list({ runId })).items[0].taskId, {});
    return runs.result(runId);
  }
  return { engine, runs, logs, finish };
}

test.skipIf(!initdb)(
  'a worker outlives a crash of the server, and records the result that it held',
  async () => {
    const cluster = await ownCluster();
    const slow = latch();
    let attempts = 0;
    const { engine, runs, finish } = await worker(cluster.url, () => slow.opened.then(() => ++attempts));
    const { runId } = await runs.start('flow');

    const cutShort = engine.transaction(async (tx) => {
      cluster.crashAndRestart();
      slow.open();
      await runs.start('flow', null, { tx });
    });
    await expect(cutShort).rejects.toMatchObject({ code: 'database_unavailable' });
    expect(await finish(runId)).toBe(1);
    expect((await runs.list()).items).toHaveLength(1);
    await expect.poll(() => queryOnce(cluster.url, listeners)).toHaveLength(1);
  },
);

test.skipIf(!initdb)('a commit whose reply is lost is neither lost nor applied twice', async () => {
  const cluster = await ownCluster();
  const proxy = await proxyBefore(cluster);
  const losses = [];
  const keys = [];
  const step = (_input, { idempotencyKey }) => {
    losses.push(proxy.loseReplyTo('the result'));
    keys.push(idempotencyKey);
    return 'the result';
  };
  const { runs, finish } = await worker(proxy.urlOf(cluster.url), step, { lease: 300 });

  losses.push(proxy.loseReplyTo('the input'));
  const { runId } = await runs.start('flow', 'the input');
  expect(await finish(runId)).toBe('the result');
  await Promise.all(losses);
  expect([keys, (await runs.list()).items.length]).toEqual([[`${runId}:1`], 1]);
  expect((await runs.history(runId)).items.filter(({ type }) => type === 'action_completed')).toHaveLength(1);
});

test.skipIf(!initdb)('a signal whose reply is lost is not sent again behind the caller', async () => {
  const cluster = await ownCluster();
  const proxy = await proxyBefore(cluster);
  const { runs } = await worker(proxy.urlOf(cluster.url), async () => {});
  for (const dedupKey of [undefined, 'once']) {
    const { runId } = await runs.start('flow');
    await expect.poll(async () => (await runs.get(runId)).waitingFor).toHaveLength(2);

    const lost = proxy.loseReplyTo('the payload');
    expect(await failureOf(runs.signal(runId, 'go', 'the payload', { dedupKey }))).toMatchObject({
      code: 'database_unavailable',
    });
    await lost;
    expect((await runs.signals(runId)).items).toMatchObject([{ fate: 'applied' }]);
  }
});

test.skipIf(!initdb || !pgbouncer)(
  'workers behind PgBouncer in transaction mode need no special setting',
  async () => {
    const cluster = await ownCluster();
    const { url } = await poolerBefore(cluster);

    const workers = await Promise.all([1, 2].map(() => worker(url, async (input) => input * 2)));
    const inputs = Array.from({ length: 30 }, (_, input) => input);
    const results = inputs.map(async (input) =>
      workers[input % 2].finish((await workers[0].runs.start('flow', input)).runId),
    );
    expect(await Promise.all(results)).toEqual(inputs.map((input) => input * 2));
    expect(workers.flatMap(({ logs }) => logs).filter((line) => !/^A task|was slow/.test(line))).toEqual([]);
    await Promise.all(workers.map(({ engine }) => engine.close()));

    // With so long a poll, only a notification can move the run.
    const pollInterval = '1 hour';
    await worker(url, async (input) => input * 2, { directDatabase: cluster.url, pollInterval });
    await expect.poll(() => queryOnce(cluster.url, listeners)).toHaveLength(1);
    const caller = await createEngine({ database: url, pollInterval });
    onTestFinished(() => caller.close());
    const { runs } = caller.asSystem('acme');
    const { runId } = await runs.start('flow', 4);
    await expect.poll(async () => (await runs.get(runId)).waitingFor).toHaveLength(2);

    const misled = await worker(url, async () => {}, { directDatabase: url });
    await expect
      .poll(() => misled.logs)
      .toContainEqual(expect.stringContaining('directDatabase cannot be used'));
    expect(await queryOnce(cluster.url, listeners)).toHaveLength(1);
    const doctor = await commandLine({ database: url })('doctor');
    expect(doctor.out).toMatch(/pooler +Notifications do not arrive/);
  },
);

test.skipIf(!initdb || !pgbouncer)(
  'behind PgBouncer with the default settings, polls carry replies, answers and cancels between processes',
  async () => {
    const { url: database } = await poolerBefore(await ownCluster());
    const entered = latch();
    const hold = (_payload, { signal }) => {
      entered.open(signal);
      return once(signal, 'abort');
    };
    const till = defineWorkflow({
      id: 'till',
      version: 1,
      signals: { double: true },
      actions: { hold },
      async run({ events, actions }) {
        const { payload, reply } = await events.waitFor('double');
        reply(2 * payload);
        await actions.hold();
      },
    });
    const open = async (workflows) => {
      const engine = await createEngine({ database, workflows });
      onTestFinished(() => engine.close({ grace: 0 }));
      return engine;
    };
    const [engine, web] = [await open([till]), await open([])];
    await engine.start();
    const { runs, tasks } = web.asService('acme', 'shop');
    const { taskId } = await tasks.create({
      form: z.object({ note: z.string() }),
      assignTo: { users: ['ann'] },
    });
    const answer = tasks.result(taskId);
    const { runId } = await runs.start('till');
    expect(await runs.ask(runId, 'double', 4)).toBe(8);
    const signal = await entered.opened;
    await engine.as({ tenant: 'acme', userId: 'ann' }).tasks.complete(taskId, { note: 'Fine' });
    await runs.cancel(runId);
    expect(await answer).toMatchObject({ data: { note: 'Fine' } });
    expect(await failureOf(runs.result(runId))).toMatchObject({ code: 'run_canceled' });
    await expect.poll(() => signal.aborted).toBe(true);
  },
);

test.skipIf(!initdb)('a proxy that invents its cancel keys is not taken for a pooler', async () => {
  const cluster = await ownCluster();
  const url = (await proxyBefore(cluster, { inventsKeys: true })).urlOf(cluster.url);
  const pollInterval = '1 hour';
  const { engine } = await worker(url, async (input) => input, { pollInterval });
  await expect.poll(() => queryOnce(cluster.url, listeners)).toHaveLength(1);
  const caller = await createEngine({ database: url, pollInterval });
  onTestFinished(() => caller.close());
  const { runs } = caller.asSystem('acme');
  const { runId } = await runs.start('flow', 4);
  await expect.poll(async () => (await runs.get(runId)).waitingFor).toHaveLength(2);

  const prepared = () => engine.transaction((tx) => tx.query('select from pg_prepared_statements'));
  await engine.asSystem('acme').runs.get(runId);
  expect((await prepared()).rows).not.toEqual([]);
  expect((await commandLine({ database: url })('doctor')).out).toMatch(/pooler +Notifications arrive/);
  await queryOnce(cluster.url, 'create database other');
  const directDatabase = Object.assign(new URL(url), { pathname: 'other' }).href;
  expect((await commandLine({ database: url, directDatabase })('doctor')).out).toMatch(
    /warn +pooler +directDatabase cannot be used.*another database/,
  );
});

test.skipIf(!initdb || !pgbouncer)(
  'with synchronous_commit off, what was acknowledged outlives a crash of the server',
  async () => {
    const cluster = await ownCluster();
    // Nothing then writes the log for ten seconds, unless a commit does.
    cluster.write({ 'postgresql.auto.conf': 'synchronous_commit = off\nwal_writer_delay = 10s\n' });
    cluster.crashAndRestart();
    const pool = new pg.Pool({ connectionString: cluster.url }).on('error', () => {});
    onTestFinished(() => pool.end());
    const flow = defineWorkflow({ id: 'flow', version: 1, run: async () => {} });
    const logger = { debug() {}, info() {}, warn() {}, error() {} };
    for (const database of [cluster.url, pool, (await poolerBefore(cluster)).url]) {
      const engine = await createEngine({ database, workflows: [flow], logger });
      const { runId } = await engine.asSystem('acme').runs.start('flow');
      cluster.crashAndRestart();
      await engine.close();
      expect(await queryOnce(cluster.url, 'select from batonflow.runs where run_id = $1', [runId])).toEqual([
        {},
      ]);
    }

    cluster.write({ 'postgresql.auto.conf': 'fsync = off\n' });
    cluster.crashAndRestart();
    expect((await worker(cluster.url, () => {})).logs).toContainEqual(
      expect.stringContaining('fsync is off'),
    );
  },
);

test.skipIf(!initdb)(
  'a server that takes no writes is unavailable, and its connections are given up',
  async () => {
    const { url } = await ownCluster();
    const { engine, runs, finish } = await worker(url, async (input) => input);
    const { runId } = await runs.start('flow', 'kept');
    const ownWrite = () => engine.transaction((tx) => tx.query('create table public.orders ()'));
    // As with a demoted primary, the sessions that are opened meanwhile never take a write.
    const readOnly = (value) =>
      queryOnce(
        url,
        `begin read write; alter role postgres set default_transaction_read_only = ${value}; commit`,
      );
    await readOnly('on');
    await queryOnce(
      url,
      `select pg_terminate_backend(pid) from pg_stat_activity where application_name = 'batonflow'`,
    );
    for (const write of [() => runs.start('flow'), () => runs.cancel(runId), ownWrite])
      await expect
        .poll(() => failureOf(write()))
        .toMatchObject({ code: 'database_unavailable', message: expect.stringContaining('read-only') });

    await readOnly('off');
    await expect.poll(ownWrite).toHaveProperty('command', 'CREATE');
    await expect.poll(() => runs.start('flow')).toHaveProperty('runId');
    await expect.poll(() => finish(runId)).toBe('kept');
  },
);

test.skipIf(!initdb)('a connection that falls silent is given up, and the worker goes on', async () => {
  const cluster = await ownCluster();
  const proxy = await proxyBefore(cluster);
  vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout'], shouldAdvanceTime: true, advanceTimeDelta: 5 });
  onTestFinished(() => void vi.useRealTimers());
  const { runs, finish } = await worker(proxy.urlOf(cluster.url), async (input) => input);
  const { runId } = await runs.start('flow', 'kept');

  proxy.silenceAll();
  const unanswered = failureOf(runs.get(runId));
  await vi.advanceTimersByTimeAsync(61_000);
  expect(await unanswered).toMatchObject({ code: 'database_unavailable' });
  expect(await finish(runId)).toBe('kept');
});
