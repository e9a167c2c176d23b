import type { ErrorRecord } from '../core/error-record.ts';
import { encodeOwn } from '../database/codec.ts';
import { routeToShard, sameTenant } from '../database/same-tenant.ts';
import { nothing, type Queryable, rowsOf, type Sql, sql, type Transaction } from '../database/sql.ts';
import type { Wakeups } from '../database/wakeups.ts';
import type { EntryKey, Lease, LeasedEntry } from './entry.ts';
import { isLeasedTo } from './interruptions.ts';
import { type RemovedEntry, releaseLanes } from './lanes.ts';

// Writes by the holder of a lease. A worker that has lost its lease changes nothing.

const leaseFields = {
  tenant: ['text', (lease: Lease): string => lease.tenant],
  entry_id: ['text', (lease: Lease): string => lease.entryId],
  lease_token: ['uuid', (lease: Lease): string => lease.leaseToken],
} as const;

/** Matches an entry `o` to a lease `l` that still holds. */
const leaseHolds: Sql = sql`${sameTenant('o', 'l')} and o.entry_id = l.entry_id and o.lease_token = l.lease_token`;

function fromLeased(db: Queryable, leases: readonly Lease[]): Sql {
  return sql`from batonflow.outbox o, ${rowsOf('l', leases, leaseFields)} where ${leaseHolds} ${routeToShard(db, 'o', leases)}`;
}

type IfLocked = 'wait' | 'skip';

/** Matches an entry `o` to a lease `l` that still holds. With `skip`, not if someone else has locked it. */
function isWritable(db: Queryable, leases: readonly Lease[], ifLocked: IfLocked): Sql {
  const isFree = sql`and exists (select from batonflow.outbox free
                                  where free.tenant = l.tenant and free.entry_id = l.entry_id ${db.onShard('free', leases)}
                                    for update skip locked)`;
  return sql`${leaseHolds} ${routeToShard(db, 'o', leases)} ${ifLocked === 'skip' ? isFree : nothing}`;
}

/** Removes the entries whose lease still holds, releases their lanes, and returns those leases. */
export async function deleteLeased<Held extends Lease>(
  tx: Transaction,
  wakeups: Wakeups,
  leases: readonly Held[],
  ifLocked: IfLocked = 'wait',
): Promise<Held[]> {
  const removed = await tx.query<Lease & RemovedEntry>(sql`
    delete from batonflow.outbox o using ${rowsOf('l', leases, leaseFields)}
     where ${isWritable(tx, leases, ifLocked)}
    returning ${leaseColumns}, o.lane, o.step, o.withdrawn`);
  await releaseLanes(tx, wakeups, removed);
  return among(leases, removed);
}

const leaseColumns: Sql = sql`o.tenant, o.entry_id as "entryId", o.lease_token as "leaseToken"`;

function among<Held extends Lease>(leases: readonly Held[], found: readonly Lease[]): Held[] {
  const keyOf = ({ entryId, leaseToken }: Lease): string => entryId + leaseToken;
  const keys = new Set(found.map(keyOf));
  return leases.filter((lease) => keys.has(keyOf(lease)));
}

/** Selects and locks the entries whose lease still holds, skipping those that another statement has locked. */
export function lockLeased(db: Queryable, leases: readonly Lease[]): Sql {
  return sql`select o.tenant, o.entry_id, o.run_id ${fromLeased(db, leases)} for update of o skip locked`;
}

/** Extends the leases, and returns those that still hold. */
export async function renewLeases<Held extends Lease>(
  db: Queryable,
  leases: readonly Held[],
  leaseMs: number,
): Promise<Held[]> {
  const rows = await db.query<Lease>(sql`
    with free as materialized (${lockLeased(db, leases)}),
    renewed as (
      update batonflow.outbox o set available_at = batonflow.now_v2() + ${leaseMs}::int * interval '1 ms'
        from free
       where ${sameTenant('o', 'free')} and o.entry_id = free.entry_id ${routeToShard(db, 'o', leases)})
    select ${leaseColumns} ${fromLeased(db, leases)}`);
  return among(leases, rows);
}

