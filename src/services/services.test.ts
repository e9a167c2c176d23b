import { AsyncLocalStorage } from 'node:async_hooks';
import { call, defineService, defineWorkflow, dispatch, PermanentError, RetryAfterError } from 'batonflow';
import { expect } from 'vitest';
import { z } from 'zod';
import {
  day,
  failureOf,
  hour,
  latch,
  minute,
  second,
  startApp,
  startTime,
  test,
} from '../../test/support/app.ts';

/** A workflow that takes one action, made by `toAction` from the operation, and returns its result or its error. */
function appWith(operation, toAction = call) {
  const billing = defineService('billing', { charge: operation });
  const flow = defineWorkflow({
    id: 'flow',
    version: 1,
    actions: { pay: toAction(billing.charge) },
    run: ({ actions, input }) =>
      actions.pay(input).catch(({ code, message, cause }) => ({
        code,
        message,
        cause: { name: cause.name, message: cause.message, code: cause.code },
      })),
  });
  return startApp({ workflows: [flow], services: [billing] });
}

async function nextAttemptInMs(app) {
  const [{ ms }] = await app.sql(
    `select extract(epoch from available_at - batonflow.now_v2())::float * 1000 as ms from batonflow.outbox`,
  );
  return Math.round(ms);
}

test('a handler gets the checked payload and its delivery, only after the step is committed', async () => {
  const seen = {};
  const app = await appWith({
    payload: z.object({ amount: z.number(), currency: z.string().default('EUR') }),
    result: z.object({ id: z.string() }),
    async handle(payload, delivery) {
      Object.assign(seen, {
        payload,
        delivery,
        history: await app.eventTypes(delivery.headers['x-workflow-id']),
      });
      return { id: 'ch_1', secret: 'stripped' };
    },
  });
  const runId = await app.started('flow', { amount: 5 });

  expect(await app.runs.result(runId)).toEqual({ id: 'ch_1' });
  expect(seen).toEqual({
    payload: { amount: 5, currency: 'EUR' },
    history: ['run_started', 'action_scheduled'],
    delivery: {
      idempotencyKey: `${runId}:1`,
      attempt: 1,
      tenant: 'acme',
      actor: { kind: 'system', reason: 'billing.charge', onBehalfOf: 'erin' },
      context: {},
      signal: expect.any(AbortSignal),
      headers: {
        'x-workflow-id': runId,
        'x-workflow-step-sequence': '1',
        'x-workflow-step-id': 'pay',
        'x-workflow-definition-id': 'flow',
        'x-workflow-definition-scope': 'system',
        'x-workflow-scope': 'tenant:acme',
      },
    },
  });
});

test('a call is tried for over ten minutes under one key, backing off, and then fails with a catchable error', async () => {
  const attempts = [];
  const app = await appWith({
    handle(_payload, { attempt, idempotencyKey }) {
      attempts.push([attempt, idempotencyKey]);
      throw Object.assign(new TypeError('fetch failed'), { code: 'ECONNRESET' });
    },
  });
  const runId = await app.started('flow');
  for (const fullMs of [1, 2, 4, 8, 16, 32, 64, 128, 256, 300].map((count) => count * second)) {
    const ms = await nextAttemptInMs(app);
    expect(ms >= 0.75 * fullMs && ms <= fullMs, `${ms} ms`).toBe(true);
    const before = attempts.length;
    await app.advance(ms - 1);
    await app.idle();
    expect(attempts).toHaveLength(before);
    await app.advance(1);
    await app.idle();
  }
  expect(attempts).toEqual(Array.from({ length: 11 }, (_, index) => [index + 1, `${runId}:1`]));
  expect(app.now() - startTime).toBeGreaterThan(10 * minute);
  expect(await app.runs.result(runId)).toEqual({
    code: 'action_failed',
    message: 'Action "pay" failed: fetch failed',
    cause: { name: 'TypeError', message: 'fetch failed', code: 'ECONNRESET' },
  });
});

