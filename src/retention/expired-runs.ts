import type { Database } from '../database/database.ts';
import { type Sql, sql } from '../database/sql.ts';
import type { Queryable, Transaction } from '../database/types.ts';
import type { RunKey } from '../runs/run.ts';
import { sumByTenant } from './by-tenant.ts';
import { type RetentionPolicy, runPeriodMs } from './policy.ts';

const maxBatch = 200;
const maxPerSweep = 1000;

interface EndedRun extends RunKey {
  workflowId: string;
  ageMs: number;
}

/**
 * A run `r` stays while the outbox has an entry of one of its steps, or a dead letter that is meant for it.
 * "is true" keeps these as index probes, where a join might read the whole outbox.
 */
const owesNothing: Sql = sql`
  (not exists (select from batonflow.outbox o
                where o.tenant = r.tenant and o.entry_id > r.run_id::text || ':' and o.entry_id < r.run_id::text || ';')
   and not exists (select from batonflow.outbox o
                    where o.tenant = r.tenant and o.run_id = r.run_id and o.dead_at is not null)) is true`;

/** Removes the oldest expired runs of each workflow, and leaves their other rows to be cleared. True if it removed any. */
export async function removeExpiredRuns(database: Database, policy: RetentionPolicy): Promise<boolean> {
  let removed = 0;
  let workflows = sql`true`;
  const hasExpired = ({ workflowId, ageMs }: EndedRun): boolean => ageMs >= runPeriodMs(policy, workflowId);
  while (removed < maxPerSweep) {
    const oldest = await findOldest(database, workflows);
    const gone = await sumByTenant(database, oldest.filter(hasExpired), removeRuns);
    removed += gone;
    const last = oldest[maxBatch - 1];
    if (!last) break;
    // The page may have cut its last workflow short. One that is full of locked runs would only come again.
    const again = hasExpired(last) && (gone > 0 || oldest[0]?.workflowId !== last.workflowId);
    workflows = again ? sql`r.workflow_id >= ${last.workflowId}` : sql`r.workflow_id > ${last.workflowId}`;
  }
  return removed > 0;
}

/** It locks nothing, so it may span shards. */
function findOldest(db: Queryable, workflows: Sql): Promise<EndedRun[]> {
  return db.query<EndedRun>(sql`
    select r.tenant, r.run_id as "runId", r.workflow_id as "workflowId",
           (extract(epoch from batonflow.now() - r.ended_at) * 1000)::bigint as "ageMs"
      from batonflow.runs r
     where r.ended_at is not null and ${workflows} and ${owesNothing}
     order by r.workflow_id, r.ended_at
     limit ${maxBatch}`);
}

/** An ended run never opens again and writes no more entries, so what was found still holds. */
async function removeRuns(tx: Transaction, tenant: string, runIds: string[]): Promise<number> {
  const removed = await tx.query(sql`
    with free as materialized (
      select run_id from batonflow.runs
       where tenant = ${tenant} and run_id = any(${runIds}::uuid[]) and (ended_at is not null) is true
         for update skip locked),
    removed as (
      delete from batonflow.runs r using free
       where r.tenant = ${tenant} and r.run_id = free.run_id
      returning r.tenant, r.run_id, r.ended_at)
    insert into batonflow.removed_runs (tenant, run_id, ended_at)
    select tenant, run_id, ended_at from removed
        on conflict do nothing
    returning 1`);
  return removed.length;
}
