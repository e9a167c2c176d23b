import { existsSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { Duplex } from 'node:stream';
import { setImmediate } from 'node:timers';
import type { PGlite } from '@electric-sql/pglite';
import { Mutex } from 'async-mutex';
import pg from 'pg';
import { BatonflowError } from '../../core/errors.ts';
import { Fallbacks } from '../../core/fallbacks.ts';
import type { Logger } from '../../core/logger.ts';
import type { Adapter } from '../adapter.ts';
import { unavailable } from '../failures.ts';
import { lockDirectory, openCluster } from './data-directory.ts';

export type EmbeddedAdapter = Adapter & { isInUse(): boolean };

const clusterName = 'postgres';
const usesBetweenChecks = 200;
const maxWalBytes = 32 * 1024 * 1024;

export function embeddedExists(dataDir: string): boolean {
  return existsSync(join(dataDir, clusterName));
}

export async function openEmbedded(dataDir: string, logger: Logger): Promise<Adapter> {
  const directory = resolve(dataDir);
  let unlock: (() => void) | undefined;
  try {
    unlock = await lockDirectory(directory);
    const pglite = await openCluster(join(directory, clusterName));
    const release = unlock;
    return await adapterOver(pglite, logger, async () => {
      await pglite.close();
      release();
    });
  } catch (error) {
    unlock?.();
    throw error instanceof BatonflowError ? error : unavailable(error);
  }
}

/** `release` is called once the adapter has closed its connection. */
export async function adapterOver(
  pglite: PGlite,
  logger: Logger,
  release: () => Promise<void>,
): Promise<EmbeddedAdapter> {
  const client = new pg.Client({
    stream: () => new EmbeddedSocket(pglite),
    // Stated, so that the PG* variables of the environment do not apply.
    user: 'postgres',
    database: 'postgres',
    ssl: false,
    options: ' ',
  });
  client.on('error', (err) => logger.error({ err }, 'The embedded database has failed'));
  await client.connect();
  // PGlite has one connection, so its users take turns.
  const mutex = new Mutex();
  let uses = 0;
  return {
    embedded: true,
    maxConnections: 1,
    fallbacks: new Fallbacks(),
    isInUse: () => mutex.isLocked(),
    withConnection: (work) =>
      mutex.runExclusive(async () => {
        const result = await work({ client, keepsSession: true });
        if (++uses % usesBetweenChecks === 0)
          await maintain(client).catch((err) =>
            logger.error({ err }, 'Maintenance of the embedded database failed'),
          );
        return result;
      }),
    // There is no other process to listen to.
    listen() {},
    close: () =>
      mutex.runExclusive(async () => {
        await client.end();
        await release();
      }),
  };
}

/** Does the work of autovacuum and the checkpointer, which PGlite lacks. */
async function maintain(client: pg.ClientBase): Promise<void> {
  await client.query('select pg_stat_force_next_flush()');
  const { rows } = await client.query<{ name: string }>(
    `select relid::regclass::text as name
       from pg_stat_user_tables
      where greatest(n_dead_tup, n_mod_since_analyze / 4) > 500 + n_live_tup / 5`,
  );
  for (const { name } of rows) await client.query(`vacuum (analyze) ${name}`);
  const longLog = await client.query(
    'select from pg_control_checkpoint() where pg_current_wal_lsn() - redo_lsn > $1',
    [maxWalBytes],
  );
  if (longLog.rows.length > 0) await client.query('checkpoint');
}

/** Stands in for the network, so that an ordinary `pg` client talks to PGlite. */
class EmbeddedSocket extends Duplex {
  readonly #pglite: PGlite;

  constructor(pglite: PGlite) {
    super();
    this.#pglite = pglite;
  }

  connect(): void {
    process.nextTick(() => this.emit('connect'));
  }

  setNoDelay(): void {}

  override _read(): void {}

  override _writev(writes: { chunk: Buffer }[], done: (error?: Error) => void): void {
    this.#exchange(Buffer.concat(writes.map(({ chunk }) => chunk))).then(() => done(), done);
  }

  async #exchange(request: Buffer): Promise<void> {
    const reply: Buffer[] = [];
    // PGlite's other raw calls keep every reply for ever. Its bytes are a view that it will overwrite.
    await this.#pglite.execProtocolRawStream(request, {
      syncToFs: false,
      onRawData: (bytes) => reply.push(Buffer.from(bytes)),
    });
    // PGlite is synchronous, so a reply at once would let a busy engine starve timers and sockets.
    await new Promise((resolve) => setImmediate(resolve));
    for (const bytes of reply) this.push(bytes);
  }

  override _final(done: () => void): void {
    this.push(null);
    done();
  }
}
