import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { Agent, request } from 'node:http';
import { networkInterfaces } from 'node:os';
import { text } from 'node:stream/consumers';
import { setTimeout as delay } from 'node:timers/promises';
import type { Setup } from '../setup.ts';

/** Restate's defaults, which are free in a network namespace of its own. */
export const ports = { ingress: 8080, admin: 9070, service: 9080 };

// Restate's client uses `fetch`, which would cost its callers more CPU than this.
const agent = new Agent({ keepAlive: true });

/** A POST, or without a body a GET. */
export function call<Answer>(port: number, path: string, body?: unknown): Promise<Answer> {
  const options =
    body === undefined ? {} : { method: 'POST', headers: { 'content-type': 'application/json' } };
  return new Promise<Answer>((resolve, reject) => {
    request({ host: '127.0.0.1', port, path, agent, ...options }, (response) => {
      const read = (answer: string): Answer => {
        assert((response.statusCode as number) < 300, `${path}: ${response.statusCode} ${answer}`);
        return answer && JSON.parse(answer);
      };
      resolve(text(response).then(read));
    })
      .on('error', reject)
      .end(JSON.stringify(body));
  });
}

export async function serve({ directory, serverProgram }: Setup): Promise<number> {
  const addresses = Object.values(networkInterfaces()).flat();
  assert(
    addresses.every((address) => address?.internal),
    "Restate's server calls out when it starts, so it runs only where there is no network but loopback.",
  );
  const server = spawn(serverProgram as string, ['--no-logo'], {
    cwd: directory,
    stdio: ['ignore', 'ignore', 'inherit'],
    env: {
      RESTATE_LOG_FILTER: 'error',
      RESTATE_DISABLE_TELEMETRY: 'true',
      RESTATE_BIND_IP: '127.0.0.1',
      RESTATE_ADVERTISED_HOST: '127.0.0.1',
      RESTATE_LISTEN_MODE: 'tcp',
      // Its default of 24 is for machines with many cores.
      RESTATE_DEFAULT_NUM_PARTITIONS: '1',
      // A run that waits holds one of these until it is suspended.
      RESTATE_WORKER__INVOKER__CONCURRENT_INVOCATIONS_LIMIT: '100000',
    },
  });
  process.on('exit', () => server.kill('SIGKILL'));
  for (const deadline = Date.now() + 60_000; ; await delay(100)) {
    try {
      await call(ports.admin, '/deployments');
      await call(ports.ingress, '/restate/health');
      return server.pid as number;
    } catch (error) {
      if (server.exitCode !== null || Date.now() > deadline) throw error;
    }
  }
}
