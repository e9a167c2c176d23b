import { DateTime } from 'luxon';
import type { Environment } from './environment.ts';

/** Dates that were given without a time. They stand at midnight UTC, and are that day in every zone. */
const calendarDays = new WeakSet<Date>();

const isoDate = /^\d{4}-\d\d-\d\d([T ]\d\d:\d\d(:\d\d(\.\d{1,9})?)?(Z|[+-]\d\d(:?\d\d)?)?)?$/;

/** Takes ISO text, epoch milliseconds or a date. Anything else, such as 30 February, gives a missing value. */
export function toDate(given: unknown, { timeZone }: Environment): Date | undefined {
  if (given instanceof Date) return valid(given);
  if (typeof given === 'number') return valid(new Date(given));
  const match = typeof given === 'string' ? isoDate.exec(given) : null;
  if (!match) return undefined;
  const [text, time] = match;
  const date = DateTime.fromISO(text.replace(' ', 'T'), { zone: time ? timeZone : 'utc' }).toJSDate();
  if (!time) calendarDays.add(date);
  return valid(date);
}

export function isCalendarDay(date: Date): boolean {
  return calendarDays.has(date);
}

export function dateText(date: Date): string {
  return isCalendarDay(date) ? date.toISOString().slice(0, 10) : date.toISOString();
}

function valid(date: Date): Date | undefined {
  return Number.isNaN(date.getTime()) ? undefined : date;
}
