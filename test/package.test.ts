import { execFileSync } from 'node:child_process';
import {
  cpSync,
  existsSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { dirname, join } from 'node:path';
import { beforeAll, expect, inject, test } from 'vitest';
import { listening, projectRoot, startProcess } from './support/processes.ts';
import { emptyDataDir } from './support/storage.ts';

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
function samplesOf(page, language = 'ts') {
  const blocks = readFileSync(join(installed, page), 'utf8').matchAll(/^```(\w+)\n(.*?)^```$/gms);
  return [...blocks].flatMap(([, name, code]) => (name === language ? code : [])).join('\n');
}

/** Adds what a host with React has installed by itself. */
function installReact() {
  for (const name of ['react', 'react-dom', 'scheduler', '@types/react', 'csstype'])
    cpSync(`${projectRoot}node_modules/${name}`, join(consumer, 'node_modules', name), { recursive: true });
}

/** The recipes' page shows their files. Only they get the libraries that they are about. */
function addRecipes(directory) {
  cpSync(join(installed, 'examples/recipes'), directory, { recursive: true });
  const files = ['express', 'fastify', 'hono', 'drizzle', 'kysely', 'knex'].map((name) =>
    readFileSync(join(directory, `${name}.ts`), 'utf8'),
  );
  expect(samplesOf('docs/recipes.md')).toBe(files.join('\n'));
  for (const name of ['express', '@types/express', 'fastify', 'drizzle-orm', 'kysely', 'knex']) {
    const link = join(directory, 'node_modules', name);
    mkdirSync(dirname(link), { recursive: true });
    symlinkSync(`${projectRoot}node_modules/${name}`, link);
  }
}

/** Runs a module in the consumer, and gives what it printed and the files that were loaded for it. */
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
  const [{ taskId }] = (await dev.request('acme/ann', '/tasks')).body.items;
  await dev.request('acme/ann', `/tasks/${taskId}/complete`, { formData: { approved: true } });
  await expect
    .poll(async () => (await dev.request('acme/erin', `/runs/${runId}`)).body.state)
    .toBe('Ordered');
});

test("the README's sample runs, and its process ends by itself", async () => {
  writeFileSync(join(consumer, 'readme.mts'), samplesOf('README.md'));
  const sample = startProcess(process.execPath, ['--import=jiti/register', 'readme.mts'], { cwd: consumer });
  const { code, output } = await sample.exited;
  // A busy machine makes it warn.
  const lines = output.split('\n').filter((line) => !line.includes('An operation was slow'));
  expect([code, lines]).toEqual([0, ['Refunded 120, approved by ann', '']]);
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

test('the samples in the docs compile, and types are inferred from definitions', async () => {
  const pages = [
    'README.md',
    ...readdirSync(join(installed, 'docs'))
      .filter((name) => name.endsWith('.md') && name !== 'recipes.md')
      .map((name) => `docs/${name}`),
  ];
  mkdirSync(join(consumer, 'samples'));
  installReact();
  for (const page of pages) {
    for (const language of ['ts', 'tsx']) {
      const name = `${page.replace('/', '-')}-${language}.${language}`;
      writeFileSync(join(consumer, 'samples', name), samplesOf(page, language));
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
  writeFileSync(join(consumer, 'tsconfig.json'), JSON.stringify({ compilerOptions, include: ['samples'] }));

  expect(pages.filter((page) => samplesOf(page)).length).toBeGreaterThan(4);
  expect(await startProcess(`${projectRoot}node_modules/.bin/tsc`, [], { cwd: consumer }).exited).toEqual({
    code: 0,
    output: '',
  });
});
