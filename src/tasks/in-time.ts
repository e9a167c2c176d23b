import { BatonflowError } from '../core/errors.ts';
import { nothing, rowsOf, sql } from '../database/sql.ts';
import type { Queryable, Transaction } from '../database/types.ts';
import { runKeyFields, type Waiting } from '../runs/run.ts';
import { isPastExpiry, type TaskState } from './state.ts';
import { taskEventName } from './task.ts';

export interface RunFacts {
  taskId: string;
  waits: Waiting<number>[] | null;
  deadlineAt: number | null;
  timerAt: number | null;
  /** Whether it has commands that no worker has looked at. */
  isBehind: boolean;
  now: number;
  /** Null if the task is gone, or was skipped because someone else holds it. */
  taskRevision: number | null;
}

/** Locks the tasks, and tells how their runs stand, by the task's id. */
export async function lockTasks(
  db: Queryable,
  tasks: readonly TaskState[],
  held: 'wait' | 'skip',
): Promise<Map<string, RunFacts>> {
  const rows = await db.query<RunFacts>(sql`
    select k.task_id as "taskId", r.waiting_for::json as waits, r.deadline_at as "deadlineAt", r.timer_at as "timerAt",
           r.ready_at is not null as "isBehind", batonflow.now(),
           -- Joined, the two tables might be matched on the tenant alone.
           (select t.revision from batonflow.workflow_tasks t
             where t.tenant = r.tenant and t.task_id = k.task_id ${db.onShard('t', tasks)}
               for no key update ${held === 'skip' ? sql`skip locked` : nothing}) as "taskRevision"
      from batonflow.runs r, ${rowsOf<TaskState>('k', tasks, { ...runKeyFields, task_id: ['uuid', (task) => task.taskId] })}
     where r.tenant = k.tenant and r.run_id = k.run_id ${db.onShard('r', tasks)}`);
  return new Map(rows.map((row) => [row.taskId, row]));
}

/** No one is told that their answer counts when the run is about to go another way. `tx` holds the run. */
export async function requireInTime(tx: Transaction, task: TaskState, run: RunFacts): Promise<void> {
  if (isPastExpiry(task, run.now)) throw new BatonflowError('task_closed', 'This task has expired.');
  if (!(await mayBeOvertaken(tx, task, run))) return;
  throw new BatonflowError(
    'task_deadline_passed',
    'The time for this answer has run out, or something else has come first. If the task is still open in a ' +
      'moment, send it again.',
  );
}

/** Whether the run waits for the task's answer only until something else comes first. */
export function hasRivals(task: TaskState, run: RunFacts): boolean {
  const own = waitFor(task, run);
  return !!own && (!!own.racing || !own.names.every((name) => name.startsWith(prefixOf(task))));
}

function waitFor({ taskId }: TaskState, { waits }: RunFacts): Waiting<number> | undefined {
  return waits?.find(({ names }) => names.includes(taskEventName(taskId, 'Complete')));
}

function prefixOf({ taskId }: TaskState): string {
  return taskEventName(taskId, 'Complete').replace(/Complete$/, '');
}

async function mayBeOvertaken(tx: Transaction, task: TaskState, run: RunFacts): Promise<boolean> {
  const waits = run.waits ?? [];
  const hasCome = (at: number | null | undefined): boolean => typeof at === 'number' && at <= run.now;
  if (!waitFor(task, run)) return hasCome(run.deadlineAt);
  // Any timer may be a rival, behind a helper that hides the race.
  if ([run.deadlineAt, run.timerAt, ...waits.map(({ until }) => until)].some(hasCome)) return true;
  if (!hasRivals(task, run)) return false;
  const awaited = waits.flatMap(({ kind, names }) => (kind === 'event' ? names : []));
  const unapplied = await tx.query(sql`
    select from batonflow.commands c
     where c.tenant = ${task.tenant} and c.run_id = ${task.runId}
       and case c.kind when 'event' then not starts_with(c.name, ${prefixOf(task)})
                       when 'signal' then c.name = any(${awaited}::text[]) and ${run.isBehind}
                       else c.kind = 'result' end
     limit 1`);
  return unapplied.length > 0;
}
