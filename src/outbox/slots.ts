import { randomUUID } from 'node:crypto';
import { EventEmitter } from 'node:events';
import type { Destination, Entry, LeasedEntry } from './entry.ts';

/**
 * Counts each target's attempts separately, so that a slow handler holds up no other. It is also how the executor
 * reaches the relay: a commit reserves a slot, and then either frees it or emits the entry as `leased`.
 */
export class Slots extends EventEmitter<{ leased: [LeasedEntry]; freed: [target: string] }> {
  readonly destinations: ReadonlyMap<string, Destination>;
  /** True while the relay is running. */
  isOpen = false;
  /** Targets with entries waiting in the database for a slot. */
  readonly backlogged = new Set<string>();
  readonly #free = new Map<string, number>();

  constructor(destinations: ReadonlyMap<string, Destination>) {
    super();
    this.destinations = destinations;
    for (const [target, { slots }] of destinations) this.#free.set(target, slots);
  }

  /** The targets with a free slot. The rest are marked as backlogged, since no one will look for their entries. */
  targetsWithRoom(): string[] {
    const open: string[] = [];
    for (const [target, free] of this.#free) {
      if (free > 0) open.push(target);
      else this.backlogged.add(target);
    }
    return open;
  }

  take(target: string): boolean {
    const free = this.#free.get(target);
    if (free) this.#free.set(target, free - 1);
    else if (free === 0) this.backlogged.add(target);
    return Boolean(free);
  }

  /** Takes a slot for an entry about to be written, which must not overtake those that are waiting. */
  reserve(target: string): boolean {
    // Only a claim can count the attempts of the other workers.
    const isLimited = this.destinations.get(target)?.limit !== undefined;
    return this.isOpen && !isLimited && !this.backlogged.has(target) && this.take(target);
  }

  /** Gives an entry that is about to be written a lease, if there is room for its attempt. */
  lease(entry: Entry & { leaseToken?: string }): void {
    if (this.reserve(entry.target)) entry.leaseToken = randomUUID();
  }

  /** Undoes `lease`, for an entry that was not written. */
  cancel(entry: Entry & { leaseToken?: string }): void {
    if (entry.leaseToken) this.free(entry.target);
    entry.leaseToken = undefined;
  }

  /** Returns a slot that a claim did not use. */
  putBack(target: string): void {
    this.#free.set(target, (this.#free.get(target) ?? 0) + 1);
  }

  /** Returns a slot, and emits `freed` if entries are waiting for it. */
  free(target: string): void {
    this.putBack(target);
    if (this.backlogged.has(target)) this.emit('freed', target);
  }

  hasRoom(target: string): boolean {
    return (this.#free.get(target) ?? 0) > 0;
  }
}
