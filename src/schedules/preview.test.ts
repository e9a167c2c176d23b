import { defineWorkflow } from 'batonflow';
import { expect } from 'vitest';
import { failureOf, serverTest, startApp } from '../../test/support/app.ts';

serverTest('a preview has the times that then fire, across a change of the clocks', async () => {
  const note = defineWorkflow({ id: 'note', version: 1, run: async ({ input }) => input.at });
  const app = await startApp({ workflows: [note] });
  const { schedules } = app.as('olga');
  await app.advance(Date.parse('2030-03-29T12:00:00Z') - app.now());
  const timing = { cron: '30 2 * * *', timeZone: 'Europe/Berlin' };
  const { nextTimes, timeZone } = await schedules.preview(timing);
  const expected = ['2030-03-30T01:30:00.000Z', '2030-03-31T01:00:00.000Z', '2030-04-01T00:30:00.000Z'];
  expect([timeZone, nextTimes.length, nextTimes.slice(0, 3).map((at) => at.toJSON())]).toEqual([
    'Europe/Berlin',
    5,
    expected,
  ]);
  expect(await schedules.create({ id: 'night', workflow: 'note', timeField: 'at', ...timing })).toMatchObject(
    { nextTimes },
  );
  for (const at of expected) {
    await app.advance(Date.parse(at) - app.now());
    await expect.poll(async () => (await schedules.get('night')).lastFiredAt?.toJSON()).toBe(at);
    expect(await app.runs.result((await schedules.get('night')).lastRunId)).toBe(at);
  }
  expect((await schedules.list()).items[0].nextTimes.slice(0, 2)).toEqual(nextTimes.slice(3));
  expect((await schedules.pause('night')).nextTimes).toEqual([]);

  expect(await schedules.preview({ every: '1 minute' }, { count: 2 })).toEqual({
    timeZone: null,
    nextTimes: [new Date(app.now() + 60_000), new Date(app.now() + 120_000)],
  });
  for (const bad of [
    {},
    { cron: '0 0 30 2 *' },
    { cron: '@daily', timeZone: 'CEST' },
    { every: '1 day', timeZone: 'UTC' },
  ])
    expect((await failureOf(schedules.preview(bad))).code).toBe('invalid_schedule');
  expect((await failureOf(schedules.preview(timing, { count: 51 }))).code).toBe('invalid_argument');
});
