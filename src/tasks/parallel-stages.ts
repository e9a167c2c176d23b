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

/**
 * Adds what these changes mean for the stages that run beside theirs: an end other than an approval closes them, and
 * whoever has voted may not vote on them. `tx` holds the runs, so no answer to another stage can come in between.
 */
export async function withParallelStages(
  tx: Queryable,
  changes: readonly TaskChange[],
): Promise<readonly TaskChange[]> {
  const causes = changes.filter((change) => change.task.parallel && (fails(change) || excludes(change)));
  if (causes.length === 0) return changes;
  const latest = new Map(changes.map(({ task }) => [task.taskId, task]));
  const all = [...changes];
  for (const [tenant, own] of groupBy(causes, ({ task }) => task.tenant)) {
    const runIds = own.map(({ task }) => task.runId);
    const stored = await readTasks(
      tx,
      tenant,
      sql`t.execution_id = any(${runIds}::uuid[]) and t.parallel is not null and (t.status in ('pending', 'claimed')) is true`,
    );
    const byApproval = groupBy(stored, ({ approvalId }) => approvalId);
    for (const cause of own)
      for (const each of byApproval.get(cause.task.approvalId) ?? []) {
        const task = latest.get(each.taskId) ?? each;
        if (task.taskId === cause.task.taskId || !isOpen(task)) continue;
        const change = new TaskChange(task, systemActor('approval'));
        if (fails(cause)) cancel(change, `The stage "${cause.task.stage}" ended the approval.`);
        else exclude(change, cause.task);
        latest.set(task.taskId, change.task);
        if (change.entries.length > 0) all.push(change);
      }
  }
  return all;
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
