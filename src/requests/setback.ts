import { type Queryable, type Sql, sql } from '../database/sql.ts';

const maxDescendants = 1000;

/** Whether the run has completed without the answer that it had asked for, as when a timer won a race. */
function hasLapsed(run: Sql, onShard: Sql): Sql {
  return sql`(${run}.status = 'completed' and ${run}.outcome is null and exists (
    select from batonflow.workflow_tasks t
     where t.tenant = ${run}.tenant and t.execution_id = ${run}.run_id and t.round = ${run}.round ${onShard}
       and (t.is_deciding and t.status = 'canceled') is true offset 0))`;
}

/**
 * `rejected` or `expired` if the request `r` did not get a yes that it needed, although its run's own outcome does not
 * say so. Otherwise null. A descendant counts if it is of the present round, and no approver of the request itself has
 * said yes since it ended. The limit is hidden from the planner, whose high estimate would have a page compiled.
 */
export function setbackColumn(db: Queryable, tenant: string): Sql {
  const onShard = (alias: string): Sql => db.onShard(alias, [{ tenant }]);
  return sql`(case
  when r.outcome not in ('approved', 'completed') then null
  else coalesce(
    (with recursive family(run_id) as (
       select c.run_id from batonflow.runs c
        where c.tenant = r.tenant and c.parent_run_id = r.run_id ${onShard('c')}
          and c.created_at >= coalesce((select n.created_at from batonflow.run_rounds n
                                         where n.tenant = r.tenant and n.run_id = r.run_id and n.round = r.round
                                               ${onShard('n')}), r.created_at)
       union all
       select c.run_id from family, lateral (select c.run_id from batonflow.runs c
                                              where c.tenant = r.tenant and c.parent_run_id = family.run_id
                                                    ${onShard('c')} offset 0) c)
     select case when bool_or(d.outcome = 'rejected') then 'rejected' when count(*) > 0 then 'expired' end
       from (select run_id from family limit (select ${maxDescendants}::bigint)) f,
            lateral (select * from batonflow.runs d where d.tenant = r.tenant and d.run_id = f.run_id ${onShard('d')} offset 0) d
      where (d.outcome in ('rejected', 'expired') or ${hasLapsed(sql`d`, onShard('t'))})
        and not exists (select from batonflow.workflow_tasks t
                         where t.tenant = r.tenant and t.execution_id = r.run_id ${onShard('t')}
                           and (t.is_deciding and t.outcome = 'approved' and t.completed_at > d.ended_at) is true offset 0)),
    case when ${hasLapsed(sql`r`, onShard('t'))} then 'expired' end) end)`;
}
