import { z } from 'zod';
import { BatonflowError } from '../core/errors.ts';
import type { Caller } from '../core/identity.ts';
import { limits } from '../core/limits.ts';
import { oneOrMany, type Page, type PageOptions, pageFields, readCursor, toPage } from '../core/paging.ts';
import { instantTextSchema } from '../core/time.ts';
import { check } from '../core/validation.ts';
import { join, nothing, type Queryable, type Sql, sql, toDate } from '../database/sql.ts';
import type { Principal } from '../people/people.ts';
import {
  isAddressedTo,
  markNotificationsRead,
  type NotificationKey,
  reachesCaller,
  readAt,
} from '../tasks/collaboration/recipients.ts';
import { hasRightFor, rightsFor } from '../tasks/rules/access.ts';
import { callerSql, isOpenTask, visibleTo } from '../tasks/rules/access-sql.ts';
import {
  type NotificationKind,
  notificationKinds,
  requestNotificationKinds,
  type TaskNotificationKind,
  type TaskSummary,
} from '../tasks/task.ts';
import { type Audience, audienceOf } from './audiences.ts';
import {
  fromRequestNotifications,
  markRequestNotificationsRead,
  type RequestNotification,
  type RequestNotificationRow,
  readShownReason,
  requestNotificationColumns,
} from './requests.ts';

/** It has the task's present title, priority, status and due date, and nothing from its form, context or comments. */
export interface TaskNotification
  extends NotificationKey,
    Pick<TaskSummary, 'title' | 'priority' | 'status' | 'dueDate'> {
  /** The first of `kinds`. */
  kind: TaskNotificationKind;
  /** Its reasons that the person has not switched off, the most specific first. */
  kinds: NotificationKind[];
  /** The person who caused it, if any. */
  causedBy: string | null;
  /** True when it is for someone whom the caller stands in for. */
  covering: boolean;
  at: Date;
  /** Null while it is unread. All but a mention count as read once the task has closed or has the reader's vote. */
  readAt: Date | null;
  runId?: undefined;
}

/** One about a request has a `runId`. */
export type Notification = TaskNotification | RequestNotification;

export interface NotificationFilter extends PageOptions {
  unread?: boolean;
  /** Matches any of a notification's `kinds`. */
  kind?: NotificationKind | readonly NotificationKind[];
}

/** A person, the kinds that their inbox shows, and where to find what is for them and those whom they stand in for. */
export interface Recipient extends Principal {
  kinds: NotificationKind[];
  byName: Audience;
  /** Undefined if none of them has a role. */
  byRole: Audience | undefined;
  /** Whether they have any notification about a request. */
  hasRequests: boolean;
}

type Row = Omit<TaskNotification, 'kind' | 'at' | 'readAt' | 'dueDate'> &
  Record<'at', number> &
  Record<'readAt' | 'dueDate', number | null>;

const lookBackDays = 30;
const maxRecent = 1000;

export const notificationIdsSchema = z.array(z.guid()).max(limits.maxPageSize);

const filterSchema = z.strictObject({
  ...pageFields,
  unread: z.boolean().optional(),
  kind: oneOrMany(z.enum(notificationKinds)).optional(),
});

/** Returns an HTTP caller's filter. Someone who has no right to tasks gets only what concerns their own requests. */
export function allowedNotifications(caller: Caller, filter: NotificationFilter): NotificationFilter {
  if (hasRightFor(caller, 'view')) return filter;
  const kind = requestNotificationKinds.filter((each) => [filter.kind ?? each].flat().includes(each));
  if (kind.length > 0) return { ...filter, kind };
  const needed = rightsFor('view').join(' or ');
  throw new BatonflowError('forbidden', `Notifications about tasks need the right ${needed}.`);
}

export async function recipientOf(db: Queryable, caller: Principal, userId: string): Promise<Recipient> {
  const { tenant, covers } = caller;
  const [{ kindsOff = [], hasRequests = true } = {}] = await db.query<{
    kindsOff: string[];
    hasRequests: boolean;
  }>(sql`
    select to_json(array(select p.kind from batonflow.notification_preferences p
                          where p.tenant = ${tenant} and p.user_id = ${userId}
                            and p.channel = 'inbox' and not p.enabled)) as "kindsOff",
           exists (select from batonflow.request_notifications n
                    where n.tenant = ${tenant} and n.user_id = ${userId} and ${isRecent}
                    order by n.created_at desc offset 0) as "hasRequests"`);
  const roles = [...caller.roles, ...covers.flatMap((cover) => cover.roles)];
  return {
    ...caller,
    kinds: notificationKinds.filter((kind) => !kindsOff.includes(kind)),
    hasRequests,
    byName: await audienceOf(db, tenant, 'users', [userId, ...covers.map((cover) => cover.userId)]),
    byRole: roles.length > 0 ? await audienceOf(db, tenant, 'roles', roles) : undefined,
  };
}

