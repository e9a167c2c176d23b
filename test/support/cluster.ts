import { execFileSync } from 'node:child_process';
import { randomInt } from 'node:crypto';
import { once } from 'node:events';
import { appendFileSync, chownSync, existsSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { findPostgresProgram } from './programs.ts';

export interface Cluster {
  url: string;
  port: number;
  /** Writes files into the data directory, which take effect at the next start. */
  write(files: Record<string, string>): void;
  /** Stops the server as a crash would, and starts it again. */
  crashAndRestart(): void;
  crash(): void;
  start(): void;
  remove(): void;
}

/** Below the range from which the system hands out ports, so that no other server or connection gets it meanwhile. */
export async function freePort(): Promise<number> {
  for (;;) {
    const port = randomInt(10_000, 32_768);
    const server = createServer();
    try {
      await once(server.listen(port, '127.0.0.1'), 'listening');
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code === 'EADDRINUSE') continue;
      throw error;
    }
    await once(server.close(), 'close');
    return port;
  }
}

/** A temporary directory, and the user to run a server in it as. Servers refuse to run as root. */
export function serverHome(): { cwd: string; uid?: number; gid?: number } {
  const cwd = mkdtempSync(join(tmpdir(), 'batonflow-server-'));
  if (process.getuid?.() !== 0) return { cwd };
  const nobody = 65_534;
  chownSync(cwd, nobody, nobody);
  return { cwd, uid: nobody, gid: nobody };
}

/** A throwaway PostgreSQL server on loopback, with its default, full durability. `bin` is the directory of its programs. */
export async function startCluster({ bin = '', settings = '' } = {}): Promise<Cluster> {
  const home = serverHome();
  const port = await freePort();
  const run = (program: string, ...parameters: string[]): void => {
    execFileSync(
      bin ? join(bin, program) : (findPostgresProgram(program) as string),
      ['-D', 'data', ...parameters],
      {
        ...home,
        stdio: 'pipe',
      },
    );
  };
  run('initdb', '--username=postgres', '--auth=trust', '--encoding=UTF8', '--locale=C', '--no-sync');
  appendFileSync(
    join(home.cwd, 'data/postgresql.conf'),
    `listen_addresses = '127.0.0.1'\nport = ${port}\nunix_socket_directories = ''\nmax_connections = 200\n${settings}\n`,
  );
  const start = (): void => run('pg_ctl', '--log=log', 'start');
  const crash = (): void => run('pg_ctl', '--mode=immediate', 'stop');
  start();
  return {
    url: `postgres://postgres@127.0.0.1:${port}/postgres`,
    port,
    write(files) {
      for (const [name, text] of Object.entries(files)) {
        const path = join(home.cwd, 'data', name);
        writeFileSync(path, text, { mode: 0o600 });
        if (home.uid) chownSync(path, home.uid, home.uid);
      }
    },
    crashAndRestart: () => run('pg_ctl', '--log=log', '--mode=immediate', 'restart'),
    crash,
    start,
    remove() {
      if (existsSync(join(home.cwd, 'data/postmaster.pid'))) crash();
      rmSync(home.cwd, { recursive: true });
    },
  };
}
