import { z } from 'zod';
import { quote } from '../core/errors.ts';
import { revisionSchema } from '../core/revision.ts';
import { timeZoneSchema } from '../core/time.ts';
import { readDate } from './written-date.ts';

export const weekdays = [
  'monday',
  'tuesday',
  'wednesday',
  'thursday',
  'friday',
  'saturday',
  'sunday',
] as const;
export type Weekday = (typeof weekdays)[number];

/** Each day's periods in order, such as `['09:00-12:00', '13:00-17:00']`. */
type WeeklyHours = Record<Weekday, string[]>;

/** In minutes from local midnight. */
export type WorkingPeriod = [from: number, to: number];

const maxPeriodsPerDay = 12;
const minutesPerDay = 1440;

/** Undefined unless the text is two times of day. */
export function readPeriod(text: string): WorkingPeriod | undefined {
  const match = /^(\d\d?):([0-5]\d)\s*(?:-|–|to)\s*(\d\d?):([0-5]\d)$/i.exec(text.trim());
  if (!match) return undefined;
  const minutesAt = (index: number): number => Number(match[index]) * 60 + Number(match[index + 1]);
  const period: WorkingPeriod = [minutesAt(1), minutesAt(3)];
  return period.every((minutes) => minutes <= minutesPerDay) ? period : undefined;
}

function formatPeriod(period: WorkingPeriod): string {
  const twoDigits = (count: number): string => String(Math.floor(count)).padStart(2, '0');
  return period.map((minutes) => `${twoDigits(minutes / 60)}:${twoDigits(minutes % 60)}`).join('-');
}

const daySchema = z
  .preprocess(
    (given) => (typeof given === 'string' ? given.split(',', maxPeriodsPerDay + 1) : given),
    z.array(z.string().max(100), 'must be periods such as "09:00-17:00"').max(maxPeriodsPerDay),
  )
  .transform((texts, context) => {
    const periods: WorkingPeriod[] = [];
    for (const text of texts.filter((each) => each.trim() !== '')) {
      const period = readPeriod(text);
      const quoted = JSON.stringify(text.trim());
      if (!period) context.addIssue(`${quoted} is not a period on the 24-hour clock, such as "09:00-17:00"`);
      else if (period[0] < period[1]) periods.push(period);
      else
        context.addIssue(
          `${quoted} must end after it starts. Use the 24-hour clock, and split a night shift at 24:00`,
        );
    }
    periods.sort(([a], [b]) => a - b);
    if (periods.some(([from], index) => from < (periods[index - 1]?.[1] ?? 0)))
      context.addIssue('has periods that overlap');
    return periods.map(formatPeriod);
  });

const hoursSchema: z.ZodType<WeeklyHours, unknown> = z
  .record(z.string(), daySchema)
  .transform((given, context) => {
    const hours = new Map<Weekday, string[]>();
    for (const [name, periods] of Object.entries(given)) {
      const start = name.trim().toLowerCase();
      const day = start.length >= 3 && weekdays.find((each) => each.startsWith(start));
      if (!day) context.addIssue(`${quote(name)} is not a day of the week, such as "monday"`);
      else if (hours.has(day)) context.addIssue(`${quote(name)} gives ${day} a second time`);
      else hours.set(day, periods);
    }
    if (Object.values(given).every((periods) => periods.length === 0))
      context.addIssue('must have some working time, or no deadline would ever come');
    return Object.fromEntries(weekdays.map((day) => [day, hours.get(day) ?? []])) as WeeklyHours;
  });

export const maxHolidays = 2000;

const holidaySchema = z
  .string('must be text such as "2030-12-25", as a Date is another day in another zone')
  .trim()
  .max(100)
  .transform((text, context) => {
    const { readings, problem } = readDate(text);
    const dates = readings.map(({ date }) => date);
    if (dates.length === 1) return dates[0] as string;
    const quoted = JSON.stringify(text);
    if (dates.length > 1) context.addIssue(`${quoted} may be ${dates.join(' or ')}. Write the one you mean`);
    else if (problem === 'impossible') context.addIssue(`${quoted} is not a date that exists`);
    else if (problem === 'wrong_weekday') context.addIssue(`${quoted} does not fall on that day of the week`);
    else context.addIssue(`${quoted} is not a date with its year and no time, such as "2030-12-25"`);
    return z.NEVER;
  });

/** Returns ISO dates in order, each once. */
const holidaysSchema: z.ZodType<string[], unknown> = z
  .array(z.unknown())
  .max(maxHolidays)
  .pipe(z.array(holidaySchema))
  .transform((dates) => [...new Set(dates)].sort());

/** When people work. */
export interface BusinessCalendar {
  /** An IANA zone. UTC unless set. */
  timeZone?: string;
  /** Periods such as `'09:00-17:00'`. A day that is left out is free. Monday to Friday, 09:00 to 17:00, unless set. */
  hours?: Partial<Record<Weekday, string | readonly string[]>>;
  /** Free dates, such as `'2030-12-25'`. */
  holidays?: readonly string[];
}

/** A calendar that is complete, validated and normalized. */
export interface Calendar {
  timeZone: string;
  hours: WeeklyHours;
  holidays: string[];
}

/** What is left out stays as it is. */
export interface CalendarChange extends BusinessCalendar {
  /** The one that `get` returned. If the calendar has changed since, the result is `version_conflict`. */
  revision?: string;
}

/** The calendar that applies to a tenant. */
export interface TenantCalendar extends Calendar {
  revision: string;
}

const fieldsSchema = z
  .strictObject({ timeZone: timeZoneSchema, hours: hoursSchema, holidays: holidaysSchema })
  .partial();

export const calendarChangeSchema = fieldsSchema.extend({ revision: revisionSchema.optional() });

export function applyChange(base: Calendar, change: Partial<Calendar>): Calendar {
  const { timeZone = base.timeZone, hours = base.hours, holidays = base.holidays } = change;
  return { timeZone, hours, holidays };
}

const builtIn: Calendar = {
  timeZone: 'UTC',
  hours: hoursSchema.parse(Object.fromEntries(weekdays.slice(0, 5).map((day) => [day, '09:00-17:00']))),
  holidays: [],
};

/** The engine's calendar. */
export const calendarSchema = fieldsSchema.transform((given) => applyChange(builtIn, given)) as z.ZodType<
  Calendar,
  BusinessCalendar
>;
