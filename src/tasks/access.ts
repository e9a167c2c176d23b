import { BatonflowError } from '../core/errors.ts';
import type { Caller } from '../core/identity.ts';
import { type Sql, sql } from '../database/sql.ts';
import { type TaskAction, type TaskSummary, taskActions, taskNotFound } from './task.ts';

type Facts = Pick<TaskSummary, 'taskId' | 'status' | 'assignment' | 'claimedBy' | 'completedBy'>;

export type Refusal = () => BatonflowError;

/** The one rule for who may do what to a task, on every channel. Gives undefined when the caller may. */
export function refusalOf(caller: Caller, task: Facts, action: TaskAction | 'view'): Refusal | undefined {
  const { userId } = caller.actor;
  const { status, assignment, claimedBy, completedBy } = task;
  const isAdmin = caller.rights.includes('tasks:admin');
  const isHolder = claimedBy === userId;
  const isAssigned =
    userId !== undefined &&
    (assignment.users.includes(userId) || assignment.roles.some((role) => caller.roles.includes(role)));

  if (!isAdmin && !isAssigned && !isHolder && completedBy !== userId) return () => taskNotFound(task.taskId);
  if (action === 'view') return undefined;
  if (userId === undefined && action !== 'unclaim') {
    return refusal('forbidden', `Only a person can ${action} a task. Use engine.as() with their identity.`);
  }
  if (status === 'completed')
    return refusal('task_closed', `This task has already been completed by ${completedBy}.`);
  if (status !== 'pending' && status !== 'claimed') return refusal('task_closed', `This task is ${status}.`);
  if (action !== 'unclaim' && !isAssigned) return refusal('forbidden', 'This task is not assigned to you.');
  if (action === 'unclaim' && status === 'pending')
    return refusal('task_not_claimed', 'No one has claimed this task.');
  if (status === 'claimed' && !isHolder && !(action === 'unclaim' && isAdmin)) {
    return refusal('task_already_claimed', `This task has been claimed by ${claimedBy}.`);
  }
  return undefined;
}

export function allowedActions(caller: Caller, task: Facts): TaskAction[] {
  // Claiming what one holds is allowed, so that a repeat is harmless, but it is nothing to offer.
  const offered = taskActions.filter((action) => action !== 'claim' || task.status === 'pending');
  return offered.filter((action) => !refusalOf(caller, task, action));
}

/** The rule for `view` as a condition on a task `t`. With `mine`, less what is only visible but not theirs. */
export function visibleTo({ actor: { userId }, roles, rights }: Caller, view: 'mine' | 'all'): Sql {
  if (userId === undefined || (view === 'all' && rights.includes('tasks:admin'))) return sql`true`;
  const assigned = sql`(${userId} = any(t.assigned_users) or t.assigned_roles && ${roles}::text[])`;
  const available = view === 'all' ? assigned : sql`(${assigned} and t.status <> 'claimed')`;
  return sql`(${available} or t.claimed_by = ${userId} or t.completed_by = ${userId})`;
}

function refusal(...error: ConstructorParameters<typeof BatonflowError>): Refusal {
  return () => new BatonflowError(...error);
}
