import { randomUUID } from 'node:crypto';
import { EventEmitter } from 'node:events';
import { limits } from '../core/limits.ts';
import {
  type Destination,
  type Entry,
  isLimited,
  type LeasedEntry,
  newLeaseToken,
  workerOf,
} from './entry.ts';

/** The payloads and the expected results of a worker's attempts, from their claims until they are settled. */
const maxBytes = 64 * 1024 * 1024;
/** Results that are larger than expected, until they are recorded: enough for one operation's usual slots. */
const maxExcessBytes = 100 * limits.maxPayloadBytes;
/** A tenant with no more than this in memory keeps every result. */
const assuredBytes = 8 * 1024 * 1024;
/** Each tenant may hold this much, whatever the others hold. */
const minShareBytes = 64 * 1024;
const bytesPerAttempt = 2048;

interface TargetUse {
  slots: number;
  running: number;
  shares: Map<string, Share>;
}

/** What one tenant holds of one target. */
interface Share {
  running: number;
  bytes: number;
  /** Of its last result. */
  resultBytes: number;
}

/** One attempt's part of the worker. */
export interface Slot {
  readonly target: string;
  readonly tenant: string;
  readonly share: Share;
  readonly bytes: number;
  readonly expectedResultBytes: number;
  excessBytes: number;
  isRunning: boolean;
}

export type SlottedEntry = LeasedEntry & { slot: Slot };

type UnwrittenEntry = Entry & { leaseToken?: string; slot?: Slot };

/**
 * Shares a worker's attempts and their memory among targets and tenants, so that a slow handler or tenant holds up no
 * other. It is also how the executor reaches the relay: a commit leases an entry, and then either cancels that or
 * emits it as `leased`.
 */
export class Slots extends EventEmitter<{ leased: [SlottedEntry]; freed: [target: string] }> {
  readonly destinations: ReadonlyMap<string, Destination>;
  /** The start of each of this worker's lease tokens. */
  readonly worker: string = workerOf(randomUUID());
  /** True while the relay is running. */
  isOpen = false;
  /** Targets with entries waiting in the database for their turn. */
  readonly backlogged = new Set<string>();
  readonly #targets = new Map<string, TargetUse>();
  readonly #bytesByTenant = new Map<string, number>();
  readonly #shortOfBytes = new Set<string>();
  #freeBytes = maxBytes;
  #excessBytes = 0;
  #isPaused = false;

  constructor(destinations: ReadonlyMap<string, Destination>) {
    super();
    this.destinations = destinations;
    for (const [target, { slots }] of destinations)
      this.#targets.set(target, { slots, running: 0, shares: new Map() });
  }