test("an action's options win over its operation's, and entries that fail together are spread out", async () => {
  const app = await appWith(
    { retry: { maxAttempts: 1, initialDelay: '1 hour' }, handle: () => Promise.reject(new Error('Down')) },
    (target) => call(target, { retry: { maxAttempts: 2 } }),
  );
  await Promise.all(Array.from({ length: 10 }, () => app.started('flow')));
  const times = (await app.sql('select available_at from batonflow.outbox')).map(
    (row) => row.available_at - startTime,
  );
  expect(times.filter((ms) => ms >= 45 * minute && ms <= hour)).toHaveLength(10);
  expect(new Set(times).size).toBeGreaterThan(5);
});

test("a handler's TypeError is a failure of its step, and no bug in the workflow", async () => {
  const actions = { bad: call(async () => null.field, { retry: { maxAttempts: 1 }, onExhausted: 'fail' }) };
  const app = await startApp({
    workflows: [defineWorkflow({ id: 'flow', version: 1, actions, run: (context) => context.actions.bad() })],
  });
  expect(await failureOf(app.resultOf('flow'))).toMatchObject({
    code: 'run_failed',
    cause: { code: 'action_failed', cause: { name: 'TypeError' } },
  });
});

test('a permanent failure is not retried', async () => {
  const app = await appWith({
    handle: () => Promise.reject(new PermanentError('Card declined', { code: 'declined' })),
  });
  expect((await app.resultOf('flow')).cause).toEqual({
    name: 'PermanentError',
    message: 'Card declined',
    code: 'declined',
  });
});

test('a handler can name the delay before its next attempt', async () => {
  const app = await appWith({
    handle: (_payload, { attempt }) =>
      attempt === 1 ? Promise.reject(new RetryAfterError('Slow down', '90m')) : attempt,
  });
  const runId = await app.started('flow');
  expect(await nextAttemptInMs(app)).toBe(90 * minute);
  await app.advance(90 * minute);
  expect(await app.runs.result(runId)).toBe(2);
});

/** Moves the clock to each next attempt, `count` times, and returns the delays. */
async function retries(app, count) {
  const delays = [];
  while (delays.length < count) {
    delays.push(await nextAttemptInMs(app));
    await app.advance(delays.at(-1));
    await app.idle();
  }
  return delays;
}

const busy = (delay) => Promise.reject(new RetryAfterError('Busy', delay));

test('a request to try later uses up no attempt for a day, and then counts', async () => {
  let attempts = 0;
  const app = await appWith({ handle: () => busy(++attempts <= 30 ? '48m' : '1m') });
  const runId = await app.started('flow');
  await retries(app, 30);
  expect(app.now() - startTime).toBe(day);
  await retries(app, 10);
  expect([attempts, (await app.runs.result(runId)).cause.message]).toEqual([41, 'Busy']);
});

test('requests to try later back off if they name no delay, and cannot keep a worker spinning', async () => {
  const app = await appWith({ handle: (_payload, { attempt }) => busy(attempt <= 3 ? undefined : 1) });
  await app.started('flow');
  const delays = await retries(app, 13);
  expect(delays[2]).toBeGreaterThanOrEqual(3 * second);
  expect(delays.slice(3)).toEqual([...Array(8).fill(1), second, second]);
});

test.each([
  ['operation', { retry: { maxAttempts: 2 } }, {}],
  ['action', {}, { retry: { maxAttempts: 2 } }],
])('a maxAttempts on the %s counts every attempt', async (_, operation, action) => {
  const app = await appWith({ ...operation, handle: () => busy('1m') }, (target) => call(target, action));
  const runId = await app.started('flow');
  await retries(app, 1);
  expect((await app.runs.result(runId)).cause.message).toBe('Busy');
});

