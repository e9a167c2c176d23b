const minuteMs = 60_000;
export const dayMs = 24 * 60 * minuteMs;
/** The largest first. */
export const timeUnits = [
  ['day', dayMs],
  ['hour', 60 * minuteMs],
  ['minute', minuteMs],
  ['second', 1000],
] as const;

/** Formats dates and numbers in the user's locale and time zone. */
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

/** `language` is for what becomes part of a sentence, such as "in 3 days" and "Ann and Max". */
export function createFormats(locale: string, timeZone: string, language: string = locale): Formats {
  const numbers = new Intl.NumberFormat(locale, { maximumSignificantDigits: 21, useGrouping: 'min2' });
  const instants = new Intl.DateTimeFormat(locale, { dateStyle: 'medium', timeStyle: 'short', timeZone });
  const dates = new Intl.DateTimeFormat(locale, { dateStyle: 'medium', timeZone: 'UTC' });
  const distances = new Intl.RelativeTimeFormat(language, { numeric: 'always' });
  const present = new Intl.RelativeTimeFormat(language, { numeric: 'auto' }).format(0, 'second');
  const unitOf = (ms: number): (typeof timeUnits)[number] =>
    timeUnits.find(([, unitMs]) => Math.abs(ms) >= unitMs) ?? timeUnits[3];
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
      return (ms / unitMs).toLocaleString(language, {
        style: 'unit',
        unit,
        unitDisplay: 'long',
        maximumFractionDigits: 1,
      });
    },
    list: (items, type = 'conjunction') => new Intl.ListFormat(language, { type }).format(items),
  };
}

const units = ['byte', 'kilobyte', 'megabyte', 'gigabyte'] as const;

/** As in "1.2 MB". */
export function fileSize(bytes: number, locale: string): string {
  const power = Math.min(Math.floor(Math.log10(Math.max(bytes, 1)) / 3), units.length - 1);
  return (bytes / 1000 ** power).toLocaleString(locale, {
    style: 'unit',
    unit: units[power],
    unitDisplay: power === 0 ? 'long' : 'short',
    maximumFractionDigits: 1,
  });
}

export function capitalize(text: string): string {
  return text.charAt(0).toUpperCase() + text.slice(1);
}

/** Turns a name in code, such as `orderNumber` or `order_number`, into "Order number". */
export function humanize(name: string): string {
  const words = name
    .replace(/(\p{Ll}|\d)(\p{Lu})/gu, '$1 $2')
    .replace(/[_.-]+/g, ' ')
    .replace(/ \p{Lu}(?=\p{Ll})/gu, (start) => start.toLowerCase());
  return capitalize(words.trim()) || name;
}
