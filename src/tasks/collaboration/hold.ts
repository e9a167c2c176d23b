import { BatonflowError } from '../../core/errors.ts';
import type { Caller } from '../../core/identity.ts';
import type { Transaction } from '../../database/types.ts';
import type { Change } from '../change.ts';
import type { Lifecycle, Note } from '../lifecycle.ts';
import type { TaskState } from '../state.ts';

/**
 * Locks the task and adds nothing yet, for a note that depends on the notes before it. What is read next is
 * final, and `writeNote(tx, change)` cannot fail.
 */
export function holdTask<More = unknown>(
  lifecycle: Lifecycle,
  tx: Transaction,
  act: Omit<Note<More, never>, 'plan'>,
): Promise<{ change: Change; task: TaskState & More }> {
  return lifecycle.note(tx, { ...act, plan: (change, task: TaskState & More) => ({ change, task }) });
}

/** The caller's user id. `what` ends the sentence "Only a person can". */
export function personOf({ actor }: Caller, what: string): string {
  if (actor.userId !== undefined) return actor.userId;
  throw new BatonflowError('forbidden', `Only a person can ${what}. Use engine.as() with their identity.`);
}
