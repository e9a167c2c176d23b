import type { Database } from '../database/database.ts';
import { type Sql, sql } from '../database/sql.ts';
import type { Queryable, Transaction } from '../database/types.ts';
import type { RunKey } from '../runs/run.ts';
import { sumByTenant } from './by-tenant.ts';
import { deleteRows, deleteTasks, maxRows } from './delete-rows.ts';
import { column, runParts } from './tables.ts';

const maxBatch = 200;

/** Deletes some of the history and other rows of runs that have been removed. True if it got anywhere. */
export async function clearRemovedRuns(database: Database): Promise<boolean> {
  const found = await findRemoved(database, sql`not cleared`);
  return (await sumByTenant(database, found, clear)) > 0;
}

/** Deletes some of the tasks of removed runs that ended `periodMs` ago. True if it got anywhere. */
export async function removeExpiredDecisions(database: Database, periodMs: number): Promise<boolean> {
  const expired = sql`cleared and ended_at <= batonflow.now() - ${periodMs}::bigint * interval '1 ms'`;
  return (await sumByTenant(database, await findRemoved(database, expired), removeDecisions)) > 0;
}

async function clear(tx: Transaction, tenant: string, found: string[]): Promise<number> {
  const runIds = await lockRemoved(tx, tenant, found);
  if (runIds.length === 0) return 0;
  for (const table of runParts) {
    const ofRuns = sql`t.${column(table.runColumn)} = any(${runIds}::uuid[])`;
    if ((await deleteRows(tx, table, tenant, ofRuns, 'wait')) === maxRows) return runIds.length;
  }
  await forgetTaskless(tx, tenant, runIds);
  await tx.query(sql`
    update batonflow.removed_runs set cleared = true where tenant = ${tenant} and run_id = any(${runIds}::uuid[])`);
  return runIds.length;
}

async function removeDecisions(tx: Transaction, tenant: string, found: string[]): Promise<number> {
  const runIds = await lockRemoved(tx, tenant, found);
  if (runIds.length === 0) return 0;
  const { task: tasks = 0 } = await deleteTasks(tx, tenant, sql`t.execution_id = any(${runIds}::uuid[])`);
  return tasks + (await forgetTaskless(tx, tenant, runIds));
}

/** It locks nothing, so it may span shards. */
function findRemoved(db: Queryable, condition: Sql): Promise<RunKey[]> {
  return db.query<RunKey>(sql`
    select tenant, run_id as "runId" from batonflow.removed_runs where ${condition} order by ended_at limit ${maxBatch}`);
}

/** The lock stands for all of the run's rows, so that two workers never meet on them. */
async function lockRemoved(tx: Transaction, tenant: string, runIds: string[]): Promise<string[]> {
  const locked = await tx.query<{ run_id: string }>(sql`
    select run_id from batonflow.removed_runs
     where tenant = ${tenant} and run_id = any(${runIds}::uuid[])
       for update skip locked`);
  return locked.map((row) => row.run_id);
}

async function forgetTaskless(tx: Transaction, tenant: string, runIds: string[]): Promise<number> {
  const forgotten = await tx.query(sql`
    delete from batonflow.removed_runs r
     where r.tenant = ${tenant} and r.run_id = any(${runIds}::uuid[])
       and not exists (select from batonflow.workflow_tasks t where t.tenant = ${tenant} and t.execution_id = r.run_id)
    returning 1`);
  return forgotten.length;
}
