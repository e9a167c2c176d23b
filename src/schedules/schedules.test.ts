import { call, defineService, defineWorkflow, PermanentError } from 'batonflow';
import { createHandler } from 'batonflow/http';
import { expect } from 'vitest';
import { z } from 'zod';
import { day, failureOf, hour, latch, minute, serverTest, startApp, test } from '../../test/support/app.ts';

const report = defineWorkflow({
  id: 'report',
  version: 1,
  startableBy: 'anyone',
  input: z.object({ at: z.iso.datetime(), pages: z.number().optional() }),
  run: async ({ input }) => input.at,
});

const slow = defineWorkflow({
  id: 'slow',
  version: 1,
  startableBy: 'anyone',
  signals: { done: true },
  async run({ events }) {
    await events.waitFor('done');
  },
});

const hourly = { id: 'hourly', workflow: 'report', cron: '@hourly', timeField: 'at' };

/** The clock starts at 09:00 UTC. */
async function start(mode) {
  const app = await startApp({ workflows: [report, slow] }, mode);
  const settle = async () => {
    const due = `
      select schedule_id from batonflow.schedules s
       where next_at <= batonflow.now_v2() or queued and not exists (
         select from batonflow.runs r where r.tenant = s.tenant and r.run_id = s.last_run_id and r.ended_at is null)`;
    for (let round = 0; round < 2; round++) {
      await expect.poll(() => app.sql(due), { interval: 3 }).toEqual([]);
      await app.idle();
    }
  };
  return {
    app,
    settle,
    schedules: () => app.as('erin').schedules,
    async pass(...steps) {
      for (const ms of steps) {
        await app.advance(ms);
        await settle();
      }
    },
    /** What the log and the metric say of the times that started no run. */
    async dropped() {
      const samples = (await app.engine.metrics()).matchAll(
        /times_dropped_total\{reason="(\w+)"\} ([1-9]\d*)/g,
      );
      const logged = app.logs
        .filter(({ level, scheduleId }) => level === 'warn' && scheduleId)
        .map(
          ({ scheduleId, reason, count, from, until }) =>
            `${scheduleId} ${reason} ${count} from ${from.slice(8, 16)} until ${until.slice(8, 16)}`,
        );
      return {
        logged,
        ...Object.fromEntries([...samples].map(([, reason, count]) => [reason, Number(count)])),
      };
    },
    /** The time of day that each of a schedule's runs was scheduled for, and its status. */
    async fired(id) {
      const { items } = await app.runs.list({ limit: 200 });
      const own = items.filter(({ startedBy }) => startedBy.reason === `schedule:${id}`);
      const runs = await Promise.all(own.map(({ runId }) => app.runs.get(runId)));
      return runs.map(({ input, status }) => `${input.at.slice(11, 16)} ${status}`).sort();
    },
  };
}

test('a schedule starts its workflow as the system, with the time in its input', async () => {
  const { app, schedules, pass } = await start();
  const created = await schedules().create({
    ...hourly,
    cron: '30 10 * * *',
    timeZone: 'Europe/Berlin',
    input: { pages: 2 },
  });
  expect(created).toMatchObject({ nextAt: new Date('2030-01-07T09:30Z'), overlap: 'queue', lastRunId: null });
  await pass(30 * minute - 1);
  expect(await app.count('runs')).toBe(0);

  await pass(1);
  const schedule = await schedules().get('hourly');
  expect(schedule).toMatchObject({
    lastFiredAt: new Date('2030-01-07T09:30Z'),
    nextAt: new Date('2030-01-08T09:30Z'),
    counts: { started: 1, skipped: 0, missed: 0, refused: 0 },
  });
  expect(await app.runs.get(schedule.lastRunId)).toMatchObject({
    status: 'completed',
    input: { pages: 2, at: '2030-01-07T09:30:00.000Z' },
    startedBy: { kind: 'system', reason: 'schedule:hourly', onBehalfOf: 'erin' },
  });

  await schedules().delete('hourly');
  await pass(day);
  expect([await app.count('runs'), app.logs]).toEqual([1, []]);
});

