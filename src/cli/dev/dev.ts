import { relative, resolve } from 'node:path';
import { type ExitCode, exitCodes } from '../command.ts';
import { plainLine } from '../plain-line.ts';
import { stopSignal } from '../stop-signal.ts';
import { Generation } from './generation.ts';
import type { DevOptions } from './messages.ts';

/** Runs the configuration, anew after each save, until a signal. Only a failure of the first start ends it. */
export async function dev(options: DevOptions): Promise<ExitCode> {
  const stop = new AbortController();
  stopSignal().then(() => stop.abort());
  let { port } = options;
  let hasRun = false;
  let exitCode: ExitCode = exitCodes.done;

  while (!stop.signal.aborted) {
    const generation = new Generation({ ...options, port });
    let replaced = false;
    generation.files.add(resolve(options.config));
    generation.ready.then((ready) => {
      console.log(hasRun ? 'Reloaded.' : `\nBatonflow is running on ${ready.storage}.\nOpen ${ready.url}\n`);
      port = ready.port;
      hasRun = true;
    });
    const reported = generation.ended.then((failure) => {
      if (replaced) return;
      if (failure && hasRun && !stop.signal.aborted) {
        generation.files.addFolders();
        console.error(`${failure.message}\nWaiting for the next save.`);
        return;
      }
      if (failure && !stop.signal.aborted) {
        console.error(failure.message);
        exitCode = failure.exitCode;
      }
      stop.abort();
    });

    const changed = await generation.files.nextChange(stop.signal);
    replaced = true;
    if (changed) console.log(`${plainLine(relative('', changed)) || 'The folder'} has changed.`);
    await Promise.all([generation.stop(), reported]);
  }
  return exitCode;
}
