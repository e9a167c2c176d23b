import type { Cover } from '../../people/absences.ts';
import type { Principal } from '../../people/people.ts';
import type { Delegation, HistoryDetails } from '../task.ts';
import type { EscalationAlarm, TaskState } from './state.ts';

// Each assignee has one seat on a task, which is the right to cast one vote. A delegate or a substitute may use the
// seat instead. Each person also has one vote: if Sam covers for Ann and is an assignee too, Sam still votes only once.

interface Seat {
  owner: string;
  /** Who has the seat after any delegation: the caller, or an absent person whom the caller covers for. */
  heldBy: string;
}

export function isAssigned(
  { userId, roles }: { userId: string; roles: readonly string[] },
  { assignment }: Pick<TaskState, 'assignment'>,
): boolean {
  return assignment.users.includes(userId) || assignment.roles.some((role) => roles.includes(role));
}

type SeatRules = Pick<TaskState, 'assignment' | 'delegable' | 'quorum'>;

/**
 * Whether someone who is not assigned may use this person's seat. On a quorum, a seat that comes from a role is only for
 * that role's holders. Otherwise two interns could meet a quorum of finance.
 */
export function isSeatDelegable({ assignment, delegable, quorum }: SeatRules, owner: string): boolean {
  return delegable && (quorum === 1 || assignment.users.includes(owner));
}

export function roleRequirement({ assignment, quorum }: SeatRules): string {
  return `needs the role ${assignment.roles.join(' or ')}, since ${quorum} of its holders must approve`;
}

/**
 * The people whom the caller covers for on this task, with the roles that count there. An absence does not count if the
 * absent person, or whoever named the substitute, is excluded from the task.
 */
export function coversOn({ actor, roles, covers }: Principal, task: TaskState): Cover[] {
  if (!task.delegable || covers.length === 0) return [];
  const rolesCount = task.quorum === 1 || isAssigned({ userId: actor.userId as string, roles }, task);
  return covers
    .filter(({ userId, setBy }) => !task.excluded.some((person) => person === userId || person === setBy))
    .map((cover) => (rolesCount ? cover : { ...cover, roles: [] }));
}

/** The delegations that transfer a seat. Any other only asks a colleague to vote from their own. */
export function seatDelegationsOf(task: TaskState): Delegation[] {
  return task.delegations.filter(({ from }) => isSeatDelegable(task, from));
}

/** The seats that the caller could answer from, their own first. `hasSeat` in access-sql.ts is the SQL version. */
export function seatsOf(caller: Principal, task: TaskState): Seat[] {
  const { userId } = caller.actor;
  if (userId === undefined || task.excluded.includes(userId) || task.voters.includes(userId)) return [];
  const delegations = seatDelegationsOf(task);
  const seats: Seat[] = [];
  for (const person of [{ userId, roles: caller.roles }, ...coversOn(caller, task)]) {
    const heldBy = person.userId;
    if (task.voters.includes(heldBy)) continue;
    const keepsOwn = isAssigned(person, task) && !delegations.some(({ from }) => from === heldBy);
    if (keepsOwn) seats.push({ owner: heldBy, heldBy });
    for (const { from, to } of delegations) if (to === heldBy) seats.push({ owner: from, heldBy });
  }
  return seats;
}

/** Who has a claimed task: its holder and, if that is a substitute, the person whose seat they took. */
export function claimantsOf({ claimedBy, claimedFor, delegations }: TaskState): string[] {
  const seatHolder = delegations.find(({ from }) => from === claimedFor)?.to ?? claimedFor;
  return [...new Set([claimedBy, seatHolder].filter((person) => person !== null))];
}

/** The seat that the caller would answer from now. Undefined if they have none, or a claim keeps them out. */
export function seatOf(caller: Principal, task: TaskState): Seat | undefined {
  const userId = caller.actor.userId as string;
  const isKeptOut = ({ heldBy }: Seat): boolean =>
    task.status === 'claimed' && task.claimedBy !== userId && !claimantsOf(task).includes(heldBy);
  const usable = seatsOf(caller, task).filter((seat) => !isKeptOut(seat));
  if (usable.length === 0) return undefined;
  // A person votes once, so voting from someone else's seat would use up two seats.
  if (task.quorum > 1 && isAssigned({ userId, roles: caller.roles }, task))
    return { owner: userId, heldBy: userId };
  return usable.find(({ owner }) => owner === task.claimedFor) ?? usable[0];
}

/** Who delegated the seat that the caller would answer from. Undefined if the caller is an assignee in their own right. */
export function delegatorOf(caller: Principal, task: TaskState): string | undefined {
  const seat = seatOf(caller, task);
  if (!seat || seat.owner === seat.heldBy) return undefined;
  return isAssigned({ userId: caller.actor.userId as string, roles: caller.roles }, task)
    ? undefined
    : seat.owner;
}

/** The absence through which the caller has their seat, if any. */
export function coverOf(caller: Principal, task: TaskState): HistoryDetails['cover'] {
  const cover = caller.covers.find(({ userId }) => userId === seatOf(caller, task)?.heldBy);
  return cover && { userId: cover.userId, setBy: cover.setBy };
}

/** Whether enough people are left to approve. A role may have any number of holders, and a manager any number above. */
export function canReachQuorum(
  { assignment, excluded, voters, quorum, approvals, routing }: TaskState,
  joining: readonly EscalationAlarm['to'][] = [],
): boolean {
  const due = routing.escalations?.map(({ to }) => to) ?? [];
  const assignments: EscalationAlarm['to'][] = [assignment, ...due, ...joining];
  if (routing.manager || assignments.some((each) => each.roles.length > 0 || each.assigneeManager))
    return true;
  const named = new Set(assignments.flatMap(({ users }) => users));
  for (const userId of [...excluded, ...voters]) named.delete(userId);
  return approvals + named.size >= quorum;
}
