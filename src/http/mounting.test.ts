import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { serve } from '@hono/node-server';
import { createClient } from 'batonflow/client';
import { expect, onTestFinished } from 'vitest';
import { createExpressApp } from '../../examples/recipes/express.ts';
import { createFastifyApp } from '../../examples/recipes/fastify.ts';
import { createHonoApp } from '../../examples/recipes/hono.ts';
import { failureOf, serverTest } from '../../test/support/app.ts';
import { startInbox } from '../../test/support/inbox.ts';

const address = { host: '127.0.0.1', port: 0 };
const listening = (server) => once(server, 'listening').then(() => server);

/** Each host also has a route of its own, which parses JSON. */
const hosts = {
  Express(...given) {
    const app = createExpressApp(...given).post('/echo', (request, response) => response.json(request.body));
    return listening(app.listen(address));
  },
  async Fastify(...given) {
    const app = createFastifyApp(...given).post('/echo', async (request) => request.body);
    await app.listen(address);
    return app.server;
  },
  Hono(...given) {
    const app = createHonoApp(...given).post('/echo', async (context) =>
      context.json(await context.req.json()),
    );
    return listening(serve({ fetch: app.fetch, hostname: address.host, port: 0 }));
  },
};

const ann = { tenant: 'acme', userId: 'ann', roles: ['manager'], rights: ['tasks:work', 'runs:start'] };
const jsonSchema = { type: 'object', properties: { receipt: { type: 'string', format: 'attachment' } } };

serverTest.each(Object.keys(hosts))('%s serves the API and the page under a prefix', async (host) => {
  const app = await startInbox({ forms: [{ name: 'approval', jsonSchema }] });
  const server = await hosts[host](app.engine, { authenticate: () => ann });
  onTestFinished(() => void server.close().closeAllConnections());
  const origin = `http://127.0.0.1:${server.address().port}`;
  const client = createClient({ baseUrl: `${origin}/work` });

  const headers = { 'content-type': 'application/json' };
  const echo = await fetch(`${origin}/echo`, { method: 'POST', headers, body: '{ "a": 1 }' });
  expect(await echo.json()).toEqual({ a: 1 });

  const [batches, leave] = [[], new AbortController()];
  const watching = client.watchChanges((batch) => batches.push(batch), leave.signal).catch(() => {});
  await expect.poll(() => batches[0]).toMatchObject({ reload: true });
  const { runId } = await client.runs.start('ask', { title: 'Größe' });
  await expect.poll(() => batches.flatMap(({ tasks = [] }) => tasks)).not.toEqual([]);
  leave.abort();
  await watching;

  const [{ taskId, title }] = (await client.tasks.list()).items;
  expect(title).toBe('Größe');
  // Larger than Express and Fastify let a body be.
  const bytes = Buffer.concat([Buffer.from('%PDF'), randomBytes(1_200_000)]);
  const body = new Blob([bytes], { type: 'application/pdf' });
  const { reference } = await client.attachments.upload(taskId, { field: 'receipt', name: 'a.pdf', body });
  expect(bytes.equals(Buffer.from(await (await client.attachments.download(reference)).arrayBuffer()))).toBe(
    true,
  );
  await client.tasks.complete(taskId, { receipt: reference });
  expect(await client.runs.result(runId)).toMatchObject({ data: { receipt: reference } });
  expect(await failureOf(client.tasks.claim(taskId))).toMatchObject({ status: 409, code: 'task_closed' });

  for (const [path, offer, encoding] of [
    ['/work', 'gzip', 'gzip'],
    ['/work', 'gzip, deflate, br', 'br'],
    ['/work', 'br;q=0, gzip', 'gzip'],
    ['/work/', 'identity', null],
  ]) {
    const page = await fetch(origin + path, { redirect: 'error' });
    const [, script] = /src="([^"]+\/inbox-[^"]+\.js)"/.exec(await page.text());
    const asset = await fetch(new URL(script, page.url), { headers: { 'accept-encoding': offer } });
    expect([asset.status, asset.headers.get('content-type'), asset.headers.get('content-encoding')]).toEqual([
      200,
      expect.stringMatching(/javascript/),
      encoding,
    ]);
    expect(await asset.text()).toContain('settings.json');
  }
});
