import { limits } from '../../core/limits.ts';
import { type Sql, sql } from '../../database/sql.ts';
import type { Insight, InsightFigures, InsightOptions } from './insight.ts';
import type { InsightRange } from './range.ts';

/** A bucket's `backlog` is its growth within the bucket. Bucket 0 holds what came before the range. */
export interface InsightRow extends Pick<Insight, 'total' | 'byTaskType' | 'byPerson'> {
  buckets: (InsightFigures & { position: number })[];
}

const instant = (ms: number): Sql => sql`${new Date(ms).toISOString()}::timestamptz`;

/** One statement, so that all the figures come from one snapshot. */
export function insightStatement(
  tenant: string,
  range: InsightRange,
  { taskType, userId }: InsightOptions,
): Sql {
  const ofType = taskType === undefined ? sql`true` : sql`task_type = ${taskType}`;
  const ofPerson = userId === undefined ? sql`person is null` : sql`person = ${userId}`;
  const starts = range.edges.map(({ from }) => new Date(from).toISOString());
  const figures = figuresSince(instant(range.from));
  const busiest = (key: Sql): Sql =>
    sql`order by completed desc, backlog desc, ${key} limit ${limits.maxPageSize}`;
  return sql`
    with tasks as materialized (${tasksIn(tenant, range)}),
    shares as materialized (${sharesIn(tenant)}),
    events as not materialized (${eventsIn(range)})
    select (select row_to_json(f) from (select ${figures} from events where ${ofType} and ${ofPerson}) f) as total,
           (select coalesce(json_agg(f), '[]') from (
              select width_bucket(at, ${starts}::timestamptz[]) as position, ${figures}
                from events where ${ofType} and ${ofPerson} group by 1) f) as buckets,
           (select coalesce(json_agg(f), '[]') from (
              select task_type as "taskType", names.name, ${figures}
                from events
                join (select distinct on (task_type) task_type, type_name as name
                        from tasks order by task_type, created_at desc) names using (task_type)
               where ${ofPerson} group by 1, 2 ${busiest(sql`1`)}) f) as "byTaskType",
           (select coalesce(json_agg(f), '[]') from (
              select person as "userId", ${figures}
                from events where ${ofType} and person is not null group by 1 ${busiest(sql`1`)}) f) as "byPerson"`;
}

/** The tasks that were open at some time in the range. A closed task's last change is its closing. */
function tasksIn(tenant: string, { from, until }: InsightRange): Sql {
  const rest = sql`
    t.task_id, t.task_type, t.type_name, t.status, t.created_at, t.due_date, t.quorum, t.completed_by, t.voters,
    t.excluded_users, t.claimed_by, t.assigned_users, t.delegates, t.delegators
    from batonflow.workflow_tasks t where t.tenant = ${tenant} and t.created_at < ${instant(until)}`;
  return sql`
    select null::timestamptz as closed_at, ${rest} and t.status in ('pending', 'claimed')
    union all
    select coalesce(t.completed_at, least(t.updated_at, case when t.status = 'expired' then t.expires_at end)), ${rest}
       and t.status not in ('pending', 'claimed') and t.updated_at >= ${instant(from)}`;
}

/**
 * Each task as a whole, with no person, and then each person's part in it. Only a quorum needs the history.
 * A task that the host has resolved was completed by no person, and must not count as a whole a second time.
 */
function sharesIn(tenant: string): Sql {
  const facts = sql`t.task_type, t.created_at, t.due_date`;
  return sql`
    select null::text as person, ${facts}, t.closed_at as ended_at, t.status as ending from tasks t
    union all
    select t.completed_by, ${facts}, t.closed_at, 'completed' from tasks t
     where t.quorum = 1 and t.status = 'completed' and t.completed_by is not null
    union all
    select vote.user_id, ${facts}, vote."timestamp", 'completed' from tasks t,
           lateral (select h.user_id, h."timestamp" from batonflow.workflow_task_history h
                     where h.tenant = ${tenant} and h.task_id = t.task_id and h.action in ('voted', 'completed')
                    offset 0) vote
     where t.quorum > 1 and vote.user_id is not null
    union all
    select awaited, ${facts}, t.closed_at, nullif(t.status, 'completed') from tasks t,
           lateral (select distinct unnest(case when t.claimed_by is null then t.assigned_users || t.delegates
                                                else array[t.claimed_by] end) as awaited) named
     where awaited <> all(t.voters || t.excluded_users)
       and (awaited = t.claimed_by or awaited = any(t.delegates) or awaited <> all(t.delegators))`;
}

/** Up to three events for each row of `shares`: it was created, it ended, and it met or missed its due date. */
function eventsIn({ until, now }: InsightRange): Sql {
  const isOverdue = sql`s.due_date <= coalesce(s.ended_at, ${instant(now)})`;
  return sql`
    select s.person, s.task_type, s.created_at, e.kind, e.at from shares s,
           lateral (values
             ('created', s.created_at),
             (case when s.ending = 'completed' then 'completed' else 'dropped' end, s.ended_at),
             (case when ${isOverdue} or s.ending = 'expired' then 'missed' else 'on time' end,
              case when ${isOverdue} then greatest(s.due_date, s.created_at)
                   when s.due_date is not null and s.ending in ('completed', 'expired') then s.ended_at end)
           ) e (kind, at)
     where e.at < ${instant(until)}`;
}

function figuresSince(from: Sql): Sql {
  const only = (kind: Sql): Sql => sql`filter (where ${kind} and at >= ${from})`;
  const took = sql`within group (order by (extract(epoch from at - created_at) * 1000)::float8)
    ${only(sql`kind = 'completed'`)}`;
  const onTime = sql`count(*) ${only(sql`kind = 'on time'`)}`;
  return sql`
    count(*) ${only(sql`kind = 'created'`)} as created,
    count(*) ${only(sql`kind = 'completed'`)} as completed,
    count(*) filter (where kind = 'created') - count(*) filter (where kind in ('completed', 'dropped')) as backlog,
    round(percentile_cont(0.5) ${took}) as "medianMs",
    round(percentile_cont(0.9) ${took}) as "p90Ms",
    ${onTime} as "onTime",
    count(*) ${only(sql`kind = 'missed'`)} as missed,
    (${onTime})::float8 / nullif(count(*) ${only(sql`kind in ('on time', 'missed')`)}, 0) as compliance`;
}
