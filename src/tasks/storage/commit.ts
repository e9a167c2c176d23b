import { faultPoint } from '../../core/fault-points.ts';
import { nothing, type Queryable, rowsOf, sql, type Transaction } from '../../database/sql.ts';
import type { Principal } from '../../people/people.ts';
import { runKeyFields, type StoredWait } from '../../runs/run.ts';
import {
  commandWrites,
  type LockedRun,
  lockRuns,
  type NewCommand,
  touchRuns,
} from '../../runs/storage/commands.ts';
import { type SubjectEntry, subjectEntryColumn, withSubject } from '../../runs/storage/wait-index.ts';
import type { QueueEvents } from '../decisions.ts';
import { withParallelStages } from '../parallel-stages.ts';
import { actorFor, type TaskAccess } from '../rules/access.ts';
import { TaskChange } from '../rules/change.ts';
import type { TaskState } from '../rules/state.ts';
import { announceTo, audienceOf } from './audience.ts';
import { readTaskFor } from './read.ts';
import { observeCommit, type TaskListeners, writeChanges, writeNote } from './write.ts';

// Writes to tasks that come from outside their runs. Locks are taken on runs first, and then on tasks.

/** A locked task, with the state of its run at that moment. */
export interface LockedTask {
  taskId: string;
  /** Null if the task is gone, or was skipped because someone else holds it. */
  revision: number | null;
  runRevision: number;
  parentRunId: string | null;
  waits: StoredWait[] | null;
  deadlineAt: number | null;
  timerAt: number | null;
  /** Whether the run has commands that no worker has looked at. */
  isBehind: boolean;
  now: number;
}

/** Locks the tasks, and returns them by id. Lock their runs first. */
export async function lockTasks(
  db: Queryable,
  tasks: readonly TaskState[],
  ifLocked: 'wait' | 'skip',
): Promise<Map<string, LockedTask>> {
  const rows = await db.query<LockedTask & { entry: SubjectEntry | null }>(sql`
    select k.task_id as "taskId", r.revision as "runRevision", r.waiting_for::json as waits, r.deadline_at as "deadlineAt", r.timer_at as "timerAt",
           r.ready_at is not null as "isBehind", r.parent_run_id as "parentRunId", batonflow.now_v2() as now,
           ${subjectEntryColumn(db, sql`'Task:' || k.task_id::text`, tasks)} as entry,
           -- A subquery, because the planner might join the two tables on the tenant alone.
           (select t.revision from batonflow.workflow_tasks t
             where t.tenant = r.tenant and t.task_id = k.task_id ${db.onShard('t', tasks)}
               for no key update ${ifLocked === 'skip' ? sql`skip locked` : nothing}) as revision
      from batonflow.runs r, ${rowsOf<TaskState>('k', tasks, { ...runKeyFields, task_id: ['uuid', (task) => task.taskId] })}
     where r.tenant = k.tenant and r.run_id = k.run_id ${db.onShard('r', tasks)}`);
  for (const row of rows) row.waits = withSubject(row.waits, row.entry);
  return new Map(rows.map((row) => [row.taskId, row]));
}

/** Writes the changes, and records their events as commands for the runs, which `tx` has locked. */
export async function commitChanges(
  tx: Transaction,
  listeners: TaskListeners,
  runs: readonly LockedRun[],
  given: readonly TaskChange[],
): Promise<void> {
  const changes = await withParallelStages(tx, given);
  const { wakeups } = listeners;
  const commands = changes.flatMap(
    ({ task: { tenant, runId }, actor, events, recordedAt, canWait }): NewCommand[] =>
      events.map((event) => ({
        tenant,
        runId,
        actor,
        recordedAt,
        canWait,
        branch: null,
        body: { kind: 'event', event },
      })),
  );
  const commanded = new Set(commands.map(({ runId }) => runId));
  const withoutCommand = runs.filter(({ runId }) => !commanded.has(runId));
  const queueEvents: QueueEvents = (assignment) => commandWrites(tx, wakeups, runs, commands, assignment);
  await writeChanges(tx, listeners, changes, commands.length > 0 ? queueEvents : undefined);
  // So that a transition whose write then fails on one of these tasks is computed again, and does not stall its run.
  if (withoutCommand.length > 0) await touchRuns(tx, withoutCommand);
}

export type NoteDependencies = Omit<TaskListeners, 'stream'>;

/**
 * Locks a task in order to add a note: a history entry, such as a comment, that leaves the task's state alone and so
 * needs no lock on the run. It throws unless the caller may take `action`. Record the entry in the returned change,
 * and pass that to `writeNote`, which can no longer fail.
 * `justRead` saves a read, and must have been checked for `action`.
 *
 * A host's transaction may stay open for long, so there it locks the run as well. Batches skip a locked run, but one
 * that ends or changes this task would wait for it.
 */
export async function beginNote(
  deps: NoteDependencies,
  tx: Transaction,
  caller: Principal,
  taskId: string,
  action: TaskAccess,
  { justRead, isHosts = false }: { justRead?: TaskState; isHosts?: boolean } = {},
): Promise<TaskChange> {
  const task = justRead ?? (await readTaskFor({ db: tx, caller }, taskId, action));
  const change = new TaskChange(task, actorFor(caller, task, action));
  await faultPoint(tx, 'tasks.beforeWrite');
  if (isHosts) await lockRuns(tx, [task], 'wait');
  // An empty note takes the lock, unless the task has changed and access must be checked again.
  if (!(await writeNote(tx, change))) return beginNote(deps, tx, caller, taskId, action);
  observeCommit(tx, deps.monitor, [change]);
  announceTo(tx, deps.wakeups, [audienceOf(task)]);
  return change;
}
