import type { Standing } from '../../people/people.ts';
import type { TaskState } from '../state.ts';

// Each assigned person has one seat on a task, and a seat votes once. A delegate or a substitute may sit in it.

interface Seat {
  owner: string;
  /** The caller, or the absent person whom the seat is with. */
  heldBy: string;
}

export function isAssigned(
  { userId, roles }: { userId: string; roles: readonly string[] },
  { assignment }: Pick<TaskState, 'assignment'>,
): boolean {
  return assignment.users.includes(userId) || assignment.roles.some((role) => roles.includes(role));
}

/** The seats that the caller could answer from, their own first. `hasSeat` says the same in SQL. */
export function seatsOf({ actor: { userId }, roles, covers }: Standing, task: TaskState): Seat[] {
  const isOut = (person: string): boolean => task.excluded.includes(person) || task.voters.includes(person);
  if (userId === undefined || isOut(userId)) return [];
  return [{ userId, roles }, ...covers]
    .filter((person) => !isOut(person.userId))
    .flatMap((person) => {
      const heldBy = person.userId;
      const keepsOwn = isAssigned(person, task) && !task.delegations.some(({ from }) => from === heldBy);
      const lent = task.delegations.filter(({ to }) => to === heldBy).map(({ from }) => from);
      return [...(keepsOwn ? [heldBy] : []), ...lent].map((owner) => ({ owner, heldBy }));
    });
}

/** Whose seat the caller would answer from now. Undefined if they have none, or a claim keeps them out. */
export function seatOf(caller: Standing, task: TaskState): string | undefined {
  const { status, claimedBy, claimedFor } = task;
  const seats = seatsOf(caller, task);
  if (status !== 'claimed') return seats[0]?.owner;
  const usable =
    claimedBy === caller.actor.userId ? seats : seats.filter(({ heldBy }) => heldBy === claimedBy);
  return (usable.find(({ owner }) => owner === claimedFor) ?? usable[0])?.owner;
}

/** Whether enough people are left to approve. A role may have any number of holders. */
export function canReachQuorum(
  { assignment, excluded, voters, quorum, approvals }: TaskState,
  joining: readonly TaskState['assignment'][] = [],
): boolean {
  const assignments = [assignment, ...joining];
  if (assignments.some(({ roles }) => roles.length > 0)) return true;
  const named = new Set(assignments.flatMap(({ users }) => users));
  for (const userId of [...excluded, ...voters]) named.delete(userId);
  return approvals + named.size >= quorum;
}
