import { z } from 'zod';
import { limits } from '../../core/limits.ts';
import { type Page, type PageOptions, readCursor, readPageOptions, toPage } from '../../core/paging.ts';
import { expand } from '../../database/abbreviations.ts';
import { decode, type Encoded } from '../../database/codec.ts';
import { readPage } from '../../database/pages.ts';
import { type Queryable, type Sql, sql } from '../../database/sql.ts';
import { getOwn } from '../../forms/json.ts';
import type { TaskState } from '../rules/state.ts';
import type {
  Completion,
  HistoryAction,
  HistoryDetails,
  Outcome,
  TaskHistoryEntry,
  TaskKey,
  Vote,
} from '../task.ts';

export type HistoryRow = Omit<TaskHistoryEntry, 'at' | 'details'> & { at: number; details: string | null };

/** Selects a `HistoryRow` from the table `h`. */
export const historyColumns: Sql = sql`h.history_id as "historyId", h.action, h.from_status as "fromStatus",
  h.to_status as "toStatus", h.user_id as "userId", h.actor::json, h."timestamp" as at, h.details`;

/** The entry is not redacted. A person may see only what `redactEntry` leaves of it. */
export function toHistoryEntry(db: Queryable, row: HistoryRow): TaskHistoryEntry {
  const { historyId, action, fromStatus, toStatus, userId, actor } = row;
  const details =
    row.details === null ? {} : decode<HistoryDetails>(expand<Encoded>(db.vault.decrypt(row.details)));
  return { historyId, action, fromStatus, toStatus, userId, actor, at: new Date(row.at), details };
}

const isVote = sql`h.action in ('voted', 'completed')`;

/** The votes that `task` has counted, not redacted and the oldest first. */
export async function readVotes(db: Queryable, task: TaskState): Promise<Vote[]> {
  return (await readVoteEntries(db, task)).map(toVote);
}

/** Their entries, without what each voter was shown. */
export async function readVoteEntries(db: Queryable, task: TaskState): Promise<TaskHistoryEntry[]> {
  if (task.voters.length === 0) return [];
  const counted = sql`${isVote} and h.user_id = any(${task.voters}::text[])`;
  const votes: TaskHistoryEntry[] = [];
  // By pages, since each entry also holds the context that its voter saw.
  let cursor: string | null = null;
  do {
    const page: Page<TaskHistoryEntry> = await readHistoryPage(
      db,
      task,
      { limit: limits.maxPageSize, cursor },
      counted,
    );
    for (const entry of page.items) votes.push({ ...entry, details: { ...entry.details, seen: undefined } });
    cursor = page.nextCursor;
  } while (cursor);
  return votes;
}

/** Returns the answer that the person sent with this key, if any. */
export async function findCompletion(
  db: Queryable,
  task: TaskKey,
  userId: string,
  idempotencyKey: string,
): Promise<Completion | undefined> {
  const isTheirs = sql`${isVote} and h.user_id = ${userId} and h.idempotency_key = ${idempotencyKey}`;
  const [entry] = await readHistory(db, task, isTheirs);
  if (!entry) return undefined;
  // The sender gets back what they sent, without the colleagues' values that are hidden from them.
  for (const { path } of entry.details.contributions ?? [])
    Reflect.deleteProperty(
      Object(path.slice(0, -1).reduce<unknown>(getOwn, entry.details.formData)),
      path.at(-1) as string,
    );
  return { ...toVote(entry), taskId: task.taskId, status: entry.toStatus, duplicate: true };
}

export function toVote({ actor, at, details }: TaskHistoryEntry): Vote {
  return { actor: actor as Vote['actor'], outcome: details.outcome as Outcome, data: details.formData, at };
}

/** One page of the entries `h` that meet the condition. */
export async function readHistoryPage(
  db: Queryable,
  { tenant, taskId }: TaskKey,
  options: PageOptions,
  condition = sql`true`,
): Promise<Page<TaskHistoryEntry>> {
  const { limit, cursor } = readPageOptions(options);
  const { rows, hasMore } = await readPage<HistoryRow>(db, {
    rows: sql`select ${historyColumns}, coalesce(octet_length(h.details), 0) as bytes
                from batonflow.workflow_task_history h
               where h.tenant = ${tenant} and h.task_id = ${taskId} and ${condition}
                 and h.history_id > ${readCursor(cursor, z.int32()) ?? 0}`,
    order: sql`order by "historyId"`,
    limit,
  });
  return toPage(
    rows.map((row) => toHistoryEntry(db, row)),
    limit,
    ({ historyId }) => historyId,
    hasMore,
  );
}

/** The task's entries `h` that meet the condition, the oldest first. */
export async function readHistory(
  db: Queryable,
  { tenant, taskId }: TaskKey,
  condition: Sql,
  limit?: number,
): Promise<TaskHistoryEntry[]> {
  const rows = await db.query<HistoryRow>(sql`
    select ${historyColumns} from batonflow.workflow_task_history h
     where h.tenant = ${tenant} and h.task_id = ${taskId} and ${condition}
     order by h.history_id
     limit ${limit}`);
  return rows.map((row) => toHistoryEntry(db, row));
}

/** Whether the task's history has an entry `h` by this person with this action. */
export async function hasEntry(
  db: Queryable,
  task: TaskKey,
  userId: string,
  action: HistoryAction,
  condition: Sql = sql`true`,
): Promise<boolean> {
  const isTheirs = sql`h.user_id = ${userId} and h.action = ${action} and ${condition}`;
  return (await readHistory(db, task, isTheirs, 1)).length > 0;
}
