import { once } from 'node:events';
import { mkdirSync, readFileSync, renameSync, symlinkSync, writeFileSync } from 'node:fs';
import { get } from 'node:http';
import { join } from 'node:path';
import { expect, inject, test } from 'vitest';
import { codeBlocksOf } from './manual/markdown.ts';
import { cli, exampleConfig, listening, projectRoot, startDev, startProcess } from './support/processes.ts';
import { queryOnce } from './support/query.ts';
import { emptyDatabase, emptyDataDir, scratchDirectory } from './support/storage.ts';

test('batonflow dev serves loopback only, refuses foreign hosts and origins, and stops cleanly', async () => {
  const dataDir = emptyDataDir({ migrated: true });
  const dev = await startDev({ dataDir });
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
  const withoutUser = async (path, headers) => (await fetch(dev.url + path, { headers })).status;
  expect(
    await Promise.all(['/v1/docs', '/v1/openapi.json', '/v1/tasks'].map((path) => withoutUser(path))),
  ).toEqual([200, 200, 401]);
  const keys = [cli, 'keys', 'create', 'shop', '--tenant', 'acme', '--right', 'runs:start', '--json'];
  const created = await startProcess(process.execPath, [...keys, '-c', exampleConfig, '--data-dir', dataDir])
    .exited;
  expect(
    await withoutUser('/v1/me', { authorization: `Bearer ${/"secret": ?"(.*?)"/.exec(created.output)[1]}` }),
  ).toBe(200);
  expect(await statusOf('/assets/..%2F..%2Findex.js')).toBe(404);

  const rival = startProcess(process.execPath, [
    cli,
    'dev',
    '-c',
    exampleConfig,
    '-p',
    port,
    '--data-dir',
    emptyDataDir({ migrated: true }),
  ]);
  expect(await rival.exited).toEqual({
    code: 4,
    output: `Port ${port} is in use. Choose another with --port or $PORT.\n`,
  });
  expect((await dev.kill('SIGTERM')).code).toBe(0);
});

const batonflow = (parameters, options) => startProcess(process.execPath, [cli, ...parameters], options);

/** A folder in which only the package has been installed. */
function newProject() {
  const cwd = scratchDirectory();
  mkdirSync(join(cwd, 'node_modules'));
  symlinkSync(projectRoot, join(cwd, 'node_modules/batonflow'));
  for (const name of ['zod', 'jiti'])
    symlinkSync(`${projectRoot}node_modules/${name}`, join(cwd, 'node_modules', name));
  writeFileSync(join(cwd, 'package.json'), '{ "dependencies": { "batonflow": "file:batonflow.tgz" } }');
  return cwd;
}

test('a new project runs, reloads on save, survives a syntax error, and leaves no process behind', async () => {
  const cwd = newProject();
  const made = await batonflow(['init'], { cwd }).exited;
  expect(made).toEqual({ code: 0, output: expect.stringMatching(/Next:\n {2}npx batonflow dev/) });
  const dataDir = emptyDataDir({ migrated: true });
  const dev = await listening(batonflow(['dev', '-p', '0', '--data-dir', dataDir], { cwd }));
  const input = { purpose: 'Taxi', amount: 20 };
  const { runId } = (await dev.request('acme/erin', '/runs', { workflow: 'expense', input })).body;

  const file = join(cwd, 'expense.ts');
  const source = readFileSync(file, 'utf8');
  writeFileSync(file, `const = ;\n${source}`);
  await dev.printed(/\nexpense\.ts:1:7 does not compile: .*\nWaiting for the next save\.\n$/);
  // By rename, as many editors save, and with an import that Node loads itself.
  writeFileSync(join(cwd, 'words.js'), 'export const paid = "Settled";');
  writeFileSync(`${file}~`, `import { paid } from './words.js';\n${source.replace("'Paid'", 'paid')}`);
  renameSync(`${file}~`, file);
  await dev.printed(/Reloaded\.\n$/);
  writeFileSync(join(cwd, 'words.js'), 'export const paid = "Reimbursed";');
  await dev.printed(/words\.js has changed\.\nReloaded\.\n$/);

  const { taskId } = await dev.firstTaskOf('acme/ann');
  await dev.request('acme/ann', `/tasks/${taskId}/complete`, { formData: { approved: true } });
  await expect
    .poll(async () => (await dev.request('acme/erin', `/runs/${runId}`)).body.state)
    .toBe('Reimbursed');

  // Its output closes only when the engine's process has gone too.
  process.kill(dev.pid, 'SIGKILL');
  const { output } = await dev.exited;
  expect(output).toMatch(/\nPaying 20 with the key [^\s]{16,}\n/);
  expect(output).not.toContain(' debug ');
  await expect(fetch(dev.url)).rejects.toThrow();
});

