import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { failureOf, pureTest, serverTest, startApp } from '../../../test/support/app.ts';
import { commandLine } from '../../../test/support/command-line.ts';
import { scratchDirectory } from '../../../test/support/storage.ts';
import { calendarSchema } from '../calendar.ts';
import { readHolidayFile } from './read.ts';

const calendar = calendarSchema.parse({ timeZone: 'Europe/Berlin' });
const read = (text, choices = {}) => readHolidayFile(text, choices, { calendar, now: Date.UTC(2030, 5) });
const datesIn = async (text, choices) => (await read(text, choices)).holidays.map(({ date }) => date);
const ics = (...events) =>
  [
    'BEGIN:VCALENDAR',
    ...events.flatMap((event) => ['BEGIN:VEVENT', ...event.split(' | '), 'END:VEVENT']),
    'END:VCALENDAR',
  ].join('\r\n');
const on = (date) => `DTSTART;VALUE=DATE:${date}`;
const christmas = ['2030-12-25', '2030-12-26'];

pureTest('a typed date is read as people write it, and its day of the week must be right', () => {
  const typed = (text) => calendarSchema.safeParse({ holidays: [text] });
  const spellings = [
    ...['20301225', 'Mi, 25.12.2030', '25 December 2030', '2030/12/25', 'Wednesday, December 25th, 2030'],
    ...[
      '25. Dez. 2030',
      'mercredi 25 décembre 2030',
      '25 de diciembre de 2030',
      '2030年12月25日',
      '25-Dec-2030',
    ],
  ];
  expect(spellings.map((text) => typed(text).data?.holidays[0])).toEqual(spellings.map(() => '2030-12-25'));
  expect(typed('Wed 03/04/2030').data.holidays).toEqual(['2030-04-03']);
  expect(typed('Mo, 25.12.2030').error.message).toContain('day of the week');
  for (const text of ['Eve 25.12.2030', '25122030', '1 jui 2030']) expect(typed(text).success).toBe(false);
});

pureTest.each([
  [
    'commas',
    'ID,Holiday Name,Date\n1,"Christmas, at last",20301225\n2,Boxing Day,20301226',
    'Christmas, at last',
  ],
  ['tabs', 'name\tdate\r\nWeihnachten\tMi, 25.12.2030\r\nStephanstag\tDo, 26.12.2030\r\n', 'Weihnachten'],
  [
    'a title',
    '\uFEFFsep=;\nStand;2030-01-05\n\nTag;Datum;Feiertag\nMi;25.12.2030;Fest, eins\n;;\nDo;26.12.2030;x',
    'Fest, eins',
  ],
  ['no headings', 'Wed,2030/12/25,Noël\nThu,2030/12/26,x\nThu,2030-12-26 00:00:00,x', 'Noël'],
  ['only dates', 'Dec 25, 2030\nDec 26, 2030', null],
  ['another encoding', '\uFFFD\uFFFD,\uFFFDj\n2030/12/25,\uFFFDa\n2030/12/26,\uFFFDb', null],
  ['a period', 'Name,From,To\nClosed,2030-12-25,2030-12-26', 'Closed'],
])('a table with %s is read', async (_name, text, name) => {
  const { holidays, leftOut } = await read(text);
  expect([holidays.map(({ date }) => date), holidays[0].name, leftOut]).toEqual([christmas, name, []]);
});

