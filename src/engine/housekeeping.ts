import { Loop } from '../core/loop.ts';
import type { Database } from '../database/database.ts';

/** Does some of its work, and returns true if more may be left. */
type Sweep = () => Promise<unknown>;

/** Runs each sweep in a loop of its own, so that one which fails or is slow stops no other. */
export class Housekeeping {
  readonly #loops: Loop[];

  constructor(sweeps: Record<string, Sweep>, { fallbacks, watchdog }: Database, intervalMs: number) {
    this.#loops = Object.entries(sweeps).map(([job, sweep]) => {
      const pass = async (): Promise<void> => {
        if ((await sweep()) === true) loop.wake();
      };
      const onError = (err: unknown): void =>
        fallbacks.warn('sweep_failed', { job, err }, 'Housekeeping failed');
      const loop: Loop = new Loop(pass, intervalMs, onError, watchdog.watch(`housekeeping of ${job}`));
      return loop;
    });
  }

  start(): void {
    for (const loop of this.#loops) loop.start();
  }

  wake(): void {
    for (const loop of this.#loops) loop.wake();
  }

  async stop(): Promise<void> {
    await Promise.all(this.#loops.map((loop) => loop.stop()));
  }
}
