import { groupBy } from '../core/collections.ts';
import { addend } from '../database/clock.ts';
import type { Database } from '../database/database.ts';
import { routeToShard, sameTenant } from '../database/same-tenant.ts';
import { type Queryable, raw, type Sql, sql } from '../database/sql.ts';
import { type EntryKey, type Lease, workerLength } from './entry.ts';
import { entryKeyRows } from './lanes.ts';

// What the outbox remembers of the attempts that have lost their worker.

/** Conditions on an entry `o`. Suspects have a queue of their own. A range keeps the planner to the index. */
export const isNoSuspect: Sql = sql`o.interruptions < 2`;
export const isSuspect: Sql = sql`o.interruptions between 2 and 2147483647`;

const holder: Sql = raw(`left(o.lease_token::text, ${workerLength})`);

export function isLeasedTo(worker: string): Sql {
  return sql`o.lease_token between ${`${worker}-0000-000000000000`}::uuid and ${`${worker}-ffff-ffffffffffff`}::uuid`;
}

type Interrupted = EntryKey & { lostWorker?: string | null };

const maxTargetsLogged = 10;
const maxLostAfterMs = 24 * 3_600_000;

/**
 * Ends those of the leases that are still expired, and returns how many. The attempts' outcomes stay unknown. A suspect
 * waits until the other leases of its worker have expired too, and twice as long after each further crash, so that a
 * spell of crashes with another cause is charged to it only a few times.
 */
export async function noteInterruptions(
  database: Database,
  entries: readonly Interrupted[],
  leaseMs: number,
): Promise<number> {
  await voidTrials(database, entries);
  const causes: string[] = [];
  for (const batch of groupBy(entries, (entry) => database.batchKey(entry)).values()) {
    const noted = await database.query<{ tenant: string; target: string }>(sql`
      with expired as materialized (
        select o.tenant, o.entry_id
          from batonflow.outbox o, ${entryKeyRows(batch)}
         where ${sameTenant('o', 'k')} and o.entry_id = k.entry_id ${routeToShard(database, 'o', batch)}
           and (o.lease_token is not null and o.available_at <= batonflow.now_v2()) is true
           for update of o skip locked)
      update batonflow.outbox o
         set lease_token = null, limit_key = null, uncertain = true,
             interruptions = o.interruptions + 1,
             lost_worker = ${holder},
             lost_after_ms = greatest(o.lost_after_ms, 0, least(${maxLostAfterMs}::int,
               extract(epoch from o.available_at - coalesce(o.leased_at, o.created_at)) * 1000)),
             available_at = ${addend(sql`o.available_at`)} + interval '1 ms' *
               case when o.interruptions = 0 or o.withdrawn then 0
                    else ${Math.ceil(leaseMs / 3)}::int * power(2, least(o.interruptions - 1, 7)) end
        from expired
       where ${sameTenant('o', 'expired')} and o.entry_id = expired.entry_id ${routeToShard(database, 'o', batch)}
      returning o.tenant, o.target`);
    for (const { tenant, target } of noted) causes.push(`${target} of ${tenant}`);
  }
  const count = causes.length;
  if (count > 0)
    database.fallbacks.warn(
      'attempt_interrupted',
      { count, targets: [...new Set(causes)].slice(0, maxTargetsLogged) },
      'Attempts lost their worker, and will be repeated',
    );
  return count;
}

/** Call it for entries that will not be cleared of their last crash, which can then be charged to no other. */
export async function voidTrials(database: Database, entries: readonly Interrupted[]): Promise<void> {
  const workers = [...new Set(entries.flatMap(({ lostWorker }) => lostWorker ?? []))];
  if (workers.length === 0) return;
  const onTrial = await database.search<EntryKey>(sql`
    select o.tenant, o.entry_id as "entryId" from batonflow.outbox o
     where ${isSuspect} and o.trials > 0 and coalesce(${holder}, o.lost_worker) = any(${workers}::text[])`);
  for (const { tenant, entryId } of onTrial) {
    if (entries.some((entry) => entry.tenant === tenant && entry.entryId === entryId)) continue;
    await database.batchTransaction((tx) =>
      tx.query(
        sql`update batonflow.outbox set trials = 0 where tenant = ${tenant} and entry_id = ${entryId}`,
      ),
    );
  }
}

/** The entries that a crash has cut short, and that have not been cleared of it. */
export interface Crash {
  worker: string;
  entries: number;
  /** The fewest interruptions among them, and among those that are being attempted. */
  fewest: number;
  fewestRunning: number | null;
}

export async function readCrashes(db: Queryable, workers: string[]): Promise<Map<string, Crash>> {
  const crashes = await db.search<Crash>(sql`
    select lost_worker as worker, count(*) as entries, min(interruptions) as fewest,
           min(interruptions) filter (where lease_token is not null and available_at > batonflow.now_v2()) as "fewestRunning"
      from batonflow.outbox
     where interruptions > 0 and lost_worker = any(${workers}::text[])
     group by lost_worker`);
  return new Map(crashes.map((crash) => [crash.worker, crash]));
}

/** False if the lease is lost. */
export function setTrials(database: Database, lease: Lease, trials: number): Promise<boolean> {
  return updateLeased(database, lease, sql`trials = ${trials}`);
}

/** For an attempt that has run for much longer than any before it lost its worker. */
export function clearInterruptions(database: Database, lease: Lease): Promise<boolean> {
  return updateLeased(database, lease, sql`interruptions = 0, lost_worker = null, trials = 0`);
}

async function updateLeased(database: Database, lease: Lease, assignments: Sql): Promise<boolean> {
  const updated = await database.forTenant(lease.tenant).write(undefined, (tx) =>
    tx.query(sql`
      update batonflow.outbox set ${assignments}
       where tenant = ${lease.tenant} and entry_id = ${lease.entryId} and lease_token = ${lease.leaseToken}::uuid
      returning 1`),
  );
  return updated.length > 0;
}
