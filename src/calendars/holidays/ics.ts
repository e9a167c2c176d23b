import ICAL from 'ical.js';
import { DateTime, Duration, IANAZone } from 'luxon';
import type { Steps } from '../../core/async.ts';
import { type Calendar, readPeriod, weekdays } from '../calendar.ts';
import {
  addDays,
  daysFrom,
  type Entries,
  type Entry,
  holidayFileLimits,
  invalidFile,
  requireFewEntries,
} from './holiday-file.ts';
import { followRule } from './repeats.ts';

// Events are read as jCal, and zones by their names. A file's own definition of a zone is a rule of any cost.

type Property = [name: string, parameters: Record<string, unknown>, type: string, ...values: unknown[]];
type Component = [name: string, properties: Property[], components: Component[]];

/** `wall` is the time as written, held in UTC. `zone` is undefined for a date, or a time that holds anywhere. */
interface Moment {
  wall: DateTime<true>;
  zone?: string;
  isDate: boolean;
}

interface Context {
  calendar: Calendar;
  year: number;
  /** By UID, the events that replace one occurrence of another. */
  changes: Map<string, Property[]>;
  knownZones: Map<string, boolean>;
  budget: { turns: number; days: number };
  repeatsUntil?: string;
}

type Days = Pick<Entry, 'dates' | 'reason'>;

const { yearsAhead, maxNameLength, maxRegions } = holidayFileLimits;
const maxZones = 100;
const maxParameters = 100;

const all = ([, properties]: Component, name: string): Property[] =>
  properties.filter(([each]) => each === name);
const textOf = (event: Component, name: string): string => String(all(event, name)[0]?.[3] ?? '').trim();

export function* readIcs(text: string, calendar: Calendar, year: number): Steps<Entries> {
  const events = parseCalendars(text).flatMap(([, , components]) =>
    components.filter(([name]) => name === 'vevent'),
  );
  if (events.length === 0)
    throw invalidFile('The file has no events. Export the calendar that has the holidays.');
  requireFewEntries(events.length);
  yield;
  const context: Context = {
    calendar,
    year,
    changes: new Map(),
    knownZones: new Map(),
    budget: { turns: 0, days: 0 },
  };
  for (const event of events) {
    const [changed] = all(event, 'recurrence-id');
    const uid = textOf(event, 'uid');
    if (changed) (context.changes.get(uid) ?? context.changes.set(uid, []).get(uid))?.push(changed);
  }
  const entries: Entry[] = [];
  for (const event of events) {
    const start = momentOf(all(event, 'dtstart')[0]);
    const reason = reasonIn(event) ?? (start ? undefined : 'unreadable');
    entries.push({
      ...(start && !reason ? yield* daysOfEvent(event, start, context) : { dates: [], reason }),
      name: textOf(event, 'summary'),
      text: start?.wall.toISODate() ?? textOf(event, 'dtstart'),
      line: null,
      regions: regionsOf(event),
    });
    yield;
  }
  return { entries, questions: [], repeatsUntil: context.repeatsUntil };
}

/** For each parameter, ical.js searches on to the next colon. */
function requireFewParameters(text: string): void {
  for (const [stretch] of text.replace(/\n[ \t]/g, '').matchAll(/[^:\n]+/g))
    if ((stretch.match(/;[^;=]*=/g)?.length ?? 0) > maxParameters)
      throw invalidFile(
        `A line of the file has more than ${maxParameters} parameters. Download or export it again.`,
      );
}

function parseCalendars(text: string): Component[] {
  requireFewParameters(text);
  try {
    const parsed = ICAL.parse(text.trim().replace(/^((?:BEGIN|END):\w+)[ \t]+$/gim, '$1'));
    return typeof parsed[0] === 'string' ? [parsed] : parsed;
  } catch (error) {
    const cause =
      error instanceof Error && !(error instanceof TypeError)
        ? ` (${error.message.slice(0, maxNameLength)})`
        : '';
    throw invalidFile(`The file is not a valid .ics file${cause}. Download or export it again.`);
  }
}

