import { BatonflowError } from '../../core/errors.ts';
import { isDisabled } from '../../core/fault-points.ts';
import type { Actor, Caller, Right } from '../../core/identity.ts';
import type { Principal } from '../../people/people.ts';
import {
  type Delegation,
  isOpen,
  type TaskAction,
  type TaskSummary,
  taskActions,
  taskNotFound,
} from '../task.ts';
import {
  claimantsOf,
  coversOn,
  isAssigned,
  roleRequirement,
  seatDelegationsOf,
  seatOf,
  seatsOf,
} from './seats.ts';
import { isPastExpiry, pauseOf, type TaskState } from './state.ts';

/** What a caller may or may not do to a task. */
export type TaskAccess = TaskAction | 'view';

/** Builds the error on demand, since lists check every action on every task and throw nothing. */
type Refusal = () => BatonflowError;

/** Who may take an action on an open task that they can see. */
interface Permission {
  /** Over HTTP the caller needs one of these. In the host's process only `tasks:admin` is ever checked. */
  rights: Right[];
  /** Whether the host's own code and services are refused. */
  needsPerson?: true;
  /** Whether the caller may be acting for someone else, whom the history then names too. */
  usesSeat?: true;
  check?(caller: Principal, task: TaskState, action: TaskAction): Refusal | undefined;
}

const readRights: Right[] = ['tasks:work', 'tasks:admin'];

const reader: Permission = { rights: readRights, needsPerson: true };
const assignee: Permission = {
  rights: ['tasks:work'],
  needsPerson: true,
  usesSeat: true,
  check: refusalToAnswer,
};
const holder: Permission = { rights: readRights, usesSeat: true, check: refusalToUnclaim };
const admin: Permission = { rights: ['tasks:admin'], check: refusalToManage };

const permissions: Record<TaskAction, Permission> = {
  claim: assignee,
  unclaim: holder,
  complete: assignee,
  delegate: assignee,
  sendBack: { ...assignee, check: refusalToSendBack },
  reply: { rights: ['runs:start'], needsPerson: true, check: refusalToReply },
  comment: reader,
  reassign: admin,
  update: admin,
  cancel: { rights: ['tasks:admin', 'tasks:create'], check: refusalToCancel },
};

/** An HTTP caller needs one of these rights before `refusalOf` is consulted. */
export function rightsFor(action: TaskAccess): Right[] {
  return action === 'view' ? readRights : permissions[action].rights;
}

export function hasRightFor({ rights }: Caller, action: TaskAccess): boolean {
  return rightsFor(action).some((right) => rights.includes(right));
}

/** The one rule for who may do what to a task, on every channel. Returns undefined if the caller may. */
export function refusalOf(caller: Principal, task: TaskState, action: TaskAccess): Refusal | undefined {
  // The requester is asked even where they may not see the task.
  const wasAsked = action === 'reply' && !!task.question && caller.actor.userId === task.createdBy;
  if (!wasAsked && !maySeeTask(caller, task))
    return () => (action !== 'view' && lostToOtherStage(caller, task)) || notFoundError(caller, task);
  if (action === 'view') return undefined;
  const permission = permissions[action];
  if (permission.needsPerson && caller.actor.userId === undefined)
    return () => notAPerson(`${action} a task`);
  if ((!isOpen(task) || isPastExpiry(task, task.now)) && !isDisabled('refuseClosedTask'))
    return () => closedError(task);
  return permission.check?.(caller, task, action);
}

/** Returns the task, or throws if there is none or the caller may not take `action` on it. */
export function requireAllowed<Task extends TaskState>(
  caller: Principal,
  task: Task | undefined,
  taskId: unknown,
  action: TaskAccess,
): Task {
  if (!task) throw taskNotFound(taskId);
  const refusal = refusalOf(caller, task, action);
  if (refusal) throw refusal();
  return task;
}

/** A delegate may answer only for someone who still could. `roles` is undefined if they may answer no tasks. */
export function requireDelegatorAssigned(
  task: TaskState,
  userId: string,
  roles: readonly string[] | undefined,
): void {
  if (roles && isAssigned({ userId, roles }, task)) return;
  throw new BatonflowError(
    'forbidden',
    `This task was delegated by ${userId}, who can no longer answer it. Unclaim it, so that someone else can.`,
  );
}

