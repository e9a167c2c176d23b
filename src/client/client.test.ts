import { once } from 'node:events';
import { serve } from '@hono/node-server';
import { defineWorkflow } from 'batonflow';
import { ApiError, createClient, eachItem, eachPage } from 'batonflow/client';
import { createHandler } from 'batonflow/http';
import { expect, onTestFinished } from 'vitest';
import { z } from 'zod';
import { failureOf, serverTest } from '../../test/support/app.ts';
import { device, vapidKeys } from '../../test/support/channels.ts';
import { startInbox, yes } from '../../test/support/inbox.ts';
import { rights } from '../core/identity.ts';

const order = defineWorkflow({
  id: 'order',
  version: 1,
  startableBy: 'anyone',
  input: z.object({ amount: z.number() }),
  signals: { paid: true },
  async run({ events, input }) {
    await events.waitFor('paid');
    return input.amount;
  },
});

async function serveApi(options) {
  const app = await startInbox({ workflows: [order], ...options });
  const ann = { tenant: 'acme', userId: 'ann', roles: ['manager'], rights };
  const authenticate = ({ headers }) => (headers.get('authorization') === 'Bearer secret' ? ann : null);
  const server = serve({
    fetch: createHandler(app.engine, { authenticate, apiKeys: true }),
    hostname: '127.0.0.1',
    port: 0,
  });
  onTestFinished(() => void server.close().closeAllConnections());
  await once(server, 'listening');
  const baseUrl = `http://127.0.0.1:${server.address().port}`;
  return { app, baseUrl, client: createClient({ baseUrl, token: 'secret\n' }) };
}

serverTest('the client signs in, starts, signals, pages, waits and reports refusals', async () => {
  const { baseUrl, client } = await serveApi();
  const { runs } = client;
  expect(await createClient({ baseUrl, token: async () => 'secret' }).me()).toMatchObject({ userId: 'ann' });
  expect(await failureOf(createClient({ baseUrl }).me())).toMatchObject({
    status: 401,
    code: 'unauthenticated',
  });
  const refusal = await failureOf(runs.start('order', { amount: 'many' }));
  expect(refusal).toBeInstanceOf(ApiError);
  expect(refusal).toMatchObject({ status: 422, code: 'invalid_input', issues: [{ path: 'amount' }] });

  const { runId } = await runs.start('order', { amount: 1 }, { key: 'a' });
  const leave = new AbortController();
  const [left, result] = [runs.result(runId, { signal: leave.signal }), runs.result(runId)];
  leave.abort('enough');
  expect(await failureOf(left)).toBe('enough');
  await runs.signalByKey({ workflow: 'order', key: 'a' }, 'paid');
  expect(await result).toBe(1);
  const second = await runs.signalByKey({ workflow: 'order', key: 'b' }, 'paid', null, {
    start: { input: { amount: 2 } },
  });
  expect(await runs.result(second.runId)).toBe(2);
  const third = await runs.start('order', { amount: 3 });
  await runs.repair(third.runId, 'terminate');
  expect(await failureOf(runs.result(third.runId))).toMatchObject({ code: 'run_terminated' });
  for (const repair of ['cancel', 'terminate', 'retry'])
    expect(await failureOf(runs[repair](second.runId, { reason: 'Too late' }))).toMatchObject({
      status: 409,
    });

  const [sizes, ids] = [[], []];
  for await (const { items } of eachPage((page) => runs.list({ ...page, limit: 2 })))
    sizes.push(items.length);
  const headers = { authorization: 'Bearer secret' };
  const workflows = async ({ cursor = '' }) =>
    (await fetch(`${baseUrl}/v1/workflows?limit=1&cursor=${cursor}`, { headers })).json();
  for await (const { id } of eachItem(workflows)) ids.push(id);
  expect([sizes, ids]).toEqual([
    [2, 1],
    ['ask', 'order'],
  ]);
  const stuck = eachPage(() => runs.list({ limit: 1 }));
  await stuck.next();
  await expect(stuck.next()).rejects.toThrow('Pass the cursor on');

  // Each would lead to another route, such as the list's.
  for (const id of ['', '.', '..'])
    expect(await failureOf(runs.get(id))).toMatchObject({ code: 'invalid_argument' });
});

