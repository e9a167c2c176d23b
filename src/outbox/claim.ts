import { randomUUID } from 'node:crypto';
import { sql } from '../database/sql.ts';
import type { Queryable } from '../database/types.ts';
import type { LeasedEntry } from './entry.ts';
import { entryKeyRows, mayGo } from './lanes.ts';

export interface Candidate {
  tenant: string;
  entryId: string;
  target: string;
  lane: string | null;
  dueInMs: number;
}

/** The entries that are due first. It locks nothing, so it may span shards. */
export function findEntries(
  db: Queryable,
  targets: string[],
  withinMs: number,
  limit: number,
): Promise<Candidate[]> {
  return db.query<Candidate>(sql`
    select tenant, entry_id as "entryId", target, lane,
           (extract(epoch from available_at - batonflow.now()) * 1000)::bigint as "dueInMs"
      from batonflow.outbox
     where available_at <= batonflow.now() + ${withinMs}::int * interval '1 ms' and target = any(${targets}::text[])
     order by available_at
     limit ${limit}`);
}

/** Leases those of the candidates that are still due. A lease that ran out leaves its attempt's outcome unknown. */
export function claimEntries(
  db: Queryable,
  candidates: readonly Candidate[],
  leaseMs: number,
): Promise<LeasedEntry[]> {
  return db.query<LeasedEntry>(sql`
    with due as materialized (
      select o.tenant, o.entry_id
        from batonflow.outbox o, ${entryKeyRows(candidates)}
       where o.tenant = k.tenant and o.entry_id = k.entry_id and o.available_at <= batonflow.now()
         and ${mayGo(db, candidates)} ${db.onShard('o', candidates)}
         for update of o skip locked)
    update batonflow.outbox o
       set attempts = o.attempts + 1,
           uncertain = o.uncertain or o.lease_token is not null,
           lease_token = ${randomUUID()}::uuid,
           available_at = batonflow.now() + ${leaseMs}::int * interval '1 ms'
      from due
     where o.tenant = due.tenant and o.entry_id = due.entry_id ${db.onShard('o', candidates)}
    returning o.tenant, o.entry_id as "entryId", o.run_id as "runId", o.step, o.lane, o.kind, o.target, o.payload,
              o.envelope::json, o.attempts, o.failures, o.uncertain, o.withdrawn, o.lease_token as "leaseToken"`);
}
