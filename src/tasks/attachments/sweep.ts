import { createHash } from 'node:crypto';
import { groupBy } from '../../core/collections.ts';
import { hasCode } from '../../core/errors.ts';
import { nowPlus } from '../../database/clock.ts';
import type { Database } from '../../database/database.ts';
import { type Sql, sql } from '../../database/sql.ts';
import { findDueTenants, isNoneOf, type QueuedWork } from '../../database/tenant-queue.ts';
import type { FileKey } from './attachment.ts';
import { isStillNeeded, matchesFile, type StoredFile } from './rows.ts';
import {
  type DiscardedFile,
  deleteContent,
  deleteRows,
  readContent,
  type StoreDependencies,
} from './store.ts';

const maxDiscarded = 500;

/** Discards some of the files that no answer or request kept. Returns true if more may be left. */
export async function discardUnkeptFiles(database: Database): Promise<boolean> {
  // This query takes no lock, so it may span shards.
  const unkept = await database.search<FileKey>(sql`
    select a.tenant, a.attachment_id as "attachmentId" from batonflow.task_attachments a
     where a.status = 'stored' and not ${isStillNeeded()}
     limit ${maxDiscarded}`);
  let discarded = 0;
  for (const [tenant, files] of groupBy(unkept, (file) => file.tenant)) {
    const ids = files.map(({ attachmentId }) => attachmentId);
    // A closed task never opens again, and its files were kept in the commit that closed it, or earlier.
    const isUnkept = sql`a.attachment_id = any(${ids}::uuid[]) and a.status = 'stored'
      and (a.needed_until > batonflow.now_v2()) is not true`;
    discarded += await updateIfFree(
      database,
      tenant,
      isUnkept,
      sql`status = 'discarded', sweep_at = batonflow.now_v2()`,
    );
  }
  return discarded > 0 && unkept.length === maxDiscarded;
}

/** Marks for removal the content of some files whose runs ended `periodMs` ago. Returns true if more may be left. */
export async function expireFiles(database: Database, periodMs: number): Promise<boolean> {
  if (!Number.isFinite(periodMs)) return false;
  const hasContent = sql`a.status = 'kept' and a.removed_at is null`;
  const isYoung = (runs: Sql): Sql => sql`exists (
    select from ${runs} r
     where r.tenant = a.tenant and r.run_id = coalesce(a.run_id, t.execution_id)
       and (r.ended_at <= ${nowPlus(-periodMs)}) is not true)`;
  const hasYoungSuccessor = sql`exists (
    select from batonflow.runs r, batonflow.runs s
     where r.tenant = a.tenant and r.run_id = coalesce(a.run_id, t.execution_id) and s.tenant = r.tenant
       and s.run_id = any(r.restarted_as) and (s.ended_at <= ${nowPlus(-periodMs)}) is not true)`;
  const expired = await database.search<FileKey>(sql`
    select a.tenant, a.attachment_id as "attachmentId"
      from batonflow.task_attachments a
           left join batonflow.workflow_tasks t on t.tenant = a.tenant and t.task_id = a.task_id
     where ${hasContent} and a.uploaded_at <= ${nowPlus(-periodMs)}
       and not ${isYoung(sql`batonflow.runs`)} and not ${isYoung(sql`batonflow.removed_runs`)} and not ${hasYoungSuccessor}
     limit ${maxDiscarded}`);
  let marked = 0;
  for (const [tenant, files] of groupBy(expired, (file) => file.tenant)) {
    const ids = files.map(({ attachmentId }) => attachmentId);
    const isExpired = sql`a.attachment_id = any(${ids}::uuid[]) and ${hasContent}`;
    marked += await updateIfFree(
      database,
      tenant,
      isExpired,
      sql`removed_at = batonflow.now_v2(), sweep_at = batonflow.now_v2()`,
    );
  }
  return marked > 0 && expired.length === maxDiscarded;
}

/** One that is `kept` loses only its content. */
type DueFile = DiscardedFile & { kept: boolean };

interface Removal {
  file: DueFile;
  outcome: 'deleted' | 'failed' | 'taken';
}

