import { type Deadline, resolveDeadline } from '../core/instant.ts';
import type { Queryable } from '../database/types.ts';
import type { BusinessCalendar } from './calendar.ts';

/** Reads deadlines against the tenants' business calendars. */
export class Calendars {
  readonly fallback: BusinessCalendar;

  constructor(fallback: BusinessCalendar) {
    this.fallback = fallback;
  }

  /** Gives epoch milliseconds. `subject` starts the error's sentence. */
  async resolve(
    _db: Queryable,
    _tenant: string,
    deadline: Deadline,
    nowMs: number,
    subject: string,
  ): Promise<number> {
    return resolveDeadline(deadline, nowMs, subject);
  }
}

/** Throws what `resolve` would throw for a deadline that no calendar can read. */
export function checkDeadline(deadline: Deadline, subject: string): void {
  resolveDeadline(deadline, 0, subject);
}
