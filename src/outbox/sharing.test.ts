import { call, defineService, defineWorkflow } from 'batonflow';
import pg from 'pg';
import { expect, onTestFinished } from 'vitest';
import { latch, minute, pureTest, serverTest, startApp, test } from '../../test/support/app.ts';
import { fallbacksOf, setBudget } from '../../test/support/isolation.ts';
import { watchedPool } from '../../test/support/watched-pool.ts';
import { limits } from '../core/limits.ts';
import { Slots } from './slots.ts';

const times = (count, make) => Promise.all(Array.from({ length: count }, (_, index) => make(index)));

const fanOut = (action) =>
  defineWorkflow({
    id: 'fan',
    version: 1,
    actions: { action },
    run: ({ actions, input }) => times(input, (index) => actions.action(index).then(() => {})),
  });

/** A handler that hangs for the tenant acme, until the test opens it. */
function hangingForAcme(result) {
  const gate = latch();
  const begun = { acme: 0, globex: 0 };
  const handle = (_payload, { tenant }) => {
    begun[tenant]++;
    return tenant === 'acme' ? gate.opened.then(() => result) : undefined;
  };
  return { handle, begun, open: gate.open };
}

/** A transaction of its own that has run `text`, and stays open until it is ended. */
async function holding(app, text, values) {
  const client = new pg.Client(app.database).on('error', () => {});
  await client.connect();
  onTestFinished(() => client.end());
  await client.query('begin isolation level repeatable read');
  await client.query(text, values);
  return () => client.query('rollback');
}

test("a tenant whose attempts hang gets all of an operation's slots, and holds up no other tenant", async () => {
  const { handle, begun, open } = hangingForAcme();
  const app = await startApp({ workflows: [fanOut(handle)] });
  const { runId } = await app.runs.start('fan', 130);
  await expect.poll(() => begun.acme).toBe(100);
  const { runs } = app.engine.asSystem('globex');
  await runs.result((await runs.start('fan', 30)).runId);
  expect(begun).toEqual({ acme: 100, globex: 30 });
  open();
  await app.runs.result(runId);
});

test("a sink that hangs on one tenant's events gets another's", async () => {
  const { handle, begun } = hangingForAcme();
  const app = await startApp({
    workflows: [defineWorkflow({ id: 'note', version: 1, run: async () => {} })],
    events: { audit: { handle: (event) => handle(undefined, event) } },
  });
  await times(40, () => app.runs.start('note'));
  await expect.poll(() => begun.acme).toBe(32);
  await app.engine.asSystem('globex').runs.start('note');
  await expect.poll(() => begun).toEqual({ acme: 32, globex: 2 });
});

test('a limit that all tenants share goes to the one who holds the least of it', async () => {
  const { handle, begun } = hangingForAcme();
  const work = defineService('work', { ask: { handle, concurrency: 2 } });
  const app = await startApp({ services: [work] }, { start: false });
  for (const tenant of ['acme', 'globex'])
    await times(5, () => app.engine.asSystem(tenant).outbox.enqueue(work.ask, null));
  await app.engine.start();
  await expect.poll(() => begun.globex).toBe(5);
});

serverTest('signals for a locked run hold up none for another run of the tenant', async () => {
  const waiting = defineWorkflow({
    id: 'wait',
    version: 1,
    signals: { go: true },
    run: ({ events }) => events.waitFor('go').then(() => {}),
  });
  const app = await startApp({ workflows: [waiting] });
  const [locked, free] = [await app.started('wait'), await app.started('wait')];
  const unlock = await holding(
    app,
    `select from batonflow.runs where tenant = 'acme' and run_id = $1 for update`,
    [locked],
  );
  const post = (runId) => app.as('erin').outbox.enqueue('workflow.signals.post', { runId, name: 'go' });
  await times(20, () => post(locked));
  await app.advance(1);
  await post(free);
  await app.runs.result(free);
  // The free run may end before its signal's entry is removed.
  await expect
    .poll(() => app.sql('select attempts, failures from batonflow.outbox'))
    .toEqual(Array(20).fill({ attempts: 1, failures: 0 }));
  await unlock();
  await app.runs.result(locked);
});

