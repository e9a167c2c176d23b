// `batonflow migrate`, `move` and `backup`.

import { resolve } from 'node:path';
import type { Command } from 'commander';
import pg from 'pg';
import { hasCode } from '../../core/errors.ts';
import { distributeTables } from '../../database/citus.ts';
import { Database } from '../../database/database.ts';
import { backUpEmbedded } from '../../database/embedded/backup.ts';
import { Vault } from '../../database/encryption/vault.ts';
import {
  latestVersion,
  migrate,
  migrationScript,
  readSchemaVersion,
  withSetupLock,
} from '../../database/migrate.ts';
import { movedMarkerPath } from '../../database/moving/marker.ts';
import { moveDatabase } from '../../database/moving/move.ts';
import { openDatabase } from '../../database/open.ts';
import { PostgresAdapter } from '../../database/server/adapter.ts';
import { endpointOfUrl } from '../../database/server/endpoint.ts';
import { unavailableError, usageError } from '../exit.ts';
import type { Output } from '../output.ts';
import { loadSettings, openExisting } from '../storage.ts';
import { consoleLogger } from '../terminal.ts';

export async function migrateCommand(command: Command, output: Output): Promise<void> {
  const { sql, from } = command.opts<{ sql?: boolean; from?: number }>();
  if (sql) return output.write(migrationScript(from ?? 0));
  if (from !== undefined) throw usageError('--from goes with --sql.');
  // A deploy step that lacks $DATABASE_URL must not report success after migrating an embedded database.
  const { database: server, dataDir } = await loadSettings(command, { mustBeNamed: true });
  let found = 0;
  const prepare = async (database: Database): Promise<void> => {
    found = await migrate(database, consoleLogger);
    // For tables created before Citus was installed. It blocks writes while it copies, so engines never do it.
    await withSetupLock(database, (tx) => tx.query(distributeTables));
  };
  const database = await openDatabase({ database: server, dataDir }, new Vault(), consoleLogger, prepare);
  await database.adapter.close();
  const which = server ? 'The database' : `The embedded database in ${dataDir}`;
  const outcome = found === latestVersion ? 'is up to date, at' : `went from version ${found} to`;
  const sharding = database.sharded ? ['Its tables are distributed by tenant.'] : [];
  await output.result({}, `${which} ${outcome} version ${latestVersion}.`, ...sharding);
}

export async function move(command: Command, output: Output): Promise<void> {
  const url = command.opts<{ to: string }>().to.trim();
  const place = addressOf(url);
  // The configuration or $DATABASE_URL may name the server already.
  const settings = { ...(await loadSettings(command)), database: undefined };
  const { dataDir } = settings;
  const source = await openExisting(settings, readSchemaVersion);
  if (!source) {
    throw unavailableError(
      `The embedded database in ${dataDir} is in use, so stop the process that holds it before you move it.`,
    );
  }
  const adapter = new PostgresAdapter(url, consoleLogger);
  try {
    const target = await Database.over(adapter, source.vault).catch((error) => {
      if (!hasCode(error, 'database_unavailable')) throw error;
      throw unavailableError(`${error.message} Check --to, which names ${place}.`);
    });
    const moved = await moveDatabase({
      source,
      dataDir,
      target,
      place,
      onProgress: (table, copied, total) => output.progress.show(`Copying ${table}: ${copied} of ${total}`),
    });
    if (moved.leftBehind.length > 0)
      output.note(`These tables are not Batonflow's, and stay behind: ${moved.leftBehind.join(', ')}.`);
    await output.result(
      moved,
      `Moved and verified ${Object.values(moved.rows).reduce((sum, rows) => sum + rows, 0)} rows.`,
      `Name ${place} with $DATABASE_URL or the option database, and start your workers.`,
      `No engine will open ${dataDir} again, unless you delete ${movedMarkerPath(dataDir)}.`,
    );
  } finally {
    await Promise.all([adapter.close(), source.adapter.close()]);
  }
}

/** The host, port and database name, without the user and password. */
function addressOf(url: string): string {
  if (!/^postgres(ql)?:\/\//i.test(url))
    throw usageError('--to takes a URL such as postgres://user@host:5432/database.');
  const { host, port, database } = new pg.Client(endpointOfUrl(url).options);
  return `${host}:${port}/${database}`;
}

export async function backUp(command: Command, output: Output): Promise<void> {
  const settings = await loadSettings(command);
  if (settings.database)
    throw usageError('The database is on a PostgreSQL server, so back it up with pg_dump.');
  const to = resolve(command.args[0] as string);
  output.note(`Copying ${settings.dataDir}`);
  // Any schema version is accepted, since a backup is most needed before a migration.
  const opened = await openExisting(settings, async () => {});
  if (opened) {
    await backUpEmbedded((work) => opened.hostTransaction(work), settings.dataDir, to).finally(() =>
      opened.adapter.close(),
    );
  } else {
    const { withAdminApi } = await import('../admin/connect.ts');
    await withAdminApi(settings, {}, ({ database }) => database.backUp(to));
  }
  await output.result({ to }, `The backup is in ${to}.`);
}
