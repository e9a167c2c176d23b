import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { get } from 'node:http';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { cli, exampleConfig, startDev, startProcess } from './support/processes.ts';
import { emptyDataDir, scratchDirectory } from './support/storage.ts';

test('batonflow dev serves loopback only, refuses foreign hosts and origins, and stops cleanly', async () => {
  const dev = await startDev({ dataDir: emptyDataDir() });
  const { host, port } = new URL(dev.url);
  const statusOf = async (path, headers) => {
    const [response] = await once(
      get(`${dev.url}${path}`, { headers: { 'x-demo-user': 'acme/ann', ...headers } }),
      'response',
    );
    return response.resume().statusCode;
  };

  expect(host).toBe(`127.0.0.1:${port}`);
  for (const path of ['/', '/settings.json', '/v1/tasks']) {
    expect(await statusOf(path, { origin: dev.url })).toBe(200);
    expect(await statusOf(path, { host: `localhost:${port}` })).toBe(200);
    expect(await statusOf(path, { host: `rebound.example:${port}` })).toBe(403);
    expect(await statusOf(path, { host: `localhost.example:${port}` })).toBe(403);
    for (const origin of ['https://other.example', 'http://127.0.0.1:1', 'null'])
      expect(await statusOf(path, { origin })).toBe(403);
  }
  expect(await statusOf('/v1/tasks', { 'x-demo-user': 'acme/nobody' })).toBe(401);
  expect(await statusOf('/assets/..%2F..%2Findex.js')).toBe(404);

  const rival = startProcess(process.execPath, [
    cli,
    'dev',
    '-c',
    exampleConfig,
    '-p',
    port,
    '--data-dir',
    emptyDataDir(),
  ]);
  expect(await rival.exited).toEqual({
    code: 2,
    output: `Port ${port} is in use. Choose another with --port or $PORT.\n`,
  });
  expect((await dev.kill('SIGTERM')).code).toBe(0);
});

test.each([
  [undefined, /^There is no configuration at .*batonflow\.config\.ts/],
  ['export const config = {};', /has no default export/],
  [
    '\uFEFFexport default {\r\n  workflow: [] as string[],\r\n};\r\n',
    /^The configuration is not valid: .*"workflow"/,
  ],
  ['export default { demoUsers: [{ tenant: "acme" }] };', /^The list demoUsers is not valid: \[0\]\.userId/],
])('a wrong configuration gets one line and a failing exit: %j', async (source, message) => {
  const cwd = scratchDirectory();
  if (source) writeFileSync(join(cwd, 'batonflow.config.ts'), source);
  const { code, output } = await startProcess(process.execPath, [cli, 'dev'], { cwd }).exited;
  expect([code, output.trim().split('\n')]).toEqual([2, [expect.stringMatching(message)]]);
});
