// How far a database has been migrated, and the lock under which that changes.

import { BatonflowError } from '../core/errors.ts';
import type { Database } from './database.ts';
import { serverErrorOf, wasDenied } from './failures.ts';
import { migrations } from './migrations/index.ts';
import type { Change } from './migrations/steps.ts';
import { join, type Queryable, raw, type Sql, sql, type Transaction } from './sql.ts';

export const latestVersion: number = migrations.length;

// The limits that a role has for everyday statements would cut short a migration, or the wait for another process's.
export const setUpLock: Sql[] = [
  sql`set local statement_timeout = 0; set local lock_timeout = 0`,
  sql`select pg_advisory_xact_lock(hashtext('batonflow.setup'))`,
  sql`set local lock_timeout to default`,
];

/** Runs `work` while no other process sets the database up. The lock ends with the transaction, as poolers need. */
export function withSetupLock<Result>(
  database: Database,
  work: (tx: Transaction) => Promise<Result>,
): Promise<Result> {
  return database.transaction(async (tx) => {
    for (const statement of setUpLock) await tx.query(statement);
    return work(tx);
  });
}

/** The schema's version, which is 0 before any migration. Throws for the schema of a later Batonflow. */
export async function readSchemaVersion(db: Queryable): Promise<number> {
  const tables = await db.query(
    sql`select from pg_tables where schemaname = 'batonflow' and tablename = 'migrations'`,
  );
  if (tables.length === 0) return 0;
  const [row] = await db
    .query<{ version: number }>(sql`select max(version) as version from batonflow.migrations`)
    .catch((error) => Promise.reject(wasDenied(error) ? lacksGrants(serverErrorOf(error).message) : error));
  const applied = row?.version ?? 0;
  if (applied <= latestVersion) return applied;
  throw new BatonflowError(
    'schema_too_new',
    `The database has schema version ${applied}, and this Batonflow knows only up to ` +
      `${latestVersion}. Upgrade the batonflow package.`,
  );
}

export function lacksGrants(reason: string): BatonflowError {
  return new BatonflowError(
    'invalid_configuration',
    `This role may not use the schema batonflow (${reason}). Its owner can run: grant usage on schema batonflow ` +
      'to <role>; grant select, insert, update, delete on all tables in schema batonflow to <role>.',
  );
}

/** Where a migration stands that has been begun. */
export interface Progress {
  /** How many of the steps before the switch are done. */
  step: number;
  /** The last run that a backfill has been through, and how many batches that took. */
  after?: [tenant: string, runId: string];
  batches?: number;
  /** When a process set out to build an index. */
  claimedAt?: number;
}

// It is kept as a comment. That commits with the step, needs no grant, and adds no table that an older process would
// distribute or move.
const mark = 'Being migrated: ';
export const isBeingMigrated: Sql = raw(
  `starts_with(obj_description('batonflow.migrations'::regclass, 'pg_class'), '${mark}')`,
);

export async function readProgress(db: Queryable): Promise<Progress> {
  const [row] = await db.query<{ text: string }>(
    sql`select obj_description('batonflow.migrations'::regclass, 'pg_class') as text where ${isBeingMigrated}`,
  );
  return row ? JSON.parse(row.text.slice(mark.length)) : { step: 0 };
}

export function recordProgress(progress: Progress): Sql {
  // A comment takes no parameter, and a tenant's id may hold anything. With no "$" in it, it cannot end its quotes.
  const text = JSON.stringify(progress).replaceAll('$', '\\u0024');
  return raw(`comment on table batonflow.migrations is $$${mark}${text}$$`);
}

/** The end of a migration. From its commit on the schema has this version, and older processes are shut out. */
export function switchTo(version: number): Change {
  const steps = (migrations[version - 1] ?? []).filter((step) => step.kind === 'switch');
  const record = raw(`insert into batonflow.migrations (version) values (${version});`);
  const clearProgress = sql`comment on table batonflow.migrations is null;`;
  return {
    tables: [...new Set(steps.flatMap(({ tables }) => tables))],
    statements: join([...steps.map(({ statements }) => statements), record, clearProgress], '\n'),
  };
}
