import { resolve } from 'node:path';
import { BatonflowError } from '../../core/errors.ts';
import { Database } from '../../database/database.ts';
import { checkKeys } from '../../database/key-register.ts';
import { knownVersion } from '../../database/migrate.ts';
import { refuseMoved } from '../../database/moving/mark.ts';
import { PostgresAdapter } from '../../database/postgres.ts';
import { sql } from '../../database/sql.ts';
import type { Adapter, Queryable } from '../../database/types.ts';
import { Vault } from '../../database/vault.ts';
import { consoleLogger } from '../console-logger.ts';
import type { Storage } from '../load-config.ts';

/** Opens a database that an engine has set up. It creates and migrates nothing. Keys, if given, are checked. */
export async function openExisting({ database: server, dataDir }: Storage, vault?: Vault): Promise<Database> {
  const adapter = server ? new PostgresAdapter(server, consoleLogger) : await existingEmbedded(dataDir);
  try {
    if (!server) refuseMoved(dataDir);
    const database = await Database.over(adapter, vault ?? new Vault());
    if ((await knownVersion(database)) === 0) {
      throw new BatonflowError(
        'invalid_configuration',
        'Batonflow has never run on this database, so it has no runs. Name the one that your workers use.',
      );
    }
    if (vault) await checkKeys(database);
    return database;
  } catch (error) {
    await adapter.close();
    throw error;
  }
}

/** One snapshot, in which the server itself refuses any write. */
export function readOnly<Result>(
  database: Database,
  read: (db: Queryable) => Promise<Result>,
): Promise<Result> {
  return database.transaction(async (tx) => {
    await tx.query(sql`set transaction isolation level repeatable read, read only`);
    return read(tx);
  });
}

async function existingEmbedded(dataDir: string): Promise<Adapter> {
  const { embeddedExists, openEmbedded } = await import('../../database/embedded/adapter.ts');
  if (!embeddedExists(dataDir)) {
    throw new BatonflowError(
      'invalid_configuration',
      `There is no embedded database in ${resolve(dataDir)}. Name its directory with --data-dir, or a ` +
        'PostgreSQL server with $DATABASE_URL.',
    );
  }
  return openEmbedded(dataDir, consoleLogger).catch((error) => {
    if (error.code !== 'data_dir_locked') throw error;
    throw new BatonflowError(
      'data_dir_locked',
      `The embedded database in ${resolve(dataDir)} is in use, and only one process can open it. Stop that ` +
        'process, such as batonflow dev, and run this command again.',
    );
  });
}
