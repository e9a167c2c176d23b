import { BatonflowError, quote } from '../core/errors.ts';
import { ambiguousUnitProblem, isBusinessTime } from '../core/time.ts';
import { type Calendar, readPeriod, type WorkingPeriod, weekdays } from './calendar.ts';
import { dayMs, WallClock } from './wall-clock.ts';

/** So many working days, and after them so much working time. */
export interface BusinessTime {
  days: number;
  ms: number;
}

const maxDays = 10_000;
const maxHours = 50_000;
const minuteMs = 60_000;
const hourMs = 3_600_000;
const maxTextLength = 100;

const part = /(\d+(?:\.\d+)?|\.\d+)[\s-]*(?:business|working|work)[\s-]*([a-z]+)[\s,]*(?:and\s+)?/gy;

/** Undefined for a deadline that needs no calendar. `subject` starts the error's sentence. */
export function readBusinessTime(deadline: unknown, subject: string): BusinessTime | undefined {
  if (!isBusinessTime(deadline)) return undefined;
  const text = deadline.trim();
  const refuse = (problem: string): never => {
    throw new BatonflowError('invalid_duration', `${subject} ${quote(text)} ${problem}.`);
  };
  const ambiguity = ambiguousUnitProblem(text);
  if (ambiguity) refuse(ambiguity);
  const parts = [...text.slice(0, maxTextLength).toLowerCase().matchAll(part)];
  const unreadable =
    'is not business time. Give a number and "business days", "business hours" or "business minutes" for each part, ' +
    'as in "1 business day 2 business hours"';
  if (parts.map(([whole]) => whole).join('').length !== text.length) refuse(unreadable);
  const time = { days: 0, ms: 0 };
  for (const [, amount, unit = ''] of parts) {
    if (/^(d|days?)$/.test(unit)) time.days += Number(amount);
    else if (/^(h|hrs?|hours?)$/.test(unit)) time.ms += Number(amount) * hourMs;
    else if (/^(m|mins?|minutes?)$/.test(unit)) time.ms += Number(amount) * minuteMs;
    else if (/^(w|wks?|weeks?)$/.test(unit))
      refuse(
        'is ambiguous in a week with a holiday. Give "5 business days" to skip holidays, or "1 week" to count them',
      );
    else refuse(unreadable);
  }
  if (time.days > maxDays || time.ms > maxHours * hourMs)
    refuse(`is more than ${maxDays} business days or ${maxHours} business hours`);
  return time;
}

const maxDaysAhead = 100 * 365;

interface WorkingDay {
  /** The wall clock's reading as the day starts. */
  midnight: number;
  /** From when to when, in milliseconds of the day. Never empty. */
  periods: WorkingPeriod[];
}

let latest: { timeZone: string; clock: WallClock } | undefined;

/** A clock remembers its zone's offsets, which are slow to look up, and most deadlines are in the zone of the one before. */
function clockIn(timeZone: string): WallClock {
  if (latest?.timeZone !== timeZone) latest = { timeZone, clock: new WallClock(timeZone) };
  return latest.clock;
}

/** Returns epoch milliseconds. `subject` starts the error's sentence. */
export function addBusinessTime(
  calendar: Calendar,
  nowMs: number,
  time: BusinessTime,
  subject: string,
): number {
  const clock = clockIn(calendar.timeZone);
  const days = workingDays(calendar, clock.readingAt(nowMs), subject);
  const spansOf = ({ midnight, periods }: WorkingDay): WorkingPeriod[] =>
    periods.map(([from, to]) => [clock.instantOf(midnight + from), clock.instantOf(midnight + to)]);

  let day: WorkingDay;
  let first: WorkingPeriod | undefined;
  do {
    day = days.next().value;
    first = spansOf(day).find(([, closes]) => closes >= nowMs);
  } while (!first);
  let at = Math.max(nowMs, first[0]);

  if (time.days >= 1) {
    const timeOfDay = clock.readingAt(at) - day.midnight;
    for (let count = 1; count <= time.days; count++) day = days.next().value;
    at = clock.instantOf(day.midnight + fitInto(day, timeOfDay));
  }

  const lengthOfDay = day.periods.reduce((sum, [from, to]) => sum + to - from, 0);
  let leftMs = Math.round(time.ms + (time.days % 1) * lengthOfDay);
  if (leftMs === 0) return at;
  for (; ; day = days.next().value) {
    for (const [opens, closes] of spansOf(day)) {
      const from = Math.max(opens, at);
      if (from + leftMs <= closes) return from + leftMs;
      leftMs -= Math.max(0, closes - from);
    }
  }
}

/** A time at which the day is closed becomes its next opening, or else its close. */
function fitInto({ periods }: WorkingDay, timeOfDay: number): number {
  const [from, to] = periods.find(([, closes]) => closes >= timeOfDay) ?? (periods.at(-1) as WorkingPeriod);
  return Math.min(Math.max(timeOfDay, from), to);
}

/** From the day of `reading` on. */
function* workingDays(calendar: Calendar, reading: number, subject: string): Generator<WorkingDay, never> {
  const holidays = new Set(calendar.holidays.map((date) => Date.parse(date)));
  const week = weekdays.map((day) =>
    calendar.hours[day].map(
      (text) => readPeriod(text)?.map((minutes) => minutes * minuteMs) as WorkingPeriod,
    ),
  );
  const today = Math.floor(reading / dayMs);
  for (let ahead = 0; ahead <= maxDaysAhead; ahead++) {
    const midnight = (today + ahead) * dayMs;
    const periods = week.at(new Date(midnight).getUTCDay() - 1) as WorkingPeriod[];
    if (periods.length > 0 && !holidays.has(midnight)) yield { midnight, periods };
  }
  throw new BatonflowError('invalid_duration', `${subject} is over 100 years away in the business calendar.`);
}
