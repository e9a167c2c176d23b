import type { TasksParts } from '../parts.ts';

/** True if it got anywhere, and there may be more. */
export async function sweepAttachments(_parts: TasksParts): Promise<boolean> {
  return false;
}
