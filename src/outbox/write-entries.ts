import type { Vault } from '../database/encryption/vault.ts';
import { routeToShard, sameTenant } from '../database/same-tenant.ts';
import { inRuns, nothing, type Queryable, rowsOf, type Sql, sql, type Transaction } from '../database/sql.ts';
import type { Wakeups } from '../database/wakeups.ts';
import type { Entry, EntryKey, Lease } from './entry.ts';
import type { IdentityPropagator } from './identity.ts';
import { entryKeyRows } from './lanes.ts';
import type { Slot, SlottedEntry } from './slots.ts';
import { writeEnvelope } from './stored-envelope.ts';

// The outbox's part in a run's transition.

export interface NewEntry extends Entry {
  /** With a token it is leased to this worker in the commit that writes it, which saves a claim. */
  leaseToken?: string;
  slot?: Slot;
  /** Its lane may hold an earlier entry, so that it cannot be leased at once. */
  follows?: boolean;
  /** The person to sign into its envelope. */
  writtenFor?: string;
}

/** A leased entry as `insertEntries` has stored it. */
export function asFirstAttempt(entry: NewEntry): SlottedEntry {
  return Object.assign(entry as Entry & Lease & { slot: Slot }, {
    attempts: 1,
    failures: 0,
    deferrals: 0,
    deferredForMs: 0,
    uncertain: false,
    withdrawn: false,
    interruptions: 0,
  });
}

/** With `runs`, a table with a `run_id`, it inserts only the entries of those runs. */
export function insertEntries(vault: Vault, entries: readonly NewEntry[], leaseMs: number, runs?: Sql): Sql {
  return sql`
    insert into batonflow.outbox
      (tenant, entry_id, run_id, step, lane, kind, target, payload, envelope, lease_token, attempts,
       available_at, created_at)
    select e.*, (e.lease_token is not null)::int,
           batonflow.now_v2() + (e.lease_token is not null)::int * ${leaseMs}::int * interval '1 ms', batonflow.now_v2()
      from ${rowsOf('e', entries, {
        tenant: ['text', (entry) => entry.tenant],
        entry_id: ['text', (entry) => entry.entryId],
        run_id: ['uuid', (entry) => entry.runId],
        step: ['int', (entry) => entry.step],
        lane: ['text', (entry) => entry.lane],
        kind: ['text', (entry) => entry.kind],
        target: ['text', (entry) => entry.target],
        payload: ['encrypted', (entry) => vault.encrypt(entry.payload)],
        envelope: ['encrypted', (entry) => vault.encrypt(writeEnvelope(entry))],
        lease_token: ['uuid', (entry) => entry.leaseToken],
      })}
     ${runs ? sql`where ${inRuns('e', runs)}` : nothing}`;
}

/** Deletes the entries in the table `entries` whose run is in the table `runs`. */
export function deleteEntries(
  db: Queryable,
  batch: readonly { tenant: string }[],
  entries: Sql,
  runs: Sql,
): Sql {
  return sql`
    delete from batonflow.outbox o using ${entries} e
     where ${sameTenant('o', 'e')} and o.entry_id = e.entry_id ${routeToShard(db, 'o', batch)}
       and ${inRuns('e', runs)}`;
}

/**
 * Stops further attempts at the entries that would report to these runs. The relay reports each as withdrawn,
 * after any attempt in flight. A plain dispatch is still delivered: the run was told that it is committed.
 * With `upToStep` the run is to be undone, so its undos go on.
 */
export async function withdrawEntries(
  tx: Queryable,
  runs: readonly { tenant: string; runId: string; at: number; upToStep?: number }[],
): Promise<void> {
  await tx.query(sql`
    update batonflow.outbox o
       set withdrawn = true, dead_at = null,
           available_at = case when o.lease_token is null then r.at else o.available_at end
      from ${rowsOf('r', runs, {
        tenant: ['text', (run) => run.tenant],
        run_id: ['text', (run) => run.runId],
        at: ['timestamptz', (run) => run.at],
        up_to_step: ['int', (run) => run.upToStep],
      })}
     where ${sameTenant('o', 'r')} and o.entry_id > r.run_id || ':' and o.entry_id < r.run_id || ';'
       and o.kind <> 'dispatch' and (r.up_to_step is null or (o.step <= r.up_to_step and o.entry_id not like '%:undo'))
       ${routeToShard(tx, 'o', runs)}`);
}

/** The same for single calls, whose outcome no one wants any more. */
export async function withdrawCalls(tx: Queryable, calls: readonly EntryKey[]): Promise<void> {
  await tx.query(sql`
    update batonflow.outbox o
       set withdrawn = true, dead_at = null,
           available_at = least(o.available_at, batonflow.now_v2() + (case when o.lease_token is null then 0 end) * interval '1 ms')
      from ${entryKeyRows(calls)}
     where ${sameTenant('o', 'k')} and o.entry_id = k.entry_id ${routeToShard(tx, 'o', calls)}`);
}

/** The assignments that reset an entry's attempts. */
export const freshAttempts: Sql = sql`attempts = 0, failures = 0, deferrals = 0, deferred_since = null`;

/** Resets the attempts of calls that have stalled their run, and queues them. */
export async function reviveCalls(tx: Queryable, calls: readonly EntryKey[]): Promise<void> {
  await tx.query(sql`
    update batonflow.outbox o set ${freshAttempts}, dead_at = null, available_at = batonflow.now_v2()
      from ${entryKeyRows(calls)}
     where ${sameTenant('o', 'k')} and o.entry_id = k.entry_id and (o.dead_at is not null) is true ${routeToShard(tx, 'o', calls)}`);
}

/** What it takes to write an entry outside a run's transition. */
export interface EnqueueDependencies {
  wakeups: Wakeups;
  identityPropagator: IdentityPropagator;
}

/** Signs and inserts entries, for the relay of any worker to claim after the commit. */
export async function enqueueEntries(
  tx: Transaction,
  deps: EnqueueDependencies,
  entries: NewEntry[],
): Promise<void> {
  for (const entry of entries)
    entry.envelope.identity = deps.identityPropagator.snapshot(entry, entry.writtenFor);
  await tx.query(insertEntries(tx.vault, entries, 0));
  tx.afterCommit(() => deps.wakeups.announce('outbox-ready'));
}
