import { AsyncResource } from 'node:async_hooks';
import { setImmediate } from 'node:timers';
import { groupBy } from '../../core/collections.ts';
import { Fallbacks } from '../../core/fallbacks.ts';
import { Contention } from '../contention.ts';
import { wasContended, wasRejected } from '../failures.ts';
import { blocked, busy, type Outcome, WaitingLines } from './waiting-lines.ts';

export { busy };

export interface BatcherOptions<Item, Result> {
  /** Returns one result per item, in order. */
  flush(items: Item[]): Promise<(Result | typeof busy)[]>;
  /** Only items with the same key share a batch. */
  keyOf(item: Item): string;
  bytesOf?(item: Item): number;
  /** The database's. Only a batcher whose flush submits to another goes without. */
  contention?: Contention;
  /** For writes: what the item locks within its tenant, such as its run. Items that wait for the same lock form a line. */
  subjectOf?(item: Item): string;
  /** Lets a busy queue have two batches in flight, so that this process works on one while the server has the other. */
  overlaps?: boolean;
}

interface PendingItem<Item, Result> {
  item: Item;
  resolve(outcome: Outcome<Result>): void;
  reject(error: unknown): void;
}

/** A queue, and the items that have left it in batches which are still in flight. */
interface KeyQueue<Item, Result> {
  queue: FairQueue<PendingItem<Item, Result>>;
  inFlight: number;
  drainers: number;
}

const minOverlappingItems = 12;
/** Fewer stay together. Parts seldom meet again, and would each pay for a statement at every later stage. */
const minDividedItems = 48;
const maxBatchItems = 250;
const maxBatchBytes = 4 * 1024 * 1024;

/**
 * Coalesces single writes into multi-row ones: sent at once when idle, gathered while a flush is in flight. A batch
 * that fails is sent again outside the queue, first tenant by tenant and then item by item.
 */
