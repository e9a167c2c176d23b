import { defineWorkflow } from 'batonflow';
import fc from 'fast-check';
import { expect } from 'vitest';
import { failureOf, latch, minute, pureTest, serverTest, startApp, test } from '../../test/support/app.ts';
import { fallbacksOf } from '../../test/support/isolation.ts';
import { decode, encodeOwn, stringify } from '../database/codec.ts';
import { applyChanges, Comparison } from './storage/run-data-changes.ts';

// Large data and many waits are stored in pieces, and a turn is bounded. None of that may show, except as a stall.

const range = (count) => Array.from({ length: count }, (_, index) => index);
const flow = (run, more = {}) =>
  defineWorkflow({ id: 'flow', version: 1, signals: { go: true, other: true }, run, ...more });
const padding = 'x'.repeat(20_000);

const edits = [
  (data) => data.set('count', 1),
  (data) => data.get('list').push({ at: new Date(5), big: 7n, missing: undefined }),
  (data) => data.set('__proto__', { own: true }),
  (data) => data.get('list').shift(),
  (data) => delete data.get('record').a,
  (data) => Object.assign(data.get('record'), { a: -0, 3: 'three' }),
  (data) => data.set('list', 'none'),
];
const inputOf = () => ({ padding, list: [1, 2], record: { a: 1, b: 2 } });
const editing = flow(async ({ data, events }) => {
  for (const edit of edits) {
    await events.waitFor('go');
    edit(data);
  }
  await events.waitFor('go');
});

/** Sends the signal for each edit, and compares what the run then shows with the same edits to a plain map. */
async function playEdits(app, before = async (_index) => {}) {
  const expected = new Map(Object.entries(inputOf()));
  const runId = await app.started('flow', inputOf());
  for (const [index, edit] of edits.entries()) {
    await before(index);
    await app.runs.signal(runId, 'go');
    await app.idle();
    edit(expected);
    expect(encodeOwn((await app.runs.get(runId)).data), `edit ${index}`).toBe(
      encodeOwn(Object.fromEntries(expected)),
    );
  }
  return { runId, expected: encodeOwn(Object.fromEntries(expected)) };
}

test('large data shows each change, also after a replay, and ends up whole in its row', async () => {
  const app = await startApp({ workflows: [editing] });
  const { runId, expected } = await playEdits(app, async (index) => index % 3 === 2 && (await app.restart()));
  expect(await app.count('data_patches')).toBe(edits.length - 1);
  await app.runs.signal(runId, 'go');
  await app.runs.result(runId);
  expect(await app.sql('select data from batonflow.runs')).toEqual([{ data: expected }]);
  expect(await app.count('data_patches')).toBe(0);
});

serverTest(
  'data that an older worker has stored whole voids the patches, and a terminated run keeps them',
  async () => {
    const app = await startApp({ workflows: [editing] });
    const { runId, expected } = await playEdits(app, async (index) => {
      if (index !== 4) return;
      await app.sql('update batonflow.runs set data = $1', [encodeOwn({ padding })]);
      const [{ runId }] = (await app.runs.list()).items;
      expect((await app.runs.get(runId)).data).toEqual({ padding });
      await app.restart();
    });
    await app.runs.terminate(runId);
    expect(encodeOwn((await app.runs.get(runId)).data)).toBe(expected);
  },
);

serverTest('a change in place shows while a call is under way', async () => {
  const [reached, gate] = [latch(), latch()];
  const hold = async (index) => index === 3 && (reached.open() ?? gate.opened);
  const run = async ({ data, actions }) => {
    const list = data.get('list');
    for (const index of range(4)) await actions.hold(list.push(index) && index);
  };
  const app = await startApp({ workflows: [flow(run, { actions: { hold } })] });
  const { runId } = await app.runs.start('flow', inputOf());
  await reached.opened;
  expect((await app.runs.get(runId)).data.list).toEqual([1, 2, 0, 1, 2, 3]);
  gate.open();
});

serverTest.each([
  ['payload_too_large', () => 'x'.repeat(100_000)],
  ['unstorable_value', () => new Map()],
])('a patch that is %s stalls the run', async (code, value) => {
  const run = async ({ data, events }) => {
    data.set('count', 1);
    await events.waitFor('go');
    data.set('more', value());
    await events.waitFor('go');
  };
  const app = await startApp({ workflows: [flow(run)] });
  const runId = await app.started('flow', { padding: 'x'.repeat(1_000_000) });
  await app.runs.signal(runId, 'go');
  await app.idle();
  expect(await app.runs.get(runId)).toMatchObject({ status: 'stalled', error: { code } });
});

pureTest('the changes between any two values turn the one into the other', () => {
  const key = fc.constantFrom('a', 'b', 'c', '0', '7', 'length', '__proto__');
  const { value } = fc.letrec((tie) => ({
    value: fc.oneof(
      { maxDepth: 3 },
      fc.constantFrom(0, -0, 1n, 'a', null, undefined, new Date(1), new Date(2)),
      fc.array(tie('value'), { maxLength: 3 }),
      fc.array(fc.tuple(key, tie('value')), { maxLength: 4 }).map(Object.fromEntries),
    ),
  }));
  fc.assert(
    fc.property(value, value, (before, after) => {
      const [stored, comparison] = [decode(encodeOwn({ field: before })), new Comparison()];
      comparison.field(stored, 'field', after);
      applyChanges(stored, decode(encodeOwn(comparison.changes)));
      expect(encodeOwn(stored)).toBe(encodeOwn({ field: after }));
    }),
    { numRuns: 3000, seed: Number(process.env.TEST_SEED ?? 1) },
  );
});

