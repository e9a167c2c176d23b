import { BatonflowError } from '../core/errors.ts';
import type { Logger } from '../core/logger.ts';
import { distributeTables, runScript, whileDistributed } from './citus.ts';
import type { Database } from './database.ts';
import { serverErrorOf, wasDenied } from './failures.ts';
import { migrateInUse } from './migrate-in-use.ts';
import {
  isBeingMigrated,
  lacksGrants,
  latestVersion,
  readProgress,
  readSchemaVersion,
  setUpLock,
  switchTo,
  withSetupLock,
} from './migrate-state.ts';
import { migrations } from './migrations/index.ts';
import { createIndex, type Step } from './migrations/steps.ts';
import { join, nothing, type Queryable, raw, type Sql, sql } from './sql.ts';

export { latestVersion, readSchemaVersion, withSetupLock };

// The first migration begins with this, which needs the right to create schemas even where the schema exists.
const createSchema = 'create schema if not exists batonflow;';
const createMissingSchema = `do $$ begin
  if to_regnamespace('batonflow') is null then create schema batonflow; end if;
end $$;`;

/**
 * Applies the missing migrations, and returns the version that it found. It can be interrupted, and repeated. A database
 * that is up to date needs no right to alter it.
 */
export async function migrate(database: Database, logger?: Logger): Promise<number> {
  const began = performance.now();
  const { found, isInUse } = await withSetupLock(database, async (tx) => {
    const found = await readSchemaVersion(tx);
    if (isOutdated(found)) logger?.info({ from: found, to: latestVersion }, 'Migrating the database');
    // No one else writes to a new database or to the embedded one, and one transaction is much faster.
    const isInUse = isOutdated(found) && !database.adapter.embedded;
    if (!isInUse) await applyFrom(tx, found);
    return { found, isInUse };
  });
  if (isInUse) {
    for (let version = found + 1; version <= latestVersion; version++)
      await migrateInUse(database, version, logger).catch((error) => Promise.reject(explained(error, found)));
    await requireGrants(database);
  }
  if (isOutdated(found))
    logger?.info(
      { version: latestVersion, ms: Math.round(performance.now() - began) },
      'The database is migrated',
    );
  return found;
}

/** Like `migrate`, but all within a transaction that holds the set-up lock. Writers wait for it. */
export async function applyMigrations(tx: Queryable): Promise<void> {
  await applyFrom(tx, await readSchemaVersion(tx));
}

async function applyFrom(tx: Queryable, applied: number): Promise<void> {
  try {
    if (isOutdated(applied) && (await readProgress(tx)).step > 0)
      throw new BatonflowError('invalid_configuration', halfDone);
    await runScript(tx, scriptFrom(applied));
  } catch (error) {
    throw explained(error, applied);
  }
  await requireGrants(tx);
}

/** Version 0 is a database with no schema yet. */
function isOutdated(version: number): boolean {
  return version > 0 && version < latestVersion;
}

const halfDone = 'A migration of this database has been begun, so finish it with batonflow migrate.';

function explained(error: unknown, applied: number): unknown {
  if (!wasDenied(error)) return error;
  return new BatonflowError(
    'invalid_configuration',
    `This role may not take the schema batonflow from version ${applied} to ${latestVersion} ` +
      `(${serverErrorOf(error).message}). Run batonflow migrate as the role that owns the schema, or have an ` +
      `administrator apply what "batonflow migrate --sql --from ${applied}" prints.`,
    { cause: error },
  );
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
  if ${isBeingMigrated.compile([])} then
    raise exception '${halfDone}';
  end if;
end $$;`;
  return [
    `-- Takes Batonflow's schema from version ${applied} to ${latestVersion}.`,
    'begin;',
    ...setUpLock.map((statement) => `${statement.compile([])};`),
    ...(applied > 0 ? [guard] : []),
    scriptFrom(applied).compile([]).trim(),
    'commit;\n',
  ].join('\n');
}

/** The migrations after `applied`, for one transaction. */
function scriptFrom(applied: number): Sql {
  if (applied === latestVersion) return nothing;
  const missing = migrations
    .map((steps, index) => join([...steps.map(beforeSwitch), switchTo(index + 1).statements], '\n'))
    .slice(applied);
  const text = join(missing, '\n').compile([]);
  if (applied > 0) return whileDistributed(raw(text));
  return join([raw(text.replace(createSchema, () => createMissingSchema)), distributeTables], '\n');
}

function beforeSwitch(step: Step): Sql | false {
  if (step.kind === 'index') return createIndex(step);
  if (step.kind === 'backfill') return step.statement(sql`true`);
  return step.kind === 'prepare' && !step.onlyInUse && step.statements;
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
