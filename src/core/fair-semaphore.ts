import { BatonflowError } from './errors.ts';

interface Waiter {
  admit(): void;
  timer?: NodeJS.Timeout;
}

interface Slots {
  total?: number;
  perOwner?: number;
  /** The last so many go only to owners who hold none, so that slow work never takes them all. */
  forNewcomers?: number;
}

/**
 * A number of slots that owners, such as tenants, share. A free slot goes to the waiting owner who holds the fewest,
 * and among equals they take turns. Each owner's own work keeps its order.
 */
export class FairSemaphore {
  readonly #perOwner: number;
  readonly #forNewcomers: number;
  readonly #held = new Map<string, number>();
  /** In round-robin order. */
  readonly #waiting = new Map<string, Set<Waiter>>();
  #free: number;

  constructor({ total = Number.POSITIVE_INFINITY, perOwner = total, forNewcomers = 0 }: Slots) {
    this.#free = total;
    this.#perOwner = perOwner;
    this.#forNewcomers = forNewcomers;
  }

  /** Rejects with `database_unavailable` if the turn has not come after `maxWaitMs`. */
  async run<Result>(owner: string, work: () => Promise<Result>, maxWaitMs?: number): Promise<Result> {
    if (this.#mayTake(owner)) this.#count(owner, 1);
    else await this.#wait(owner, maxWaitMs);
    try {
      return await work();
    } finally {
      this.#count(owner, -1);
      this.#admit(owner);
    }
  }

  #mayTake(owner: string): boolean {
    const held = this.#held.get(owner) ?? 0;
    return held < this.#perOwner && this.#free > (held > 0 ? this.#forNewcomers : 0);
  }

  #count(owner: string, change: number): void {
    const held = (this.#held.get(owner) ?? 0) + change;
    if (held > 0) this.#held.set(owner, held);
    else this.#held.delete(owner);
    this.#free -= change;
  }

  #wait(owner: string, maxWaitMs: number | undefined): Promise<void> {
    return new Promise((admit, reject) => {
      const waiter: Waiter = { admit };
      const queue = this.#waiting.get(owner) ?? new Set();
      this.#waiting.set(owner, queue.add(waiter));
      if (maxWaitMs === undefined) return;
      waiter.timer = setTimeout(() => {
        queue.delete(waiter);
        if (queue.size === 0) this.#waiting.delete(owner);
        const message = `The database cannot be used: no connection was free for ${maxWaitMs / 1000} seconds.`;
        reject(new BatonflowError('database_unavailable', message));
      }, maxWaitMs);
    });
  }

  #admit(releaser: string): void {
    // With no total, only its own waiters can have been waiting for the slot.
    const next = (): string | undefined => (Number.isFinite(this.#free) ? this.#next() : releaser);
    for (
      let owner = next();
      owner !== undefined && this.#waiting.has(owner) && this.#mayTake(owner);
      owner = next()
    ) {
      const queue = this.#waiting.get(owner) as Set<Waiter>;
      const waiter = queue.values().next().value as Waiter;
      queue.delete(waiter);
      this.#waiting.delete(owner);
      if (queue.size > 0) this.#waiting.set(owner, queue);
      this.#count(owner, 1);
      clearTimeout(waiter.timer);
      waiter.admit();
    }
  }

  /** It looks at no more owners than there are slots. */
  #next(): string | undefined {
    let next: string | undefined;
    let fewest = Number.POSITIVE_INFINITY;
    for (const owner of this.#waiting.keys()) {
      const held = this.#held.get(owner);
      if (held === undefined) return owner;
      if (held < fewest) [next, fewest] = [owner, held];
    }
    return next;
  }
}
