import type { Caller } from '../../core/identity.ts';
import type { TasksParts } from '../parts.ts';

export type Collaboration = Record<never, never>;

export function createCollaboration(_parts: TasksParts, _caller: Caller): Collaboration {
  return {};
}
