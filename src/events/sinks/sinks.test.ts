import { once } from 'node:events';
import { mkdtempSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { createClient } from '@redis/client';
import { Webhook } from 'standardwebhooks';
import { expect, inject, onTestFinished } from 'vitest';
import { minute, serverTest, startApp } from '../../../test/support/app.ts';
import { freePort } from '../../../test/support/cluster.ts';
import { numbersOf, stepping } from '../../../test/support/events.ts';
import { startProcess } from '../../../test/support/processes.ts';

const { redis: redisServer } = inject('programs');

serverTest('Redis is killed midway: no run waits, and no event is lost or overtaken', async ({ skip }) => {
  skip(!redisServer, 'redis-server is not installed');
  const port = await freePort();
  const url = `redis://127.0.0.1:${port}`;
  const directory = mkdtempSync(join(inject('scratch'), 'redis-'));
  const startRedis = async () => {
    const durable = ['--dir', directory, '--appendonly', 'yes', '--save', ''];
    const server = startProcess(redisServer, ['--bind', '127.0.0.1', '--port', String(port), ...durable]);
    await server.printed(/Ready to accept connections/);
    return server;
  };
  const server = await startRedis();
  let killing = Promise.resolve();
  let seen = 0;
  const killer = () => {
    if (++seen === 40) killing = server.kill();
  };
  const app = await startApp({
    workflows: [stepping],
    events: {
      bus: { redis: { url } },
      recent: { redis: { url, stream: 'recent', maxLength: 1 } },
      killer: { handle: killer },
    },
  });
  const finish = (count) =>
    Promise.all(
      Array.from({ length: count }, async () => {
        const { runId } = await app.runs.start('steps');
        expect(await app.runs.result(runId)).toBe('done');
        return runId;
      }),
    );
  const runIds = await finish(1);
  await app.idle();
  runIds.push(...(await finish(20)));
  await app.idle();
  await killing;
  runIds.push(...(await finish(5)));
  await app.idle();
  expect(await app.count('outbox')).toBeGreaterThanOrEqual(40);
  expect(seen).toBe(130);

  await startRedis();
  await app.advance(minute);
  await app.idle();
  const client = await createClient({ url }).connect();
  onTestFinished(() => client.destroy());
  const entries = await client.xRange('batonflow:events', '-', '+');
  const events = entries.map(({ message }) => JSON.parse(message.event));
  for (const runId of runIds) expect([...new Set(numbersOf(events, runId))]).toEqual([1, 2, 3, 4, 5]);
  expect(entries[0].message).toMatchObject({ type: 'batonflow.run.started', tenant: 'acme' });
  expect(await client.xLen('recent')).toBeLessThan(100);
  expect(await app.count('outbox')).toBe(0);
});

serverTest('a webhook is signed with each secret, and gets a refused event again when it asks', async () => {
  const secret = ['a', 'b'].map((letter) => `whsec_${Buffer.alloc(32, letter).toString('base64')}`);
  const requests = [];
  const statuses = [204, 400, 302, 429];
  const server = createServer(async (request, response) => {
    requests.push({ headers: request.headers, body: await text(request) });
    const status = statuses.shift() ?? 200;
    response.writeHead(status, status === 429 ? { 'retry-after': '90' } : { location: '/elsewhere' }).end();
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  onTestFinished(() => void server.close().closeAllConnections());
  const webhook = { url: `http://127.0.0.1:${server.address().port}/events`, secret };
  const app = await startApp({ workflows: [stepping], events: { crm: { webhook } } });
  const runId = await app.started('steps');
  for (const expected of [2, 3, 4, 4]) {
    expect(requests).toHaveLength(expected);
    await app.advance(minute);
    await app.idle();
  }
  for (const each of secret) {
    const events = requests.map(({ body, headers }) => new Webhook(each).verify(body, headers));
    expect(numbersOf(events, runId)).toEqual([1, 2, 1, 1, 1, 2, 3, 4, 5]);
  }
  expect(requests[0].headers).toMatchObject({
    'content-type': 'application/cloudevents+json; charset=utf-8',
    'webhook-id': `${runId}-1`,
  });
});
