import { chunkBySize, groupBy } from '../core/collections.ts';
import { BatonflowError } from '../core/errors.ts';
import type { Logger } from '../core/logger.ts';
import { Loop } from '../core/loop.ts';
import { maxPageBytes } from '../core/paging.ts';
import { Batcher } from '../database/batching/batcher.ts';
import type { Database } from '../database/database.ts';
import type { Topic, Wakeups } from '../database/wakeups.ts';
import { keyOf, type RunKey, runNotFound } from './run.ts';

export interface WaiterDependencies {
  database: Database;
  wakeups: Wakeups;
  logger: Logger;
  pollMs: number;
}

/** One kind of thing that callers wait for from a run. */
export interface Awaited<Wanted extends RunKey, Outcome> {
  /** For messages, in the singular and the plural. */
  names: [one: string, many: string];
  /** The hints after which it is read again. */
  topics: readonly Topic[];
  /** Gathers the hints that name no runs for this long, where most of them concern other things. */
  hintDelayMs?: number;
  idOf(wanted: Wanted): string;
  /** By `idOf`. It leaves out the values of an outcome whose `bytes` are over `maxBytes`. */
  read(wanted: Wanted[], maxBytes: number): Promise<Map<string, Outcome & { bytes: number }>>;
  isFinal(outcome: Outcome): boolean;
}

interface Waiter<Wanted, Outcome> {
  wanted: Wanted;
  resolve(outcome: Outcome): void;
  reject(error: unknown): void;
}

// A larger outcome takes a second read, so that no statement returns much more than a page.
const maxInlineBytes = 4096;

/** Callers who wait for something from runs. They hold no connection, and one poll covers them all. */
export class Waiters<Wanted extends RunKey, Outcome> {
  readonly #deps: WaiterDependencies;
  readonly #awaited: Awaited<Wanted, Outcome>;
  /** By the `keyOf` their run. */
  readonly #waiters = new Map<string, Set<Waiter<Wanted, Outcome>>>();
  readonly #reads: Batcher<RunKey, void>;
  #polling: Loop | undefined;
  #isClosed = false;

  constructor(deps: WaiterDependencies, awaited: Awaited<Wanted, Outcome>) {
    const { database } = deps;
    this.#deps = deps;
    this.#awaited = awaited;
    this.#reads = new Batcher({
      keyOf: (run) => database.batchKey(run),
      flush: (runs) => this.#read(runs),
      contention: database.contention,
    });
  }

  async waitFor(wanted: Wanted, signal?: AbortSignal, firstReadDelayMs = 0): Promise<Outcome> {
    signal?.throwIfAborted();
    if (this.#isClosed) throw this.#closedError();
    let waiter!: Waiter<Wanted, Outcome>;
    const settled = new Promise<Outcome>((resolve, reject) => {
      waiter = { wanted, resolve, reject };
    });
    const onAbort = (): void => waiter.reject(signal?.reason);
    signal?.addEventListener('abort', onAbort);
    this.#polling ??= this.#startPolling();
    const waiters = this.#waiters.get(keyOf(wanted)) ?? new Set();
    this.#waiters.set(keyOf(wanted), waiters.add(waiter));
    const read = (): void => this.readAgain(wanted);
    const timer = firstReadDelayMs > 0 ? setTimeout(read, firstReadDelayMs) : void read();
    try {
      return await settled;
    } finally {
      clearTimeout(timer);
      signal?.removeEventListener('abort', onAbort);
      waiters.delete(waiter);
      if (waiters.size === 0) this.#waiters.delete(keyOf(wanted));
    }
  }

  /** Gives the outcome to all who wait for this run. False if no one does. */
  settle(run: RunKey, outcome: Outcome): boolean {
    const waiters = this.#waiters.get(keyOf(run));
    for (const waiter of waiters ?? []) waiter.resolve(outcome);
    return !!waiters;
  }

  /** Reads nothing unless someone waits for this run. */
  readAgain(run: RunKey): void {
    if (!this.#waiters.has(keyOf(run))) return;
    this.#reads.submit(run).catch(() => this.#deps.database.fallbacks.count('result_left_to_poll'));
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    const closed = this.#closedError();
    for (const waiters of this.#waiters.values()) for (const waiter of waiters) waiter.reject(closed);
    await this.#polling?.stop();
  }

  #closedError(): BatonflowError {
    const [name] = this.#awaited.names;
    return new BatonflowError('engine_closed', `The engine was closed before the run had a ${name}.`);
  }

  #startPolling(): Loop {
    const { database, wakeups, logger, pollMs } = this.#deps;
    const { names, topics, hintDelayMs } = this.#awaited;
    const [, name] = names;
    const loop = new Loop(
      () => this.#readAll(),
      pollMs,
      (err) => logger.warn({ err }, `The ${name} of runs could not be read`),
      database.watchdog.watch(name),
    );
    const onHint = (runs?: readonly RunKey[]): void => {
      if (runs) for (const run of runs) this.readAgain(run);
      else loop.wake(hintDelayMs);
    };
    for (const topic of topics) wakeups.subscribe(topic, onHint);
    loop.start();
    return loop;
  }

  async #readAll(): Promise<void> {
    const runs = [...this.#waiters.values()].flatMap(([first]) => first?.wanted ?? []);
    await this.#deps.database.outages.forEachShard(runs, (batch) => this.#read(batch));
  }

  async #read(runs: RunKey[]): Promise<never[]> {
    // The read answers only those who were waiting before it: a stall that it shows may since have been retried.
    const waiting = [...new Set(runs.map(keyOf))].flatMap((key) => [...(this.#waiters.get(key) ?? [])]);
    const large = await this.#answer(waiting, () => maxInlineBytes, maxInlineBytes);
    await this.#answer([...large.keys()], (waiter) => large.get(waiter) as number, Number.MAX_SAFE_INTEGER);
    return [];
  }

  /** Answers the waiters whose outcomes are final. It returns those whose outcomes are over `maxBytes`, with the sizes. */
  async #answer<Each extends Waiter<Wanted, Outcome>>(
    waiting: Each[],
    bytesOf: (waiter: Each) => number,
    maxBytes: number,
  ): Promise<Map<Each, number>> {
    const { idOf, read, isFinal } = this.#awaited;
    const large = new Map<Each, number>();
    const alike = [...groupBy(waiting, ({ wanted }) => idOf(wanted)).values()] as [Each, ...Each[]][];
    for (const batch of chunkBySize(alike, maxPageBytes, ([first]) => bytesOf(first))) {
      const wanted = batch.map(([first]) => first.wanted);
      const found = await read(wanted, maxBytes);
      this.#polling?.progressed();
      for (const waiter of batch.flat()) {
        const outcome = found.get(idOf(waiter.wanted));
        if (!outcome) waiter.reject(runNotFound(waiter.wanted.runId));
        else if (!isFinal(outcome)) continue;
        else if (outcome.bytes > maxBytes) large.set(waiter, outcome.bytes);
        else waiter.resolve(outcome);
      }
    }
    return large;
  }
}
