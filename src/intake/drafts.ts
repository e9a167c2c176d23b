import { randomInt } from 'node:crypto';
import { NIL as noRun } from 'uuid';
import { z } from 'zod';
import { groupBy } from '../core/collections.ts';
import { BatonflowError } from '../core/errors.ts';
import { type Page, type PageOptions, pageFields, readCursor, toPage } from '../core/paging.ts';
import { instantTextSchema } from '../core/time.ts';
import { check, nameSchema } from '../core/validation.ts';
import { nowPlus } from '../database/clock.ts';
import { decode, type Encoded } from '../database/codec.ts';
import type { Database } from '../database/database.ts';
import { nothing, type Queryable, type Sql, sql } from '../database/sql.ts';
import { isUnsent } from '../tasks/attachments/rows.ts';

// A person's unsent requests: one for each workflow, and one for each request that they are amending.

const keptMs = 30 * 86_400_000;
const maxSwept = 500;
/** A draft begins at a random revision, so that a window which still has an earlier draft does not match it. */
const maxFirstRevision = 2 ** 30;

export interface DraftKey {
  tenant: string;
  userId: string;
  workflowId: string;
  /** The request that it amends. */
  runId?: string;
}

export interface RequestDraft {
  data: unknown;
  /** Rises with each save, from a number that is chosen anew for each draft. */
  revision: number;
  savedAt: Date;
}

export interface RequestDraftSummary extends Omit<RequestDraft, 'data'> {
  workflow: string;
  /** The workflow's title, or else its id. */
  workflowTitle: string;
  /** The request that it amends, with its title. */
  runId: string | null;
  runTitle: string | null;
}

function matches({ tenant, userId, workflowId, runId = noRun }: DraftKey): Sql {
  return sql`d.tenant = ${tenant} and d.user_id = ${userId} and d.workflow_id = ${workflowId} and d.run_id = ${runId}`;
}

const isFresh = sql`d.saved_at > ${nowPlus(-keptMs)}`;
// As the migration writes it.
const isAmendment = sql`d.run_id <> '00000000-0000-0000-0000-000000000000'`;
const hasOpenRun = sql`exists (
  select from batonflow.runs r where r.tenant = d.tenant and r.run_id = d.run_id and r.ended_at is null)`;

export async function readDraft(db: Queryable, key: DraftKey): Promise<RequestDraft | null> {
  const [row] = await db.query<{ data: string; revision: number; savedAt: number }>(sql`
    select d.data, d.revision, d.saved_at as "savedAt" from batonflow.request_drafts d
     where ${matches(key)} and ${isFresh}`);
  if (!row) return null;
  return { ...row, data: decode(db.vault.decrypt<Encoded>(row.data)), savedAt: new Date(row.savedAt) };
}

/** Keeps the draft's files for as long as the draft. With `revision`, it throws unless that is the stored one. */
export async function writeDraft(
  tx: Queryable,
  key: DraftKey,
  { data, fileIds, revision }: { data: Encoded; fileIds: string[]; revision?: number },
): Promise<Omit<RequestDraft, 'data'>> {
  const { tenant, userId, workflowId, runId = noRun } = key;
  // Files first, as a request that is sent locks them.
  if (fileIds.length > 0)
    await tx.query(sql`
      with named as materialized (
        select a.attachment_id from batonflow.task_attachments a
         where a.tenant = ${tenant} and a.attachment_id = any(${fileIds}::uuid[]) and ${isUnsent(userId, workflowId)}
           and a.needed_until > batonflow.now_v2()
         order by a.attachment_id for no key update)
      update batonflow.task_attachments a set needed_until = ${nowPlus(keptMs)}
        from named where a.tenant = ${tenant} and a.attachment_id = named.attachment_id`);
  const stored = tx.vault.encrypt(data);
  const returning = sql`returning d.revision, d.saved_at as at`;
  const [saved] = await tx.query<{ revision: number; at: number }>(
    revision
      ? sql`update batonflow.request_drafts d set data = ${stored}, revision = d.revision + 1, saved_at = batonflow.now_v2()
             where ${matches(key)} and d.revision = ${revision} ${returning}`
      : sql`insert into batonflow.request_drafts as d (tenant, user_id, workflow_id, run_id, data, revision, saved_at)
            values (${tenant}, ${userId}, ${workflowId}, ${runId}, ${stored}, ${randomInt(1, maxFirstRevision)}, batonflow.now_v2())
            on conflict (tenant, user_id, workflow_id, run_id) do update
              set data = excluded.data, revision = d.revision + 1, saved_at = excluded.saved_at
              ${revision === 0 ? sql`where excluded.saved_at - d.saved_at >= ${keptMs}::bigint * interval '1 ms'` : nothing}
            ${returning}`,
  );
  if (saved) return { revision: saved.revision, savedAt: new Date(saved.at) };
  throw new BatonflowError(
    'version_conflict',
    'The draft has been saved, sent or discarded elsewhere since you read it. Read it again, or save without a revision.',
  );
}

