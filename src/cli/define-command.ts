// `batonflow --help` loads this file, so it imports anything heavy only when a command runs.

import { Console } from 'node:console';
import { type Command, InvalidArgumentError, Option } from 'commander';
import type { Actor } from '../core/identity.ts';
import type { AdminApi, CommandScope } from './admin/api.ts';
import { type ExitCode, exit, exitCodes, usageError } from './exit.ts';
import type { Output } from './output.ts';

/** No exit code means success. */
type CommandResult = Promise<ExitCode> | Promise<void>;

export type CommandHandler = (command: Command, output: Output) => CommandResult;

/** Adds a command that reads the configuration and uses its database. */
export function commandOnDatabase(parent: Command, usage: string, description: string): Command {
  return parent
    .command(usage)
    .description(description)
    .option('-c, --config <file>', 'the configuration', 'batonflow.config.ts')
    .option(
      '--data-dir <directory>',
      "the embedded database's directory (default in development: .batonflow)",
    )
    .addHelpText(
      'after',
      '\nWith $DATABASE_URL set, that PostgreSQL server is used in place of the embedded database.',
    );
}

/** Returns an action that runs `handler` and ends the process. What `handler` throws is reported by main.ts. */
export function withOutput(handler: CommandHandler): (this: Command) => Promise<void> {
  return async function () {
    // What the configuration or a workflow prints must not end up among the results.
    globalThis.console = new Console(process.stderr);
    // Output handles the error of each write.
    process.stdout.on('error', () => {});
    const output = new (await import('./output.ts')).Output(this.opts());
    try {
      exit((await handler(this, output)) ?? exitCodes.done);
    } finally {
      output.progress.clear();
    }
  };
}

/** A subcommand that works within one tenant, such as `runs get`. */
interface TenantCommand<Options> {
  options?: Option[];
  writes?: boolean;
  /**
   * Where `input` comes from: `--data` or `--file`, parsed, or the text of the file that is its argument.
   * A foreign file is one that someone else published, whose bytes need not all be UTF-8.
   */
  reads?: 'data' | 'file' | 'foreign-file';
  run(
    context: AdminApi & { output: Output; options: Options & { tenant: string }; input: unknown },
    ...args: string[]
  ): CommandResult;
}

/** `usage` is the subcommand's name and arguments, such as `get <run>`. */
export type AddCommand = <Options = object>(
  usage: string,
  description: string,
  definition: TenantCommand<Options>,
) => void;

/**
 * Adds a command such as `runs`, and returns the function that adds its subcommands. With `system` they take
 * `--system` in place of a tenant, for the definitions that all tenants share.
 */
export function addGroup(
  parent: Command,
  name: string,
  summary: string,
  { system = false } = {},
): AddCommand {
  const group = parent.command(name).description(summary);
  return <Options>(usage: string, description: string, definition: TenantCommand<Options>): void => {
    const command = commandOnDatabase(group, usage, description);
    const { reads, writes } = definition;
    // Not mandatory to commander, which would report a misspelt --tenant as a missing one.
    command.option('-t, --tenant <tenant>', system ? 'the tenant' : 'the tenant (required)');
    if (system) command.addOption(new Option('--system', 'what all tenants share').conflicts('tenant'));
    if (reads === 'data') {
      command.addOption(new Option('-d, --data <text>', 'JSON or YAML').conflicts('file'));
      command.option('-f, --file <file>', 'a JSON or YAML file, or - for standard input');
    }
    for (const option of definition.options ?? []) command.addOption(option);

    const handler: CommandHandler = async (_command, output) => {
      const options = command.opts<Options & { tenant: string }>();
      const scope = scopeOf(options, { system, writes });
      const [{ loadSettings }, { withAdminApi }] = await Promise.all([
        import('./storage.ts'),
        import('./admin/connect.ts'),
      ]);
      const input = reads && (await readInput(reads, command));
      const settings = await loadSettings(command, { needConfig: writes || reads !== undefined });
      const run = async (api: AdminApi): Promise<ExitCode> =>
        (await definition.run({ ...api, output, options, input }, ...command.args)) ?? exitCodes.done;
      return withAdminApi(settings, { scope, writes }, run);
    };
    command.option('--json', 'print JSON').action(withOutput(handler));
  };
}

function scopeOf(
  { tenant, system, as: userId, role: roles }: ReturnType<Command['opts']>,
  definition: { system?: boolean; writes?: boolean },
): CommandScope {
  if (tenant === undefined && !system)
    throw usageError(`Name a tenant with --tenant${definition.system ? ', or use --system' : ''}.`);
  if (definition.writes && roles && userId === undefined)
    throw usageError('--role is the role of a person, so name them with --as.');
  return { tenant, person: userId === undefined ? undefined : { userId, roles } };
}

async function readInput(kind: 'data' | 'file' | 'foreign-file', command: Command): Promise<unknown> {
  const { readData, readText } = await import('./input.ts');
  return kind === 'data'
    ? readData(command.opts())
    : readText(command.args[0] as string, { fatal: kind === 'file' });
}

export function pageOptions(limit = 50): Option[] {
  return [
    new Option('--limit <count>', 'how many to list').argParser(parseLimit).default(limit),
    new Option('--all', 'list them all').conflicts('limit'),
    new Option('--cursor <cursor>', 'continue from the nextCursor that --json printed'),
  ];
}

function parseLimit(text: string): number {
  if (/^\s*[1-9]\d{0,8}\s*$/.test(text)) return Number(text);
  throw new InvalidArgumentError('It must be a whole number from 1.');
}

/** An option for ids, which may be repeated. It is not split at commas, since an id may hold one. */
export function idsOption(flags: string, description: string): Option {
  const option = new Option(flags, `${description} (may be repeated)`);
  return option.argParser((id, earlier: string[] = []) => [...earlier, id]);
}

/** An option for keywords such as statuses: in any case, and repeated or separated by commas. */
export function keywordsOption(flags: string, description: string): Option {
  return new Option(flags, description).argParser((text, earlier: string[] = []) => [
    ...earlier,
    ...text.split(',').map((word) => word.trim().toLowerCase()),
  ]);
}

export function reasonOption(): Option {
  return new Option('--reason <text>', 'the reason, which the history records');
}

export function nameOfActor(actor: Actor | null | undefined): string | undefined {
  if (actor?.kind === 'system') return `system (${actor.reason})`;
  return actor?.kind === 'service' ? `service ${actor.serviceId}` : (actor?.userId ?? actor?.kind);
}
