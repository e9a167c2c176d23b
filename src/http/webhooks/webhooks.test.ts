import { createHmac } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import { getRequestListener } from '@hono/node-server';
import { call, defineService, defineWorkflow, PermanentError, RetryAfterError } from 'batonflow';
import { httpDestination, webhookHandler } from 'batonflow/http';
import { expect, onTestFinished } from 'vitest';
import { z } from 'zod';
import { day, failureOf, hour, minute, pureTest, startApp, test } from '../../../test/support/app.ts';
import { freePort } from '../../../test/support/cluster.ts';

const [key, otherKey] = ['a', 'b'].map((letter) => Buffer.from(letter.repeat(24)));
const [secret, otherSecret] = [key, otherKey].map((bytes) => `whsec_${bytes.toString('base64')}`);
const signatureOf = (bytes, id, timestamp, body) =>
  `v1,${createHmac('sha256', bytes).update(`${id}.${timestamp}.${body}`).digest('base64')}`;

async function listen(listener) {
  const server = createServer(listener);
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close().closeAllConnections());
  return `http://127.0.0.1:${server.address().port}/`;
}

/** An app whose workflow calls the remote operation `stock.check` twice at most, and notes if that is undone. */
async function calling(url, options = { secret }, retry = { maxAttempts: 2 }) {
  const undone = [];
  const check = call('stock.check', {
    retry,
    onExhausted: 'fail',
    compensate: ({ payload }) => void undone.push(payload),
  });
  const run = ({ actions, input }) =>
    actions.check(input, { headers: { 'x-note': 'größe', host: 'other.example', 'webhook-id': 'forged' } });
  const app = await startApp({
    services: [defineService('stock', { check: {} })],
    destinations: { stock: httpDestination({ url, ...options }) },
    workflows: [defineWorkflow({ id: 'flow', version: 1, actions: { check }, run })],
  });
  const waitMs = async (runId) =>
    (
      await app.sql(
        'select (extract(epoch from available_at - batonflow.now_v2()) * 1000)::int as ms from batonflow.outbox where run_id = $1',
        [runId],
      )
    )[0]?.ms;
  return { app, undone, waitMs };
}

test('a delivery is a Standard Webhook that any language can check, and its answer is the result', async () => {
  const requests = [];
  const url = await listen(async (request, response) => {
    requests.push({ headers: request.headers, body: await text(request) });
    response.setHeader('content-type', 'application/json').end('{"inStock": 3}');
  });
  const { app } = await calling(url, { secret: [secret, otherSecret] });
  const runId = await app.started('flow', { sku: 'ü1' });

  expect(await app.runs.result(runId)).toEqual({ inStock: 3 });
  const [{ headers, body }] = requests;
  expect(headers).toMatchObject({
    host: new URL(url).host,
    'webhook-id': `${runId}:1`,
    'webhook-signature': [key, otherKey]
      .map((bytes) => signatureOf(bytes, `${runId}:1`, headers['webhook-timestamp'], body))
      .join(' '),
    'x-workflow-id': runId,
    'x-note': 'gr%C3%B6%C3%9Fe',
  });
  expect(JSON.parse(body)).toMatchObject({
    type: 'stock.check',
    data: { sku: 'ü1' },
    tenant: 'acme',
    actor: { onBehalfOf: 'erin' },
    headers: { 'x-note': 'größe' },
  });
});

test("an answer's status decides whether it is retried, when, and whether its step is undone", async () => {
  const url = await listen(async (request, response) => {
    const { status, headers } = JSON.parse(await text(request)).data;
    if (status) response.writeHead(status, headers).end('{"code": "own", "detail": "Not today"}');
    else request.socket.destroy();
  });
  const { app, undone, waitMs } = await calling(url);
  const dated = { date: 'Mon, 01 Jan 2001 10:00:00 GMT', 'retry-after': 'Mon, 01 Jan 2001 10:05:00 GMT' };
  const backoff = expect.toSatisfy((ms) => ms >= 750 && ms <= 1000);
  const cases = [
    [{ status: 422 }, undefined, false],
    [{ status: 410 }, undefined, false],
    [{ status: 429, headers: { 'retry-after': '120' } }, 2 * minute, false],
    [{ status: 429, headers: { 'retry-after': '2.5' } }, 2500, false],
    [{ status: 429, headers: { 'retry-after': '16.1' } }, 16_100, false],
    [{ status: 429, headers: { 'retry-after': '0.01' } }, 1000, false],
    [{ status: 429, headers: { 'retry-after': '999999999' } }, day, false],
    ...['soon', 'in 5', '5, 5', '-5', '0', '', 'Sun, 31 Dec 2000 10:00:00 GMT'].map((asked) => [
      { status: 429, headers: { 'retry-after': asked } },
      backoff,
      false,
    ]),
    [{ status: 401 }, backoff, false],
    [{ status: 503, headers: dated }, 5 * minute, true],
    [{ status: 500 }, backoff, true],
    [{ status: 307, headers: { location: url } }, backoff, true],
    [{}, backoff, true],
  ];
  for (const [answer, expectedMs, isUndone] of cases) {
    const runId = await app.started('flow', answer);
    expect(await waitMs(runId), JSON.stringify(answer)).toEqual(expectedMs);
    await app.advance(day);
    const { cause } = await failureOf(app.runs.result(runId));
    if (answer.status)
      expect(cause.cause).toMatchObject({
        code: 'own',
        message: `The service answered ${answer.status}: Not today`,
      });
    expect(undone.splice(0), JSON.stringify(answer)).toEqual(isUndone ? [answer] : []);
  }
});

