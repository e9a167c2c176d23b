import { call, defineService, defineWorkflow } from 'batonflow';
import { expect } from 'vitest';
import { z } from 'zod';
import {
  day,
  failureOf,
  hour,
  minute,
  serverTest,
  startApp,
  startTime,
  test,
} from '../../test/support/app.ts';

const workflow = (run, more = {}) =>
  defineWorkflow({ id: 'long', version: 1, signals: { go: true, stop: true }, run, ...more });

test('a patch is taken by new runs and by open ones that have not passed it, and replays the same', async () => {
  const actions = { note: async (text) => text };
  const before = workflow(
    async ({ events, actions }) => {
      await events.waitFor('go');
      return [await actions.note('old'), (await events.waitFor('stop')).name];
    },
    { actions },
  );
  const after = workflow(
    async ({ events, actions, patched, sleep }) => {
      await events.waitFor('go');
      if (patched('pause')) await sleep(0);
      const note = await actions.note('new');
      await events.waitFor('stop');
      return [note, patched('pause')];
    },
    { actions },
  );
  const app = await startApp({ workflows: [before] });
  const [passed, waiting] = [await app.started('long'), await app.started('long')];
  await app.runs.signal(passed, 'go');
  await app.idle();
  await app.restart({ workflows: [after] });
  const fresh = await app.started('long');
  for (const runId of [waiting, fresh]) await app.runs.signal(runId, 'go');
  await app.idle();
  await app.restart({ workflows: [after] });
  const runIds = [passed, waiting, fresh];
  for (const runId of runIds) await app.runs.signal(runId, 'stop');
  expect(await Promise.all(runIds.map((runId) => app.runs.result(runId)))).toEqual([
    ['old', false],
    ['new', true],
    ['new', true],
  ]);
});

test('a run that no live worker can serve is shown as such, and blocks nothing', async () => {
  const [v1, v2] = [1, 2].map((version) =>
    workflow(({ events }) => events.waitFor('go').then(() => version), { version }),
  );
  const app = await startApp({ workflows: [v1] });
  const old = await app.started('long');
  expect((await app.runs.get(old)).served).toBe(true);
  await app.restart({ workflows: [v2] });
  await app.runs.signal(old, 'go');
  const { runId } = await app.runs.start('long');
  await app.runs.signal(runId, 'go');
  expect(await app.runs.result(runId)).toBe(2);
  expect((await app.runs.list({ served: false })).items).toMatchObject([{ runId: old, version: 1 }]);
  await app.restart({ workflows: [v1, v2] });
  expect(await app.runs.result(old)).toBe(1);
});

serverTest('a worker that has stopped reporting in serves nothing', async () => {
  const app = await startApp({
    workflows: [workflow(({ events }) => events.waitFor('go'))],
    pollInterval: hour,
  });
  const runId = await app.started('long');
  const { runs } = (await app.open({ workflows: [] }, { start: false })).asSystem('acme');
  expect((await runs.get(runId)).served).toBe(true);
  await app.advance(3 * day);
  expect((await runs.get(runId)).served).toBe(false);
});

test('continuing as new keeps the id, the key and parked signals, and takes the newest version', async () => {
  const keys = [];
  const counter = (version) =>
    workflow(
      async ({ events, input, actions, continueAsNew }) => {
        const { name, payload } = await events.waitFor(['go', 'stop']);
        await actions.note();
        return name === 'stop' ? input : continueAsNew([...input, `${payload} on ${version}`]);
      },
      { version, actions: { note: async (_, { idempotencyKey }) => void keys.push(idempotencyKey) } },
    );
  const app = await startApp({ workflows: [counter(1)] });
  const runId = await app.started('long', [], { key: 'k', idempotencyKey: 'i' });
  await app.restart({ workflows: [counter(1), counter(2)] }, { start: false });
  for (const payload of ['a', 'b', 'c']) await app.runs.signal(runId, 'go', payload, { dedupKey: payload });
  await app.engine.start();
  await app.idle();
  expect(await app.runs.get(runId)).toMatchObject({ status: 'running', version: 2, key: 'k' });
  expect(await app.runs.signal(runId, 'go', 'a', { dedupKey: 'a' })).toEqual({ duplicate: true });
  expect(await app.runs.start('long', [], { key: 'k', idempotencyKey: 'i' })).toEqual({
    runId,
    duplicate: true,
  });
  await app.restart({ workflows: [counter(2)] });
  await app.runs.signal({ workflow: 'long', key: 'k' }, 'stop');
  expect(await app.runs.result(runId)).toEqual(['a on 1', 'b on 2', 'c on 2']);
  expect(new Set(keys).size).toBe(4);
});

test('a run that only continues as new lets others move, and meets its cancel and its deadline', async () => {
  const spin = workflow(({ input, continueAsNew }) => continueAsNew(input + 1));
  const app = await startApp({ workflows: [spin, workflow(async () => 'done', { id: 'other' })] });
  const { runId } = await app.runs.start('long', 0);
  expect(await app.resultOf('other')).toBe('done');
  await app.runs.cancel(runId);
  expect((await failureOf(app.runs.result(runId))).code).toBe('run_canceled');
  const timed = await app.runs.start('long', 0, { deadline: '1 day' });
  await app.advance(day);
  expect((await failureOf(app.runs.result(timed.runId))).cause.code).toBe('run_deadline_passed');
});

