import { execFileSync } from 'node:child_process';
import {
  cpSync,
  existsSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  renameSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { dirname, join } from 'node:path';
import { beforeAll, expect, inject, test } from 'vitest';
import { codeBlocksOf, pagesIn } from './manual/markdown.ts';
import { follow, openPage, press, see } from './support/browser.ts';
import { freePort } from './support/cluster.ts';
import { listening, projectRoot, startProcess } from './support/processes.ts';
import { emptyDatabase, emptyDataDir, scratchDirectory } from './support/storage.ts';

const consumer = mkdtempSync(join(inject('scratch'), 'consumer-'));
const installed = join(consumer, 'node_modules/batonflow');
const readJson = (path) => JSON.parse(readFileSync(path, 'utf8'));

/** Installs the packed package outside the checkout, with its production dependencies only and no network. */
beforeAll(() => {
  const pack = ['pack', '--ignore-scripts', '--silent', '--pack-destination', consumer];
  const tarball = execFileSync('npm', pack, { cwd: projectRoot, encoding: 'utf8' }).trim();
  mkdirSync(installed, { recursive: true });
  execFileSync('tar', ['-xzf', tarball, '-C', installed, '--strip-components=1'], { cwd: consumer });
  for (const [path, { dev }] of Object.entries(readJson(`${projectRoot}package-lock.json`).packages)) {
    if (path && !dev && existsSync(projectRoot + path))
      cpSync(projectRoot + path, join(consumer, path), { recursive: true });
  }
  writeFileSync(join(consumer, 'package.json'), '{ "type": "module" }');
}, 180_000);

/** A page's TypeScript samples, which together make one module. */
const samplesOf = (page, language = 'ts') => codeBlocksOf(join(installed, page), language).join('\n');

/** Adds what a host with React has installed by itself. */
function installReact() {
  for (const name of ['react', 'react-dom', 'scheduler', '@types/react', 'csstype'])
    cpSync(`${projectRoot}node_modules/${name}`, join(consumer, 'node_modules', name), { recursive: true });
}

/** Only the recipes get the libraries that they are about. */
function addRecipes(directory) {
  cpSync(join(installed, 'examples/recipes'), directory, { recursive: true });
  for (const name of ['express', '@types/express', 'fastify', 'drizzle-orm', 'kysely', 'knex']) {
    const link = join(directory, 'node_modules', name);
    mkdirSync(dirname(link), { recursive: true });
    symlinkSync(`${projectRoot}node_modules/${name}`, link);
  }
}

/** Runs a module in the consumer, and returns what it printed and the files that were loaded for it. */
async function runWatched(name, source) {
  const log = join(consumer, `${name}.log`);
  const write = (file, text) => writeFileSync(join(consumer, file), text);
  const append = `import { appendFileSync } from 'node:fs';
    const note = (file) => appendFileSync(${JSON.stringify(log)}, file + '\\n');`;
  write(`${name}.js`, source);
  write(
    'hooks.js',
    `${append}
    export const load = (url, context, next) => (note(url), next(url, context));`,
  );
  write(
    'watch.js',
    `${append}
    import { createRequire, register } from 'node:module';
    register('./hooks.js', import.meta.url);
    process.on('exit', () => Object.keys(createRequire(import.meta.url).cache).forEach(note));`,
  );
  const parameters = ['--no-deprecation', '--import=./watch.js', `${name}.js`];
  const ending = await startProcess(process.execPath, parameters, {
    cwd: consumer,
    env: { NODE_OPTIONS: '' },
  }).exited;
  return { ending, loaded: readFileSync(log, 'utf8').trim().split('\n') };
}

test('the installed package serves the example and its inbox', async () => {
  const bin = join(installed, readJson(join(installed, 'package.json')).bin.batonflow);
  const config = 'node_modules/batonflow/examples/purchase-approval/batonflow.config.ts';
  const parameters = [bin, 'dev', '--config', config, '--port', '0', '--data-dir', emptyDataDir()];
  const dev = await listening(startProcess(process.execPath, parameters, { cwd: consumer }));

  const [, script] = /src="([^"]+\.js)"/.exec(await (await fetch(dev.url)).text());
  expect((await fetch(new URL(script, dev.url))).status).toBe(200);
  const { runId } = (
    await dev.request('acme/erin', '/runs', { workflow: 'purchase', input: { item: 'Desk', amount: 250 } })
  ).body;
  const { taskId } = await dev.firstTaskOf('acme/ann');
  await dev.request('acme/ann', `/tasks/${taskId}/complete`, { formData: { approved: true } });
  await expect
    .poll(async () => (await dev.request('acme/erin', `/runs/${runId}`)).body.state)
    .toBe('Ordered');
});

