import { randomBytes } from 'node:crypto';
import { call, defineWorkflow, dispatch } from 'batonflow';
import { createClient } from 'batonflow/client';
import { createTestEngine } from 'batonflow/testing';
import { expect, onTestFinished, vi } from 'vitest';
import { z } from 'zod';
import { failureOf, pureTest, serverTest, startApp, test } from '../../../test/support/app.ts';
import { commandLine } from '../../../test/support/command-line.ts';
import { serveEngine } from '../../../test/support/serve-engine.ts';

const at = new Date('2030-01-01T00:00:00Z');

const till = defineWorkflow({
  id: 'till',
  version: 1,
  signals: {
    add: z.number(),
    slow: true,
    go: true,
    big: true,
    end: true,
    fail: true,
    again: true,
    bug: true,
  },
  async run(context) {
    let total = 0;
    for (;;) {
      const event = await context.events.waitFor(['add', 'slow', 'big', 'end', 'fail', 'again', 'bug']);
      context.data.set('last', event);
      if (event.name === 'end') return total;
      if (event.name === 'fail') throw new Error('The safe code is 1234');
      if (event.name === 'again') await context.continueAsNew();
      if (event.name === 'big') event.reply('x'.repeat(event.payload));
      if (event.name === 'bug') event.reply(new Map());
      if (event.name === 'slow') await context.events.waitFor('go');
      if (event.name === 'add') total += event.payload;
      event.reply({ total, at });
      event.reply('second');
    }
  },
});

const request = defineWorkflow({
  id: 'request',
  version: 1,
  amendable: true,
  signals: { check: true },
  run: ({ actions }) =>
    actions.requestApproval({ stages: [{ name: 'Manager', assignTo: { users: ['ann'] } }] }),
});

const codeOf = async (promise) => (await failureOf(promise)).code;
const taken = (app, runId, count) =>
  expect
    .poll(async () => (await app.runs.signals(runId)).items.filter(({ fate }) => fate === 'applied'))
    .toHaveLength(count);

