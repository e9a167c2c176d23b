import { type Queryable, rowsOf, type Sql, sql } from '../../database/sql.ts';
import type { Principal } from '../../people/people.ts';
import { callerSql, forSomeCover, type PersonSql } from '../rules/access-sql.ts';

// Whom a notification `n` is for, and whether they have read it. Whether they may see its task is checked separately.

export interface NotificationKey {
  taskId: string;
  notificationId: string;
}

/** The keys as a table `k`. */
export function notificationKeyRows(keys: readonly NotificationKey[]): Sql {
  return rowsOf('k', keys, {
    task_id: ['uuid', (key) => key.taskId],
    notification_id: ['uuid', (key) => key.notificationId],
  });
}

export function isAddressedTo({ userId, roles }: PersonSql): Sql {
  return sql`((${userId} = any(n.users) or n.roles && ${roles}) and ${userId} <> all(n.except_users))`;
}

/** Whether it is addressed to the caller, or to someone whom they stand in for. */
export function reachesCaller(caller: Principal): Sql {
  const self = callerSql(caller);
  return sql`(${isAddressedTo(self)} or (${self.userId} <> all(n.except_users) and ${forSomeCover(caller, isAddressedTo)}))`;
}

/** Null while it is unread. */
export function readAt({ tenant, actor }: Principal): Sql {
  return sql`(select r.read_at from batonflow.notification_reads r
               where r.tenant = ${tenant} and r.task_id = n.task_id and r.notification_id = n.notification_id
                 and r.user_id = ${actor.userId})`;
}

/** Returns how many were unread. One that is being deleted is skipped. */
export async function markNotificationsRead(
  tx: Queryable,
  { tenant, actor }: Principal,
  keys: readonly NotificationKey[],
): Promise<number> {
  if (keys.length === 0) return 0;
  const written = await tx.query(sql`
    with kept as materialized (
      select n.tenant, n.task_id, n.notification_id
        from batonflow.task_notifications n, ${notificationKeyRows(keys)}
       where n.tenant = ${tenant} and n.task_id = k.task_id and n.notification_id = k.notification_id
         for key share of n skip locked)
    insert into batonflow.notification_reads (tenant, task_id, notification_id, user_id, read_at)
    select tenant, task_id, notification_id, ${actor.userId}, batonflow.now_v2() from kept order by notification_id
        on conflict do nothing
    returning 1`);
  return written.length;
}