const branchWaits = flow(({ fork, events }) =>
  fork('all', Object.fromEntries(range(60).map((index) => [`b${index}`, () => events.waitFor('go')]))),
);

test('each of many waits is shown, and lets one signal past the limit', async () => {
  const app = await startApp({ workflows: [branchWaits], maxOpenSignalsPerInstance: 1 });
  const runId = await app.started('flow');
  const send = (branch) => app.runs.signal(runId, 'go', null, { branch });
  const waiting = async () => (await app.runs.get(runId)).waitingFor.map(({ branch }) => branch.id);
  await app.runs.signal(runId, 'other');
  await send('b58');
  await app.idle();
  await app.restart({}, { start: false });
  await send('b59');
  await send(undefined);
  for (const taken of ['b58', 'b59', 'b0'])
    expect((await failureOf(send(taken))).code, taken).toBe('signal_limit');
  await app.engine.start();
  await app.idle();
  const left = range(57).map((index) => `b${index + 1}`);
  expect(await waiting()).toEqual(left);
  expect(await fallbacksOf(app.engine, 'wait_index_rebuilt')).toBe(0);

  // As an older worker leaves it, which knows only the run's row.
  await app.sql(`update batonflow.runs set waiting_for = '[]'`);
  await app.sql(`update batonflow.waits set step = step + 1000 where step = 5`);
  expect(await waiting()).toEqual([]);
  await app.restart({ maxOpenSignalsPerInstance: 100 });
  await send(left.pop());
  await app.idle();
  expect(await waiting()).toEqual(left);
  expect(await fallbacksOf(app.engine, 'wait_index_rebuilt')).toBe(1);

  await Promise.all(left.map(send));
  await app.runs.result(runId);
  expect(await app.count('waits')).toBe(0);
});

test('of many tasks, exactly those whose wait has timed out or lost refuse an answer', async () => {
  const form = { jsonSchema: { type: 'object', properties: { note: { type: 'string' } } } };
  const run = async ({ actions, events, sleep }) => {
    const ask = async (index) => {
      const request = { title: `t${index}`, assignTo: { users: ['ann'] }, form };
      const name = `Task:${(await actions.create_task_with_inline_form(request)).taskId}:Complete`;
      if (index === 57) await Promise.race([events.waitFor(name), sleep(minute)]);
      else await events.waitFor(name, { timeout: index === 58 ? minute : '1 day' }).catch(() => {});
    };
    await Promise.all(range(60).map(ask));
  };
  const app = await startApp({ workflows: [flow(run)] });
  await app.started('flow');
  await app.advance(minute);
  await app.idle();
  const { tasks } = app.as('ann');
  const { items } = await tasks.list({ limit: 100 });
  const answer = (title) =>
    app.engine.transaction((tx) =>
      tasks.complete(items.find((each) => each.title === title).taskId, {}, { tx }),
    );
  for (const title of ['t57', 't58'])
    expect((await failureOf(answer(title))).code).toBe('task_deadline_passed');
  await answer('t59');
});

serverTest.each([
  ['calls', 'history_too_long', ({ actions }) => actions.echo()],
  ['states', 'history_too_long', ({ setState }, index) => setState(`s${index}`)],
  ['patches', 'history_too_long', ({ patched }, index) => patched(`p${index}`)],
  ['log lines', 'payload_too_large', ({ logger }) => logger.debug('A line', { padding })],
  ['data', 'payload_too_large', ({ data }, index) => data.set(`k${index}`, padding)],
])('a turn that makes %s without end is stopped at the limit, and stores none', async (_, code, act) => {
  let made = 0;
  const run = async (context) => {
    for (made = 0; made < 200_000; made++) act(context, made);
  };
  const app = await startApp(
    { workflows: [flow(run, { actions: { echo: async () => {} } })] },
    { start: false },
  );
  const { runId } = await app.runs.start('flow');
  await app.engine.start();
  await app.idle();
  expect(await app.runs.get(runId)).toMatchObject({ status: 'stalled', error: { code } });
  expect(made).toBeLessThanOrEqual(50_000);
  expect(await app.count('history')).toBe(0);
});

serverTest('a function that ends cannot leave more outcomes to come than the history holds', async () => {
  const run = async ({ actions }) => {
    for (const _ of range(25_001)) actions.echo();
  };
  const app = await startApp(
    { workflows: [flow(run, { actions: { echo: async () => {} } })] },
    { start: false },
  );
  const { runId } = await app.runs.start('flow');
  await app.engine.start();
  await expect.poll(async () => (await app.runs.get(runId)).error?.code).toBe('history_too_long');
  expect(await app.count('outbox')).toBe(0);
});

serverTest("an export has an open run's large data as it stands", async () => {
  const app = await startApp({ workflows: [editing] });
  const { runId } = await playEdits(app);
  const exported = [];
  for await (const { kind, fields } of app.engine.exportTenant('acme'))
    if (kind === 'run') exported.push(fields.data);
  expect(exported).toEqual([JSON.parse(stringify((await app.runs.get(runId)).data))]);
});
