import type pg from 'pg';
import type { Logger } from '../core/logger.ts';
import { Database } from './database.ts';
import { migrate } from './migrate.ts';
import { refuseMoved } from './moving/mark.ts';
import { PostgresAdapter } from './postgres.ts';
import type { Vault } from './vault.ts';

export interface Place {
  database?: string | pg.Pool;
  directDatabase?: string;
  dataDir: string;
}

/** Opens the server, or without one the embedded database in `dataDir`, and migrates or else `prepare`s it. */
export async function openDatabase(
  { database: server, directDatabase, dataDir }: Place,
  vault: Vault,
  logger: Logger,
  prepare: (database: Database) => Promise<unknown> = migrate,
): Promise<Database> {
  const adapter = server
    ? new PostgresAdapter(server, logger, directDatabase)
    : await (await import('./embedded/adapter.ts')).openEmbedded(dataDir, logger);
  try {
    // Only now that the directory is locked can no move be under way.
    if (!server) refuseMoved(dataDir);
    const database = await Database.over(adapter, vault);
    await prepare(database);
    return database;
  } catch (error) {
    await adapter.close();
    throw error;
  }
}
