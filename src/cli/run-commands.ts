import { type Command, InvalidArgumentError, Option } from 'commander';
import { commandOnDatabase, exit, exitCodes } from './command.ts';
import type { ServeOptions } from './serve/serve.ts';

const loopback = '127.0.0.1';

/** The commands that create a project and run it. Each loads its code when it is called. */
export function addRunCommands(program: Command): void {
  program
    .command('init')
    .description('write a small approval workflow, with its form and its test, to start from')
    .argument('[directory]', 'where to write it', '.')
    .action(async (directory) => (await import('./init/init.ts')).init(directory));

  commandOnDatabase(program, 'dev', 'run your workflows and the inbox with demo users, reloading on save')
    .addOption(portOption())
    .action(async (options) => {
      const { dev } = await import('./dev/dev.ts');
      exit(await dev({ ...options, ...program.opts(), port: portOf(options) }));
    });

  const server = commandOnDatabase(program, 'serve', 'run the API, the inbox and a worker, for production')
    .addOption(portOption())
    .option('--host <address>', 'the address to listen on; 0.0.0.0 in a container', parseHost, loopback)
    .option('--no-worker', 'only record and read, and leave executing to "batonflow worker"');
  withProductionOptions(server).action((options) =>
    serve({ ...options, api: { host: options.host, port: portOf(options) } }),
  );

  const worker = commandOnDatabase(program, 'worker', 'execute runs, with no API and no inbox');
  withProductionOptions(worker).action((options) => serve({ ...options, worker: true }));
}

function withProductionOptions(command: Command): Command {
  return command
    .option(
      '--monitor-port <port>',
      'the port of /metrics, /healthz and /readyz (default: 9464, or the next free one)',
      parsePort,
    )
    .option('--monitor-host <address>', 'their address; they have no authentication', parseHost, loopback)
    .option('--grace <duration>', 'how long requests and handlers may take to finish after SIGTERM', '25s');
}

async function serve(options: ServeOptions): Promise<void> {
  await (await import('./serve/serve.ts')).serve(options);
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
  // Node takes an empty host for every address, and an unset shell variable gives one.
  if (host) return host;
  throw new InvalidArgumentError('Give an address such as 127.0.0.1, or 0.0.0.0 for all.');
}
