import { Semaphore } from 'async-mutex';

/** Lets `perKey` calls run at once for each key, such as a tenant, and `total` in all. The others wait in order. */
export class FairSemaphore {
  readonly #perKey: number;
  readonly #total: Semaphore | undefined;
  readonly #byKey = new Map<string, { semaphore: Semaphore; users: number }>();

  constructor(perKey: number, total?: number) {
    this.#perKey = perKey;
    this.#total = total === undefined ? undefined : new Semaphore(total);
  }

  isInUse(key: string): boolean {
    return this.#byKey.has(key);
  }

  async run<Result>(key: string, work: () => Promise<Result>): Promise<Result> {
    const total = this.#total;
    const own = this.#byKey.get(key) ?? { semaphore: new Semaphore(this.#perKey), users: 0 };
    if (own.users++ === 0) this.#byKey.set(key, own);
    try {
      return await own.semaphore.runExclusive(total ? () => total.runExclusive(work) : work);
    } finally {
      if (--own.users === 0) this.#byKey.delete(key);
    }
  }
}
