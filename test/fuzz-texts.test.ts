import fc from 'fast-check';
import { expect, test } from 'vitest';
import { stringify as toYaml } from 'yaml';
import { calendarSchema } from '../src/calendars/calendar.ts';
import { readHolidayFile } from '../src/calendars/holidays/read.ts';
import { readDate } from '../src/calendars/written-date.ts';
import { parseJson, parseJsonWithBigints } from '../src/core/json.ts';
import { mergeChanges } from '../src/ui/designer/publishing/merge.ts';
import { readNumber } from '../src/ui/forms/widgets/read-number.ts';
import { editableText, setValue } from '../src/yaml/edit.ts';
import { readYaml } from '../src/yaml/read.ts';
import { awkwardText, spliced } from './fuzz/awkward.ts';
import { fuzz, timeout, yamlMarks } from './fuzz/outcomes.ts';
import { rounds } from './fuzz/rounds.ts';
import { holidayEvents, holidayTable, policy } from './fuzz/samples.ts';

const isStorable = (text) => text.isWellFormed() && !text.includes('\0');
const oddSpaces = fc.constantFrom(
  ...' \n\r\u0085\u00a0\u2028\u200b\u3000\ufeff\x7f\x1ba,',
  '```',
  '“a”',
  '//',
);
const yamlText = fc
  .oneof(
    awkwardText,
    fc.string({ unit: fc.oneof(yamlMarks, oddSpaces), maxLength: 5 }),
    fc.constantFrom('NaN', 'Infinity', '007', '~', '1e3', '0o7', '...', 'a #b', 'a: b'),
  )
  .filter(isStorable);
// An edit leaves out the keys that YAML, or the engine, does not take.
const yamlKey = yamlText.filter((key) => key !== '__proto__' && key !== '<<' && key.length < 1000);
const { yamlValue } = fc.letrec((tie) => ({
  yamlValue: fc.oneof(
    { maxDepth: 2 },
    { weight: 4, arbitrary: yamlText },
    fc.constantFrom(null, true, 0, -1.5, 1e21, 1e-7),
    fc.array(tie('yamlValue'), { maxLength: 2 }),
    fc.dictionary(yamlKey, tie('yamlValue'), { maxKeys: 2, noNullPrototype: true }),
  ),
}));

/** As JSON, since `toEqual` takes a field named `constructor` for a class. */
function expectToRead(text, wanted) {
  const { data, problems } = readYaml(text);
  expect(problems).toEqual([]);
  expect(sortedJson(data)).toBe(sortedJson(wanted));
}
const sortedJson = (data) =>
  JSON.stringify(data, (_, value) =>
    value && typeof value === 'object' && !Array.isArray(value)
      ? Object.fromEntries(Object.entries(value).sort(([one], [other]) => (one < other ? -1 : 1)))
      : value,
  );

test('any JSON reads as itself, however it was saved', { timeout }, () => {
  const savings = fc.constantFrom(
    (text) => text,
    (text) => `\ufeff${text.replaceAll('\n', '\r\n')}`,
    (text) => `\`\`\`json\n${text}\n\`\`\`\n`,
  );
  const property = fc.property(yamlValue, fc.constantFrom(0, 2, '\t'), savings, (value, indent, save) =>
    expectToRead(save(JSON.stringify({ value }, null, indent)), { value }),
  );
  fc.assert(property, rounds(100));
});