test('what passes during a pause is not fired, and an interval keeps its phase', async () => {
  const { schedules, pass, fired } = await start();
  const definition = { id: 'beat', workflow: 'report', every: '40m', timeField: 'at' };
  await schedules().create(definition);
  await pass(40 * minute);
  expect(await schedules().pause('beat')).toMatchObject({ paused: true, nextAt: null });
  await pass(90 * minute);
  expect(await schedules().create(definition)).toMatchObject({ paused: true });
  await schedules().resume('beat');
  await pass(0, 30 * minute);
  expect(await fired('beat')).toEqual(['09:40 completed', '11:40 completed']);
  expect((await schedules().get('beat')).counts).toMatchObject({ started: 2, missed: 0 });
});

test('after an outage the latest time fires, or each of them, even if a deploy creates the schedule again', async () => {
  const { app, schedules, settle, fired, dropped } = await start({ start: false });
  await schedules().create({ ...hourly, missed: 'latest' });
  await schedules().create({ ...hourly, id: 'each' });
  await app.advance(3.5 * hour);
  await schedules().create({ ...hourly, missed: 'latest' });
  await schedules().resume('hourly');
  await app.engine.start();
  await expect.poll(() => fired('each')).toEqual(['10:00 completed', '11:00 completed', '12:00 completed']);
  await settle();
  expect(await fired('hourly')).toEqual(['12:00 completed']);
  expect((await schedules().get('hourly')).counts).toMatchObject({ started: 1, missed: 2 });
  expect(await dropped()).toEqual({ logged: ['hourly missed 2 from 07T10:00 until 07T12:00'], missed: 2 });
});

test('each overlap policy deals with a run that is still open', async () => {
  const { app, schedules, pass, fired, dropped } = await start();
  for (const overlap of ['skip', 'allow', 'queue', 'cancel'])
    await schedules().create({ ...hourly, id: overlap, workflow: 'slow', overlap, missed: 'latest' });
  await pass(hour, hour, hour);
  expect(await fired('allow')).toEqual(['10:00 running', '11:00 running', '12:00 running']);
  expect(await fired('cancel')).toEqual(['10:00 canceled', '11:00 canceled', '12:00 running']);
  expect(await schedules().get('queue')).toMatchObject({ queued: true, nextAt: null });

  for (const id of ['skip', 'queue']) await app.runs.signal((await schedules().get(id)).lastRunId, 'done');
  await pass(0);
  expect(await fired('skip')).toEqual(['10:00 completed']);
  expect(await fired('queue')).toEqual(['10:00 completed', '12:00 running']);
  expect((await schedules().get('skip')).counts).toMatchObject({ started: 1, skipped: 2, missed: 0 });
  expect((await schedules().get('queue')).counts).toMatchObject({ started: 2, skipped: 1, missed: 0 });
  expect(await dropped()).toEqual({
    logged: [
      'skip skipped 1 from 07T11:00 until 07T12:00',
      'skip skipped 1 from 07T12:00 until 07T13:00',
      'queue skipped 1 from 07T11:00 until 07T12:00',
    ],
    skipped: 3,
  });

  await pass(hour);
  expect(await fired('skip')).toEqual(['10:00 completed', '13:00 running']);
  expect(await schedules().pause('queue')).toMatchObject({ queued: false });
  expect(await schedules().resume('queue')).toMatchObject({ nextAt: new Date('2030-01-07T14:00Z') });
});

