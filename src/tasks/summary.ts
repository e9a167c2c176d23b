import { toDate } from '../database/sql.ts';
import type { Principal } from '../people/people.ts';
import { allowedActions, barOf } from './rules/access.ts';
import { seatOf } from './rules/seats.ts';
import { pauseOf, type TaskState } from './rules/state.ts';
import { isOpen, type TaskSummary } from './task.ts';

export function toSummary(caller: Principal, task: TaskState): TaskSummary {
  const actions = allowedActions(caller, task);
  const seat = actions.includes('complete') ? seatOf(caller, task)?.owner : undefined;
  const actingFor = seat === undefined || seat === caller.actor.userId ? null : seat;
  return Object.assign(factsOf(task), { actions, actingFor, barred: barOf(caller, task) });
}

/** The part of a summary that is the same for every caller. */
export type TaskFacts = Omit<TaskSummary, 'actions' | 'actingFor' | 'barred'>;

export function factsOf(task: TaskState): TaskFacts {
  const pause = pauseOf(task);
  return {
    taskId: task.taskId,
    runId: task.runId,
    workflow: task.workflow,
    taskType: task.taskType,
    typeName: task.typeName,
    approvalId: task.approvalId,
    stage: task.stage,
    isDeciding: task.isDeciding,
    sharedKey: task.sharedKey,
    waiters: task.waiters,
    title: task.title,
    description: task.description,
    round: task.round,
    edition: task.edition,
    sentBack: pause ? { by: pause.by, at: new Date(pause.at), until: new Date(pause.until) } : null,
    status: task.status,
    outcome: task.outcome,
    decision: task.decision,
    priority: task.priority,
    dueDate: toDate(task.dueDate),
    overdue: isOpen(task) && task.dueDate !== null && task.dueDate <= task.now,
    expiresAt: toDate(task.expiresAt),
    escalationLevel: task.escalationLevel,
    assignment: task.assignment,
    delegations: task.delegations,
    awaitsManager: isOpen(task) && task.routing.manager === 'wanted',
    attention:
      isOpen(task) && task.attention ? { ...task.attention, since: new Date(task.attention.since) } : null,
    quorum: task.quorum,
    approvals: task.approvals,
    rejections: task.rejections,
    createdAt: new Date(task.createdAt),
    updatedAt: new Date(task.updatedAt),
    createdBy: task.createdBy,
    askedBy: task.askedBy,
    claimedAt: toDate(task.claimedAt),
    claimedBy: task.claimedBy,
    claimedFor: task.claimedFor,
    completedAt: toDate(task.completedAt),
    completedBy: task.completedBy,
    completedFor: task.completedFor,
    canceledBy: task.canceledBy,
    closure: task.closure,
  };
}
