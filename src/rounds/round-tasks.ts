import { type Queryable, sql } from '../database/sql.ts';
import { isLost, type RunKey, type StoredWait } from '../runs/run.ts';
import { taskEventName } from '../tasks/task.ts';

// A function may go on without a decision, as when silence counts as consent. And people and hooks pay too.

/** A run's present round, with what it waits for. */
export interface WaitingRound extends RunKey {
  round: number;
  waits: StoredWait[] | null;
}

interface RoundTasks {
  /** The ids of the deciding tasks that the function has gone on without, or may have. */
  passedOver: Set<string>;
  /** The ids of the tasks that have no decision, and so ask for work. */
  work: Set<string>;
  /** Whether a hook has committed with an answer that granted an approval. */
  isHookedOnYes: boolean;
}

interface Row {
  taskId: string;
  isDeciding: boolean;
  isOpen: boolean;
  /** It has no answer, and no stage beside it has rejected the request. */
  isUnanswered: boolean;
  isHookedOnYes: boolean;
}

export async function readRoundTasks(db: Queryable, run: WaitingRound): Promise<RoundTasks> {
  const { tenant, runId, round } = run;
  const rows = await db.query<Row>(sql`
    select t.task_id as "taskId", t.is_deciding as "isDeciding", t.status in ('pending', 'claimed') as "isOpen",
           t.outcome is null and a.outcome is distinct from 'rejected' as "isUnanswered",
           (t.is_deciding and t.outcome <> 'rejected' and (t.approval_id is null or a.ended_by_task = t.task_id)
             and exists (select from batonflow.task_hooks x where x.task_type = t.task_type)) is true as "isHookedOnYes"
      from batonflow.workflow_tasks t
      left join batonflow.approvals a on a.tenant = t.tenant and a.run_id = ${runId} and a.approval_id = t.approval_id
     where t.tenant = ${tenant} and t.execution_id = ${runId} and t.round = ${round}`);
  const idsOf = (test: (row: Row) => boolean): Set<string> =>
    new Set(rows.filter(test).map(({ taskId }) => taskId));
  return {
    passedOver: idsOf(
      (row) => row.isDeciding && row.isUnanswered && (!row.isOpen || mayBeLost(run.waits ?? [], row.taskId)),
    ),
    work: idsOf(({ isDeciding }) => !isDeciding),
    isHookedOnYes: rows.some(({ isHookedOnYes }) => isHookedOnYes),
  };
}

/** After an async function has lost a race, only a replay could tell whether the task is that function's. */
export function mayBeLost(waits: readonly StoredWait[], taskId: string): boolean {
  const answer = taskEventName(taskId, 'Complete');
  return (
    isLost(waits, answer) ||
    waits.some(({ lost, names, index }) => index?.hasLosers || (lost && names.includes(answer)))
  );
}
