import { call, defineWorkflow } from 'batonflow';
import { expect } from 'vitest';
import { z } from 'zod';
import { latch, minute, startApp, test } from '../../../test/support/app.ts';

const cart = { workflow: 'cart', key: 'c1' };

/** Each run takes `input.takes` signals, and then sleeps for a minute, past its last wait. */
async function carts(options) {
  const workflow = defineWorkflow({
    id: 'cart',
    version: 1,
    input: z.object({ takes: z.number(), fails: z.boolean().optional() }),
    signals: { add: z.string().transform((sku) => `${sku}!`) },
    actions: { hold: call(async () => {}, { compensate: async () => {} }) },
    async run({ input, events, sleep, actions }) {
      const taken = [];
      while (taken.length < input.takes) {
        const { payload, actor } = await events.waitFor('add');
        taken.push(`${payload} ${actor.userId}`);
      }
      await actions.hold();
      await sleep('1 minute');
      if (input.fails) throw new Error('No stock');
      return taken;
    },
  });
  const app = await startApp({ workflows: [workflow], ...options });
  return Object.assign(app, {
    add: (userId, sku, input, more) =>
      app.as(userId).runs.signalWithStart(cart, 'add', sku, { input, ...more }),
    async later() {
      await app.idle();
      await app.advance(minute);
      await app.idle();
    },
    /** The oldest first. */
    async results() {
      const { items } = await app.runs.list();
      return Promise.all(
        items.toReversed().map(({ runId }) => app.runs.result(runId).catch(({ code }) => code)),
      );
    },
    fatesOf: async (runId) => (await app.runs.signals(runId)).items.map(({ fate }) => fate),
  });
}

test.each([false, true])(
  'a new run gets the signals that came after the last wait (fails: %s)',
  async (fails) => {
    const app = await carts();
    const { runId } = await app.add('ann', 'a', { takes: 1, fails });
    await app.idle();
    await app.add('bob', 'b', { takes: 2 }, { dedupKey: 'b' });
    await app.runs.signal(runId, 'add', 'plain');
    await app.add('cy', 'c', { takes: 9 });
    await app.add('dora', 'd', { takes: 1 });
    await app.restart();
    for (let run = 0; run < 3; run++) await app.later();

    expect(await app.results()).toEqual([
      fails ? 'run_failed' : ['a! ann'],
      ['b! bob', 'c! cy'],
      ['d! dora'],
    ]);
    expect(await app.fatesOf(runId)).toEqual([
      'applied',
      'forwarded',
      'never_consumed',
      'forwarded',
      'forwarded',
    ]);
    expect((await app.runs.list({ startedBy: 'bob' })).items).toHaveLength(1);
    expect(await app.add('bob', 'b', { takes: 2 }, { dedupKey: 'b' })).toMatchObject({ duplicate: true });
  },
);

test('a later signal does not pass those that have yet to be forwarded', async () => {
  const app = await carts();
  const { runId } = await app.add('ann', 'a', { takes: 1 });
  await app.add('bob', 'b', { takes: 2 });
  await app.idle();
  // Ends the run as a worker would, but for the entry that forwards its signals.
  await app.sql(
    `update batonflow.runs set status = 'completed', result = '{"json":[]}', ended_at = created_at, timer_at = null`,
  );
  expect(await app.add('cy', 'c', { takes: 1 })).toMatchObject({ started: false });
  await app.later();
  expect([await app.results(), await app.fatesOf(runId)]).toEqual([
    [[], ['b! bob', 'c! cy']],
    ['applied', 'forwarded'],
  ]);
});

test('neither a run that never takes its first signal nor a canceled one begins again', async () => {
  const app = await carts();
  await app.add('ann', 'a', { takes: 0 });
  await app.later();
  const { runId } = await app.add('ann', 'a', { takes: 1 });
  await app.add('bob', 'b', { takes: 1 });
  await app.runs.cancel(runId);
  await app.later();
  await app.add('cy', 'c', { takes: 1 });
  await app.later();
  expect(await app.results()).toEqual([[], 'run_canceled', ['c! cy']]);
});

test('a signal whose input starts no run is a dead letter of the old one, and holds back no other', async () => {
  const app = await carts();
  const { runId } = await app.add('ann', 'a', { takes: 1 });
  await app.add('bob', 'b', { takes: 'many' });
  await app.add('cy', 'c', { takes: 2 });
  await app.later();
  const [letter] = (await app.runs.get(runId)).deadLetters;
  expect(letter.error).toMatchObject({
    code: 'invalid_input',
    message: expect.stringContaining('a new run'),
  });
  await app.as('olga').outbox.retry(letter.entryId);
  await app.later();
  expect(await app.results()).toEqual([['a! ann'], ['c! cy', 'b! bob']]);
});

test('forwarding starts no run for a sender whom startableBy keeps out', async () => {
  const app = await carts();
  const { runId } = await app.add('ann', 'a', { takes: 1 });
  await app.add('bob', 'b', { takes: 1 }, { checkStartableBy: true });
  await app.later();
  expect(await app.results()).toEqual([['a! ann']]);
  expect((await app.runs.get(runId)).deadLetters).toMatchObject([{ error: { code: 'forbidden' } }]);
});

test('slow schemas of an input and a signal hold no connection', async () => {
  const [asked, answer] = [
    [latch(), latch()],
    [latch(), latch()],
  ];
  const slow = (index) =>
    z.any().refine(() => {
      asked[index].open();
      return answer[index].opened.then(() => true);
    });
  const workflow = defineWorkflow({
    id: 'cart',
    version: 1,
    input: slow(0),
    signals: { add: slow(1) },
    run: async ({ events }) => (await events.waitFor('add')).payload,
  });
  const app = await startApp({ workflows: [workflow] }, { start: false });
  const sent = app.runs.signalWithStart(cart, 'add', 'a', { input: 1 });
  for (const index of [0, 1]) {
    await asked[index].opened;
    // The embedded database's one connection would not even answer.
    const open = await app.sql(`select from pg_stat_activity
      where datname = current_database() and pid <> pg_backend_pid() and state = 'idle in transaction'`);
    answer[index].open();
    expect(open).toEqual([]);
  }
  await app.engine.start();
  expect(await app.runs.result((await sent).runId)).toBe('a');
});
