import { spawn } from 'node:child_process';
import { rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { freePort, serverHome } from './cluster.ts';

/** PgBouncer in transaction mode, before every database of the server on `serverPort`. */
export async function startPooler(pgbouncer, serverPort, poolSize) {
  const [home, port] = [serverHome(), await freePort()];
  writeFileSync(
    join(home.cwd, 'pgbouncer.ini'),
    `[databases]
* = host=127.0.0.1 port=${serverPort}
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = ${port}
unix_socket_dir =
auth_type = trust
auth_file = users
pool_mode = transaction
default_pool_size = ${poolSize}
max_client_conn = 500
log_connections = 0
log_disconnections = 0
`,
  );
  writeFileSync(join(home.cwd, 'users'), '"postgres" ""\n');
  const pooler = spawn(pgbouncer, ['pgbouncer.ini'], { ...home, stdio: ['ignore', 'ignore', 'pipe'] });
  await new Promise((resolve, reject) => {
    pooler.stderr.on('data', (line) => line.includes('process up') && resolve());
    pooler.on('exit', () => reject(new Error('PgBouncer did not start.')));
  });
  return {
    url: `postgres://postgres@127.0.0.1:${port}/postgres`,
    remove() {
      pooler.kill('SIGKILL');
      rmSync(home.cwd, { recursive: true });
    },
  };
}