serverTest("another worker's hold on one limit delays no other tenant or operation", async () => {
  const handle = () => {};
  const work = defineService('work', { limited: { handle, concurrency: { limit: 2, perTenant: true } } });
  const app = await startApp({ services: [work] });
  const unlock = await holding(
    app,
    `select pg_advisory_xact_lock(hashtextextended('batonflow.limit work.limited acme', 0))`,
  );
  await app.engine.asSystem('acme').outbox.enqueue(work.limited, null);
  await expect.poll(() => fallbacksOf(app.engine, 'claim_missed')).toBeGreaterThan(0);
  await app.engine.asSystem('globex').outbox.enqueue(work.limited, null);
  await expect.poll(() => app.sql('select tenant from batonflow.outbox')).toEqual([{ tenant: 'acme' }]);
  await unlock();
  await app.idle();
});

serverTest("a tenant's withdrawn calls do not keep another's expired lease from ending", async () => {
  const gate = latch();
  onTestFinished(gate.open);
  const begun = [];
  const handle = (_payload, { tenant }) => {
    begun.push(tenant);
    return tenant === 'acme' ? gate.opened : undefined;
  };
  const work = defineService('work', { limited: { handle, concurrency: { limit: 1, perTenant: true } } });
  const app = await startApp({ services: [work], workflows: [fanOut(call(work.limited))] });
  await app.runs.start('fan', 1);
  await expect.poll(() => begun).toEqual(['acme']);
  const { runId } = await app.runs.start('fan', 260);
  await app.runs.cancel(runId);
  await expect.poll(() => app.count('outbox where withdrawn')).toBe(260);
  await app.sql(
    `update batonflow.outbox set available_at = batonflow.now_v2() - interval '1 ms' where withdrawn`,
  );
  await app.engine.transaction(async (tx) => {
    await app.engine.asSystem('globex').outbox.enqueue(work.limited, null, { tx });
    await tx.query(`update batonflow.outbox set lease_token = $1 where tenant = 'globex'`, [
      crypto.randomUUID(),
    ]);
  });
  await expect.poll(() => begun).toEqual(['acme', 'globex']);
});

serverTest('a locked entry fails no batch of outcomes', async () => {
  const { handle, begun, open } = hangingForAcme();
  const work = defineService('work', { send: { handle } });
  const app = await startApp({ services: [work] });
  const { pool, count } = watchedPool(app.database);
  await app.restart({ database: pool });
  const [{ entryId }] = await times(5, () => app.as('erin').outbox.enqueue(work.send, null));
  await expect.poll(() => begun.acme).toBe(5);
  const unlock = await holding(
    app,
    `select from batonflow.outbox where tenant = 'acme' and entry_id = $1 for update`,
    [entryId],
  );
  open();
  await expect.poll(() => app.count('outbox')).toBe(1);
  expect(count(/^rollback/)).toBe(0);
  await unlock();
  await app.idle();
  expect(begun.acme).toBe(5);
});

test('a schema that gives no answer is asked again, and holds no connection meanwhile', async () => {
  setBudget('schemaMs', 50);
  const asked = { payload: 0, input: 0 };
  const silentAtFirst = (name) => ({
    '~standard': {
      version: 1,
      vendor: 'test',
      async validate(value) {
        // On the embedded database, this would wait for a transaction that the schema ran in.
        await app.count('runs');
        return asked[name]++ === 0 ? latch().opened : { value };
      },
    },
  });
  const work = defineService('work', { ask: { payload: silentAtFirst('payload'), handle: () => 'asked' } });
  const child = defineWorkflow({
    id: 'child',
    version: 1,
    input: silentAtFirst('input'),
    actions: { ask: call(work.ask) },
    run: ({ actions }) => actions.ask(1),
  });
  const parent = defineWorkflow({ id: 'parent', version: 1, run: (context) => context.child(child, 1) });
  const app = await startApp({ services: [work], workflows: [parent, child] });
  const { runId } = await app.runs.start('parent');
  const status = () => app.advance(minute).then(async () => (await app.runs.get(runId)).status);
  await expect.poll(status).toBe('completed');
  expect(await app.runs.result(runId)).toBe('asked');
});

