import { defineService, defineWorkflow } from 'batonflow';
import { expect } from 'vitest';
import { z } from 'zod';
import { day, failureOf, minute, second, startApp, test } from '../../test/support/app.ts';

async function mailing(handle = () => {}) {
  const arrived = [];
  const noting = (payload, delivery) => {
    arrived.push({ payload, ...delivery });
    return handle();
  };
  const mail = defineService('mail', {
    send: { payload: z.string(), handle: noting },
    ping: { oneWay: true, handle: noting },
    remote: {},
  });
  const app = await startApp({ services: [mail], pollInterval: 5 });
  await app.sql('create table notes (text text)');
  return { app, mail, arrived };
}

test("a message is delivered only if the caller's transaction commits", async () => {
  const { app, mail, arrived } = await mailing();
  const { outbox } = app.as('erin');
  const rolledBack = app.engine.transaction(async (tx) => {
    await outbox.enqueue(mail.send, 'never', { tx });
    throw new Error('No');
  });
  await expect(rolledBack).rejects.toThrow('No');
  const options = {
    headers: { 'X-Trace': 't1', 'X-Workflow-Id': 'forged' },
    context: { locale: { tag: 'de' } },
  };
  const { entryId } = await app.engine.transaction((tx) =>
    outbox.enqueue('mail.send', 'hello', { ...options, tx }),
  );
  await app.idle();

  expect(arrived).toMatchObject([
    { payload: 'hello', idempotencyKey: entryId, tenant: 'acme', context: options.context },
  ]);
  expect([arrived[0].headers, await app.count('outbox')]).toEqual([{ 'x-trace': 't1' }, 0]);
});

test('a message that cannot be delivered is refused when it is enqueued', async () => {
  const { app } = await mailing();
  const { outbox } = app.as('erin');
  const refusals = [
    [['mail.sned', 'a'], 'invalid_target'],
    [['mail.remote', 'a'], 'invalid_target'],
    [['mail.send', 5], 'invalid_payload'],
    [['mail.send', 'x'.repeat(2 ** 20 - 1)], 'payload_too_large'],
    [['mail.send', 'a', { headers: { a: null } }], 'invalid_header'],
    [['mail.send', 'a', { context: { locale: 'de' } }], 'invalid_argument'],
  ];
  for (const [parameters, code] of refusals)
    expect((await failureOf(outbox.enqueue(...parameters))).code).toBe(code);
  expect(await app.count('outbox')).toBe(0);
});

test('by default a message gets 20 attempts, backing off from a second to five minutes', async () => {
  const { app, arrived } = await mailing(() => Promise.reject(new Error('Down')));
  const { outbox } = app.as('erin');
  const { entryId } = await outbox.enqueue('mail.send', 'hello');
  for (let failures = 1; failures < 20; failures++) {
    await app.idle();
    const [{ ms }] = await app.sql(
      'select (extract(epoch from available_at - batonflow.now_v2()) * 1000)::int as ms from batonflow.outbox',
    );
    const fullMs = Math.min(second * 2 ** (failures - 1), 5 * minute);
    expect(ms >= 0.75 * fullMs && ms <= fullMs, `${ms} ms after failure ${failures}`).toBe(true);
    await app.advance(ms);
  }
  await app.idle();
  expect(arrived).toHaveLength(20);
  expect((await outbox.deadLetters()).items).toMatchObject([
    { entryId, runId: null, attempts: 20, error: { message: 'Down' } },
  ]);
});

test('a one-way message is tried once, and leaves no dead letter', async () => {
  const { app, arrived } = await mailing(() => Promise.reject(new Error('Down')));
  await app.as('erin').outbox.enqueue('mail.ping', 'hello');
  await app.idle();
  expect([arrived.length, await app.count('outbox'), app.logs.length]).toEqual([1, 0, 1]);
});

const note = (text) => async (tx) =>
  (await tx.query('insert into notes values ($1) returning text', [text])).rows[0].text;

test('a message is handled once per tenant, however many copies race', async () => {
  const { app } = await mailing();
  const outcomes = await Promise.all(
    Array.from({ length: 12 }, () => app.as('erin').receipts.once('m1', note('acme'))),
  );
  expect(outcomes.filter(({ duplicate }) => !duplicate)).toEqual([{ duplicate: false, result: 'acme' }]);
  await app.engine.asSystem('globex').receipts.once('m1', note('globex'));
  expect(await app.sql('select text from notes order by 1')).toEqual([{ text: 'acme' }, { text: 'globex' }]);
  expect((await failureOf(app.as('erin').receipts.once('m'.repeat(256), note('long')))).code).toBe(
    'invalid_argument',
  );
});

test('work that fails leaves no receipt, even if the caller goes on to commit', async () => {
  const { app } = await mailing();
  const { receipts } = app.as('erin');
  const fail = () => Promise.reject(new Error('No'));
  await expect(receipts.once('m1', (tx) => note('lost')(tx).then(fail))).rejects.toThrow('No');
  await app.engine.transaction((tx) => failureOf(receipts.once('m1', fail, { tx })));
  expect(await receipts.once('m1', note('kept'))).toEqual({ duplicate: false, result: 'kept' });
  expect(await app.sql('select text from notes')).toEqual([{ text: 'kept' }]);
});

test.each([
  ['throws', () => Promise.reject(new Error('No'))],
  ['has a statement fail', (tx) => tx.query('select 1 / 0')],
])(
  "work that %s is undone with its receipt, and the rest of the caller's transaction commits",
  async (_, fail) => {
    const { app } = await mailing();
    const { receipts } = app.as('erin');
    await app.engine.transaction(async (tx) => {
      await note('before')(tx);
      await failureOf(receipts.once('m1', () => note('lost')(tx).then(() => fail(tx)), { tx }));
      await note('after')(tx);
    });
    expect([await app.count('receipts'), await app.sql('select text from notes order by 1')]).toEqual([
      0,
      [{ text: 'after' }, { text: 'before' }],
    ]);
  },
);

test('receipts are removed after thirty days, and not before', async () => {
  const { app } = await mailing();
  const { receipts } = app.as('erin');
  await receipts.once('old', note('old'));
  await app.advance(2);
  await receipts.once('young', note('young'));
  await app.advance(30 * day - 1);
  await expect.poll(() => app.count('receipts')).toBe(1);
  expect(await receipts.once('young', note('again'))).toEqual({ duplicate: true });
});

test("a step's receipt is kept for as long as its run is open", async () => {
  const pause = defineWorkflow({ id: 'pause', version: 1, run: ({ sleep, input }) => sleep(input) });
  const app = await startApp({ workflows: [pause] });
  const [open, ended] = [await app.started('pause', '90 days'), await app.started('pause', 0)];
  for (const runId of [open, ended]) await app.as('erin').receipts.once(`${runId}:1`, async () => {});
  await app.advance(31 * day);
  await app.restart();
  await expect
    .poll(() => app.sql('select message_id from batonflow.receipts'))
    .toEqual([{ message_id: `message:${open}:1` }]);
});
