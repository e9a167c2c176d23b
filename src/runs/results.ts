import { setImmediate } from 'node:timers';
import { type ErrorRecord, fromErrorRecord } from '../core/error-record.ts';
import { BatonflowError } from '../core/errors.ts';
import { decode, type Encoded } from '../database/codec.ts';
import type { Vault } from '../database/encryption/vault.ts';
import { sql } from '../database/sql.ts';
import type { Wakeups } from '../database/wakeups.ts';
import { hasEnded, keyOf, type RunKey, type RunStatus } from './run.ts';
import { readRuns } from './storage/runs-table.ts';
import { type WaiterDependencies, Waiters } from './waiters.ts';

export interface RunResult extends RunKey {
  status: RunStatus;
  /** Encoded, and perhaps encrypted. */
  result?: string | null;
  error?: string | null;
}

const cachedReadDelayMs = 50;
const wokenReadDelayMs = 250;
const outcomeBytes = sql`coalesce(octet_length(r.result), 0) + coalesce(octet_length(r.error), 0)`;

/** True when `result()` has an answer. */
export function isSettled(status: RunStatus): boolean {
  return status === 'stalled' || hasEnded(status);
}

/** The callers of `result()`. This process's commits answer them directly. */
export class ResultWaiters {
  readonly #vault: Vault;
  readonly #wakeups: Wakeups;
  readonly #waiters: Waiters<RunKey, RunResult>;
  /** The runs that have been given work in this turn of the event loop, by `keyOf`. Kept once someone has waited. */
  #justWoken: Set<string> | undefined;

  constructor(deps: WaiterDependencies) {
    this.#vault = deps.database.vault;
    this.#wakeups = deps.wakeups;
    this.#waiters = new Waiters<RunKey, RunResult>(deps, {
      names: ['result', 'results'],
      topics: ['runs-settled'],
      idOf: keyOf,
      read(runs, maxBytes) {
        const fits = sql`${outcomeBytes} <= ${maxBytes}::bigint`;
        const columns = sql`r.status, ${outcomeBytes} as bytes,
          case when ${fits} then r.result end as result, case when ${fits} then r.error end as error`;
        return readRuns<RunResult & { bytes: number }>(deps.database, runs, columns);
      },
      isFinal: ({ status }) => isSettled(status),
    });
  }

  /**
   * The first read is put off for a run that was open a moment ago, since a commit or a hint will tell of its end: one
   * that `isCached`, or that has just been started or signalled.
   */
  async waitFor(run: RunKey, isCached: boolean, signal?: AbortSignal): Promise<unknown> {
    this.#justWoken ??= this.#watchWoken();
    const delayMs = this.#justWoken.has(keyOf(run)) ? wokenReadDelayMs : isCached ? cachedReadDelayMs : 0;
    const outcome = await this.#waiters.waitFor(run, signal, delayMs);
    if (outcome.status !== 'completed') throw whyNoResult(this.#vault, outcome);
    return decode(this.#vault.decrypt<Encoded>(outcome.result as string));
  }

  /** Call it once the outcome has committed. If its caller is not here, it may be in another process, which is told at once. */
  settle(outcome: RunResult): void {
    this.#justWoken?.delete(keyOf(outcome));
    const wasAwaited = this.#waiters.settle(outcome, outcome);
    this.#wakeups.tellOthers('runs-settled', [outcome], !wasAwaited);
  }

  close(): Promise<void> {
    return this.#waiters.close();
  }

  #watchWoken(): Set<string> {
    const woken = new Set<string>();
    this.#wakeups.subscribe('runs-ready', (runs = []) => {
      if (woken.size === 0) setImmediate(() => woken.clear());
      for (const run of runs) woken.add(keyOf(run));
    });
    this.#wakeups.subscribe('runs-settled', (runs) => {
      if (runs) for (const run of runs) woken.delete(keyOf(run));
      else woken.clear();
    });
    return woken;
  }
}

/** For a run that has settled, but has not completed. */
export function whyNoResult(vault: Vault, { runId, status, error }: RunResult): BatonflowError {
  if (status === 'canceled' || status === 'terminated')
    return new BatonflowError(`run_${status}`, `Run ${runId} was ${status}.`);
  const cause = fromErrorRecord(decode<ErrorRecord>(vault.decrypt<Encoded>(error as string)));
  const code = status === 'failed' ? 'run_failed' : 'run_stalled';
  return new BatonflowError(code, `Run ${runId} ${status}: ${cause.message}`, { cause });
}