export async function listNotifications(
  db: Queryable,
  recipient: Recipient,
  given: NotificationFilter,
): Promise<Page<Notification>> {
  const { limit, cursor, unread, kind } = check(filterSchema, given, 'invalid_argument', 'The filter');
  const last = readCursor(cursor, z.tuple([instantTextSchema, z.guid()]));
  const wanted = recipient.kinds.filter((each) => kind?.includes(each) ?? true);
  const page = (ofKind: Sql, readTime: Sql): Sql => {
    const conditions = [
      ofKind,
      unread !== undefined && sql`(${readTime} is null) = ${unread}`,
      last && sql`(n.created_at, n.notification_id) < (${last[0]}::timestamptz, ${last[1]}::uuid)`,
    ];
    return sql`${join(conditions, ' and ')} order by n.created_at desc, n.notification_id desc limit ${limit + 1}`;
  };
  const ofTasks = await db.query<Row>(sql`
    select n.notification_id as "notificationId", n.task_id as "taskId", to_json(n.kinds) as kinds, t.title,
           t.priority, t.status, t.due_date as "dueDate", n.user_id as "causedBy",
           not ${isAddressedTo(callerSql(recipient))} as covering, n.created_at as at, ${settledAt(recipient)} as "readAt"
      ${fromInbox(recipient)} and ${page(sql`n.kinds && ${wanted}::text[]`, settledAt(recipient))}`);
  const ofRequests = recipient.hasRequests
    ? await db.query<RequestNotificationRow>(sql`
    select ${requestNotificationColumns}
      ${fromRequests(recipient)} and ${page(sql`n.kind = any(${wanted}::text[])`, sql`n.read_at`)}`)
    : [];
  for (const row of ofRequests) row.reason = await readShownReason(db, recipient.tenant, row);
  const items: Notification[] = [
    ...ofTasks.map((row): TaskNotification => {
      const kinds = row.kinds.filter((each) => recipient.kinds.includes(each));
      const times = { at: new Date(row.at), readAt: toDate(row.readAt), dueDate: toDate(row.dueDate) };
      return { ...row, kind: kinds[0] as TaskNotificationKind, kinds, ...times };
    }),
    ...ofRequests.map((row): RequestNotification => {
      const times = { at: new Date(row.at), readAt: toDate(row.readAt) };
      return { ...row, kinds: [row.kind], covering: false, ...times };
    }),
  ];
  items.sort((a, b) => b.at.getTime() - a.at.getTime() || (a.notificationId < b.notificationId ? 1 : -1));
  return toPage(items, limit, ({ at, notificationId }) => [at, notificationId]);
}

export async function countUnread(
  db: Queryable,
  person: Recipient,
  given: Pick<NotificationFilter, 'kind'>,
): Promise<number> {
  const { kind } = check(filterSchema.pick({ kind: true }), given, 'invalid_argument', 'The filter');
  const recipient = { ...person, kinds: person.kinds.filter((each) => kind?.includes(each) ?? true) };
  const [row] = await db.query<{ count: number }>(sql`
    select (select count(*) ${fromInbox(recipient)} and ${settledAt(recipient)} is null)
         + (select count(*) ${fromRequests(recipient)} and n.read_at is null) as count`);
  return row?.count ?? 0;
}

/** Marks all that are unread, or those among `ids`, and returns their number. */
export async function markUnread(
  tx: Queryable,
  recipient: Recipient,
  ids?: readonly string[],
): Promise<number> {
  const isChosen = ids ? sql`n.notification_id = any(${ids}::uuid[])` : sql`true`;
  const ofTasks = await tx.query<NotificationKey>(sql`
    select n.task_id as "taskId", n.notification_id as "notificationId"
      ${fromInbox(recipient)} and ${settledAt(recipient)} is null and ${isChosen}`);
  const ofRequests = await tx.query<{ id: string; runId: string }>(sql`
    select n.notification_id as id, n.run_id as "runId" ${fromRequests(recipient)} and n.read_at is null and ${isChosen}`);
  const marked = await markNotificationsRead(tx, recipient, ofTasks);
  if (ofRequests.length === 0) return marked;
  const areFound = sql`n.run_id = any(${ofRequests.map(({ runId }) => runId)}::uuid[])
    and n.notification_id = any(${ofRequests.map(({ id }) => id)}::uuid[])`;
  const reader = { tenant: recipient.tenant, userId: recipient.actor.userId };
  return marked + (await markRequestNotificationsRead(tx, reader, areFound));
}

/** When the notification `n` was read, or else when its task `t` ceased to need the reader, on whichever screen. */
function settledAt(recipient: Recipient): Sql {
  return sql`coalesce(${readAt(recipient)}, case when 'mention' <> all(n.kinds) then t.settled_at end)`;
}

const isRecent = sql`n.created_at > batonflow.now_v2() - ${lookBackDays}::int * interval '24 hours'`;

function fromRequests({ tenant, actor: { userId }, kinds }: Recipient): Sql {
  const recent = sql`(
    select * from batonflow.request_notifications n
     where n.tenant = ${tenant} and n.user_id = ${userId} and ${isRecent}
     order by n.created_at desc, n.notification_id desc
     limit ${maxRecent})`;
  return fromRequestNotifications({ tenant, userId, kinds }, recent);
}

/**
 * The recipient's notifications `n` and their tasks `t`, up to an open `where`. Those by name and those by role
 * have separate limits, so that a busy role cannot push out a mention. The offset keeps the tasks an index probe.
 */
function fromInbox(recipient: Recipient): Sql {
  const { tenant, actor, kinds, byName, byRole } = recipient;
  const recent = ({ candidates, isNamed }: Audience, except: Sql = nothing): Sql => sql`(
    select n.* from ${candidates} n
     where n.tenant = ${tenant} and ${isNamed} ${except} and n.kinds && ${kinds}::text[]
       and ${isRecent}
     order by n.created_at desc, n.notification_id desc
     limit ${maxRecent})`;
  const ofRoles = byRole && recent(byRole, sql`and not ${byName.isNamed}`);
  return sql`
    from (${join([recent(byName), ofRoles], ' union all ')}) n,
         lateral (select t.title, t.priority, t.status, t.due_date,
                         case when (${isOpenTask}) is false or ${actor.userId}::text = any(t.voters)
                              then t.updated_at end as settled_at
                    from batonflow.workflow_tasks t
                   where t.tenant = ${tenant} and t.task_id = n.task_id and ${visibleTo(recipient)} offset 0) t
   where ${reachesCaller(recipient)}`;
}
