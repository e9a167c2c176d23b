import { expect, test } from 'vitest';
import { numberMistakes } from '../src/approvals/numbers.ts';
import { calendarSchema } from '../src/calendars/calendar.ts';
import { readHolidayFile } from '../src/calendars/holidays/read.ts';
import { parseJson } from '../src/core/json.ts';
import { foldText } from '../src/core/text.ts';
import { nearest } from '../src/forms/check/spelling.ts';
import { fileLabelsOf } from '../src/forms/file-types.ts';
import { readNumber } from '../src/ui/forms/widgets/read-number.ts';
import { toWorkflowBug } from '../src/workflow/execution/faults.ts';
import { editableText } from '../src/yaml/edit.ts';
import { readYaml } from '../src/yaml/read.ts';
import { holidayEvents } from './fuzz/samples.ts';
import { long } from './support/long.ts';

// Texts of the largest size that repeat one mark. A reader that took quadratic time would not finish any of them.

const runOf = (mark, length = 1_000_000) => mark.repeat(length / mark.length);
const readHolidays = (text) =>
  readHolidayFile(text, {}, { calendar: calendarSchema.parse({}), now: Date.UTC(2030, 0) });

test('a condition is searched for amounts, whatever its texts hold', () => {
  const messagesOf = (source) => numberMistakes(`\${${source}}`).map(({ message }) => message);
  for (const mark of ['\\\\', '\\"', '1,000 '])
    expect(messagesOf(`sum > 2,000 && name == "${runOf(mark, 60_000)}}"`)).toEqual([
      'has 2,000. Write a number without separators, as 2000',
    ]);
  expect(messagesOf(`name == 'a1' && sum > 1'000'000`)).toEqual([expect.stringMatching(/as 1000000$/)]);
});

test("a file's name is cleaned or refused", () => {
  for (const mark of '. ') {
    expect(() => fileLabelsOf(`a${runOf(mark)}b`)).toThrow(/from 1 to 255/);
    expect(fileLabelsOf(`a.pdf${runOf(mark)}`).name).toBe('a.pdf');
  }
  expect(fileLabelsOf(`x${runOf('\u0301\u0316')}.pdf`).name).toHaveLength(35);
});

test('a letter keeps 30 of its accents for a search', () => {
  expect(foldText(`A${runOf('\u0301\u0316')}b`)).toBe('ab');
  expect(foldText(`A${runOf('\u0301\uFF9E')}b`)).toBe(`a${'\u3099'.repeat(15)}b`);
});

test('a misspelling is found at the end of a long name', () => {
  const stem = runOf('a', 60_000);
  expect(nearest(`${stem}xy`, [`${stem}bcde`, `${stem}yx`])).toBe(`${stem}yx`);
});

test("a bug's place is found after a long message", () => {
  const { message } = toWorkflowBug({
    __proto__: Error.prototype,
    stack: `${runOf('\n')}x\n    at pay (a.ts:1)`,
  });
  expect(message).toContain('(at pay (a.ts:1))');
});

test('a typed number is refused past 1,000 characters', () => {
  expect(readNumber(`1.5${runOf('0', 997)}`, 'en')).toEqual({ decimal: '1.5' });
  expect(readNumber(`1.${runOf('0')}1`, 'en')).toEqual({ error: 'too_long' });
});

test('a line of an .ics file has up to 100 parameters', async () => {
  const withParameters = (text) => readHolidays(holidayEvents.replace('SUMMARY', `SUMMARY${text}`));
  expect((await withParameters(';a=b'.repeat(100))).holidays).toContainEqual({
    date: '2030-12-24',
    name: 'Christmas',
  });
  for (const text of [';a=b'.repeat(101), runOf(';a="b"'), ';a\n =b'.repeat(101)])
    await expect(withParameters(text)).rejects.toThrow(/more than 100 parameters/);
});

test.runIf(long)('blank lines in a text are read and edited', () => {
  const blank = runOf('\n');
  const text = `a: |\n b${blank} c\nd: 1`;
  const edited = editableText(text).edit({ type: 'set', path: ['d'], value: 2 });
  expect(readYaml(edited.text).data).toEqual({ a: `b${blank}c\n`, d: 2 });
});

const readers = {
  'a value': (run) => readYaml(`a: ${run}x`),
  JSON: (run) => readYaml(`{"a":${run}x`),
  'the start of a text': (run) => readYaml(`${run}x`),
  'the editor': (run) => editableText(`a: b${run}x`),
  'a number in JSON': (run) => parseJson(`[${JSON.stringify(run)},1${run.replace(/\D/g, '')}1]`),
  'a table': (run) => readHolidays(`Date,Name\n2030-01-01,a${run}x`),
  'an event': (run) => readHolidays(holidayEvents.replace('Christmas', `a${run}x`)),
};

test.runIf(long).each(Object.keys(readers))('a run of marks in %s is read or refused', async (name) => {
  for (const mark of [...' \r`"\\0,', '/*', '\n '])
    await Promise.resolve(runOf(mark, 400_000))
      .then(readers[name])
      .catch((error) => expect(error.code, error.stack).toMatch(/^invalid_(document|holiday_file)$/));
});
