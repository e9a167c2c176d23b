import { BatonflowError, type FieldIssue } from '../../core/errors.ts';
import type { DateOrder } from '../written-date.ts';

// The console loads this file too, so it imports nothing heavy.

export const holidayFileLimits = {
  maxLength: 1024 * 1024,
  /** Rows or events, and also the days that they come to, for all regions together. */
  maxEntries: 20_000,
  maxColumns: 100,
  maxRegions: 500,
  maxDaysInARow: 366,
  maxNameLength: 200,
  yearsAhead: 10,
  maxLeftOutListed: 200,
} as const;

/** The region of the days that a file gives for all its regions. */
export const everywhere = 'everywhere';

/** The answers to what a file leaves open. */
export interface HolidayChoices {
  /** One of the file's regions, in any case. Days that the file gives for all regions are included. */
  region?: string;
  /** How to read `03/04/2030`. */
  dateOrder?: DateOrder;
  /** Which of several columns of dates to read: its heading, or without headings its number from `'1'`. */
  dateColumn?: string;
  /** Whether the day in a column such as "End date" is itself a day off. */
  endDate?: 'included' | 'excluded';
}

export const choiceNames = ['dateColumn', 'dateOrder', 'endDate', 'region'] as const;

/** Something that the file leaves open. */
export interface HolidayQuestion {
  name: keyof HolidayChoices;
  choices: string[];
  /** Null until one of `choices` is given. */
  answer: string | null;
  /** Of `dateOrder`: a date of the file that can be read both ways. */
  example?: string;
}

export const leftOutReasons = [
  'unreadable',
  'unsupported_rule',
  'unknown_zone',
  'too_long',
  'part_of_day',
  'canceled',
  'observance',
  'ended',
] as const;

/** A row or an event that gives no day off, or a part of one that does not. */
export interface LeftOutHoliday {
  reason: (typeof leftOutReasons)[number];
  name: string | null;
  /** Its date, or what the file has in place of one. */
  text: string;
  /** Null in an `.ics` file. */
  line: number | null;
}

/** What a file of holidays holds. Both lists are empty while a question has no answer. */
export interface HolidayFile {
  questions: HolidayQuestion[];
  /** In order, each date once. */
  holidays: { date: string; name: string | null }[];
  /** The first 200, beginning with those that could not be read. Other regions' days are not listed. */
  leftOut: LeftOutHoliday[];
  leftOutCount: number;
  /** If events repeat for longer: the last date up to which they were all followed. */
  repeatsUntil: string | null;
}

/** A row or an event, as the reader of either format gives it. */
export interface Entry extends Omit<LeftOutHoliday, 'reason'> {
  dates: string[];
  reason?: LeftOutHoliday['reason'];
  /** Empty if it applies everywhere. */
  regions: string[];
}

export interface Entries {
  entries: Entry[];
  questions: HolidayQuestion[];
  repeatsUntil?: string;
}

export function invalidFile(message: string, issues?: FieldIssue[]): BatonflowError {
  return new BatonflowError('invalid_holiday_file', message, { issues });
}

export function requireFewEntries(count: number): void {
  if (count > holidayFileLimits.maxEntries)
    throw invalidFile(
      `The file has more than ${holidayFileLimits.maxEntries} rows, events or days. Use one with fewer years or regions.`,
    );
}

/** Case, accents, spaces and stops do not tell two regions or columns apart. */
export function choiceKey(text: string): string {
  return text
    .normalize('NFKD')
    .replace(/[\p{M}\s.]/gu, '')
    .toLowerCase();
}

export function questionOf(
  name: HolidayQuestion['name'],
  choices: string[],
  given?: string,
): HolidayQuestion {
  if (given === undefined) return { name, choices, answer: null };
  const answer = choices.find((choice) => choiceKey(choice) === choiceKey(given));
  if (answer !== undefined) return { name, choices, answer };
  const what = name === 'region' ? 'region' : 'column of dates';
  throw invalidFile(
    `The file has no ${what} ${JSON.stringify(given)}. Choose one of: ${choices.join(', ')}.`,
  );
}

const dayMs = 86_400_000;

export function addDays(date: string, days: number): string {
  return new Date(Date.parse(date) + days * dayMs).toISOString().slice(0, 10);
}

/** The dates from `first` to `last`, or why there are none. */
export function daysFrom(first: string, last: string): Pick<Entry, 'dates' | 'reason'> {
  const length = (Date.parse(last) - Date.parse(first)) / dayMs + 1;
  if (!(length >= 1)) return { dates: [], reason: 'unreadable' };
  if (length > holidayFileLimits.maxDaysInARow) return { dates: [], reason: 'too_long' };
  return { dates: Array.from({ length }, (_, index) => addDays(first, index)) };
}
