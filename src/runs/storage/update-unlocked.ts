import { type Queryable, type Sql, sql } from '../../database/sql.ts';
import { type RunKey, runKeyRows } from '../run.ts';

/** Updates those of the runs that meet the condition and are not locked, and returns their keys and `columns`. */
export function updateUnlocked<Row>(
  db: Queryable,
  runs: readonly RunKey[],
  condition: Sql,
  assignments: Sql,
  columns: Sql = sql`r.status`,
): Promise<Row[]> {
  const free = sql`free as materialized (
      select r.tenant, r.run_id
        from batonflow.runs r, ${runKeyRows(runs)}
       where r.tenant = k.tenant and r.run_id = k.run_id ${db.onShard('r', runs)}
         -- "is true" keeps the planner on the primary key: the queue's own indexes may hold a long backlog.
         and (${condition}) is true
         for update of r skip locked)`;
  const update = sql`update batonflow.runs r set ${assignments}
      from free
     where r.tenant = free.tenant and r.run_id = free.run_id ${db.onShard('r', runs)}`;
  const wanted = sql`r.tenant, r.run_id as "runId", ${columns}`;
  // Citus allows only immutable functions in a returning clause, and the columns may read the clock.
  return db.query<Row>(
    db.sharded
      ? sql`with ${free}, updated as (${update} returning r.*) select ${wanted} from updated r`
      : sql`with ${free} ${update} returning ${wanted}`,
  );
}
