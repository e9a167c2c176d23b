import type { TaskState } from '../state.ts';
import { stemsOf, wordsOfTask } from './search.ts';

// One inverted index finds tasks by their people, roles and words. Its keys only narrow down where to look: the
// conditions decide, so a key too many does no harm, while a missing one would hide a task.

export type Term = readonly [kind: 'person' | 'role' | 'voter' | 'requester' | 'stem', value: string];

export function termsOf(kind: Term[0], values: readonly (string | null | undefined)[]): Term[] {
  return values.flatMap((value): Term[] => (typeof value === 'string' ? [[kind, value]] : []));
}

export function keysOfTask(task: TaskState): string[] {
  const { assignment, delegations, watchers, claimedBy, claimedFor } = task;
  const delegates = delegations.map(({ to }) => to);
  return keysOf(task.tenant, [
    ...termsOf('person', [...assignment.users, ...delegates, ...watchers, claimedBy, claimedFor]),
    ...termsOf('role', assignment.roles),
    ...termsOf('voter', task.voters),
    ...termsOf('requester', [task.createdBy]),
    ...termsOf('stem', wordsOfTask(task).flatMap(stemsOf)),
  ]);
}

/** Hashed, so that each key holds its tenant and is still short. They are stored: a change needs a migration. */
export function keysOf(tenant: string, terms: readonly Term[]): string[] {
  const ofTenant = fnv1a(0x811c9dc5, tenant);
  return [...new Set(terms.map(([kind, value]) => fnv1a(fnv1a(ofTenant, kind), value).toString(36)))];
}

function fnv1a(seed: number, text: string): number {
  let hash = seed;
  for (let index = 0; index < text.length; index++)
    hash = Math.imul(hash ^ text.charCodeAt(index), 0x01000193);
  return hash >>> 0;
}
