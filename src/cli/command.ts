import type { Command } from 'commander';

/** A command that reads the configuration and uses its database. */
export function commandOnDatabase(parent: Command, name: string, description: string): Command {
  return parent
    .command(name)
    .description(description)
    .option('-c, --config <file>', 'the configuration', 'batonflow.config.ts')
    .option('--data-dir <directory>', 'where the embedded database lives (default: .batonflow)')
    .addHelpText(
      'after',
      '\nWith $DATABASE_URL set, that PostgreSQL server is used in place of the embedded database.',
    );
}

/** The configuration may have left timers or connections of its own. Output to a pipe is written first. */
export function exit(code: number): void {
  process.stdout.write('', () => process.exit(code));
}
