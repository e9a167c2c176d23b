import { LRUCache } from 'lru-cache';
import { FairSemaphore } from '../core/fair-semaphore.ts';
import type { Fallbacks } from '../core/fallbacks.ts';

const apartMs = 60_000;

/** What an engine's writers share, so that work which has met a lock or a refusal stays out of the way of the rest. */
export class Contention {
  readonly fallbacks: Fallbacks;
  /** For work that is sent again, by tenant. Such work must not itself wait for one of these turns. */
  readonly retries: FairSemaphore;
  readonly #apartUntil = new LRUCache<string, number>({ max: 1000 });

  constructor(maxConnections: number, fallbacks: Fallbacks) {
    const slots = Math.max(1, Math.floor(maxConnections / 3));
    this.fallbacks = fallbacks;
    this.retries = new FairSemaphore({ total: slots, forNewcomers: slots > 1 ? 1 : 0 });
  }

  /** A tenant whose write has failed a batch is likely to send more of the kind, so for a while it shares none. */
  setApart(tenant: string): void {
    if (!this.isApart(tenant)) this.fallbacks.count('tenant_set_apart');
    this.#apartUntil.set(tenant, performance.now() + apartMs);
  }

  isApart(tenant: string): boolean {
    const until = this.#apartUntil.get(tenant);
    return until !== undefined && until > performance.now();
  }
}