test("a dispatch, an undo, a message and a document's call all wait for a busy service", async () => {
  const served = [];
  const handle = (payload, { attempt }) =>
    attempt <= 21 ? busy('1m') : void served.push(payload.payload ?? payload);
  const bank = defineService('bank', { pay: { handle, openToTenants: true } });
  const actions = { tell: dispatch(bank.pay), hold: call(() => {}, { compensate: bank.pay }) };
  const run = async ({ actions }) => {
    await actions.tell('dispatch');
    await actions.hold('undo');
    throw new Error('No stock');
  };
  const app = await startApp({
    services: [bank],
    workflows: [defineWorkflow({ id: 'flow', version: 1, actions, run })],
  });
  const steps = [{ id: 'pay', type: 'call', target: 'bank.pay', payload: 'document' }];
  await app.as('erin').documents.publish({ id: 'own', version: 1, steps });
  await app.as('erin').outbox.enqueue(bank.pay, 'message');
  await app.started('own');
  await app.started('flow');
  await retries(app, 21);
  expect(served.sort()).toEqual(['dispatch', 'document', 'message', 'undo']);
});

test('a retry of a stalled run does not forget that an earlier attempt may have had its effect', async () => {
  const [keys, undone] = [[], []];
  const handle = (_payload, { idempotencyKey }) =>
    Promise.reject(keys.push(idempotencyKey) === 1 ? new Error('Lost') : new PermanentError('Declined'));
  const pay = call(handle, {
    retry: { maxAttempts: 1 },
    compensate: (step) => void undone.push(step.idempotencyKey),
  });
  const app = await startApp({
    workflows: [
      defineWorkflow({ id: 'flow', version: 1, actions: { pay }, run: ({ actions }) => actions.pay() }),
    ],
  });
  const runId = await app.started('flow');
  expect([(await app.runs.get(runId)).status, undone]).toEqual(['stalled', []]);
  await app.runs.retry(runId);
  await app.idle();
  const key = `${runId}:1`;
  expect([(await app.runs.get(runId)).status, keys, undone]).toEqual(['failed', [key, key], [key]]);
});

test('a bad payload or result fails the action for good, naming the field', async () => {
  const results = { wrong: { id: 1 }, unstorable: { id: 'a', at: new Map() } };
  const app = await appWith({
    payload: z.string(),
    result: z.looseObject({ id: z.string() }),
    handle: (kind) => results[kind],
  });
  const causeOf = async (input) => (await app.resultOf('flow', input)).cause;
  expect(await causeOf(5)).toMatchObject({
    code: 'invalid_payload',
    message: expect.stringContaining('billing.charge'),
  });
  expect(await causeOf('wrong')).toMatchObject({
    code: 'invalid_result',
    message: expect.stringContaining('id:'),
  });
  expect(await causeOf('unstorable')).toMatchObject({
    code: 'unstorable_value',
    message: expect.stringContaining('at:'),
  });
});

test('whatever a handler throws reaches the workflow as an error', async () => {
  const thrown = ['text \0', undefined, { code: 42 }];
  const app = await appWith({ retry: { maxAttempts: 1 }, handle: (index) => Promise.reject(thrown[index]) });
  const causes = await Promise.all(thrown.map(async (_, index) => (await app.resultOf('flow', index)).cause));
  expect(causes).toMatchObject([{ message: 'text \0' }, { message: 'undefined' }, { code: 42 }]);
});

test('a dispatch lets the run go on, makes twenty attempts, and is then kept as a dead letter', async () => {
  let attempts = 0;
  const app = await appWith({ handle: () => Promise.reject(new Error(`Down ${++attempts}`)) }, () =>
    dispatch('billing.charge'),
  );
  expect(await app.resultOf('flow')).toBeUndefined();
  for (let round = 0; round < 22; round++) {
    await app.idle();
    await app.advance(5 * minute);
  }
  expect(attempts).toBe(20);
  expect(await app.sql('select available_at, last_error from batonflow.outbox')).toEqual([
    { available_at: null, last_error: expect.stringContaining('Down 20') },
  ]);
  expect(app.logs.filter(({ level }) => level === 'error')).toMatchObject([
    { target: 'billing.charge', attempt: 20 },
  ]);
});

