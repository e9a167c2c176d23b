import { randomUUID } from 'node:crypto';
import { groupBy } from '../../core/collections.ts';
import { nowPlus } from '../../database/clock.ts';
import type { Database } from '../../database/database.ts';
import { type Queryable, rowsOf, type Sql, sql } from '../../database/sql.ts';
import { type DueItem, findDueTenants, isNoneOf, type QueuedWork } from '../../database/tenant-queue.ts';
import type { Wakeups } from '../../database/wakeups.ts';
import type { People } from '../../people/people.ts';
import { type NotificationKey, notificationKeyRows } from '../../tasks/collaboration/recipients.ts';

export interface ChannelDependencies {
  database: Database;
  people: People;
  wakeups: Wakeups;
}

interface Uncollected extends NotificationKey {
  users: string[];
  roles: string[];
  createdAt: number;
}

interface Addressed extends Uncollected {
  /** The holders of each of its roles. Undefined if the directory has failed. */
  holders: string[][] | undefined;
}

/** Notifications that address the same people. */
interface Audience {
  readers: string[];
  keys: NotificationKey[];
  dueAt: number;
}

/** How long work waits after a directory lookup has failed. */
export const retryDelayMs = 30_000;

const bytesPerName = 64;
const maxNamesRead = 10_000;
const maxReadersPerCommit = 50_000;

/** Adds new notifications to the batch of everyone whom they may address. */
export function collecting(
  deps: ChannelDependencies,
  windowMs: number,
  onCollected: () => void,
): QueuedWork<Addressed> {
  const { database } = deps;
  return {
    name: 'collecting notifications',
    pageSize: 500,
    maxUnderWay: 2000,
    findTenants: () => findDueTenants(database, sql`batonflow.task_notifications`, sql`collect_at`),
    read: (tenant, except, limit) => readUncollected(deps, tenant, except, limit),
    async commit(tenant, found) {
      const skipped = await database.batchTransaction((tx) => collect(tx, tenant, found, windowMs));
      onCollected();
      return skipped;
    },
  };
}

async function readUncollected(
  { database, people }: ChannelDependencies,
  tenant: string,
  except: string[],
  limit: number,
): Promise<DueItem<Addressed>[]> {
  const found = await database.query<Uncollected>(sql`
    select task_id as "taskId", notification_id as "notificationId", to_json(users) as users, to_json(roles) as roles,
           created_at as "createdAt"
      from (select *, sum(cardinality(users) + cardinality(roles))
                        over (order by collect_at rows between unbounded preceding and 1 preceding) as names_before
              from batonflow.task_notifications
             where tenant = ${tenant} and collect_at <= batonflow.now_v2() and ${isNoneOf(sql`notification_id`, except)}
             order by collect_at limit ${limit}) oldest
     where coalesce(names_before, 0) < ${maxNamesRead}`);
  const lookups = new Map<string, Promise<string[]>>();
  const holdersOf = (role: string): Promise<string[]> => {
    const lookup =
      lookups.get(role) ?? people.holdersOf(tenant, role).then((all) => all.map(({ userId }) => userId));
    lookups.set(role, lookup);
    return lookup;
  };
  return found.map((each) => ({
    key: each.notificationId,
    bytes: (each.users.length + each.roles.length) * bytesPerName,
    // `People` reports a failure.
    prepare: async () => ({
      holders: await Promise.all(each.roles.map(holdersOf)).catch(() => undefined),
      ...each,
    }),
  }));
}

/** Returns the ids of those that another worker has. What does not fit into one commit stays due. */
async function collect(
  tx: Queryable,
  tenant: string,
  found: Addressed[],
  windowMs: number,
): Promise<string[]> {
  const waiting = found.filter(({ holders }) => !holders);
  const byAudience = groupBy(
    found.filter(({ holders }) => holders),
    ({ users, roles }) => JSON.stringify([users, roles]),
  );
  const groups: { readers: string[]; own: Addressed[] }[] = [];
  let readerCount = 0;
  for (const own of byAudience.values()) {
    if (readerCount >= maxReadersPerCommit) break;
    const { users, holders = [] } = own[0] as Addressed;
    const readers = [...new Set(users.concat(...holders))];
    readerCount += readers.length;
    groups.push({ readers, own });
  }

  const known = groups.flatMap(({ own }) => own);
  const taken = new Set([
    ...(await setCollectAt(tx, tenant, waiting, nowPlus(retryDelayMs))),
    ...(await setCollectAt(tx, tenant, known, sql`null`)),
  ]);
  const audiences = groups.flatMap(({ readers, own }): Audience | [] => {
    const keys = own.filter(({ notificationId }) => taken.has(notificationId));
    const dueAt = Math.min(...keys.map(({ createdAt }) => createdAt)) + windowMs;
    return keys.length > 0 ? { readers, keys, dueAt } : [];
  });
  if (audiences.length > 0) await addToBatches(tx, tenant, audiences);
  return [...waiting, ...known].map(({ notificationId }) => notificationId).filter((id) => !taken.has(id));
}

/** Returns the ids of those that no other worker has taken. */
async function setCollectAt(
  tx: Queryable,
  tenant: string,
  notifications: Uncollected[],
  time: Sql,
): Promise<string[]> {
  if (notifications.length === 0) return [];
  const changed = await tx.query<{ id: string }>(sql`
    with free as materialized (
      select n.task_id, n.notification_id
        from batonflow.task_notifications n, ${notificationKeyRows(notifications)}
       where n.tenant = ${tenant} and n.task_id = k.task_id and n.notification_id = k.notification_id
         and (n.collect_at <= batonflow.now_v2()) is true
         for no key update of n skip locked)
    update batonflow.task_notifications n set collect_at = ${time}
      from free
     where n.tenant = ${tenant} and n.task_id = free.task_id and n.notification_id = free.notification_id
    returning n.notification_id as id`);
  return changed.map(({ id }) => id);
}

/** Substitutes are added too. Who is really notified is decided when the message is built. */
async function addToBatches(tx: Queryable, tenant: string, audiences: Audience[]): Promise<void> {
  await tx.query(sql`
    with audience as materialized (
      select s.part_id, s.readers::text[], s.task_ids::uuid[], s.notification_ids::uuid[], s.due_at
        from ${rowsOf('s', audiences, {
          part_id: ['uuid', () => randomUUID()],
          readers: ['text[]', ({ readers }) => readers],
          task_ids: ['text[]', ({ keys }) => keys.map(({ taskId }) => taskId)],
          notification_ids: ['text[]', ({ keys }) => keys.map(({ notificationId }) => notificationId)],
          due_at: ['timestamptz', ({ dueAt }) => dueAt],
        })}),
    reader as (
      select part_id, unnest(readers) as user_id from audience
       union
      select s.part_id, a.substitute_id from audience s, batonflow.absences a
       where a.tenant = ${tenant} and a.ends_at > batonflow.now_v2() and a.user_id = any(s.readers))
    insert into batonflow.notification_batches (tenant, user_id, part_id, task_ids, notification_ids, due_at)
    select ${tenant}, r.user_id, s.part_id, s.task_ids, s.notification_ids, s.due_at
      from reader r join audience s using (part_id)`);
}
