import { CsvError, parse } from 'csv-parse/sync';
import type { Steps } from '../../core/async.ts';
import { readDate, type WrittenDate } from '../written-date.ts';
import { holidayFileLimits, invalidFile, requireFewEntries } from './holiday-file.ts';

// Finds the table in a CSV file: its delimiter, its headings if it has any, and its columns of dates.

export interface Row {
  cells: string[];
  line: number;
}

export interface Table {
  /** Empty if the file has none. */
  headings: string[];
  rows: Row[];
  width: number;
  /** At least one. */
  dateColumns: number[];
}

const { maxEntries, maxColumns, maxNameLength } = holidayFileLimits;
/** Of those that do equally well the first wins, since a date may hold a comma. */
const delimiters = ['\t', ';', ','];
const sampleRows = 100;
const maxTitleRows = 20;
const dateHeading = /^(date|datum|fecha|data|start|start date|from|von)$/i;

/** Spreadsheets add midnight to a date, or guard it as `="..."` or with an apostrophe. */
export function dateIn(cell = ''): WrittenDate {
  const unguarded = cell.slice(0, maxNameLength).replace(/^="(.*)"$|^'/, '$1');
  return readDate(unguarded.replace(/[T ](00?:00(:00(\.0+)?)?(Z|[+-]\d\d:?\d\d)?|12:00(:00)? ?AM)$/i, ''));
}

const isDate = (cell: string | undefined): boolean => dateIn(cell).problem !== 'not_a_date';

function rowsOf(text: string, delimiter: string, count: number): Row[] | CsvError {
  const rows: Row[] = [];
  try {
    parse(text, {
      delimiter,
      record_delimiter: '\n',
      ltrim: delimiter !== '\t',
      relax_quotes: true,
      relax_column_count: true,
      skip_empty_lines: true,
      to: count,
      on_record(cells: string[], { lines }): string[] {
        rows.push({ cells: cells.slice(0, maxColumns).map((cell) => cell.trim()), line: lines });
        return cells;
      },
    });
  } catch (error) {
    if (error instanceof CsvError) return error;
    throw error;
  }
  return rows;
}

export function* readTable(text: string): Steps<Table> {
  let best = { delimiter: ',', score: 0 };
  for (const delimiter of delimiters) {
    const sample = rowsOf(text, delimiter, sampleRows);
    yield;
    const score = sample instanceof CsvError ? 0 : sample.filter(({ cells }) => cells.some(isDate)).length;
    if (score > best.score) best = { delimiter, score };
    yield;
  }
  const parsed = rowsOf(text, best.delimiter, maxEntries + 1);
  if (parsed instanceof CsvError)
    throw invalidFile(
      `The file is not valid CSV, so check its quotes. ${parsed.message.slice(0, maxNameLength)}.`,
    );
  requireFewEntries(parsed.length);
  const all = parsed.filter(({ cells }) => cells.some(Boolean));
  yield;

  const sample = all.slice(0, sampleRows);
  const width = Math.max(0, ...sample.map(({ cells }) => cells.length));
  const counts: number[] = [];
  for (let column = 0; column < width; column++) {
    counts.push(sample.filter(({ cells }) => isDate(cells[column])).length);
    yield;
  }
  const most = Math.max(0, ...counts);
  if (most === 0)
    throw invalidFile(
      'No dates were found in the file. Use an .ics file, or a CSV file with a column of dates that have the whole year, such as 2030-12-25.',
    );
  const main = counts.indexOf(most);

  // A title above the headings may hold a date too.
  const named = all.slice(0, maxTitleRows).findIndex(({ cells }) => dateHeading.test(cells[main] ?? ''));
  const isData = ({ cells }: Row): boolean => isDate(cells[main]) || /^\d+[-/.]\d/.test(cells[main] ?? '');
  const above = all.slice(0, all.findIndex(isData));
  const filled = ({ cells }: Row): number => cells.filter(Boolean).length;
  const widest = Math.max(0, ...above.map(filled));
  const isTitled = named >= 0 && all.slice(0, named).filter(isData).length <= 1;
  const headingIndex = isTitled ? named : above.findLastIndex((row) => filled(row) === widest);
  const headings = all[headingIndex]?.cells ?? [];
  // Files that were joined repeat their headings.
  const repeated = headings.join();
  const rows = all.slice(headingIndex + 1).filter(({ cells }) => cells.join() !== repeated);
  yield;

  const holdsDates = (column: number): boolean => {
    const cells = rows.slice(0, sampleRows).flatMap((row) => row.cells[column] || []);
    return column === main || cells.filter(isDate).length * 2 > cells.length;
  };
  const dateColumns: number[] = [];
  for (let column = 0; column < width; column++) {
    if (holdsDates(column)) dateColumns.push(column);
    yield;
  }
  return { headings: headings.map((heading) => heading.slice(0, maxNameLength)), rows, width, dateColumns };
}
