import { decode, type Encoded } from '../database/codec.ts';
import { type Queryable, type Sql, sql } from '../database/sql.ts';
import type { RunOutcome } from '../runs/outcome.ts';
import { documentTitle } from '../tasks/progress.ts';
import { readRejectionReason } from '../tasks/reasons.ts';
import type { NotificationKind, RequestNotificationKind } from '../tasks/task.ts';

// A requester's notifications. Each has one reader, and belongs to a run rather than to a task.

/** About one of the caller's own requests, which `requests.get(runId)` shows. */
export interface RequestNotification {
  notificationId: string;
  runId: string;
  /** The task that was sent back, commented on or canceled. The requester may be unable to open it. */
  taskId: string | null;
  /** The request's title, or else its workflow's. */
  title: string;
  kind: RequestNotificationKind;
  kinds: NotificationKind[];
  /** Of the kind `outcome`. */
  outcome: RunOutcome | 'failed' | null;
  /** It tells of a failure or a cancellation that came after the request was approved. */
  isUnfinished: boolean;
  /** Of `sent_back`, `cancellation` and the outcome `rejected`. */
  reason: string | null;
  /** The person who caused it, if any. */
  causedBy: string | null;
  covering: false;
  at: Date;
  /** Null while it is unread. A question counts as read once it needs no reply. */
  readAt: Date | null;
  priority?: undefined;
  status?: undefined;
  dueDate?: undefined;
}

export interface RequestReader {
  tenant: string;
  userId: string | undefined;
  kinds: readonly NotificationKind[];
}

export type RequestNotificationRow = Omit<RequestNotification, 'at' | 'readAt' | 'kinds' | 'covering'> & {
  at: number;
  readAt: number | null;
};

/**
 * The reader's notifications `n` among `rows`, with `title` and a `read_at` that knows of answered questions, up to an
 * open `where`. "Approved" is taken back when the run goes wrong afterwards. The offsets keep the joins index probes.
 */
export function fromRequestNotifications({ tenant, userId, kinds }: RequestReader, rows: Sql): Sql {
  return sql`
    from (select n.notification_id, n.run_id, n.task_id, n.kind, n.outcome, n.reason, n.caused_by, n.created_at, r.title,
                 (r.outcome = 'approved' and (n.outcome = 'failed' or (n.kind = 'cancellation' and n.task_id is null)))
                   is true as is_unfinished,
                 coalesce(n.read_at, case when n.kind in ('sent_back', 'reply_reminder') then
                   (select t.updated_at from batonflow.workflow_tasks t
                     where t.tenant = ${tenant} and t.task_id = n.task_id
                       and ((t.status in ('pending', 'claimed') and t.awaits_reply) is not true or exists (
                             select from batonflow.request_notifications later
                              where later.tenant = ${tenant} and later.run_id = n.run_id and later.task_id = n.task_id
                                and later.kind = 'sent_back' and later.notification_id > n.notification_id))) end) as read_at
            from ${rows} n,
                 lateral (select r.status, r.started_by, r.outcome,
                                 coalesce(r.title, ${documentTitle(tenant)},
                                          (select w.title from batonflow.workflow_versions w
                                            where r.source = 'code' and w.workflow_id = r.workflow_id and w.version = r.version),
                                          r.workflow_id) as title
                            from batonflow.runs r where r.tenant = ${tenant} and r.run_id = n.run_id offset 0) r
           where n.user_id = ${userId} and n.kind = any(${kinds}::text[])
             and (r.started_by = n.user_id or n.kind in ('sent_back', 'reply_reminder'))
             and (n.outcome is distinct from 'approved' or r.status in ('running', 'completed'))) n
   where true`;
}

export const requestNotificationColumns: Sql = sql`n.notification_id as "notificationId", n.run_id as "runId",
  n.task_id as "taskId", n.title, n.kind, n.outcome, n.reason, n.caused_by as "causedBy", n.created_at as at,
  n.read_at as "readAt", n.is_unfinished as "isUnfinished"`;

export function reasonOf(db: Queryable, { reason }: { reason: string | null }): string | null {
  return reason === null ? null : decode<string>(db.vault.decrypt<Encoded>(reason));
}

/** A rejection's reason is read from its answer, and only for the inbox: messages hold nothing from a form. */
export async function readShownReason(
  db: Queryable,
  tenant: string,
  row: RequestNotificationRow,
): Promise<string | null> {
  if (row.outcome !== 'rejected') return reasonOf(db, row);
  const round = sql`(select n.round from batonflow.request_notifications n
                      where n.tenant = ${tenant} and n.run_id = ${row.runId} and n.notification_id = ${row.notificationId})`;
  return readRejectionReason(db, { tenant, runId: row.runId, round });
}

/** Marks the person's notifications `n` that meet the condition, and returns how many were unread. */
export async function markRequestNotificationsRead(
  tx: Queryable,
  { tenant, userId }: Omit<RequestReader, 'kinds'>,
  condition: Sql,
): Promise<number> {
  const marked = await tx.query(sql`
    with free as materialized (
      select n.run_id, n.notification_id from batonflow.request_notifications n
       where n.tenant = ${tenant} and n.user_id = ${userId} and n.read_at is null and ${condition}
       order by n.run_id, n.notification_id
         for no key update)
    update batonflow.request_notifications n set read_at = batonflow.now_v2()
      from free
     where n.tenant = ${tenant} and n.run_id = free.run_id and n.notification_id = free.notification_id
    returning 1`);
  return marked.length;
}