test('an ask gets its own reply, and a repeat gets the same one for good', async () => {
  const app = await startApp({ workflows: [till], verifyReplay: true });
  const { runs } = app;
  const runId = await app.started('till', undefined, { key: 'front' });
  const once = { dedupKey: 'one' };
  const first = { total: 1, at };
  const twice = [
    runs.ask(runId, 'add', 1, once),
    runs.ask({ workflow: 'till', key: 'front' }, 'add', 1, once),
  ];
  expect(await Promise.all(twice)).toEqual([first, first]);
  const [, , ...replies] = await Promise.all([
    runs.signal(runId, 'add', 0, { dedupKey: 'plain' }),
    runs.signal(runId, 'add', 0),
    ...[1, 1, 1].map((amount) => runs.ask(runId, 'add', amount)),
  ]);
  expect(replies.map(({ total }) => total).sort()).toEqual([2, 3, 4]);
  expect(await runs.ask(runId, 'big', 100_000)).toHaveLength(100_000);
  const history = (await runs.history(runId)).items;
  expect(history.filter(({ type }) => type === 'signal_replied')).toHaveLength(7);
  expect(history.slice(2, 5)).toMatchObject([
    { type: 'signal_received', step: 1 },
    { type: 'signal_replied', step: 1, name: 'add', result: first },
    { type: 'wait_started', step: 2 },
  ]);
  expect(Object.keys((await runs.get(runId)).data.last)).toEqual(['name', 'payload', 'actor', 'at']);

  await app.idle();
  const before = await app.dump();
  expect(await codeOf(runs.ask(runId, 'add', 1, { dedupKey: 'plain' }))).toBe('idempotency_conflict');
  expect(await codeOf(runs.ask(runId, 'slow', 1, once))).toBe('idempotency_conflict');
  expect(await codeOf(app.as('mallory').runs.ask(runId, 'add', 1, once))).toBe('idempotency_conflict');
  expect(await codeOf(app.as('erin', [], { tenant: 'other' }).runs.ask(runId, 'add', 1, once))).toBe(
    'run_not_found',
  );
  expect(await codeOf(runs.ask(runId, 'add', 'one'))).toBe('invalid_payload');
  expect(await codeOf(runs.ask(runId, 'add', 1, { timeout: 0 }))).toBe('invalid_argument');
  expect(await codeOf(runs.ask(runId, 'add', 1, { tx: {} }))).toBe('invalid_transaction');
  expect(await codeOf(app.engine.transaction(() => runs.ask(runId, 'add', 1)))).toBe('invalid_transaction');
  expect(await failureOf(runs.ask(runId, 'add', 1, { signal: AbortSignal.abort('early') }))).toBe('early');
  expect(await app.dump()).toEqual(before);

  // A caller who gives up leaves the signal sent, and a worker that replays the run replies later.
  const abort = new AbortController();
  const slow = { dedupKey: 'slow' };
  const aborted = failureOf(runs.ask(runId, 'slow', null, { ...slow, signal: abort.signal }));
  await taken(app, runId, 8);
  abort.abort('bored');
  expect(await aborted).toBe('bored');
  expect(await codeOf(runs.ask(runId, 'slow', null, { ...slow, timeout: '1ms' }))).toBe('wait_timeout');
  const closed = codeOf(runs.ask(runId, 'slow', null, slow));
  await app.restart();
  expect(await closed).toBe('engine_closed');
  const waiting = app.runs.ask(runId, 'slow', null, slow);
  await app.runs.signal(runId, 'go');
  expect(await waiting).toEqual({ total: 4, at });

  expect(await codeOf(app.runs.ask(runId, 'again', null, { dedupKey: 'again' }))).toBe('run_continued');
  expect(await codeOf(app.runs.ask(runId, 'end'))).toBe('no_reply');
  expect(await codeOf(app.runs.ask(runId, 'again', null, { dedupKey: 'again' }))).toBe('run_continued');
  expect(await app.runs.ask(runId, 'add', 1, once)).toEqual(first);
  expect(await app.engine.asSystem('acme', { reason: 'test' }).runs.ask(runId, 'add', 1, once)).toEqual(
    first,
  );
  expect(await codeOf(app.runs.ask(runId, 'add', 1))).toBe('run_ended');
});

serverTest(
  'a process with no worker and no code is told, without polling, why no reply will come',
  async () => {
    const app = await startApp({ workflows: [till, request] });
    const web = await app.open({ workflows: [], pollInterval: '1 hour' }, { start: false });
    const { runs } = web.as({ tenant: 'acme', userId: 'erin' });
    const fresh = () => app.started('till');
    const runId = await fresh();
    expect(await runs.ask(runId, 'add', 2)).toEqual({ total: 2, at });
    expect(await failureOf(runs.ask(runId, 'add', 'two'))).toMatchObject({
      code: 'invalid_payload',
      message: expect.stringContaining('expected number'),
    });
    expect(await codeOf(runs.ask(runId, 'fail'))).toBe('run_failed');
    expect(await failureOf(runs.ask(await fresh(), 'bug'))).toMatchObject({
      code: 'run_stalled',
      message: expect.stringContaining('The reply to "bug" cannot be stored'),
    });
    for (const [code, stop] of [
      ['run_canceled', (id) => app.runs.cancel(id)],
      ['run_terminated', (id) => app.runs.terminate(id)],
    ]) {
      const id = await fresh();
      const wasTaken = codeOf(runs.ask(id, 'slow'));
      await taken(app, id, 1);
      const isParked = codeOf(runs.ask(id, 'add', 1));
      await expect.poll(async () => (await runs.signals(id)).items).toHaveLength(2);
      await stop(id);
      expect([await wasTaken, await isParked]).toEqual([code, code]);
    }
    const amended = await app.started('request');
    const overtaken = codeOf(runs.ask(amended, 'check'));
    await expect.poll(async () => (await runs.signals(amended)).items).toHaveLength(1);
    await app.runs.amend(amended, { more: true });
    expect(await overtaken).toBe('run_amended');
  },
);