/** Removes broken uploads, discarded files and expired content. A store that hangs for one tenant delays no other's. */
export function removingFiles(deps: StoreDependencies): QueuedWork<Removal> {
  const { database, attachments } = deps;
  const andReachable = sql`and (not outside or ${attachments.store !== undefined})`;
  return {
    name: 'removing files',
    pageSize: 8,
    maxUnderWay: 8,
    findTenants: () => findDueTenants(database, sql`batonflow.task_attachments`, sql`sweep_at`, andReachable),
    async read(tenant, except, limit) {
      const due = await database.query<DueFile>(sql`
        select tenant, attachment_id as "attachmentId", outside, status = 'kept' as kept from batonflow.task_attachments
         where tenant = ${tenant} and sweep_at <= batonflow.now_v2() ${andReachable}
           and ${isNoneOf(sql`attachment_id`, except)}
         order by sweep_at limit ${limit}`);
      return due.map((file) => ({ key: file.attachmentId, prepare: () => remove(deps, file) }));
    },
    async commit(_tenant, removals) {
      for (const { file, outcome } of removals)
        if (outcome === 'deleted') await (file.kept ? keepRowOnly(database, file) : deleteRows(deps, file));
      return removals.filter(({ outcome }) => outcome === 'taken').map(({ file }) => file.attachmentId);
    },
  };
}

async function remove(deps: StoreDependencies, file: DueFile): Promise<Removal> {
  const { database } = deps;
  const { tenant, attachmentId } = file;
  // The later time keeps other workers away, and is when a file that cannot be removed is tried again.
  const isDue = sql`${matchesFile(file)} and a.sweep_at <= batonflow.now_v2()`;
  const later = sql`sweep_at = batonflow.now_v2() + interval '5 minutes'`;
  const change = file.kept ? later : sql`status = 'discarded', ${later}`;
  if ((await updateIfFree(database, tenant, isDue, change)) === 0) return { file, outcome: 'taken' };
  try {
    if (file.kept) await addMissingDigest(deps, file);
    await deleteContent(deps, file);
    return { file, outcome: 'deleted' };
  } catch (err) {
    database.fallbacks.warn('file_not_removed', { err, tenant, attachmentId }, 'A file could not be removed');
    return { file, outcome: 'failed' };
  }
}

/** Version 0.1.0 stored no digests. A store that fails is tried again, but content that is damaged has none. */
async function addMissingDigest(deps: StoreDependencies, file: DueFile): Promise<void> {
  const { database } = deps;
  const [stored] = await database.query<Pick<StoredFile, 'size' | 'fileKey'>>(sql`
    select a.size, a.file_key as "fileKey" from batonflow.task_attachments a
     where ${matchesFile(file)} and a.digest is null and a.file_key is not null`);
  if (!stored) return;
  const hash = createHash('sha256');
  const content = readContent(deps, { ...file, ...stored });
  try {
    for await (const bytes of content) hash.update(bytes);
  } catch (err) {
    if (!hasCode(err, 'undecryptable') && Object(err).code !== 'ENOENT') throw err;
    const facts = { err, tenant: file.tenant, attachmentId: file.attachmentId };
    return database.fallbacks.warn('file_digest_lost', facts, 'A damaged file is removed without a digest');
  }
  const digest = database.vault.encrypt(hash.digest('hex'));
  await database.query(
    sql`update batonflow.task_attachments a set digest = ${digest} where ${matchesFile(file)}`,
  );
}

/** Without its key, a copy of the content in the store's backups cannot be read either. */
function keepRowOnly(database: Database, file: FileKey): Promise<void> {
  return database.write(undefined, async (tx) => {
    await tx.query(sql`delete from batonflow.task_attachment_chunks a where ${matchesFile(file)}`);
    await tx.query(sql`
      update batonflow.task_attachments a set file_key = null, sweep_at = null
       where ${matchesFile(file)} and a.status = 'kept'`);
  });
}

/** Returns the number of the files `a` that it changed. */
async function updateIfFree(
  database: Database,
  tenant: string,
  condition: Sql,
  change: Sql,
): Promise<number> {
  const changed = await database.query(sql`
    with free as materialized (
      select a.attachment_id from batonflow.task_attachments a
       where a.tenant = ${tenant} and ${condition}
         for update skip locked)
    update batonflow.task_attachments a set ${change}
      from free
     where a.tenant = ${tenant} and a.attachment_id = free.attachment_id
    returning 1`);
  return changed.length;
}
