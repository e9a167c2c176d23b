import { Mutex } from 'async-mutex';
import { withTimeout } from '../core/async.ts';

/**
 * Keeps a run that is suspected of stopping its worker apart from the other suspects: other runs, and the attempts that
 * have lost a worker. A crash that one of those causes would otherwise be counted against it.
 */
export class Quarantine {
  readonly #alone = new Mutex();
  readonly #attempts = new Set<Promise<void>>();

  /** For an attempt. It waits for the suspected runs, and returns the function to call once it is cleared. */
  async enter(): Promise<() => void> {
    await this.#alone.waitForUnlock();
    let leave!: () => void;
    const left = new Promise<void>((resolve) => {
      leave = resolve;
    });
    this.#attempts.add(left);
    return () => {
      this.#attempts.delete(left);
      leave();
    };
  }

  /** For a run. An attempt may take hours to be cleared, so it waits for those only up to `maxWaitMs`. */
  runAlone<Result>(maxWaitMs: number, work: () => Promise<Result>): Promise<Result> {
    return this.#alone.runExclusive(async () => {
      await withTimeout(maxWaitMs, Promise.all(this.#attempts), () => []);
      return work();
    });
  }
}
