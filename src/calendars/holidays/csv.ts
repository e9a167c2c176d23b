import type { Steps } from '../../core/async.ts';
import { type DateOrder, dateOrders, type WrittenDate } from '../written-date.ts';
import { dateIn, type Row, readTable, type Table } from './csv-table.ts';
import {
  addDays,
  choiceKey,
  daysFrom,
  type Entries,
  type Entry,
  type HolidayChoices,
  type HolidayQuestion,
  holidayFileLimits,
  invalidFile,
  questionOf,
  requireFewEntries,
} from './holiday-file.ts';

// Headings are matched as lower-case words without accents.
const endHeading = /\b(end|enddate|ende|enddatum|fin|einde)\b/;
const lastDayHeading = /^(date )?(to|until|till|through|bis|au|hasta|tot)( date)?$|^last day/;
const recordHeading = /\b(created|updated|modified|published|reminder|stand)\b/;
const nameHeading = /name|\b(nom|nombre|nome|naam|title|subject|summary|bezeichnung|betreff)\b|名/;
const weakNameHeading = /holiday|feiertag|ferie|description|event/;
const countryHeading = /^(country|countries|land|pays|pais)( ?(code|name))?$/;
const regionHeading =
  /\b(regions?|jurisdictions?|states?|(?<!time )zones?|bundesland(er)?|[ck]antone?s?|provinces?|count(y|ies)|(sub)?divisions?|territor(y|ies)|locations?|offices?|sites?|standorte?|applicable to|applies to|gilt in)\b/;
const dayOffHeading = /^(is ?)?((public ?)?holiday|day ?off|off ?day|arbeitsfrei|gesetzlich)$/;

const allRegions =
  /^(all( states| regions)?|alle( bundeslander)?|nat|national|nationwide|bundesweit|everywhere|tous|toutes|\*|-)?$/;
const partOfDay = /\b(part|half)[- ]day\b|\bhalbtags?\b|\bhalber (feier)?tag\b|\bdemi-journée/i;

function wordsOf(text: string): string {
  const spaced = text
    .normalize('NFKD')
    .replace(/\p{M}/gu, '')
    .replace(/(?<=[a-z])(?=[A-Z])/g, ' ');
  return spaced
    .toLowerCase()
    .replace(/[\s_-]+/g, ' ')
    .trim();
}

export function* readCsv(text: string, choices: HolidayChoices): Steps<Entries> {
  const table = yield* readTable(text);
  const headings = table.headings.map(wordsOf);
  const questions: HolidayQuestion[] = [];
  const ask = (question: HolidayQuestion): string | null => {
    questions.push(question);
    return question.answer;
  };
  const headed =
    (pattern: RegExp): ((column: number) => boolean) =>
    (column) =>
      pattern.test(headings[column] ?? '');

  const dated = table.dateColumns;
  const end = dated.slice(1).find((column) => headed(endHeading)(column) || headed(lastDayHeading)(column));
  const starts = dated.filter((column) => column !== end && !headed(recordHeading)(column));
  let start = starts[0] ?? (dated[0] as number);
  if (starts.length > 1) {
    const areNamed =
      new Set(['', ...starts.map((column) => choiceKey(table.headings[column] ?? ''))]).size > starts.length;
    const names = starts.map((column) =>
      areNamed ? (table.headings[column] as string) : String(column + 1),
    );
    const answer = ask(questionOf('dateColumn', names, choices.dateColumn));
    if (answer === null) return { entries: [], questions };
    start = starts[names.indexOf(answer)] as number;
  }

  const written: { row: Row; first: WrittenDate; last?: WrittenDate }[] = [];
  for (const row of table.rows) {
    const last = end === undefined ? undefined : row.cells[end];
    written.push({ row, first: dateIn(row.cells[start]), last: last ? dateIn(last) : undefined });
    yield;
  }

  const readings = written.flatMap(({ first, last }) => [first.readings, last?.readings ?? []]);
  const proven = new Set(readings.flatMap((each) => (each.length === 1 && each[0]?.order) || []));
  const order: DateOrder | undefined = choices.dateOrder ?? (proven.size === 1 ? [...proven][0] : undefined);
  const ambiguous = readings.findIndex((each) => each.length > 1);
  if (ambiguous >= 0 && proven.size !== 1) {
    const example = written[ambiguous >> 1]?.row.cells[ambiguous % 2 ? (end as number) : start];
    if (!ask({ ...questionOf('dateOrder', [...dateOrders], order), example }))
      return { entries: [], questions };
  }
  const settle = (date: WrittenDate): string | undefined =>
    date.readings.find((reading) => !order || !reading.order || reading.order === order)?.date;

  // Spreadsheets name the last day off, and calendar programs the day after it.
  const isEndOpen =
    end !== undefined &&
    !headed(lastDayHeading)(end) &&
    !written.some(({ first, last }) => last && settle(first) && settle(first) === settle(last));
  const endDate = isEndOpen
    ? ask(questionOf('endDate', ['included', 'excluded'], choices.endDate))
    : 'included';
  if (endDate === null) return { entries: [], questions };

  const others = Array.from({ length: table.width }, (_, column) => column).filter(
    (column) => !dated.includes(column),
  );
  let places = [others.find(headed(countryHeading)), others.find(headed(regionHeading))].filter(
    (column) => column !== undefined,
  );
  if (places.length === 0) places = yield* unnamedRegionColumn(table, others, start);
  const texts = others.filter((column) => !places.includes(column));
  const nameColumn =
    texts.find(headed(nameHeading)) ??
    texts
      .filter((column) => !headed(dayOffHeading)(column) || isWordy(table, column))
      .find(headed(weakNameHeading)) ??
    texts.find((column) => isWordy(table, column));
  const dayOffColumn = texts.find(headed(dayOffHeading));

  const entries: Entry[] = [];
  let days = 0;
  for (const { row, first, last } of written) {
    const { cells, line } = row;
    const from = settle(first);
    const to = last ? settle(last) : from;
    const reason = from && to ? reasonIn(cells, dayOffColumn) : 'unreadable';
    const span = reason
      ? { dates: [], reason }
      : daysFrom(from as string, addDays(to as string, last && endDate === 'excluded' ? -1 : 0));
    days += span.dates.length;
    requireFewEntries(days);
    entries.push({
      ...span,
      name: (nameColumn !== undefined && cells[nameColumn]) || null,
      text:
        [cells[start], last && cells[end as number]].filter(Boolean).join(' – ') || cells.join(' ').trim(),
      line,
      // A row that cannot be read may have its cells in the wrong columns, so it is reported for every region.
      regions: from ? regionsIn(places.map((column) => cells[column] ?? '')) : [],
    });
    yield;
  }
  return { entries, questions };
}