serverTest(
  'replies may be added to code or moved, and a failure that was told is never retried',
  async () => {
    const version = (place) =>
      defineWorkflow({
        id: 'order',
        version: 1,
        signals: { check: true, go: true },
        async run({ events }) {
          const { reply } = await events.waitFor('check');
          if (place !== 'none') reply(place);
          await events.waitFor('go');
          if (place === 'new') reply('late');
        },
      });
    const charge = defineWorkflow({
      id: 'charge',
      version: 1,
      signals: { pay: true },
      actions: { pay: call(() => Promise.reject(new Error('Down')), { retry: { maxAttempts: 1 } }) },
      async run({ events, actions }) {
        const { reply } = await events.waitFor('pay');
        try {
          await actions.pay();
        } catch (error) {
          reply('not paid');
          throw error;
        }
      },
    });
    const app = await startApp({ workflows: [version('none'), charge] });
    const check = (runId, options) => app.runs.ask(runId, 'check', null, { dedupKey: 'k', ...options });
    const charged = await app.started('charge');
    expect(await app.runs.ask(charged, 'pay')).toBe('not paid');
    expect(await codeOf(app.runs.result(charged))).toBe('run_failed');

    const unanswered = await app.started('order');
    expect(await codeOf(check(unanswered, { timeout: '1ms' }))).toBe('wait_timeout');
    await app.idle();
    await app.restart({ workflows: [version('old')] });
    const answered = await app.started('order');
    expect(await check(answered)).toBe('old');
    await app.restart({ workflows: [version('new')] });
    for (const runId of [unanswered, answered]) {
      await app.runs.signal(runId, 'go');
      await app.runs.result(runId);
      expect((await app.eventTypes(runId)).filter((type) => type === 'signal_replied')).toHaveLength(1);
    }
    expect([await check(unanswered), await check(answered)]).toEqual(['late', 'old']);
  },
);

serverTest('over HTTP an ask outlasts a lost response, is sent once, and shows others nothing', async () => {
  const app = await startApp({ workflows: [till] });
  const rights = { ann: ['runs:signal'], bob: ['runs:signal'], olga: ['runs:operate'], sam: ['runs:start'] };
  const authenticate = ({ headers }) => {
    const userId = headers.get('authorization').slice('Bearer '.length);
    return { tenant: 'acme', userId, rights: rights[userId] };
  };
  const baseUrl = await serveEngine(() => app.engine, { authenticate });
  const as = (token) => createClient({ baseUrl, token }).runs;
  const runId = await app.started('till', undefined, { key: 'front' });
  const reply = { total: 5, at: at.toISOString() };

  // The first response is lost, and the second is one of a wait that has run out.
  const { fetch } = globalThis;
  const lossy = vi.spyOn(globalThis, 'fetch');
  onTestFinished(() => lossy.mockRestore());
  lossy.mockImplementationOnce((...given) => fetch(...given).then(() => new Response('', { status: 504 })));
  expect(await as('ann').ask({ workflow: 'till', key: 'front' }, 'add', 5)).toEqual(reply);
  lossy.mockImplementationOnce(async (url, init) => {
    const response = await fetch(url, {
      ...init,
      body: JSON.stringify({ ...JSON.parse(init.body), waitSeconds: 1 }),
    });
    expect(await response.clone().json()).toEqual({
      replied: false,
      dedupKey: 'k',
      message: expect.stringContaining('has not replied yet'),
    });
    await app.runs.signal(runId, 'go');
    return response;
  });
  const slow = (token) => as(token).ask(runId, 'slow', null, { dedupKey: 'k' });
  expect(await slow('ann')).toEqual(reply);
  const batonflow = commandLine({ database: app.database });
  const printed = await batonflow(`runs ask ${runId} slow --dedup-key k -t acme`);
  expect(printed).toMatchObject({ code: 0, out: `${JSON.stringify(reply)}\n` });

  expect(await slow('olga')).toEqual(reply);
  expect(await failureOf(slow('bob'))).toMatchObject({ status: 409, code: 'idempotency_conflict' });
  expect(await codeOf(slow('sam'))).toBe('forbidden');
  const add = (dedupKey, more) =>
    app.engine.asService('acme', 'shop', more).runs.ask(runId, 'add', 0, { dedupKey });
  const likeKey = { rights: ['runs:signal'] };
  await add('host');
  expect(await codeOf(add('host', likeKey))).toBe('idempotency_conflict');
  expect(await add('key', likeKey)).toEqual(await add('key', likeKey));
  const fail = (token) => failureOf(as(token).ask(runId, 'fail', null, { dedupKey: 'f' }));
  expect(await fail('ann')).toMatchObject({
    status: 409,
    code: 'run_failed',
    message: expect.not.stringContaining('1234'),
  });
  expect((await fail('olga')).message).toContain('1234');
});

