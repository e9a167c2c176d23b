import { z } from 'zod';
import type { Caller } from '../core/identity.ts';
import { type Deadline, resolveDeadline } from '../core/instant.ts';
import { check } from '../core/validation.ts';
import { readClock } from '../database/clock.ts';
import type { Database } from '../database/database.ts';
import { checkWrite, type WriteOptions, writeSchema } from '../database/write-options.ts';
import { type BusinessCalendar, type Calendar, calendarSchemaOver } from './calendar.ts';
import type { Calendars } from './calendars.ts';
import { deleteCalendar, readCalendar, writeCalendar } from './stored.ts';

/** The tenant's business calendar. Changing it moves no deadline that has already been worked out. */
export interface CalendarApi {
  /** The tenant's own, or else the engine's. */
  get(): Promise<Calendar>;
  /** Replaces the tenant's calendar, and gives it as it is stored. */
  set(calendar: BusinessCalendar, options?: WriteOptions): Promise<Calendar>;
  /** Goes back to the engine's calendar. */
  reset(options?: WriteOptions): Promise<void>;
  /** When a task with this deadline would be due, if it were created now or at `from`. */
  resolve(deadline: Deadline, options?: { from?: Deadline }): Promise<Date>;
}

const resolveSchema = z.strictObject({ from: z.custom<Deadline>().optional() });

export function createCalendarApi(
  { database, calendars }: { database: Database; calendars: Calendars },
  { tenant, actor }: Caller,
): CalendarApi {
  return {
    get: async () => (await readCalendar(database.reader(), tenant)) ?? structuredClone(calendars.fallback),
    async set(given, options) {
      const { tx } = checkWrite(database, 'calendar.set', writeSchema, options);
      const calendar = check(
        calendarSchemaOver(calendars.fallback),
        given,
        'invalid_calendar',
        'The calendar',
      );
      await database.write(tx, (own) => writeCalendar(own, tenant, calendar, actor));
      return calendar;
    },
    async reset(options) {
      const { tx } = checkWrite(database, 'calendar.reset', writeSchema, options);
      await database.write(tx, (own) => deleteCalendar(own, tenant));
    },
    async resolve(deadline, options = {}) {
      const { from = 0 } = check(resolveSchema, options, 'invalid_argument', 'The options object');
      const db = database.reader();
      const start = resolveDeadline(from, await readClock(db), 'The start');
      return new Date(await calendars.resolve(db, tenant, deadline, start, 'The deadline'));
    },
  };
}
