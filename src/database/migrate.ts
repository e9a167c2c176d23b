import { BatonflowError, hasCode } from '../core/errors.ts';
import { distributeTables, keepDistributed } from './citus.ts';
import type { Database } from './database.ts';
import { retryWhileLocked, serverErrorOf, wasDenied } from './failures.ts';
import { migrations } from './migrations/index.ts';
import { type Queryable, raw, type Sql, sql, type Transaction } from './sql.ts';

export const latestVersion: number = migrations.length;

// The limits that a role has for everyday statements would cut short a migration, or the wait for another process's.
const setUpLock = [
  sql`set local statement_timeout = 0; set local lock_timeout = 0`,
  sql`select pg_advisory_xact_lock(hashtext('batonflow.setup'))`,
  sql`set local lock_timeout to default`,
];

// The first migration begins with this, which needs the right to create schemas even where the schema exists.
const createSchema = 'create schema if not exists batonflow;';
const createMissingSchema = `do $$ begin
  if to_regnamespace('batonflow') is null then create schema batonflow; end if;
end $$;`;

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

/**
 * Applies the missing migrations, all or none, and returns the version that it found. A database that is up to date
 * needs no right to alter it.
 */
export async function migrate(database: Database): Promise<number> {
  const attempt = async (tx: Transaction): Promise<number> => {
    // While a change waits for its table, every worker's statement waits behind it.
    await tx.query(sql`set local lock_timeout = '500ms'`);
    return applyMigrations(tx);
  };
  return retryWhileLocked(() => withSetupLock(database, attempt), database.fallbacks).catch((error) => {
    if (!hasCode(error, 'run_busy')) throw error;
    throw new BatonflowError(
      'database_unavailable',
      "The migration changed nothing, because a long transaction, such as pg_dump's, holds Batonflow's tables. " +
        'Try again when it has ended.',
    );
  });
}

/** Like `migrate`, in a transaction that holds the set-up lock. */
export async function applyMigrations(tx: Queryable): Promise<number> {
  const applied = await readSchemaVersion(tx);
  try {
    for (const step of stepsFrom(applied)) await tx.query(step);
  } catch (error) {
    if (!wasDenied(error)) throw error;
    throw new BatonflowError(
      'invalid_configuration',
      `This role may not take the schema batonflow from version ${applied} to ${latestVersion} ` +
        `(${serverErrorOf(error).message}). Run batonflow migrate as the role that owns the schema, or have an ` +
        `administrator apply what "batonflow migrate --sql --from ${applied}" prints.`,
      { cause: error },
    );
  }
  await requireGrants(tx);
  return applied;
}

/** Finds at the start what would otherwise fail much later: a table, such as a new one, that the grants left out. */
async function requireGrants(db: Queryable): Promise<void> {
  const tables = await db.query<{ name: string }>(sql`
    select relname as name from pg_class
     where relnamespace = 'batonflow'::regnamespace and relkind = 'r'
       and not has_table_privilege(oid, 'select, insert, update, delete')
     order by 1`);
  if (tables.length > 0) throw lacksGrants(`no right on ${tables.map(({ name }) => name).join(', ')}`);
}

function lacksGrants(reason: string): BatonflowError {
  return new BatonflowError(
    'invalid_configuration',
    `This role may not use the schema batonflow (${reason}). Its owner can run: grant usage on schema batonflow ` +
      'to <role>; grant select, insert, update, delete on all tables in schema batonflow to <role>.',
  );
}

/** What `migrate` would do to a schema of version `applied`, as one transaction that fails on any other. */
export function migrationScript(applied: number): string {
  if (applied > latestVersion) {
    throw new BatonflowError(
      'invalid_argument',
      `This Batonflow knows schema versions only up to ${latestVersion}.`,
    );
  }
  const guard = `do $$ begin
  if (select max(version) from batonflow.migrations) is distinct from ${applied} then
    raise exception 'This script is for schema version ${applied}';
  end if;
end $$;`;
  return [
    `-- Takes Batonflow's schema from version ${applied} to ${latestVersion}.`,
    'begin;',
    ...setUpLock.map((statement) => `${statement.compile([])};`),
    ...(applied > 0 ? [guard] : []),
    ...stepsFrom(applied).map((step) => step.compile([]).trim()),
    'commit;\n',
  ].join('\n');
}

function stepsFrom(applied: number): Sql[] {
  const steps = migrations
    .flatMap((migration, index) => [
      raw(migration.compile([]).replace(createSchema, () => createMissingSchema)),
      raw(`insert into batonflow.migrations (version) values (${index + 1});`),
    ])
    .slice(2 * applied);
  return steps.length > 0 ? [...steps, applied === 0 ? distributeTables : keepDistributed] : [];
}

/** For commands that use a database without migrating it. */
export async function requireLatestSchema(db: Queryable): Promise<void> {
  const applied = await readSchemaVersion(db);
  if (applied === latestVersion) return;
  throw new BatonflowError(
    'invalid_configuration',
    applied === 0
      ? 'Batonflow has never run on this database, so name the one that your workers use, or run batonflow migrate.'
      : `The database has schema version ${applied} and this Batonflow needs ${latestVersion}, so run batonflow migrate.`,
  );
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
