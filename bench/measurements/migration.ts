import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { setTimeout as delay } from 'node:timers/promises';
import pg from 'pg';
import { type Setup, scaled } from '../setup.ts';
import { percentile } from '../statistics.ts';
import { engineOn, silent } from '../systems/batonflow.ts';

export interface MigrationReading {
  /** How many runs there are, and as many tasks. */
  rows: number;
  ms: number;
  writes: number;
  p99Ms: number;
  longestMs: number;
}

const writerCount = 4;
const pauseMs = 10;

// This file runs from bench/dist/bench/measurements.
const stored = (name: string): string =>
  readFileSync(new URL(`../../../../test/stored-data/0.1.0/${name}.sql`, import.meta.url), 'utf8');

/** The ids and the tenant of copy `n`. Ids rise with time, as real ones do. */
const idOf = (kind: number): string => `('0000000${kind}' || lpad(to_hex(n), 24, '0'))::uuid`;
const tenantOf = `'tenant-' || n % 100`;

/** A statement that copies rows of 0.1.0, once for each number `n` from $1 to $2. One in ten is open. */
async function copying(
  db: pg.Client,
  table: string,
  open: string,
  changes: Record<string, string>,
): Promise<string> {
  const { rows } = await db.query<{ name: string }>(
    `select column_name as name from information_schema.columns
      where table_schema = 'batonflow' and table_name = $1 and is_generated = 'NEVER'`,
    [table],
  );
  await db.query(`
    create table public.${table} as
    (select *, true as is_open from batonflow.${table} where status = '${open}' limit 1) union all
    (select *, false from batonflow.${table} where status = 'completed' limit 1)`);
  return `insert into batonflow.${table} (${rows.map(({ name }) => `"${name}"`)})
          select ${rows.map(({ name }) => changes[name] ?? `t."${name}"`)}
            from generate_series($1::int, $2::int) n join public.${table} t on t.is_open = (n / 100 % 10 = 0)`;
}

export async function measure(setup: Setup): Promise<MigrationReading> {
  const rows = scaled(setup, 1_000_000);
  const clients = Array.from({ length: writerCount + 1 }, () => new pg.Client(setup.databaseUrl));
  await Promise.all(clients.map((client) => client.connect()));
  const [db, ...writers] = clients as [pg.Client, ...pg.Client[]];
  await db.query(stored('schema') + stored('plain'));
  // The stored tasks are all open.
  await db.query(`
    update batonflow.workflow_tasks
       set status = 'completed', completed_by = claimed_by, completed_at = claimed_at, outcome = 'completed',
           response_data = '{"json":{}}', alarms = '[]', alarm_at = null
     where status = 'claimed'`);
  const createdAt = `t.created_at + n * interval '1 second'`;
  const copyRuns = await copying(db, 'runs', 'running', {
    tenant: tenantOf,
    run_id: idOf(1),
    title: `'Invoice ' || n || ' from supplier ' || n % 997`,
    key: `'invoice-' || n`,
    idempotency_key: 'null',
    started_by: `'person-' || n % 5000`,
    created_at: createdAt,
  });
  const copyTasks = await copying(db, 'workflow_tasks', 'pending', {
    tenant: tenantOf,
    task_id: idOf(2),
    execution_id: idOf(1),
    created_at: createdAt,
    updated_at: createdAt,
  });
  await Promise.all([db.query(copyRuns, [1, rows]), writers[0]?.query(copyTasks, [1, rows])]);
  await db.query('vacuum analyze batonflow.runs, batonflow.workflow_tasks');
  assert.ok((await db.query('select count(*)::int from batonflow.workflow_tasks')).rows[0].count >= rows);

  const times: number[] = [];
  let next = rows;
  /** Adds a run with its task, and changes an earlier pair, until the migration shuts it out as it does 0.1.0. */
  const write = async (client: pg.Client): Promise<void> => {
    for (let isShutOut = false; !isShutOut; await delay(pauseMs)) {
      const [n, earlier, began] = [++next, Math.ceil(Math.random() * rows), performance.now()];
      const change = (table: string, column: string, kind: number): Promise<unknown> =>
        client.query(
          `update batonflow.${table} set revision = revision + 1, updated_at = batonflow.now()
             from (select $1::int as n) copy where tenant = ${tenantOf} and ${column} = ${idOf(kind)}`,
          [earlier],
        );
      try {
        await client.query('begin');
        await change('runs', 'run_id', 1);
        await client.query(copyRuns, [n, n]);
        await change('workflow_tasks', 'task_id', 2);
        await client.query(copyTasks, [n, n]);
        await client.query('commit');
      } catch (error) {
        if ((error as pg.DatabaseError).code !== '25006') throw error;
        await client.query('rollback');
        isShutOut = true;
      }
      times.push(performance.now() - began);
    }
  };
  const began = performance.now();
  const [engine] = await Promise.all([engineOn(setup, { logger: silent }), ...writers.map(write)]);
  const ms = performance.now() - began;
  await Promise.all([engine.close(), ...clients.map((client) => client.end())]);
  return { rows, ms, writes: times.length, p99Ms: percentile(times, 99), longestMs: percentile(times, 100) };
}
