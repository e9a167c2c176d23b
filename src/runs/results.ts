import { type ErrorRecord, fromErrorRecord } from '../core/error-record.ts';
import { BatonflowError } from '../core/errors.ts';
import { decode, type Encoded } from '../database/codec.ts';
import type { Vault } from '../database/encryption/vault.ts';
import { sql } from '../database/sql.ts';
import type { Wakeups } from '../database/wakeups.ts';
import { hasEnded, keyOf, type RunKey, type RunStatus } from './run.ts';
import { readRuns } from './storage/runs-table.ts';
import { type WaiterDependencies, Waiters } from './waiters.ts';

export interface RunOutcome extends RunKey {
  status: RunStatus;
  /** Encoded, and perhaps encrypted. */
  result?: string | null;
  error?: string | null;
}

const firstReadDelayMs = 50;
const outcomeBytes = sql`coalesce(octet_length(r.result), 0) + coalesce(octet_length(r.error), 0)`;

/** True when `result()` has an answer. */
export function isSettled(status: RunStatus): boolean {
  return status === 'stalled' || hasEnded(status);
}

/** The callers of `result()`. This process's commits answer them directly. */
export class ResultWaiters {
  readonly #vault: Vault;
  readonly #wakeups: Wakeups;
  readonly #waiters: Waiters<RunKey, RunOutcome>;

  constructor(deps: WaiterDependencies) {
    this.#vault = deps.database.vault;
    this.#wakeups = deps.wakeups;
    this.#waiters = new Waiters<RunKey, RunOutcome>(deps, {
      names: ['result', 'results'],
      topics: ['runs-settled'],
      idOf: keyOf,
      read(runs, maxBytes) {
        const fits = sql`${outcomeBytes} <= ${maxBytes}::bigint`;
        const columns = sql`r.status, ${outcomeBytes} as bytes,
          case when ${fits} then r.result end as result, case when ${fits} then r.error end as error`;
        return readRuns<RunOutcome & { bytes: number }>(deps.database, runs, columns);
      },
      isFinal: ({ status }) => isSettled(status),
    });
  }

  /** A run that `isCached` was open a moment ago and is likely to end in this worker, so its first read is put off. */
  async waitFor(run: RunKey, isCached: boolean, signal?: AbortSignal): Promise<unknown> {
    const outcome = await this.#waiters.waitFor(run, signal, isCached ? firstReadDelayMs : 0);
    if (outcome.status !== 'completed') throw whyNoResult(this.#vault, outcome);
    return decode(this.#vault.decrypt<Encoded>(outcome.result as string));
  }

  /** Call it once the outcome has committed. If its caller is not here, it may be in another process, which is told at once. */
  settle(outcome: RunOutcome): void {
    const wasAwaited = this.#waiters.settle(outcome, outcome);
    this.#wakeups.tellOthers('runs-settled', [outcome], !wasAwaited);
  }

  close(): Promise<void> {
    return this.#waiters.close();
  }
}

/** For a run that has settled, but has not completed. */
export function whyNoResult(vault: Vault, { runId, status, error }: RunOutcome): BatonflowError {
  if (status === 'canceled' || status === 'terminated')
    return new BatonflowError(`run_${status}`, `Run ${runId} was ${status}.`);
  const cause = fromErrorRecord(decode<ErrorRecord>(vault.decrypt<Encoded>(error as string)));
  const code = status === 'failed' ? 'run_failed' : 'run_stalled';
  return new BatonflowError(code, `Run ${runId} ${status}: ${cause.message}`, { cause });
}
