import { inject } from 'vitest';
import { setPacer } from '../../src/core/loop.ts';

// A dozen loops that poll every 20 ms use half a core, and nearly always find nothing, since new work wakes them.

export const pollMs = 20;
/** The engine's default. */
const restingMs = 500;
/** How much longer the pauses between looks are. On Citus each look reads every shard. */
export const slowness = inject('hasCitus') ? 6 : 1;
const eagerMs = slowness * pollMs;
const troubleMs = 1000;

/** Lets the polls of one test's engine rest, except when a poll may be what the test is waiting for. */
export function restingPolls() {
  const loops = [];
  let eagerUntil = 0;
  const intervalMs = () => (performance.now() < eagerUntil ? eagerMs : restingMs);
  const pollSoon = () => {
    for (const loop of loops) loop.wake(eagerMs);
  };
  const eagerFor = (ms) => {
    eagerUntil = Math.max(eagerUntil, performance.now() + ms);
    pollSoon();
  };
  return {
    /**
     * Paces the engine that `open` creates. A test that names an interval gets exactly that, unless it is shorter than
     * `pollMs`: such a one is there to hasten housekeeping, which is a multiple of it and is not paced.
     */
    async pace(open, named = undefined) {
      if (named !== undefined && !(named < pollMs)) return open();
      setPacer((loop, ms) => {
        if (ms !== (named ?? pollMs)) return undefined;
        loops.push(loop);
        return intervalMs;
      });
      return open().finally(() => setPacer(undefined));
    },
    /** Every loop polls within its usual interval. */
    pollSoon,
    /** What has failed is found again by a poll. */
    afterFailure: () => eagerFor(troubleMs),
    /** Workers that share a database should compete for its work as often as they can. */
    stopResting: () => eagerFor(Number.POSITIVE_INFINITY),
  };
}
