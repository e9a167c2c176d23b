import { once } from 'node:events';
import { serve } from '@hono/node-server';
import { defineWorkflow } from 'batonflow';
import { createClient } from 'batonflow/client';
import { createHandler } from 'batonflow/http';
import fc from 'fast-check';
import { IANAZone } from 'luxon';
import { expect, onTestFinished } from 'vitest';
import {
  day,
  failureOf,
  hour,
  latch,
  minute,
  pureTest,
  serverTest,
  startApp,
  test,
} from '../../test/support/app.ts';
import { lockWaits } from '../../test/support/lock-waits.ts';
import { parseDuration } from '../core/time.ts';
import { check } from '../core/validation.ts';
import { addBusinessTime, readBusinessTime } from './business-time.ts';
import { calendarSchema, weekdays } from './calendar.ts';
import { Calendars, checkDeadline } from './calendars.ts';

const read = (given) => check(calendarSchema, given, 'invalid_calendar', 'The calendar');
const everyDay = (periods) => Object.fromEntries(weekdays.map((name) => [name, periods]));

function due(calendar, from, deadline) {
  const at = addBusinessTime(read(calendar), Date.parse(`${from}Z`), readBusinessTime(deadline, 'It'), 'It');
  return new Date(at).toISOString().slice(0, 16);
}

// 7 January 2030 is a Monday.
const split = ['09:00-12:00', '13:00-17:00'];
const office = { hours: { mon: split, tue: '09:00-17:00', wed: split, thu: split, fri: '10:00-13:00' } };
const berlin = { timeZone: 'Europe/Berlin' };
const always = { ...berlin, hours: everyDay('00:00-24:00') };

pureTest.each([
  ['the same time tomorrow', {}, '2030-01-07T10:30', '1 business day', '2030-01-08T10:30'],
  ['over a weekend', {}, '2030-01-11T16:00', ' 2 Business  Days ', '2030-01-15T16:00'],
  ['over a holiday', { holidays: ['2030-01-08'] }, '2030-01-07T10:00', '3 working days', '2030-01-11T10:00'],
  ['from a Saturday', {}, '2030-01-12T15:00', '1 workday', '2030-01-15T09:00'],
  ['from before opening', {}, '2030-01-07T06:00', '1 business day', '2030-01-08T09:00'],
  ['from closing time', {}, '2030-01-07T17:00', '1 business day', '2030-01-08T17:00'],
  ['from the evening', {}, '2030-01-07T17:01', '1 business day', '2030-01-09T09:00'],
  ['no time, from the evening', {}, '2030-01-07T20:00', '0 business days', '2030-01-08T09:00'],
  ['hours overnight', {}, '2030-01-07T15:00', '4 business hours', '2030-01-08T11:00'],
  ['hours up to the close', {}, '2030-01-07T09:00', '8 business hours', '2030-01-07T17:00'],
  ['a fraction', {}, '2030-01-07T09:00', '1.5 business days', '2030-01-08T13:00'],
  ['two parts', {}, '2030-01-07T16:00', '1 business day 2 business hours', '2030-01-09T10:00'],
  ['minutes over a break', office, '2030-01-07T11:30', '45 business minutes', '2030-01-07T13:15'],
  ['into a break', office, '2030-01-08T12:30', '1 business day', '2030-01-09T13:00'],
  ['onto a short day', office, '2030-01-10T16:00', '1 business day', '2030-01-11T13:00'],
  ['onto a late day', office, '2030-01-10T09:00', '1 business day', '2030-01-11T10:00'],
  ['over a short day', office, '2030-01-10T16:00', '2 business days', '2030-01-14T16:00'],
  ['into summer time', berlin, '2030-03-29T09:00', '1 business day', '2030-04-01T08:00'],
  ['onto a skipped time', always, '2030-03-30T01:30', '1 business day', '2030-03-31T01:00'],
  ['onto a repeated time', always, '2030-10-26T00:30', '1 business day', '2030-10-27T00:30'],
  ['hours as the clocks go back', always, '2030-10-26T22:00', '6 business hours', '2030-10-27T04:00'],
  ['200 weeks', {}, '2030-01-07T10:00', '1000 business days', '2033-11-07T10:00'],
])('business time: %s', (_, calendar, from, deadline, expected) => {
  expect(due(calendar, from, deadline)).toBe(expected);
});

