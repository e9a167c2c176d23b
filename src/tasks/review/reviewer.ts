import { groupBy } from '../../core/collections.ts';
import { hasCode } from '../../core/errors.ts';
import { systemActor } from '../../core/identity.ts';
import { nowPlus } from '../../database/clock.ts';
import type { Database } from '../../database/database.ts';
import { type Sql, sql, type Transaction } from '../../database/sql.ts';
import { type DueItem, findDueTenants, isNoneOf, type QueuedWork } from '../../database/tenant-queue.ts';
import { Roster } from '../../people/roster.ts';
import { lockRuns } from '../../runs/storage/commands.ts';
import { TaskChange } from '../rules/change.ts';
import type { TaskState } from '../rules/state.ts';
import { taskBytes } from '../storage/columns.ts';
import { commitChanges, lockTasks } from '../storage/commit.ts';
import { readTasksByKey } from '../storage/read.ts';
import { assigns, awaitsReview, type Unreachable } from '../storage/reviews.ts';
import type { TaskListeners } from '../storage/write.ts';
import { isOpen } from '../task.ts';
import { Deciders } from './deciders.ts';
import { checkNames } from './names.ts';
import { noteOutage, reviewTask } from './review.ts';

export interface ReviewDependencies extends TaskListeners {
  database: Database;
}

interface Reviewed {
  taskId: string;
  reviewIds: string[];
  /** Undefined if there is nothing to write. */
  change?: TaskChange;
  unreachable?: { task: TaskState; findings: Unreachable[] };
  /** The directory gave no answer. */
  isPostponed?: boolean;
}

interface DueReview {
  taskId: string;
  reviewId: string;
  isAssigned: boolean;
  bytes: number | null;
}

/** With a pass that takes up to five minutes, a change in the directory is followed within fifteen. */
export const sweepIntervalMs = 10 * 60_000;
export const retryDelayMs = 30_000;
/** A larger task is read by itself. */
export const maxSmallBytes = 32 * 1024;

/** Reviews the tasks that have a row in `task_reviews`: each by itself with no lock, and then written in a batch. */
export function reviewing(deps: ReviewDependencies): QueuedWork<Reviewed> {
  const { database } = deps;
  return {
    name: 'reviewing tasks',
    pageSize: 100,
    maxUnderWay: 200,
    findTenants: () => findDueTenants(database, sql`batonflow.task_reviews`, sql`due_at`),
    read: (tenant, except, limit) => readDue(deps, tenant, except, limit),
    commit: (tenant, reviewed) => database.batchTransaction((tx) => commit(deps, tx, tenant, reviewed)),
  };
}

/** What a review would change, if anything. It throws `directory_unavailable`. */
export async function planReview(roster: Roster, task: TaskState): Promise<TaskChange | undefined> {
  const change = new TaskChange(task, systemActor('review'));
  const { isChanged } = await reviewTask(change, await Deciders.of(roster, task));
  return isChanged ? change : undefined;
}

async function readDue(
  { database, people }: ReviewDependencies,
  tenant: string,
  except: string[],
  limit: number,
): Promise<DueItem<Reviewed>[]> {
  const rows = await database.query<DueReview>(sql`
    select v.task_id as "taskId", v.review_id as "reviewId", v.is_assigned as "isAssigned",
           (select ${taskBytes} + case when t.eligible_if is null then 0 else octet_length(t.context_data) end
              from batonflow.workflow_tasks t where t.tenant = ${tenant} and t.task_id = v.task_id) as bytes
      from batonflow.task_reviews v
     where v.tenant = ${tenant} and v.due_at <= batonflow.now_v2() and ${isNoneOf(sql`v.task_id`, except)}
     order by v.due_at limit ${limit}`);
  if (rows.length === 0) return [];
  const due = [...groupBy(rows, ({ taskId }) => taskId)];
  const keys = due.map(([taskId]) => ({ tenant, taskId, withContext: false }));
  const small = await readTasksByKey(database, keys, maxSmallBytes);
  const db = database.forTenant(tenant);
  const roster = new Roster(people, db, tenant);
  return due.map(([taskId, own], index) => ({
    key: taskId,
    bytes: own[0]?.bytes ?? 0,
    async prepare(): Promise<Reviewed> {
      const reviewed = { taskId, reviewIds: own.map(({ reviewId }) => reviewId) };
      const task = small[index] ?? (await readTasksByKey(db, keys.slice(index, index + 1)))[0];
      if (!task) return reviewed;
      if (!people.hasDirectory && awaitsReview(task)) return { ...reviewed, isPostponed: true };
      try {
        const change = await planReview(roster, task);
        const after = change?.task ?? task;
        const isAssigned = own.some((row) => row.isAssigned) || (change && assigns(change));
        if (!isAssigned || !people.hasDirectory || !isOpen(after)) return { ...reviewed, change };
        const findings = await checkNames(roster, people.present, after);
        return { ...reviewed, change, unreachable: { task: after, findings } };
      } catch (error) {
        if (!hasCode(error, 'directory_unavailable')) throw error;
        const change = new TaskChange(task, systemActor('review'));
        noteOutage(change);
        return { ...reviewed, change: change.entries.length > 0 ? change : undefined, isPostponed: true };
      }
    },
  }));
}