test("a new project's tests pass, with the tutorial's change and its test", async () => {
  const cwd = newProject();
  await batonflow(['init'], { cwd }).exited;
  const edit = (name, change) =>
    writeFileSync(join(cwd, name), change(readFileSync(join(cwd, name), 'utf8')));
  const [[diff], [sample]] = ['diff', 'js'].map((language) =>
    codeBlocksOf(`${projectRoot}docs/start/tutorial.md`, language),
  );
  const [before, after] = [diff.replace(/^\+.*\n/gm, ''), diff].map((text) => text.replace(/^./gm, ''));
  edit('expense.ts', (source) => source.replace(before, () => after));
  edit('expense.test.ts', (source) => source + sample);
  const parameters = ['--import=jiti/register', '--test', '--test-reporter=tap', 'expense.test.ts'];
  expect(await startProcess(process.execPath, parameters, { cwd }).exited).toMatchObject({
    code: 0,
    output: expect.stringContaining('# pass 3'),
  });
});

test('a misspelt flag gets one line with a suggestion', async () => {
  expect(await batonflow(['serve', '--prot', '1']).exited).toEqual({
    code: 2,
    output: "error: unknown option '--prot' (Did you mean --port?)\n",
  });
});

const draining = `
import { once } from 'node:events';
import { defineWorkflow } from 'batonflow';

const untilSignal = once(process, 'SIGTERM');
const oneStep = (id, work) =>
  defineWorkflow({ id, version: 1, startableBy: 'anyone', actions: { work }, run: (context) => context.actions.work() });
const busy = (name, until) => async () => {
  if (process.argv.includes('worker')) return 'second';
  console.log(name, 'is busy');
  await until;
  return 'first';
};

export default {
  lease: '1 hour',
  workflows: [oneStep('quick', busy('quick', untilSignal)), oneStep('stuck', busy('stuck', new Promise(() => {})))],
  http: {
    async authenticate(request) {
      if (request.url.endsWith('/me')) await busy('request', untilSignal)();
      return { tenant: 'acme', userId: 'ann', rights: ['runs:start'] };
    },
  },
};`;

test.skipIf(!inject('serverUrl'))(
  'on SIGTERM serve drains, and a worker takes over what it hands back',
  async () => {
    const cwd = newProject();
    writeFileSync(join(cwd, 'batonflow.config.ts'), draining);
    const database = await emptyDatabase();
    const start = async (...parameters) => {
      const child = batonflow([...parameters, '--monitor-port', '0'], {
        cwd,
        env: { DATABASE_URL: database },
      });
      return { ...child, ...JSON.parse((await child.printed(/^.*"Ready".*$/m))[0]) };
    };
    // All that is checked while it drains must fit into the grace, on a busy machine too.
    const serve = await start('serve', '--port', '0', '--grace', '8s');
    for (const workflow of ['quick', 'stuck']) {
      const post = { method: 'POST', headers: { 'content-type': 'application/json' } };
      await fetch(`${serve.url}/v1/runs`, { ...post, body: JSON.stringify({ workflow }) });
      await serve.printed(new RegExp(`${workflow} is busy`));
    }
    const changes = await fetch(`${serve.url}/v1/changes`);
    const stream = changes.body.pipeThrough(new TextDecoderStream()).getReader();
    // The headers come before the first event, which a server that is stopping need not send.
    expect((await stream.read()).value).toContain('event: changes');
    const underWay = fetch(`${serve.url}/v1/me`);
    await serve.printed(/request is busy/);
    expect((await fetch(`${serve.url}/metrics`)).status).toBe(404);

    serve.kill('SIGTERM');
    expect((await underWay).status).toBe(200);
    while (!(await stream.read()).done);
    expect((await fetch(`${serve.monitorUrl}/readyz`)).status).toBe(503);
    await expect(once(get(serve.url, { agent: false }), 'response')).rejects.toThrow(/ECONNREFUSED/);
    expect(await serve.exited).toEqual({ code: 0, output: expect.stringMatching(/"msg":"Stopped"\}\n$/) });
    expect(await queryOnce(database, 'select lease_token from batonflow.outbox')).toEqual([
      { lease_token: null },
    ]);

    const worker = await start('worker');
    expect(worker.url).toBeUndefined();
    await expect
      .poll(() => queryOnce(database, 'select status from batonflow.runs'))
      .toEqual([{ status: 'completed' }, { status: 'completed' }]);
    expect((await worker.kill('SIGINT')).code).toBe(0);
  },
);