function reasonIn(event: Component): Entry['reason'] {
  if (/^cancell?ed$/i.test(textOf(event, 'status'))) return 'canceled';
  const [kind = '', hint = ''] = textOf(event, 'description').split('\n', 2);
  const categories = all(event, 'categories').flatMap((property) => property.slice(3));
  // In every language, Google's second line says where in its settings to hide observances.
  const isObservance =
    [kind, ...categories].some((text) => /^(observances?|gedenktage?)$/i.test(String(text).trim())) ||
    (hint.includes('Google') && hint.includes(' > '));
  return isObservance ? 'observance' : undefined;
}

/** As Google's calendars name them. */
function regionsOf(event: Component): string[] {
  const [, names] =
    /^(?:Public holiday|(?:Gesetzlicher )?Feiertag) in:? (.+)/i.exec(textOf(event, 'description')) ?? [];
  return (names?.split(',', maxRegions + 1) ?? [])
    .map((name) => name.trim().slice(0, maxNameLength))
    .filter(Boolean);
}

function momentOf(property: Property | undefined, value: unknown = property?.[3]): Moment | undefined {
  // A date that does not say VALUE=DATE is parsed as "2030-12-25T::".
  const [, date, time, utc] = /^(\d{4}-\d\d-\d\d)(?:T::|T(\d\d:\d\d:\d\d)(Z)?)?$/.exec(String(value)) ?? [];
  const wall = DateTime.fromISO(`${date}T${time ?? '00:00'}`, { zone: 'utc' });
  if (!wall.isValid) return undefined;
  const zone = utc ? 'UTC' : property?.[1].tzid;
  return { wall, isDate: !time, zone: time && zone ? String(zone) : undefined };
}

/** The same instant on the clocks of another zone. Undefined if either zone is unknown. */
function wallIn(
  { wall, zone: from }: Moment,
  to: string | undefined,
  { knownZones }: Context,
): DateTime<true> | undefined {
  if (!from || !to || from === to) return wall;
  for (const zone of [from, to]) {
    if (!knownZones.has(zone) && knownZones.size < maxZones) knownZones.set(zone, IANAZone.isValidZone(zone));
    if (!knownZones.get(zone)) return undefined;
  }
  const there = wall.setZone(from, { keepLocalTime: true }).setZone(to);
  return there.setZone('utc', { keepLocalTime: true }) as DateTime<true>;
}

function* daysOfEvent(event: Component, start: Moment, context: Context): Steps<Days> {
  const length = lengthOf(event, start, context);
  if (!length?.isValid || length.toMillis() < 0) return { dates: [], reason: 'unreadable' };
  if (length.as('days') > holidayFileLimits.maxDaysInARow) return { dates: [], reason: 'too_long' };
  const starts = yield* startsOf(event, start, context);
  const found: Days = { dates: [], reason: starts.reason };
  for (const date of starts.dates) {
    const wall = start.wall.plus(Date.parse(date) - Date.parse(start.wall.toISODate()));
    const { dates, reason } = wholeDays({ ...start, wall }, { ...start, wall: wall.plus(length) }, context);
    found.dates.push(...dates);
    found.reason ??= reason;
    context.budget.days += Math.max(dates.length, 1);
    requireFewEntries(context.budget.days);
    yield;
  }
  return found;
}

function lengthOf(event: Component, start: Moment, context: Context): Duration | undefined {
  const [ends] = all(event, 'dtend');
  const end = momentOf(ends);
  if (ends && !end) return undefined;
  const length = end
    ? (wallIn(end, start.zone, context) ?? end.wall).diff(start.wall)
    : Duration.fromISO(textOf(event, 'duration') || 'PT0S');
  // The end is exclusive, but some publishers repeat the start for one day.
  return start.isDate && length.toMillis() === 0 ? Duration.fromObject({ days: 1 }) : length;
}