test('while a daily run waits five days, each day waits its turn and none is dropped', async () => {
  const { app, schedules, pass, dropped } = await start();
  await schedules().create({ id: 'daily', workflow: 'slow', cron: '0 10 * * *', timeField: 'at' });
  await pass(hour, day, 4 * day);
  const metrics = await app.engine.metrics();
  expect(metrics).toContain('batonflow_schedules_queued 1\n');
  expect(metrics).toContain(`batonflow_schedules_queued_seconds ${4 * 86_400}\n`);
  for (const date of ['07', '08', '09', '10', '11', '12']) {
    const { lastRunId } = await schedules().get('daily');
    expect((await app.runs.get(lastRunId)).input).toEqual({ at: `2030-01-${date}T10:00:00.000Z` });
    await app.runs.signal(lastRunId, 'done');
    await pass(0);
  }
  expect(await schedules().get('daily')).toMatchObject({
    nextAt: new Date('2030-01-13T10:00Z'),
    counts: { started: 6, skipped: 0, missed: 0 },
  });
  expect(await dropped()).toEqual({ logged: [] });
});

test('times that a pause, a new timing or a deletion drops are logged and counted', async () => {
  const { app, schedules, pass, dropped } = await start();
  const waiting = (id) => ({ ...hourly, id, workflow: 'slow' });
  for (const id of ['paused', 'retimed', 'deleted', 'redeployed']) await schedules().create(waiting(id));
  await pass(hour, 2 * hour);
  const undone = app.engine.transaction(async (tx) => {
    await schedules().delete('deleted', { tx });
    throw new Error('Changed my mind');
  });
  await expect(undone).rejects.toThrow('Changed my mind');
  await schedules().create(waiting('redeployed'));
  expect((await schedules().pause('paused')).counts.skipped).toBe(2);
  expect((await schedules().create({ ...waiting('retimed'), cron: '@daily' })).counts.skipped).toBe(2);
  await schedules().delete('deleted');
  await pass(3 * hour);
  expect((await schedules().resume('paused')).counts).toMatchObject({ skipped: 2, missed: 0 });
  expect(await dropped()).toEqual({
    logged: [
      'paused skipped 2 from 07T11:00 until 07T13:00',
      'retimed skipped 2 from 07T11:00 until 07T13:00',
      'deleted skipped 2 from 07T11:00 until 07T13:00',
      'paused paused 3 from 07T13:00 until 07T16:00',
    ],
    skipped: 6,
    paused: 3,
  });
});

test('a run that has stalled in its undo gets no cancel from the next time', async () => {
  const desk = defineService('desk', {
    book: { handle: () => {} },
    unbook: { handle: () => Promise.reject(new PermanentError('Closed')) },
  });
  const failing = defineWorkflow({
    id: 'failing',
    version: 1,
    actions: { book: call(desk.book, { compensate: desk.unbook }) },
    async run({ actions }) {
      await actions.book();
      throw new Error('No visa');
    },
  });
  const { app, schedules, pass, fired } = await start();
  await app.restart({ workflows: [failing], services: [desk] });
  await schedules().create({ ...hourly, workflow: 'failing', overlap: 'cancel' });
  await pass(hour);
  const { lastRunId } = await schedules().get('hourly');
  const rowOfRun = () => app.sql('select r::text from batonflow.runs r where run_id = $1', [lastRunId]);
  const before = await rowOfRun();
  await pass(hour);
  expect(await fired('hourly')).toEqual(['10:00 stalled', '11:00 stalled']);
  expect(await rowOfRun()).toEqual(before);
});

test('a schedule that has changed since it was read is not replaced', async () => {
  const { schedules, pass } = await start();
  const rivals = async (revision, offset) => {
    const saves = [1, 2, 3].map((n) =>
      schedules().create({ ...hourly, input: { pages: offset + n }, revision }),
    );
    const outcomes = (await Promise.allSettled(saves)).map(({ reason }) => reason?.code ?? 'saved');
    expect(outcomes.sort()).toEqual(['saved', 'version_conflict', 'version_conflict']);
    return (await schedules().get('hourly')).revision;
  };
  const first = await rivals(null, 0);
  // Firing is no change.
  await pass(hour);
  const revision = await rivals(first, 10);
  await schedules().delete('hourly');
  expect((await failureOf(schedules().create({ ...hourly, revision }))).message).toMatch('has been removed');
});

