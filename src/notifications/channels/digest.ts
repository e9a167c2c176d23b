import { type Queryable, sql } from '../../database/sql.ts';
import type { Principal } from '../../people/people.ts';
import { isAddressedTo, reachesCaller, readAt } from '../../tasks/collaboration/recipients.ts';
import { callerSql, isOpenTask, visibleTo } from '../../tasks/rules/access-sql.ts';
import {
  type NotificationKind,
  type Priority,
  priorities,
  type TaskNotificationKind,
} from '../../tasks/task.ts';
import {
  fromRequestNotifications,
  type RequestNotification,
  type RequestNotificationRow,
  reasonOf,
  requestNotificationColumns,
} from '../requests.ts';

export interface DigestItem {
  taskId: string;
  kind: TaskNotificationKind;
  title: string;
  priority: Priority;
  dueDate: string | null;
  covering: boolean;
  /** Added as a mail leaves, and never stored. */
  decideUrl?: string;
}

export interface RequestDigestItem
  extends Pick<
    RequestNotification,
    'runId' | 'kind' | 'title' | 'outcome' | 'isUnfinished' | 'reason' | 'causedBy'
  > {
  /** From the directory, if it was reachable. */
  causedByName?: string;
}

/** The content of a message: the most urgent tasks or else the newest requests, and how many there are in all. */
export interface Digest {
  count: number;
  tasks: DigestItem[];
  requests?: RequestDigestItem[];
}

/** How many tasks need attention, runs have stalled and messages are dead. */
export type StuckWork = Record<'tasks' | 'runs' | 'deadLetters', number>;

/** The payload of an outbox entry. It names a subscription or a webhook, and so holds no secret. */
export interface ChannelMessage extends Digest {
  /** For an administrator, in place of any tasks. */
  stuck?: StuckWork;
  userId: string;
  /** A mail address, or the id of a stored address. */
  to: string;
  locale?: string;
  timeZone?: string;
}

type Row = Omit<DigestItem, 'kind' | 'dueDate'> & {
  kinds: NotificationKind[];
  dueDate: number | null;
  count: number;
};

const maxListed = 10;

/**
 * The tasks of a batch that the reader may see and has not read about, each with its newest notification.
 * A mention is the only kind that is worth sending once its task has closed.
 */
export async function readDigest(
  db: Queryable,
  reader: Principal,
  partIds: readonly string[],
  wanted: { kinds: readonly NotificationKind[]; since: number },
): Promise<Digest> {
  const { tenant, actor } = reader;
  const rows = await db.query<Row>(sql`
    select *, count(*) over () as count
      from (select distinct on (n.task_id) n.task_id as "taskId", to_json(n.kinds) as kinds, t.title, t.priority,
                   t.due_date as "dueDate", not ${isAddressedTo(callerSql(reader))} as covering
              from batonflow.notification_batches b,
                   unnest(b.task_ids, b.notification_ids) as k(task_id, notification_id),
                   lateral (select * from batonflow.task_notifications n
                             where n.tenant = ${tenant} and n.task_id = k.task_id
                               and n.notification_id = k.notification_id offset 0) n,
                   lateral (select t.title, t.priority, t.due_date from batonflow.workflow_tasks t
                             where t.tenant = ${tenant} and t.task_id = n.task_id and ${visibleTo(reader)}
                               and (${isOpenTask} or 'mention' = any(n.kinds)) offset 0) t
             where b.tenant = ${tenant} and b.user_id = ${actor.userId} and b.part_id = any(${partIds}::uuid[])
               and n.kinds && ${wanted.kinds}::text[] and ${reachesCaller(reader)} and ${readAt(reader)} is null
               and n.created_at >= ${new Date(wanted.since).toISOString()}::timestamptz
             order by n.task_id, n.created_at desc, n.notification_id desc) newest
     order by array_position(${priorities}::text[], priority::text), "dueDate", "taskId"
     limit ${maxListed}`);
  return {
    count: rows[0]?.count ?? 0,
    tasks: rows.map(({ taskId, kinds, title, priority, dueDate, covering }) => ({
      taskId,
      kind: kinds.find((kind) => wanted.kinds.includes(kind)) as TaskNotificationKind,
      title,
      priority,
      dueDate: dueDate === null ? null : new Date(dueDate).toISOString(),
      covering,
    })),
  };
}

/** The requests of a batch that their requester has not read about, each with its newest notification. */
export async function readRequestDigest(
  db: Queryable,
  { tenant, actor: { userId } }: Principal,
  partIds: readonly string[],
  { kinds, since }: { kinds: readonly NotificationKind[]; since: number },
): Promise<Digest> {
  const ofBatch = sql`(
    select n.* from batonflow.notification_batches b,
           lateral (select * from batonflow.request_notifications n
                     where n.tenant = ${tenant} and n.run_id = b.task_ids[1] and n.notification_id = b.part_id offset 0) n
     where b.tenant = ${tenant} and b.user_id = ${userId} and b.part_id = any(${partIds}::uuid[]))`;
  // A comment must not take the place of a question or an outcome.
  const rows = await db.query<RequestNotificationRow & { count: number }>(sql`
    select *, count(*) over () as count
      from (select distinct on (n.run_id) ${requestNotificationColumns}
              ${fromRequestNotifications({ tenant, userId, kinds }, ofBatch)}
               and n.read_at is null and n.created_at >= ${new Date(since).toISOString()}::timestamptz
             order by n.run_id, n.kind = 'comment', n.created_at desc, n.notification_id desc) newest
     order by at desc, "notificationId" desc
     limit ${maxListed}`);
  const requests = rows.map((row): RequestDigestItem => {
    const { runId, kind, title, outcome, isUnfinished, causedBy } = row;
    return { runId, kind, title, outcome, isUnfinished, reason: reasonOf(db, row), causedBy };
  });
  return { count: rows[0]?.count ?? 0, tasks: [], requests };
}
