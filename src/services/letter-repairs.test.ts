import { defineService, defineWorkflow, directoryOf, dispatch, PermanentError } from 'batonflow';
import { expect } from 'vitest';
import { failureOf, hour, serverTest, startApp, startTime, test } from '../../test/support/app.ts';

test('dead letters name their requests, are filtered, and are repaired in bulk', async () => {
  const [outage, delivered] = [{ on: true }, []];
  const failing = (message) => ({
    handle(payload) {
      if (outage.on) throw new PermanentError(message);
      delivered.push(payload);
    },
  });
  const erp = defineService('erp', { book: failing('Période closed'), tell: failing('No such address') });
  const buy = defineWorkflow({
    id: 'buy',
    title: 'Purchase order',
    version: 1,
    runTitle: (title) => title,
    actions: { book: dispatch(erp.book), tell: dispatch(erp.tell) },
    async run({ actions, input }) {
      await actions.book(input);
      await actions.tell(`told of ${input}`);
    },
  });
  const directory = directoryOf([{ tenant: 'acme', userId: 'u17', name: 'Erin Hale' }]);
  const app = await startApp({ workflows: [buy], services: [erp], directory });
  const { outbox } = app.as('olga');
  await app.as('u17').runs.start('buy', 'Desk for €1,250');
  await app.idle();
  await app.advance(hour);
  const lamp = await app.started('buy', 'Lamp');
  await outbox.enqueue(erp.tell, 'alone');
  await app.idle();

  const found = async (filter) => {
    const payloads = [];
    for (let cursor = null, more = true; more; more = cursor !== null) {
      const page = await outbox.deadLetters({ ...filter, limit: 1, cursor });
      payloads.push(...page.items.map(({ payload }) => payload.slice(0, 4)));
      cursor = page.nextCursor;
    }
    return payloads.sort().join();
  };
  const later = new Date(startTime + hour);
  for (const [filter, expected] of [
    [{}, 'Desk,Lamp,alon'],
    [{ target: 'erp.tell' }, 'alon'],
    [{ workflow: 'buy' }, 'Desk,Lamp'],
    [{ error: ' PERIODE  closed' }, 'Desk,Lamp'],
    [{ error: 'lamp' }, ''],
    [{ search: 'purchase hale 1250' }, 'Desk'],
    [{ search: 'U17' }, 'Desk'],
    [{ search: 'address' }, 'alon'],
    [{ deadFrom: later, workflow: 'buy' }, 'Lamp'],
    [{ deadBefore: later }, 'Desk'],
  ])
    expect(await found(filter), JSON.stringify(filter)).toBe(expected);
  const [desk] = (await outbox.deadLetters({ search: 'desk' })).items;
  expect(desk.request).toMatchObject({
    title: 'Desk for €1,250',
    workflowTitle: 'Purchase order',
    startedBy: { userId: 'u17' },
  });

  // Runs are found by the same names.
  for (const [search, count] of [
    ['purchase', 2],
    ['ORDER lamp', 1],
    ['purchase hale', 1],
    ['U17', 1],
    ['purchase u1', 0],
  ])
    expect((await app.runs.list({ search })).items, search).toHaveLength(count);

  const { deadBefore, ...counted } = await outbox.countDeadLetters();
  expect(counted).toEqual({
    total: 3,
    capped: false,
    runs: 2,
    targets: [
      { target: 'erp.book', count: 2 },
      { target: 'erp.tell', count: 1 },
    ],
  });
  const foreign = app.engine.asSystem('globex').outbox;
  expect((await foreign.repair('discard', { deadBefore })).results).toEqual([]);
  expect(await foreign.discardMany([desk.entryId])).toMatchObject([{ ok: false }]);
  for (const refused of [
    () => outbox.repair('discard', { target: 'erp.book' }),
    () => outbox.repair('discard', { deadBefore, target: undefined }),
    () => outbox.repair('discard', { deadBefore, search: ' ' }),
    () => outbox.repair('drop', { deadBefore }),
    () => outbox.discardMany(Array(201).fill(desk.entryId)),
  ])
    expect((await failureOf(refused())).code).toBe('invalid_argument');

  // The discard releases the next message, which fails too. A repeat must leave that one.
  await app.advance(hour);
  const discardLamp = () => outbox.repair('discard', { runId: lamp, deadBefore });
  expect(await discardLamp()).toMatchObject({ results: [{ ok: true }], nextCursor: null });
  await app.idle();
  expect((await discardLamp()).results).toEqual([]);
  expect(await found()).toBe('Desk,alon,told');
  expect((await app.runs.history(lamp)).items.at(-1)).toMatchObject({
    type: 'dead_letter_discarded',
    actor: { userId: 'olga' },
  });

  outage.on = false;
  expect(await outbox.retryMany(['gone', desk.entryId, desk.entryId])).toMatchObject([
    { entryId: 'gone', ok: false, error: { code: 'dead_letter_not_found' } },
    { entryId: desk.entryId, ok: true },
  ]);
  const all = { deadBefore: (await outbox.countDeadLetters()).deadBefore };
  const first = await outbox.repair('retry', all, { limit: 1 });
  expect(first).toMatchObject({ results: [{ ok: true }], nextCursor: expect.any(String) });
  expect(await outbox.repair('retry', all, { cursor: first.nextCursor })).toMatchObject({
    results: [{ ok: true }],
    nextCursor: null,
  });
  await app.idle();
  expect(delivered.sort()).toEqual(['Desk for €1,250', 'alone', 'told of Desk for €1,250', 'told of Lamp']);
});

serverTest('a filter reads a bounded number of letters, and its cursor goes on from there', async () => {
  const mail = defineService('mail', { send: { handle: () => Promise.reject(new PermanentError('No')) } });
  const app = await startApp({ services: [mail] });
  const { outbox } = app.as('olga');
  await outbox.enqueue(mail.send, 'last');
  await app.idle();
  await app.sql(`
    insert into batonflow.outbox (tenant, entry_id, kind, target, payload, envelope, attempts, last_error, dead_at, created_at)
    select tenant, '!' || n, kind, 'other', payload, '', attempts, last_error, dead_at, created_at
      from batonflow.outbox, generate_series(1, 5001) n`);
  const filter = { target: 'mail.send' };
  const { items, nextCursor: cursor } = await outbox.deadLetters(filter);
  expect(items).toEqual([]);
  expect(await outbox.deadLetters({ ...filter, cursor })).toMatchObject({
    items: [{ payload: 'last' }],
    nextCursor: null,
  });
  expect(await outbox.countDeadLetters()).toMatchObject({ total: 5000, capped: true });
});
