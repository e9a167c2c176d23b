import { groupBy } from '../core/collections.ts';
import { BatonflowError } from '../core/errors.ts';
import { autocommit } from '../core/fault-points.ts';
import { retryPolicy } from '../core/retry-policy.ts';
import { tryLock } from '../database/advisory-lock.ts';
import { type Encoded, encodeOwn } from '../database/codec.ts';
import type { Database } from '../database/database.ts';
import { orUndecryptable, type Vault } from '../database/encryption/vault.ts';
import { routeToShard, sameTenant } from '../database/same-tenant.ts';
import { nothing, type Queryable, type Sql, sql } from '../database/sql.ts';
import {
  type Destination,
  type EntryKey,
  entryKeyOf,
  type LeasedEntry,
  newLeaseToken,
  type RateLimit,
} from './entry.ts';
import { isNoSuspect, noteInterruptions } from './interruptions.ts';
import { entryKeyRows, holdFollowers, isClaimableInLane } from './lanes.ts';
import { type Permits, rateKeyOf } from './permits.ts';
import type { Slot, Slots, SlottedEntry } from './slots.ts';
import { readEnvelope } from './stored-envelope.ts';

/** What a search tells of an entry. */
export interface DueEntry extends EntryKey {
  target: string;
  /** Its lane may hold an earlier entry. */
  mayFollow: boolean;
  availableAt: number;
  /** Of its payload and its envelope. */
  bytes: number;
  /** If it is due nonetheless, its lease has expired. */
  isLeased: boolean;
  withdrawn: boolean;
  interruptions: number;
  lostWorker: string | null;
}

export const dueColumns: Sql = sql`o.tenant, o.entry_id as "entryId", o.target, o.available_at as "availableAt",
  o.lane is not null and o.step > 1 and o.first_in_lane is distinct from o.lane as "mayFollow",
  octet_length(o.payload) + octet_length(o.envelope) as bytes, o.lease_token is not null as "isLeased",
  o.withdrawn, o.interruptions, o.lost_worker as "lostWorker"`;

/**
 * Why an entry was not claimed: there is no room for it, someone else had it or its lane, it is held in its lane, or it
 * got no permit of its rate limit.
 */
export type Left = 'room' | 'lock' | 'lane' | 'rate';

export const lockedEntryPauseMs = 25;

interface ClaimerDependencies {
  database: Database;
  slots: Slots;
  permits: Permits;
  leaseMs: number;
  /** Whether this worker is attempting the entry, although its lease has expired. */
  isOwn(entry: EntryKey): boolean;
  onInterrupted(): void;
}

export interface Limit {
  key: string;
  /** Undefined if all tenants share it. */
  tenant?: string;
  limit: number;
}

/** The limit across all workers that a tenant's attempts at this destination count towards. */
export function limitOf(destination: Destination | undefined, tenant: string): Limit | undefined {
  const limit = destination?.limit;
  if (limit?.perTenant) return { key: `${limit.name} ${tenant}`, tenant, limit: limit.limit };
  return limit && { key: limit.name, limit: limit.limit };
}

/** Leases the entries that a search has found. It waits for no lock. */
export class Claimer {
  readonly #deps: ClaimerDependencies;

  constructor(deps: ClaimerDependencies) {
    this.#deps = deps;
  }

  /** Hands the relay as many of the entries as it has room for, the first ones first, and returns the others. */
  async serve(due: readonly DueEntry[]): Promise<Map<DueEntry, Left>> {
    const { database, slots } = this.#deps;
    const own = await this.reap(due.filter(({ isLeased }) => isLeased));
    // One interruption is ordinary. After a second, an entry is a suspect, and is claimed as one.
    const queued = due.filter(
      (entry) => !entry.isLeased || (entry.interruptions === 0 && !own.includes(entry)),
    );
    const inLanes = queued.filter(({ mayFollow }) => mayFollow);
    const held = new Set<DueEntry>();
    for (const batch of groupBy(inLanes, (each) => database.batchKey(each)).values())
      for (const entry of await holdFollowers(database, batch)) held.add(entry);
    const first = queued.filter((entry) => !held.has(entry));
    const left = await this.claim(first, 'inTurn', (entry) => slots.emit('leased', entry));
    for (const entry of held) left.set(entry, 'lane');
    for (const entry of own) left.set(entry, 'lock');
    return left;
  }

