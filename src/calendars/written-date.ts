// Dates as people and their spreadsheets write them.

/** A date that a text could mean. `order` is set where the numbers alone do not say which is the month. */
interface Reading {
  date: string;
  order?: DateOrder;
}

export const dateOrders = ['day-first', 'month-first'] as const;
export type DateOrder = (typeof dateOrders)[number];

export interface WrittenDate {
  /** Two if the text is ambiguous, and none if there is a `problem`. */
  readings: Reading[];
  problem?: 'not_a_date' | 'impossible' | 'wrong_weekday';
}

type Parts = [year: number, month: number, day: number, order?: DateOrder];

const languages = ['en', 'de', 'fr', 'es', 'it', 'nl', 'pt'];
const maxLength = 100;

function plain(text: string): string {
  return text.normalize('NFKD').replace(/\p{M}/gu, '').toLowerCase().trim();
}

/** Each name and each abbreviation of it, with all the numbers that it may stand for. */
function indexNames(unit: 'month' | 'weekday'): Map<string, Set<number>> {
  const [count, shortest] = unit === 'month' ? [12, 3] : [7, 2];
  const index = new Map<string, Set<number>>(unit === 'month' ? [['mrz', new Set([2])]] : []);
  for (const language of languages) {
    const names = new Intl.DateTimeFormat(language, { [unit]: 'long', timeZone: 'UTC' });
    for (let number = 0; number < count; number++) {
      // 1 January 2023 was a Sunday.
      const name = plain(
        names.format(unit === 'month' ? Date.UTC(2023, number) : Date.UTC(2023, 0, 1 + number)),
      );
      for (let length = shortest; length <= name.length; length++)
        index.set(name.slice(0, length), (index.get(name.slice(0, length)) ?? new Set<number>()).add(number));
    }
  }
  return index;
}

const indexes: Partial<Record<'month' | 'weekday', Map<string, Set<number>>>> = {};

function numbersOf(unit: 'month' | 'weekday', word: string): number[] {
  indexes[unit] ??= indexNames(unit);
  return [...(indexes[unit].get(word) ?? [])];
}

function partsOf(text: string): Parts[] {
  const yearFirst =
    /^(\d{4})[-/.年] ?(\d\d?)[-/.月] ?(\d\d?)[.日]?$/.exec(text) ??
    /^((?:19|2[01])\d\d)(\d\d)(\d\d)$/.exec(text);
  if (yearFirst) return [yearFirst.slice(1).map(Number) as Parts];
  const yearLast = /^(\d\d?)[-/.] ?(\d\d?)[-/.] ?(\d{4})$/.exec(text);
  if (yearLast) {
    const [first, second, year] = yearLast.slice(1).map(Number) as Parts;
    return [
      [year, second, first, 'day-first'],
      [year, first, second, 'month-first'],
    ];
  }
  const words = text.replace(/(?<=\d)(st|nd|rd|th|er)\b| (of|de)(?= )/g, '').replace(/[ ,./-]+/g, ' ');
  const { day, month, year } =
    (
      /^(?<day>\d\d?) ?(?<month>[a-z]+) ?(?<year>\d{4})$/.exec(words) ??
      /^(?<month>[a-z]+) (?<day>\d\d?) (?<year>\d{4})$/.exec(words) ??
      /^(?<year>\d{4}) (?<month>[a-z]+) (?<day>\d\d?)$/.exec(words)
    )?.groups ?? {};
  return month ? numbersOf('month', month).map((index) => [Number(year), index + 1, Number(day)]) : [];
}

/** The date's parts, with the days of the week that a name before or after them may mean. */
function split(text: string): { parts: Parts[]; weekdays?: number[] } {
  const parts = partsOf(text);
  if (parts.length > 0) return { parts };
  const { name, rest } =
    (
      /^(?<name>[a-z]+(?:-feira)?)[ .,]+(?:den |the )?(?<rest>.+)$/.exec(text) ??
      /^(?<rest>.+\d) ?\((?<name>[a-z]+)\.?\)$/.exec(text)
    )?.groups ?? {};
  const weekdays = name ? numbersOf('weekday', name) : [];
  return { parts: rest && weekdays.length > 0 ? partsOf(rest) : [], weekdays };
}

/** Every date that the text could mean. A day of the week beside it must be right, and so can settle it. */
export function readDate(text: string): WrittenDate {
  // Normalizing makes a plain digit of a footnote's mark, and so 12 May of 1² May.
  const mayBeDate = text.length <= maxLength && /\p{Nd}{4}/u.test(text) && !/\p{No}/u.test(text);
  const { parts, weekdays } = mayBeDate ? split(plain(text).replace(/\s+/g, ' ')) : { parts: [] };
  if (parts.length === 0) return { readings: [], problem: 'not_a_date' };
  const existing = parts.flatMap(([year, month, day, order]) => {
    const date = new Date(0);
    date.setUTCFullYear(year, month - 1, day);
    return date.getUTCMonth() === month - 1 && date.getUTCDate() === day ? [{ date, order }] : [];
  });
  if (existing.length === 0) return { readings: [], problem: 'impossible' };
  const [first, second] = existing
    .filter(({ date }) => weekdays?.includes(date.getUTCDay()) ?? true)
    .map(({ date, order }): Reading => ({ date: date.toISOString().slice(0, 10), order }));
  if (!first) return { readings: [], problem: 'wrong_weekday' };
  if (first.date === second?.date) return { readings: [{ date: first.date }] };
  return { readings: second ? [first, second] : [first] };
}