pureTest('what a table leaves open is settled by its other rows, or asked', async () => {
  expect(await datesIn('03/04/2030\n25/12/2030')).toEqual(['2030-04-03', '2030-12-25']);
  expect(await datesIn('03/04/2030\n12/25/2030')).toEqual(['2030-03-04', '2030-12-25']);
  const regions = 'Date,Name,State\n20301225,A,\n20301226,B,NSW|vic\n20301227,C,nsw.\n20301228,D,wa';
  for (const [text, name, choices, answer, dates] of [
    [
      '01/01/2030\n03/04/2030',
      'dateOrder',
      ['day-first', 'month-first'],
      'month-first',
      ['2030-01-01', '2030-03-04'],
    ],
    [
      '03/04/2030\n25/12/2030\n12/26/2030',
      'dateOrder',
      ['day-first', 'month-first'],
      'day-first',
      ['2030-04-03', '2030-12-25'],
    ],
    ['Date,Observed\n2030-12-22,2030-12-23', 'dateColumn', ['Date', 'Observed'], 'observed', ['2030-12-23']],
    [
      'Start Date,End Date\n2030-12-25,2030-12-27',
      'endDate',
      ['included', 'excluded'],
      'excluded',
      christmas,
    ],
    [regions, 'region', ['everywhere', 'NSW', 'vic', 'wa'], ' VIC', christmas],
    [regions, 'region', ['everywhere', 'NSW', 'vic', 'wa'], 'everywhere', ['2030-12-25']],
    [
      '20301225,Christmas,by\n20301225,Christmas,he\n20301226,Stephen,he\n20300106,Kings,by',
      'region',
      ['by', 'he'],
      'he',
      christmas,
    ],
    [
      'Date,Country,State\n20301225,DE,\n20301226,DE,BY\n20301227,AT,',
      'region',
      ['AT', 'DE', 'DE / BY'],
      'DE / BY',
      christmas,
    ],
  ]) {
    expect(await read(text)).toMatchObject({ questions: [{ name, choices, answer: null }], holidays: [] });
    expect(await datesIn(text, { [name]: answer })).toEqual(dates);
  }
  expect((await failureOf(read(regions, { region: 'tas' }))).message).toContain('NSW, vic, wa');

  const { holidays, leftOut } = await read(
    'Date,Name,Type\n31.02.2030,Typo,\n14.02.2030,Hearts,Observance\n24.12.2030,Eve,Part-day from 7pm\n25.12.2030,Feast,',
  );
  expect(holidays).toEqual([{ date: '2030-12-25', name: 'Feast' }]);
  expect(leftOut.map(({ line, reason }) => `${line} ${reason}`)).toEqual([
    '2 unreadable',
    '4 part_of_day',
    '3 observance',
  ]);
});

const inBerlin = (name, time) => `${name};TZID=Europe/Berlin:${time}00`;

pureTest.each([
  [`${on(20301225)} | DTEND;VALUE=DATE:20301227`, christmas],
  [`${on(20301225)} | DURATION:P2D`, christmas],
  [`${on(20301225)} | DTEND;VALUE=DATE:20301225`, ['2030-12-25']],
  ['DTSTART:20301225', ['2030-12-25']],
  ['DTSTART:20301224T230000Z | DTEND:20301226T230000Z', christmas],
  [
    'DTSTART;TZID=Tokyo Standard Time:20301225T000000 | DTEND;TZID=Tokyo Standard Time:20301226T235900',
    christmas,
  ],
  ['DTSTART;TZID=America/New_York:20301225T020000 | DURATION:PT10H', ['2030-12-25']],
  [
    `${inBerlin('DTSTART', '20301224T1200')} | ${inBerlin('DTEND', '20301227T0800')}`,
    christmas,
    'part_of_day',
  ],
  ['DTSTART;TZID=Nowhere:20301225T080000 | DURATION:PT10H', [], 'unknown_zone'],
  [`${on(20301225)} | STATUS:CANCELLED`, [], 'canceled'],
  [`${on(20300214)} | DESCRIPTION:Observance\\nTo hide them`, [], 'observance'],
  [`${on(20300214)} | DESCRIPTION:Fête\\nPour masquer : Google Agenda > Jours`, [], 'observance'],
  [`${on(20300231)}`, [], 'unreadable'],
  [`${on(20300101)} | DTEND;VALUE=DATE:20320101`, [], 'too_long'],
  [`${on(20301128)} | RRULE:FREQ=YEARLY;BYMONTH=11;BYDAY=4TH;COUNT=2`, ['2030-11-28', '2031-11-27']],
  [
    `${on(20300527)} | RRULE:FREQ=YEARLY;BYMONTH=5;BYDAY=MO;BYSETPOS=-1;UNTIL=20310526`,
    ['2030-05-27', '2031-05-26'],
  ],
  [`${on(20320229)} | RRULE:FREQ=YEARLY;UNTIL=20370101`, ['2032-02-29', '2036-02-29']],
  [`${on(20301225)} | RRULE:FREQ=DAILY;UNTIL=20301225T230000Z`, christmas],
  [`${on(20101225)} | RRULE:FREQ=YEARLY;COUNT=3`, [], 'ended'],
  [`${on(20300101)} | RRULE:FREQ=DAILY;BYMONTH=2;BYMONTHDAY=30`, ['2030-01-01']],
  [`${on(20300101)} | RRULE:FREQ=SECONDLY`, [], 'unsupported_rule'],
])('the event %s is read', async (event, dates, reason) => {
  const { holidays, leftOut } = await read(ics(event));
  expect([holidays.map(({ date }) => date), leftOut[0]?.reason]).toEqual([dates, reason]);
});

