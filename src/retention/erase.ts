import { setTimeout as delay } from 'node:timers/promises';
import { BatonflowError } from '../core/errors.ts';
import { check, idSchema } from '../core/validation.ts';
import { changeTopics } from '../database/change-hints.ts';
import { findsRow, join, type Queryable, type Sql, sql } from '../database/sql.ts';
import type { Wakeups } from '../database/wakeups.ts';
import { forgetTaker } from '../outbox/permits.ts';
import { terminateOpenRuns } from '../runs/storage/runs-table.ts';
import { type DiscardedFile, removeFile, type StoreDependencies } from '../tasks/attachments/store.ts';
import {
  deleteRows,
  deleteTasks,
  hasRun,
  kinds,
  maxRows,
  nameOf,
  type RecordKind,
  type TenantTable,
  tables,
  taskParts,
} from './tables.ts';

/** How many rows were removed, by kind. */
export type Erased = Record<RecordKind, number>;

const maxRounds = 600;
const pauseMs = 50;
const maxFiles = 50;

/** These are erased in steps of their own. The rest follow the runs, each before the rows that it refers to. */
const erasedSeparately: readonly RecordKind[] = [
  'attachment',
  'attachmentChunk',
  'schedule',
  'requestDraft',
  'outboxEntry',
  'task',
  ...taskParts,
  'run',
];

/**
 * Removes every row of the tenant, and returns once one snapshot shows none. It skips locked rows and comes
 * back for them, so that it never holds up a batch which other tenants share. It may be repeated at any point.
 */
export async function eraseTenant(
  deps: StoreDependencies & { wakeups: Wakeups },
  tenant: string,
): Promise<Erased> {
  const { database, wakeups } = deps;
  check(idSchema, tenant, 'invalid_argument', 'The tenant');
  database.refuseReentry('engine.eraseTenant');
  const erased = Object.fromEntries(kinds.map((kind) => [kind, 0])) as Erased;
  for (let round = 0; round < maxRounds; round++) {
    await eraseUnlockedRows(deps, tenant, erased);
    wakeups.announce('runs-settled');
    // Its runs may have held places that other tenants wait for.
    wakeups.announce('limits-changed');
    wakeups.announce(changeTopics.everyone(tenant));
    if (!(await hasRows(database, tenant))) return erased;
    database.fallbacks.count('erasure_repeated');
    await delay(pauseMs);
  }
  throw new BatonflowError(
    'run_busy',
    `Tenant ${JSON.stringify(tenant)} is partly erased: another transaction holds some of its rows, or new ones ` +
      'keep coming. Stop whatever acts for the tenant, and erase it again.',
  );
}

/** Rows that cause more work are deleted first. A run is deleted before its parts, so that no one reads it with parts missing. */
async function eraseUnlockedRows(deps: StoreDependencies, tenant: string, erased: Erased): Promise<void> {
  const { database } = deps;
  const drain = async (kind: RecordKind, condition: Sql = sql`true`): Promise<void> => {
    for (;;) {
      const { count, hasMore } = await database.write(undefined, (tx) =>
        deleteRows(tx, tables[kind], tenant, condition, 'skip'),
      );
      erased[kind] += count;
      if (!hasMore) return;
    }
  };

  await drain('schedule');
  // Before their runs end, or the sweep would take the drafts of amendments and they would go uncounted.
  await drain('requestDraft');
  let after: string | undefined;
  do after = await database.write(undefined, (tx) => terminateOpenRuns(tx, tenant, after, maxRows));
  while (after);
  await drain('outboxEntry');
  await database.write(undefined, (tx) => forgetTaker(tx, tenant));
  // Before their tasks, or the sweep would take them for orphans and they would go uncounted.
  await eraseFiles(deps, tenant, erased);
  for (;;) {
    const deleted = await database.write(undefined, (tx) => deleteTasks(tx, tenant, sql`true`));
    if (!deleted.task) break;
    for (const kind of kinds) erased[kind] += deleted[kind] ?? 0;
  }
  await drain('run', sql`t.ended_at is not null`);
  for (const kind of kinds.filter((each) => !erasedSeparately.includes(each)).reverse()) {
    const { runColumn }: TenantTable = tables[kind];
    await drain(kind, runColumn === undefined ? undefined : sql`not ${hasRun(tenant, runColumn)}`);
  }
}

/** One statement, so that no row can move from a table not yet read to one already read. */
async function hasRows(db: Queryable, tenant: string): Promise<boolean> {
  const probes = kinds.map(
    (kind) => sql`exists (select from ${nameOf(tables[kind])} where tenant = ${tenant})`,
  );
  return findsRow(db, sql`select where ${join(probes, ' or ')}`);
}

/** Removes the tenant's files that are not locked, with content that may be outside the database, and counts them in `erased`. */
async function eraseFiles(deps: StoreDependencies, tenant: string, erased: Erased): Promise<void> {
  let files: DiscardedFile[];
  do {
    files = await deps.database.query<DiscardedFile>(sql`
      with free as materialized (
        select attachment_id from batonflow.task_attachments
         where tenant = ${tenant}
         limit ${maxFiles}
           for update skip locked)
      update batonflow.task_attachments a set status = 'discarded', sweep_at = batonflow.now_v2() + interval '5 minutes'
        from free
       where a.tenant = ${tenant} and a.attachment_id = free.attachment_id
      returning a.tenant, a.attachment_id as "attachmentId", a.outside`);
    for (const file of files) {
      const removed = await removeFile(deps, file);
      erased.attachment += removed.files;
      erased.attachmentChunk += removed.chunks;
    }
  } while (files.length === maxFiles);
}