  /** Ends the expired leases, and returns the entries whose lease this worker will renew instead. */
  async reap(expired: readonly DueEntry[]): Promise<DueEntry[]> {
    const { database, leaseMs, isOwn, onInterrupted } = this.#deps;
    const lost = expired.filter((entry) => !isOwn(entry));
    if (lost.length > 0 && (await noteInterruptions(database, lost, leaseMs)) > 0) onInterrupted();
    return expired.filter(isOwn);
  }

  async claim(
    candidates: readonly DueEntry[],
    as: 'inTurn' | 'suspects',
    onLeased: (entry: SlottedEntry) => void,
  ): Promise<Map<DueEntry, Left>> {
    const { database, slots, permits, leaseMs } = this.#deps;
    const left = new Map<DueEntry, Left>();
    const limitFor = ({ target, tenant }: DueEntry): Limit | undefined =>
      limitOf(slots.destinations.get(target), tenant);
    // A withdrawn entry is only reported, so a canceled run need not wait for a permit.
    const rateFor = ({ target, withdrawn }: DueEntry): RateLimit | undefined =>
      withdrawn ? undefined : slots.destinations.get(target)?.rateLimit;
    const batches = groupBy(candidates, (each) => {
      const rate = rateFor(each);
      return `${database.batchKey(each)}\0${limitFor(each)?.key ?? ''}\0${rate ? rateKeyOf(rate, each.tenant) : ''}`;
    });
    for (const batch of batches.values()) {
      const first = batch[0] as DueEntry;
      const [limit, rate] = [limitFor(first), rateFor(first)];
      const reserved = new Map<DueEntry, Slot>();
      for (const entry of batch) {
        const take = as === 'suspects' ? 'takeAhead' : 'take';
        const slot = reserved.size !== limit?.limit && slots[take](entry.target, entry.tenant, entry.bytes);
        if (slot) reserved.set(entry, slot);
        else left.set(entry, 'room');
      }
      if (reserved.size === 0) continue;
      const lease = { token: newLeaseToken(slots.worker), leaseMs, takesSuspects: as === 'suspects' };
      const wanted = [...reserved.keys()];
      let claimed: Claimed = { entries: [], tried: wanted.length };
      try {
        if (limit || rate) claimed = await this.#claimWithinLimits(wanted, lease, limit, rate);
        else claimed.entries = await autocommit(database, () => claimEntries(database, wanted, lease));
      } finally {
        const leased = new Map(claimed.entries.map((entry) => [entryKeyOf(entry), entry]));
        for (const [index, candidate] of wanted.entries()) {
          const [entry, slot] = [leased.get(entryKeyOf(candidate)), reserved.get(candidate) as Slot];
          if (entry) onLeased(Object.assign(entry, { slot }));
          else {
            slots.putBack(slot);
            left.set(candidate, index < claimed.tried ? 'lock' : claimed.lacksPermits ? 'rate' : 'room');
          }
        }
      }
      if (claimed.entries.length < Math.min(claimed.tried, wanted.length))
        database.fallbacks.count('claim_missed');
      if (rate && as === 'suspects')
        permits.keepForSuspect(rate, first.tenant, claimed.lacksPermits === true);
    }
    return left;
  }

  /** As `claimEntries`, but keeps the attempts of all workers within the limits. One worker claims at a time. */
  #claimWithinLimits(
    candidates: readonly DueEntry[],
    lease: NewLease,
    limit: Limit | undefined,
    rate: RateLimit | undefined,
  ): Promise<Claimed> {
    const { database, permits } = this.#deps;
    const { tenant } = candidates[0] as DueEntry;
    return database.batchTransaction(async (tx) => {
      let permitted = candidates.length;
      if (rate) {
        if (!(await permits.tryLock(tx, rate, tenant))) return { entries: [], tried: 0, lacksPermits: true };
        const allowanceOf = await permits.read(
          tx,
          rate,
          [tenant],
          lease.takesSuspects ? 'suspects' : 'inTurn',
        );
        const { room, isScattered } = allowanceOf(tenant);
        if (isScattered) await permits.merge(tx, rate, tenant);
        permitted = Math.min(permitted, room);
      }
      const room = limit ? await lockRoom(tx, limit) : permitted;
      if (room === undefined) return { entries: [], tried: candidates.length };
      const tried = Math.min(room, permitted);
      const entries = tried > 0 ? await claimEntries(tx, candidates.slice(0, tried), lease, limit?.key) : [];
      if (rate) await permits.take(tx, rate, entries);
      return { entries, tried, lacksPermits: tried === permitted && permitted < candidates.length };
    });
  }
}

