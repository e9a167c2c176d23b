import { Semaphore } from 'async-mutex';
import { withTimeout } from '../core/async.ts';
import { groupBy } from '../core/collections.ts';
import type { Logger } from '../core/logger.ts';
import { type Queryable, sql } from '../database/sql.ts';
import type { People } from '../people/people.ts';
import { isOpenTask } from './rules/access-sql.ts';

interface CounterDependencies {
  database: Queryable;
  people: People;
  logger: Logger;
}

/** Open tasks that the same people could answer. */
interface TaskGroup {
  tenant: string;
  roles: string[];
  users: string[];
  /** Excluded, or has already voted. */
  barred: string[];
  holder: string | null;
  needed: number;
  count: number;
  taskId: string;
}

interface Tally {
  /** From the last time that the directory answered. */
  count: number;
  isCounting: boolean;
  wasSlow: boolean;
}

const maxGroups = 1000;
const maxNames = 50_000;
const maxLogged = 10;
const tenantsAtOnce = 8;
const patienceMs = 250;

/**
 * Returns a function that counts the open tasks whose assignees have left or lost their roles. Without a directory that
 * is 0. A tenant whose directory is slow or down is counted in the background, and keeps its last count until then.
 */
export function untakeableCounter({ database, people, logger }: CounterDependencies): () => Promise<number> {
  const tallies = new Map<string, Tally>();
  const slots = new Semaphore(tenantsAtOnce);
  let logged = 0;

  async function recount(tally: Tally, groups: TaskGroup[]): Promise<void> {
    try {
      const stuck = await findStuck(people, groups);
      tally.count = stuck.reduce((sum, { count }) => sum + count, 0);
      for (const { tenant, taskId, roles, count } of stuck)
        if (logged++ < maxLogged)
          logger.warn(
            { tenant, taskId, roles, count },
            'Too few people are left to decide a task. Reassign it',
          );
    } catch {
      // `People` has logged the cause.
      database.fallbacks.count('untakeable_count_stale');
    }
    tally.isCounting = false;
  }

  return async () => {
    if (!people.hasDirectory) return 0;
    const byTenant = groupBy(await readGroups(database), ({ tenant }) => tenant);
    for (const tenant of tallies.keys()) if (!byTenant.has(tenant)) tallies.delete(tenant);
    logged = 0;
    const awaited: Promise<void>[] = [];
    for (const [tenant, groups] of byTenant) {
      const tally = tallies.get(tenant) ?? { count: 0, isCounting: false, wasSlow: false };
      tallies.set(tenant, tally);
      if (tally.isCounting) continue;
      tally.isCounting = true;
      const counting = slots.runExclusive(async () => {
        const counted = recount(tally, groups).then(() => false);
        tally.wasSlow = await withTimeout(patienceMs, counted, () => true);
      });
      if (!tally.wasSlow) awaited.push(counting);
    }
    await withTimeout<unknown>(patienceMs, Promise.all(awaited), () => undefined);
    const all = [...tallies.values()];
    if (all.some(({ isCounting }) => isCounting)) database.fallbacks.count('untakeable_count_stale');
    return all.reduce((sum, { count }) => sum + count, 0);
  };
}

/** Each tenant's oldest groups, in turns. */
function readGroups(db: Queryable): Promise<TaskGroup[]> {
  return db.query<TaskGroup>(sql`
    select tenant, to_json(roles) as roles, to_json(users) as users, to_json(barred) as barred, holder, needed, count, "taskId"
      from (select *, sum(cardinality(roles) + cardinality(users) + cardinality(barred))
                        over (order by turn, tenant rows unbounded preceding) as names
              from (select t.tenant, t.assigned_roles as roles, t.assigned_users || t.delegates as users,
                           t.excluded_users || t.voters as barred, t.claimed_by as holder,
                           t.quorum - t.approvals as needed, count(*), min(t.task_id::text) as "taskId",
                           row_number() over (partition by t.tenant order by min(t.created_at)) as turn
                      from batonflow.workflow_tasks t where ${isOpenTask}
                     group by t.tenant, t.assigned_roles, t.assigned_users, t.delegates, t.excluded_users, t.voters,
                              t.claimed_by, t.quorum - t.approvals
                     order by turn, t.tenant limit ${maxGroups}) oldest) counted
     where names <= ${maxNames}`);
}

/** The groups belong to one tenant. */
async function findStuck(people: People, groups: readonly TaskGroup[]): Promise<TaskGroup[]> {
  const cache = new Map<string, string[]>();
  const idsOf = async (tenant: string, kind: 'role' | 'user', name: string): Promise<string[]> => {
    const cached = cache.get(kind + name);
    if (cached) return cached;
    const found = kind === 'role' ? await people.holdersOf(tenant, name) : [await people.find(tenant, name)];
    const userIds = found.flatMap((person) => person?.userId ?? []);
    cache.set(kind + name, userIds);
    return userIds;
  };

  const stuck: TaskGroup[] = [];
  for (const group of groups) {
    const { tenant, roles, users, barred, holder, needed } = group;
    const left = new Set<string>();
    const add = (userIds: string[]): void => {
      for (const userId of userIds.slice(0, needed + barred.length)) left.add(userId);
    };
    for (const role of roles) add(await idsOf(tenant, 'role', role));
    for (const user of users) add(await idsOf(tenant, 'user', user));
    for (const userId of barred) left.delete(userId);
    if (left.size < needed || (holder !== null && (await idsOf(tenant, 'user', holder)).length === 0))
      stuck.push(group);
  }
  return stuck;
}