export class Batcher<Item extends { tenant: string }, Result> {
  readonly #options: BatcherOptions<Item, Result>;
  readonly #queues = new Map<string, KeyQueue<Item, Result>>();
  readonly #contention: Contention;
  readonly #lines = new WaitingLines<Item, Result>((item, how) =>
    how === 'alone' ? this.#sendAlone(item) : this.#enqueue(item),
  );
  /** A batch serves many callers, so it must not see the async context, such as the tenant, of the first. */
  readonly #asyncScope = new AsyncResource('batonflow');

  constructor(options: BatcherOptions<Item, Result>) {
    this.#options = options;
    this.#contention = options.contention ?? new Contention(1, new Fallbacks());
  }

  async submit(item: Item): Promise<Result> {
    const outcome = await this.#enqueue(item);
    if (outcome !== busy && outcome !== blocked) return outcome as Result;
    this.#contention.fallbacks.count('lock_awaited');
    const subject = this.#subjectOf(item);
    return this.#asyncScope.runInAsyncScope(() => this.#lines.join(subject, item, outcome === blocked));
  }

  #enqueue(item: Item): Promise<Outcome<Result>> {
    return new Promise((resolve, reject) => this.#push({ item, resolve, reject }));
  }

  #push(pending: PendingItem<Item, Result>): void {
    const key = this.#keyOf(pending.item);
    const state = this.#queues.get(key) ?? { queue: new FairQueue(), inFlight: 0, drainers: 0 };
    state.queue.push(pending.item.tenant, pending);
    if (state.drainers === 0 || (state.drainers === 1 && this.#shouldOverlap(state)))
      void this.#asyncScope.runInAsyncScope(() => this.#drain(key, state));
  }

  #keyOf(item: Item): string {
    const key = this.#options.keyOf(item);
    const isApart = this.#options.subjectOf && this.#contention.isApart(item.tenant);
    return isApart ? `${key}\0${item.tenant}` : key;
  }

  #subjectOf(item: Item): unknown {
    const subject = this.#options.subjectOf?.(item);
    return subject === undefined ? item : `${item.tenant}\0${subject}`;
  }

  /** Whether another item has just waited in vain for the lock that this one needs. */
  #isBlocked(item: Item): boolean {
    return !this.#lines.isEmpty && this.#lines.isBlocked(this.#subjectOf(item));
  }

  #shouldOverlap({ queue, inFlight }: KeyQueue<Item, Result>): boolean {
    return (
      !!this.#options.overlaps &&
      queue.size >= minOverlappingItems &&
      queue.size + inFlight >= 2 * minOverlappingItems
    );
  }

  async #drain(key: string, state: KeyQueue<Item, Result>): Promise<void> {
    this.#queues.set(key, state);
    state.drainers++;
    for (;;) {
      // Lets the callers that the last flush resolved join the next.
      await new Promise((resolve) => setImmediate(resolve));
      if (state.queue.size === 0 || (state.inFlight > 0 && !this.#shouldOverlap(state))) break;
      const batch = this.#take(key, state);
      if (batch.length === 0) continue;
      state.inFlight += batch.length;
      await this.#flush(batch);
      state.inFlight -= batch.length;
    }
    if (--state.drainers === 0) this.#queues.delete(key);
  }

  #take(key: string, { queue, inFlight, drainers }: KeyQueue<Item, Result>): PendingItem<Item, Result>[] {
    const parts = queue.size < minDividedItems ? 1 : drainers;
    const share = Math.min(Math.ceil((queue.size + inFlight) / parts), queue.size, maxBatchItems);
    const batch: PendingItem<Item, Result>[] = [];
    for (let bytes = 0; batch.length < share && bytes < maxBatchBytes && queue.size > 0; ) {
      const pending = queue.shift() as PendingItem<Item, Result>;
      if (this.#isBlocked(pending.item)) pending.resolve(blocked);
      // Its tenant may have been set apart while it was queued.
      else if (this.#options.subjectOf && this.#keyOf(pending.item) !== key) this.#push(pending);
      else {
        bytes += this.#options.bytesOf?.(pending.item) ?? 0;
        batch.push(pending);
      }
    }
    return batch;
  }

  async #flush(batch: PendingItem<Item, Result>[]): Promise<void> {
    try {
      const results = await this.#options.flush(batch.map(({ item }) => item));
      for (const [index, { resolve }] of batch.entries()) resolve(results[index] as Result);
    } catch (error) {
      // After a lost connection the batch may have committed, so only a refused one is sent again.
      if (wasContended(error) || wasRejected(error)) this.#takeApart(batch, error);
      else for (const { reject } of batch) reject(error);
    }
  }

  #takeApart(batch: PendingItem<Item, Result>[], error: unknown): void {
    const { fallbacks, retries } = this.#contention;
    const [first] = batch as [PendingItem<Item, Result>];
    const byTenant = groupBy(batch, ({ item }) => item.tenant);
    if (byTenant.size === 1) this.#contention.setApart(first.item.tenant);
    if (batch.length === 1) {
      if (wasContended(error)) first.resolve(blocked);
      else first.reject(error);
      return;
    }
    if (wasContended(error)) fallbacks.count('batch_met_lock');
    else
      fallbacks.warn(
        'batch_refused',
        { err: error },
        'The database refused a batch, which is sent again in parts',
      );
    if (byTenant.size > 1) {
      for (const [tenant, own] of byTenant) void retries.run(tenant, () => this.#flush(own));
      return;
    }
    for (const pending of batch) {
      void retries.run(pending.item.tenant, async () =>
        this.#isBlocked(pending.item) ? pending.resolve(blocked) : this.#flush([pending]),
      );
    }
  }

  #sendAlone(item: Item): Promise<Outcome<Result>> {
    return new Promise((resolve, reject) => {
      void this.#contention.retries.run(item.tenant, () => this.#flush([{ item, resolve, reject }]));
    });
  }
}

/** A round-robin queue, so that one tenant's backlog does not delay another's single item. */
class FairQueue<Item> {
  /** In round-robin order. `next` saves shifting a long list. */
  readonly #queues = new Map<string, { items: (Item | undefined)[]; next: number }>();
  size = 0;

  push(tenant: string, item: Item): void {
    this.size++;
    const queue = this.#queues.get(tenant);
    if (queue) queue.items.push(item);
    else this.#queues.set(tenant, { items: [item], next: 0 });
  }

  shift(): Item | undefined {
    for (const [tenant, queue] of this.#queues) {
      const item = queue.items[queue.next];
      queue.items[queue.next++] = undefined;
      if (queue.next === queue.items.length) this.#queues.delete(tenant);
      else if (this.#queues.size > 1 && this.#queues.delete(tenant)) this.#queues.set(tenant, queue);
      if (queue.next > 1024 && queue.next * 2 > queue.items.length)
        Object.assign(queue, { items: queue.items.slice(queue.next), next: 0 });
      this.size--;
      return item;
    }
    return undefined;
  }
}
