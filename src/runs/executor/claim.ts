import type { Actor } from '../../core/identity.ts';
import type { Encoded } from '../../database/codec.ts';
import { type Sql, sql } from '../../database/sql.ts';
import type { Queryable } from '../../database/types.ts';
import type { Pin } from '../published.ts';
import { type RunKey, type RunStatus, runKeyRows } from '../run.ts';

export interface Candidate extends RunKey {
  dueInMs: number;
}

export interface ClaimedRun extends RunKey, Pin {
  status: RunStatus;
  revision: number;
  position: number;
  historyBytes: number;
  /** Only while the history is empty. */
  input: Encoded | null;
  inputChecked: boolean;
  actor: Actor;
}

function isServed(capabilities: string[]): Sql {
  return sql`string_to_array(r.requires, ' ') <@ ${capabilities}::text[]`;
}

/**
 * Runs with commands, and runs with a timer due within `withinMs`: `limit` of each, so that neither kind starves
 * the other. It locks nothing, so it may span shards. Any worker can cancel a run that its own have left waiting.
 */
export function findRuns(
  db: Queryable,
  capabilities: string[],
  withinMs: number,
  limit: number,
): Promise<Candidate[]> {
  return db.query<Candidate>(sql`
    (select r.tenant, r.run_id as "runId", 0::bigint as "dueInMs"
       from batonflow.runs r
      where r.ready_at is not null and r.status <> 'stalled'
        and (${isServed(capabilities)} or (r.closing and r.ready_at <= batonflow.now() - interval '2 seconds'))
      order by r.ready_at
      limit ${limit})
    union all
    (select r.tenant, r.run_id, (extract(epoch from r.timer_at - batonflow.now()) * 1000)::bigint
       from batonflow.runs r
      where r.timer_at <= batonflow.now() + ${withinMs}::int * interval '1 ms' and r.status <> 'stalled'
        and r.ready_at is null and ${isServed(capabilities)}
      order by r.timer_at
      limit ${limit})`);
}

export const claimedColumns: Sql = sql`r.workflow_id as "workflowId", r.version, r.source, r.status, r.revision, r.position,
  r.history_bytes as "historyBytes", case when r.position = 0 then r.input end as input,
  r.input_checked as "inputChecked", r.actor::json`;

/** Locks those of the runs that still have work and that no one else holds. */
export function claimRuns(tx: Queryable, runs: readonly RunKey[]): Promise<ClaimedRun[]> {
  return tx.query<ClaimedRun>(sql`
    select r.tenant, r.run_id as "runId", ${claimedColumns}
      from batonflow.runs r, ${runKeyRows(runs)}
     where r.tenant = k.tenant and r.run_id = k.run_id ${tx.onShard('r', runs)}
       -- "is true" keeps the planner on the primary key: the queue's own indexes may hold a long backlog.
       and (r.status <> 'stalled' and (r.ready_at is not null or r.timer_at <= batonflow.now())) is true
       for update of r skip locked`);
}

/** The stalled runs that this worker can execute, after `after`, in key order. */
export function findStalled(
  db: Queryable,
  capabilities: string[],
  after: RunKey | undefined,
  limit: number,
): Promise<RunKey[]> {
  return db.query<RunKey>(sql`
    select r.tenant, r.run_id as "runId"
      from batonflow.runs r
     where r.status = 'stalled' and ${isServed(capabilities)}
       and (r.tenant, r.run_id) > (${after?.tenant ?? ''}, ${after?.runId ?? '00000000-0000-0000-0000-000000000000'}::uuid)
     order by r.tenant, r.run_id
     limit ${limit}`);
}

/** Has an executor look at the runs that are still in the status `from`, and that no one holds. */
export async function markReady(
  db: Queryable,
  runs: readonly RunKey[],
  from: 'running' | 'stalled',
): Promise<void> {
  await db.query(sql`
    with free as materialized (
      select r.tenant, r.run_id
        from batonflow.runs r, ${runKeyRows(runs)}
       where r.tenant = k.tenant and r.run_id = k.run_id and r.status = ${from} ${db.onShard('r', runs)}
         for update of r skip locked)
    update batonflow.runs r
       set status = 'running', error = null, revision = r.revision + 1, ready_at = least(r.ready_at, batonflow.now())
      from free
     where r.tenant = free.tenant and r.run_id = free.run_id ${db.onShard('r', runs)}`);
}
