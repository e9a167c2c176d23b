import { type ChildProcess, fork } from 'node:child_process';
import { exitCodes, type Failure } from '../command.ts';
import { type DevOptions, devGraceMs, type Report } from './messages.ts';
import { WatchedFiles } from './watched-files.ts';

type Ready = Extract<Report, { kind: 'ready' }>;

const patienceMs = devGraceMs + 8000;

/** One process that runs the configuration, from one save to the next. */
export class Generation {
  readonly files = new WatchedFiles();
  /** Stays pending if the start fails. */
  readonly ready: Promise<Ready>;
  /** Once the process is gone, and with it its hold on the port and the data directory. Gives any failure. */
  readonly ended: Promise<Failure | undefined>;
  readonly #child: ChildProcess;

  constructor(options: DevOptions) {
    const child = fork(new URL('./run.js', import.meta.url), [JSON.stringify(options)]);
    const kill = (): boolean => child.kill('SIGKILL');
    process.once('exit', kill);
    let failure: Failure | undefined;
    this.#child = child;
    this.ready = new Promise((resolve) => {
      child.on('message', (report: Report) => {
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
    const timer = setTimeout(() => this.#child.kill('SIGKILL'), patienceMs);
    await this.ended;
    clearTimeout(timer);
  }
}