test("the README's sample runs, and its process ends by itself", async () => {
  writeFileSync(join(consumer, 'readme.mts'), samplesOf('README.md'));
  const sample = startProcess(process.execPath, ['--import=jiti/register', 'readme.mts'], { cwd: consumer });
  expect(await sample.exited).toEqual({ code: 0, output: 'Refunded 120, approved by ann\n' });
});

test('running an engine loads no UI, mail, push, Redis or OpenID code', async () => {
  const { ending, loaded } = await runWatched(
    'engine',
    `import { createEngine, defineWorkflow } from 'batonflow';
    const double = defineWorkflow({ id: 'double', version: 1, run: async ({ input }) => input * 2 });
    const logger = { debug() {}, info() {}, warn() {}, error: console.error };
    const engine = await createEngine({ workflows: [double], logger, dataDir: ${JSON.stringify(emptyDataDir({ migrated: true }))} });
    await engine.start();
    const { runs } = engine.asSystem('acme');
    console.log(String(await runs.result((await runs.start('double', 21)).runId)));
    await engine.close();`,
  );
  expect(ending).toEqual({ code: 0, output: '42\n' });
  expect(loaded).toContainEqual(expect.stringContaining('/batonflow/dist/engine/create-engine.js'));
  const libraries =
    /node_modules\/(react|react-dom|@mantine|@?hono|nodemailer|web-push|@redis|openid-client|oauth4webapi)\//;
  const ours = /\/batonflow\/dist\/(ui|react|element|client)\//;
  expect(loaded.filter((file) => libraries.test(file) || ours.test(file))).toEqual([]);
});

test('the client loads nothing but itself', async () => {
  const { ending, loaded } = await runWatched(
    'client',
    `import { createClient } from 'batonflow/client';
    console.log(typeof createClient({ baseUrl: '/' }).runs.start);`,
  );
  expect(ending).toEqual({ code: 0, output: 'function\n' });
  expect(loaded.filter((file) => !file.includes('/batonflow/dist/client/'))).toEqual([
    expect.stringMatching(/\/client\.js$/),
  ]);
});

test('a server can render the React components, and import the element', async () => {
  installReact();
  writeFileSync(
    join(consumer, 'render.js'),
    `import 'batonflow/element';
    import { BatonflowProvider, TaskInbox } from 'batonflow/react';
    import { createElement } from 'react';
    import { renderToString } from 'react-dom/server';
    const inbox = createElement(TaskInbox, { className: 'ours' });
    console.log(renderToString(createElement(BatonflowProvider, { baseUrl: '/' }, 'Tasks', inbox)));`,
  );
  expect(await startProcess(process.execPath, ['render.js'], { cwd: consumer }).exited).toEqual({
    code: 0,
    output: 'Tasks<div class="ours"></div>\n',
  });
  const types = join(installed, 'dist/embedded-types');
  const imported = readdirSync(types).flatMap(
    (name) => readFileSync(join(types, name), 'utf8').match(/from '.*'/g) ?? [],
  );
  expect(new Set(imported)).toEqual(new Set(["from './options.ts'", "from 'react'"]));
});

