import { mkdirSync } from 'node:fs';
import { join, resolve } from 'node:path';
import type { PGlite } from '@electric-sql/pglite';
import { Mutex } from 'async-mutex';
import pg from 'pg';
import { BatonflowError } from '../../core/errors.ts';
import type { Logger } from '../../core/logger.ts';
import { unavailable } from '../failures.ts';
import type { Adapter, Connection } from '../types.ts';
import { lockDirectory } from './directory-lock.ts';
import { openCluster } from './durable-files.ts';
import { EmbeddedSocket } from './socket.ts';
import { Upkeep } from './upkeep.ts';

export async function openEmbedded(dataDir: string, logger: Logger): Promise<Adapter> {
  const directory = resolve(dataDir);
  let unlock: (() => void) | undefined;
  try {
    mkdirSync(directory, { recursive: true, mode: 0o700 });
    unlock = lockDirectory(directory);
    const pglite = await openCluster(join(directory, 'postgres'));
    const client = new pg.Client({
      stream: () => new EmbeddedSocket(pglite),
      // Stated, so that the PG* variables of the environment do not apply.
      user: 'postgres',
      database: 'postgres',
      ssl: false,
      options: ' ',
    });
    await client.connect();
    return new EmbeddedAdapter(pglite, client, unlock, logger);
  } catch (error) {
    unlock?.();
    throw error instanceof BatonflowError ? error : unavailable(error);
  }
}

/** PGlite has one connection, so its users take turns. */
class EmbeddedAdapter implements Adapter {
  readonly embedded = true;
  readonly maxConnections = 1;
  readonly #pglite: PGlite;
  readonly #client: pg.Client;
  readonly #unlock: () => void;
  readonly #logger: Logger;
  readonly #turns = new Mutex();
  readonly #upkeep = new Upkeep();

  constructor(pglite: PGlite, client: pg.Client, unlock: () => void, logger: Logger) {
    this.#pglite = pglite;
    this.#client = client;
    this.#unlock = unlock;
    this.#logger = logger;
  }

  withConnection<Result>(work: (connection: Connection) => Promise<Result>): Promise<Result> {
    return this.#turns.runExclusive(async () => {
      const result = await work({ client: this.#client, keepsSession: true });
      await this.#upkeep
        .afterUse(this.#client)
        .catch((err) => this.#logger.error({ err }, 'Upkeep of the embedded database failed'));
      return result;
    });
  }

  /** There is no other process to hear. */
  listen(): void {}

  close(): Promise<void> {
    return this.#turns.runExclusive(async () => {
      await this.#client.end();
      await this.#pglite.close();
      this.#unlock();
    });
  }
}
