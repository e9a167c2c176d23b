import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { fileURLToPath } from 'node:url';
import { expect, onTestFinished } from 'vitest';

export const projectRoot = fileURLToPath(new URL('../..', import.meta.url));
export const cli = `${projectRoot}dist/cli/main.js`;
export const exampleConfig = `${projectRoot}examples/purchase-approval/batonflow.config.ts`;
const shortLived = `${projectRoot}test/support/short-lived.cjs`;

/** Starts a process that is killed, with its children, when the test ends. */
export function startProcess(command, parameters, { env, cwd } = {}) {
  const child = spawn(command, parameters, {
    cwd,
    env: { ...process.env, DATABASE_URL: '', PORT: '', NODE_OPTIONS: `--require "${shortLived}"`, ...env },
    detached: true,
    stdio: ['ignore', 'pipe', 'pipe'],
  });
  let output = '';
  let running = true;
  for (const stream of [child.stdout, child.stderr]) {
    stream.setEncoding('utf8').on('data', (text) => {
      // These warnings tell of the machine and not of the code.
      output = (output + text).replace(/^.*An operation was slow.*\n/gm, '');
    });
  }
  const exited = once(child, 'close').then(([code]) => {
    running = false;
    return { code, output };
  });
  const kill = (signal = 'SIGKILL') => {
    if (child.exitCode === null && child.signalCode === null) process.kill(-child.pid, signal);
    return exited;
  };
  onTestFinished(() => kill());

  /** Waits until the output matches, and gives the match. */
  async function printed(pattern) {
    await expect.poll(() => !running || pattern.test(output), { timeout: 120_000 }).toBe(true);
    expect(output).toMatch(pattern);
    return pattern.exec(output);
  }
  return { pid: child.pid, exited, kill, printed, output: () => output };
}

/** Starts the built `batonflow dev`, on `database` or else in `dataDir`, and waits for its address. */
export async function startDev({ config = exampleConfig, dataDir, database = '', port = 0, env = {} }) {
  const parameters = [
    cli,
    'dev',
    '--config',
    config,
    '--port',
    String(port),
    ...(dataDir ? ['--data-dir', dataDir] : []),
  ];
  return listening(startProcess(process.execPath, parameters, { env: { ...env, DATABASE_URL: database } }));
}

/** Adds the address that a `batonflow dev` process prints, and a way to call its API as a demo user. */
export async function listening(dev) {
  const [, url] = await dev.printed(/Open (http:\S+)\n/);
  async function request(user, path, body) {
    const response = await fetch(`${url}/v1${path}`, {
      method: body ? 'POST' : 'GET',
      headers: { 'x-demo-user': user, 'content-type': 'application/json' },
      body: JSON.stringify(body),
    });
    const text = await response.text();
    return { status: response.status, body: text && JSON.parse(text) };
  }
  /** A manager is looked up a moment after the run has started. */
  async function firstTaskOf(user) {
    const first = async () => (await request(user, '/tasks')).body.items[0];
    await expect.poll(first).toBeDefined();
    return first();
  }
  return { ...dev, url, request, firstTaskOf };
}
