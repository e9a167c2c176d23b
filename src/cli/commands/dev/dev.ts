import { type ChildProcess, fork } from 'node:child_process';
import { relative, resolve } from 'node:path';
import { type CommandFailure, type ExitCode, exitCodes, stopSignal } from '../../exit.ts';
import { joinLines } from '../../terminal.ts';
import { WatchedFiles } from './watched-files.ts';

export interface DevOptions {
  config: string;
  port: number;
  dataDir?: string;
  debug?: boolean;
}

type ReadyMessage = { kind: 'ready'; url: string; port: number; storage: string };

/** What child.ts tells this process. */
export type ChildMessage =
  ReadyMessage | { kind: 'read'; file: string; stamp: string } | ({ kind: 'failed' } & CommandFailure);

/** How long a request or a handler may delay a reload. A handler that is cut short is retried. */
export const devGraceMs = 2000;
const killAfterMs = devGraceMs + 8000;

/** Runs the configuration until a signal, and restarts it after each save. Only the first start must succeed. */
export async function dev(options: DevOptions): Promise<ExitCode> {
  const stop = new AbortController();
  stopSignal().then(() => stop.abort());
  let { port } = options;
  let hasRun = false;
  let exitCode: ExitCode = exitCodes.done;

  while (!stop.signal.aborted) {
    const child = new EngineProcess({ ...options, port });
    let replaced = false;
    child.files.add(resolve(options.config));
    child.ready.then((ready) => {
      console.log(hasRun ? 'Reloaded.' : `\nBatonflow is running on ${ready.storage}.\nOpen ${ready.url}\n`);
      port = ready.port;
      hasRun = true;
    });
    const reported = child.ended.then((failure) => {
      if (replaced) return;
      if (!failure || stop.signal.aborted) return stop.abort();
      if (hasRun) {
        child.files.addFolders();
        console.error(`${failure.message}\nWaiting for the next save.`);
        return;
      }
      console.error(failure.message);
      exitCode = failure.exitCode;
      stop.abort();
    });

    const changed = await child.files.nextChange(stop.signal);
    replaced = true;
    if (changed) console.log(`${joinLines(relative('', changed)) || 'The folder'} has changed.`);
    await Promise.all([child.stop(), reported]);
  }
  return exitCode;
}

/** One process that runs the configuration, from one save to the next. */
class EngineProcess {
  readonly files = new WatchedFiles();
  /** Stays pending if the start fails. */
  readonly ready: Promise<ReadyMessage>;
  /** Resolves with any failure once the process has exited, and so released the port and the data directory. */
  readonly ended: Promise<CommandFailure | undefined>;
  readonly #child: ChildProcess;

  constructor(options: DevOptions) {
    const child = fork(new URL('./child.js', import.meta.url), [JSON.stringify(options)]);
    const kill = (): boolean => child.kill('SIGKILL');
    process.once('exit', kill);
    let failure: CommandFailure | undefined;
    this.#child = child;
    this.ready = new Promise((resolve) => {
      child.on('message', (report: ChildMessage) => {
        if (report.kind === 'read') this.files.add(report.file, report.stamp);
        if (report.kind === 'ready') resolve(report);
        if (report.kind === 'failed') failure = report;
      });
    });
    // The last message may come after the exit, but not after the disconnection.
    const disconnected = new Promise((resolve) => child.once('disconnect', resolve));
    this.ended = new Promise((resolve, reject) => {
      child.on('error', reject).once('exit', async (code, signal) => {
        process.off('exit', kill);
        await disconnected;
        const message = `The engine's process ended with ${signal ?? `the code ${code}`}.`;
        resolve(failure ?? (code === 0 ? undefined : { message, exitCode: exitCodes.failed }));
      });
    });
  }

  async stop(): Promise<void> {
    if (this.#child.connected) this.#child.disconnect();
    // The saved code may be in an endless loop.
    const timer = setTimeout(() => this.#child.kill('SIGKILL'), killAfterMs);
    await this.ended;
    clearTimeout(timer);
  }
}
