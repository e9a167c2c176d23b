#!/usr/bin/env node
import { createRequire } from 'node:module';
import { Command, InvalidArgumentError, Option } from 'commander';
import { commandOnDatabase, describeFailure, exit, exitCodes } from './command.ts';
import { addDatabaseCommands } from './database/commands.ts';
import { addManageCommands } from './manage/commands.ts';

const { version, description } = createRequire(import.meta.url)('../../package.json');

function parsePort(text: string): number {
  if (/^\d+$/.test(text.trim()) && Number(text) <= 65_535) return Number(text);
  throw new InvalidArgumentError('A port is a number from 0 to 65535.');
}

const program = new Command('batonflow')
  .description(description)
  .version(version)
  .option('--debug', 'show the stack of an error')
  .configureOutput({ outputError: (text, write) => write(`${text.trim().replaceAll('\n', ' ')}\n`) })
  .exitOverride(({ exitCode }) => process.exit(exitCode === 0 ? exitCodes.done : exitCodes.usage));

commandOnDatabase(program, 'dev', 'run your workflows and the inbox on this machine, with demo users')
  .option('-p, --port <port>', 'the port (default: $PORT, or 4680; 0 takes any free one)', parsePort)
  .action(async (options) =>
    (await import('./dev.ts')).dev({
      ...options,
      port: options.port ?? parsePort(process.env.PORT || '4680'),
    }),
  );

commandOnDatabase(program, 'check', 'replay every open run against the code at hand, changing nothing')
  .addOption(
    new Option('--histories <file>', 'check an exported file, with no database').conflicts('dataDir'),
  )
  .option('--json', 'print the report as JSON')
  .action(async (options) => {
    const { check } = await import('./check/check.ts');
    exit((await check(options)) ? exitCodes.done : exitCodes.failed);
  });

commandOnDatabase(
  program,
  'export-histories',
  'write the histories of the open runs to a file, for check --histories',
)
  .argument('<file>', 'the file to write')
  .action(async (file, options) => {
    const { exportHistories } = await import('./check/export-histories.ts');
    await exportHistories(file, options);
    exit(exitCodes.done);
  });

addDatabaseCommands(program);
addManageCommands(program);

try {
  await program.parseAsync();
} catch (error) {
  const { message, exitCode } = describeFailure(error, program.opts());
  console.error(message);
  exit(exitCode);
}
