// Declares every command. Each imports its code only when it runs, which keeps `batonflow --help` quick.

import { createRequire } from 'node:module';
import { Command, InvalidArgumentError, Option } from 'commander';
import { addAbsenceCommands } from './commands/absences.ts';
import { addCalendarCommands } from './commands/calendar.ts';
import { addDraftCommands, addFormCommands, addWorkflowCommands } from './commands/definitions.ts';
import { addKeyCommands } from './commands/keys.ts';
import { addOutboxCommands } from './commands/outbox.ts';
import { addPolicyCommands } from './commands/policies.ts';
import { addRequestCommands } from './commands/requests.ts';
import { addRunCommands } from './commands/runs.ts';
import { addScheduleCommands } from './commands/schedules.ts';
import type { ServeOptions } from './commands/serve.ts';
import { addTaskCommands } from './commands/tasks.ts';
import { type CommandHandler, commandOnDatabase, withOutput } from './define-command.ts';
import { exit, exitCodes } from './exit.ts';

const { version, description } = createRequire(import.meta.url)('../../package.json');

export const program: Command = new Command('batonflow')
  .description(description)
  .version(version)
  .option('--debug', 'show the stack of an error')
  .configureOutput({ outputError: (text, write) => write(`${text.trim().replaceAll('\n', ' ')}\n`) })
  .exitOverride(({ exitCode }) => process.exit(exitCode === 0 ? exitCodes.done : exitCodes.usage));

addCommands(program);

export function addCommands(parent: Command): void {
  addProjectCommands(parent);
  addDatabaseCommands(parent);
  addRunCommands(parent);
  addTaskCommands(parent);
  addRequestCommands(parent);
  addAbsenceCommands(parent);
  addCalendarCommands(parent);
  addFormCommands(parent);
  addWorkflowCommands(parent);
  addDraftCommands(parent);
  addPolicyCommands(parent);
  addOutboxCommands(parent);
  addScheduleCommands(parent);
  addKeyCommands(parent);
}

/** The commands that create a project and run it. */
function addProjectCommands(parent: Command): void {
  parent
    .command('init')
    .description('create a starter project: a small approval workflow, its form and its test')
    .argument('[directory]', 'where to write it', '.')
    .action(async (directory) => (await import('./commands/init.ts')).init(directory));

  commandOnDatabase(parent, 'dev', 'run your workflows and the inbox with demo users, reloading on save')
    .addOption(portOption())
    .action(async (options) => {
      const { dev } = await import('./commands/dev/dev.ts');
      exit(await dev({ ...options, ...parent.opts(), port: portOf(options) }));
    });

  const server = commandOnDatabase(parent, 'serve', 'run the API, the inbox and a worker, for production')
    .addOption(portOption())
    .option('--host <address>', 'the address to listen on; 0.0.0.0 in a container', parseHost, '127.0.0.1')
    .option('--no-worker', 'only record and read, and leave executing to "batonflow worker"');
  withProductionOptions(server).action((options) =>
    serve({ ...options, api: { host: options.host, port: portOf(options) } }),
  );

  const worker = commandOnDatabase(parent, 'worker', 'execute runs, with no API and no inbox');
  withProductionOptions(worker).action((options) => serve({ ...options, worker: true }));
}

/** The commands that work on the whole database. */
function addDatabaseCommands(parent: Command): void {
  const lazy = (load: () => Promise<CommandHandler>): ReturnType<typeof withOutput> =>
    withOutput(async (command, output) => (await (await load())(command, output)) ?? exitCodes.done);

  commandOnDatabase(parent, 'check', 'replay every open run against your code, changing nothing')
    .addOption(
      new Option('--histories <file>', 'check an exported file, with no database').conflicts('dataDir'),
    )
    .option('--json', 'print the report as JSON')
    .action(lazy(async () => (await import('./commands/check/check.ts')).check));

  commandOnDatabase(parent, 'export-histories', "write the open runs' histories, for check --histories")
    .argument('<file>', 'the file to write')
    .action(lazy(async () => (await import('./commands/check/check.ts')).exportHistories));

  commandOnDatabase(parent, 'migrate', "create or update Batonflow's tables")
    .option('--sql', 'print a script for psql instead, with no database')
    .option('--from <version>', "with --sql: the database's schema version (default: 0)", parseSchemaVersion)
    .action(lazy(async () => (await import('./commands/database.ts')).migrateCommand));

  commandOnDatabase(parent, 'doctor', 'check the configuration, the database and the runs, changing nothing')
    .option('--json', 'print JSON')
    .action(lazy(async () => (await import('./commands/doctor.ts')).doctor));

  commandOnDatabase(parent, 'move', 'move the embedded database, open runs included, to a PostgreSQL server')
    .requiredOption('--to <url>', 'a database on that server which holds no Batonflow data')
    .option('--json', 'print JSON')
    .action(lazy(async () => (await import('./commands/database.ts')).move));

  commandOnDatabase(parent, 'backup', 'copy the embedded database, even while it is in use')
    .argument('<directory>', 'a directory that does not exist yet')
    .action(lazy(async () => (await import('./commands/database.ts')).backUp));
}

function withProductionOptions(command: Command): Command {
  return command
    .option(
      '--monitor-port <port>',
      'the port of /metrics, /healthz and /readyz (default: 9464, or the next free one)',
      parsePort,
    )
    .option('--monitor-host <address>', 'their address; they have no authentication', parseHost, '127.0.0.1')
    .option('--grace <duration>', 'how long requests and handlers may take to finish after SIGTERM', '25s');
}

async function serve(options: ServeOptions): Promise<void> {
  await (await import('./commands/serve.ts')).serve(options);
  exit(exitCodes.done);
}

function portOption(): Option {
  const description = 'the port (default: $PORT, or 4680; 0 takes any free one)';
  return new Option('-p, --port <port>', description).argParser(parsePort);
}

function portOf({ port }: { port?: number }): number {
  return port ?? parsePort(process.env.PORT || '4680', undefined, '$PORT must be');
}

function parsePort(text: string, _earlier?: number, subject = 'A port is'): number {
  if (/^\d+$/.test(text.trim()) && Number(text) <= 65_535) return Number(text);
  throw new InvalidArgumentError(`${subject} a number from 0 to 65535.`);
}

function parseHost(text: string): string {
  const host = text.trim().replace(/^\[(.*)\]$/, '$1');
  // An unset shell variable makes an empty host, which Node would take to mean every address.
  if (host) return host;
  throw new InvalidArgumentError('Use an address such as 127.0.0.1, or 0.0.0.0 for all.');
}

function parseSchemaVersion(text: string): number {
  if (/^\d{1,9}$/.test(text.trim())) return Number(text);
  throw new InvalidArgumentError('A version is a whole number.');
}
