import type { Database } from '../../database/database.ts';
import { sql } from '../../database/sql.ts';
import { findDueTenants, isNoneOf, type QueuedWork } from '../../database/tenant-queue.ts';

interface Uncollected {
  runId: string;
  notificationId: string;
}

/** Adds requesters' new notifications to their batches. A batch then has a run's id in the place of a task's. */
export function collectingForRequesters(
  database: Database,
  windowMs: number,
  onCollected: () => void,
): QueuedWork<Uncollected> {
  return {
    name: "collecting requesters' notifications",
    pageSize: 500,
    maxUnderWay: 2000,
    findTenants: () => findDueTenants(database, sql`batonflow.request_notifications`, sql`collect_at`),
    async read(tenant, except, limit) {
      const found = await database.query<Uncollected>(sql`
        select run_id as "runId", notification_id as "notificationId" from batonflow.request_notifications
         where tenant = ${tenant} and collect_at <= batonflow.now_v2() and ${isNoneOf(sql`notification_id`, except)}
         order by collect_at limit ${limit}`);
      return found.map((each) => ({ key: each.notificationId, prepare: () => each }));
    },
    async commit(tenant, found) {
      const ids = found.map(({ notificationId }) => notificationId);
      const taken = await database.batchTransaction((tx) =>
        tx.query<{ id: string }>(sql`
          with free as materialized (
            select n.run_id, n.notification_id from batonflow.request_notifications n
             where n.tenant = ${tenant} and n.run_id = any(${found.map(({ runId }) => runId)}::uuid[])
               and n.notification_id = any(${ids}::uuid[]) and (n.collect_at <= batonflow.now_v2()) is true
               for no key update skip locked),
          taken as (
            update batonflow.request_notifications n set collect_at = null
              from free
             where n.tenant = ${tenant} and n.run_id = free.run_id and n.notification_id = free.notification_id
            returning n.user_id, n.run_id, n.notification_id, n.created_at)
          insert into batonflow.notification_batches (tenant, user_id, part_id, task_ids, notification_ids, due_at)
          select ${tenant}, user_id, notification_id, array[run_id], array[notification_id],
                 created_at + ${windowMs}::float8 * interval '1 millisecond'
            from taken
          returning part_id as id`),
      );
      onCollected();
      const takenIds = new Set(taken.map(({ id }) => id));
      return ids.filter((id) => !takenIds.has(id));
    },
  };
}