export async function deleteDraft(db: Queryable, key: DraftKey): Promise<void> {
  await db.query(sql`delete from batonflow.request_drafts d where ${matches(key)}`);
}

const pageSchema = z.strictObject(pageFields);
const cursorSchema = z.tuple([instantTextSchema, nameSchema, z.guid()]);

type ListedDraft = Omit<RequestDraftSummary, 'workflowTitle'>;

/** The last saved first. */
export async function listDrafts(
  db: Queryable,
  { tenant, userId }: Pick<DraftKey, 'tenant' | 'userId'>,
  page: PageOptions,
): Promise<Page<ListedDraft>> {
  const { limit, cursor } = check(pageSchema, page, 'invalid_argument', 'The page');
  const after = readCursor(cursor, cursorSchema);
  const rows = await db.query<Omit<ListedDraft, 'savedAt'> & { savedAt: number }>(sql`
    select d.workflow_id as workflow, r.run_id as "runId", r.title as "runTitle", d.revision, d.saved_at as "savedAt"
      from batonflow.request_drafts d left join batonflow.runs r on r.tenant = d.tenant and r.run_id = d.run_id
     where d.tenant = ${tenant} and d.user_id = ${userId} and ${isFresh}
       and (not ${isAmendment} or (r.run_id is not null and r.ended_at is null))
       ${after ? sql`and (d.saved_at, d.workflow_id, d.run_id) < (${after[0]}::timestamptz, ${after[1]}, ${after[2]}::uuid)` : nothing}
     order by d.saved_at desc, d.workflow_id desc, d.run_id desc
     limit ${limit + 1}`);
  const drafts = rows.map((row) => ({ ...row, savedAt: new Date(row.savedAt) }));
  return toPage(drafts, limit, ({ savedAt, workflow, runId }) => [savedAt, workflow, runId ?? noRun]);
}

/** Deletes some of the drafts that are old, or whose request has ended. Returns true if more may be left. */
export async function sweepRequestDrafts(database: Database): Promise<boolean> {
  let hasMore = false;
  for (const isStale of [sql`not ${isFresh}`, sql`${isAmendment} and not ${hasOpenRun}`]) {
    // This query takes no lock, so it may span shards.
    const found = await database.search<{ tenant: string }>(
      sql`select d.tenant from batonflow.request_drafts d where ${isStale} limit ${maxSwept}`,
    );
    for (const tenant of groupBy(found, (draft) => draft.tenant).keys()) {
      const deleted = await database.query(sql`
        with free as materialized (
          select d.user_id, d.workflow_id, d.run_id from batonflow.request_drafts d
           where d.tenant = ${tenant} and ${isStale} limit ${maxSwept} for update of d skip locked)
        delete from batonflow.request_drafts d using free
         where d.tenant = ${tenant} and (d.user_id, d.workflow_id, d.run_id) = (free.user_id, free.workflow_id, free.run_id)
        returning 1`);
      hasMore ||= deleted.length > 0 && found.length === maxSwept;
    }
  }
  return hasMore;
}
