import type pg from 'pg';
import type { Logger } from '../core/logger.ts';
import { Database } from './database.ts';
import { migrate } from './migrate.ts';
import { PostgresAdapter } from './postgres.ts';
import type { Vault } from './vault.ts';

/** Opens and migrates the server at `server`, or without one the embedded database in `dataDir`. */
export async function openDatabase(
  server: string | pg.Pool | undefined,
  dataDir: string,
  vault: Vault,
  logger: Logger,
): Promise<Database> {
  const adapter = server
    ? new PostgresAdapter(server, logger)
    : await (await import('./embedded/adapter.ts')).openEmbedded(dataDir, logger);
  try {
    const database = await Database.over(adapter, vault);
    await migrate(database);
    return database;
  } catch (error) {
    await adapter.close();
    throw error;
  }
}
