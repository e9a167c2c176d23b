import { randomUUID } from 'node:crypto';
import { type Queryable, rowsOf, type Sql, sql } from '../../database/sql.ts';
import type { TaskChange } from '../rules/change.ts';
import type { TaskState } from '../rules/state.ts';
import { type HistoryAction, isOpen, type TaskKey } from '../task.ts';

/** After these, it may be that no one can act. */
const narrowingActions: HistoryAction[] = [
  'created',
  'reassigned',
  'escalated',
  'voted',
  'unclaimed',
  'delegation_ended',
  'replied',
  'resumed',
];

/** Whether the task cannot go on as it should until it has been reviewed. */
export function awaitsReview({ eligibleIf, routing }: TaskState): boolean {
  return eligibleIf.length > 0 || Object.values(routing).some(Boolean);
}

export function callsForReview({ task, entries, needsReview }: TaskChange, hasDirectory: boolean): boolean {
  if (!isOpen(task) || needsReview !== undefined) return isOpen(task) && needsReview === true;
  if (task.attention) return entries.length > 0;
  // Without a directory, only an absence can keep people from a task, and mostly their substitute has it then.
  const mayBeStuck =
    hasDirectory || awaitsReview(task) || (!task.delegable && task.assignment.roles.length === 0);
  return mayBeStuck && entries.some(({ action }) => narrowingActions.includes(action));
}

/** Each request is a row of its own, so that a review which is under way cannot swallow it. */
export function insertReviews(tasks: readonly TaskKey[]): Sql {
  return sql`
    insert into batonflow.task_reviews (tenant, task_id, review_id, due_at)
    select v.tenant, v.task_id, v.review_id, batonflow.now()
      from ${rowsOf('v', tasks, {
        tenant: ['text', ({ tenant }) => tenant],
        task_id: ['uuid', ({ taskId }) => taskId],
        review_id: ['uuid', () => randomUUID()],
      })}`;
}

export async function requestReviews(db: Queryable, tasks: readonly TaskKey[]): Promise<void> {
  if (tasks.length > 0) await db.query(insertReviews(tasks));
}