export function allowedActions(caller: Principal, task: TaskState): TaskAction[] {
  // Claiming a task again is allowed, so that a repeat is harmless, but it is not worth offering.
  const offered = taskActions.filter((action) => action !== 'claim' || task.status === 'pending');
  return offered.filter((action) => !refusalOf(caller, task, action));
}

const bars = {
  notEligible: 'You do not meet the conditions for answering this task, such as an approval limit.',
  ownRequest: 'This is your own request, so someone else must decide it.',
  excluded: 'You have had another part in this request, so someone else must decide it.',
};

/** For people to read: why the caller may not answer, if it is for who they are. */
export function barOf(caller: Principal, task: TaskState): TaskSummary['barred'] {
  const { userId } = caller.actor;
  if (userId === undefined || !isOpen(task)) return null;
  if (isAmong(task.excluded, userId)) {
    const isOwn = task.createdBy !== null && isAmong([task.createdBy], userId);
    return { code: 'separation_of_duties', message: isOwn ? bars.ownRequest : bars.excluded };
  }
  const isBarred = task.ineligible.includes(userId) && seatsOf(caller, task).length > 0;
  return isBarred ? { code: 'not_eligible', message: bars.notEligible } : null;
}

/** The actor to record. It has `onBehalfOf` if the caller acts from someone else's seat. */
export function actorFor(caller: Principal, task: TaskState, action: TaskAccess): Actor {
  const { actor } = caller;
  const owner = action !== 'view' && permissions[action].usesSeat ? seatOf(caller, task)?.owner : undefined;
  const isForAnother = actor.kind === 'user' && owner !== undefined && owner !== actor.userId;
  return isForAnother ? { ...actor, onBehalfOf: owner } : actor;
}

/** Returns the caller's user id. `what` completes the error message "Only a person can ...". */
export function requireUserId({ actor }: Caller, what: string): string {
  if (actor.userId === undefined) throw notAPerson(what);
  return actor.userId;
}

export function requireMayRemoveFile(caller: Caller, uploadedBy: string): void {
  if (uploadedBy === caller.actor.userId || isAdmin(caller)) return;
  throw new BatonflowError('forbidden', "Removing someone else's file needs the right tasks:admin.");
}

export function requireMaySeeInsight(caller: Caller): void {
  if (isAdmin(caller)) return;
  throw new BatonflowError('forbidden', 'It takes the right tasks:admin to see figures on all tasks.');
}

export function requireMayResolve(caller: Caller): void {
  if (isAdmin(caller)) return;
  throw new BatonflowError('forbidden', 'Resolving a task needs the right tasks:admin.');
}

/** Whether a call comes from outside the host's own code, and so is held to what a tenant's document may do. */
export function isFromTenant({ limited, channel }: Caller): boolean {
  return limited === true || channel === 'http';
}

export function requireMayCreate(caller: Caller): void {
  if (!isFromTenant(caller) || caller.rights.includes('tasks:create')) return;
  throw new BatonflowError('forbidden', 'This needs the right tasks:create.');
}

export function isAdmin({ rights }: Caller): boolean {
  return rights.includes('tasks:admin');
}

/** The user ids of the caller and of the people whom they cover for on this task. */
function userIdsOn(caller: Principal, task: TaskState): (string | undefined)[] {
  return [caller.actor.userId, ...coversOn(caller, task).map(({ userId }) => userId)];
}

/** Whether the claim is held by or for the caller, or someone whom they cover for. */
export function controlsClaim(caller: Principal, task: TaskState): boolean {
  const parties = task.status === 'claimed' ? [task.claimedFor, ...claimantsOf(task)] : [];
  return userIdsOn(caller, task).some((userId) => parties.includes(userId as string));
}

/** The delegations from or to the caller, or someone whom they cover for. */
export function ownDelegations(caller: Principal, task: TaskState): Delegation[] {
  const userIds = userIdsOn(caller, task);
  return task.delegations.filter(({ from, to }) => userIds.includes(from) || userIds.includes(to));
}

/** Whose a task from `tasks.create` is. A service is the same one for whomever it acts. */
export function creatorOf(actor: Actor): string {
  return `${actor.kind} ${actor.kind === 'service' ? actor.serviceId : (actor.userId ?? '')}`;
}

