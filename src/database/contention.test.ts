import { defineWorkflow } from 'batonflow';
import pg from 'pg';
import { expect, onTestFinished } from 'vitest';
import { emptyStorage, latch, pureTest, serverTest, startApp, test } from '../../test/support/app.ts';
import { fallbacksOf } from '../../test/support/isolation.ts';
import { watchedPool } from '../../test/support/watched-pool.ts';
import { FairSemaphore } from '../core/fair-semaphore.ts';
import { openEngine } from '../engine/create-engine.ts';
import { Batcher, busy } from './batching/batcher.ts';
import { Sql, sql } from './sql.ts';

const work = defineWorkflow({
  id: 'work',
  version: 1,
  actions: { step: async () => 'done' },
  run: (context) => context.actions.step(),
});

/** A transaction on a connection that is not the engine's. */
async function openTransaction(app) {
  const client = new pg.Client(app.database);
  await client.connect();
  onTestFinished(() => client.end());
  await client.query('begin');
  return client;
}

async function finish(engine, tenant) {
  const { runs } = engine.asSystem(tenant);
  return runs.result((await runs.start('work')).runId);
}

serverTest("starts that wait for an open transaction's key hold up no others", async () => {
  const app = await startApp({ workflows: [work] }, { start: false });
  const { pool, count } = watchedPool(app.database);
  const engine = await app.open({ database: pool }, { start: false });
  const [noisy, quiet] = [engine.asSystem('noisy').runs, engine.asSystem('quiet').runs];
  const tx = await openTransaction(app);
  const { runId } = await noisy.start('work', null, { idempotencyKey: 'held', tx });

  const repeat = () => noisy.start('work', null, { idempotencyKey: 'held' });
  const waiting = Array.from({ length: 300 }, repeat);
  await Promise.all([quiet.start('work'), noisy.start('work', null, { idempotencyKey: 'free' })]);
  const failedBatches = await fallbacksOf(engine, 'batch_met_lock');
  for (let round = 0; round < 10; round++) {
    waiting.push(repeat());
    await quiet.start('work');
  }
  expect(await fallbacksOf(engine, 'batch_met_lock')).toBe(failedBatches);
  expect(await fallbacksOf(engine, 'tenant_set_apart')).toBe(1);
  // One of them tries for all.
  expect(count(/^rollback/)).toBeLessThan(150);

  await tx.query('commit');
  expect(await Promise.all(waiting)).toEqual(waiting.map(() => ({ runId, duplicate: true })));
});

serverTest(
  "one tenant's slow reads and the host's open transactions leave connections for the rest",
  async () => {
    const app = await startApp({ workflows: [work] });
    const tx = await openTransaction(app);
    await tx.query('lock batonflow.workflow_form_definitions');
    const released = latch();
    onTestFinished(released.open);
    const slow = Array.from({ length: 30 }, () => [
      app.engine.asSystem('noisy').forms.list(),
      app.engine.transaction(() => released.opened),
    ]);

    expect(await finish(app.engine, 'quiet')).toBe('done');
    expect((await app.engine.asSystem('quiet').runs.list()).items).toHaveLength(1);
    await expect.poll(() => app.engine.readiness()).toEqual({ ready: true });
    released.open();
    await tx.query('commit');
    await Promise.all(slow.flat());
  },
);

pureTest('owners take turns, and each keeps its order', async () => {
  const turns = new FairSemaphore({ total: 1 });
  const served = [];
  const calls = ['a1', 'a2', 'a3', 'a4', 'b1', 'b2', 'c1'];
  await Promise.all(calls.map((call) => turns.run(call[0], async () => served.push(call))));
  expect(served).toEqual(['a1', 'a2', 'b1', 'c1', 'a3', 'b2', 'a4']);
});

pureTest('items of which a batch takes one at a time cost in proportion to their number', async () => {
  let sent = 0;
  const batcher = new Batcher({
    keyOf: () => '',
    subjectOf: () => 'one task',
    async flush(items) {
      sent += items.length;
      return items.map((_, index) => (index === 0 ? 'applied' : busy));
    },
  });
  const results = await Promise.all(Array.from({ length: 1000 }, () => batcher.submit({ tenant: 'acme' })));
  expect(new Set(results)).toEqual(new Set(['applied']));
  expect(sent).toBeLessThan(5000);
});

test('a connection keeps a bounded number of prepared statements, and those that are used most', async () => {
  const { engine, database } = await openEngine(await emptyStorage({ migrated: true }));
  onTestFinished(() => engine.close());
  const prepared = await database.transaction(async (tx) => {
    for (const round of [1, 2]) {
      for (let n = 0; n < 300; n++) {
        expect(await tx.query(new Sql([`select ${n} + `, '::int as sum'], [round]))).toEqual([
          { sum: n + round },
        ]);
        await tx.query(sql`select ${n}::int as often`);
      }
    }
    return tx.query(sql`select statement, generic_plans + custom_plans as uses from pg_prepared_statements`);
  });
  // Behind a pooler nothing is prepared.
  if ((await fallbacksOf(engine, 'statements_unprepared')) > 0) return;
  expect(prepared).toHaveLength(250);
  expect(prepared).toContainEqual({ statement: 'select $1::int as often', uses: 600 });
});