test('where the lock addon has no build, the test kit works and the embedded database says what to do', async () => {
  writeFileSync(
    join(consumer, 'alpine.js'),
    `import fs from 'node:fs';
    // The addon's loader knows Alpine by this file.
    const { existsSync } = fs;
    fs.existsSync = (path) => path === '/etc/alpine-release' || existsSync(path);
    const { createEngine, defineWorkflow } = await import('batonflow');
    const { createTestEngine } = await import('batonflow/testing');
    const double = defineWorkflow({ id: 'double', version: 1, run: async ({ input }) => input * 2 });
    const engine = await createTestEngine({ workflows: [double] });
    const { runs } = engine.asSystem('acme');
    console.log(String(await runs.result((await runs.start('double', 21)).runId)));
    await engine.close();
    await createEngine({ dataDir: 'on-alpine' }).catch((error) => console.log(error.code, error.message));`,
  );
  expect(await startProcess(process.execPath, ['alpine.js'], { cwd: consumer }).exited).toEqual({
    code: 0,
    output: expect.stringMatching(/^42\ninvalid_configuration .*Alpine.*PostgreSQL server.*\n$/),
  });
  expect(existsSync(join(consumer, 'on-alpine'))).toBe(false);
});

test.each([['serve', '--port', '0'], ['worker']])('%s needs to be told its database', async (...command) => {
  const cwd = mkdtempSync(join(consumer, 'unnamed-'));
  writeFileSync(join(cwd, 'batonflow.config.ts'), 'export default { http: { apiKeys: true } };');
  const start = (...more) =>
    startProcess(
      process.execPath,
      [join(installed, 'dist/cli/main.js'), ...command, '--monitor-port', '0', ...more],
      { cwd },
    );
  expect(await start().exited).toEqual({
    code: 2,
    output: expect.stringMatching(/^No database is named: \$DATABASE_URL is empty.*--data-dir/),
  });
  expect(readdirSync(cwd)).toEqual(['batonflow.config.ts']);
  if (command[0] === 'worker') await start('--data-dir', emptyDataDir({ migrated: true })).printed(/"Ready"/);
});

const offline = {
  NEXT_TELEMETRY_DISABLED: '1',
  NODE_ENV: 'production',
  NODE_OPTIONS: ['short-lived', 'loopback-only']
    .map((name) => `--require "${projectRoot}test/support/${name}.cjs"`)
    .join(' '),
};
const bundlingTest = test.skipIf(!inject('serverUrl') || !inject('programs').chromium);

/** A project made of one of the recipes, with the tool that it is about. */
function projectOf(recipe, packages) {
  const cwd = join(consumer, `with-${recipe}`);
  cpSync(join(installed, 'examples/recipes', recipe), cwd, { recursive: true });
  cpSync(`${projectRoot}test/fixtures/bundled.config.js`, join(cwd, 'batonflow.config.js'));
  writeFileSync(join(cwd, 'package.json'), '{ "type": "module" }');
  for (const name of packages)
    cpSync(`${projectRoot}node_modules/${name}`, join(cwd, 'node_modules', name), { recursive: true });
  return cwd;
}

async function build(cwd, ...parameters) {
  const { code, output } = await startProcess(process.execPath, parameters, { cwd, env: offline }).exited;
  expect([code, output]).toEqual([0, expect.not.stringMatching(/warning|Reached for/i)]);
}

/** Takes a task from its start to its answer, in a server that has nothing but what the build left in `cwd`. */
async function expectToServe(cwd, file) {
  const port = await freePort();
  const env = { ...offline, DATABASE_URL: await emptyDatabase(), PORT: String(port), HOSTNAME: '127.0.0.1' };
  const server = startProcess(process.execPath, [file], { cwd, env });
  const get = (path, request) => fetch(`http://127.0.0.1:${port}/work${path}`, request);
  await expect
    .poll(() => get('/v1/me').then(({ status }) => status, server.output), { timeout: 60_000, interval: 100 })
    .toBe(200);
  for (const path of ['/embed/element.js', '/v1/docs', '/icon-192.png', '/service-worker.js'])
    expect([path, (await get(path)).status]).toEqual([path, 200]);
  const post = (body) => ({
    method: 'POST',
    headers: { 'content-type': 'application/json' },
    body: JSON.stringify(body),
  });
  expect(await (await get('/v1/runs', post({ workflow: 'none' }))).json()).toMatchObject({
    code: 'workflow_not_found',
  });

  const page = await openPage(`http://127.0.0.1:${port}/work`);
  await see(page.getByRole('banner'));
  // The task arrives by the stream of changes.
  const { runId } = await (await get('/v1/runs', post({ workflow: 'ask' }))).json();
  await see(page, 'Buy a desk?');
  const list = page.url();
  // A row that has only just appeared takes no click.
  await expect
    .poll(() => follow(page, 'Buy a desk?').then(() => page.url()), { interval: 200 })
    .not.toBe(list);
  await see(page.getByRole('button', { name: 'Submit', exact: true }));
  await page.reload();
  expect(new URL(page.url()).pathname).toBe('/work/');
  await press(page, 'Submit');
  await expect.poll(async () => (await (await get(`/v1/runs/${runId}`)).json()).status).toBe('completed');
  await page.close();
  expect(server.output()).not.toMatch(/error|Reached for/i);
}