test('a clock that steps back fires nothing again', async () => {
  const { schedules, pass, fired } = await start();
  await schedules().create(hourly);
  await pass(hour, -30 * minute);
  await schedules().pause('hourly');
  await schedules().resume('hourly');
  expect(await schedules().create({ ...hourly, cron: '0 */1 * * *' })).toMatchObject({
    nextAt: new Date('2030-01-07T11:00Z'),
  });
  await schedules().delete('hourly');
  await schedules().create(hourly);
  await pass(30 * minute, hour);
  expect(await fired('hourly')).toEqual(['10:00 completed', '11:00 completed']);
});

test('a refused or rolled back schedule writes nothing', async () => {
  const { app, schedules } = await start();
  const before = await app.dump();
  const refusals = [
    [{ cron: '0 0 30 2 *' }, 'invalid_schedule', 'cron: never fires'],
    [{ timezone: 'Europe/Berlin' }, 'invalid_schedule', 'timezone'],
    [{ workflow: 'raport' }, 'workflow_not_found', 'report'],
    [{ input: { pages: 'two' } }, 'invalid_input', 'pages'],
  ];
  const rollback = app.engine.transaction(async (tx) => {
    for (const [change, code, text] of refusals) {
      expect(await failureOf(schedules().create({ ...hourly, ...change }, { tx }))).toMatchObject({
        code,
        message: expect.stringContaining(text),
      });
    }
    await schedules().create(hourly, { tx });
    throw new Error(`Saw ${(await schedules().get('hourly')).id}`);
  });
  await expect(rollback).rejects.toThrow('Saw hourly');
  expect(await app.dump()).toEqual(before);
});

test('a start that is refused later is recorded, cancels nothing and blocks nobody', async () => {
  const { app, schedules, pass, fired, dropped } = await start();
  await schedules().create({ ...hourly, id: 'broken', workflow: 'slow', overlap: 'cancel' });
  await schedules().create(hourly);
  await pass(hour);
  const strict = defineWorkflow({
    id: 'slow',
    version: 2,
    input: z.object({ n: z.number() }),
    async run() {},
  });
  await app.restart({ workflows: [report, slow, strict] });
  await pass(hour);
  expect(await fired('hourly')).toEqual(['10:00 completed', '11:00 completed']);
  expect(await fired('broken')).toEqual(['10:00 running']);
  expect(await schedules().get('broken')).toMatchObject({
    lastError: { code: 'invalid_input' },
    nextAt: new Date('2030-01-07T12:00Z'),
    counts: { started: 1, refused: 1 },
  });
  expect(app.logs).toMatchObject([{ level: 'warn', scheduleId: 'broken' }]);
  expect(await dropped()).toEqual({ logged: ['broken refused 1 from 07T11:00 until 07T12:00'], refused: 1 });

  await schedules().create({ ...hourly, id: 'broken', workflow: 'slow', overlap: 'allow', input: { n: 1 } });
  await pass(hour);
  expect(await schedules().get('broken')).toMatchObject({ lastError: null, counts: { started: 2 } });
});

