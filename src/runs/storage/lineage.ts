import { type Queryable, type Sql, sql } from '../../database/sql.ts';
import type { RunKey } from '../run.ts';

const maxAncestors = 100;

/**
 * A table `lineage` with the `run_id` of the run and of its ancestors, and each one's `distance` from it.
 * A child that is not stored yet needs its `parentRunId`.
 */
export function lineageOf(db: Queryable, run: RunKey & { parentRunId?: string }): Sql {
  return sql`(
    with recursive line(run_id, distance) as (
      select ${run.runId}::uuid, 0
      union all
      select parent.run_id, line.distance + 1
        from line, lateral (select r.parent_run_id as run_id from batonflow.runs r
                             where r.tenant = ${run.tenant} and r.run_id = line.run_id ${db.onShard('r', [run])}
                             union select ${run.parentRunId}::uuid where line.distance = 0) parent
       where parent.run_id is not null and line.distance < ${maxAncestors})
    select * from line) lineage`;
}
