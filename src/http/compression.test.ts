import { gunzipSync } from 'node:zlib';
import { createHandler } from 'batonflow/http';
import { expect } from 'vitest';
import { serverTest } from '../../test/support/app.ts';
import { startInbox } from '../../test/support/inbox.ts';

serverTest('only a long read by a page of the same origin is compressed', async () => {
  const app = await startInbox();
  const { taskId } = await app.ask();
  const handler = createHandler(app.engine, {
    authenticate: () => ({ tenant: 'acme', userId: 'ann', roles: ['manager'], rights: ['tasks:work'] }),
  });
  const usual = {
    'accept-encoding': 'gzip',
    'sec-fetch-site': 'same-origin',
    'content-type': 'application/json',
  };
  const send = (path, headers, init) =>
    handler(new Request(`http://127.0.0.1/v1${path}`, { ...init, headers: { ...usual, ...headers } }));
  const comments = `/tasks/${taskId}/comments`;

  const text = 'Lunch.'.repeat(700);
  const written = await send(comments, {}, { method: 'POST', body: JSON.stringify({ text }) });
  expect(await written.json()).toMatchObject({ text });

  const compressed = await send(comments);
  expect(compressed.headers.get('content-encoding')).toBe('gzip');
  const json = String(gunzipSync(await compressed.arrayBuffer()));
  for (const headers of [
    { 'sec-fetch-site': 'cross-site' },
    { 'sec-fetch-site': 'same-site' },
    { 'sec-fetch-site': '' },
    { 'accept-encoding': 'gzip;q=0' },
  ])
    expect(await (await send(comments, headers)).text()).toBe(json);
  for (let count = 0; count < 27; count++)
    await app.tasksOf('ann', 'manager').comment(taskId, 'x'.repeat(10_000));
  expect((await (await send(comments)).json()).items).toHaveLength(28);
  expect(await (await send('/me')).json()).toMatchObject({ userId: 'ann' });
});
