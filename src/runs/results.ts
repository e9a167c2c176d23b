import { chunkBySize, groupBy } from '../core/collections.ts';
import { type ErrorRecord, fromErrorRecord } from '../core/error-record.ts';
import { BatonflowError } from '../core/errors.ts';
import type { Logger } from '../core/logger.ts';
import { Loop } from '../core/loop.ts';
import { maxPageBytes } from '../core/paging.ts';
import { Batcher } from '../database/batching/batcher.ts';
import { decode, type Encoded } from '../database/codec.ts';
import type { Database } from '../database/database.ts';
import type { Vault } from '../database/encryption/vault.ts';
import { sql } from '../database/sql.ts';
import type { Wakeups } from '../database/wakeups.ts';
import { hasEnded, keyOf, type RunKey, type RunStatus, runNotFound } from './run.ts';
import { readRuns } from './storage/runs-table.ts';

export interface RunOutcome extends RunKey {
  status: RunStatus;
  /** Encoded, and perhaps encrypted. */
  result?: string | null;
  error?: string | null;
}

interface Waiter extends RunKey {
  resolve(outcome: RunOutcome): void;
  reject(error: unknown): void;
}

const firstReadDelayMs = 50;
// A larger outcome takes a second read, so that no statement returns much more than a page.
const maxInlineBytes = 4096;
const outcomeBytes = sql`coalesce(octet_length(r.result), 0) + coalesce(octet_length(r.error), 0)`;

/** True when `result()` has an answer. */
export function isSettled(status: RunStatus): boolean {
  return status === 'stalled' || hasEnded(status);
}

/** The callers of `result()`. This process's commits answer them directly, and one poll covers them all. */
export class ResultWaiters {
  readonly #database: Database;
  readonly #wakeups: Wakeups;
  readonly #waiters = new Map<string, Set<Waiter>>();
  readonly #firstReads: Batcher<RunKey, void>;
  readonly #polling: Loop;
  #isPolling = false;

  constructor(database: Database, wakeups: Wakeups, logger: Logger, pollMs: number) {
    this.#database = database;
    this.#wakeups = wakeups;
    this.#firstReads = new Batcher({
      keyOf: (run) => database.batchKey(run),
      flush: (runs) => this.#read(runs),
      contention: database.contention,
    });
    this.#polling = new Loop(
      () => this.#readAll(),
      pollMs,
      (err) => logger.warn({ err }, 'The results of runs could not be read'),
      database.watchdog.watch('results'),
    );
  }

  /** A run that `isCached` was open a moment ago and is likely to end in this worker, so its first read is put off. */
  async waitFor(run: RunKey, isCached: boolean, signal?: AbortSignal): Promise<unknown> {
    signal?.throwIfAborted();
    let waiter!: Waiter;
    const settled = new Promise<RunOutcome>((resolve, reject) => {
      waiter = { tenant: run.tenant, runId: run.runId, resolve, reject };
    });
    const onAbort = (): void => waiter.reject(signal?.reason);
    signal?.addEventListener('abort', onAbort);
    this.#startPolling();
    const waiters = this.#waiters.get(keyOf(run)) ?? new Set();
    this.#waiters.set(keyOf(run), waiters.add(waiter));
    const read = (): void =>
      void this.#firstReads.submit(run).catch(() => this.#database.fallbacks.count('result_left_to_poll'));
    const timer = isCached ? setTimeout(read, firstReadDelayMs) : void read();
    try {
      return toResult(this.#database.vault, await settled);
    } finally {
      clearTimeout(timer);
      signal?.removeEventListener('abort', onAbort);
      waiters.delete(waiter);
      if (waiters.size === 0) this.#waiters.delete(keyOf(run));
    }
  }

  settle(outcome: RunOutcome): void {
    for (const waiter of this.#waiters.get(keyOf(outcome)) ?? []) waiter.resolve(outcome);
  }

  async close(): Promise<void> {
    const closed = new BatonflowError('engine_closed', 'The engine was closed before the run had a result.');
    for (const waiters of this.#waiters.values()) for (const waiter of waiters) waiter.reject(closed);
    await this.#polling.stop();
  }

  #startPolling(): void {
    if (this.#isPolling) return;
    this.#isPolling = true;
    this.#wakeups.subscribe('runs-settled', () => this.#polling.wake());
    this.#polling.start();
  }

  async #readAll(): Promise<void> {
    const runs = [...this.#waiters.values()].flatMap(([first]) => first ?? []);
    for (const batch of groupBy(runs, (run) => this.#database.batchKey(run)).values())
      await this.#read(batch);
  }

  async #read(runs: RunKey[]): Promise<never[]> {
    // The read answers only those who were waiting before it: a stall that it shows may since have been retried.
    const waiting = [...new Set(runs.map(keyOf))].flatMap((key) => [...(this.#waiters.get(key) ?? [])]);
    const large = await this.#answer(waiting, () => maxInlineBytes, maxInlineBytes);
    await this.#answer([...large.keys()], (waiter) => large.get(waiter) as number, Number.MAX_SAFE_INTEGER);
    return [];
  }

  /** Answers the waiters whose runs have settled. It returns those whose outcomes are over `maxBytes`, with the sizes. */
  async #answer(
    waiting: Waiter[],
    bytesOf: (waiter: Waiter) => number,
    maxBytes: number,
  ): Promise<Map<Waiter, number>> {
    const large = new Map<Waiter, number>();
    const fits = sql`${outcomeBytes} <= ${maxBytes}::bigint`;
    const columns = sql`r.status, ${outcomeBytes} as bytes,
      case when ${fits} then r.result end as result, case when ${fits} then r.error end as error`;
    const byRun = [...groupBy(waiting, keyOf).values()] as [Waiter, ...Waiter[]][];
    for (const batch of chunkBySize(byRun, maxPageBytes, ([first]) => bytesOf(first))) {
      const runs = batch.map(([first]) => first);
      const found = await readRuns<RunOutcome & { bytes: number }>(this.#database, runs, columns);
      this.#polling.progressed();
      for (const waiter of batch.flat()) {
        const outcome = found.get(keyOf(waiter));
        if (!outcome) waiter.reject(runNotFound(waiter.runId));
        else if (!isSettled(outcome.status)) continue;
        else if (outcome.bytes > maxBytes) large.set(waiter, outcome.bytes);
        else waiter.resolve(outcome);
      }
    }
    return large;
  }
}

function toResult(vault: Vault, { runId, status, result, error }: RunOutcome): unknown {
  if (status === 'completed') return decode(vault.decrypt<Encoded>(result as string));
  if (status === 'canceled' || status === 'terminated')
    throw new BatonflowError(`run_${status}`, `Run ${runId} was ${status}.`);
  const cause = fromErrorRecord(decode<ErrorRecord>(vault.decrypt<Encoded>(error as string)));
  const code = status === 'failed' ? 'run_failed' : 'run_stalled';
  throw new BatonflowError(code, `Run ${runId} ${status}: ${cause.message}`, { cause });
}
