import { BatonflowError } from '../core/errors.ts';
import type { Database } from './database.ts';
import { apiKeysSchema } from './migrations/001-api-keys.ts';
import { attachmentsSchema } from './migrations/001-attachments.ts';
import { calendarsSchema } from './migrations/001-calendars.ts';
import { channelsSchema } from './migrations/001-channels.ts';
import { collaborationSchema } from './migrations/001-collaboration.ts';
import { definitionsSchema } from './migrations/001-definitions.ts';
import { encryptionSchema } from './migrations/001-encryption.ts';
import { initialSchema } from './migrations/001-initial.ts';
import { retentionSchema } from './migrations/001-retention.ts';
import { schedulesSchema } from './migrations/001-schedules.ts';
import { tasksSchema } from './migrations/001-tasks.ts';
import { type Sql, sql } from './sql.ts';
import type { Queryable, Transaction } from './types.ts';

const migrations: Sql[] = [
  sql`${initialSchema} ${definitionsSchema} ${tasksSchema} ${calendarsSchema} ${attachmentsSchema}
      ${collaborationSchema} ${schedulesSchema} ${retentionSchema} ${encryptionSchema} ${channelsSchema} ${apiKeysSchema}`,
];

/** Runs `work` while no other process sets the database up. The lock ends with the transaction, as poolers need. */
export function exclusively<Result>(
  database: Database,
  work: (tx: Transaction) => Promise<Result>,
): Promise<Result> {
  return database.transaction(async (tx) => {
    await tx.query(sql`select pg_advisory_xact_lock(hashtext('batonflow.setup'))`);
    return work(tx);
  });
}

/** Applies the missing migrations, all or none. A database that is up to date needs no right to alter it. */
export function migrate(database: Database): Promise<void> {
  return exclusively(database, async (tx) => {
    const applied = await knownVersion(tx);
    for (const [index, migration] of migrations.entries()) {
      if (index < applied) continue;
      await tx.query(migration);
      await tx.query(sql`insert into batonflow.migrations (version) values (${index + 1})`);
    }
  });
}

/** The schema's version, which is 0 before any migration. One from a later Batonflow is refused. */
export async function knownVersion(db: Queryable): Promise<number> {
  const applied = await appliedVersion(db);
  if (applied <= migrations.length) return applied;
  throw new BatonflowError(
    'schema_too_new',
    `The database has schema version ${applied}, and this Batonflow knows only up to ` +
      `${migrations.length}. Upgrade the batonflow package.`,
  );
}

async function appliedVersion(tx: Queryable): Promise<number> {
  const tables = await tx.query(
    sql`select from pg_tables where schemaname = 'batonflow' and tablename = 'migrations'`,
  );
  if (tables.length === 0) return 0;
  const [row] = await tx.query<{ version: number }>(
    sql`select max(version) as version from batonflow.migrations`,
  );
  return row?.version ?? 0;
}