serverTest(
  'a handler may ask its own run unless that awaits it, and each branch has its own keys',
  async () => {
    const askBack = (branch, delivery) =>
      app.engine
        .asDelivery(delivery)
        .runs.ask({ workflow: 'loop', key: 'k' }, 'ping', null, { branch, dedupKey: 'same' });
    const answers = [];
    const loop = defineWorkflow({
      id: 'loop',
      version: 1,
      signals: { ping: true },
      actions: {
        called: call((_payload, delivery) => codeOf(askBack('left', delivery))),
        sent: dispatch(async (branch, delivery) => void answers.push(await askBack(branch, delivery))),
      },
      async run({ actions, events, fork }) {
        const refusal = await actions.called();
        await actions.sent('right');
        await actions.sent('left');
        const answer = (side) => async () => (await events.waitFor('ping')).reply(`secret ${side}`);
        await fork('sides', { left: answer('left'), right: answer('right') });
        return refusal;
      },
    });
    const app = await startApp(
      {
        workflows: [loop],
        encryption: { keys: [{ id: 'one', key: randomBytes(32) }] },
      },
      { own: true },
    );
    expect(await app.runs.result(await app.started('loop', undefined, { key: 'k' }))).toBe(
      'invalid_argument',
    );
    expect(answers).toEqual(['secret right', 'secret left']);
    expect(JSON.stringify(await app.dump())).not.toContain('secret right');
  },
);

pureTest('a document replies after a timer, in the virtual time of the test kit', async () => {
  await using engine = await createTestEngine();
  const { documents, runs } = engine.asSystem('acme', { reason: 'test' });
  const quote = (to) => ({
    id: 'quote',
    version: 1,
    signals: { price: true },
    steps: [
      { id: 'asked', type: 'wait', signal: 'price' },
      { id: 'think', type: 'timer', duration: '2 hours' },
      { id: 'answer', type: 'reply', to, result: { twice: `\${steps.asked.payload * 2}` } },
      { id: 'later', type: 'wait', signal: 'price' },
    ],
  });
  for (const [to, message] of [
    ['think', 'must be the id of a wait step'],
    ['later', 'must be a wait step that comes before this one'],
  ])
    expect((await failureOf(documents.publish(quote(to)))).message).toContain(message);
  await documents.publish(quote('asked'));
  const { runId } = await runs.start('quote');
  const ask = () => runs.ask(runId, 'price', 21, { dedupKey: 'price' });
  expect(await codeOf(ask())).toBe('run_busy');
  await engine.advance('2 hours');
  expect(await ask()).toEqual({ twice: 42 });
});
