import { inject } from 'vitest';
import { setPacer } from '../../src/core/loop.ts';

// A dozen loops that poll every 20 ms use half a core, and nearly always find nothing, since new work wakes them.

export const pollMs = 20;
/** The engine's default. */
const restingMs = 500;
/** How much longer the pauses between looks are. On Citus each look reads every shard. */
export const slowness = inject('hasCitus') ? 6 : 1;
const eagerMs = slowness * pollMs;
/** Where two workers meet most often. Their other loops meet whenever a hint or the clock wakes both. */
const busiestJobs = ['executor', 'outbox'];

/** Lets the polls of one test's engine rest, except when a poll may be what the test is waiting for. */
export function restingPolls() {
  const loops = [];
  let failedAt = Number.NEGATIVE_INFINITY;
  let hasRival = false;
  const intervalOf = (job) => {
    const usualMs = hasRival ? eagerMs * (busiestJobs.includes(job) ? 1 : 10) : restingMs;
    return Math.min(usualMs, Math.max(eagerMs, (performance.now() - failedAt) / 2));
  };
  const pollSoon = () => {
    for (const loop of loops) loop.wake(eagerMs);
  };
  return {
    /**
     * Paces the engine that `open` creates. A test that names an interval gets exactly that, unless it is shorter than
     * `pollMs`: such a one is there to hasten housekeeping, which is a multiple of it and is not paced.
     */
    async pace(open, named = undefined) {
      if (named !== undefined && !(named < pollMs)) return open();
      setPacer((loop, ms, job) => {
        if (ms !== (named ?? pollMs)) return undefined;
        loops.push(loop);
        return () => intervalOf(job);
      });
      return open().finally(() => setPacer(undefined));
    },
    /** Every loop polls within its usual interval. */
    pollSoon,
    /** What has failed is found again by a poll. Those come quickly at first, and then ever more slowly. */
    afterFailure() {
      failedAt = performance.now();
      pollSoon();
    },
    /** Workers that share a database should compete for its work as often as they can. */
    stopResting() {
      hasRival = true;
      pollSoon();
    },
  };
}
