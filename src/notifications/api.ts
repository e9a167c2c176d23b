import type { Caller } from '../core/identity.ts';
import type { TasksParts } from '../tasks/parts.ts';

export type Notifications = Record<never, never>;

export function createNotifications(_parts: TasksParts, _caller: Caller): Notifications {
  return {};
}
