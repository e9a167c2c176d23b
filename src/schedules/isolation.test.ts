import { defineWorkflow } from 'batonflow';
import { expect, onTestFinished } from 'vitest';
import { z } from 'zod';
import { hour, latch, serverTest, startApp } from '../../test/support/app.ts';
import { fallbacksOf, setBudget } from '../../test/support/isolation.ts';

const plain = defineWorkflow({ id: 'plain', version: 1, run: async () => {} });
const hourly = (id, workflow = 'plain') => ({ id, workflow, cron: '@hourly' });
const countsOf = async (schedules, id) => (await schedules.get(id)).counts;

serverTest('a schema that hangs holds no lock, delays no other schedule, and drops no time', async () => {
  setBudget('schemaMs', hour);
  let gate = latch();
  gate.open();
  let asked = 0;
  onTestFinished(() => gate.open());
  const input = z.unknown().refine(async () => {
    asked++;
    await gate.opened;
    return true;
  });
  const picky = defineWorkflow({ id: 'picky', version: 1, input, run: async () => {} });
  const app = await startApp({ workflows: [plain, picky] });
  const [acme, globex] = ['acme', 'globex'].map((tenant) => app.engine.asSystem(tenant).schedules);
  for (const id of ['a-picky', 'b-paused']) await acme.create(hourly(id, 'picky'));
  for (const schedules of [acme, globex]) await schedules.create(hourly('plain'));

  gate = latch();
  asked = 0;
  const saving = acme.create(hourly('plain', 'picky'));
  await expect.poll(() => asked).toBeGreaterThan(0);
  await app.advance(hour);
  for (const schedules of [acme, globex])
    await expect.poll(() => countsOf(schedules, 'plain')).toMatchObject({ started: 1 });
  await acme.pause('b-paused');
  gate.open();
  await saving;
  await expect.poll(() => countsOf(acme, 'a-picky')).toMatchObject({ started: 1 });
  await app.idle();
  expect(await acme.get('b-paused')).toMatchObject({ paused: true, counts: { started: 0 } });

  gate = latch();
  setBudget('schemaMs', 10);
  await app.advance(hour);
  await expect.poll(() => fallbacksOf(app.engine, 'due_work_postponed')).toBeGreaterThan(0);
  gate.open();
  await expect.poll(() => countsOf(acme, 'a-picky')).toMatchObject({ started: 2, refused: 0, missed: 0 });
});

serverTest("a schedule whose start the database refuses blocks none of its tenant's others", async () => {
  const app = await startApp({ workflows: [plain] }, { triggers: true });
  const { schedules } = app.engine.asSystem('acme');
  for (const id of ['a', 'bad', 'c']) await schedules.create({ ...hourly(id), input: id.repeat(20_000) });
  await app.sql(`alter table batonflow.runs add constraint picky check (idempotency_key not like '%:bad:%')`);
  await app.advance(hour);
  for (const id of ['a', 'c']) await expect.poll(() => countsOf(schedules, id)).toMatchObject({ started: 1 });
  expect((await app.runs.get((await schedules.get('c')).lastRunId)).input).toBe('c'.repeat(20_000));
  await app.sql('alter table batonflow.runs drop constraint picky');
  await expect.poll(() => countsOf(schedules, 'bad')).toMatchObject({ started: 1, refused: 0 });
});
