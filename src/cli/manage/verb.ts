import { type Command, InvalidArgumentError, Option } from 'commander';
import type { Actor } from '../../core/identity.ts';
import { CommandError, commandOnDatabase, exitCodes } from '../command.ts';
import type { Apis, Scope } from './host.ts';
import type { Output } from './output.ts';
import type { Outcome } from './run-command.ts';

export interface Verb<Options> {
  /** Its name and arguments, such as `get <run>`. */
  usage: string;
  description: string;
  options?: Option[];
  writes?: boolean;
  /** It is about definitions, which the system has too. */
  system?: boolean;
  /** What it reads before it opens the database: `--data` or `--file`, or the file that is its argument. */
  reads?: 'data' | 'file';
  perform(context: Context<Options>, ...names: string[]): Outcome;
}

export interface Context<Options> extends Apis {
  output: Output;
  options: Options & { tenant: string };
  input: unknown;
}

/** Adds a command that works within one tenant. All that it needs to do so is loaded when it is called. */
export function addVerb<Options = object>(noun: Command, verb: Verb<Options>): void {
  const [name = '', ...names] = verb.usage.split(' ');
  const command = commandOnDatabase(noun, name, verb.description);
  for (const argument of names) command.argument(argument);
  // Not mandatory to commander, which would report a misspelt --tenant as a missing one.
  command.option('-t, --tenant <tenant>', verb.system ? 'the tenant' : 'the tenant (required)');
  if (verb.system) command.addOption(new Option('--system', 'what every tenant has').conflicts('tenant'));
  if (verb.reads === 'data') {
    command.addOption(new Option('-d, --data <text>', 'JSON or YAML').conflicts('file'));
    command.option('-f, --file <file>', 'a JSON or YAML file, or - for standard input');
  }
  for (const option of verb.options ?? []) command.addOption(option);
  command.option('--json', 'print JSON').action(async () => {
    const options = command.opts();
    const scope = scopeOf(options, verb);
    const [{ runCommand }, { settingsOf }, { withApis }] = await Promise.all([
      import('./run-command.ts'),
      import('./settings.ts'),
      import('./connect.ts'),
    ]);
    await runCommand(options, async (output) => {
      const input = verb.reads && (await readInput(verb.reads, command));
      const settings = await settingsOf(command, { needConfig: verb.writes || verb.reads !== undefined });
      const context = { output, input, options: options as Context<Options>['options'] };
      const code = await withApis(settings, { scope, writes: verb.writes }, async (apis) =>
        verb.perform({ ...apis, ...context }, ...command.args),
      );
      return code ?? exitCodes.done;
    });
  });
}

function scopeOf(
  { tenant, system, as: userId, role: roles }: ReturnType<Command['opts']>,
  verb: { system?: boolean; writes?: boolean },
): Scope {
  if (tenant === undefined && !system) {
    const otherwise = verb.system ? ', or what all have with --system' : '';
    throw new CommandError(exitCodes.usage, `Name a tenant with --tenant${otherwise}.`);
  }
  if (verb.writes && roles && userId === undefined)
    throw new CommandError(exitCodes.usage, '--role is the role of a person, so name them with --as.');
  return { tenant, person: userId === undefined ? undefined : { userId, roles } };
}

async function readInput(kind: 'data' | 'file', command: Command): Promise<unknown> {
  const { readData, readText } = await import('./input.ts');
  return kind === 'data' ? readData(command.opts()) : readText(command.args[0] as string);
}

export function pageOptions(limit = 50): Option[] {
  return [
    new Option('--limit <count>', 'how many to list').argParser(wholeNumber).default(limit),
    new Option('--all', 'list them all').conflicts('limit'),
    new Option('--cursor <cursor>', 'go on from the nextCursor that --json gave'),
  ];
}

/** An option that may be repeated. Ids are taken as they are, since one may hold a comma. */
export function repeated(flags: string, description: string): Option {
  return new Option(flags, `${description} (may be repeated)`).argParser((id, before: string[] = []) => [
    ...before,
    id,
  ]);
}

/** An option for some of our own words, in any case, repeated or with commas. */
export function words(flags: string, description: string): Option {
  return new Option(flags, description).argParser((text, before: string[] = []) => [
    ...before,
    ...text.split(',').map((word) => word.trim().toLowerCase()),
  ]);
}

export function reasonOption(): Option {
  return new Option('--reason <text>', 'why, for the history');
}

function wholeNumber(text: string): number {
  if (/^\s*[1-9]\d{0,8}\s*$/.test(text)) return Number(text);
  throw new InvalidArgumentError('It must be a whole number from 1.');
}

export function versionOf(text: string | undefined): number | undefined {
  if (text === undefined) return undefined;
  if (/^v?[1-9]\d{0,8}$/i.test(text.trim())) return Number(text.replace(/v/i, ''));
  throw new CommandError(exitCodes.usage, `A version is a whole number from 1, which "${text}" is not.`);
}

export function nameOfActor(actor: Actor | null | undefined): string | undefined {
  if (actor?.kind === 'system') return `system (${actor.reason})`;
  return actor?.kind === 'service' ? `service ${actor.serviceId}` : (actor?.userId ?? actor?.kind);
}
