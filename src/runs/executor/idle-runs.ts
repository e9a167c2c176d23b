import { nothing, type Queryable, sql } from '../../database/sql.ts';
import type { RunKey, Waiting } from '../run.ts';
import { latestCommands } from '../storage/commands.ts';
import type { ChunkRow } from '../storage/history.ts';
import { readRuns } from '../storage/runs-table.ts';
import { canServe } from '../workers.ts';
import { maxBatchedBytes, type StoredRun, storedRunColumns } from './claim.ts';

export interface IdleRun extends StoredRun {
  waits: Waiting<number>[] | null;
  /** Left out on Citus, where it takes a statement of its own. */
  history?: ChunkRow[] | null;
}

const historyAndCommands = sql`, ${latestCommands} as "latestCommands",
  (select json_agg(h order by h.first)
     from (select h.tenant, h.run_id as "runId", h.first_position as first, round(extract(epoch from h.at) * 1000) as at, h.events
             from batonflow.history h
            where h.tenant = r.tenant and h.run_id = r.run_id and h.first_position >= r.history_start) h) as history`;

/** The runs that have nothing to do and are quick to replay, with what that takes. It locks nothing. */
export function readIdleRuns(
  db: Queryable,
  runs: readonly RunKey[],
  capabilities: readonly string[],
): Promise<Map<string, IdleRun>> {
  return readRuns(
    db,
    runs,
    sql`${storedRunColumns()}, r.waiting_for::json as waits ${db.sharded ? nothing : historyAndCommands}`,
    sql`and (r.status = 'running' and r.ready_at is null and not r.closing and r.claimed_by is null
             and r.history_bytes <= ${maxBatchedBytes} and ${canServe(capabilities)}) is true`,
  );
}
