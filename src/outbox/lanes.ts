import { createHash } from 'node:crypto';
import { routeToShard, sameTenant } from '../database/same-tenant.ts';
import { type Queryable, rowsOf, type Sql, sql, type Transaction } from '../database/sql.ts';
import type { Wakeups } from '../database/wakeups.ts';
import { type Destination, type EntryKey, entryKeyOf, type LeasedEntry } from './entry.ts';

// An entry is claimed only when it is the first in its lane. The rest are held out of the queue, so that those
// behind a dead letter cost nothing, and each removal releases the next.

type Batch = readonly EntryKey[];

function earlierInLane(db: Queryable, batch: Batch): Sql {
  return sql`
    select from batonflow.outbox earlier
     where earlier.tenant = o.tenant and earlier.lane = o.lane and earlier.step < o.step ${db.onShard('earlier', batch)}`;
}

/** A condition on an entry `o`. A withdrawn entry is not delivered, and so need not wait. */
export function isClaimableInLane(db: Queryable, batch: Batch): Sql {
  return sql`(o.lane is null or o.withdrawn or o.first_in_lane = o.lane or not exists (${earlierInLane(db, batch)}))`;
}

export function entryKeyRows(entries: Batch): Sql {
  return rowsOf('k', entries, {
    tenant: ['text', (entry) => entry.tenant],
    entry_id: ['text', (entry) => entry.entryId],
  });
}

/**
 * Holds those that are not first, and returns them. It does so only while it has a lock on an earlier entry,
 * whose removal therefore comes afterwards and cannot miss it.
 */
export async function holdFollowers<Key extends EntryKey>(
  db: Queryable,
  entries: readonly Key[],
): Promise<Key[]> {
  const held = await db.query<EntryKey>(sql`
    with behind as materialized (
      select o.tenant, o.entry_id
        from batonflow.outbox o, ${entryKeyRows(entries)}
       where ${sameTenant('o', 'k')} and o.entry_id = k.entry_id and not o.withdrawn ${routeToShard(db, 'o', entries)}
         and o.lease_token is null and exists (${earlierInLane(db, entries)} for key share skip locked)
         for update of o skip locked)
    update batonflow.outbox o set available_at = null
      from behind
     where ${sameTenant('o', 'behind')} and o.entry_id = behind.entry_id ${routeToShard(db, 'o', entries)}
    returning o.tenant, o.entry_id as "entryId"`);
  const keys = new Set(held.map(entryKeyOf));
  return entries.filter((entry) => keys.has(entryKeyOf(entry)));
}

/** The part of the entry's lane that is kept for its recipient. Undefined if there is none, or it is there already. */
export function recipientLaneOf(entry: LeasedEntry, { recipientOf }: Destination): string | undefined {
  if (!recipientOf || entry.lane === null || entry.withdrawn || entry.undecryptable) return undefined;
  const suffix = `>${createHash('sha256').update(recipientOf(entry)).digest('base64url')}`;
  return entry.lane.endsWith(suffix) ? undefined : entry.lane + suffix;
}

export async function isOccupied(db: Queryable, tenant: string, lane: string): Promise<boolean> {
  const found = await db.query(
    sql`select from batonflow.outbox where tenant = ${tenant} and lane = ${lane} limit 1`,
  );
  return found.length > 0;
}

export interface RemovedEntry {
  tenant: string;
  lane: string | null;
  withdrawn: boolean;
  /** Unless it was withdrawn, nothing in its lane is earlier. */
  step?: number | null;
}

/**
 * Call it after removing entries, in the same transaction. A withdrawn entry may have left from the middle of its
 * lane while the first was leaving too, so it releases all, and is skipped as a successor. Those that must wait
 * are held again.
 */
export async function releaseLanes(
  tx: Transaction,
  wakeups: Wakeups,
  removed: readonly RemovedEntry[],
): Promise<void> {
  const lanes = removed.filter(({ lane }) => lane !== null);
  if (lanes.length === 0) return;
  const released = await tx.query(sql`
    with upto as materialized (
      select l.tenant, l.lane, l.after_step,
             case when l.withdrawn then 2147483647
                  else (select min(o.step) from batonflow.outbox o
                         where o.tenant = l.tenant and o.lane = l.lane and o.step > l.after_step and not o.withdrawn
                               ${routeToShard(tx, 'o', lanes)}) end as step,
             (select min(o.step) from batonflow.outbox o
               where o.tenant = l.tenant and o.lane = l.lane and o.step > l.after_step ${routeToShard(tx, 'o', lanes)}) as first_step
        from (select distinct * from ${rowsOf('r', lanes, {
          tenant: ['text', (each) => each.tenant],
          lane: ['text', (each) => each.lane],
          withdrawn: ['boolean', (each) => each.withdrawn],
          after_step: ['int', (each) => (each.withdrawn ? -1 : (each.step ?? -1))],
        })}) l),
    -- A join would let the planner read the whole index of lanes, if it takes that to be empty.
    heads as materialized (
      select upto.tenant, upto.lane, upto.first_step, found.entry_id
        from upto,
             lateral (select o.entry_id from batonflow.outbox o
                       where o.tenant = upto.tenant and o.lane = upto.lane and o.step > upto.after_step and o.step <= upto.step
                             ${routeToShard(tx, 'o', lanes)} offset 0) found)
    update batonflow.outbox o
       set available_at = batonflow.now_v2(), first_in_lane = case when o.step = heads.first_step then o.lane end
      from heads
     where ${sameTenant('o', 'heads')} and o.entry_id = heads.entry_id and (o.lane = heads.lane) is true
       and o.available_at is null and o.dead_at is null ${routeToShard(tx, 'o', lanes)}
    returning o.step`);
  if (released.length > 0) tx.afterCommit(() => wakeups.announce('outbox-ready'));
}
