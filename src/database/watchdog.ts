import { clearTimeout, setTimeout } from 'node:timers';
import type { Fallbacks } from '../core/fallbacks.ts';
import { timeBudgets } from '../core/limits.ts';
import type { PassWatch } from '../core/loop.ts';

/** Knows which of an engine's background jobs have begun a pass, and have then made no progress for too long. */
export class Watchdog {
  readonly #fallbacks: Fallbacks;
  readonly #stuck = new Set<PassWatch>();

  constructor(fallbacks: Fallbacks) {
    this.#fallbacks = fallbacks;
  }

  get stuckJobs(): string[] {
    return [...new Set(Array.from(this.#stuck, ({ job }) => job))];
  }

  /** For one loop. */
  watch(job: string): PassWatch {
    let timer: NodeJS.Timeout | undefined;
    const onStuck = (): void => {
      this.#stuck.add(watch);
      this.#fallbacks.warn('job_stuck', { job }, 'A background job is stuck, so this worker is not ready');
    };
    const watch: PassWatch = {
      job,
      begin() {
        timer = setTimeout(onStuck, timeBudgets.stuckMs).unref();
      },
      progressed: () => {
        timer?.refresh();
        this.#stuck.delete(watch);
      },
      end: () => {
        clearTimeout(timer);
        timer = undefined;
        this.#stuck.delete(watch);
      },
    };
    return watch;
  }
}
