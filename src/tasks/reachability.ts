import { LRUCache } from 'lru-cache';
import { hasCode } from '../core/errors.ts';
import type { People } from '../people/people.ts';
import type { TaskChange } from './rules/change.ts';
import type { TaskState } from './rules/state.ts';
import { type Assignment, type HistoryAction, isOpen } from './task.ts';

export const unreachableReasons = ['unknown_role', 'unknown_user', 'too_few_people'] as const;

export interface Unreachable {
  reason: (typeof unreachableReasons)[number];
  /** A sentence for whoever must fix it. */
  problem: string;
}

interface Lookup {
  userIds: string[];
  problem?: string;
}

/** Of the checks that wait for the directory. No tenant gets more than it leaves free. */
const maxNamesHeld = 200_000;
/** What a task takes besides its names. */
const namesPerTask = 10;
/** More than any quorum with all who are excluded from it. */
const maxHoldersKept = 1000;
const assigningActions: HistoryAction[] = ['created', 'reassigned', 'escalated'];

/**
 * Asks the directory, after the commit, whether enough people can answer a task. A workflow's `assignTo` cannot be
 * checked before, since the directory is never asked during a run's transition.
 */
export function createReachabilityCheck(
  people: People,
  report: (task: TaskState, finding: Unreachable) => void,
  onFailure: (error: unknown) => void,
): (changes: readonly TaskChange[]) => void {
  // Pending lookups are shared, so a burst of tasks asks the directory once for each name.
  const lookups = new LRUCache<string, Promise<Lookup>>({
    max: 200,
    ttl: 10_000,
    memoMethod: (key) => lookUp(people, JSON.parse(key)),
  });
  const heldByTenant = new Map<string, number>();
  let free = maxNamesHeld;

  function hold(tenant: string, names: number): void {
    const held = (heldByTenant.get(tenant) ?? 0) + names;
    if (held > 0) heldByTenant.set(tenant, held);
    else heldByTenant.delete(tenant);
    free -= names;
  }

  async function check(task: TaskState): Promise<void> {
    const { tenant, assignment, excluded, voters, quorum, approvals } = task;
    const eligible = new Set<string>();
    let hasUnknown = false;
    for (const list of ['roles', 'users'] as const)
      for (const name of assignment[list]) {
        const { userIds, problem } = await lookups.memo(JSON.stringify([tenant, list, name]));
        if (problem) report(task, { reason: list === 'roles' ? 'unknown_role' : 'unknown_user', problem });
        hasUnknown ||= !!problem;
        for (const userId of userIds) {
          if (eligible.size >= quorum) break;
          if (!excluded.includes(userId) && !voters.includes(userId)) eligible.add(userId);
        }
      }
    const needed = quorum - approvals;
    if (hasUnknown || eligible.size >= needed) return;
    const problem = `It needs ${needed} more to answer, and ${eligible.size} can. The requester and others who are excluded do not count.`;
    report(task, { reason: 'too_few_people', problem });
  }

  return (changes) => {
    if (!people.hasDirectory) return;
    for (const { task, entries } of changes) {
      const isAssigned = entries.some(({ action }) => assigningActions.includes(action));
      if (!isAssigned || !isOpen(task)) continue;
      const { tenant, assignment, excluded, watchers } = task;
      const names =
        namesPerTask + assignment.roles.length + assignment.users.length + excluded.length + watchers.length;
      if ((heldByTenant.get(tenant) ?? 0) + names > free) {
        people.fallbacks.count('reachability_unchecked');
        continue;
      }
      hold(tenant, names);
      // Without the parts that may be large.
      check({ ...task, title: '', description: null, alarms: [], handovers: [] })
        .catch((error) =>
          hasCode(error, 'directory_unavailable')
            ? people.fallbacks.count('reachability_unchecked')
            : onFailure(error),
        )
        .finally(() => hold(tenant, -names));
    }
  };
}

async function lookUp(
  people: People,
  [tenant, list, name]: [string, keyof Assignment, string],
): Promise<Lookup> {
  const found = list === 'roles' ? await people.holdersOf(tenant, name) : [await people.find(tenant, name)];
  const userIds = found.slice(0, maxHoldersKept).flatMap((person) => person?.userId ?? []);
  if (userIds.length > 0) return { userIds };
  return { userIds, problem: await people.whyUnknown(tenant, list, name) };
}