test('an edit in place changes what it names, and nothing else', { timeout }, () => {
  const sound = { first: 1, map: { a: 'b', list: ['c', { d: 'e' }] }, last: 2 };
  const texts = fc.constantFrom(
    toYaml(sound),
    `\ufeff${toYaml(sound).replaceAll('\n', ' # note\r\n')}`,
    'first: 1\nmap: { a: b, list: [c, { d: e }] }\nlast: 2',
    'first: 1\nmap:\n    a: >-\n        b\n\n    # note\n    list:\n    - \'c\'\n    -   d: "e"\nlast: 2\n',
    JSON.stringify(sound, null, '\t'),
    `\`\`\`yaml\n${toYaml(sound)}\`\`\``,
  );
  const paths = fc.oneof(
    fc.constantFrom(['map', 'a'], ['map', 'list', 0], ['map', 'list', 2], ['map', 'list', 1, 'd']),
    yamlKey.filter((key) => key !== 'list').map((key) => ['map', key]),
  );
  const edits = fc.array(fc.tuple(paths, yamlValue), { minLength: 1, maxLength: 3 });
  const property = fc.property(texts, edits, (text, changes) => {
    const wanted = structuredClone(sound);
    let edited = editableText(text);
    for (const [path, value] of changes) {
      path.slice(0, -1).reduce((holder, key) => holder[key], wanted)[path.at(-1)] = value;
      edited = edited.edit({ type: 'set', path, value });
      expectToRead(edited.text, wanted);
    }
    expect(edited.text.startsWith(text.slice(0, text.indexOf('map')))).toBe(true);
    expect(edited.text.endsWith(text.slice(text.indexOf('last')))).toBe(true);
  });
  fc.assert(property, rounds(60));
});

test('the editor sees in a text what the engine does', { timeout }, async () => {
  const pieces = fc.oneof(yamlMarks, yamlMarks, oddSpaces, fc.constantFrom('/* a */', '// a\n'));
  const texts = fc.oneof(spliced(toYaml(policy), pieces), spliced(JSON.stringify(policy, null, 1), pieces));
  await fuzz(texts, 40, ['invalid_document'], (text) => {
    const editable = editableText(text);
    const { data, problems } = readYaml(text);
    if (problems.length > 0 || !editable || !data?.name) return;
    expect(editable.data).toEqual(data);
    expectToRead(editable.edit({ type: 'set', path: ['added'], value: ['a'] }).text, {
      ...data,
      added: ['a'],
    });
  });
});

test('a whole number in JSON is exact or is reported', { timeout }, () => {
  const numbers = fc.bigInt({ min: -(10n ** 20n), max: 10n ** 20n });
  const property = fc.property(numbers, awkwardText, (number, key) => {
    const text = `[${JSON.stringify(`${number}"`)},{${JSON.stringify(key)}:${number}}]`;
    const { value, issue } = parseJson(text);
    expect(issue === undefined).toBe(JSON.stringify(value) === text);
    expect(String(parseJsonWithBigints(text)[1][key])).toBe(String(number));
  });
  fc.assert(property, rounds(200));
});

const days = fc.date({ min: new Date('1990-01-01'), max: new Date('2100-01-01'), noInvalidDate: true });
/** Raised, lowered and circled digits, which are exponents and marks of footnotes. */
const ornaments = fc.constantFrom(...'¹²³⁰₂①½');

test('a written date is read as that date', { timeout }, () => {
  const numeric = { year: 'numeric', month: '2-digit', day: '2-digit' };
  const styles = [numeric, ...['long', 'full'].map((dateStyle) => ({ dateStyle }))];
  const formats = ['en-US', 'en-GB', 'de', 'fr', 'es', 'it', 'nl', 'pt'].flatMap((locale) =>
    styles.map((style) => new Intl.DateTimeFormat(locale, { ...style, timeZone: 'UTC' })),
  );
  const property = fc.property(days, fc.constantFrom(...formats), ornaments, (day, format, ornament) => {
    const text = format.format(day);
    const date = day.toISOString().slice(0, 10);
    expect(readDate(text).readings.map((each) => each.date)).toContain(date);
    for (const each of readDate(text.replace(/\d+/, `$&${ornament}`)).readings) expect(each.date).toBe(date);
  });
  fc.assert(property, rounds(400));
});

test('an amount is read as that amount, whichever country writes it and reads it', { timeout }, () => {
  const locales = ['en-US', 'en-IN', 'de', 'de-CH', 'fr', 'sv', 'es', 'he', 'ar-EG', 'fa', 'bn'];
  const formats = locales.map((locale) => new Intl.NumberFormat(locale, { minimumFractionDigits: 2 }));
  const writers = fc.constantFrom(...formats.keys());
  const cents = fc.oneof(fc.integer(), fc.integer({ min: -1e14, max: 1e14 }));
  const property = fc.property(cents, writers, writers, ornaments, (count, writer, reader, ornament) => {
    const text = formats[writer].format(count / 100);
    const right = { decimal: String(count / 100) };
    expect(readNumber(text, locales[writer], 2)).toEqual(right);
    expect(readNumber(text, locales[reader], 2)).toEqual(
      /\d/.test(text) ? right : expect.toBeOneOf([right, { error: 'unreadable' }]),
    );
    expect(readNumber(`${count}${ornament}`, locales[reader])).toEqual({ error: 'unreadable' });
  });
  fc.assert(property, rounds(150));
});

