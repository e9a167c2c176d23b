#!/usr/bin/env node
import { createRequire } from 'node:module';
import { Command, InvalidArgumentError, Option } from 'commander';
import { BatonflowError } from '../core/errors.ts';
import { check } from './check/check.ts';
import { exportHistories } from './check/export-histories.ts';
import { commandOnDatabase, exit } from './command.ts';
import { addDatabaseCommands } from './database/commands.ts';
import { dev } from './dev.ts';
import { addManageCommands } from './manage/commands.ts';

const { version, description } = createRequire(import.meta.url)('../../package.json');

function parsePort(text: string): number {
  if (/^\d+$/.test(text.trim()) && Number(text) <= 65_535) return Number(text);
  throw new InvalidArgumentError('A port is a number from 0 to 65535.');
}

const program = new Command('batonflow').description(description).version(version);

commandOnDatabase(program, 'dev', 'run your workflows and the inbox on this machine, with demo users')
  .option('-p, --port <port>', 'the port (default: $PORT, or 4680; 0 takes any free one)', parsePort)
  .action((options) => dev({ ...options, port: options.port ?? parsePort(process.env.PORT || '4680') }));

commandOnDatabase(program, 'check', 'replay every open run against the code at hand, changing nothing')
  .addOption(
    new Option('--histories <file>', 'check an exported file, with no database').conflicts('dataDir'),
  )
  .option('--json', 'print the report as JSON')
  .action(async (options) => exit((await check(options)) ? 0 : 1));

commandOnDatabase(
  program,
  'export-histories',
  'write the histories of the open runs to a file, for check --histories',
)
  .argument('<file>', 'the file to write')
  .action(async (file, options) => {
    await exportHistories(file, options);
    exit(0);
  });

addDatabaseCommands(program);
addManageCommands(program);

try {
  await program.parseAsync();
} catch (error) {
  console.error(
    error instanceof BatonflowError || error instanceof InvalidArgumentError ? error.message : error,
  );
  process.exit(1);
}
