import { setTimeout as delay } from 'node:timers/promises';
import type { Logger } from '../core/logger.ts';
import { backoffMs } from '../core/retry-policy.ts';
import { Batcher, busy } from '../database/batching/batcher.ts';
import type { Database } from '../database/database.ts';
import type { Queryable, Transaction } from '../database/sql.ts';
import type { Wakeups } from '../database/wakeups.ts';
import {
  type AttemptFailure,
  type AttemptOutcome,
  factsOf,
  isUndo,
  type Lease,
  type LeasedEntry,
} from './entry.ts';
import { deleteLeased, findHeld, type LeaseRelease, moveToRecipientLane, releaseLeases } from './leases.ts';

/** How outcomes reach their runs. Each write is one commit, and happens only if the lease still holds. */
export interface OutcomeReporter {
  /** Removes the entry, and hands its outcome to the run. */
  report(entry: LeasedEntry, outcome: AttemptOutcome): Promise<void>;
  /** Keeps the entry for an operator, and stalls its run. */
  stall(entry: LeasedEntry, release: LeaseRelease): Promise<void>;
  /** Whether the entry's run already holds as many results as its history could take. */
  isFull(db: Queryable, entry: LeasedEntry): Promise<boolean>;
  /** Whether a workflow's code may have stopped a worker since this time. */
  areRunsSuspected(db: Queryable, since: number): Promise<boolean>;
}

export interface SettlerDependencies {
  database: Database;
  wakeups: Wakeups;
  logger: Logger;
  reporter: OutcomeReporter;
}

/**
 * No attempt was made if it is `held`, since an earlier entry for the same recipient is still waiting, or `postponed`,
 * since its run has no room for a result.
 */
export type AttemptEnd = AttemptOutcome | 'held' | 'postponed' | undefined;

const pauseAfterErrorMs = 500;
const undecryptableDelayMs = 10_000;
const postponedDelayMs = 60_000;

/** Keeps trying through an outage while `worthTrying`, since giving up means running the handler again. */
export type Settle = (entry: LeasedEntry, outcome: AttemptEnd, worthTrying: () => boolean) => Promise<void>;

/** Records how attempts ended. */
export function createSettler({ database, wakeups, logger, reporter }: SettlerDependencies): Settle {
  const { fallbacks } = database;
  /** `write` skips the entries that are locked, and returns those that it has written. */
  const batching = <Item extends Lease>(
    write: (tx: Transaction, items: Item[]) => Promise<Item[]>,
  ): Batcher<Item, void> =>
    new Batcher<Item, void>({
      contention: database.contention,
      keyOf: (item) => database.batchKey(item),
      // The entries of one run are locked together. Their ids start with the run's and a colon.
      subjectOf: ({ entryId }) => entryId.replace(/:\d+$/, ''),
      flush: (items) =>
        database.batchTransaction(async (tx) => {
          const written = new Set(await write(tx, items));
          const skipped = items.filter((item) => !written.has(item));
          const locked = new Set(skipped.length > 0 ? await findHeld(tx, skipped) : []);
          if (locked.size < skipped.length) fallbacks.count('lease_lost');
          return items.map((item) => (locked.has(item) ? busy : undefined));
        }),
    });
  const deletions = batching((tx, leases) => deleteLeased(tx, wakeups, leases, 'skip'));
  const releases = batching<LeaseRelease>((tx, leases) => releaseLeases(tx, leases, 'skip'));

  async function release(lease: LeaseRelease): Promise<void> {
    await releases.submit(lease);
    wakeups.announce('outbox-ready');
  }

  async function record(entry: LeasedEntry, outcome: AttemptEnd): Promise<void> {
    if (!outcome) return release({ ...entry, delayMs: 0, uncertain: true });
    if (outcome === 'postponed') return release({ ...entry, delayMs: postponedDelayMs, uncounted: true });
    if (entry.recipientLane !== undefined && (outcome === 'held' || outcome.failure))
      await database.batchTransaction((tx) => moveToRecipientLane(tx, wakeups, entry));
    if (outcome === 'held') return release({ ...entry, delayMs: 0, uncounted: true });
    const { failure } = outcome;
    const isAwaited = entry.kind !== 'dispatch' && entry.kind !== 'event';
    if (!failure && outcome.isDropped) fallbacks.count('entry_dropped');
    if (!failure && entry.isRemovedByHandler) return;
    if (!failure) return isAwaited ? reporter.report(entry, outcome) : deletions.submit(entry);

    if (failure.lapsed) {
      fallbacks.count('permit_lapsed');
      return release({ ...entry, delayMs: 0, uncounted: true });
    }
    const { error } = failure;
    const uncertain = entry.uncertain || failure.uncertain;
    if (failure.undecryptable) {
      fallbacks.count('entry_undecryptable');
      logger.error({ ...factsOf(entry), error }, 'An entry waits for a worker that can decrypt it');
      return release({ ...entry, delayMs: undecryptableDelayMs, uncertain, uncounted: true });
    }
    const next = nextAttempt(entry, failure);
    if (next) {
      const { delayMs } = next;
      logger.warn({ ...factsOf(entry), error, delayMs }, 'An attempt failed, and will be repeated');
      return release({ ...entry, ...next, uncertain, error });
    }
    const exhausted = !failure.permanent;
    const dead = { ...entry, delayMs: null, uncertain, error, uncounted: failure.interrupted };
    // An undo that fails stalls its run anyway.
    const stalls = failure.interrupted
      ? entry.kind === 'call' && !isUndo(entry.entryId)
      : entry.envelope.policy.stallsRun && exhausted;
    if (stalls) return reporter.stall(entry, dead);
    if (entry.kind === 'call' || entry.withdrawn)
      return reporter.report(entry, {
        failure: { error, uncertain, exhausted, interrupted: failure.interrupted },
      });
    logger.error({ ...factsOf(entry), error }, 'A dispatch failed for good, and is kept as a dead letter');
    return release(dead);
  }

  return async (entry, outcome, worthTrying) => {
    for (;;) {
      try {
        return await record(entry, outcome);
      } catch (err) {
        fallbacks.count('outcome_unrecorded');
        logger.warn({ ...factsOf(entry), err }, 'An outcome could not be recorded');
        if (!worthTrying()) return;
        await delay(pauseAfterErrorMs);
      }
    }
  };
}

const minRepeatedDelayMs = 1000;

/** Undefined if the failure is final. With `deferred`, the failed attempt does not count towards `maxAttempts`. */
function nextAttempt(
  { failures, deferrals, deferredForMs, envelope: { policy } }: LeasedEntry,
  failure: AttemptFailure,
): { delayMs: number; deferred: boolean } | undefined {
  if (failure.permanent) return undefined;
  const deferred = failure.deferred === true && deferredForMs < (policy.deferForMs ?? 0);
  if (!deferred && failures + 1 >= policy.maxAttempts) return undefined;
  const delayMs =
    failure.retryAfterMs ?? backoffMs(policy, failures + 1 + (failure.deferred ? deferrals : 0));
  // No count limits deferrals, so a delay of nothing would keep a worker spinning for a day.
  const minMs = deferred && deferrals >= policy.maxAttempts ? minRepeatedDelayMs : 0;
  return { delayMs: Math.max(delayMs, minMs), deferred };
}