interface NewLease {
  token: string;
  leaseMs: number;
  takesSuspects: boolean;
}

interface Claimed {
  entries: LeasedEntry[];
  /** How many of the candidates were within the limit. */
  tried: number;
  /** The others were left for want of a permit. */
  lacksPermits?: boolean;
}

/** How many attempts count towards each of these limits. */
export async function countRunning(db: Queryable, limits: Limit[]): Promise<Map<string, number>> {
  const keys = [...new Set(limits.map(({ key }) => key))];
  const tenants = limits.flatMap(({ tenant }) => (tenant === undefined ? [] : { tenant }));
  const counts = await db.query<{ key: string; running: number }>(sql`
    select limit_key as key, count(*) as running from batonflow.outbox o
     where limit_key = any(${keys}::text[]) and available_at > batonflow.now_v2()
           ${tenants.length > 0 ? db.onShard('o', tenants) : nothing}
     group by limit_key`);
  return new Map(counts.map(({ key, running }) => [key, running]));
}

/** How many more attempts may be in flight on all workers. Undefined if another worker is claiming some. */
async function lockRoom(tx: Queryable, counted: Limit): Promise<number | undefined> {
  const { key, limit } = counted;
  if (!(await tryLock(tx, `batonflow.limit ${key}`))) return undefined;
  return Math.max(0, limit - ((await countRunning(tx, [counted])).get(key) ?? 0));
}

type ClaimedRow = Omit<EncryptedEntry, 'deferredForMs'> & { deferredSince: number | null; claimedAt: number };

/** Leases those of the candidates that are still due. */
async function claimEntries(
  db: Queryable,
  candidates: readonly DueEntry[],
  { token, leaseMs, takesSuspects }: NewLease,
  limitKey?: string,
): Promise<LeasedEntry[]> {
  // "is true" keeps the planner to the primary key.
  const claimed = await db.query<ClaimedRow>(sql`
    with due as materialized (
      select o.tenant, o.entry_id,
             (select r.status = 'stalled' or r.ready_at is not null from batonflow.runs r
               where o.kind = 'call' and r.tenant = o.tenant and r.run_id = o.run_id ${db.onShard('r', candidates)}) as is_behind
        from batonflow.outbox o, ${entryKeyRows(candidates)}
       where ${sameTenant('o', 'k')} and o.entry_id = k.entry_id and o.lease_token is null
         and (o.available_at <= batonflow.now_v2() ${takesSuspects ? nothing : sql`and ${isNoSuspect}`}) is true
         and ${isClaimableInLane(db, candidates)} ${routeToShard(db, 'o', candidates)}
         for update of o skip locked)
    update batonflow.outbox o
       set attempts = o.attempts + 1,
           lease_token = ${token}::uuid,
           leased_at = batonflow.now_v2(),
           limit_key = ${limitKey}::text,
           available_at = batonflow.now_v2() + ${leaseMs}::int * interval '1 ms'
      from due
     where ${sameTenant('o', 'due')} and o.entry_id = due.entry_id ${routeToShard(db, 'o', candidates)}
    returning o.tenant, o.entry_id as "entryId", o.run_id as "runId", o.step, o.lane, o.kind, o.target, o.payload,
              o.envelope, o.attempts, o.failures, o.uncertain, o.withdrawn, o.lease_token as "leaseToken", o.deferrals,
              o.interruptions, o.lost_worker as "lostWorker", o.lost_after_ms as "lostAfterMs", o.trials,
              due.is_behind as "isRunBehind", o.deferred_since as "deferredSince", o.leased_at as "claimedAt"`);
  return claimed.map(({ deferredSince, claimedAt, ...entry }) =>
    decryptEntry(db.vault, { deferredForMs: claimedAt - (deferredSince ?? claimedAt), ...entry }),
  );
}

type EncryptedEntry = Omit<LeasedEntry, 'payload' | 'envelope'> & { payload: string; envelope: string };

/** An entry that cannot be decrypted gets placeholders, with which its attempt can be settled but not made. */
function decryptEntry(vault: Vault, entry: EncryptedEntry): LeasedEntry {
  const content = orUndecryptable(() => ({
    payload: vault.decrypt<Encoded>(entry.payload),
    envelope: readEnvelope(entry, vault.decrypt(entry.envelope)),
  }));
  if (!(content instanceof BatonflowError)) return Object.assign(entry, content);
  const envelope = { headers: {}, policy: retryPolicy(1, {}) };
  return { ...entry, payload: encodeOwn(undefined), envelope, undecryptable: content };
}
