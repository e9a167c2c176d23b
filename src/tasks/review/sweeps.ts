import { hasCode } from '../../core/errors.ts';
import { nowPlus } from '../../database/clock.ts';
import { routeToShard } from '../../database/same-tenant.ts';
import { nothing, type Queryable, type Sql, sql } from '../../database/sql.ts';
import { findDueTenants, isNoneOf, type QueuedWork } from '../../database/tenant-queue.ts';
import { Roster } from '../../people/roster.ts';
import { lookupKeysOf, type Term, termsOf } from '../listing/search.ts';
import { isOpenTask } from '../rules/access-sql.ts';
import { taskBytes } from '../storage/columns.ts';
import { readTasksByKey } from '../storage/read.ts';
import { awaitsReview, requestReviews } from '../storage/reviews.ts';
import type { Assignment, TaskKey } from '../task.ts';
import {
  maxSmallBytes,
  planReview,
  type ReviewDependencies,
  retryDelayMs,
  sweepIntervalMs,
} from './reviewer.ts';

// Two jobs find the tasks that need a review although they have not changed themselves: one when an absence begins or
// ends, and one that keeps comparing all open tasks with the directory, which tells no one of its changes.

const pageSize = 500;
const maxPageMs = 20_000;
const leaseMs = 60_000;
/** Someone with more tasks has the rest found by a sweep, which then begins at once. */
const maxTasksPerChange = 2000;

interface SweptPage {
  outdated: TaskKey[];
  /** Where the next page begins. Null at the end of a pass. */
  position: string | null;
}

interface SweptTask extends Assignment {
  taskId: string;
  position: string;
  excluded: string[];
  quorum: number;
  /** It has no conditions, and has not been claimed, delegated or voted on. Otherwise its lists are not read. */
  isOrdinary: boolean;
}

/** Reads a tenant's open tasks a page at a time, and asks for a review of only those that it would change. */
export function sweeping(deps: ReviewDependencies): QueuedWork<SweptPage | undefined> {
  const { database, people, wakeups } = deps;
  return {
    name: 'comparing tasks with the directory',
    pageSize: 1,
    maxUnderWay: 1,
    findTenants: () => findDueTenants(database, sql`batonflow.task_sweeps`, sql`due_at`),
    async read(tenant, except) {
      if (except.length > 0) return [];
      const due = await database.query(sql`
        select from batonflow.task_sweeps where tenant = ${tenant} and due_at <= batonflow.now_v2()`);
      return due.map(() => ({ key: tenant, prepare: () => sweepPage(deps, tenant) }));
    },
    async commit(tenant, [page]) {
      if (!page) return [];
      const { outdated, position } = page;
      await database.batchTransaction(async (tx) => {
        await requestReviews(tx, outdated);
        await tx.query(sql`
          update batonflow.task_sweeps set position = ${position}, due_at = ${nowPlus(position ? 0 : sweepIntervalMs)}
           where tenant = ${tenant}`);
        if (position) return;
        await tx.query(sql`
          delete from batonflow.task_sweeps where tenant = ${tenant}
             -- A task that is being created may be counting on this row.
             and not exists (select from batonflow.workflow_tasks t
                              where t.tenant = ${tenant} and t.updated_at > ${nowPlus(-sweepIntervalMs)})
             and not (exists (select from batonflow.workflow_tasks t where t.tenant = ${tenant} and ${isOpenTask})
                      and (${people.hasDirectory} or exists (
                        select from batonflow.absences where tenant = ${tenant} and ends_at > batonflow.now_v2())))`);
      });
      if (outdated.length > 0) wakeups.announce('reviews-due');
      return [];
    },
  };
}

/** Undefined if another worker has taken the page. */
async function sweepPage(
  { database, people }: ReviewDependencies,
  tenant: string,
): Promise<SweptPage | undefined> {
  const db = database.forTenant(tenant);
  const [taken] = await db.query<{ position: string }>(sql`
    update batonflow.task_sweeps set due_at = ${nowPlus(leaseMs)}, position = coalesce(position, '')
     where tenant = ${tenant} and due_at <= batonflow.now_v2() returning position`);
  if (!taken) return undefined;
  const rows = await db.query<SweptTask>(sql`
    select t.task_id as "taskId", json_build_array(t.priority_rank, t.created_at, t.task_id)::text as position,
           to_json(n.roles) as roles, to_json(n.users) as users, to_json(n.excluded) as excluded, t.quorum,
           n.roles is not null as "isOrdinary"
      from batonflow.workflow_tasks t
      left join lateral (
        select t.assigned_roles as roles, t.assigned_users as users, t.excluded_users as excluded
         where t.status = 'pending' and t.eligible_if is null and t.routing is null and t.attention is null
           and cardinality(t.delegates) + cardinality(t.voters) = 0 and ${taskBytes} <= ${maxSmallBytes}) n on true
     where t.tenant = (select ${tenant}::text) ${db.onShard('t', [{ tenant }])} and ${isOpenTask} ${after(taken.position)}
     order by t.priority_rank, t.created_at, t.task_id limit ${pageSize}`);
  const roster = new Roster(people, db, tenant);
  const stopAt = performance.now() + maxPageMs;
  const doubtful: SweptTask[] = [];
  let last: SweptTask | undefined;
  for (last of rows) {
    if (!(await hasEnoughPresent(roster, last))) doubtful.push(last);
    if (performance.now() > stopAt) break;
  }
  const keys = doubtful.map(({ taskId }) => ({ tenant, taskId, withContext: false }));
  const tasks = keys.length > 0 ? await readTasksByKey(db, keys, maxSmallBytes) : [];
  const outdated: TaskKey[] = [];
  for (const [index, { taskId, position }] of doubtful.entries()) {
    const task = tasks[index];
    try {
      const isUnknowable = task && !people.hasDirectory && awaitsReview(task);
      if (!task || (!isUnknowable && (await planReview(roster, task)))) outdated.push({ tenant, taskId });
    } catch (error) {
      // `People` has reported it, and the next pass tries again.
      if (!hasCode(error, 'directory_unavailable')) throw error;
    }
    if (performance.now() > stopAt) return { outdated, position };
  }
  const isAtEnd = rows.length < pageSize && last === rows.at(-1);
  return { outdated, position: last && !isAtEnd ? last.position : null };
}

