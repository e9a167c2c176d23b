import { groupBy } from '../../core/collections.ts';
import type { Database } from '../../database/database.ts';
import { type Sql, sql } from '../../database/sql.ts';
import { findDueTenants, isNoneOf, type QueuedWork } from '../../database/tenant-queue.ts';
import type { FileKey } from './attachment.ts';
import { isStillNeeded, matchesFile } from './rows.ts';
import { type DiscardedFile, deleteContent, deleteRows, type StoreDependencies } from './store.ts';

const maxDiscarded = 500;

/** Discards some of the files that no answer kept. Returns true if more may be left. */
export async function discardUnkeptFiles(database: Database): Promise<boolean> {
  // This query takes no lock, so it may span shards.
  const unkept = await database.query<FileKey>(sql`
    select a.tenant, a.attachment_id as "attachmentId" from batonflow.task_attachments a
     where a.status = 'stored' and not ${isStillNeeded}
     limit ${maxDiscarded}`);
  let discarded = 0;
  for (const [tenant, files] of groupBy(unkept, (file) => file.tenant)) {
    const ids = files.map(({ attachmentId }) => attachmentId);
    // A closed task never opens again, and its files were kept in the commit that closed it, or earlier.
    const isUnkept = sql`a.attachment_id = any(${ids}::uuid[]) and a.status = 'stored'`;
    discarded += await discardIfFree(database, tenant, isUnkept, sql`batonflow.now()`);
  }
  return discarded > 0 && unkept.length === maxDiscarded;
}

interface Removal {
  file: DiscardedFile;
  outcome: 'deleted' | 'failed' | 'taken';
}

/** Removes broken uploads and discarded files. A store that hangs for one tenant delays no other's. */
export function removingFiles(deps: StoreDependencies): QueuedWork<Removal> {
  const { database, attachments } = deps;
  const andReachable = sql`and (not outside or ${attachments.store !== undefined})`;
  return {
    name: 'removing files',
    pageSize: 8,
    maxUnderWay: 8,
    findTenants: () => findDueTenants(database, sql`batonflow.task_attachments`, sql`sweep_at`, andReachable),
    async read(tenant, except, limit) {
      const due = await database.query<DiscardedFile>(sql`
        select tenant, attachment_id as "attachmentId", outside from batonflow.task_attachments
         where tenant = ${tenant} and sweep_at <= batonflow.now() ${andReachable}
           and ${isNoneOf(sql`attachment_id`, except)}
         order by sweep_at limit ${limit}`);
      return due.map((file) => ({ key: file.attachmentId, prepare: () => remove(deps, file) }));
    },
    async commit(_tenant, removals) {
      for (const { file, outcome } of removals) if (outcome === 'deleted') await deleteRows(deps, file);
      return removals.filter(({ outcome }) => outcome === 'taken').map(({ file }) => file.attachmentId);
    },
  };
}

async function remove(deps: StoreDependencies, file: DiscardedFile): Promise<Removal> {
  const { database } = deps;
  const { tenant, attachmentId } = file;
  // The later time keeps other workers away, and is when a file that cannot be removed is tried again.
  const isDue = sql`${matchesFile(file)} and a.sweep_at <= batonflow.now()`;
  if ((await discardIfFree(database, tenant, isDue, sql`batonflow.now() + interval '5 minutes'`)) === 0)
    return { file, outcome: 'taken' };
  try {
    await deleteContent(deps, file);
    return { file, outcome: 'deleted' };
  } catch (err) {
    database.fallbacks.warn('file_not_removed', { err, tenant, attachmentId }, 'A file could not be removed');
    return { file, outcome: 'failed' };
  }
}

/** Returns the number of the files `a` that it discarded. */
async function discardIfFree(
  database: Database,
  tenant: string,
  condition: Sql,
  sweepAt: Sql,
): Promise<number> {
  const discarded = await database.query(sql`
    with free as materialized (
      select a.attachment_id from batonflow.task_attachments a
       where a.tenant = ${tenant} and ${condition}
         for update skip locked)
    update batonflow.task_attachments a set status = 'discarded', sweep_at = ${sweepAt}
      from free
     where a.tenant = ${tenant} and a.attachment_id = free.attachment_id
    returning 1`);
  return discarded.length;
}
