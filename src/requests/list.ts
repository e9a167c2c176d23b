import { z } from 'zod';
import { groupBy } from '../core/collections.ts';
import { oneOrMany, type Page, type PageOptions, pageFields, readCursor, toCursor } from '../core/paging.ts';
import { instantTextSchema } from '../core/time.ts';
import { check, idSchema, textSchema } from '../core/validation.ts';
import { join, type Queryable, type Sql, sql, toDate } from '../database/sql.ts';
import { queuedColumn } from '../runs/concurrency/place.ts';
import { outcomeColumn } from '../runs/outcome.ts';
import { restartColumns } from '../runs/storage/carried-steps.ts';
import { ranges } from '../runs/views/ranges.ts';
import { amongRuns, findNewest, inRange } from '../runs/views/scan.ts';
import { hasWords } from '../runs/views/search.ts';
import { workflowTitle } from '../runs/views/workflow-title.ts';
import { isOpenTask } from '../tasks/rules/access-sql.ts';
import { readTasks } from '../tasks/storage/read.ts';
import { type RequestStatus, type RequestSummary, requestStatuses } from './request.ts';
import { setbackColumn } from './setback.ts';
import { toCurrentStage } from './stages.ts';

export interface RequestFilter extends PageOptions {
  status?: RequestStatus | readonly RequestStatus[];
  /** Whether its run has yet to end. */
  open?: boolean;
  workflow?: string;
  /** Words that must all occur in the title, the key, the attributes or the workflow's id or title, in any case. */
  search?: string;
}

export interface Requester {
  tenant: string;
  userId: string;
}

export interface RequestRow extends Omit<RequestSummary, 'current' | 'createdAt' | 'updatedAt' | 'endedAt'> {
  createdAt: number;
  updatedAt: number;
  endedAt: number | null;
}

const maxSearchLength = 200;
const maxCurrent = 10;
const maxAsked = 200;

export const requestFilterSchema = z.strictObject({
  ...pageFields,
  status: oneOrMany(z.enum(requestStatuses)).optional(),
  open: z.boolean().optional(),
  workflow: idSchema.optional(),
  search: textSchema.max(maxSearchLength).trim().optional(),
});

const cursorSchema = z.tuple([instantTextSchema, z.guid()]);

/** The offset keeps it a probe of the index by run. */
function hasOpenTask(db: Queryable, tenant: string, condition: Sql): Sql {
  return sql`exists (select from batonflow.workflow_tasks t
                      where t.tenant = r.tenant and t.execution_id = r.run_id and (${isOpenTask} and ${condition}) is true
                            ${db.onShard('t', [{ tenant }])} offset 0)`;
}

/** The `RequestStatus` of the run `r`. A workflow that throws after a "no" was still told no. */
function statusColumn(db: Queryable, tenant: string): Sql {
  const outcome = outcomeColumn(db, tenant);
  const setback = setbackColumn(db, tenant);
  return sql`(case
  when r.outcome = 'withdrawn' then 'withdrawn'
  when r.status in ('canceled', 'terminated') or (r.cancellation is not null and r.ended_at is null) then 'canceled'
  when r.status = 'completed' then coalesce(${setback}, r.outcome, 'completed')
  when r.status = 'failed' then case when r.outcome in ('rejected', 'expired', 'canceled') then r.outcome else 'failed' end
  when ${hasOpenTask(db, tenant, sql`t.awaits_reply`)} then 'needs_reply'
  when r.status = 'stalled' or ${hasOpenTask(db, tenant, sql`t.attention is not null`)} then 'needs_attention'
  when ${outcome} = 'approved' then coalesce(${setback}, 'approved')
  else coalesce(nullif(${outcome}, 'completed'),
                case when ${hasOpenTask(db, tenant, sql`true`)} then 'waiting' else 'in_progress' end) end)`;
}

/** Selects a `RequestRow` from the run `r`, but for its id. */
export function requestColumns(db: Queryable, tenant: string): Sql {
  return sql`r.workflow_id as workflow, ${workflowTitle(db, tenant)} as "workflowTitle", r.title, r.key,
  ${restartColumns},
  ${statusColumn(db, tenant)} as status, r.status as "runStatus", ${outcomeColumn(db, tenant)} as outcome, r.state, r.round, ${queuedColumn} as queued,
  (r.outcome = 'approved' and (r.status in ('failed', 'canceled', 'terminated') or r.cancellation is not null)) is true
    as "isUnfinished",
  r.created_at as "createdAt", r.updated_at as "updatedAt", r.ended_at as "endedAt"`;
}

/** The newest first. It reads only the person's own runs, and a page may be short if it had to pass thousands of them. */
export async function listRequests(
  db: Queryable,
  { tenant, userId }: Requester,
  given: RequestFilter,
): Promise<Page<RequestSummary>> {
  const filter = check(requestFilterSchema, given, 'invalid_argument', 'The filter');
  const { limit, cursor, status, open, workflow, search } = filter;
  const after = readCursor(cursor, cursorSchema);
  // A run that was started on someone's behalf becomes their request when they are asked about it.
  const asked = await db.query<{ runId: string }>(sql`
    select execution_id as "runId" from batonflow.workflow_tasks
     where tenant = ${tenant} and created_by = ${userId} and sent_back is not null
     order by task_id desc limit ${maxAsked}`);
  const askedIds = [...new Set(asked.map(({ runId }) => runId))];
  const hasWord = (word: string): Sql =>
    sql`(${hasWords(word)} or strpos(lower(${workflowTitle(db, tenant)}), lower(${word})) > 0)`;
  const conditions = [
    sql`true`,
    workflow !== undefined && sql`r.workflow_id = ${workflow}`,
    open !== undefined && sql`(r.ended_at is null) = ${open}`,
    ...(search ? search.split(/\s+/).map(hasWord) : []),
    status && sql`${statusColumn(db, tenant)} = any(${status}::text[])`,
  ];
  const { rows, stoppedAt } = await findNewest<RequestRow>(
    { db, tenant, condition: join(conditions, ' and ') },
    [(scan) => [inRange(scan, ranges.startedBy(userId)), amongRuns(scan, askedIds)]],
    { columns: sql`r.run_id as "runId", ${requestColumns(db, tenant)}`, after, limit },
  );
  return { items: await toSummaries(db, tenant, rows), nextCursor: stoppedAt ? toCursor(stoppedAt) : null };
}

export async function toSummaries(
  db: Queryable,
  tenant: string,
  rows: readonly RequestRow[],
): Promise<RequestSummary[]> {
  const openIds = rows.filter(({ endedAt }) => endedAt === null).map(({ runId }) => runId);
  const firstOpen = sql`t.task_id = any(array(
    select o.task_id from unnest(${openIds}::uuid[]) as k(run_id),
           lateral (select t.task_id from batonflow.workflow_tasks t
                     where t.tenant = ${tenant} and t.execution_id = k.run_id and (${isOpenTask}) is true
                     order by t.awaits_reply is not true, t.attention is null, t.created_at, t.task_id
                     limit ${maxCurrent}) o))
    order by t.task_id`;
  const tasks = groupBy(
    openIds.length > 0 ? await readTasks(db, tenant, firstOpen) : [],
    ({ runId }) => runId,
  );
  return rows.map(({ createdAt, updatedAt, endedAt, ...row }) => ({
    ...row,
    current: tasks.get(row.runId)?.map(toCurrentStage) ?? [],
    createdAt: new Date(createdAt),
    updatedAt: new Date(updatedAt),
    endedAt: toDate(endedAt),
  }));
}
