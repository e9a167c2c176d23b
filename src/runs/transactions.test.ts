import { defineWorkflow } from 'batonflow';
import pg from 'pg';
import { expect, onTestFinished } from 'vitest';
import { embeddedTest, failureOf, serverTest, startApp, test } from '../../test/support/app.ts';

const pair = defineWorkflow({
  id: 'pair',
  version: 1,
  signals: { go: true },
  run: async ({ events }) => [(await events.waitFor('go')).payload, (await events.waitFor('go')).payload],
});

async function appWithOrders() {
  const app = await startApp({ workflows: [pair] });
  await app.sql('create table public.orders (id text)');
  return app;
}

async function connect(app) {
  const client = new pg.Client(app.database);
  await client.connect();
  onTestFinished(() => client.end());
  return client;
}

test("writes commit with the caller's transaction, which a refusal leaves usable", async () => {
  const app = await appWithOrders();
  const runId = await app.engine.transaction(async (tx) => {
    const { runId } = await app.runs.start('pair', 1, { tx, idempotencyKey: 'k' });
    expect((await failureOf(app.runs.start('pair', 2, { tx, idempotencyKey: 'k' }))).code).toBe(
      'idempotency_conflict',
    );
    expect((await failureOf(app.runs.signal(runId, 'stop', 1, { tx }))).code).toBe('signal_not_declared');
    await Promise.all([app.runs.signal(runId, 'go', 1, { tx }), app.runs.signal(runId, 'go', 2, { tx })]);
    await tx.query('insert into orders values ($1)', [runId]);
    return runId;
  });
  expect(await app.runs.result(runId)).toEqual([1, 2]);
  expect(await app.sql('select id from orders')).toEqual([{ id: runId }]);
});

test("writes roll back with the caller's transaction", async () => {
  const app = await appWithOrders();
  const [first, second] = [await app.started('pair'), await app.started('pair')];
  const before = await app.dump();
  const rolledBack = app.engine.transaction(async (tx) => {
    await app.runs.start('pair', 1, { tx });
    await app.runs.signal(first, 'go', 1, { tx, dedupKey: 'k' });
    await app.runs.cancel(first, { tx });
    await app.runs.terminate(second, { tx });
    throw new Error('Changed my mind');
  });
  await expect(rolledBack).rejects.toThrow('Changed my mind');
  expect(await app.dump()).toEqual(before);
});

test('a transaction whose failed statement was caught does not pass for committed', async () => {
  const app = await appWithOrders();
  const aborted = app.engine.transaction(async (tx) => {
    await app.runs.start('pair', 1, { tx });
    await tx.query('select 1/0').catch(() => {});
  });
  expect((await failureOf(aborted)).code).toBe('invalid_transaction');
  expect(await app.count('runs')).toBe(0);
});

test('a transaction that has ended takes no more writes', async () => {
  const app = await appWithOrders();
  const tx = await app.engine.transaction(async (tx) => tx);
  expect((await failureOf(app.runs.start('pair', 1, { tx }))).code).toBe('invalid_transaction');
  expect(await app.count('runs')).toBe(0);
});

embeddedTest(
  'inside a transaction on the one connection, a read joins it and any other call throws',
  async () => {
    const app = await appWithOrders();
    await app.engine.transaction(async (tx) => {
      const { runId } = await app.runs.start('pair', 1, { tx });
      expect((await app.runs.get(runId)).status).toBe('running');
      const calls = [
        () => app.runs.start('pair'),
        () => app.runs.signal(runId, 'go'),
        () => app.runs.result(runId),
        () => app.as('ann').tasks.claim(runId),
        () => app.engine.transaction(async () => {}),
        () => app.engine.close(),
      ];
      for (const call of calls) expect((await failureOf(call())).code).toBe('invalid_transaction');
    });
    expect(await app.count('runs')).toBe(1);
  },
);

serverTest("the host's own client serves as tx, but only inside a transaction", async () => {
  const app = await appWithOrders();
  const tx = await connect(app);
  expect((await failureOf(app.runs.start('pair', 1, { tx }))).code).toBe('invalid_transaction');

  await tx.query('begin');
  const { runId } = await app.runs.start('pair', 1, { tx });
  for (const payload of [1, 2]) await app.runs.signal(runId, 'go', payload, { tx });
  expect(await app.count('runs')).toBe(0);
  await tx.query('commit');
  expect(await app.runs.result(runId)).toEqual([1, 2]);
});

serverTest('a write with tx needs no other connection', async () => {
  const app = await appWithOrders();
  const pool = new pg.Pool({ connectionString: app.database, max: 1 }).on('error', () => {});
  onTestFinished(() => pool.end());
  const engine = await app.open({ database: pool, workflows: [] }, { start: false });
  const { runs } = engine.asSystem('acme');
  const runId = await engine.transaction(async (tx) => {
    const { runId } = await runs.start('pair', 1, { tx });
    for (const payload of [1, 2]) await runs.signal(runId, 'go', payload, { tx });
    return runId;
  });
  expect(await runs.result(runId)).toEqual([1, 2]);
  await engine.close();
  expect((await pool.query('select 1 as open')).rows).toEqual([{ open: 1 }]);
});

serverTest('a run or a key that an open transaction holds keeps no other waiting', async () => {
  const app = await appWithOrders();
  const [held, free] = [await app.started('pair'), await app.started('pair')];
  const tx = await connect(app);
  await tx.query('begin');
  await app.runs.signal(held, 'go', 'first', { tx });
  const keyed = await app.runs.start('pair', 1, { tx, idempotencyKey: 'k' });

  const behindLock = app.runs.signal(held, 'go', 'second');
  const behindKey = app.runs.start('pair', 1, { idempotencyKey: 'k' });
  await Promise.all([app.runs.signal(free, 'go', 1), app.runs.start('pair', 2, { idempotencyKey: 'other' })]);
  await app.runs.signal(free, 'go', 2);
  expect(await app.runs.result(free)).toEqual([1, 2]);

  await tx.query('commit');
  await behindLock;
  expect(await behindKey).toEqual({ runId: keyed.runId, duplicate: true });
  expect(await app.runs.result(held)).toEqual(['first', 'second']);
});