  /**
   * How many more attempts the tenant may begin, or without one a tenant that runs none. A tenant alone gets all of the
   * target's slots. As many again are kept for others, each of whom may hold a quarter as many as are left of those.
   */
  room(target: string, tenant = ''): number {
    const use = this.#targets.get(target);
    if (!use || this.#isPaused) return 0;
    const own = this.running(target, tenant);
    return Math.max(0, use.slots - use.running, Math.ceil((2 * use.slots - use.running - 4 * own) / 5));
  }

  running(target: string, tenant: string): number {
    return this.#targets.get(target)?.shares.get(tenant)?.running ?? 0;
  }

  take(target: string, tenant: string, entryBytes: number): Slot | undefined {
    return this.room(target, tenant) > 0 ? this.#admit(target, tenant, entryBytes) : undefined;
  }

  /** For an entry that has had its turn, and lost its worker. A backlog would otherwise take each slot that is freed. */
  takeAhead(target: string, tenant: string, entryBytes: number): Slot | undefined {
    const { running, slots } = this.#targets.get(target) as TargetUse;
    return running < 2 * slots ? this.#admit(target, tenant, entryBytes) : undefined;
  }

  /** Gives an entry that is about to be written a lease, if there is room and it would overtake none that wait. */
  lease(entry: UnwrittenEntry): void {
    const { target, tenant, payload, envelope } = entry;
    if (!this.isOpen || this.backlogged.has(target) || isLimited(this.destinations.get(target))) return;
    entry.slot = this.take(target, tenant, payload.length + (envelope.context?.length ?? 0));
    if (entry.slot) entry.leaseToken = newLeaseToken(this.worker);
  }

  /** Undoes `lease`, for an entry that was not written. */
  cancel(entry: UnwrittenEntry): void {
    if (entry.slot) this.release(entry.slot);
    entry.slot = undefined;
    entry.leaseToken = undefined;
  }

  /** Lets another attempt begin. The slot's memory still counts. */
  vacate(slot: Slot): void {
    if (this.#stopRunning(slot) && this.backlogged.has(slot.target)) this.emit('freed', slot.target);
  }

  /**
   * Counts a result until its slot is released, which holds back its tenant's next attempts. False if there is no
   * memory for it, since its size was not known when its attempt began.
   */
  keepResult(slot: Slot, bytes: number): boolean {
    slot.share.resultBytes = bytes;
    const excess = bytes - slot.expectedResultBytes;
    if (excess <= bytesPerAttempt) return true;
    const isAssured = (this.#bytesByTenant.get(slot.tenant) ?? 0) + excess <= assuredBytes;
    if (this.#excessBytes + excess > maxExcessBytes && !isAssured) return false;
    slot.excessBytes = excess;
    this.#excessBytes += excess;
    this.#count(slot, excess);
    return true;
  }

  release(slot: Slot): void {
    this.vacate(slot);
    this.putBack(slot);
    if (this.#shortOfBytes.size === 0) return;
    for (const target of this.#shortOfBytes) this.emit('freed', target);
    this.#shortOfBytes.clear();
  }

  /** Returns a slot that a claim did not use. */
  putBack(slot: Slot): void {
    this.#stopRunning(slot);
    this.#freeBytes += slot.bytes;
    this.#excessBytes -= slot.excessBytes;
    this.#count(slot, -slot.bytes - slot.excessBytes);
  }

  /** No attempt begins until `resume`. */
  pause(): void {
    this.#isPaused = true;
  }

  resume(): void {
    this.#isPaused = false;
    for (const target of this.backlogged) this.emit('freed', target);
  }

  /** A tenant may hold half of the memory that is left, and one of its targets half of what the tenant may still take. */
  #admit(target: string, tenant: string, entryBytes: number): Slot | undefined {
    const use = this.#targets.get(target) as TargetUse;
    const share = use.shares.get(tenant) ?? { running: 0, bytes: 0, resultBytes: 0 };
    const bytes = bytesPerAttempt + entryBytes + share.resultBytes;
    const held = this.#bytesByTenant.get(tenant) ?? 0;
    // An entry that is larger than any share must still be delivered.
    const fits = held > 0 ? held + share.bytes + bytes <= this.#freeBytes : this.#freeBytes > 0;
    if (!fits && held + bytes > minShareBytes) {
      this.#shortOfBytes.add(target);
      return undefined;
    }
    const expectedResultBytes = share.resultBytes;
    const slot = { target, tenant, share, bytes, expectedResultBytes, excessBytes: 0, isRunning: true };
    use.shares.set(tenant, share);
    use.running++;
    share.running++;
    this.#freeBytes -= bytes;
    this.#count(slot, bytes);
    return slot;
  }

  #stopRunning(slot: Slot): boolean {
    if (!slot.isRunning) return false;
    slot.isRunning = false;
    slot.share.running--;
    (this.#targets.get(slot.target) as TargetUse).running--;
    return true;
  }

  #count({ target, tenant, share }: Slot, bytes: number): void {
    share.bytes += bytes;
    if (share.bytes === 0) this.#targets.get(target)?.shares.delete(tenant);
    const held = (this.#bytesByTenant.get(tenant) ?? 0) + bytes;
    if (held > 0) this.#bytesByTenant.set(tenant, held);
    else this.#bytesByTenant.delete(tenant);
  }
}
