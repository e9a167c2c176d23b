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
import type { Adapter, Connection } from '../adapter.ts';
import { breaksConnection, diskFull, unavailable } from '../failures.ts';
import { hasCrashed, throwOnCrash } from './crashes.ts';
import { lockDirectory, openCluster } from './data-directory.ts';
import { hasRoom } from './disk-room.ts';

const clusterName = 'postgres';
const usesBetweenChecks = 200;
const maxWalBytes = 32 * 1024 * 1024;
const minLookGapMs = 250;
const maxLookGapMs = 10_000;

export function embeddedExists(dataDir: string): boolean {
  return existsSync(join(dataDir, clusterName));
}

export async function openEmbedded(dataDir: string, logger: Logger): Promise<Adapter> {
  const directory = resolve(dataDir);
  let unlock: (() => void) | undefined;
  try {
    unlock = await lockDirectory(directory);
    const open = (): Promise<PGlite> => openCluster(join(directory, clusterName));
    const releaseLock = unlock;
    const release = async (pglite: PGlite): Promise<void> => {
      if (!hasCrashed(pglite)) await pglite.close();
      releaseLock();
    };
    return await adapterOver(await open(), logger, release, { directory, open });
  } catch (error) {
    unlock?.();
    if (error instanceof BatonflowError) throw error;
    throw Object(error).code === 'ENOSPC' ? diskFull(error) : unavailable(error);
  }
}

/** Where a database's files are, and how to start it from them again. */
interface Files {
  directory: string;
  open(): Promise<PGlite>;
}

/** It is called once the adapter has closed its connection. */
type Release = (pglite: PGlite) => Promise<void>;

export async function adapterOver(
  pglite: PGlite,
  logger: Logger,
  release: Release,
  files?: Files,
): Promise<EmbeddedAdapter> {
  const adapter = new EmbeddedAdapter(pglite, logger, release, files);
  await adapter.withConnection(async () => {});
  return adapter;
}

/** PostgreSQL stops when it cannot write its log. This starts it again, as a server's supervisor would, once there is room. */
export class EmbeddedAdapter implements Adapter {
  readonly embedded = true;
  readonly maxConnections = 1;
  readonly fallbacks = new Fallbacks();
  isDiskFull = false;
  readonly #logger: Logger;
  readonly #release: Release;
  readonly #files: Files | undefined;
  /** PGlite has one connection, so its users take turns. */
  readonly #mutex = new Mutex();
  #pglite: PGlite;
  #client: pg.Client | undefined;
  #uses = 0;
  #isClosed = false;
  /** Set by an error that a full disk may have caused. */
  #suspectsDisk = false;
  #nextLookAt = 0;
  #lookGapMs = minLookGapMs;

  constructor(pglite: PGlite, logger: Logger, release: Release, files: Files | undefined) {
    this.#pglite = pglite;
    this.#logger = logger;
    this.#release = release;
    this.#files = files;
  }

  isInUse(): boolean {
    return this.#mutex.isLocked();
  }

  withConnection<Result>(work: (connection: Connection) => Promise<Result>): Promise<Result> {
    return this.#mutex.runExclusive(async () => {
      if (this.#isClosed) throw unavailable(new Error('it has been closed'));
      if (this.isDiskFull || hasCrashed(this.#pglite)) await this.#recover();
      const client = this.#client ?? (await this.#connect());
      try {
        const result = await work({ client, keepsSession: true });
        if (++this.#uses % usesBetweenChecks === 0) await this.#maintain(client);
        return result;
      } catch (error) {
        this.#checkDisk();
        throw this.isDiskFull && breaksConnection(error) ? diskFull(error) : error;
      } finally {
        this.#checkDisk();
      }
    });
  }

  /** There is no other process to listen to. */
  listen(): void {}

  close(): Promise<void> {
    return this.#mutex.runExclusive(async () => {
      this.#isClosed = true;
      if (!hasCrashed(this.#pglite)) await this.#client?.end();
      await this.#release(this.#pglite);
    });
  }

  async #connect(): Promise<pg.Client> {
    const pglite = this.#pglite;
    throwOnCrash(pglite);
    const client = new pg.Client({
      stream: () => new EmbeddedSocket(pglite),
      // Stated, so that the PG* variables of the environment do not apply.
      user: 'postgres',
      database: 'postgres',
      ssl: false,
      options: ' ',
    });
    client.once('error', (err) => {
      this.#suspectsDisk = true;
      this.#logger.error({ err }, 'The embedded database has failed');
    });
    client.on('error', () => {});
    // The error of a host's own statement passes no other code of ours.
    client.connection.on('errorMessage', ({ code }: pg.DatabaseError) => {
      this.#suspectsDisk ||= /^(53|58|XX)/.test(code ?? '');
    });
    await client.connect();
    this.#client = client;
    return client;
  }

  #maintain(client: pg.Client): Promise<void> {
    return maintain(client).catch((err) =>
      this.fallbacks.warn('maintenance_failed', { err }, 'Maintenance of the embedded database failed'),
    );
  }

  #checkDisk(): void {
    if (!this.#suspectsDisk) return;
    this.#suspectsDisk = false;
    if (this.isDiskFull || !this.#files || hasRoom(this.#files.directory)) return;
    this.isDiskFull = true;
    this.fallbacks.warn('disk_full', { dataDir: this.#files.directory }, "The database's disk is full");
  }

  /** Throws if the database has stopped, and cannot be started yet. One that still runs can be read on a full disk. */
  async #recover(): Promise<void> {
    const files = this.#files;
    if (files && performance.now() >= this.#nextLookAt) {
      const wasFull = this.isDiskFull;
      this.isDiskFull = !hasRoom(files.directory);
      if (wasFull && !this.isDiskFull) this.#logger.info({}, "The database's disk has room again");
      if (!this.isDiskFull && hasCrashed(this.#pglite)) await this.#restart(files);
      this.#nextLookAt = performance.now() + this.#lookGapMs;
    }
    if (hasCrashed(this.#pglite))
      throw this.isDiskFull ? diskFull() : unavailable(new Error('it has stopped'));
  }

  async #restart(files: Files): Promise<void> {
    try {
      this.#pglite = await files.open();
      this.#client = undefined;
      this.#lookGapMs = minLookGapMs;
      this.fallbacks.warn('embedded_restarted', {}, 'The embedded database has recovered from its log');
    } catch (err) {
      // Each try holds the event loop for about a second.
      this.#lookGapMs = Math.min(4 * this.#lookGapMs, maxLookGapMs);
      this.#suspectsDisk = true;
      this.#checkDisk();
      this.fallbacks.warn('embedded_restart_failed', { err }, 'The embedded database could not start again');
    }
  }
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
