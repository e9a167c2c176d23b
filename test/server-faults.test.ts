import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { rmSync, writeFileSync } from 'node:fs';
import { connect, createServer } from 'node:net';
import { join } from 'node:path';
import { createEngine, defineWorkflow } from 'batonflow';
import { expect, inject, onTestFinished, test } from 'vitest';
import { latch } from './support/app.ts';
import { freePort, serverHome, startCluster } from './support/cluster.ts';
import { queryOnce } from './support/storage.ts';

const { initdb, pgbouncer } = inject('programs');

async function ownCluster() {
  const cluster = await startCluster();
  onTestFinished(() => cluster.remove());
  return cluster;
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
    await expect
      .poll(() => queryOnce(cluster.url, `select from pg_stat_activity where query = 'listen batonflow'`))
      .toHaveLength(1);
  },
);

test.skipIf(!initdb)('a commit whose reply is lost is neither lost nor applied twice', async () => {
  const cluster = await ownCluster();
  const transactionEnded = 'Z\0\0\0\x05I';
  /** The connection that next carries this text is cut once the server has committed. */
  let doomed = '';
  const proxy = createServer((client) => {
    const server = connect(cluster.port, '127.0.0.1');
    let cut = false;
    client.on('data', (bytes) => {
      if (doomed && bytes.includes(doomed)) [cut, doomed] = [true, ''];
      server.write(bytes);
    });
    server.on('data', (bytes) =>
      cut && bytes.includes(transactionEnded) ? client.destroy() : client.write(bytes),
    );
    client.on('close', () => server.destroy()).on('error', () => {});
    server.on('close', () => client.destroy()).on('error', () => {});
  });
  await once(proxy.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void proxy.close());
  const keys = [];
  const step = (_input, { idempotencyKey }) => {
    doomed = 'the result';
    keys.push(idempotencyKey);
    return 'the result';
  };
  const { runs, finish } = await worker(
    `postgres://postgres@127.0.0.1:${proxy.address().port}/postgres`,
    step,
    { lease: 300 },
  );

  doomed = 'the input';
  const { runId } = await runs.start('flow', 'the input');
  expect(await finish(runId)).toBe('the result');
  expect([doomed, keys, (await runs.list()).items.length]).toEqual(['', [`${runId}:1`], 1]);
  expect((await runs.history(runId)).items.filter(({ type }) => type === 'action_completed')).toHaveLength(1);
});

test.skipIf(!initdb || !pgbouncer)(
  'workers behind PgBouncer in transaction mode need no special setting',
  async () => {
    const cluster = await ownCluster();
    const [home, port] = [serverHome(), await freePort()];
    writeFileSync(
      join(home.cwd, 'pgbouncer.ini'),
      `[databases]\npostgres = host=127.0.0.1 port=${cluster.port} user=postgres\n[pgbouncer]\nlisten_addr = 127.0.0.1\n` +
        `listen_port = ${port}\nunix_socket_dir =\nauth_type = any\npool_mode = transaction\ndefault_pool_size = 3\n`,
    );
    const pooler = spawn(pgbouncer, ['pgbouncer.ini'], { ...home, stdio: 'ignore' });
    onTestFinished(() => {
      pooler.kill('SIGKILL');
      rmSync(home.cwd, { recursive: true });
    });
    const url = `postgres://postgres@127.0.0.1:${port}/postgres`;
    await expect.poll(() => queryOnce(url, 'select')).toHaveLength(1);

    const workers = await Promise.all([1, 2].map(() => worker(url, async (input) => input * 2)));
    const inputs = Array.from({ length: 30 }, (_, input) => input);
    const results = inputs.map(async (input) =>
      workers[input % 2].finish((await workers[0].runs.start('flow', input)).runId),
    );
    expect(await Promise.all(results)).toEqual(inputs.map((input) => input * 2));
    expect(workers.flatMap(({ logs }) => logs)).toEqual([]);
  },
);
