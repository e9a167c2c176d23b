import { BatonflowError } from '../../core/errors.ts';
import type { Caller } from '../../core/identity.ts';
import { decisionOf } from '../../forms/decision.ts';
import type { Form } from '../../forms/form.ts';
import type { Viewer } from '../../forms/present/viewer.ts';
import { type HistoryDetails, type TaskSummary, taskNotFound } from '../task.ts';
import { hasRightFor, isFromTenant, namesAsCreator } from './access.ts';

// Which parts of a task are hidden from a caller who may see the task itself.

/**
 * The roles that decide which form fields the caller sees. They are always the person's own: being an administrator,
 * a delegate or a substitute reveals no field.
 */
export function viewerRolesOf({ actor, roles, limited }: Caller): Viewer['roles'] {
  return actor.userId === undefined && !limited ? 'all' : roles;
}

/** Whether an HTTP caller may learn any task's run id, and filter by one. */
export function maySeeRunIds({ rights }: Caller): boolean {
  return rights.includes('runs:operate');
}

/** A history entry's details can name a run too: the restart that has reused the task. */
export function redactRunId(caller: Caller, details: HistoryDetails): HistoryDetails {
  return isFromTenant(caller) && !maySeeRunIds(caller) ? withoutRunId(details) : details;
}

export function withoutRunId({ runId: _, ...details }: HistoryDetails): HistoryDetails {
  return details;
}

/** Returns an HTTP caller's filter, or throws if it names a run, which would reveal the tasks that belong to it. */
export function allowedFilter<Filter extends object>(caller: Caller, filter: Filter): Filter {
  if (!('runId' in filter) || maySeeRunIds(caller)) return filter;
  throw new BatonflowError('forbidden', 'This needs the right runs:operate.');
}

/** Over HTTP, `tasks:create` alone reads only the caller's own tasks, and not those that they could answer. */
export function requireReadable<Task extends TaskSummary>(caller: Caller, task: Task): Task {
  if (namesAsCreator(task, caller.actor) || hasRightFor(caller, 'view')) return task;
  throw taskNotFound(task.taskId);
}

/**
 * A task as it is sent over HTTP, where rights apply. It lists only the actions that the caller has a right for, and
 * names its run only to an operator and to the person who started that run.
 */
export function redactTask<Task extends TaskSummary>(
  caller: Caller,
  { runId, ...task }: Task,
): Omit<Task, 'runId'> & { runId?: string } {
  const actions = task.actions.filter((action) => hasRightFor(caller, action));
  const showsRun = maySeeRunIds(caller) || task.createdBy === caller.actor.userId;
  return { ...task, actions, runId: showsRun ? runId : undefined };
}

/** Whether colleagues work on one draft. A decision or a vote is one person's own, its reasons and files included. */
export function sharesDraft({ quorum }: { quorum: number }, form: Form): boolean {
  return quorum === 1 && decisionOf(form) === undefined;
}

/** A file that is in no answer and no shared draft is visible only to its uploader and to the host's own code. */
export function maySeeUnsent(caller: Caller, uploadedBy: string | null): boolean {
  return caller.actor.userId === uploadedBy || viewerRolesOf(caller) === 'all';
}