const readHolidays = (text, choices = {}) =>
  readHolidayFile(text, choices, { calendar: calendarSchema.parse({}), now: Date.UTC(2030, 0) });

test('a table of holidays gives its dates, whatever their names', { timeout }, async () => {
  const names = fc.string({ unit: fc.constantFrom(...'abé語 ,;\t"\'\n#='), maxLength: 8 });
  const rows = fc.array(fc.tuple(days, names), { minLength: 1, maxLength: 4 });
  const layouts = fc.tuple(fc.constantFrom(...',;\t'), fc.constantFrom('\n', '\r\n', '\r'), fc.boolean());
  const property = fc.asyncProperty(rows, layouts, async (given, [mark, lineEnd, isFlipped]) => {
    const table = given.map(([day, name]) => [day.toISOString().slice(0, 10), `Day ${name}`]);
    const cell = (text) =>
      text.includes(mark) || /["\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
    const lines = [['Date', 'Name'], ...table].map((row) => (isFlipped ? row.toReversed() : row).map(cell));
    const { holidays } = await readHolidays(lines.map((line) => line.join(mark)).join(lineEnd));
    const first = new Map(table.toReversed());
    expect(holidays).toEqual(
      [...first.keys()].sort().map((date) => ({ date, name: first.get(date).replace(/\s+/g, ' ').trim() })),
    );
  });
  await fc.assert(property, rounds(150));
});

test('a damaged file of holidays gives real dates or a refusal', { timeout }, async () => {
  const pieces = fc.oneof(
    awkwardText,
    fc.constantFrom(...'019;:,="\n-', '0000', '9999', '99991231', '\nEND:VEVENT\n', ';VALUE=PERIOD'),
  );
  const rule = fc
    .subarray(
      [
        'BYDAY=-5MO',
        'BYMONTH=2',
        'BYMONTHDAY=30',
        'BYSETPOS=366',
        'BYYEARDAY=-366',
        'INTERVAL=0',
        'COUNT=-1',
      ],
      { maxLength: 3 },
    )
    .chain((parts) =>
      fc.constantFrom('YEARLY', 'MONTHLY', 'DAILY').map((freq) => [freq, ...parts].join(';')),
    );
  const texts = fc.oneof(
    { weight: 8, arbitrary: spliced(holidayTable, pieces) },
    { weight: 8, arbitrary: spliced(holidayEvents, pieces) },
    rule.map((parts) => holidayEvents.replace(/YEARLY.*/, parts).replace('1227', '1225')),
    fc
      .constantFrom('00000101', '00010101', '99991231')
      .map((day) => holidayEvents.replaceAll(/2030\d{4}/g, day)),
  );
  await fuzz(texts, 60, ['invalid_holiday_file'], async (text) => {
    const { holidays } = await readHolidays(text, { endDate: 'included' });
    const dates = holidays.map(({ date }) => date);
    expect(dates).toEqual([...new Set(dates)].sort());
    expect(dates.filter((date) => new Date(date).toJSON()?.slice(0, 10) !== date)).toEqual([]);
  });
});

test('two edits of a definition merge into a text that has both', { timeout }, () => {
  const base = toYaml(policy);
  const property = fc.property(yamlValue, yamlValue, (one, other) => {
    const mine = setValue(base, ['sample', 'owner'], one);
    const theirs = setValue(base, ['stages', 1, 'quorum'], other);
    const wanted = structuredClone(policy);
    [wanted.sample.owner, wanted.stages[1].quorum] = [one, other];
    expectToRead(mergeChanges({ base, mine, theirs }).textWith([]), wanted);
  });
  fc.assert(property, rounds(20));
});
