import type { PresentPeople } from '../../people/present.ts';
import type { Roster } from '../../people/roster.ts';
import type { TaskState } from '../rules/state.ts';
import type { Unreachable } from '../storage/reviews.ts';

/**
 * What is wrong with the assignment of a task that has just been reviewed. A misspelt name counts even if others can
 * answer. The names that are right are remembered, so that further tasks for them need no review.
 */
export async function checkNames(
  roster: Roster,
  present: PresentPeople,
  { tenant, assignment, attention, now }: TaskState,
): Promise<Unreachable[]> {
  const findings: Unreachable[] = [];
  for (const list of ['roles', 'users'] as const)
    for (const name of assignment[list]) {
      const userIds = await roster.presentUnder(list, name);
      if (userIds) present.set(tenant, list, name, userIds, now);
      const problem = !userIds && (await roster.whyUnknown(list, name));
      if (problem) findings.push({ reason: list === 'roles' ? 'unknown_role' : 'unknown_user', problem });
    }
  return findings.length === 0 && attention
    ? [{ reason: 'too_few_people', problem: attention.reason }]
    : findings;
}