pureTest('what is not clearly business time is refused with the cause', async () => {
  for (const [deadline, cause] of [
    ['1 business week', /ambiguous.*5 business days/],
    ['1 business day 2 hours', /for each part/],
    ['1,5 business days', /not business time/],
    ['-1 business day', /not business time/],
    ['1 business month', /not business time/],
    ['10001 business days', /more than 10000/],
  ])
    expect(() => checkDeadline(deadline, 'The dueDate'), deadline).toThrow(cause);
  expect(() => parseDuration('1 business day', 'The sleep')).toThrow(/only for a task/);

  const before = process.cpuUsage();
  const sparse = { ...berlin, hours: { monday: '09:00-09:01' } };
  expect(() => due(sparse, '2030-01-07T09:00', '50000 business hours')).toThrow(/over 100 years/);
  expect(process.cpuUsage(before).user / 1000).toBeLessThan(2000);
  // There is no database to read.
  expect(await new Calendars(read({})).resolve(undefined, 'acme', '2 days', 0, 'It')).toBe(2 * day);
});

pureTest('a calendar is read as people write it, or refused with the cause', () => {
  const holidays = [
    ' 2030-12-25',
    '25.12.2030',
    '12/25/2030',
    '25 december 2030',
    'Dec 25th, 2030',
    '1/1/2030',
  ];
  expect(read({ timeZone: ' utc', hours: { Mon: '13:00 – 17:00, 9:00 to 12:00' }, holidays })).toEqual({
    timeZone: 'UTC',
    hours: { ...everyDay([]), monday: split },
    holidays: ['2030-01-01', '2030-12-25'],
  });
  for (const [calendar, cause] of [
    [{ holidays: ['2030-02-29'] }, /holidays\[0\].*not a date that exists/],
    [{ holidays: ['31 April 2030'] }, /not a date that exists/],
    [{ holidays: ['03/04/2030'] }, /2030-04-03 or 2030-03-04/],
    [{ holidays: ['25 Dec 30'] }, /with its year/],
    [{ holidays: [new Date(0)] }, /another zone/],
    [{ hours: {} }, /some working time/],
    [{ hours: { monday: [] } }, /some working time/],
    [{ hours: { monday: '9:00-5:00' } }, /end after it starts/],
    [{ hours: { monday: '09:00-25:00' } }, /not a period/],
    [{ hours: { monday: ['09:00-13:00', '12:00-17:00'] } }, /overlap/],
    [{ hours: { montag: '09:00-17:00' } }, /not a day of the week/],
    [{ hours: { mon: '09:00-17:00', Monday: [] } }, /second time/],
    [{ timeZone: 'EST' }, /IANA/],
  ])
    expect(() => read(calendar), JSON.stringify(calendar)).toThrow(cause);
});

/** Watches the wall clock minute by minute. A clock that is put back counts as standing still. */
function naively({ timeZone, week, holidays }, start, days, minutes) {
  const offsets = new Map();
  const wallAt = (at) => {
    const halfHour = Math.floor(at / (hour / 2));
    if (!offsets.has(halfHour)) offsets.set(halfHour, IANAZone.create(timeZone).offset(at) * minute);
    return at + offsets.get(halfHour);
  };
  const dateOf = (reading) => reading - (reading % day);
  const periodsOf = (date) => (holidays.includes(date) ? [] : week[(new Date(date).getUTCDay() + 6) % 7]);
  const isOpen = (reading) =>
    periodsOf(dateOf(reading)).some(([from, to]) => from <= reading % day && reading % day < to);
  let [at, reading, wasOpen] = [start - 2 * hour, 0, false];
  const tick = () => {
    wasOpen = isOpen(reading);
    at += minute;
    reading = Math.max(reading, wallAt(at));
  };
  const touchesWork = () => isOpen(reading) || (wasOpen && reading % day > 0);
  while (at < start || !touchesWork()) tick();
  if (days > 0) {
    let date = dateOf(reading);
    const timeOfDay = wallAt(at) - date;
    for (let left = days; left > 0; left -= Math.sign(periodsOf(date).length)) date += day;
    const close = date + periodsOf(date).at(-1)[1];
    while (reading < close && !(reading >= date + timeOfDay && touchesWork())) tick();
  }
  for (let left = minutes; left > 0; tick()) if (isOpen(reading)) left--;
  return at;
}

