import { BatonflowError } from '../core/errors.ts';
import { sql } from '../database/sql.ts';
import type { Queryable } from '../database/types.ts';

/** Names the open run of a workflow that has this business key. */
export interface KeyAddress {
  workflow: string;
  key: string;
}

export interface KeyHolder {
  runId: string;
  open: boolean;
  /** It has already recorded the signal that is being sent. */
  hasSignal: boolean;
}

/** The run that a signal by key is for: one that has had it already, or else the open one, or else the latest. */
export async function findByKey(
  db: Queryable,
  tenant: string,
  { workflow, key }: KeyAddress,
  signal: { dedupKey?: string; branch?: string } = {},
): Promise<KeyHolder | undefined> {
  const [holder] = await db.query<KeyHolder>(sql`
    select r.run_id as "runId", r.ended_at is null as open, s.run_id is not null as "hasSignal"
      from batonflow.runs r
      left join batonflow.signal_keys s
        on s.tenant = r.tenant and s.run_id = r.run_id
       and s.branch = ${signal.branch ?? ''} and s.dedup_key = ${signal.dedupKey ?? ''}
     where r.tenant = ${tenant} and r.workflow_id = ${workflow} and r.key = ${key}
     order by "hasSignal" desc, open desc, r.created_at desc
     limit 1`);
  return holder;
}

export function keyNotFound({ workflow, key }: KeyAddress): BatonflowError {
  return new BatonflowError(
    'run_not_found',
    `Workflow "${workflow}" has no run with the key ${JSON.stringify(key)}.`,
  );
}

export function keyInUse({ workflow, key }: KeyAddress): BatonflowError {
  return new BatonflowError(
    'key_in_use',
    `Workflow "${workflow}" already has an open run with the key ${JSON.stringify(key)}.`,
  );
}