serverTest("the client keeps a person's addresses, and tells a service who it is", async () => {
  const notifications = { inboxUrl: 'https://tasks.test/', push: vapidKeys(), webhook: true };
  const { app, baseUrl, client } = await serveApi({ notifications });
  const own = client.notifications;
  const url = 'https://hooks.test/ann';
  expect(await own.getChannels()).toMatchObject({ pushPublicKey: notifications.push.publicKey });
  expect(await own.setWebhook({ url })).toEqual({ url, secret: expect.stringMatching(/^whsec_/) });
  expect(await own.getWebhook()).toEqual({ url });
  const { subscriptionId } = await own.addPushSubscription(device(url).subscription);
  expect(await app.count('notification_addresses')).toBe(2);
  await own.removePushSubscription(subscriptionId);
  await own.removeWebhook();
  expect([await own.getWebhook(), await app.count('notification_addresses')]).toEqual([null, 0]);

  const key = { tenant: 'acme', rights: ['runs:start'] };
  const { secret } = await app.engine.apiKeys.create({ ...key, name: 'erp' });
  const service = createClient({ baseUrl, token: secret, headers: { Authorization: 'Basic old' } });
  expect(await service.meAsService()).toEqual({
    ...key,
    serviceId: 'erp',
    roles: [],
    hasDirectory: expect.any(Boolean),
  });
  expect(await failureOf(service.notifications.getWebhook())).toMatchObject({ status: 403 });
});

serverTest('an Idempotency-Key, quoted or bare, makes each write happen once', async () => {
  const { app, baseUrl, client } = await serveApi();
  const post = async (path, body, key) => {
    const headers = {
      authorization: 'Bearer secret',
      'content-type': 'application/json',
      'idempotency-key': key,
    };
    const response = await fetch(`${baseUrl}/v1${path}`, {
      method: 'POST',
      headers,
      body: JSON.stringify(body),
    });
    return { ...(await response.json()), status: response.status };
  };
  const { runId } = await client.runs.start('order', { amount: 1 });
  await client.runs.start('order', { amount: 1 }, { key: 'a' });
  const [one, two] = [await app.ask(), await app.ask()];
  const writes = [
    [201, '/runs', (idempotencyKey) => ({ workflow: 'order', input: { amount: 1 }, idempotencyKey })],
    [202, `/runs/${runId}/signals`, (dedupKey) => ({ name: 'paid', dedupKey })],
    [202, '/runs/signals', (dedupKey) => ({ workflow: 'order', key: 'a', name: 'paid', dedupKey })],
    [201, `/tasks/${one.taskId}/comments`, (idempotencyKey) => ({ text: 'Hi', idempotencyKey })],
    [200, `/tasks/${one.taskId}/complete`, (idempotencyKey) => ({ formData: yes, idempotencyKey })],
    [
      200,
      '/tasks/bulk/complete',
      (idempotencyKey) => ({ answers: [{ taskId: two.taskId, formData: yes, idempotencyKey }] }),
    ],
  ];
  const isRepeat = (answer) => (answer.results?.[0].result ?? answer).duplicate;
  for (const [status, path, bodyWith] of writes) {
    for (const [inBody, header] of [
      ['other', 'k'],
      [undefined, '""'],
      [undefined, '"k'],
    ])
      expect(await post(path, bodyWith(inBody), header)).toMatchObject({
        status: 400,
        detail: expect.stringContaining('Idempotency-Key'),
      });
    const first = await post(path, bodyWith(), 'k"1');
    const repeats = [await post(path, bodyWith(), '"k\\"1"'), await post(path, bodyWith('k"1'), 'k"1')];
    expect([path, first.status, ...[first, ...repeats].map(isRepeat)]).toEqual([
      path,
      status,
      false,
      true,
      true,
    ]);
  }
});
