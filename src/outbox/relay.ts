import { groupBy } from '../core/collections.ts';
import type { Logger } from '../core/logger.ts';
import { Loop } from '../core/loop.ts';
import type { Database } from '../database/database.ts';
import type { Wakeups } from '../database/wakeups.ts';
import { Attempt } from './attempt.ts';
import { type Candidate, claimEntries, findEntries } from './claim.ts';
import type { Destination, LeasedEntry } from './entry.ts';
import type { IdentityCarriage } from './identity-carriage.ts';
import { holdFollowers } from './lanes.ts';
import { expireAllLeases, renewLeases } from './leases.ts';
import { Settler, type SettlerParts } from './settler.ts';
import { Slots } from './slots.ts';

export interface RelayParts {
  database: Database;
  wakeups: Wakeups;
  logger: Logger;
  destinations: ReadonlyMap<string, Destination>;
  carriage: IdentityCarriage;
  report: SettlerParts['report'];
  leaseMs: number;
  pollMs: number;
}

const maxClaim = 250;
const lockedEntryPauseMs = 25;

/** Delivers committed entries to the destinations that this worker has: at least once, under a lease. */
export class Relay {
  readonly #parts: RelayParts;
  readonly #slots: Slots;
  readonly #settler: Settler;
  readonly #claiming: Loop;
  readonly #renewing: Loop;
  /** Each attempt, with the promise that it has been settled. */
  readonly #attempts = new Map<Attempt, Promise<void>>();
  #state: 'idle' | 'running' | 'draining' | 'stopped' = 'idle';

  constructor(parts: RelayParts) {
    const onError = (err: unknown): void => parts.logger.error({ err }, 'The relay could not use the outbox');
    this.#parts = parts;
    this.#slots = new Slots(parts.destinations);
    this.#settler = new Settler(parts);
    this.#claiming = new Loop(() => this.#claimDue(), parts.pollMs, onError);
    this.#renewing = new Loop(() => this.#renew(), parts.leaseMs / 3, onError);
  }

  get leaseMs(): number {
    return this.#parts.leaseMs;
  }

  async start(): Promise<void> {
    const { database, wakeups } = this.#parts;
    // The embedded database has one process, so its leases belong to one that has died.
    if (database.adapter.embedded) await expireAllLeases(database);
    this.#state = 'running';
    wakeups.subscribe('outbox-ready', () => this.#claiming.wake());
    this.#claiming.start();
    this.#renewing.start();
  }

  /** Lets the attempts in flight finish for `graceMs`, then aborts them and gives their entries back. */
  async stop(graceMs: number): Promise<void> {
    this.#state = 'draining';
    await this.#claiming.stop();
    const abandonAll = (): void => {
      this.#state = 'stopped';
      for (const attempt of this.#attempts.keys()) attempt.abandon('The engine is closing.');
    };
    const timer = setTimeout(abandonAll, graceMs);
    while (this.#attempts.size > 0) await Promise.all(this.#attempts.values());
    clearTimeout(timer);
    await this.#renewing.stop();
  }

  /** Reserves a slot for an entry about to be written. Follow it with `deliver` or `unreserve`. */
  reserve(target: string): boolean {
    return this.#state === 'running' && this.#slots.takeUnlessBacklogged(target);
  }

  unreserve(target: string): void {
    if (this.#slots.release(target)) this.#claiming.wake();
  }

  /** Takes over a committed entry that has a lease and a slot. */
  deliver(entry: LeasedEntry): void {
    const attempt = new Attempt(entry);
    this.#attempts.set(attempt, this.#runToSettlement(attempt));
  }

  async #runToSettlement(attempt: Attempt): Promise<void> {
    const { entry } = attempt;
    const destination = this.#parts.destinations.get(entry.target) as Destination;
    const outcome =
      this.#state === 'stopped' ? undefined : await attempt.run(destination, this.#parts.carriage);
    this.unreserve(entry.target);
    await this.#settler.settle(entry, outcome, () => this.#state === 'running');
    this.#attempts.delete(attempt);
  }

  async #claimDue(): Promise<void> {
    const { database, pollMs } = this.#parts;
    let targets = this.#slots.survey();
    while (targets.length > 0) {
      const found = await findEntries(database, targets, pollMs, maxClaim);
      const due = found.filter(({ dueInMs }) => dueInMs <= 0);
      const upcoming = found[due.length];
      if (upcoming) this.#claiming.wake(upcoming.dueInMs);
      if (due.length < maxClaim) this.#slots.clearBacklog(targets);
      for (const batch of groupBy(this.#lessOwn(due), (candidate) => database.batchKey(candidate)).values()) {
        await this.#claim(batch);
      }
      if (due.length < maxClaim) return;
      // One target's backlog may be hiding the entries of the others.
      targets = targets.filter((target) => !due.some((candidate) => candidate.target === target));
      this.#claiming.wake();
    }
  }

  /** Our own lease can run out, as when the machine has slept. It is renewed, so that no handler runs beside itself. */
  #lessOwn(due: Candidate[]): Candidate[] {
    if (due.length === 0) return due;
    const own = new Set(Array.from(this.#attempts.keys(), ({ entry }) => entry.entryId));
    const others = due.filter(({ entryId }) => !own.has(entryId));
    if (others.length < due.length) this.#renewing.wake();
    return others;
  }

  async #claim(candidates: Candidate[]): Promise<void> {
    const inLanes = candidates.filter(({ lane }) => lane !== null);
    const held = inLanes.length > 0 ? await holdFollowers(this.#parts.database, inLanes) : undefined;
    const reserved = candidates.filter(
      ({ entryId, target }) => !held?.has(entryId) && this.#slots.take(target),
    );
    let entries: LeasedEntry[] = [];
    try {
      if (reserved.length > 0) entries = await claimEntries(this.#parts.database, reserved, this.leaseMs);
    } finally {
      const claimed = new Set(entries.map(({ entryId }) => entryId));
      for (const { entryId, target } of reserved) if (!claimed.has(entryId)) this.unreserve(target);
    }
    for (const entry of entries) this.deliver(entry);
    if (entries.length < reserved.length) this.#claiming.wake(lockedEntryPauseMs);
  }

  async #renew(): Promise<void> {
    const { database, leaseMs } = this.#parts;
    for (const attempts of groupBy(this.#attempts.keys(), ({ entry }) => database.batchKey(entry)).values()) {
      const entries = attempts.map(({ entry }) => entry);
      const held = new Set(await renewLeases(database, entries, leaseMs));
      for (const attempt of attempts) if (!held.has(attempt.entry)) attempt.abandon('The lease was lost.');
    }
  }
}
