import type pg from 'pg';
import type { Logger } from '../core/logger.ts';
import { Database } from './database.ts';
import type { Vault } from './encryption/vault.ts';
import { migrate } from './migrate.ts';
import { refuseMoved } from './moving/marker.ts';
import { PostgresAdapter } from './server/adapter.ts';
import { sql } from './sql.ts';

export interface DatabaseLocation {
  database?: string | pg.Pool;
  directDatabase?: string;
  dataDir: string;
}

/** Unlike `synchronous_commit`, a session cannot override this setting. */
export async function warnIfFsyncOff(database: Database, logger: Logger): Promise<void> {
  if (database.adapter.embedded) return;
  const off = await database.query(sql`select where current_setting('fsync') = 'off'`);
  if (off.length > 0)
    logger.warn({}, "The server's fsync is off, so a power cut can lose or damage what was recorded");
}

/** Opens the server, or without one the embedded database in `dataDir`, and calls `prepare`, which by default migrates it. */
export async function openDatabase(
  { database: server, directDatabase, dataDir }: DatabaseLocation,
  vault: Vault,
  logger: Logger,
  prepare: (database: Database) => Promise<unknown> = (database) => migrate(database, logger),
): Promise<Database> {
  const adapter = server
    ? new PostgresAdapter(server, logger, directDatabase)
    : await (await import('./embedded/adapter.ts')).openEmbedded(dataDir, logger);
  try {
    // The directory is locked by now, so no move can be in progress.
    if (!server) refuseMoved(dataDir);
    const database = await Database.over(adapter, vault);
    await prepare(database);
    return database;
  } catch (error) {
    await adapter.close();
    throw error;
  }
}
