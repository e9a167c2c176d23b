import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { createEngine, defineWorkflow } from 'batonflow';
import pg from 'pg';
import { expect, onTestFinished, vi } from 'vitest';
import {
  embeddedTest,
  emptyStorage,
  failureOf,
  minute,
  pureTest,
  serverTest,
  startApp,
  test,
} from '../../test/support/app.ts';
import { commandLine } from '../../test/support/command-line.ts';
import { heapAfterCollection } from '../../test/support/heap.ts';
import { queryOnce } from '../../test/support/query.ts';
import { watchedPool } from '../../test/support/watched-pool.ts';
import { Database } from './database.ts';
import { Vault } from './encryption/vault.ts';
import { PostgresAdapter } from './server/adapter.ts';
import { sql } from './sql.ts';

const steps = defineWorkflow({
  id: 'steps',
  version: 1,
  actions: { step: async (payload) => payload?.length },
  async run({ actions, input: { count, payload } }) {
    for (let step = 0; step < count; step++) await actions.step(payload);
    return count;
  },
});

serverTest('several engines migrate an empty database at once', async () => {
  const options = {
    ...(await emptyStorage()),
    workflows: [steps],
    forms: [{ name: 'form', jsonSchema: {} }],
  };
  const engines = await Promise.all(Array.from({ length: 6 }, () => createEngine(options)));
  const { rows } = await engines[0].transaction((tx) => tx.query('select version from batonflow.migrations'));
  await Promise.all(engines.map((engine) => engine.close()));
  expect(rows).toEqual([{ version: 1 }, { version: 2 }]);
});

test('a schema that is newer than the code is refused', async () => {
  const app = await startApp({}, { own: true });
  await app.sql('insert into batonflow.migrations (version) values (99)');
  expect(await failureOf(app.restart())).toMatchObject({
    code: 'schema_too_new',
    message: expect.stringContaining('99'),
  });
  if (!app.database) return;
  const batonflow = commandLine({ database: app.database });
  for (const line of ['migrate', 'doctor', 'runs list --tenant acme']) {
    const { code, out, err } = await batonflow(line);
    expect([line, code, out + err]).toEqual([
      line,
      1,
      expect.stringMatching(/version 99.*Upgrade the batonflow package/),
    ]);
    expect(out + err).not.toMatch(/\n\s+at /);
  }
});

serverTest("the host's own type parsers do not change what the engine reads", async () => {
  const app = await startApp({ workflows: [steps] }, { start: false });
  const pool = new pg.Pool({ connectionString: app.database, types: { getTypeParser: () => String } }).on(
    'error',
    () => {},
  );
  // The pool's connections may still be closing when the test's database is dropped.
  onTestFinished(() => pool.on('error', () => {}).end());
  const { runs } = (await app.open({ database: pool })).asSystem('acme');
  const { runId } = await runs.start('steps', { count: 2 });
  expect(await runs.result(runId)).toBe(2);
  expect(await runs.get(runId)).toMatchObject({ version: 1, createdAt: new Date('2030-01-07T09:00:00Z') });
});

embeddedTest('a second engine on a data directory is refused until the first has closed', async () => {
  const app = await startApp({ workflows: [steps] }, { own: true });
  expect(await failureOf(app.open())).toMatchObject({
    code: 'data_dir_locked',
    message: expect.stringContaining(app.dataDir),
  });
  await app.restart();
  expect(await app.resultOf('steps', { count: 1 })).toBe(1);
});

embeddedTest(
  'a failed statement leaves the embedded database usable, and closing waits for those in flight',
  async () => {
    const app = await startApp({ workflows: [steps] }, { own: true });
    await expect(app.sql('select 1 / $1::int', [0])).rejects.toThrow('division by zero');
    const inFlight = Promise.all([app.runs.start('steps', { count: 3 }), app.runs.list()]);
    await app.restart();
    expect(await app.runs.result((await inFlight)[0].runId)).toBe(3);
  },
);

embeddedTest('the embedded database vacuums its queues and recycles its log', async () => {
  const app = await startApp({ workflows: [steps] }, { own: true });
  const payload = Buffer.from(crypto.getRandomValues(new Uint8Array(1100))).toString('base64');
  const checkpoint = 'select redo_lsn from pg_control_checkpoint()';
  const firstCheckpoint = await app.sql(checkpoint);
  await Promise.all(Array.from({ length: 20 }, () => app.resultOf('steps', { count: 600, payload })));

  // Unvacuumed, the 12,000 entries would take 24 MB.
  const [{ bytes }] = await app.sql(`select pg_total_relation_size('batonflow.outbox')::int as bytes`);
  expect(bytes).toBeLessThan(8e6);
  expect(await app.sql(checkpoint)).not.toEqual(firstCheckpoint);
  expect(readdirSync(join(app.dataDir, 'postgres/pg_wal')).length).toBeLessThan(10);
});

