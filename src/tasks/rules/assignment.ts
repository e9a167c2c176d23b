import { BatonflowError } from '../../core/errors.ts';
import type { Principal } from '../../people/people.ts';
import type { Assignment, Delegation, NotificationKind } from '../task.ts';
import { controlsClaim, ownDelegations, whyExcluded } from './access.ts';
import type { TaskChange } from './change.ts';
import { canReachQuorum, claimantsOf, isAssigned, isSeatDelegable, roleRequirement } from './seats.ts';
import type { TaskState } from './state.ts';

// Claiming, delegating and reassigning. These functions are pure, and assume that access has been checked.

const maxHandovers = 5;
const maxHandedOn = 25;

const unclaimedFields: Partial<TaskState> = {
  status: 'pending',
  claimedBy: null,
  claimedFor: null,
  claimedAt: null,
};

export function claim(change: TaskChange): void {
  const { userId, onBehalfOf } = change.actor;
  if (change.task.claimedBy === userId) return;
  change.record('claimed', claimedFields(change.task, userId as string, onBehalfOf));
  change.emit('Claimed', { userId });
}

/** Releases the claim and ends the delegation that it came from. With no claim to release, ends the caller's delegations. */
export function unclaim(change: TaskChange, caller: Principal): void {
  const { task } = change;
  const own = ownDelegations(caller, task);
  const releases = controlsClaim(caller, task) || own.length === 0;
  const behindClaim = ({ from, to }: Delegation): boolean =>
    from === task.claimedFor && to === task.claimedBy;
  if (releases) releaseClaim(change);
  endDelegations(change, releases ? task.delegations.filter(behindClaim) : own);
}

/** Each seat goes back to its owner, who is notified. */
export function endDelegations(change: TaskChange, ended: readonly Delegation[], reason?: string): void {
  for (const delegation of ended) {
    const delegations = change.task.delegations.filter((each) => each !== delegation);
    change.record('delegation_ended', { delegations }, { delegation, ...(reason && { reason }) });
    if (delegation.from !== change.actor.userId)
      change.notify(['assignment'], { roles: [], users: [delegation.from] });
  }
}

export function releaseClaim(change: TaskChange, reason?: string): void {
  const { status, claimedBy } = change.task;
  if (status !== 'claimed') return;
  change.record('unclaimed', unclaimedFields, { holder: claimedBy as string, reason });
  change.emit('Unclaimed', { userId: claimedBy });
}

/**
 * Delegates the actor's seat. The delegate gets the claim too, unless others still have to vote.
 * Their `roles` are known only with a directory.
 */
export function delegate(
  change: TaskChange,
  { userId: to, roles }: { userId: string; roles?: readonly string[] },
  reason: string | undefined,
): void {
  const { task, actor } = change;
  const from = (actor.onBehalfOf ?? actor.userId) as string;
  const problem =
    (to === actor.userId && 'is you') ||
    (to === from && 'is whom you stand in for. Unclaim the task to give it back') ||
    (task.excluded.includes(to) && 'is excluded from this task') ||
    (task.voters.includes(to) && 'has already voted on this task') ||
    (roles &&
      !isSeatDelegable(task, from) &&
      !isAssigned({ userId: to, roles }, task) &&
      roleRequirement(task));
  if (problem)
    throw new BatonflowError(
      'invalid_assignment',
      `The delegate ${JSON.stringify(to)} ${problem}.${task.excluded.includes(to) ? whyExcluded(task, to) : ''}`,
    );
  const delegation = { from, to };
  const delegations = [...task.delegations.filter((each) => each.from !== from), delegation];
  if (!isSeatDelegable(task, from)) releaseClaim(change, 'The task was delegated.');
  const passesClaim = task.quorum === 1 || change.task.status === 'claimed';
  const handedOnBy = [...new Set([actor.userId as string, ...task.handedOnBy])].slice(0, maxHandedOn);
  const fields = { delegations, handedOnBy, ...(passesClaim && claimedFields(task, to, from)) };
  change.record('delegated', fields, { delegation, reason });
  if (passesClaim) change.emit('Claimed', { userId: to });
  change.notify(assignmentKinds(task), { roles: [], users: [to] });
}

/** Replaces the assignees. Claims and delegations end, and votes still count. */
export function reassign(
  change: TaskChange,
  { requesterManager, ...assignment }: Assignment & { requesterManager?: boolean },
  reason: string | undefined,
): void {
  const details = { before: { assignment: change.task.assignment }, after: { assignment }, reason };
  const routing = { ...change.task.routing, manager: requesterManager ? ('wanted' as const) : undefined };
  requireAnswerable({ ...change.task, assignment, routing: { manager: routing.manager } });
  const { roles, users } = change.task.assignment;
  const holders = [...users, ...change.task.delegations.map(({ to }) => to), ...claimantsOf(change.task)];
  const handover = { by: change.actor.userId ?? null, roles, users: [...new Set(holders)] };
  const handovers = [handover, ...change.task.handovers].slice(0, maxHandovers);
  releaseClaim(change, 'The task was reassigned.');
  change.record('reassigned', { assignment, delegations: [], handedOnBy: [], handovers, routing }, details);
  clearAttention(change);
  announce(change);
}

/** Notifies the assignees, or leaves that to the review which finds out who they are. */
export function announce(change: TaskChange): void {
  const { task } = change;
  if (task.eligibleIf.length === 0 && task.routing.manager !== 'wanted') change.notify(assignmentKinds(task));
  else change.task = { ...task, routing: { ...task.routing, unannounced: true } };
}

export function clearAttention(change: TaskChange): void {
  if (change.task.attention) change.record('attention_cleared', { attention: null });
}

/** Throws if too few people could answer the task. */
export function requireAnswerable(task: TaskState): void {
  if (canReachQuorum(task)) return;
  const { quorum, approvals, assignment, excluded, createdBy } = task;
  const namesRequester = assignment.users.some((userId) => userId === createdBy && excluded.includes(userId));
  const problem =
    assignment.users.length === 0
      ? 'must name a role or a user'
      : `must name a role, or ${quorum - approvals === 1 ? 'a user' : `${quorum - approvals} users`} who may still vote. ` +
        'Those who are excluded or have voted do not count' +
        (namesRequester
          ? ', and the requester is excluded from a decision unless excludeRequester is false'
          : '');
  throw new BatonflowError('invalid_assignment', `No one could finish this task: assignTo: ${problem}.`, {
    issues: [{ path: 'assignTo', message: problem }],
  });
}

export function isHighPriority({ priority }: Pick<TaskState, 'priority'>): boolean {
  return priority === 'high' || priority === 'urgent';
}

export function assignmentKinds(task: TaskState): NotificationKind[] {
  return isHighPriority(task) ? ['high_priority', 'assignment'] : ['assignment'];
}

function claimedFields(
  { now }: TaskState,
  userId: string,
  onBehalfOf: string | undefined,
): Partial<TaskState> {
  return { status: 'claimed', claimedBy: userId, claimedFor: onBehalfOf ?? null, claimedAt: now };
}
