import { BusyMap } from '../core/busy-map.ts';
import { Loop } from '../core/loop.ts';
import { Attempt, type AttemptObserver, observeAttempt } from './attempt.ts';
import { Claimer } from './claimer.ts';
import { type Destination, type EntryKey, entryKeyOf, factsOf } from './entry.ts';
import { Finder } from './finder.ts';
import type { IdentityPropagator } from './identity.ts';
import { isOccupied, recipientLaneOf } from './lanes.ts';
import { expireAllLeases, findWithdrawn, renewLeases } from './leases.ts';
import { Permits } from './permits.ts';
import type { Quarantine } from './quarantine.ts';
import { declareRateLimits } from './rate-limits.ts';
import { type AttemptEnd, createSettler, type Settle, type SettlerDependencies } from './settler.ts';
import type { Slot, Slots, SlottedEntry } from './slots.ts';
import { type Probation, Suspects } from './suspects.ts';

interface RelayDependencies extends SettlerDependencies {
  slots: Slots;
  quarantine: Quarantine;
  identityPropagator: IdentityPropagator;
  monitor: AttemptObserver;
  leaseMs: number;
  pollMs: number;
}

/** Delivers committed entries to the destinations that this worker has: at least once, under a lease. */
export class Relay {
  readonly #deps: RelayDependencies;
  readonly #settle: Settle;
  readonly #finder: Finder;
  readonly #suspects: Suspects;
  readonly #renewing: Loop;
  readonly #aborting: Loop;
  /** Each attempt, with a promise that resolves once it has been settled. */
  readonly #attempts = new BusyMap<Attempt, Promise<void>>();
  /** The latest attempt at each entry. */
  readonly #byEntry = new BusyMap<string, Attempt>();
  #isPastGrace = false;

  constructor(deps: RelayDependencies) {
    const { database, logger, slots, leaseMs, pollMs } = deps;
    const { watchdog } = database;
    const onError = (err: unknown): void => {
      database.fallbacks.count('relay_failed');
      logger.error({ err }, 'The relay could not use the outbox');
    };
    const permits = new Permits(deps);
    const claimer = new Claimer({
      ...deps,
      permits,
      isOwn: (entry) => this.#isOwn(entry),
      onInterrupted: () => {
        this.#finder.wake();
        this.#suspects.loop.wake();
      },
    });
    const searching = { ...deps, claimer, permits, onError };
    this.#deps = deps;
    this.#settle = createSettler(deps);
    this.#finder = new Finder(searching);
    this.#suspects = new Suspects(searching);
    this.#renewing = new Loop(() => this.#renew(), leaseMs / 3, onError, watchdog.watch('lease renewal'));
    this.#aborting = new Loop(() => this.#abortWithdrawn(), pollMs, onError, watchdog.watch('withdrawals'));
    slots.on('leased', (entry) => {
      const attempt = new Attempt(
        entry,
        slots.destinations.get(entry.target) as Destination,
        database.fallbacks,
      );
      this.#attempts.set(attempt, this.#deliverAndSettle(attempt, entry));
    });
  }

