import { z } from 'zod';
import { inSlices, type Pace, type Steps } from '../../core/async.ts';
import { truncateText } from '../../core/text.ts';
import { type Calendar, maxHolidays } from '../calendar.ts';
import { dateOrders } from '../written-date.ts';
import {
  choiceKey,
  type Entries,
  type Entry,
  everywhere,
  type HolidayChoices,
  type HolidayFile,
  type HolidayQuestion,
  holidayFileLimits,
  invalidFile,
  type LeftOutHoliday,
  leftOutReasons,
  questionOf,
} from './holiday-file.ts';

const { maxLength, maxRegions, maxNameLength, maxLeftOutListed } = holidayFileLimits;

export const choicesSchema = z
  .strictObject({
    region: z.string().max(1000),
    dateOrder: z.enum(dateOrders),
    dateColumn: z.string().max(1000),
    endDate: z.enum(['included', 'excluded']),
  })
  .partial();

/** Reads an `.ics` or CSV file. The calendar says what a whole day is, and `now` how far repeating events go. */
export async function readHolidayFile(
  given: string,
  choices: HolidayChoices,
  { calendar, now, pace }: { calendar: Calendar; now: number; pace?: Pace },
): Promise<HolidayFile> {
  if (given.length > maxLength)
    throw invalidFile(`The file has more than ${maxLength} characters. Use one with fewer years or regions.`);
  if (given.includes('\0'))
    throw invalidFile('The file is not UTF-8 text. Save it as "CSV UTF-8", or use an .ics file.');
  const text = given
    .replace(/^\uFEFF/, '')
    .replace(/\r+\n?/g, (ends) => (ends.endsWith('\n') ? '\n' : '\n'.repeat(ends.length)));
  // The parsers are loaded only when a file is read.
  const steps = /^BEGIN:VCALENDAR/i.test(text.trimStart())
    ? (await import('./ics.ts')).readIcs(text, calendar, new Date(now).getUTCFullYear())
    : (await import('./csv.ts')).readCsv(text, choices);
  return inSlices(select(await inSlices(steps, pace), choices.region), pace);
}

/** Null also for a name in another encoding, whose date is still good. */
function tidy(name: string | null): string | null {
  if (!name || name.includes('\uFFFD')) return null;
  return truncateText(name.replace(/\s+/g, ' ').trim(), maxNameLength) || null;
}

function* regionQuestion(entries: Entry[], given: string | undefined): Steps<HolidayQuestion | undefined> {
  const names = new Map<string, string>();
  for (const { regions, dates } of entries) {
    if (regions.length === 0 && dates.length > 0) names.set(everywhere, everywhere);
    for (const region of regions) if (!names.has(choiceKey(region))) names.set(choiceKey(region), region);
    if (names.size > maxRegions)
      throw invalidFile(`The file has more than ${maxRegions} regions. Use one with only your own.`);
    yield;
  }
  if (names.size < 2 && given === undefined) return undefined;
  if (
    ![...names.keys()].some((key) => key !== everywhere) &&
    given !== undefined &&
    choiceKey(given) !== everywhere
  )
    throw invalidFile('The file names no regions, so none can be chosen. Leave the region out.');
  const sorted = [...names.values()].sort(
    (one, other) =>
      Number(other === everywhere) - Number(one === everywhere) || one.localeCompare(other, 'en'),
  );
  return questionOf('region', sorted, given);
}

function* select({ entries, questions: asked, repeatsUntil }: Entries, given?: string): Steps<HolidayFile> {
  const isOpen = ({ answer }: HolidayQuestion): boolean => answer === null;
  const region = asked.some(isOpen) ? undefined : yield* regionQuestion(entries, given);
  const questions = region ? [...asked, region] : asked;
  if (questions.some(isOpen))
    return { questions, holidays: [], leftOut: [], leftOutCount: 0, repeatsUntil: null };

  // A country's days hold in its states: "DE" is a part of "DE / BY".
  const chosen = region?.answer && choiceKey(`${region.answer}/`);
  const applies = (name: string): boolean => !chosen || chosen.startsWith(choiceKey(`${name}/`));
  const names = new Map<string, string | null>();
  const leftOut: LeftOutHoliday[] = [];
  for (const { regions, dates, reason, line, text, name: written } of entries) {
    yield;
    if (regions.length > 0 && !regions.some(applies)) continue;
    const name = tidy(written);
    for (const date of dates) names.set(date, names.get(date) ?? name);
    if (reason) leftOut.push({ reason, name, text: truncateText(text, maxNameLength), line });
  }
  if (names.size > maxHolidays)
    throw invalidFile(
      `The file has ${names.size} days off, and a calendar holds ${maxHolidays}. Use one with fewer years.`,
    );
  leftOut.sort((one, other) => leftOutReasons.indexOf(one.reason) - leftOutReasons.indexOf(other.reason));
  return {
    questions,
    holidays: [...names.keys()].sort().map((date) => ({ date, name: names.get(date) ?? null })),
    leftOut: leftOut.slice(0, maxLeftOutListed),
    leftOutCount: leftOut.length,
    repeatsUntil: repeatsUntil ?? null,
  };
}

/** Throws unless the file can be imported with no one looking at it. */
export function requireImportable(
  { questions, holidays, leftOut }: HolidayFile,
  skipUnreadable: boolean,
): void {
  const open = questions.find(({ answer }) => answer === null);
  if (open) {
    const subjects: Record<HolidayQuestion['name'], string> = {
      region: 'The file has the holidays of several regions',
      dateOrder: `The file does not say which is the month in ${JSON.stringify(open.example)}`,
      dateColumn: 'The file has several columns of dates',
      endDate: 'The file does not say whether an end date is itself a day off',
    };
    const message = `must be one of: ${open.choices.join(', ')}`;
    throw invalidFile(`${subjects[open.name]}, so "${open.name}" ${message}.`, [
      { path: open.name, message },
    ]);
  }
  const unread = leftOut.find(({ reason }) => unreadReasons.includes(reason));
  if (unread && !skipUnreadable) {
    const place =
      unread.line === null ? `The event ${JSON.stringify(unread.name ?? '')}` : `Line ${unread.line}`;
    throw invalidFile(
      `${place} cannot be read as days off (${JSON.stringify(unread.text)}: ${unread.reason.replace('_', ' ')}). Correct it, or set "skipUnreadable".`,
      [{ path: 'skipUnreadable', message: 'must be set to import the rest' }],
    );
  }
  if (holidays.length === 0) throw invalidFile('The file has no days off, so nothing was changed.');
}

const unreadReasons: LeftOutHoliday['reason'][] = [
  'unreadable',
  'unsupported_rule',
  'unknown_zone',
  'too_long',
];
