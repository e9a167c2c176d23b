import { nothing, type Queryable, type Sql, sql } from '../../database/sql.ts';
import type { RunKey } from '../run.ts';
import { updateUnlocked } from '../storage/update-unlocked.ts';

/**
 * Where a run stands under its workflow's `concurrency`. `new` is queued too, and asks for a look at its line.
 * `refused` could never begin, and is to fail. An ended run frees its place whatever this says.
 */
export type Place = 'new' | 'queued' | 'held' | 'refused';

/** One tenant's queued runs of one workflow. */
export interface Line {
  tenant: string;
  workflowId: string;
}

/** A queued run requires this of its worker, since an older one would begin it. */
export const concurrencyNeed = 'concurrency:1';

/** Counting stops here, so that reading a run costs little however long its line is. */
const maxQueuePosition = 1000;

// Each of these conditions on a run `r` is that of an index.
export const isQueued: Sql = sql`(r.place in ('new', 'queued') and r.ended_at is null)`;
export const holdsPlace: Sql = sql`(r.place = 'held' and r.ended_at is null)`;
/** It has joined its line or freed its place, and no worker has acted on that yet. */
export const changesLine: Sql = sql`(r.place = 'new' or (r.place = 'held' and r.ended_at is not null))`;

/** "nulls first" keeps the planner from the index of all the tenant's runs, which has the same order otherwise. */
export const lineOrder: Sql = sql`r.created_at nulls first, r.run_id`;

export const queuedColumn: Sql = sql`(${isQueued} is true)`;

/** Whether the run's function must not be run. */
export function lacksPlace({ place }: { place?: Place | null }): boolean {
  return !!place && place !== 'held';
}

/** The runs that count towards one limit: a tenant's, or without one every tenant's. */
export type Pool = Pick<Line, 'workflowId'> & Partial<Line>;

export function inPool({ tenant, workflowId }: Pool): Sql {
  return sql`r.workflow_id = ${workflowId} ${tenant === undefined ? nothing : sql`and r.tenant = ${tenant}`}`;
}

/**
 * Queues runs whose function has not begun, unless they are locked or have a place. The executor's searches then find
 * one only for its deadline or a command.
 */
export async function putInLine(
  db: Queryable,
  runs: readonly RunKey[],
  andIf: Sql = sql`true`,
): Promise<void> {
  await updateUnlocked(
    db,
    runs,
    sql`r.place is null and ${andIf}`,
    sql`place = 'new', ready_at = case when r.closing then r.ready_at end, timer_at = r.deadline_at,
        requires = r.requires || ${` ${concurrencyNeed}`}::text`,
  );
}

/** Has a worker look at the line again. False if it is empty, or all of it is locked. */
export async function flagLine(db: Queryable, line: Line): Promise<boolean> {
  const flagged = await db.query(sql`
    with head as materialized (
      select r.run_id from batonflow.runs r
       where ${inPool(line)} and ${isQueued}
       order by ${lineOrder}
       limit 1
         for update skip locked)
    update batonflow.runs r set place = 'new' from head
     where r.tenant = ${line.tenant} and r.run_id = head.run_id
    returning r.run_id`);
  return flagged.length > 0;
}

/** 1 for the first in its line. Other tenants' runs are not counted. */
export async function readQueuePosition(
  db: Queryable,
  run: Line & RunKey & { createdAt: number },
): Promise<number> {
  const [row] = await db.query<{ ahead: number }>(sql`
    select count(*)::int as ahead
      from (select 1 from batonflow.runs r
             where ${inPool(run)} and ${isQueued}
               and (r.created_at, r.run_id) < (${new Date(run.createdAt).toISOString()}::timestamptz, ${run.runId}::uuid)
             order by ${lineOrder}
             limit ${maxQueuePosition - 1}) ahead`);
  return (row?.ahead ?? 0) + 1;
}