/** The dates on which the event begins, in its own zone. */
function* startsOf(event: Component, start: Moment, context: Context): Steps<Days> {
  const first = start.wall.toISODate();
  const isChange = all(event, 'recurrence-id').length > 0;
  const changes = (!isChange && context.changes.get(textOf(event, 'uid'))) || [];
  const [rule, ...otherRules] = isChange ? [] : all(event, 'rrule');
  const added = all(event, 'rdate');
  const isIntricate =
    otherRules.length + all(event, 'exrule').length > 0 ||
    changes.some(([, parameters]) => parameters.range) ||
    added.some(([, , type]) => type === 'period');
  if (isIntricate) return { dates: [], reason: 'unsupported_rule' };

  const [extra, removed] = [[] as string[], new Set<string>()];
  for (const property of [...added, ...all(event, 'exdate'), ...changes]) {
    for (const value of property.slice(3)) {
      const moment = momentOf(property, value);
      if (!moment) return { dates: [], reason: 'unreadable' };
      const date = (wallIn(moment, start.zone, context) ?? moment.wall).toISODate();
      if (property[0] === 'rdate') extra.push(date);
      else removed.add(date);
      requireFewEntries(++context.budget.days);
      yield;
    }
  }
  const kept = (dates: string[]): string[] =>
    [...new Set([...dates, ...extra])].filter((date) => !removed.has(date));
  if (!rule) return { dates: kept([first]) };

  const parts: Record<string, unknown> = Object(rule[3]);
  const until = momentOf(undefined, parts.until);
  if (parts.until && !until) return { dates: [], reason: 'unreadable' };
  const horizon = `${Math.min(Math.max(context.year, start.wall.year) + yearsAhead, 9998)}-12-31`;
  const lastStart = until && lastStartBy(until, start, context);
  const lastDate = lastStart && lastStart < horizon ? lastStart : horizon;
  const repeats = yield* followRule(parts, { start: first, lastDate, budget: context.budget });
  if (!repeats) return { dates: [], reason: 'unsupported_rule' };
  if (repeats.isCut && lastDate === horizon && horizon < (context.repeatsUntil ?? '9999'))
    context.repeatsUntil = horizon;
  // Rules often begin in 1970, and would fill the calendar with the past.
  const dates = kept([first, ...repeats.dates].filter((date) => date >= `${context.year - 1}-01-01`));
  return { dates, reason: dates.length === 0 ? 'ended' : undefined };
}

function lastStartBy(until: Moment, start: Moment, context: Context): string {
  const wall = wallIn(until, start.zone ?? context.calendar.timeZone, context) ?? until.wall;
  const isTooEarly =
    !until.isDate && !start.isDate && wall.toFormat('HHmmss') < start.wall.toFormat('HHmmss');
  return addDays(wall.toISODate(), isTooEarly ? -1 : 0);
}

/** From midnight to midnight, an event has the dates that it names. Otherwise it must cover a day's working hours. */
function wholeDays(start: Moment, end: Moment, context: Context): Days {
  const asWritten = (from: DateTime<true>, to: DateTime<true>): Days | undefined => {
    const after = to.hour === 23 && to.minute === 59 ? to.plus({ days: 1 }).startOf('day') : to;
    const isWhole = after > from && [from, after].every((time) => time.equals(time.startOf('day')));
    return isWhole ? daysFrom(from.toISODate(), addDays(after.toISODate(), -1)) : undefined;
  };
  const written = asWritten(start.wall, end.wall);
  if (written) return written;
  const { timeZone, hours } = context.calendar;
  const [from, to] = [wallIn(start, timeZone, context), wallIn(end, timeZone, context)];
  if (!from || !to) return { dates: [], reason: 'unknown_zone' };
  const local = asWritten(from, to);
  if (local) return local;

  const days: Days = { dates: [] };
  for (let day = from.startOf('day'); day < to; day = day.plus({ days: 1 })) {
    const periods = hours[weekdays[day.weekday - 1] ?? 'monday'].flatMap(
      (period) => readPeriod(period) ?? [],
    );
    const [opens, closes] = [
      day.plus({ minutes: periods[0] ?? 0 }),
      day.plus({ minutes: periods.at(-1) ?? 1440 }),
    ];
    if (from <= opens && to >= closes) days.dates.push(day.toISODate());
    else if (periods.length > 0 && from < closes && to > opens) days.reason = 'part_of_day';
  }
  return days.dates.length > 0 ? days : { dates: [], reason: 'part_of_day' };
}