function reasonIn(cells: string[], dayOffColumn: number | undefined): Entry['reason'] {
  if (cells.some((cell) => /^cancell?ed$/i.test(cell))) return 'canceled';
  const isWorked = dayOffColumn !== undefined && /^(no?|false|0|nein|non)$/i.test(cells[dayOffColumn] ?? '');
  if (isWorked || cells.some((cell) => /^(observance|season|gedenktag|working day)$/i.test(cell)))
    return 'observance';
  return cells.some((cell) => partOfDay.test(cell)) ? 'part_of_day' : undefined;
}

/** A country and a state give "DE / BY". A cell may list several. */
function regionsIn(cells: string[]): string[] {
  const { maxRegions, maxNameLength } = holidayFileLimits;
  return cells.reduce<string[]>((outer, cell) => {
    const names = cell
      .split(/[|,;\n]/)
      .map((name) => name.trim().slice(0, maxNameLength))
      .filter(Boolean);
    if (names.length * Math.max(outer.length, 1) > maxRegions)
      throw invalidFile(
        `A row of the file has more than ${maxRegions} regions. Use a file with only your own.`,
      );
    if (names.length === 0 || names.some((name) => allRegions.test(wordsOf(name)))) return outer;
    return outer.length === 0
      ? names
      : outer.flatMap((country) => names.map((name) => `${country} / ${name}`));
  }, []);
}

/** Whether the column has words that are not just the days of the week, or a yes and a no. */
function isWordy({ rows }: Table, column: number): boolean {
  return rows.slice(0, 50).some(({ cells }) => {
    const cell = cells[column] ?? '';
    return (
      /\p{L}/u.test(cell) &&
      !/^(yes|no|true|false)$/i.test(cell) &&
      dateIn(`${cell} 2030-01-01`).problem === 'not_a_date'
    );
  });
}

/** With no heading to say so, regions show by a date that comes again with another of a few values beside its name. */
function* unnamedRegionColumn(table: Table, columns: number[], dateColumn: number): Steps<number[]> {
  const wordy = columns.filter((column) => isWordy(table, column));
  const found: { column: number; repeats: number; length: number }[] = [];
  for (const column of wordy.length > 1 ? wordy : []) {
    const pairs = new Set<string>();
    const dates = new Set<string | undefined>();
    const values = new Set<string>();
    for (const { cells } of table.rows) {
      dates.add(cells[dateColumn]);
      values.add(cells[column] ?? '');
      pairs.add(`${cells[dateColumn]}\n${cells[column] ?? ''}`);
    }
    const repeats = pairs.size - dates.size;
    if (repeats > 0 && repeats >= values.size - 1 && values.size < table.rows.length)
      found.push({ column, repeats, length: [...values].join('').length });
    yield;
  }
  found.sort((one, other) => other.repeats - one.repeats || one.length - other.length);
  return found.slice(0, 1).map(({ column }) => column);
}