test("over HTTP an operator manages the tenant's schedules, and nobody else does", async () => {
  const { app } = await start();
  const people = {
    olga: { tenant: 'acme', rights: ['runs:operate'] },
    erin: { tenant: 'acme', rights: ['runs:start'] },
    gus: { tenant: 'globex', rights: ['runs:operate'] },
  };
  const handler = createHandler(app.engine, {
    authenticate: ({ headers }) => ({ userId: headers.get('user'), ...people[headers.get('user')] }),
  });
  const api = async (user, method, path, body) => {
    const headers = { user, 'content-type': 'application/json' };
    const init = { method, headers, body: JSON.stringify(body) };
    const response = await handler(new Request(`http://localhost/v1/schedules${path}`, init));
    return { status: response.status, ...(response.status !== 204 && (await response.json())) };
  };
  for (const [id, workflow] of Object.entries({ 'a/1': 'report', b: 'slow', c: 'report' }))
    expect(await api('olga', 'POST', '', { ...hourly, id, workflow })).toMatchObject({ status: 200, id });
  expect((await api('olga', 'POST', '', { ...hourly, cron: 'daily' })).status).toBe(422);

  const before = await app.dump();
  for (const route of ['GET /b', 'POST /b/pause', 'POST /b/resume', 'DELETE /b']) {
    expect((await api('erin', ...route.split(' '))).status).toBe(403);
    expect(await api('gus', ...route.split(' '))).toMatchObject({ status: 404, code: 'schedule_not_found' });
  }
  expect((await api('erin', 'POST', '', hourly)).status).toBe(403);
  expect((await api('gus', 'GET', '')).items).toEqual([]);
  expect(await app.dump()).toEqual(before);

  const first = await api('olga', 'GET', '?workflow=report&limit=1');
  const second = await api('olga', 'GET', `?workflow=report&cursor=${first.nextCursor}`);
  expect([...first.items, ...second.items].map(({ id }) => id)).toEqual(['a/1', 'c']);
  expect((await api('olga', 'GET', '?paused=true')).status).toBe(400);
  expect(await api('olga', 'POST', '/a%2F1/pause')).toMatchObject({ paused: true });
  expect(await api('olga', 'DELETE', '/b')).toEqual({ status: 204 });
});

serverTest('with three workers, each time of each schedule fires once', async () => {
  const { app, pass } = await start();
  await Promise.all([app.open(), app.open()]);
  for (const tenant of ['acme', 'globex']) {
    const { schedules } = app.engine.asSystem(tenant);
    await Promise.all(Array.from({ length: 120 }, (_, n) => schedules.create({ ...hourly, id: `s${n}` })));
  }
  await pass(hour, hour);
  expect(await app.count('runs')).toBe(480);
  expect(await app.sql('select distinct started_count::int as n from batonflow.schedules')).toEqual([
    { n: 2 },
  ]);
  expect(app.logs).toEqual([]);
});

serverTest("one tenant's many schedules delay another's by one batch", async () => {
  const { app, schedules, settle } = await start({ start: false });
  await Promise.all(Array.from({ length: 150 }, (_, n) => schedules().create({ ...hourly, id: `s${n}` })));
  await app.engine.asSystem('globex').schedules.create({ ...hourly, cron: '1 10 * * *' });
  await app.advance(hour + minute);
  await app.engine.start();
  await settle();
  const started = await app.sql('select tenant from batonflow.runs order by run_id');
  expect(started).toHaveLength(151);
  expect(started.findIndex(({ tenant }) => tenant === 'globex')).toBeLessThanOrEqual(50);
});

serverTest('a schedule whose run or row is locked waits, and the others fire', async () => {
  const { app, schedules, pass, settle, fired } = await start();
  await schedules().create({ ...hourly, id: 'cancel', workflow: 'slow', overlap: 'cancel' });
  for (const id of ['edited', 'free']) await schedules().create({ ...hourly, id });
  await pass(hour);
  const { lastRunId } = await schedules().get('cancel');
  const [locked, release] = [latch(), latch()];
  const holding = app.engine.transaction(async (tx) => {
    await tx.query(`select from batonflow.runs where tenant = 'acme' and run_id = $1 for update`, [
      lastRunId,
    ]);
    await schedules().pause('edited', { tx });
    locked.open();
    await release.opened;
  });
  await locked.opened;
  await app.advance(hour);
  await expect.poll(() => fired('free')).toHaveLength(2);
  release.open();
  await holding;
  await settle();
  expect(await fired('cancel')).toEqual(['10:00 canceled', '11:00 running']);
  expect(await fired('edited')).toEqual(['10:00 completed']);
});
