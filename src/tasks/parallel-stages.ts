import { groupBy } from '../core/collections.ts';
import { systemActor } from '../core/identity.ts';
import { type Queryable, sql } from '../database/sql.ts';
import { endDelegations, releaseClaim } from './rules/assignment.ts';
import { TaskChange } from './rules/change.ts';
import { cancel } from './rules/ending.ts';
import { claimantsOf } from './rules/seats.ts';
import type { TaskState } from './rules/state.ts';
import { readTasks } from './storage/read.ts';
import { isOpen } from './task.ts';

/** Adds what these changes mean for the stages beside theirs. `tx` holds the runs, so no other answer can come in between. */
export async function withParallelStages(
  tx: Queryable,
  changes: readonly TaskChange[],
): Promise<readonly TaskChange[]> {
  const causes = changes.filter(affectsOthers);
  if (causes.length === 0) return changes;
  const stored: TaskState[] = [];
  for (const [tenant, own] of groupBy(causes, ({ task }) => task.tenant)) {
    const runIds = own.map(({ task }) => task.runId);
    const isOpenStage = sql`t.execution_id = any(${runIds}::uuid[]) and t.parallel is not null and (t.status in ('pending', 'claimed')) is true`;
    for (const task of await readTasks(tx, tenant, isOpenStage)) stored.push(task);
  }
  return withEffectsOn(stored, changes);
}

/** An end other than an approval closes the parallel `stages` beside it, and whoever has voted may not vote on them. */
export function withEffectsOn(stages: readonly TaskState[], changes: readonly TaskChange[]): TaskChange[] {
  const latest = new Map(changes.map(({ task }) => [task.taskId, task]));
  const all = [...changes];
  const byApproval = groupBy(stages, ({ approvalId }) => approvalId);
  for (const cause of changes.filter(affectsOthers))
    for (const each of byApproval.get(cause.task.approvalId) ?? []) {
      const task = latest.get(each.taskId) ?? each;
      if (task.taskId === cause.task.taskId || !isOpen(task)) continue;
      const change = new TaskChange(task, systemActor('approval'));
      if (fails(cause)) cancel(change, `The stage "${cause.task.stage}" ended the approval.`);
      else exclude(change, cause.task);
      latest.set(task.taskId, change.task);
      if (change.entries.length > 0) all.push(change);
    }
  return all;
}

function affectsOthers(change: TaskChange): boolean {
  return !!change.task.parallel && (fails(change) || excludes(change));
}

function fails({ task }: TaskChange): boolean {
  return !isOpen(task) && task.outcome !== 'approved';
}

function excludes({ task, entries }: TaskChange): boolean {
  return (
    task.parallel === 'distinct' && entries.some(({ action }) => action === 'voted' || action === 'completed')
  );
}

function exclude(change: TaskChange, { voters, stage }: TaskState): void {
  const added = voters.filter((userId) => !change.task.excluded.includes(userId));
  if (added.length === 0) return;
  const reason = `${added.join(' and ')} decided the stage "${stage}", and may not decide this one too.`;
  const { claimedFor } = change.task;
  if ([claimedFor, ...claimantsOf(change.task)].some((userId) => added.includes(userId as string)))
    releaseClaim(change, reason);
  change.record('updated', { excluded: [...change.task.excluded, ...added] }, { reason });
  change.needsReview = true;
  endDelegations(
    change,
    change.task.delegations.filter(({ from, to }) => added.includes(from) || added.includes(to)),
  );
}
