import { BatonflowError } from '../core/errors.ts';
import { sql } from '../database/sql.ts';
import type { Transaction } from '../database/types.ts';
import { readRun } from '../runs/read.ts';
import type { Waiting } from '../runs/run.ts';
import { isPastExpiry, type TaskState } from './state.ts';
import { taskEventName } from './task.ts';

interface RunFacts {
  waits: Waiting<number>[] | null;
  deadlineAt: number | null;
  timerAt: number | null;
  /** Whether it has commands that no worker has looked at. */
  isBehind: boolean;
  now: number;
  revision: number;
}

/**
 * No one is told that their answer counts when the run is about to go another way. `tx` holds the run.
 * False if the task has changed since it was read, so that the answer will be looked at again.
 */
export async function requireInTime(tx: Transaction, task: TaskState): Promise<boolean> {
  const run = await readRun<RunFacts>(
    tx,
    task,
    sql`r.waiting_for::json as waits, r.deadline_at as "deadlineAt", r.timer_at as "timerAt", batonflow.now() as now,
        r.ready_at is not null as "isBehind",
        (select t.revision from batonflow.workflow_tasks t where t.tenant = ${task.tenant} and t.task_id = ${task.taskId})`,
  );
  if (run.revision !== task.revision) return false;
  if (isPastExpiry(task, run.now)) throw new BatonflowError('task_closed', 'This task has expired.');
  if (!(await mayBeOvertaken(tx, task, run))) return true;
  throw new BatonflowError(
    'task_deadline_passed',
    'The time for this answer has run out, or something else has come first. If the task is still open in a ' +
      'moment, send it again.',
  );
}

async function mayBeOvertaken(tx: Transaction, task: TaskState, run: RunFacts): Promise<boolean> {
  const waits = run.waits ?? [];
  const hasCome = (at: number | null | undefined): boolean => typeof at === 'number' && at <= run.now;
  const own = waits.find(({ names }) => names.includes(taskEventName(task.taskId, 'Complete')));
  if (!own) return hasCome(run.deadlineAt);
  // Any timer may be a rival, behind a helper that hides the race.
  if ([run.deadlineAt, run.timerAt, ...waits.map(({ until }) => until)].some(hasCome)) return true;
  const ownPrefix = taskEventName(task.taskId, 'Complete').replace(/Complete$/, '');
  if (!own.racing && own.names.every((name) => name.startsWith(ownPrefix))) return false;
  const awaited = waits.flatMap(({ kind, names }) => (kind === 'event' ? names : []));
  const unapplied = await tx.query(sql`
    select from batonflow.commands c
     where c.tenant = ${task.tenant} and c.run_id = ${task.runId}
       and case c.kind when 'event' then not starts_with(c.name, ${ownPrefix})
                       when 'signal' then c.name = any(${awaited}::text[]) and ${run.isBehind}
                       else c.kind = 'result' end
     limit 1`);
  return unapplied.length > 0;
}