export function namesAsCreator({ askedBy }: Pick<TaskSummary, 'askedBy'>, actor: Actor): boolean {
  return askedBy !== null && creatorOf(askedBy) === creatorOf(actor);
}

/** Anyone who makes a key chooses its name, so it is never the host's service of that name. */
function isCreator({ actor, limited }: Caller, task: TaskState): boolean {
  return namesAsCreator(task, actor) && !(limited && task.sharedBy === 'host');
}

/** `visibleTo` in access-sql.ts is the SQL version, but for a service's own tasks, which it reads only by id. */
function maySeeTask(caller: Principal, task: TaskState): boolean {
  const { userId } = caller.actor;
  if (isAdmin(caller) || isCreator(caller, task)) return true;
  if (userId === undefined) return false;
  if (task.watchers.includes(userId)) return true;
  if (task.excluded.includes(userId)) return false;
  const isOnIt = (person: { userId: string; roles: readonly string[] }): boolean =>
    isAssigned(person, task) || task.delegations.some(({ to }) => to === person.userId);
  return (
    isOnIt({ userId, roles: caller.roles }) ||
    task.claimedBy === userId ||
    task.handedOnBy.includes(userId) ||
    task.voters.includes(userId) ||
    coversOn(caller, task).some((cover) => isOnIt(cover) && (isOpen(task) || task.updatedAt >= cover.since))
  );
}

/** A stage leaves the inbox of whoever decides the one beside it, and they may still have it on their screen. */
function lostToOtherStage(
  { actor: { userId }, roles }: Principal,
  task: TaskState,
): BatonflowError | undefined {
  if (task.approvalId === null || userId === undefined || userId === task.createdBy) return undefined;
  if (!task.excluded.includes(userId) || !isAssigned({ userId, roles }, task)) return undefined;
  return new BatonflowError('separation_of_duties', bars.excluded);
}

/** Someone who lost the task is told who reassigned it or why they are excluded, and nothing else about it. */
function notFoundError(caller: Principal, task: TaskState): BatonflowError {
  const userId = caller.actor.userId as string;
  if (task.excluded.includes(userId)) {
    const { code, message } = taskNotFound(task.taskId);
    // Only those who know of the task anyway are told why it is not theirs.
    const isOwn = task.createdBy !== null && isAmong([task.createdBy], userId);
    const issues =
      isOwn || lostToOtherStage(caller, task)
        ? [{ path: 'excludedFor', message: isOwn ? 'own_request' : 'other_part' }]
        : [];
    return new BatonflowError(code, message + whyExcluded(task, userId), { issues });
  }
  const people = [{ userId, roles: caller.roles }, ...coversOn(caller, task)];
  const lost = task.handovers.find((assignment) =>
    people.some((person) => isAssigned(person, { assignment })),
  );
  if (!lost?.by) return taskNotFound(task.taskId);
  const message = `There is no task "${task.taskId}" for you any longer: ${lost.by} has reassigned it.`;
  return new BatonflowError('task_not_found', message, {
    issues: [{ path: 'reassignedBy', message: lost.by }],
  });
}

function refusalToAnswer(caller: Principal, task: TaskState, action: TaskAction): Refusal | undefined {
  const userId = caller.actor.userId as string;
  if (isAmong(task.excluded, userId))
    return refusal(
      'separation_of_duties',
      `You are excluded from deciding this task.${whyExcluded(task, userId)}`,
    );
  if (isAmong(task.voters, userId))
    return refusal('task_already_answered', `This task already has the vote of ${userId}.`);
  if (seatsOf(caller, task).length === 0) {
    const delegation = seatDelegationsOf(task).find(({ from }) => from === userId);
    if (delegation)
      return refusal(
        'forbidden',
        `You have delegated this task to ${delegation.to}. Unclaim it to take it back.`,
      );
    const voted = caller.covers.find((cover) => task.voters.includes(cover.userId));
    if (voted) return refusal('task_already_answered', `This task already has the vote of ${voted.userId}.`);
    if (task.quorum > 1 && task.delegations.some(({ to }) => to === userId))
      return refusal('forbidden', `Answering this task ${roleRequirement(task)}.`);
    return refusal('forbidden', 'This task is not assigned to you.');
  }
  if (seatOf(caller, task) === undefined) return () => claimedByAnother(task);
  if (action === 'delegate' && !task.delegable)
    return refusal('forbidden', 'This task may not be delegated.');
  // Someone who is not eligible may still hand the task to someone who is.
  if (action !== 'delegate' && task.ineligible.includes(userId))
    return refusal('not_eligible', bars.notEligible);
  return undefined;
}

