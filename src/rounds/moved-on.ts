import { type Queryable, sql } from '../database/sql.ts';
import type { Recorder } from '../runs/recorder.ts';
import { isLost } from '../runs/run.ts';
import { pagesOfHistory } from '../runs/storage/history.ts';
import { taskEventName } from '../tasks/task.ts';
import { hasEffect, isTooLong, type RoundRange } from './repeats.ts';
import { mayBeLost, type WaitingRound } from './round-tasks.ts';

/**
 * Whether the run has gone on without its open deciding tasks, which have all lost a race. One that only may have lost
 * counts once the run has begun work since it asked, for that work may be a payment.
 */
export async function hasMovedOn(
  db: Queryable,
  run: RoundRange & WaitingRound & { historyStart: number },
  recorders: ReadonlyMap<string, Recorder>,
): Promise<boolean> {
  const { tenant, runId, waits, historyStart, position } = run;
  if (!waits?.some(({ lost, index }) => lost ?? index?.hasLosers)) return false;
  const open = await db.query<{ taskId: string }>(sql`
    select task_id as "taskId" from batonflow.workflow_tasks
     where tenant = ${tenant} and execution_id = ${runId} and is_deciding and (status in ('pending', 'claimed')) is true`);
  if (open.length === 0 || !open.every(({ taskId }) => mayBeLost(waits, taskId))) return false;
  let unseen = open.filter(({ taskId }) => !isLost(waits, taskEventName(taskId, 'Complete')));
  if (unseen.length === 0 || isTooLong(run)) return true;
  for await (const page of pagesOfHistory(db, { tenant, runId, position: historyStart, until: position })()) {
    for (const event of page.flatMap(({ events }) => events)) {
      // The first result that names a task is that of its creation.
      if (event.type === 'action_committed')
        unseen = unseen.filter(({ taskId }) => !event.result.includes(taskId));
      if (event.type === 'action_scheduled' && unseen.length === 0 && hasEffect(event, recorders))
        return true;
    }
  }
  return false;
}
