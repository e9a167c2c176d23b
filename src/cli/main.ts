#!/usr/bin/env node
import { createRequire } from 'node:module';
import { Command, InvalidArgumentError } from 'commander';
import { BatonflowError } from '../core/errors.ts';
import { dev } from './dev.ts';

const { version, description } = createRequire(import.meta.url)('../../package.json');

function parsePort(text: string): number {
  if (/^\d+$/.test(text.trim()) && Number(text) <= 65_535) return Number(text);
  throw new InvalidArgumentError('A port is a number from 0 to 65535.');
}

const program = new Command('batonflow').description(description).version(version);

program
  .command('dev')
  .description('run your workflows and the inbox on this machine, with demo users')
  .option('-c, --config <file>', 'the configuration', 'batonflow.config.ts')
  .option('-p, --port <port>', 'the port (default: $PORT, or 4680; 0 takes any free one)', parsePort)
  .option('--data-dir <directory>', 'where the embedded database lives (default: .batonflow)')
  .addHelpText(
    'after',
    '\nWith $DATABASE_URL set, that PostgreSQL server is used in place of the embedded database.',
  )
  .action((options) => dev({ ...options, port: options.port ?? parsePort(process.env.PORT || '4680') }));

try {
  await program.parseAsync();
} catch (error) {
  console.error(
    error instanceof BatonflowError || error instanceof InvalidArgumentError ? error.message : error,
  );
  process.exit(1);
}
