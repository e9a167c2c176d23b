import { randomUUID } from 'node:crypto';
import { nothing, type Queryable, rowsOf, type Sql, sql } from '../../database/sql.ts';
import type { PresentPeople } from '../../people/present.ts';
import type { TaskChange } from '../rules/change.ts';
import type { TaskState } from '../rules/state.ts';
import { type HistoryAction, isOpen, type TaskKey } from '../task.ts';

export const unreachableReasons = ['unknown_role', 'unknown_user', 'too_few_people'] as const;

/** What a review has found wrong with a new assignment. */
export interface Unreachable {
  reason: (typeof unreachableReasons)[number];
  /** A sentence for whoever must fix it. */
  problem: string;
}

interface ReviewRequest extends TaskKey {
  isAssigned?: boolean;
  /** The review is needed only if one of these has an absence ahead. */
  reliesOn?: string[];
}

const assigningActions: HistoryAction[] = ['created', 'reassigned', 'escalated'];

/** After these, it may be that no one can act. */
const narrowingActions: HistoryAction[] = [
  ...assigningActions,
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

export function assigns({ entries }: Pick<TaskChange, 'entries'>): boolean {
  return entries.some(({ action }) => assigningActions.includes(action));
}

export function reviewRequestOf(change: TaskChange, present: PresentPeople): ReviewRequest {
  const { task, entries } = change;
  const isOrdinary = change.origin && entries.length === 1 && !awaitsReview(task);
  const reliesOn = isOrdinary ? knownToAnswer(task, present) : undefined;
  return { tenant: task.tenant, taskId: task.taskId, isAssigned: assigns(change), reliesOn };
}

/** Enough people to finish a new task, if all of its names have been looked up lately. */
function knownToAnswer(task: TaskState, present: PresentPeople): string[] | undefined {
  const able = new Set<string>();
  for (const list of ['roles', 'users'] as const)
    for (const name of task.assignment[list]) {
      const userIds = present.get(task.tenant, list, name, task.now);
      if (!userIds) return undefined;
      for (const userId of userIds)
        if (able.size < task.quorum && !task.excluded.includes(userId)) able.add(userId);
    }
  return able.size === task.quorum ? [...able] : undefined;
}

/**
 * Each request is a row of its own, so that a review which is under way cannot swallow it. A tenant without a sweep
 * gets its reviews in any case, since they begin one.
 */
export function insertReviews(db: Queryable, requests: readonly ReviewRequest[]): Sql {
  return sql`
    insert into batonflow.task_reviews (tenant, task_id, review_id, is_assigned, due_at)
    select v.tenant, v.task_id, v.review_id, v.is_assigned, batonflow.now_v2()
      from ${rowsOf('v', requests, {
        tenant: ['text', ({ tenant }) => tenant],
        task_id: ['uuid', ({ taskId }) => taskId],
        review_id: ['uuid', () => randomUUID()],
        is_assigned: ['boolean', ({ isAssigned = false }) => isAssigned],
        relies_on: ['text[]', ({ reliesOn = [] }) => reliesOn],
      })}
     ${requests.some(({ reliesOn }) => reliesOn) ? whereNeeded(db, requests) : nothing}`;
}

function whereNeeded(db: Queryable, requests: readonly ReviewRequest[]): Sql {
  return sql`
    where cardinality(v.relies_on::text[]) = 0
       or exists (select from batonflow.absences a
                   where a.tenant = v.tenant and a.user_id = any(v.relies_on::text[]) and a.ends_at > batonflow.now_v2()
                         ${db.onShard('a', requests)} offset 0)
       or not exists (select from batonflow.task_sweeps s where s.tenant = v.tenant ${db.onShard('s', requests)} offset 0)`;
}

export async function requestReviews(db: Queryable, tasks: readonly TaskKey[]): Promise<void> {
  if (tasks.length > 0) await db.query(insertReviews(db, tasks));
}