/** Returns the ids of the tasks that someone else holds or has changed, whose reviews stay due. */
async function commit(
  deps: ReviewDependencies,
  tx: Transaction,
  tenant: string,
  all: Reviewed[],
): Promise<string[]> {
  const skipped = await writeUnchanged(
    deps,
    tx,
    all.flatMap(({ change }) => change ?? []),
  );
  const rowsFor = (isPostponed: boolean): Sql | undefined => {
    const chosen = all.filter((each) => !!each.isPostponed === isPostponed && !skipped.includes(each.taskId));
    if (chosen.length === 0) return undefined;
    // Another worker may be committing the same reviews.
    return sql`tenant = ${tenant} and (task_id, review_id) in (
      select task_id, review_id from batonflow.task_reviews
       where tenant = ${tenant} and task_id = any(${chosen.map(({ taskId }) => taskId)}::uuid[])
         and review_id = any(${chosen.flatMap(({ reviewIds }) => reviewIds)}::uuid[]) for update skip locked)`;
  };
  const [done, postponed] = [rowsFor(false), rowsFor(true)];
  if (postponed)
    await tx.query(
      sql`update batonflow.task_reviews set due_at = ${nowPlus(retryDelayMs)} where ${postponed}`,
    );
  const removed = done
    ? await tx.query<{ task_id: string }>(
        sql`delete from batonflow.task_reviews where ${done} returning task_id`,
      )
    : [];
  tx.afterCommit(() => {
    for (const { taskId, unreachable } of all)
      if (unreachable?.findings.length && removed.some((row) => row.task_id === taskId))
        for (const finding of unreachable.findings) deps.monitor.foundUnreachable(unreachable.task, finding);
  });
  if (removed.length > 0)
    await tx.query(sql`
      insert into batonflow.task_sweeps (tenant, due_at) values (${tenant}, ${nowPlus(sweepIntervalMs)})
          on conflict (tenant) do nothing`);
  return skipped;
}

async function writeUnchanged(
  deps: ReviewDependencies,
  tx: Transaction,
  changes: TaskChange[],
): Promise<string[]> {
  if (changes.length === 0) return [];
  const wanted = new Map(changes.map(({ task }) => [task.runId, task]));
  const runs = new Map((await lockRuns(tx, [...wanted.values()], 'skip')).map((run) => [run.runId, run]));
  const held = changes.filter(({ task }) => runs.has(task.runId));
  const locked =
    held.length > 0
      ? await lockTasks(
          tx,
          held.map(({ task }) => task),
          'skip',
        )
      : undefined;
  const current = held.filter(({ task }) => locked?.get(task.taskId)?.revision === task.revision);
  // A run that is closing is about to cancel its tasks.
  const written = current.filter(({ task }) => !runs.get(task.runId)?.closing);
  const changedRuns = [...runs.values()].filter(({ runId }) =>
    written.some(({ task }) => task.runId === runId),
  );
  if (written.length > 0) await commitChanges(tx, deps, changedRuns, written);
  return changes.filter((change) => !current.includes(change)).map(({ task }) => task.taskId);
}
