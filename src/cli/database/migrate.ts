import type { Command } from 'commander';
import { latestVersion, migrate, migrationScript } from '../../database/migrate.ts';
import { openDatabase } from '../../database/open.ts';
import { Vault } from '../../database/vault.ts';
import { CommandError, exitCodes } from '../command.ts';
import { consoleLogger } from '../console-logger.ts';
import type { Output } from '../manage/output.ts';
import { settingsOf } from '../manage/settings.ts';

export async function migrateCommand(command: Command, output: Output): Promise<void> {
  const { sql, from } = command.opts<{ sql?: boolean; from?: number }>();
  if (sql) return output.write(migrationScript(from ?? 0));
  if (from !== undefined) throw new CommandError(exitCodes.usage, '--from goes with --sql.');
  const { database: server, dataDir } = await settingsOf(command);
  let found = 0;
  const database = await openDatabase(server, dataDir, new Vault(), consoleLogger, async (opened) => {
    found = await migrate(opened);
  });
  await database.adapter.close();
  const which = server ? 'The database' : `The embedded database in ${dataDir}`;
  const outcome = found === latestVersion ? 'is up to date, at' : `went from version ${found} to`;
  await output.result({}, `${which} ${outcome} version ${latestVersion}.`);
}
