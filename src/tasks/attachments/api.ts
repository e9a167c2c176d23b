import type { Caller } from '../../core/identity.ts';
import type { TasksParts } from '../parts.ts';

export type Attachments = Record<never, never>;

export function createAttachments(_parts: TasksParts, _caller: Caller): Attachments {
  return {};
}
