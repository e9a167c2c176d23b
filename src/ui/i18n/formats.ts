const minuteMs = 60_000;
const dayMs = 24 * 60 * minuteMs;
const units = [
  ['day', dayMs],
  ['hour', 60 * minuteMs],
  ['minute', minuteMs],
  ['second', 1000],
] as const;

/** Dates and numbers as the viewer writes them. */
export interface Formats {
  locale: string;
  timeZone: string;
  /** Never rounds, and leaves a year without a thousands separator. */
  number(value: number): string;
  /** ISO text with an offset. */
  instant(at: string): string;
  /** A date without a time is that day in every zone. */
  date(isoDate: string): string;
  /** As in "in 2 days". */
  distance(aheadMs: number): string;
  /** As in "2.5 hours". */
  duration(ms: number): string;
  list(items: readonly string[], joint?: 'conjunction' | 'disjunction'): string;
}

export function createFormats(locale: string, timeZone: string): Formats {
  const numbers = new Intl.NumberFormat(locale, { maximumSignificantDigits: 21, useGrouping: 'min2' });
  const instants = new Intl.DateTimeFormat(locale, { dateStyle: 'medium', timeStyle: 'short', timeZone });
  const dates = new Intl.DateTimeFormat(locale, { dateStyle: 'medium', timeZone: 'UTC' });
  const distances = new Intl.RelativeTimeFormat(locale, { numeric: 'always' });
  const present = new Intl.RelativeTimeFormat(locale, { numeric: 'auto' }).format(0, 'second');
  const unitOf = (ms: number): (typeof units)[number] =>
    units.find(([, unitMs]) => Math.abs(ms) >= unitMs) ?? units[3];
  return {
    locale,
    timeZone,
    number: (value) => numbers.format(value),
    instant: (at) => instants.format(new Date(at)),
    date: (isoDate) => dates.format(new Date(isoDate)),
    distance(aheadMs) {
      const [unit, unitMs] = unitOf(aheadMs);
      // The viewer's clock may be a little off the server's.
      return unit === 'second' ? present : distances.format(Math.round(aheadMs / unitMs), unit);
    },
    duration(ms) {
      const [unit, unitMs] = unitOf(ms);
      return (ms / unitMs).toLocaleString(locale, {
        style: 'unit',
        unit,
        unitDisplay: 'long',
        maximumFractionDigits: 1,
      });
    },
    list: (items, type = 'conjunction') => new Intl.ListFormat(locale, { type }).format(items),
  };
}