test('a deadline undoes and fails the run, whatever it catches and however often it continues', async () => {
  const undone = [];
  const seats = defineService('seats', {
    hold: { handle() {} },
    free: { handle: () => void undone.push('seat') },
  });
  const stubborn = workflow(
    async ({ actions, events, input, sleep, continueAsNew }) => {
      if (!input) return sleep('1 day').then(() => continueAsNew(true));
      await actions.hold();
      for (;;) await events.waitFor('go').catch(() => {});
    },
    { deadline: '2 days', actions: { hold: call(seats.hold, { compensate: seats.free }) } },
  );
  const app = await startApp({ workflows: [stubborn], services: [seats] });
  const [runId, later] = [await app.started('long'), await app.started('long', true, { deadline: '3 days' })];
  expect((await app.runs.get(runId)).deadline).toEqual(new Date(startTime + 2 * day));
  for (const step of [day, day - minute]) {
    await app.advance(step);
    await app.idle();
  }
  expect(undone).toEqual([]);
  await app.advance(minute);
  expect((await failureOf(app.runs.result(runId))).cause.code).toBe('run_deadline_passed');
  expect(undone).toEqual(['seat']);
  expect((await app.runs.get(later)).status).toBe('running');
  for (const deadline of ['soon', new Date(app.now() - 1)])
    expect((await failureOf(app.runs.start('long', true, { deadline }))).code).toBe('invalid_duration');
  expect(() => workflow(async () => {}, { deadline: '1 month' })).toThrow(/deadline/);
});

test('verifyReplay stalls a run whose payloads differ on replay', async () => {
  const actions = { note: async () => {} };
  const app = await startApp({
    verifyReplay: true,
    workflows: [
      workflow(({ actions }) => actions.note(Math.random()), { actions }),
      workflow(({ actions, random }) => actions.note(random()).then(() => 'same'), { id: 'sound', actions }),
    ],
  });
  expect((await failureOf(app.resultOf('long'))).cause.code).toBe('non_deterministic');
  expect(await app.resultOf('sound')).toBe('same');
});

test('code from before a patch stalls a run that has taken it, instead of taking the old side', async () => {
  const charged = [];
  const build = (isPatched) =>
    workflow(
      async ({ events, actions, patched }) => {
        const fixed = isPatched && patched('fix');
        await events.waitFor('go');
        await (fixed ? actions.chargeNew() : actions.chargeOld());
      },
      { actions: { chargeNew: () => void charged.push('new'), chargeOld: () => void charged.push('old') } },
    );
  const app = await startApp({ workflows: [build(true)] });
  const runId = await app.started('long');
  await app.restart({ workflows: [build(false)] });
  await app.runs.signal(runId, 'go');
  expect((await failureOf(app.runs.result(runId))).cause.message).toContain('the patch "fix"');
  await app.restart({ workflows: [build(true)] });
  await expect.poll(() => charged).toEqual(['new']);
});

test('a cancel withdraws a call from before the run continued as new', async () => {
  let attempts = 0;
  const charge = () => Promise.reject(new Error(`Attempt ${++attempts} failed`));
  const racing = workflow(
    async ({ actions, events, input, continueAsNew }) => {
      if (input) return events.waitFor('stop');
      await Promise.race([actions.charge(), events.waitFor('go')]);
      return continueAsNew(true);
    },
    { actions: { charge } },
  );
  const app = await startApp({ workflows: [racing] });
  const runId = await app.started('long');
  await app.runs.signal(runId, 'go');
  await app.idle();
  await app.runs.cancel(runId);
  await app.idle();
  await app.advance(hour);
  await app.idle();
  expect([attempts, (await app.runs.get(runId)).status]).toEqual([1, 'canceled']);
});

test('a parked signal is checked as it was sent, by the schema of the version that takes it', async () => {
  const cents = z.number().transform((euros) => euros * 100);
  const [v1, v2] = [z.union([cents, z.string()]), cents].map((pay, index) =>
    workflow(
      async ({ events, input, continueAsNew }) =>
        input ? (await events.waitFor('pay')).payload : events.waitFor('go').then(() => continueAsNew(true)),
      { version: index + 1, signals: { go: true, pay } },
    ),
  );
  const app = await startApp({ workflows: [v1] });
  const runId = await app.started('long');
  await app.restart({ workflows: [v1, v2] });
  for (const payload of ['10', 7]) await app.runs.signal(runId, 'pay', payload);
  await app.runs.signal(runId, 'go');
  expect(await app.runs.result(runId)).toBe(700);
  expect(await app.eventTypes(runId)).toContain('signal_refused');
});

test('a run stalls at the limit of its history, and gets out by continuing as new', async () => {
  const build = (rounds) =>
    workflow(async ({ input, sleep, continueAsNew }) => {
      if (input) return 'out';
      for (let round = 0; round < rounds; round++) await sleep(0);
      return continueAsNew(true);
    });
  const app = await startApp({ workflows: [build(Number.POSITIVE_INFINITY)] });
  const { runId } = await app.runs.start('long');
  expect((await failureOf(app.runs.result(runId))).cause).toMatchObject({
    code: 'history_too_long',
    message: expect.stringContaining('continueAsNew'),
  });
  await app.restart({ workflows: [build(25_000)] });
  await expect.poll(async () => (await app.runs.get(runId)).result).toBe('out');
});
