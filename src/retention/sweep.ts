import { groupBy } from '../core/collections.ts';
import { nowPlus } from '../database/clock.ts';
import type { Database } from '../database/database.ts';
import { wasContended } from '../database/failures.ts';
import { type Queryable, type Sql, sql, type Transaction } from '../database/sql.ts';
import type { RunKey } from '../runs/run.ts';
import { deleteEndedRuns } from '../runs/storage/runs-table.ts';
import { type RetentionPolicy, shortestRunPeriodMs } from './policy.ts';
import { column, deleteRows, deleteTasks, maxRows, runParts } from './tables.ts';

// A run is removed in three stages, each in short transactions: its row moves to `removed_runs`, then its history and
// other rows are deleted, and last its tasks, once the period for decisions has passed.

const maxBatch = 200;
const maxPerSweep = 1000;

/** Works on some runs of one tenant. Returns a number above 0 if it made progress. */
type TenantWork = (tx: Transaction, tenant: string, runIds: string[]) => Promise<number>;

interface EndedRun extends RunKey {
  workflowId: string;
  ageMs: number;
}

/**
 * A run `r` stays while the outbox has an entry of one of its steps, or a dead letter that is meant for it.
 * "is true" keeps these as index probes, where a join might read the whole outbox.
 */
const hasNoOutboxEntries: Sql = sql`
  (not exists (select from batonflow.outbox o
                where o.tenant = r.tenant and o.entry_id > r.run_id::text || ':' and o.entry_id < r.run_id::text || ';')
   and not exists (select from batonflow.outbox o
                    where o.tenant = r.tenant and o.run_id = r.run_id and o.dead_at is not null)) is true`;

/** Removes some of what the policy no longer keeps, and skips whatever is locked. Returns true if there may be more. */
export async function sweepExpired(database: Database, policy: RetentionPolicy): Promise<boolean> {
  // A removal that has begun is finished first, whatever the policy says today.
  if ((await forRemovedRuns(database, sql`not cleared`, deleteRunParts)) > 0) return true;
  const runs = Number.isFinite(shortestRunPeriodMs(policy)) ? await removeExpiredRuns(database, policy) : 0;
  if (!Number.isFinite(policy.decisionsMs)) return runs > 0;
  const expired = sql`cleared and ended_at <= ${nowPlus(-policy.decisionsMs)}`;
  return runs + (await forRemovedRuns(database, expired, deleteDecisions)) > 0;
}

/** Removes the rows of each workflow's oldest expired runs, and returns their number. */
async function removeExpiredRuns(database: Database, policy: RetentionPolicy): Promise<number> {
  let removed = 0;
  let workflows = sql`true`;
  const hasExpired = ({ workflowId, ageMs }: EndedRun): boolean =>
    ageMs >= (policy.runsMsByWorkflow.get(workflowId) ?? policy.runsMs);
  while (removed < maxPerSweep) {
    const oldest = await findOldest(database, workflows);
    const gone = await sumByTenant(database, oldest.filter(hasExpired), removeRuns);
    removed += gone;
    const last = oldest[maxBatch - 1];
    if (!last) break;
    // The page may hold only part of its last workflow's runs. A page of locked runs alone would just be read again.
    const again = hasExpired(last) && (gone > 0 || oldest[0]?.workflowId !== last.workflowId);
    workflows = again ? sql`r.workflow_id >= ${last.workflowId}` : sql`r.workflow_id > ${last.workflowId}`;
  }
  return removed;
}

/** It locks nothing, so it may span shards. */
function findOldest(db: Queryable, workflows: Sql): Promise<EndedRun[]> {
  return db.query<EndedRun>(sql`
    select r.tenant, r.run_id as "runId", r.workflow_id as "workflowId",
           (extract(epoch from batonflow.now() - r.ended_at) * 1000)::bigint as "ageMs"
      from batonflow.runs r
     where r.ended_at is not null and ${workflows} and ${hasNoOutboxEntries}
     order by r.workflow_id, r.ended_at
     limit ${maxBatch}`);
}

/** An ended run never opens again and writes no more entries, so what was found still holds. */
async function removeRuns(tx: Transaction, tenant: string, runIds: string[]): Promise<number> {
  const removed = await tx.query(sql`
    with ${deleteEndedRuns(tenant, runIds)}
    insert into batonflow.removed_runs (tenant, run_id, ended_at)
    select tenant, run_id, ended_at from removed
        on conflict do nothing
    returning 1`);
  return removed.length;
}

/** Locks some rows of `removed_runs` for `work`. The lock covers all of a run's rows, so that two workers never contend for them. */
async function forRemovedRuns(database: Database, condition: Sql, work: TenantWork): Promise<number> {
  // This locks nothing, so it may span shards.
  const found = await database.query<RunKey>(sql`
    select tenant, run_id as "runId" from batonflow.removed_runs where ${condition} order by ended_at limit ${maxBatch}`);
  return sumByTenant(database, found, async (tx, tenant, runIds) => {
    const locked = await tx.query<{ run_id: string }>(sql`
      select run_id from batonflow.removed_runs
       where tenant = ${tenant} and run_id = any(${runIds}::uuid[])
         for update skip locked`);
    const lockedIds = locked.map((row) => row.run_id);
    return lockedIds.length > 0 ? work(tx, tenant, lockedIds) : 0;
  });
}

async function deleteRunParts(tx: Transaction, tenant: string, runIds: string[]): Promise<number> {
  for (const table of runParts) {
    const ofRuns = sql`t.${column(table.runColumn)} = any(${runIds}::uuid[])`;
    if ((await deleteRows(tx, table, tenant, ofRuns, 'wait')) === maxRows) return runIds.length;
  }
  await forgetTaskless(tx, tenant, runIds);
  await tx.query(sql`
    update batonflow.removed_runs set cleared = true where tenant = ${tenant} and run_id = any(${runIds}::uuid[])`);
  return runIds.length;
}

async function deleteDecisions(tx: Transaction, tenant: string, runIds: string[]): Promise<number> {
  const { task: tasks = 0 } = await deleteTasks(tx, tenant, sql`t.execution_id = any(${runIds}::uuid[])`);
  return tasks + (await forgetTaskless(tx, tenant, runIds));
}

/** A removed run is remembered only as long as it has tasks. */
async function forgetTaskless(tx: Transaction, tenant: string, runIds: string[]): Promise<number> {
  const forgotten = await tx.query(sql`
    delete from batonflow.removed_runs r
     where r.tenant = ${tenant} and r.run_id = any(${runIds}::uuid[])
       and not exists (select from batonflow.workflow_tasks t where t.tenant = ${tenant} and t.execution_id = r.run_id)
    returning 1`);
  return forgotten.length;
}

/** Runs `work` in one transaction for each tenant's runs, and adds up the results. */
async function sumByTenant(database: Database, runs: readonly RunKey[], work: TenantWork): Promise<number> {
  let sum = 0;
  for (const [tenant, own] of groupBy(runs, (run) => run.tenant)) {
    const runIds = own.map(({ runId }) => runId);
    try {
      sum += await database.batchTransaction((tx) => work(tx, tenant, runIds));
    } catch (error) {
      // The next sweep finds these again.
      if (!wasContended(error)) throw error;
    }
  }
  return sum;
}