const maxSendBacks = 20;

function refusalToSendBack(caller: Principal, task: TaskState, action: TaskAction): Refusal | undefined {
  const asAssignee = refusalToAnswer(caller, task, action);
  if (asAssignee) return asAssignee;
  if (task.createdBy === null)
    return refusal(
      'no_requester',
      "No person started this task's run, so there is no one to send it back to.",
    );
  if (task.createdBy === caller.actor.userId)
    return refusal('no_requester', 'This request is your own, so there is no one to send it back to.');
  const pause = pauseOf(task);
  if (pause)
    return refusal(
      'task_already_sent_back',
      `This task has already been sent back by ${pause.by}. Ask again once the requester has replied.`,
    );
  if ((task.question?.count ?? 0) >= maxSendBacks)
    return refusal(
      'forbidden',
      `This task has been sent back ${maxSendBacks} times, which is the limit. Decide it.`,
    );
  return undefined;
}

function refusalToReply(caller: Principal, { createdBy, question }: TaskState): Refusal | undefined {
  if (caller.actor.userId !== createdBy)
    return refusal('forbidden', 'Only the requester can reply to a task.');
  if (question && !question.isAnswered) return undefined;
  return refusal('task_not_sent_back', 'This task has no question that waits for a reply.');
}

function refusalToUnclaim(caller: Principal, task: TaskState): Refusal | undefined {
  if (task.excluded.some((userId) => userId === caller.actor.userId))
    return refusal('separation_of_duties', 'You are excluded from this task.');
  if (controlsClaim(caller, task) || ownDelegations(caller, task).length > 0) return undefined;
  if (task.status === 'pending') return refusal('task_not_claimed', 'No one has claimed this task.');
  return isAdmin(caller) ? undefined : () => claimedByAnother(task);
}

function refusalToCancel(caller: Principal, task: TaskState, action: TaskAction): Refusal | undefined {
  return isCreator(caller, task) ? undefined : refusalToManage(caller, task, action);
}

function refusalToManage(caller: Principal, task: TaskState, action: TaskAction): Refusal | undefined {
  if (!isAdmin(caller)) return refusal('forbidden', `It takes the right tasks:admin to ${action} a task.`);
  // Someone who may not decide must not choose who does, nor get round the decision by ending the task.
  if (isAmong(task.excluded, caller.actor.userId))
    return refusal(
      'separation_of_duties',
      `You are excluded from this task, so someone else must ${action} it.${whyExcluded(task, caller.actor.userId)}`,
    );
  return undefined;
}

/** For a requester, a sentence that names the setting which excludes them. Otherwise empty. */
export function whyExcluded({ createdBy }: TaskState, userId: string | undefined): string {
  if (createdBy === null || !isAmong([createdBy], userId)) return '';
  return ' No one decides their own request, unless the task sets excludeRequester to false.';
}

/** Ignores case and spaces, since an identity provider may spell one person's address in two ways. */
function isAmong(userIds: readonly string[], userId: string | undefined): boolean {
  const folded = userId?.trim().toLowerCase();
  return userIds.some((each) => each.trim().toLowerCase() === folded);
}

function notAPerson(what: string): BatonflowError {
  return new BatonflowError('forbidden', `Only a person can ${what}. Use engine.as() with their identity.`);
}

function closedError({ status, completedBy, completedFor, canceledBy }: TaskState): BatonflowError {
  if (status === 'completed') {
    const who = completedFor ? `${completedBy} for ${completedFor}` : completedBy;
    return new BatonflowError('task_closed', `This task has already been completed by ${who}.`);
  }
  if (status !== 'canceled') return new BatonflowError('task_closed', 'This task has expired.');
  return new BatonflowError('task_closed', `This task has been canceled by ${canceledBy ?? 'the system'}.`);
}

function claimedByAnother({ claimedBy }: TaskState): BatonflowError {
  return new BatonflowError('task_already_claimed', `This task has been claimed by ${claimedBy}.`);
}

function refusal(...error: ConstructorParameters<typeof BatonflowError>): Refusal {
  return () => new BatonflowError(...error);
}