/** True only if a review would change nothing, so that the task need not be read. */
async function hasEnoughPresent(roster: Roster, task: SweptTask): Promise<boolean> {
  if (!task.isOrdinary) return false;
  if (!roster.hasDirectory && task.roles.length > 0) return true;
  const able = new Set<string>();
  try {
    for (const list of ['users', 'roles'] as const)
      for (const name of task[list]) {
        for (const userId of (await roster.presentUnder(list, name)) ?? [])
          if (!task.excluded.includes(userId)) able.add(userId);
        if (able.size >= task.quorum) return true;
      }
  } catch (error) {
    if (!hasCode(error, 'directory_unavailable')) throw error;
  }
  return false;
}

function after(position: string): Sql {
  if (position === '') return nothing;
  const [rank, createdAt, taskId] = JSON.parse(position) as [number, string, string];
  return sql`and (t.priority_rank, t.created_at, t.task_id) > (${rank}::int, ${createdAt}::timestamptz, ${taskId}::uuid)`;
}

interface AbsenceChange {
  userId: string;
  changeId: string;
  /** Undefined if the directory gave no answer. */
  taskIds?: string[];
}

/** Asks for a review of the tasks of whoever leaves or returns. */
export function followingAbsences(deps: ReviewDependencies): QueuedWork<AbsenceChange> {
  const { database, wakeups } = deps;
  return {
    name: 'following absences',
    pageSize: 8,
    maxUnderWay: 8,
    findTenants: () => findDueTenants(database, sql`batonflow.absence_changes`, sql`due_at`),
    async read(tenant, except, limit) {
      const due = await database.query<AbsenceChange>(sql`
        select user_id as "userId", change_id as "changeId" from batonflow.absence_changes
         where tenant = ${tenant} and due_at <= batonflow.now_v2() and ${isNoneOf(sql`change_id`, except)}
         order by due_at limit ${limit}`);
      return due.map((change) => ({
        key: change.changeId,
        prepare: async () => ({ ...change, taskIds: await tasksAffectedBy(deps, tenant, change.userId) }),
      }));
    },
    async commit(tenant, changes) {
      await database.batchTransaction(async (tx) => {
        for (const change of changes) await settle(tx, tenant, change);
      });
      wakeups.announce('reviews-due');
      return [];
    },
  };
}

/** Their own, those of the people whom they stand in for, and those that wait for anyone to be able. */
async function tasksAffectedBy(
  { database, people }: ReviewDependencies,
  tenant: string,
  userId: string,
): Promise<string[] | undefined> {
  const db = database.forTenant(tenant);
  const terms: Term[] = [['attention', '']];
  try {
    const roles = (await people.rolesOf(tenant, userId)) ?? [];
    const { covers } = await people.principalOf(db, {
      tenant,
      actor: { kind: 'user', userId },
      roles,
      rights: [],
    });
    for (const person of [{ userId, roles }, ...covers])
      terms.push(['person', person.userId], ...termsOf('role', person.roles));
  } catch (error) {
    if (!hasCode(error, 'directory_unavailable')) throw error;
    return undefined;
  }
  // Written as in listing/find.ts, so that the index of keys is used.
  const rows = await db.query<{ taskId: string }>(sql`
    select task_id as "taskId"
      from (select t.tenant, t.task_id from batonflow.workflow_tasks t
             where t.status not in ('completed', 'canceled', 'expired') ${routeToShard(db, 't', [{ tenant }])}
               and t.lookup_keys && (select ${lookupKeysOf(tenant, terms)}::text[]) offset 0) t
     where tenant = ${tenant} limit ${maxTasksPerChange}`);
  return rows.map(({ taskId }) => taskId);
}

async function settle(
  tx: Queryable,
  tenant: string,
  { userId, changeId, taskIds }: AbsenceChange,
): Promise<void> {
  const isIt = sql`tenant = ${tenant} and user_id = ${userId} and change_id = ${changeId}`;
  if (!taskIds) {
    await tx.query(sql`update batonflow.absence_changes set due_at = ${nowPlus(retryDelayMs)} where ${isIt}`);
    return;
  }
  if ((await tx.query(sql`delete from batonflow.absence_changes where ${isIt} returning 1`)).length === 0)
    return;
  await requestReviews(
    tx,
    taskIds.map((taskId) => ({ tenant, taskId })),
  );
  const isCutShort = taskIds.length === maxTasksPerChange;
  await tx.query(sql`
    insert into batonflow.task_sweeps as s (tenant, due_at) values (${tenant}, ${nowPlus(isCutShort ? 0 : sweepIntervalMs)})
        on conflict (tenant) do update set due_at = excluded.due_at where ${isCutShort} and s.position is null`);
}