/** Returns the leases that still hold. It locks nothing. */
export async function findHeld<Held extends Lease>(db: Queryable, leases: readonly Held[]): Promise<Held[]> {
  return among(leases, await db.query<Lease>(sql`select ${leaseColumns} ${fromLeased(db, leases)}`));
}

/** The entries that have been withdrawn while this worker has their lease. It locks nothing. */
export function findWithdrawn(db: Queryable, worker: string): Promise<EntryKey[]> {
  return db.search<EntryKey>(sql`
    select o.tenant, o.entry_id as "entryId" from batonflow.outbox o where o.withdrawn and ${isLeasedTo(worker)}`);
}

/** Moves the entry to its recipient's lane, if the lease still holds, and releases the lane that it leaves. */
export async function moveToRecipientLane(
  tx: Transaction,
  wakeups: Wakeups,
  entry: LeasedEntry,
): Promise<void> {
  const isEntry = sql`tenant = ${entry.tenant} and entry_id = ${entry.entryId} and lease_token = ${entry.leaseToken}::uuid`;
  // An update alone takes too weak a lock to wait for a worker that is holding entries behind this one.
  const leaving = await tx.query<RemovedEntry>(sql`
    select tenant, lane, step, withdrawn from batonflow.outbox where ${isEntry} for update`);
  await tx.query(sql`update batonflow.outbox set lane = ${entry.recipientLane} where ${isEntry}`);
  await releaseLanes(tx, wakeups, leaving);
}

export interface LeaseRelease extends Lease {
  /** Until the next attempt. Null makes the entry a dead letter. */
  delayMs: number | null;
  uncertain: boolean;
  /** Why the attempt failed. It counts as a failure, unless it is `deferred`. */
  error?: ErrorRecord;
  deferred?: boolean;
  /** The attempt is not counted, as if it had not been made. */
  uncounted?: boolean;
}

/**
 * Ends the leases, and returns those that still held. An entry withdrawn meanwhile is due at once, to be reported.
 * An attempt that has ended with an error did not stop its worker, which clears it of the crashes before.
 */
export async function releaseLeases<Held extends LeaseRelease>(
  db: Queryable,
  releases: readonly Held[],
  ifLocked: IfLocked = 'wait',
): Promise<Held[]> {
  const released = await db.query<Lease>(sql`
    update batonflow.outbox o
       set lease_token = null, limit_key = null, trials = 0,
           interruptions = case when l.error is null then o.interruptions else 0 end,
           lost_worker = case when l.error is null then o.lost_worker end,
           attempts = o.attempts - l.uncounted::int,
           failures = o.failures + (l.error is not null and not l.deferred)::int,
           deferrals = o.deferrals + l.deferred::int,
           deferred_since = least(o.deferred_since, batonflow.now_v2() + (case when l.deferred then 0 end) * interval '1 ms'),
           last_error = coalesce(l.error, o.last_error),
           uncertain = o.uncertain or l.uncertain,
           dead_at = batonflow.now_v2() + (case when l.delay_ms is null and not o.withdrawn then 0 end) * interval '1 ms',
           available_at = batonflow.now_v2() + (case when o.withdrawn then 0 else l.delay_ms end) * interval '1 ms'
      from ${rowsOf<LeaseRelease>('l', releases, {
        ...leaseFields,
        delay_ms: ['bigint', (release) => release.delayMs],
        uncertain: ['boolean', (release) => release.uncertain],
        uncounted: ['boolean', (release) => release.uncounted ?? false],
        deferred: ['boolean', (release) => release.deferred ?? false],
        error: ['encrypted', (release) => release.error && db.vault.encrypt(encodeOwn(release.error))],
      })}
     where ${isWritable(db, releases, ifLocked)}
    returning o.entry_id as "entryId", l.lease_token as "leaseToken"`);
  return among(releases, released);
}

/** Ends every lease. Only for a database that no other worker can be using. */
export async function expireAllLeases(db: Queryable): Promise<void> {
  await db.query(
    sql`update batonflow.outbox set available_at = least(available_at, batonflow.now_v2()) where lease_token is not null`,
  );
}