pureTest('business time agrees with a model that counts minutes', () => {
  const clockChanges = [
    ['UTC', '2030-01-07'],
    ['Europe/Berlin', '2030-03-31'],
    ['Europe/Berlin', '2030-10-27'],
    ['America/Santiago', '2030-04-07'],
    ['America/Santiago', '2030-09-08'],
    ['Australia/Lord_Howe', '2030-10-06'],
  ];
  // Bounds are 90 minutes apart, so that no period lies wholly in a skipped hour.
  const periods = fc.uniqueArray(fc.integer({ min: 0, max: 16 }), { maxLength: 6 }).map((steps) => {
    const bounds = steps.sort((a, b) => a - b).map((step) => step * 90 * minute);
    return bounds.flatMap((to, index) => (index % 2 ? [[bounds[index - 1], to]] : []));
  });
  const cases = fc.record({
    change: fc.constantFrom(...clockChanges),
    week: fc.array(periods, { minLength: 7, maxLength: 7 }).filter((week) => week.flat().length > 3),
    free: fc.array(fc.integer({ min: -3, max: 6 }), { maxLength: 3 }),
    lead: fc.integer({ min: -96, max: 400 }),
    days: fc.nat(3),
    minutes: fc.oneof(fc.constant(0), fc.nat(1500)),
  });
  const timeOf = (ms) => `${Math.floor(ms / hour)}:${ms % hour ? '30' : '00'}`;
  const agrees = ({ change: [timeZone, date], week, free, lead, days, minutes }) => {
    const start = Date.parse(date) - lead * 15 * minute;
    const holidays = free.map((ahead) => Date.parse(date) + ahead * day);
    const calendar = read({
      timeZone,
      hours: Object.fromEntries(
        weekdays.map((name, index) => [name, week[index].map((period) => period.map(timeOf).join('-'))]),
      ),
      holidays: holidays.map((holiday) => new Date(holiday).toISOString().slice(0, 10)),
    });
    expect(new Date(addBusinessTime(calendar, start, { days, ms: minutes * minute }, 'It'))).toEqual(
      new Date(naively({ timeZone, week, holidays }, start, days, minutes)),
    );
  };
  fc.assert(fc.property(cases, agrees), { seed: 14, numRuns: 300 });
});

