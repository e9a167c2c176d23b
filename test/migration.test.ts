import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { createEngine } from 'batonflow';
import pg from 'pg';
import { test as anyTest, expect, inject, onTestFinished } from 'vitest';
import { registerFaultPoints, setFaultHook } from '../src/core/fault-points.ts';
import { Vault } from '../src/database/encryption/vault.ts';
import { migrate, migrationScript } from '../src/database/migrate.ts';
import { readProgress, recordProgress } from '../src/database/migrate-state.ts';
import { migrations } from '../src/database/migrations/index.ts';
import { createIndex } from '../src/database/migrations/steps.ts';
import { openDatabase } from '../src/database/open.ts';
import { fixtures } from './stored-data/harness.ts';
import { failureOf } from './support/app.ts';
import { long } from './support/long.ts';
import { startPooler } from './support/pooler.ts';
import { cli, startProcess } from './support/processes.ts';
import { queryOnce } from './support/query.ts';
import { emptyDatabase, pastPooler } from './support/storage.ts';

const test = anyTest.skipIf(!inject('serverUrl'));
const longTest = long ? test : () => {};
const quiet = { debug() {}, info() {}, warn() {}, error() {} };

/** Starts runs as the first release does, which on its fast path reads no clock. */
const oldStarts = (tenant, count) => `
  insert into batonflow.runs (tenant, run_id, workflow_id, version, source, requires, title, input, input_checked, actor,
                              updated_at, created_at)
  select $tenant$${tenant}$tenant$, id::uuid, 'order', 1, 'code', 'order@1', 'Oak desk', '{}', true, '{}', '2030-01-01', '2030-01-01'
    from (select md5(random()::text) as id from generate_series(1, ${count})) ids`;

async function firstRelease() {
  const url = await emptyDatabase();
  await queryOnce(url, readFileSync(join(fixtures, '0.1.0/schema.sql'), 'utf8'));
  return url;
}

async function connect(url) {
  const client = new pg.Client(url).on('error', () => {});
  await client.connect();
  onTestFinished(() => client.end());
  return client;
}

const schemaOf = (url) =>
  queryOnce(
    url,
    `select concat_ws(' ', table_name, ordinal_position, column_name, data_type, is_nullable, column_default) as line
       from information_schema.columns where table_schema = 'batonflow'
      union all
     select concat_ws(' ', relname, reloptions, pg_get_indexdef(indexrelid), indisvalid, obj_description(oid, 'pg_class'))
       from pg_class left join pg_index on indexrelid = oid where relnamespace = 'batonflow'::regnamespace
      union all
     select conname || pg_get_constraintdef(oid) from pg_constraint
      where connamespace = 'batonflow'::regnamespace and conname !~ '_[0-9]{6}$'
      union all
     select pg_get_functiondef(oid) from pg_proc where pronamespace = 'batonflow'::regnamespace
      order by 1`,
  );

const building = `from pg_stat_activity
  where datname = current_database() and query like 'create index concurrently%' and wait_event = 'virtualxid'`;

const progressOf = (url) => readProgress({ query: (statement) => queryOnce(url, statement.compile([])) });

