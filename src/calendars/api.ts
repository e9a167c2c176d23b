import { z } from 'zod';
import { BatonflowError } from '../core/errors.ts';
import type { Caller } from '../core/identity.ts';
import { paced } from '../core/pacer.ts';
import { requireRevision, revisionOf } from '../core/revision.ts';
import { type Deadline, resolveDeadline } from '../core/time.ts';
import { check } from '../core/validation.ts';
import { readClock } from '../database/clock.ts';
import type { Database } from '../database/database.ts';
import { type Queryable, sql } from '../database/sql.ts';
import { checkWrite, type WriteOptions, writeFields, writeSchema } from '../database/write-options.ts';
import {
  applyChange,
  type Calendar,
  type CalendarChange,
  calendarChangeSchema,
  maxHolidays,
  type TenantCalendar,
} from './calendar.ts';
import { type Calendars, readCalendar } from './calendars.ts';
import type { HolidayChoices, HolidayFile } from './holidays/holiday-file.ts';
import { choicesSchema, readHolidayFile, requireImportable } from './holidays/read.ts';

export interface HolidayImportOptions extends HolidayChoices {
  /** Removes the holidays that the file does not have. */
  replace?: boolean;
  /** Imports the rest of a file in which some rows or events cannot be read. */
  skipUnreadable?: boolean;
}

/** What the file held, and how many dates the calendar gained and lost. */
export interface HolidayImport extends HolidayFile {
  calendar: TenantCalendar;
  added: number;
  removed: number;
}

/** The tenant's business calendar. Changing it moves no deadline that has already been computed. */
export interface CalendarApi {
  /** The tenant's own, or else the engine's. */
  get(): Promise<TenantCalendar>;
  /** Replaces the fields that are given, keeps the others, and returns the whole calendar. */
  set(change: CalendarChange, options?: WriteOptions): Promise<TenantCalendar>;
  /** Says what the text of an `.ics` or CSV file holds, and what it leaves open. It changes nothing. */
  readHolidays(text: string, choices?: HolidayChoices): Promise<HolidayFile>;
  /** Adds a file's days off to the holidays. An open question is `invalid_holiday_file`. */
  importHolidays(text: string, options?: HolidayImportOptions & WriteOptions): Promise<HolidayImport>;
  /** Goes back to the engine's calendar. */
  reset(options?: WriteOptions): Promise<void>;
  /** When a task with this deadline would be due, if it were created now or at `from`. */
  resolve(deadline: Deadline, options?: { from?: Deadline }): Promise<Date>;
}

const textSchema = z.string('must be the text of the file');
const importSchema = z.strictObject({
  ...writeFields,
  ...choicesSchema.shape,
  replace: z.boolean().optional(),
  skipUnreadable: z.boolean().optional(),
});
const resolveSchema = z.strictObject({ from: z.custom<Deadline>().optional() });

export function createCalendarApi(
  { database, calendars }: { database: Database; calendars: Calendars },
  { tenant, actor }: Caller,
): CalendarApi {
  /** Concurrent changes take turns, and each sees the one before. */
  async function save(
    tx: Queryable,
    change: (current: Calendar) => Partial<Calendar>,
    revision?: string,
  ): Promise<Calendar> {
    for (;;) {
      const locked = await readCalendar(tx, tenant, sql`for update`);
      const current = locked ?? calendars.fallback;
      requireRevision(revision, revisionOf(current), 'The calendar');
      const calendar = applyChange(current, change(current));
      // With no row to lock, a concurrent call may have inserted one. The next attempt reads it.
      const written = await tx.query(sql`
        insert into batonflow.business_calendars (tenant, calendar, set_by, set_at)
        values (${tenant}, ${JSON.stringify(calendar)}, ${JSON.stringify(actor)}, batonflow.now_v2())
            on conflict (tenant) do update
           set calendar = excluded.calendar, set_by = excluded.set_by, set_at = excluded.set_at
         where ${locked ? sql`true` : sql`false`}
        returning 1`);
      if (written.length > 0) return calendar;
    }
  }

  async function read(db: Queryable, given: string, choices: HolidayChoices): Promise<HolidayFile> {
    const text = check(textSchema, given, 'invalid_argument', 'The file');
    return readHolidayFile(text, choices, {
      calendar: (await readCalendar(db, tenant)) ?? calendars.fallback,
      now: await readClock(db),
      pace: (compute) => paced(db.fallbacks, tenant, compute),
    });
  }

  return {
    get: async () => withRevision((await readCalendar(database.reader(), tenant)) ?? calendars.fallback),
    async set(given, options) {
      const { tx } = checkWrite(database, 'calendar.set', writeSchema, options);
      const { revision, ...change } = check(calendarChangeSchema, given, 'invalid_calendar', 'The calendar');
      return withRevision(await database.write(tx, (db) => save(db, () => change, revision)));
    },
    readHolidays: async (text, choices = {}) =>
      read(database.reader(), text, check(choicesSchema, choices, 'invalid_argument', 'The options object')),
    async importHolidays(text, options) {
      const {
        tx,
        replace,
        skipUnreadable = false,
        ...choices
      } = checkWrite(database, 'calendar.importHolidays', importSchema, options);
      const file = await read(database.reader(tx), text, choices);
      requireImportable(file, skipUnreadable);
      let before = new Set<string>();
      const merge = ({ holidays: current }: Calendar): Partial<Calendar> => {
        before = new Set(current);
        const holidays = [
          ...new Set([...(replace ? [] : current), ...file.holidays.map(({ date }) => date)]),
        ].sort();
        if (holidays.length <= maxHolidays) return { holidays };
        throw new BatonflowError(
          'invalid_calendar',
          `The calendar would have ${holidays.length} holidays, and holds ${maxHolidays}. Replace its holidays, or remove past years first.`,
        );
      };
      const calendar = withRevision(await database.write(tx, (db) => save(db, merge)));
      const added = calendar.holidays.filter((date) => !before.has(date)).length;
      return { ...file, calendar, added, removed: before.size + added - calendar.holidays.length };
    },
    async reset(options) {
      const { tx } = checkWrite(database, 'calendar.reset', writeSchema, options);
      const statement = sql`delete from batonflow.business_calendars where tenant = ${tenant}`;
      await database.write(tx, (db) => db.query(statement));
    },
    async resolve(deadline, options = {}) {
      const { from = 0 } = check(resolveSchema, options, 'invalid_argument', 'The options object');
      const db = database.reader();
      const start = resolveDeadline(from, await readClock(db), 'The start');
      return new Date(await calendars.resolve(db, tenant, deadline, start, 'The deadline'));
    },
  };
}

function withRevision(calendar: Calendar): TenantCalendar {
  return { ...structuredClone(calendar), revision: revisionOf(calendar) };
}
