import type { Caller } from '../core/identity.ts';

export type CalendarApi = Record<never, never>;

export function createCalendarApi(_parts: object, _caller: Caller): CalendarApi {
  return {};
}
