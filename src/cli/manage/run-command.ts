import { Console } from 'node:console';
import { type ExitCode, exit, exitCodes } from '../command.ts';
import { Output, type OutputOptions } from './output.ts';

/** Without an exit code, the command is done. */
export type Outcome = Promise<ExitCode> | Promise<void>;

/** Does a command's work and ends the process. What `work` throws is left to the program. */
export async function runCommand(options: OutputOptions, work: (output: Output) => Outcome): Promise<void> {
  // What the configuration prints must not end up among the results.
  globalThis.console = new Console(process.stderr);
  // Each write hears of its own failure.
  process.stdout.on('error', () => {});
  const output = new Output(options);
  try {
    exit((await work(output)) ?? exitCodes.done);
  } finally {
    output.progress.clear();
  }
}
