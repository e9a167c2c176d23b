import { setTimeout as delay } from 'node:timers/promises';
import { maxBusyMs, stillLocked } from '../failures.ts';

/** A flush's result for an item that it skipped, because another transaction holds its row. */
export const busy: unique symbol = Symbol('busy');
/** The outcome of an item that waited for a lock in vain. It would make any batch wait. */
export const blocked: unique symbol = Symbol('blocked');

export type Outcome<Result> = Result | typeof busy | typeof blocked;

interface Waiter<Item, Result> {
  item: Item;
  giveUpAt: number;
  resolve(result: Result): void;
  reject(error: unknown): void;
}

interface Line<Item, Result> {
  waiters: Waiter<Item, Result>[];
  isBlocked: boolean;
}

type Send<Item, Result> = (item: Item, how: 'alone' | 'batched') => Promise<Outcome<Result>>;

const maxItemsPerRound = 250;
const maxPauseMs = 100;

/**
 * Sends items again until their lock is free. Those with the same subject wait in one line, from which a round sends
 * about as many as have lately got through. So the cost of a line follows its length, and not the square of that.
 */
export class WaitingLines<Item, Result> {
  readonly #send: Send<Item, Result>;
  readonly #lines = new Map<unknown, Line<Item, Result>>();

  constructor(send: Send<Item, Result>) {
    this.#send = send;
  }

  get isEmpty(): boolean {
    return this.#lines.size === 0;
  }

  isBlocked(subject: unknown): boolean {
    return !!this.#lines.get(subject)?.isBlocked;
  }

  /** Rejects with `run_busy` if the lock is still held after `maxBusyMs`. */
  join(subject: unknown, item: Item, isBlocked: boolean): Promise<Result> {
    return new Promise((resolve, reject) => {
      const line = this.#lines.get(subject) ?? { waiters: [], isBlocked };
      line.isBlocked ||= isBlocked;
      line.waiters.push({ item, giveUpAt: performance.now() + maxBusyMs, resolve, reject });
      if (!this.#lines.has(subject)) void this.#serve(subject, line);
    });
  }

  async #serve(subject: unknown, line: Line<Item, Result>): Promise<void> {
    this.#lines.set(subject, line);
    for (let pauseMs = 1, perRound = maxItemsPerRound; line.waiters.length > 0; ) {
      // Lines that want the same row would otherwise meet again in every round.
      if (pauseMs > 0) await delay(pauseMs * 2 * Math.random());
      const sent = line.waiters.splice(0, line.isBlocked ? 1 : perRound);
      const left = await this.#round(line, sent);
      line.waiters.unshift(...left);
      const passed = sent.length - left.length;
      if (passed > 0) perRound = Math.min(2 * (left.length > 0 ? passed : perRound), maxItemsPerRound);
      else giveUpLate(line.waiters);
      pauseMs = passed > 0 ? 0 : Math.min(pauseMs * 2 || 1, maxPauseMs);
    }
    this.#lines.delete(subject);
  }

  /** Returns those that must wait on. */
  async #round(line: Line<Item, Result>, sent: Waiter<Item, Result>[]): Promise<Waiter<Item, Result>[]> {
    const how = line.isBlocked ? 'alone' : 'batched';
    const outcomes = await Promise.allSettled(sent.map(({ item }) => this.#send(item, how)));
    line.isBlocked = outcomes.some((outcome) => outcome.status === 'fulfilled' && outcome.value === blocked);
    return sent.filter(({ resolve, reject }, index) => {
      const outcome = outcomes[index] as PromiseSettledResult<Outcome<Result>>;
      if (outcome.status === 'rejected') reject(outcome.reason);
      else if (outcome.value === busy || outcome.value === blocked) return true;
      else resolve(outcome.value as Result);
      return false;
    });
  }
}

function giveUpLate(waiters: Waiter<unknown, unknown>[]): void {
  const now = performance.now();
  const firstInTime = waiters.findIndex(({ giveUpAt }) => giveUpAt > now);
  for (const { reject } of waiters.splice(0, firstInTime < 0 ? waiters.length : firstInTime))
    reject(stillLocked());
}
