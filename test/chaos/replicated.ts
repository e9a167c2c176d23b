import { execFile } from 'node:child_process';
import { appendFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { promisify } from 'node:util';
import { freePort, serverHome } from '../support/cluster.ts';
import { findPostgresProgram } from '../support/programs.ts';
import { queryOnce } from '../support/query.ts';

const settings = `
listen_addresses = '127.0.0.1'
unix_socket_directories = ''
synchronous_standby_names = '*'
wal_keep_size = '256MB'
wal_retrieve_retry_interval = '50ms'
max_connections = 200
# A crash starts autovacuum's wait anew, and in a long trial crashes come more often than its usual minute.
autovacuum_naptime = '10s'
`;

/** A primary with a synchronous standby, both on loopback. */
export async function startReplicated(moreSettings = '') {
  const home = serverHome();
  const run = (program, ...parameters) => promisify(execFile)(findPostgresProgram(program), parameters, home);
  const control = ({ directory, port }, ...action) =>
    run(
      'pg_ctl',
      '-D',
      directory,
      `--log=${directory}.log`,
      `--options=-p ${port}`,
      '--mode=immediate',
      // Recovery syncs all of a grown database.
      '--timeout=600',
      ...action,
    );
  const urlOf = ({ port }) => `postgres://postgres@127.0.0.1:${port}/postgres`;
  let nodes = 0;
  const newNode = async () => ({ directory: `node${++nodes}`, port: await freePort() });

  async function untilInSync() {
    const inSync = `select from pg_stat_replication where sync_state = 'sync' and state = 'streaming'`;
    const giveUpAt = Date.now() + 600_000;
    while ((await queryOnce(urlOf(primary), inSync)).length === 0) {
      if (Date.now() > giveUpAt) throw new Error(`The standby ${standby.directory} does not catch up.`);
      await delay(20);
    }
  }

  async function addStandby() {
    standby = await newNode();
    await run(
      'pg_basebackup',
      '-d',
      urlOf(primary),
      '-D',
      standby.directory,
      '-R',
      '-c',
      'fast',
      '--no-sync',
      '--no-manifest',
    );
    await control(standby, 'start');
    await untilInSync();
  }

  let primary = await newNode();
  let standby = null;
  await run(
    'initdb',
    '-D',
    primary.directory,
    '-U',
    'postgres',
    '--auth=trust',
    '-E',
    'UTF8',
    '--locale=C',
    '--no-sync',
  );
  appendFileSync(join(home.cwd, primary.directory, 'postgresql.conf'), settings + moreSettings);
  await control(primary, 'start');
  await addStandby();

  return {
    url: () => urlOf(primary),
    async crash() {
      await control(primary, 'restart');
      await untilInSync();
    },
    /** The primary dies for good. Commits then wait until the new one has a standby of its own. */
    async promote() {
      const dead = primary;
      await control(dead, 'stop');
      primary = standby;
      await control(primary, 'promote');
      rmSync(join(home.cwd, dead.directory), { recursive: true });
      await addStandby();
    },
    directory: () => join(home.cwd, primary.directory),
    stop: () => Promise.allSettled([primary, standby].map((node) => control(node, 'stop'))),
    remove: () => rmSync(home.cwd, { recursive: true }),
  };
}
