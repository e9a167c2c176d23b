import { z } from 'zod';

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
export type WeeklyHours = Record<Weekday, string[]>;

/** In minutes from local midnight. */
export type Period = [from: number, to: number];

const maxPeriodsPerDay = 12;
const minutesPerDay = 1440;

/** Undefined unless the text is two times of day. */
export function readPeriod(text: string): Period | undefined {
  const match = /^(\d\d?):([0-5]\d)\s*(?:-|–|to)\s*(\d\d?):([0-5]\d)$/i.exec(text.trim());
  if (!match) return undefined;
  const minutesAt = (index: number): number => Number(match[index]) * 60 + Number(match[index + 1]);
  const period: Period = [minutesAt(1), minutesAt(3)];
  return period.every((minutes) => minutes <= minutesPerDay) ? period : undefined;
}

function formatPeriod(period: Period): string {
  const twoDigits = (count: number): string => String(Math.floor(count)).padStart(2, '0');
  return period.map((minutes) => `${twoDigits(minutes / 60)}:${twoDigits(minutes % 60)}`).join('-');
}

const daySchema = z
  .preprocess(
    (given) => (typeof given === 'string' ? given.split(',', maxPeriodsPerDay + 1) : given),
    z.array(z.string().max(100), 'must be periods such as "09:00-17:00"').max(maxPeriodsPerDay),
  )
  .transform((texts, context) => {
    const periods: Period[] = [];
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

export const hoursSchema: z.ZodType<WeeklyHours, unknown> = z
  .record(z.string(), daySchema)
  .transform((given, context) => {
    const hours = new Map<Weekday, string[]>();
    for (const [name, periods] of Object.entries(given)) {
      const start = name.trim().toLowerCase();
      const day = start.length >= 3 && weekdays.find((each) => each.startsWith(start));
      const quoted = JSON.stringify(name.slice(0, 100));
      if (!day) context.addIssue(`${quoted} is not a day of the week, such as "monday"`);
      else if (hours.has(day)) context.addIssue(`${quoted} gives ${day} a second time`);
      else hours.set(day, periods);
    }
    if (Object.values(given).every((periods) => periods.length === 0))
      context.addIssue('must have some working time, or no deadline would ever come');
    return Object.fromEntries(weekdays.map((day) => [day, hours.get(day) ?? []])) as WeeklyHours;
  });