serverTest("a worker holds a bounded number of bytes of one tenant's payloads", async () => {
  const { handle, begun, open } = hangingForAcme();
  const work = defineService('work', { send: { handle }, small: { handle: () => {} } });
  const app = await startApp({ services: [work] }, { start: false });
  const payload = 'x'.repeat(1_000_000);
  for (let count = 0; count < 30; count++) await app.as('erin').outbox.enqueue(work.send, payload);
  await app.engine.start();
  await expect.poll(() => begun.acme).toBeGreaterThan(10);
  await app.engine.asSystem('globex').outbox.enqueue(work.send, payload);
  await app.as('erin').outbox.enqueue(work.small, null);
  await expect.poll(() => app.count('outbox')).toBe(30);
  expect(begun.acme).toBeLessThan(24);
  open();
  await app.idle();
  expect(begun).toEqual({ acme: 30, globex: 1 });
});

pureTest("results that wait to be recorded hold back their tenant's attempts, and are bounded", () => {
  const targets = ['first', 'second'];
  const slots = new Slots(new Map(targets.map((target) => [target, { slots: 100 }])));
  const taken = targets.flatMap((target) =>
    Array.from({ length: 100 }, () => slots.take(target, 'acme', 10)),
  );
  const kept = taken.filter((slot) => slots.keepResult(slot, limits.maxPayloadBytes));
  for (const slot of taken) slots.vacate(slot);
  expect(kept).toHaveLength(100);
  expect(slots.take('first', 'acme', 10)).toBeUndefined();
  expect(slots.keepResult(slots.take('first', 'globex', 10), limits.maxPayloadBytes)).toBe(true);

  for (const slot of taken.slice(1)) slots.release(slot);
  const next = Array.from({ length: 100 }, () => slots.take('first', 'acme', 10));
  expect(next.filter(Boolean)).toHaveLength(21);
});

serverTest(
  'no more calls are made for a run whose history has no room for the results that wait',
  async () => {
    const usual = limits.maxHistoryBytes;
    limits.maxHistoryBytes = 200_000;
    onTestFinished(() => void Object.assign(limits, { maxHistoryBytes: usual }));
    let made = 0;
    const page = () => {
      made++;
      return 'x'.repeat(50_000);
    };
    const work = defineService('work', { page: { handle: page, concurrency: 2 } });
    const app = await startApp({ services: [work], workflows: [fanOut(call(work.page))] });
    const { runId } = await app.runs.start('fan', 20);
    await app.idle();
    expect((await app.runs.get(runId)).error.code).toBe('history_too_long');
    expect(made).toBeLessThanOrEqual(6);

    limits.maxHistoryBytes = usual;
    await app.runs.retry(runId);
    await app.advance(minute);
    await app.runs.result(runId);
    expect(made).toBe(20);
  },
);

/** The index entries and rows of the outbox that the server has read, once the engine's sessions have ended. */
async function outboxReads(app) {
  await app.restart({}, { start: false });
  const others = `select from pg_stat_activity
    where datname = current_database() and pid <> pg_backend_pid() and query like '%available_at%'`;
  await expect.poll(() => app.sql(others)).toEqual([]);
  const [{ reads }] = await app.sql(`
    select ((select sum(idx_tup_read) from pg_stat_user_indexes where relname = 'outbox') + seq_tup_read)::int as reads
      from pg_stat_user_tables where relname = 'outbox'`);
  return reads;
}

serverTest('beside an old snapshot, most searches do not read what the outbox has delivered', async () => {
  let delivered = latch();
  const work = defineService('work', { send: { handle: () => delivered.open() } });
  const app = await startApp({ services: [work], pollInterval: '1 hour' }, { own: true });
  await holding(app, 'select 1');
  const [dead, messages] = [20_000, 30];
  await app.engine.transaction(async (tx) => {
    await tx.query(`
      insert into batonflow.outbox (tenant, entry_id, kind, target, payload, envelope, attempts, available_at, created_at)
      select 'acme', n::text, 'dispatch', 'work.send', '', '', 0, batonflow.now_v2(), batonflow.now_v2()
        from generate_series(1, ${dead}) n`);
    await tx.query('delete from batonflow.outbox');
  });
  await app.advance(minute);
  for (let count = 0; count < messages; count++) {
    delivered = latch();
    await app.as('erin').outbox.enqueue(work.send, null);
    await delivered.opened;
  }
  expect(await outboxReads(app)).toBeLessThan((dead * messages) / 2);
});
