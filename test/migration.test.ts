import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { createEngine } from 'batonflow';
import pg from 'pg';
import { test as anyTest, expect, inject, onTestFinished } from 'vitest';
import { registerFaultPoints, setFaultHook } from '../src/core/fault-points.ts';
import { Vault } from '../src/database/encryption/vault.ts';
import { migrate, migrationScript } from '../src/database/migrate.ts';
import { readProgress, recordProgress } from '../src/database/migrate-state.ts';
import { openDatabase } from '../src/database/open.ts';
import { fixtures } from './stored-data/harness.ts';
import { failureOf } from './support/app.ts';
import { startPooler } from './support/pooler.ts';
import { queryOnce } from './support/query.ts';
import { emptyDatabase, pastPooler } from './support/storage.ts';

const test = anyTest.skipIf(!inject('serverUrl'));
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
  const building = `from pg_stat_activity
    where datname = current_database() and query like 'create index concurrently%' and wait_event = 'virtualxid'`;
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
  const { step } = await readProgress({ query: (statement) => queryOnce(url, statement.compile([])) });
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
