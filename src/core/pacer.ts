import { performance } from 'node:perf_hooks';
import { setTimeout as delay } from 'node:timers/promises';
import { LRUCache } from 'lru-cache';
import { FairSemaphore } from './fair-semaphore.ts';
import type { Fallbacks } from './fallbacks.ts';

/** A tenant that has been quiet may compute for this long without a pause. */
const burstMs = 25;

// One for all engines, as the event loop is.
const restedAt = new LRUCache<string, number>({ max: 10_000 });
const waiting = new FairSemaphore(1);

/**
 * Runs a computation whose cost a tenant chooses, such as the check of a form. A tenant's computations get half of the
 * event loop at most: after a long one, its next waits for as long again. Hold no lock around this call.
 */
export async function paced<Result>(
  fallbacks: Fallbacks,
  tenant: string,
  compute: () => Result,
): Promise<Result> {
  if (!waiting.isInUse(tenant) && pauseMsOf(tenant) <= 0) return charged(tenant, compute);
  return waiting.run(tenant, async () => {
    const pauseMs = pauseMsOf(tenant);
    if (pauseMs > 0) {
      fallbacks.count('tenant_paced');
      await delay(pauseMs);
    }
    return charged(tenant, compute);
  });
}

function pauseMsOf(tenant: string): number {
  return (restedAt.get(tenant) ?? 0) - performance.now() - burstMs;
}

function charged<Result>(tenant: string, compute: () => Result): Result {
  const began = performance.now();
  try {
    return compute();
  } finally {
    restedAt.set(tenant, Math.max(restedAt.get(tenant) ?? 0, began) + 2 * (performance.now() - began));
  }
}
