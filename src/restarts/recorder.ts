import type { BegunApproval } from '../approvals/request-approval.ts';
import { type Sql, sql, type Transaction } from '../database/sql.ts';
import { type KeptEffect, restartRecorderName } from '../runs/executor/carryover.ts';
import type { Recorder } from '../runs/recorder.ts';
import { decisionWrites } from '../tasks/decisions.ts';
import { TaskChange } from '../tasks/rules/change.ts';
import { readTasks } from '../tasks/storage/read.ts';
import { writeNote } from '../tasks/storage/write.ts';
import { resultOf } from './past-steps.ts';

/**
 * Gives a restarted run the approvals and the outcome that follow from the answers which it keeps. The tasks stay with the
 * run that asked, and their histories say who reused them.
 */
export const restartRecorder: Recorder<KeptEffect> = {
  name: restartRecorderName,
  actions: [],
  prepare() {
    throw new Error('This recorder has no actions.');
  },
  async write(tx, effects) {
    for (const effect of effects) {
      if (effect.step.kind === 'approval') await beginApproval(tx, effect);
      else if (effect.step.kind === 'task') await keepTask(tx, effect);
      else await keepChild(tx, effect);
    }
  },
  closeRuns: async () => {},
};

const isRun = ({ tenant, runId }: KeptEffect): Sql => sql`tenant = ${tenant} and run_id = ${runId}`;

async function setOutcome(tx: Transaction, effect: KeptEffect, outcome: string | null): Promise<void> {
  await tx.query(sql`
    update batonflow.runs set outcome = ${outcome} where ${isRun(effect)} and outcome is distinct from 'withdrawn'`);
}

/** It has the same id and stages. Its kept tasks then move it, as any that are asked again do. */
async function beginApproval(tx: Transaction, effect: KeptEffect): Promise<void> {
  const { tenant, runId, earlierRuns, step } = effect;
  const { approvalId, groups } = resultOf<BegunApproval>(step) as BegunApproval;
  const remaining = groups.flat().length;
  await tx.query(sql`
    insert into batonflow.approvals (tenant, run_id, approval_id, policy, policy_scope, policy_version, title, stages,
                                     created_at, remaining)
    select tenant, ${runId}::uuid, approval_id, policy, policy_scope, policy_version, title, stages,
           created_at, ${remaining}::int
      from batonflow.approvals
     where tenant = ${tenant} and run_id = any(${earlierRuns}::uuid[]) and approval_id = ${approvalId}
     limit 1`);
  await setOutcome(tx, effect, null);
}

async function keepTask(tx: Transaction, effect: KeptEffect): Promise<void> {
  const { tenant, runId, step, event, request } = effect;
  const taskId = resultOf<{ taskId?: string }>(step)?.taskId;
  const isEnding = event.type === 'event_received' && !!event.closes;
  // A shared task belongs to no request.
  if (!taskId || (!isEnding && event.type !== 'action_committed')) return;
  const [task] = await readTasks(tx, tenant, sql`t.task_id = ${taskId}`);
  if (!task) return;
  const { approvalId, isDeciding, status } = task;
  if (!isEnding) return isDeciding && approvalId === null ? setOutcome(tx, effect, null) : undefined;

  const ending = {
    action: 'completed',
    fromStatus: 'pending',
    toStatus: status,
    actor: request.actor,
  } as const;
  for (const write of decisionWrites(tx, [
    { task: { ...task, runId }, entries: [ending], origin: undefined },
  ]))
    await tx.query(write);
  await tx.query(
    approvalId === null
      ? sql`update batonflow.run_restarts set kept_tasks = kept_tasks || ${taskId}::uuid where ${isRun(effect)}`
      : sql`update batonflow.approvals set kept_tasks = kept_tasks || ${taskId}::uuid
             where ${isRun(effect)} and approval_id = ${approvalId}`,
  );
  const note = new TaskChange(task, request.actor);
  note.record('reused', {}, { reason: request.reason, runId });
  await writeNote(tx, note);
}

/** A request counts a child's no, and this child is not the new run's own. */
async function keepChild(tx: Transaction, effect: KeptEffect): Promise<void> {
  const outcome = effect.step.child?.outcome;
  if (effect.event.type === 'event_received' && (outcome === 'rejected' || outcome === 'expired'))
    await setOutcome(tx, effect, outcome);
}