pureTest(
  'a yearly event is followed for ten years with its exceptions, and regions are not mixed',
  async () => {
    const text = ics(
      `UID:a | SUMMARY:May\\, day | ${on(19700501)} | RRULE:FREQ=YEARLY | EXDATE;VALUE=DATE:20310501,20340501 | RDATE;VALUE=DATE:20310502`,
      `UID:a | RECURRENCE-ID;VALUE=DATE:20320501 | ${on(20320503)}`,
      `UID:a | RECURRENCE-ID;VALUE=DATE:20330501 | ${on(20330501)} | STATUS:CANCELLED`,
      `${on(20300106)} | DESCRIPTION:Public holiday in Bavaria\\, Saxony`,
      `${on(20300308)} | DESCRIPTION:Public holiday in: Berlin`,
    );
    expect((await read(text)).questions[0].choices).toEqual(['everywhere', 'Bavaria', 'Berlin', 'Saxony']);
    const { holidays, repeatsUntil } = await read(text, { region: 'saxony' });
    expect(holidays.map(({ date }) => date)).toEqual([
      ...['2029-05-01', '2030-01-06', '2030-05-01', '2031-05-02', '2032-05-03'],
      ...[35, 36, 37, 38, 39, 40].map((year) => `20${year}-05-01`),
    ]);
    expect([holidays[0].name, repeatsUntil]).toEqual(['May, day', '2040-12-31']);
  },
);

pureTest.each([
  ['no dates', 'Name\nChristmas', /No dates/],
  ['two bytes for a letter', '2\x000\x003\x000\x00', /UTF-8/],
  ['an open quote', '2030-12-25,a\n2030-12-26,"b', /quotes/],
  ['no end', ics(on(20301225)).slice(0, -15), /not a valid .ics/],
  ['no events', ics(), /no events/],
  ['too many characters', ' '.repeat(2 ** 20 + 1), /1048576/],
  ['too many rows', '20301225\n'.repeat(20_001), /20000/],
  ['too many days', ics(`${on(20300101)} | RRULE:FREQ=DAILY;COUNT=2001`), /2001 days off/],
])('a file with %s is refused', async (_name, text, message) => {
  expect(await failureOf(read(text))).toMatchObject({
    code: 'invalid_holiday_file',
    message: expect.stringMatching(message),
  });
});

serverTest(
  'an import adds or replaces, and a refused one changes nothing, also on the command line',
  async () => {
    const app = await startApp({}, { start: false });
    const [acme, globex] = ['acme', 'globex'].map((tenant) => app.engine.asSystem(tenant).calendar);
    await acme.set({ holidays: ['2030-01-01', '2030-12-25'] });
    expect(await acme.importHolidays('20301225\n20301226')).toMatchObject({ added: 1, removed: 0 });
    const full = ics(`${on(20310101)} | RRULE:FREQ=DAILY;COUNT=1998`);
    for (const [text, replace, code, cause] of [
      ['03/04/2030', true, 'invalid_holiday_file', /"03\/04\/2030".*"dateOrder"/],
      ['20301224\n20301232', true, 'invalid_holiday_file', /Line 2.*20301232/],
      [ics(`${on(20301225)} | STATUS:CANCELLED`), true, 'invalid_holiday_file', /no days off/],
      [full, false, 'invalid_calendar', /2001 holidays/],
      [Buffer.from('20301225'), false, 'invalid_argument', /text of the file/],
    ])
      expect(await failureOf(acme.importHolidays(text, { replace }))).toMatchObject({
        code,
        message: expect.stringMatching(cause),
      });

    const batonflow = commandLine({ database: app.database });
    const file = join(scratchDirectory(), 'days.csv');
    writeFileSync(
      file,
      'Datum;Name;Bundesland\n15.08.2030;Mariä Himmelfahrt;BY\n25.12.2030;Fest;BY,HE\nSumme',
      'latin1',
    );
    const run = (flags) => batonflow(`calendar import -t acme ${flags}`, file);
    expect((await run('--replace')).err).toContain('--region must be one of: BY, HE');
    expect((await run('--region by')).err).toContain('--skip-unreadable');
    expect((await run('--region by --dry-run')).out).toMatch(
      /^2030-08-15\n2030-12-25 {2}Fest\nLeft out: line 4/,
    );
    expect((await acme.get()).holidays).toEqual(['2030-01-01', ...christmas]);
    expect((await run('--region by --replace --skip-unreadable')).out).toContain('added: 1. Removed: 2');
    expect((await batonflow('calendar get -t acme --json')).json.holidays).toEqual([
      '2030-08-15',
      '2030-12-25',
    ]);
    expect((await globex.get()).holidays).toEqual([]);
  },
);
