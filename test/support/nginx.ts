import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { inject, onTestFinished } from 'vitest';
import { freePort, serverHome } from './cluster.ts';

/** nginx on loopback, with its default buffers, in front of the server on `upstreamPort`. Returns its address. */
export async function startNginx(upstreamPort) {
  const port = await freePort();
  await runNginx(`access_log off;
  server {
    listen 127.0.0.1:${port};
    location / { proxy_pass http://127.0.0.1:${upstreamPort}; }
  }`);
  return `http://127.0.0.1:${port}`;
}

/**
 * nginx as the manual configures it, with HTTPS on `port`, in front of two servers. Each response names the servers
 * that were tried in `x-upstream`. Returns a function that reads its logs.
 */
export function startDocumentedNginx(port, upstreams) {
  const manual = readFileSync(new URL('../../docs/operate/production.md', import.meta.url), 'utf8');
  const hosts = upstreams.map((url) => new URL(url).host);
  const documented = /```nginx\n([^`]+)```/
    .exec(manual)[1]
    .replace(/127\.0\.0\.1:\d+/g, () => hosts.shift())
    .replace('listen 443', `listen 127.0.0.1:${port}`)
    .replaceAll('/etc/ssl/', '');
  const request = 'req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 1 -subj /CN=tasks';
  return runNginx(
    `access_log access.log; add_header x-upstream $upstream_addr always;\n${documented}`,
    (home) =>
      execFileSync('openssl', `${request} -keyout tasks.key -out tasks.crt`.split(' '), {
        ...home,
        stdio: 'pipe',
      }),
  );
}

async function runNginx(http, prepare = undefined) {
  const home = serverHome();
  prepare?.(home);
  const scratch = ['client_body', 'proxy', 'fastcgi', 'uwsgi', 'scgi'].map(
    (kind) => `${kind}_temp_path ${kind};`,
  );
  writeFileSync(
    join(home.cwd, 'nginx.conf'),
    `daemon off;
pid pid;
error_log stderr notice;
events {}
http {
  ${scratch.join(' ')}
  ${http}
}
`,
  );
  const nginx = spawn(inject('programs').nginx, ['-p', home.cwd, '-c', 'nginx.conf', '-e', 'stderr'], {
    ...home,
    stdio: ['ignore', 'ignore', 'pipe'],
  });
  const exited = once(nginx, 'exit');
  onTestFinished(async () => {
    nginx.kill();
    await exited;
    rmSync(home.cwd, { recursive: true });
  });
  let log = '';
  await new Promise((resolve, reject) => {
    nginx.stderr.on('data', (lines) => {
      log += lines;
      if (log.includes('start worker process')) resolve();
    });
    exited.then(() => reject(new Error(`nginx did not start: ${log}`)), reject);
  });
  return () => log + readFileSync(join(home.cwd, 'access.log'), 'utf8');
}
