import { AsyncResource } from 'node:async_hooks';
import { setImmediate } from 'node:timers';
import { setTimeout as delay } from 'node:timers/promises';
import { maxBusyMs, stillLocked, untilUncontended } from './contention.ts';
import { wasContended, wasRejected } from './failures.ts';
import { FairQueue } from './fair-queue.ts';

/** A flush's answer for an item that it skipped, because another transaction holds its row. */
export const busy: unique symbol = Symbol('busy');

export interface BatcherOptions<Item, Result> {
  /** Gives one answer per item, in order. */
  flush(items: Item[]): Promise<(Result | typeof busy)[]>;
  /** Only items with the same key share a batch. */
  keyOf(item: Item): string;
  bytesOf?(item: Item): number;
}

interface Waiting<Item, Result> {
  item: Item;
  resolve(answer: Result | typeof busy | Promise<Result | typeof busy>): void;
  reject(error: unknown): void;
}

const maxBatchItems = 250;
const maxBatchBytes = 4 * 1024 * 1024;

/** Coalesces single writes into multi-row ones: sent at once when idle, gathered while a flush is in flight. */
export class Batcher<Item extends { tenant: string }, Result> {
  readonly #options: BatcherOptions<Item, Result>;
  readonly #queues = new Map<string, FairQueue<Waiting<Item, Result>>>();
  /** A batch serves many callers, so it must not see the async context, such as the tenant, of the first. */
  readonly #home = new AsyncResource('batonflow');

  constructor(options: BatcherOptions<Item, Result>) {
    this.#options = options;
  }

  async submit(item: Item): Promise<Result> {
    const giveUpAt = performance.now() + maxBusyMs;
    for (let pauseMs = 1; performance.now() < giveUpAt; pauseMs = Math.min(pauseMs * 2, 100)) {
      const answer = await this.#enqueue(item);
      if (answer !== busy) return answer;
      await delay(pauseMs);
    }
    throw stillLocked();
  }

  #enqueue(item: Item): Promise<Result | typeof busy> {
    return new Promise((resolve, reject) => {
      const key = this.#options.keyOf(item);
      const draining = this.#queues.get(key);
      const queue = draining ?? new FairQueue<Waiting<Item, Result>>();
      queue.push(item.tenant, { item, resolve, reject });
      if (!draining) void this.#home.runInAsyncScope(() => this.#drain(key, queue));
    });
  }

  async #drain(key: string, queue: FairQueue<Waiting<Item, Result>>): Promise<void> {
    this.#queues.set(key, queue);
    while (!queue.isEmpty) {
      // Lets the callers that the last flush answered join the next.
      await new Promise((resolve) => setImmediate(resolve));
      await this.#flush(this.#take(queue));
    }
    this.#queues.delete(key);
  }

  #take(queue: FairQueue<Waiting<Item, Result>>): Waiting<Item, Result>[] {
    const batch: Waiting<Item, Result>[] = [];
    for (let bytes = 0; !queue.isEmpty && batch.length < maxBatchItems && bytes < maxBatchBytes; ) {
      const waiting = queue.shift() as Waiting<Item, Result>;
      bytes += this.#options.bytesOf?.(waiting.item) ?? 0;
      batch.push(waiting);
    }
    return batch;
  }

  async #flush(batch: Waiting<Item, Result>[]): Promise<void> {
    try {
      const answers = await this.#options.flush(batch.map(({ item }) => item));
      for (const [index, { resolve }] of batch.entries()) resolve(answers[index] as Result);
    } catch (error) {
      // After a lost connection the batch may have committed, so only a refused one is sent again.
      const sendAgain = wasContended(error) || (wasRejected(error) && batch.length > 1);
      for (const { item, resolve, reject } of batch) {
        if (sendAgain) resolve(this.#flushAlone(item));
        else reject(error);
      }
    }
  }

  /** Runs beside the queue, so that the item at fault holds up no other. */
  async #flushAlone(item: Item): Promise<Result | typeof busy> {
    return (await untilUncontended(() => this.#options.flush([item])))[0] as Result;
  }
}