test('a dispatch that the run does not await is still delivered, once', async () => {
  const sent = [];
  const actions = { tell: dispatch((message) => sent.push(message)) };
  const run = async ({ actions }) => void actions.tell('goodbye');
  const app = await startApp({ workflows: [defineWorkflow({ id: 'flow', version: 1, actions, run })] });
  const runId = await app.started('flow');
  expect([sent, await app.eventTypes(runId)]).toEqual([
    ['goodbye'],
    ['run_started', 'action_scheduled', 'action_committed', 'run_completed'],
  ]);
});

test("a handler never runs in the async context of someone's request", async () => {
  const request = new AsyncLocalStorage();
  const app = await appWith({ handle: () => request.getStore() ?? 'none' });
  const inRequest = (tenant, start) =>
    request.run(tenant, async () => {
      const { runs } = app.engine.asSystem(tenant);
      return runs.result((await start(runs)).runId);
    });
  const start = (runs) => runs.start('flow');
  const queued = (runs) => app.engine.transaction((tx) => runs.start('flow', null, { tx }));
  expect(await Promise.all([inRequest('acme', start), inRequest('globex', start)])).toEqual(['none', 'none']);
  expect(await inRequest('acme', queued)).toBe('none');
});

test('every undo that a cancel causes acts for the one who canceled, even if a step settles after it', async () => {
  const actors = [];
  const [entered, leave] = [latch(), latch()];
  const handle = (what) => {
    if (what !== 'flight') return;
    entered.open();
    return leave.opened;
  };
  const book = call(handle, { compensate: (_step, { actor }) => void actors.push(actor.onBehalfOf) });
  const run = ({ actions }) => actions.book('hotel').then(() => actions.book('flight'));
  const app = await startApp({
    workflows: [defineWorkflow({ id: 'flow', version: 1, actions: { book }, run })],
  });
  const { runId } = await app.runs.start('flow');
  await entered.opened;
  await app.as('olga').runs.cancel(runId);
  await expect.poll(() => app.runs.get(runId)).toMatchObject({ status: 'compensating' });
  leave.open();
  await app.idle();
  expect(actors).toEqual(['olga', 'olga']);
});

test('after a rename, the entries, undos and documents that name a former id still work', async () => {
  const seen = [];
  const noting = (name, more) => ({ openToTenants: true, handle: () => void seen.push(name), ...more });
  const app = await startApp({
    services: [defineService('billing', { charge: noting('old charge'), refund: noting('old refund') })],
  });
  await app.as('erin').documents.publish({
    id: 'flow',
    version: 1,
    signals: { go: true },
    steps: [
      { id: 'first', type: 'call', target: 'billing.charge', compensate: 'billing.refund' },
      { id: 'hold', type: 'wait', signal: 'go' },
      { id: 'second', type: 'call', target: 'billing.charge' },
      { id: 'end', type: 'fail', message: 'No stock' },
    ],
  });
  const open = await app.started('flow');
  await app.restart({}, { start: false });
  await app.as('erin').outbox.enqueue('billing.charge', null);

  const payments = defineService('payments', {
    take: noting('take', { formerIds: ['billing.charge'] }),
    giveBack: noting('giveBack', { formerIds: ['billing.refund'] }),
  });
  await app.restart({ services: [payments] });
  await app.idle();
  expect(seen.splice(0)).toEqual(['old charge', 'take']);

  await app.runs.signal(open, 'go');
  await expect(app.runs.result(open)).rejects.toThrow('No stock');
  await app.started('flow');
  expect(seen).toEqual(['take', 'giveBack', 'take']);
});

test('a former id cannot be that of another operation', async () => {
  const billing = defineService('billing', { charge: {}, take: { formerIds: ['billing.charge'] } });
  expect(await failureOf(startApp({ services: [billing] }))).toMatchObject({
    code: 'invalid_configuration',
    message: expect.stringContaining('"billing.charge" is given twice'),
  });
});