  async start(): Promise<void> {
    const { database, wakeups, slots } = this.#deps;
    // The embedded database has one process, so any lease in it belongs to a process that has died.
    if (database.adapter.embedded) await expireAllLeases(database);
    await declareRateLimits(database, slots.destinations);
    for (const destination of slots.destinations.values()) await destination.open?.();
    slots.isOpen = true;
    wakeups.subscribe('outbox-ready', () => this.#finder.wake());
    wakeups.subscribe('outbox-withdrawn', () => this.#aborting.wake());
    for (const job of [this.#finder, this.#suspects.loop, this.#renewing, this.#aborting]) job.start();
  }

  /** Lets the attempts in flight finish for `graceMs`, then aborts them and releases their entries. */
  async stop(graceMs: number): Promise<void> {
    const { slots } = this.#deps;
    slots.isOpen = false;
    await Promise.all([this.#finder.stop(), this.#suspects.loop.stop()]);
    const timer = setTimeout(() => {
      this.#isPastGrace = true;
      for (const attempt of this.#attempts.keys()) attempt.abandon('The engine is closing.');
    }, graceMs);
    while (this.#attempts.size > 0) await Promise.all(this.#attempts.values());
    clearTimeout(timer);
    await Promise.all([this.#renewing.stop(), this.#aborting.stop()]);
    for (const destination of slots.destinations.values()) destination.close?.();
  }

  async #deliverAndSettle(attempt: Attempt, entry: SlottedEntry): Promise<void> {
    const { slots, wakeups } = this.#deps;
    const key = entryKeyOf(entry);
    this.#byEntry.set(key, attempt);
    const probation = entry.interruptions > 0 ? this.#suspects.probationOf(entry) : undefined;
    const end = await this.#deliver(attempt, entry.slot, probation);
    slots.vacate(entry.slot);
    if (entry.permit) await entry.permit.end();
    await this.#settle(entry, end, () => slots.isOpen);
    probation?.end();
    slots.release(entry.slot);
    this.#attempts.delete(attempt);
    if (this.#byEntry.get(key) === attempt) this.#byEntry.delete(key);
    if (attempt.destination.limit) wakeups.announce('outbox-ready');
  }

  async #deliver(attempt: Attempt, slot: Slot, probation: Probation | undefined): Promise<AttemptEnd> {
    const { database, slots, monitor, reporter, identityPropagator } = this.#deps;
    const { fallbacks } = database;
    const { entry, destination } = attempt;
    try {
      entry.recipientLane = recipientLaneOf(entry, destination);
      if (entry.recipientLane && (await isOccupied(database, entry.tenant, entry.recipientLane)))
        return 'held';
      if (entry.isRunBehind && !entry.withdrawn && (await reporter.isFull(database, entry))) {
        fallbacks.count('call_postponed');
        return 'postponed';
      }
      const verdict = probation ? await probation.begin() : 'attempt';
      if (verdict !== 'attempt') return verdict;
      if (entry.permit) await entry.permit.prepare();
    } catch (err) {
      fallbacks.warn('attempt_not_begun', { err, ...factsOf(entry) }, 'An attempt could not begin');
      return undefined;
    }
    if (this.#isPastGrace) return undefined;
    const stepAside = (): void => {
      fallbacks.count('attempt_awaited_lock');
      slots.vacate(slot);
    };
    const outcome = await observeAttempt(monitor, entry, () => attempt.run(identityPropagator, stepAside));
    if (!outcome || outcome.failure || slots.keepResult(slot, outcome.result.length)) return outcome;
    const message = 'A result was dropped for want of memory, and its attempt will be repeated';
    fallbacks.warn('result_dropped', factsOf(entry), message);
    return undefined;
  }

  /** This worker's own lease can expire, as when the machine has slept. It is renewed, so that no handler runs twice at once. */
  #isOwn(entry: EntryKey): boolean {
    const isOwn = this.#byEntry.has(entryKeyOf(entry));
    if (isOwn) this.#renewing.wake();
    return isOwn;
  }

  async #renew(): Promise<void> {
    const { database, leaseMs } = this.#deps;
    await database.outages.forEachShard(this.#attempts.keys(), async (batch) => {
      const entries = batch.map(({ entry }) => entry);
      const held = new Set(await renewLeases(database, entries, leaseMs));
      for (const attempt of batch) {
        if (held.has(attempt.entry) || attempt.entry.isRemovedByHandler) continue;
        if (!attempt.abandon('The lease was lost.')) continue;
        database.fallbacks.warn(
          'lease_lost',
          factsOf(attempt.entry),
          'An attempt lost its lease, and is aborted',
        );
      }
    });
  }

  async #abortWithdrawn(): Promise<void> {
    const { database, slots } = this.#deps;
    if (this.#attempts.size === 0) return;
    for (const entry of await findWithdrawn(database, slots.worker)) {
      const attempt = this.#byEntry.get(entryKeyOf(entry));
      if (attempt && isAbortable(attempt)) attempt.withdraw();
    }
  }
}

/** After a request to another process is aborted, its work may go on, and the step's undo could overtake it. */
function isAbortable({ entry: { kind, envelope }, destination: { isRemote } }: Attempt): boolean {
  return kind !== 'dispatch' && kind !== 'event' && (!isRemote || envelope.policy.hasUndo === false);
}
