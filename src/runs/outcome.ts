import { type Queryable, type Sql, sql } from '../database/sql.ts';

export const runOutcomes = ['approved', 'rejected', 'completed', 'expired', 'canceled', 'withdrawn'] as const;

/** How a run's last approval or deciding task ended. `completed` is a choice that is neither a yes nor a no. */
export type RunOutcome = (typeof runOutcomes)[number];

/** Whether the run `r` has an approval or a deciding task of its own that is still open. */
export function isUndecided(db: Queryable, tenant: string): Sql {
  return sql`(
  exists (select from batonflow.approvals a
           where a.tenant = r.tenant and a.run_id = r.run_id and a.outcome is null ${db.onShard('a', [{ tenant }])} offset 0)
  or exists (select from batonflow.workflow_tasks t
              where t.tenant = r.tenant and t.execution_id = r.run_id and t.is_deciding ${db.onShard('t', [{ tenant }])}
                and (t.status in ('pending', 'claimed')) is true offset 0))`;
}

/** The outcome of the run `r` as callers see it. A yes counts only while nothing has gone wrong or is still to be decided. */
export function outcomeColumn(db: Queryable, tenant: string): Sql {
  return sql`(case
  when r.outcome is distinct from 'approved' or r.status = 'completed' then r.outcome
  when r.status = 'running' and not r.closing and not ${isUndecided(db, tenant)} then r.outcome end)`;
}