test('only a service that asks for a later try is waited for without using up attempts', async () => {
  const url = await listen(async (request, response) => {
    const { status, headers } = JSON.parse(await text(request)).data;
    if (status) response.writeHead(status, headers).end();
    else request.socket.destroy();
  });
  const { app } = await calling(url, { secret }, {});
  for (const [answer, failures] of [
    [{ status: 429 }, 0],
    [{ status: 503, headers: { 'retry-after': '30' } }, 0],
    [{ status: 503 }, 1],
    [{ status: 401 }, 1],
    [{}, 1],
  ]) {
    const runId = await app.started('flow', answer);
    const rows = await app.sql('select failures from batonflow.outbox where run_id = $1', [runId]);
    expect(rows, JSON.stringify(answer)).toEqual([{ failures }]);
  }
});

test('a body that is not JSON is the result as text, whatever type it claims', async () => {
  const url = await listen(async (request, response) => {
    const { type, body } = JSON.parse(await text(request)).data;
    response.setHeader('content-type', type).end(body);
  });
  const { app } = await calling(url);
  for (const [type, body, result] of [
    ['text/plain', 'OK', 'OK'],
    ['application/json', 'Größe {', 'Größe {'],
    ['text/plain', '{"a": 1}', { a: 1 }],
    ['application/json', '{"id": 1234567890123456789}', { id: 1234567890123456789n }],
    ['application/json', '', undefined],
  ]) {
    const run = await app.runs.get(await app.started('flow', { type, body }));
    expect([run.status, run.result]).toEqual(['completed', result]);
  }
});

test('a service that was never reached has nothing to undo', async () => {
  const { app, undone } = await calling(`http://127.0.0.1:${await freePort()}/`);
  const runId = await app.started('flow');
  await app.advance(hour);
  expect([(await failureOf(app.runs.result(runId))).cause.cause.code, undone]).toEqual(['ECONNREFUSED', []]);
});

function receiver() {
  const errors = [];
  const behaviours = {
    ok: ({ tenant, actor, idempotencyKey, headers }) => [
      tenant,
      actor.onBehalfOf,
      idempotencyKey,
      headers['x-note'],
    ],
    refuse: () => Promise.reject(new PermanentError('Discontinued', { code: 'gone' })),
    later: () => Promise.reject(new RetryAfterError('Counting', '10 minutes')),
    crash: () => Promise.reject(new Error('The secret table is missing')),
  };
  const stock = defineService('stock', {
    check: {
      formerIds: ['store.check'],
      payload: z.enum(Object.keys(behaviours)),
      handle: (kind, delivery) => behaviours[kind](delivery),
    },
  });
  return {
    errors,
    handler: webhookHandler({
      secret: [otherSecret, secret],
      services: [stock],
      logger: { error: ({ err }) => errors.push(err.message) },
    }),
  };
}

test('a handler behind webhookHandler acts as it would in the same process', async () => {
  const { handler, errors } = receiver();
  const { app, waitMs } = await calling(
    await listen(getRequestListener(handler, { overrideGlobalObjects: false })),
  );
  const runId = await app.started('flow', 'ok');
  expect(await app.runs.result(runId)).toEqual(['acme', 'erin', `${runId}:1`, 'größe']);
  expect((await failureOf(app.resultOf('flow', 'refuse'))).cause.cause.code).toBe('gone');
  expect((await failureOf(app.resultOf('flow', 'unknown'))).cause.cause.code).toBe('invalid_payload');
  expect(await waitMs(await app.started('flow', 'later'))).toBe(10 * minute);
  await app.started('flow', 'crash');
  expect([errors, JSON.stringify(app.logs).includes('secret table')]).toEqual([
    ['The secret table is missing'],
    false,
  ]);
});

test('a call waits for a far end that does not have its operation yet', async () => {
  let handler = webhookHandler({ secret, services: [], logger: console });
  const { app } = await calling(
    await listen(getRequestListener((request) => handler(request), { overrideGlobalObjects: false })),
  );
  const runId = await app.started('flow', 'ok');
  handler = receiver().handler;
  await app.advance(minute);
  expect(await app.runs.result(runId)).toContain('acme');
});

pureTest('webhookHandler refuses what is unsigned, changed, old or for another operation', async () => {
  const { handler } = receiver();
  const now = Math.floor(Date.now() / 1000);
  const message = (type) => JSON.stringify({ type, tenant: 'acme', data: 'ok' });
  const statusOf = async ({ body = message('stock.check'), signed = body, bytes = key, timestamp = now }) => {
    const headers = {
      'webhook-id': 'm1',
      'webhook-timestamp': timestamp,
      'webhook-signature': signatureOf(bytes, 'm1', timestamp, signed),
    };
    return (await handler(new Request('http://localhost/', { method: 'POST', body, headers }))).status;
  };
  expect(await statusOf({})).toBe(200);
  expect(await statusOf({ body: message('store.check') })).toBe(200);
  for (const forgery of [{ bytes: Buffer.from('wrong') }, { signed: 'other' }, { timestamp: now - 3600 }])
    expect(await statusOf(forgery)).toBe(401);
  expect(await statusOf({ body: message('workflow.signals.post') })).toBe(404);
  expect(() => httpDestination({ url: 'http://127.0.0.1/', secret: 'short' })).toThrow(/secret/);
  expect(() => httpDestination({ url: 'ftp://127.0.0.1/', secret })).toThrow(/url/);
});