test("a task is due by its own tenant's calendar, which is kept in process and over HTTP", async () => {
  const run = async ({ actions, events }) => {
    await actions.createHumanTask({
      taskType: 'check',
      assignTo: { users: ['ann'] },
      dueDate: '1 business day',
    });
    await events.waitFor('go');
  };
  const app = await startApp({
    calendar: { timeZone: 'Europe/Berlin' },
    workflows: [defineWorkflow({ id: 'ask', version: 1, signals: { go: true }, run })],
    forms: [{ name: 'check', jsonSchema: { type: 'object' } }],
    taskDefinitions: [{ taskType: 'check', name: 'Check', form: 'check' }],
  });
  const http = (rights, path, body) =>
    createHandler(app.engine, { authenticate: () => ({ tenant: 'acme', userId: 'ann', rights }) })(
      new Request(`http://localhost/v1/calendar${path}`, {
        ...(body && { method: 'POST', body: JSON.stringify(body) }),
        headers: { 'content-type': 'application/json' },
      }),
    );
  const [acme, globex] = ['acme', 'globex'].map((tenant) => app.engine.asSystem(tenant).calendar);
  const engines = await globex.get();

  expect((await http(['tasks:configure'], '', { holidays: ['8 Jan 2030'] })).status).toBe(200);
  const own = {
    ...engines,
    timeZone: 'Europe/Berlin',
    holidays: ['2030-01-08'],
    revision: (await acme.get()).revision,
  };
  expect(await (await http(['tasks:work'], '')).json()).toEqual(own);
  expect(await acme.set(own)).toEqual(own);
  await app.started('ask');
  const dueDates = async () => (await app.as('ann').tasks.list()).items.map(({ dueDate }) => dueDate);
  expect(await dueDates()).toEqual([new Date('2030-01-09T09:00Z')]);
  expect(await globex.resolve('1 business day')).toEqual(new Date('2030-01-08T09:00Z'));
  const preview = await http(['tasks:admin'], '/resolve?deadline=2+business+hours&from=2030-01-07T15:00Z');
  expect(await preview.json()).toEqual({ at: '2030-01-09T09:00:00.000Z' });

  const before = await app.dump();
  await globex.reset();
  expect((await http(['runs:start'], '')).status).toBe(403);
  expect((await http(['tasks:admin'], '', {})).status).toBe(403);
  expect((await http(['tasks:work'], '/reset', {})).status).toBe(403);
  expect((await http(['tasks:configure'], '', { hours: {} })).status).toBe(422);
  expect((await failureOf(acme.resolve('soon'))).code).toBe('invalid_duration');
  expect((await app.dump()).business_calendars).toEqual(before.business_calendars);

  expect((await http(['tasks:configure'], '/reset', {})).status).toBe(204);
  expect(await acme.get()).toEqual(engines);
  expect(await dueDates()).toEqual([new Date('2030-01-09T09:00Z')]);
});

test('a change keeps what it does not give, and one made to a stale calendar is a conflict', async () => {
  const app = await startApp({}, { start: false });
  const { calendar } = app.engine.asSystem('acme');
  const handler = createHandler(app.engine, {
    authenticate: () => ({ tenant: 'acme', userId: 'cora', rights: ['tasks:configure'] }),
  });
  const server = serve({ fetch: handler, hostname: '127.0.0.1', port: 0 });
  onTestFinished(() => void server.close().closeAllConnections());
  await once(server, 'listening');
  const client = createClient({ baseUrl: `http://127.0.0.1:${server.address().port}/` });
  const { hours } = await calendar.set({ ...berlin, hours: { monday: '08:00-12:00' } });
  const seen = await calendar.set({ holidays: ['2030-12-25'], hours: undefined });
  expect(seen).toMatchObject({ ...berlin, hours, holidays: ['2030-12-25'] });
  expect(await client.calendar.get()).toEqual(seen);

  const saved = await client.calendar.set({ ...seen, holidays: [] });
  const before = await app.dump();
  const stale = { ...seen, timeZone: 'Europe/Paris' };
  expect(await failureOf(client.calendar.set(stale))).toMatchObject({
    code: 'version_conflict',
    status: 409,
  });
  await app.engine.transaction(async (tx) => {
    expect((await failureOf(calendar.set(stale, { tx }))).code).toBe('version_conflict');
  });
  expect(await app.dump()).toEqual(before);

  await calendar.reset();
  expect((await failureOf(calendar.set(saved))).code).toBe('version_conflict');
  expect(await app.count('business_calendars')).toBe(0);
});

serverTest('changes at the same moment take turns, also before the tenant has a calendar', async () => {
  const app = await startApp({}, { start: false });
  const { calendar } = app.engine.asSystem('acme');
  for (const [timeZone, holiday] of [
    ['Europe/Berlin', '2030-12-25'],
    ['Europe/Paris', '2030-07-14'],
  ]) {
    const seen = await calendar.get();
    const [held, release] = [latch(), latch()];
    const first = app.engine.transaction(async (tx) => {
      await calendar.set({ timeZone }, { tx });
      held.open();
      await release.opened;
    });
    await held.opened;
    const rivals = Promise.all([calendar.set({ holidays: [holiday] }), failureOf(calendar.set(seen))]);
    await expect.poll(() => lockWaits(app.database)).toBe(2);
    release.open();
    await first;
    expect((await rivals)[1].code).toBe('version_conflict');
    expect(await calendar.get()).toMatchObject({ timeZone, holidays: [holiday] });
  }
});