bundlingTest('a bundle by esbuild serves the API and the inbox', async () => {
  const cwd = projectOf('esbuild', ['esbuild', '@esbuild']);
  await build(cwd, 'bundle.js');
  const alone = join(scratchDirectory(), 'out');
  renameSync(join(cwd, 'out'), alone);
  await expectToServe(alone, 'server.mjs');
});

bundlingTest('a standalone build of Next.js serves the API and the inbox', async () => {
  const lock = readJson(`${projectRoot}package-lock.json`).packages['node_modules/next'];
  const needs = [
    '@next',
    'react',
    'react-dom',
    'scheduler',
    'tslib',
    'client-only',
    'nanoid',
    'picocolors',
    'source-map-js',
  ];
  const cwd = projectOf(
    'next',
    ['next', ...needs, ...Object.keys(lock.dependencies)].filter((name) =>
      existsSync(`${projectRoot}node_modules/${name}`),
    ),
  );
  renameSync(join(cwd, 'next.config.js'), join(cwd, 'recipe.js'));
  writeFileSync(
    join(cwd, 'next.config.js'),
    `import recipe from './recipe.js';
    export default { ...recipe, output: 'standalone', outputFileTracingRoot: ${JSON.stringify(consumer)} };`,
  );
  await build(cwd, 'node_modules/next/dist/bin/next', 'build');
  const alone = join(scratchDirectory(), 'standalone');
  renameSync(join(cwd, '.next/standalone'), alone);
  await expectToServe(alone, 'with-next/server.js');
});

test('the samples in the docs compile, and types are inferred from definitions', async () => {
  const pages = ['README.md', ...pagesIn(installed, 'docs')];
  // `TaskTypes` holds for a whole program, so the samples that add to it are compiled apart.
  const folders = ['samples', 'typed-tasks'];
  for (const folder of folders) mkdirSync(join(consumer, folder));
  cpSync(`${projectRoot}test/fixtures/task-types.ts`, join(consumer, 'typed-tasks/task-types.ts'));
  installReact();
  for (const page of pages) {
    for (const language of ['ts', 'tsx']) {
      const name = `${page.replaceAll('/', '-')}-${language}.${language}`;
      const samples = samplesOf(page, language);
      writeFileSync(join(consumer, folders[Number(samples.includes('interface TaskTypes'))], name), samples);
    }
  }
  for (const name of ['types.ts', 'form-types.ts', 'client-types.ts'])
    cpSync(`${projectRoot}test/fixtures/${name}`, join(consumer, 'samples', name));
  addRecipes(join(consumer, 'samples/recipes'));
  const compilerOptions = {
    strict: true,
    jsx: 'react-jsx',
    module: 'nodenext',
    target: 'es2023',
    types: ['node'],
    noEmit: true,
    skipLibCheck: true,
  };

  expect(pages.filter((page) => samplesOf(page)).length).toBeGreaterThan(30);
  for (const folder of folders) {
    writeFileSync(join(consumer, 'tsconfig.json'), JSON.stringify({ compilerOptions, include: [folder] }));
    const compiler = startProcess(`${projectRoot}node_modules/.bin/tsc`, [], { cwd: consumer });
    expect(await compiler.exited).toEqual({ code: 0, output: '' });
  }
});
