import { type Command, InvalidArgumentError } from 'commander';
import { commandOnDatabase } from '../command.ts';
import type { Output } from '../manage/output.ts';
import type { Outcome } from '../manage/run-command.ts';

type Perform = (command: Command, output: Output) => Outcome;

export function addDatabaseCommands(program: Command): void {
  commandOnDatabase(program, 'migrate', "create or update Batonflow's tables")
    .option('--sql', 'print a script for psql instead, with no database')
    .option(
      '--from <version>',
      'with --sql: the schema version that the database has (default: 0)',
      parseVersion,
    )
    .action(onDemand(async () => (await import('./migrate.ts')).migrateCommand));

  commandOnDatabase(program, 'doctor', 'check the configuration, the database and the work, changing nothing')
    .option('--json', 'print JSON')
    .action(onDemand(async () => (await import('./doctor.ts')).doctor));

  commandOnDatabase(program, 'move', 'move the embedded database, open runs included, to a PostgreSQL server')
    .requiredOption('--to <url>', 'a database on that server which holds no data of Batonflow')
    .option('--json', 'print JSON')
    .action(onDemand(async () => (await import('./move.ts')).move));

  commandOnDatabase(program, 'backup', 'copy the embedded database, also while a server runs on it')
    .argument('<directory>', 'a directory that does not exist yet')
    .action(onDemand(async () => (await import('./backup.ts')).backUp));
}

function onDemand(load: () => Promise<Perform>): (this: Command) => Promise<void> {
  return async function () {
    const [{ runCommand }, perform] = await Promise.all([import('../manage/run-command.ts'), load()]);
    await runCommand(this.opts(), (output) => perform(this, output));
  };
}

function parseVersion(text: string): number {
  if (/^\d{1,9}$/.test(text.trim())) return Number(text);
  throw new InvalidArgumentError('A version is a whole number.');
}