serverTest(
  "an engine's transactions leave nothing that the process's later promises must carry",
  async () => {
    const app = await startApp({}, { start: false });
    const carried = () => Object.getOwnPropertySymbols(Promise.resolve()).length;
    const before = carried();
    await app.restart({}, { start: false });
    await app.sql('select');
    expect(carried()).toBe(before);
  },
);

serverTest("a read joins its own engine's transaction, and not another engine's", async () => {
  const app = await startApp({ workflows: [steps] }, { start: false });
  const other = await app.open({}, { start: false });
  const seenBy = async (engine) => (await engine.asSystem('acme').runs.list()).items.length;
  await app.engine.transaction(async (tx) => {
    await app.runs.start('steps', { count: 0 }, { tx });
    expect(await other.transaction(() => Promise.all([seenBy(app.engine), seenBy(other)]))).toEqual([1, 0]);
  });
});

embeddedTest('the embedded database keeps none of its replies', async () => {
  const app = await startApp({}, { start: false });
  const before = heapAfterCollection();
  for (let read = 0; read < 300; read++) await app.sql(`select repeat('x', 100000)`);
  expect(heapAfterCollection() - before).toBeLessThan(10e6);
});

serverTest('a plan that was made for an empty table is dropped once the table may have grown', async () => {
  const app = await startApp({}, { start: false, own: true });
  const database = await Database.over(new PostgresAdapter(app.database, app.engine.logger), new Vault());
  onTestFinished(() => database.adapter.close());
  await database.query(
    sql`create table queue (id int primary key, note text) with (autovacuum_enabled = false)`,
  );
  await database.query(sql`vacuum analyze queue`);
  await database.transaction(async (tx) => {
    const find = () => tx.query(sql`select note from queue where id = ${7}`);
    const scans = () => tx.query(sql`select pg_stat_get_xact_numscans('queue'::regclass) as whole`);
    // After five runs PostgreSQL keeps one plan.
    for (let run = 0; run < 10; run++) await find();
    await tx.query(sql`insert into queue select generate_series(1, 5000), 'found'`);
    const later = vi.spyOn(performance, 'now').mockReturnValue(performance.now() + 2000);
    onTestFinished(() => later.mockRestore());
    const before = await scans();
    expect([await find(), await scans()]).toEqual([[{ note: 'found' }], before]);
  });
});

pureTest('a statement that writes a limited number of rows picks them in a materialized CTE', () => {
  const source = new URL('..', import.meta.url);
  const writes = readdirSync(source, { recursive: true })
    .filter((name) => /(?<!\.test)\.ts$/.test(name))
    .flatMap((name) =>
      readFileSync(new URL(name, source), 'utf8')
        .split(/sql`(?=\s*(?:with|update|delete)\s)/)
        .slice(1),
    )
    .map((rest) => rest.split(/`[),;]+\n/)[0])
    .filter((text) => /\b(update (batonflow|\$)|delete from)/.test(text) && /\blimit [$\d]/.test(text));
  expect(writes.length).toBeGreaterThan(2);
  expect(writes.filter((text) => !/as materialized \(.*\blimit /s.test(text))).toEqual([]);
});

serverTest(
  "on the real clock, and whatever a host's sessions have set, work finishes and pages are whole",
  async () => {
    const { database } = await emptyStorage();
    const settings = {
      timezone: 'Asia/Kathmandu',
      default_transaction_isolation: 'serializable',
      bytea_output: 'escape',
      search_path: '',
      intervalstyle: 'iso_8601',
      statement_timeout: '50s',
    };
    const alter = ([name, value]) =>
      `alter database ${new URL(database).pathname.slice(1)} set ${name} = '${value}'`;
    await queryOnce(database, Object.entries(settings).map(alter).join('; '));
    const errors = [];
    const logger = { debug() {}, info() {}, warn() {}, error: (...line) => errors.push(line) };
    const engines = [];
    for (const max of [1, 5]) {
      const { pool } = watchedPool(database, { max });
      const engine = await createEngine({ database: pool, workflows: [steps], logger, pollInterval: 20 });
      onTestFinished(() => engine.close({ grace: 0 }));
      await engine.start();
      engines.push(engine.asSystem('acme').runs);
    }
    const began = Date.now();
    const runIds = await Promise.all(
      Array.from({ length: 20 }, async (_, index) => {
        const { runId } = await engines[index % 2].start('steps', { count: 3 });
        expect(await engines[index % 2].result(runId)).toBe(3);
        return runId;
      }),
    );

    const listed = [];
    let cursor = null;
    do {
      const page = await engines[0].list({ limit: 1, cursor });
      listed.push(...page.items);
      cursor = page.nextCursor;
    } while (cursor);
    expect(listed.map(({ runId }) => runId).sort()).toEqual(runIds.sort());
    expect(Math.abs(listed[0].createdAt - began)).toBeLessThan(10 * minute);
    // A cursor holds milliseconds, so the clock may hold no less.
    const finer = 'select extract(microseconds from batonflow.now_v2())::int % 1000 as microseconds';
    expect(await queryOnce(database, finer)).toEqual([{ microseconds: 0 }]);
    expect(errors).toEqual([]);
  },
);