test('a migration that is interrupted around every commit ends with the schema of a new database', async () => {
  const [url, fresh] = await Promise.all([firstRelease(), emptyDatabase()]);
  await queryOnce(fresh, migrationScript(0));
  // The batches end within a tenant and across two, and one of them at an id that could end its quotes.
  await queryOnce(url, `${oldStarts(`a'$$\\`, 4100)}; ${oldStarts('b', 10)}; ${oldStarts('erased', 10)}`);
  const database = await openDatabase({ database: url }, new Vault(), quiet, async () => {});
  onTestFinished(() => database.adapter.close());
  registerFaultPoints(database, database);
  const old = await connect(url);

  // An attempt's first transaction only reads the version. Its second dies before its commit, and in the next after it.
  let interruptions = 0;
  for (let point = 'database.beforeCommit'; ; interruptions++) {
    let seen = 0;
    setFaultHook(database, (reached) => {
      if (reached === point && ++seen === 2) throw new Error('Killed');
    });
    if (await migrate(database).catch((error) => void expect(error.message).toBe('Killed'))) break;
    point = point === 'database.beforeCommit' ? 'database.afterCommit' : 'database.beforeCommit';
    const { claimedAt, ...progress } = await readProgress(database);
    if (!claimedAt) continue;
    // It died between claiming an index and building it. The claim runs out, and the next attempt builds it.
    await database.query(recordProgress(progress));
    seen = -1;
    point = 'database.beforeCommit';
    await expect(migrate(database)).rejects.toThrow('Killed');
    await database.query(recordProgress(progress));

    // The first release goes on working.
    await old.query(oldStarts('meanwhile', 1));
    if ((await old.query(`select from pg_class where relname = 'run_texts_by_trigram'`)).rowCount > 0)
      await old.query(`delete from batonflow.runs where tenant = 'erased' and created_at < '2040-01-01'`);
  }

  expect(interruptions).toBeGreaterThan(100);
  expect(await schemaOf(url)).toEqual(await schemaOf(fresh));
  const count = async (rows) =>
    (await old.query(`select count(*)::int from batonflow.${rows}`)).rows[0].count;
  expect(await count('runs where not text_indexed')).toBeGreaterThan(0);
  expect(await count('run_texts')).toBe(await count('runs where text_indexed'));
  expect(await count(`run_texts where tenant = 'erased'`)).toBe(0);
  expect(await count('runs where format <> 1')).toBe(0);
});

test('old processes write while an index is built and cut off, and are shut out once new ones have finished', async () => {
  const given = await firstRelease();
  const url = pastPooler(given) || given;
  const [old, dump] = [await connect(url), await connect(url)];
  await old.query(oldStarts('acme', 5));
  const claim = {
    name: 'claim',
    text: `select from batonflow.outbox where tenant = $1 and available_at <= batonflow.now() for update skip locked`,
    values: ['acme'],
  };

  // A build waits for this snapshot.
  await dump.query('begin isolation level repeatable read; select 1');
  const cutOff = failureOf(createEngine({ database: url, logger: quiet }));
  await expect.poll(async () => (await old.query(`select ${building}`)).rowCount).toBe(1);
  await old.query(oldStarts('acme', 5));
  for (let times = 0; times < 7; times++) await old.query(claim);
  await old.query(`select pg_terminate_backend(pid) ${building}`);
  expect(await cutOff).toMatchObject({ code: 'database_unavailable' });
  await dump.query('commit');
  const invalid = 'select from pg_index where not indisvalid';
  expect(await queryOnce(url, invalid)).toHaveLength(1);
  await expect(queryOnce(url, migrationScript(1))).rejects.toThrow('finish it with batonflow migrate');
  // The claim on the index runs out.
  const { step } = await progressOf(url);
  await queryOnce(url, recordProgress({ step }).compile([]));

  const { pgbouncer } = inject('programs');
  const isOwnServer = pgbouncer && !process.env.TEST_DATABASE_URL;
  const pooler = isOwnServer ? await startPooler(pgbouncer, new URL(url).port, 3) : undefined;
  onTestFinished(() => pooler?.remove());
  const database = pooler ? Object.assign(new URL(url), { port: new URL(pooler.url).port }).href : given;
  const lines = [];
  const logger = { ...quiet, info: (_fields, message) => lines.push(message) };
  const engines = await Promise.all([1, 2, 3].map(() => createEngine({ database, logger })));
  const found = await engines[0].asSystem('acme').runs.list({ search: 'oak' });
  await Promise.all(engines.map((engine) => engine.close()));
  expect(found.items).toHaveLength(10);
  expect(await queryOnce(url, invalid)).toEqual([]);
  expect(lines).toEqual(expect.arrayContaining(['Migrating the database', 'The database is migrated']));

  // That release takes this code for an outage, and so fails no run and uses up no attempt.
  const refusal = { code: '25006', message: expect.stringContaining('start it with Batonflow 0.2.0') };
  expect(await failureOf(old.query(claim))).toMatchObject(refusal);
  expect(await failureOf(old.query(oldStarts('acme', 1)))).toMatchObject(refusal);
});

test('each step names the tables that it locks against autovacuum', async ({ skip }) => {
  skip(inject('hasCitus'), 'The steps are run here without what Citus needs');
  const client = await connect(await firstRelease());
  const tables = async (condition) => {
    const { rows } = await client.query(`
      select distinct relname from pg_class where relnamespace = 'batonflow'::regnamespace and relkind = 'r' and ${condition}`);
    return rows.map(({ relname }) => relname);
  };
  const isLocked = `oid in (select coalesce(indrelid, relation) from pg_locks left join pg_index on indexrelid = relation
    where pid = pg_backend_pid() and mode not in ('AccessShareLock', 'RowShareLock', 'RowExclusiveLock'))`;
  const atSwitch = ({ kind }) => Number(kind === 'switch');
  for (const step of migrations[1].toSorted((a, b) => atSwitch(a) - atSwitch(b))) {
    if (step.kind === 'index') await client.query(createIndex(step).compile([]));
    if (!step.statements) continue;
    const existing = await tables('true');
    await client.query(`begin; ${step.statements.compile([])}`);
    const locked = (await tables(isLocked)).filter((table) => existing.includes(table));
    await client.query('commit');
    expect(locked.sort(), step.statements.compile([])).toEqual(step.tables.toSorted());
  }
});

async function directFirstRelease() {
  const given = await firstRelease();
  return pastPooler(given) || given;
}

longTest(
  'a migrating process can be killed at any moment, even while its index is being built',
  async () => {
    const [url, fresh] = await Promise.all([directFirstRelease(), emptyDatabase()]);
    await queryOnce(fresh, migrationScript(0));
    await queryOnce(url, oldStarts('acme', 10_000));
    const dump = await connect(url);
    const start = () => startProcess(process.execPath, [cli, 'migrate'], { env: { DATABASE_URL: url } });
    const builders = () => queryOnce(url, `select pid ${building}`);

    // The server goes on with the build, and the next process neither drops the index nor begins another.
    await dump.query('begin isolation level repeatable read; select 1');
    const first = start();
    await expect.poll(builders, { timeout: 60_000 }).toHaveLength(1);
    const orphans = await builders();
    await first.kill();
    let migrating = start();
    await migrating.printed(/building the index/);
    expect(await builders()).toEqual(orphans);
    await dump.query('commit');

    const isDone = async () =>
      (await dump.query('select from batonflow.migrations where version = 2')).rowCount > 0;
    let kills = 0;
    for (let last = await progressOf(url); !(await isDone()); ) {
      const progress = await progressOf(url);
      if (progress.step < last.step + 12 && (progress.batches ?? 0) < (last.batches ?? 0) + 2) continue;
      await migrating.kill();
      [last, migrating, kills] = [progress, start(), kills + 1];
    }
    expect(await migrating.exited).toMatchObject({ code: 0 });
    expect(kills).toBeGreaterThan(3);
    expect(await schemaOf(url)).toEqual(await schemaOf(fresh));
    expect(await queryOnce(url, 'select count(*)::int from batonflow.run_texts')).toEqual([
      { count: 10_000 },
    ]);
  },
  300_000,
);

longTest(
  'a migration gives up on a table that stays locked, lets writers by meanwhile, and can be repeated',
  async () => {
    const url = await directFirstRelease();
    const [old, dump] = [await connect(url), await connect(url)];
    await dump.query('begin; lock table batonflow.runs in access share mode');
    const began = performance.now();
    let isMigrating = true;
    const failing = failureOf(createEngine({ database: url, logger: quiet })).finally(
      () => (isMigrating = false),
    );
    await old.query(`set lock_timeout = '10s'`);
    while (isMigrating) await old.query(`${oldStarts('acme', 1)}; select pg_sleep(0.1)`);
    expect(await failing).toMatchObject({
      code: 'database_unavailable',
      message: expect.stringContaining('pg_dump'),
    });
    expect(performance.now() - began).toBeGreaterThan(30_000);
    await dump.query('commit');
    await (await createEngine({ database: url, logger: quiet })).close();
  },
  300_000,
);

longTest(
  "an index's build outlasts the statement_timeout, and the host's pool keeps that limit",
  async () => {
    const url = await directFirstRelease();
    const dump = await connect(url);
    await dump.query(`alter role current_user in database ${dump.database} set statement_timeout = '2s'`);
    await dump.query('begin isolation level repeatable read; select 1');
    const hasOutlasted = async () =>
      (await queryOnce(url, `select ${building} and query_start < now() - interval '3s'`)).length > 0;

    // Behind a pooler the session is not ours to change.
    const { pgbouncer } = inject('programs');
    if (pgbouncer && !process.env.TEST_DATABASE_URL) {
      const pooler = await startPooler(pgbouncer, new URL(url).port, 3);
      onTestFinished(() => pooler.remove());
      const database = Object.assign(new URL(url), { port: new URL(pooler.url).port }).href;
      expect(await failureOf(createEngine({ database, logger: quiet }))).toMatchObject({
        code: 'database_unavailable',
        message: expect.stringContaining('on a direct connection'),
      });
    }

    const pool = new pg.Pool({ connectionString: url, max: 2 });
    onTestFinished(() => pool.end());
    const opening = createEngine({ database: pool, logger: quiet });
    await expect.poll(hasOutlasted, { timeout: 60_000 }).toBe(true);
    await dump.query('commit');
    await (await opening).close();
    const limits = await Promise.all([1, 2].map(() => pool.query('show statement_timeout')));
    expect(limits.flatMap(({ rows }) => rows)).toEqual(Array(2).fill({ statement_timeout: '2s' }));
    expect(await queryOnce(url, 'select from pg_index where not indisvalid')).toEqual([]);
  },
  300_000,
);
