import { z } from 'zod';
import { BatonflowError } from '../../core/errors.ts';
import {
  oneOrMany,
  type Page,
  type PageOptions,
  pageFields,
  readCursor,
  toCursor,
} from '../../core/paging.ts';
import { instantTextSchema, isInstantText, resolveDeadline } from '../../core/time.ts';
import { check, idSchema } from '../../core/validation.ts';
import { readPage } from '../../database/pages.ts';
import { join, type Sql, sql } from '../../database/sql.ts';
import type { RequestLimits } from '../../forms/present/request-limits.ts';
import type { FormVersion } from '../../forms/registry/definition.ts';
import { candidatesOf, countUpTo } from '../listing/find.ts';
import { type ParsedConditions, selectionOf } from '../listing/selection.ts';
import { redactEntry } from '../present.ts';
import { visibleTo } from '../rules/access-sql.ts';
import { withSharedMatches } from '../shared/search.ts';
import { type HistoryRow, historyColumns, toHistoryEntry } from '../storage/history.ts';
import { loadContent, readTaskFor, type TaskReader } from '../storage/read.ts';
import {
  type HistoryAction,
  historyActions,
  type TaskHistoryEntry,
  type TaskSummary,
  taskStatuses,
} from '../task.ts';

export interface AuditConditions {
  taskId?: string;
  runId?: string;
  taskType?: string | readonly string[];
  /** The person who acted, or for whom someone did. */
  userId?: string;
  action?: HistoryAction | readonly HistoryAction[];
  /** A `Date`, or ISO text with its offset. `from` is included and `until` is not. */
  from?: Date | string;
  until?: Date | string;
}

const instantSchema = z.custom<Date | string>(
  (given) => given instanceof Date || (typeof given === 'string' && isInstantText(given)),
  'must be an instant, such as "2030-01-31T17:00:00Z"',
);

export const auditFilterFields = {
  taskId: z.string().optional(),
  runId: z.guid().optional(),
  taskType: oneOrMany(idSchema).optional(),
  userId: idSchema.optional(),
  action: oneOrMany(z.enum(historyActions)).optional(),
  from: instantSchema.optional(),
  until: instantSchema.optional(),
};

/** The entries `h`, with their tasks `t`, that a caller asks for and may see. */
interface TrailSelection {
  /** On the entry's time alone. */
  period: Sql;
  condition: Sql;
  /** The only tasks whose entries can meet it, where they are known to be few. */
  taskIds: string[] | undefined;
}

/** Throws if `taskId` is not a task that the caller may see. */
export async function selectTrail(
  reader: TaskReader,
  filter: z.output<z.ZodObject<typeof auditFilterFields>>,
): Promise<TrailSelection> {
  const { db, caller } = reader;
  const { taskId, runId, taskType, userId, action } = filter;
  const [from, until] = (['from', 'until'] as const).map(
    (name) => filter[name] && new Date(resolveDeadline(filter[name], 0, `The filter ${name}`)),
  );
  if (from && until && from > until)
    throw new BatonflowError('invalid_argument', 'The filter until is earlier than from.');
  if (taskId !== undefined) await readTaskFor({ db, caller }, taskId, 'view');
  const { shared } = await withSharedMatches(db, caller.tenant, { runId });
  const conditions = [
    sql`h.tenant = ${caller.tenant} and t.tenant = ${caller.tenant}`,
    visibleTo(caller),
    taskId !== undefined && sql`h.task_id = ${taskId}`,
    runId !== undefined && sql`(t.execution_id = ${runId} or t.task_id = any(${shared.runId}::uuid[]))`,
    taskType && sql`t.task_type = any(${taskType}::text[])`,
    userId !== undefined && sql`${userId} in (h.user_id, h.actor::json ->> 'onBehalfOf')`,
    action && sql`h.action = any(${action}::text[])`,
  ];
  const period = [
    sql`true`,
    !!from && sql`h."timestamp" >= ${from.toISOString()}::timestamptz`,
    !!until && sql`h."timestamp" < ${until.toISOString()}::timestamptz`,
  ];
  return {
    period: join(period, ' and '),
    condition: join(conditions, ' and '),
    taskIds: taskId === undefined ? await fewVisible(reader, { runId, taskType, shared }) : [taskId],
  };
}

type AboutTask = Pick<TaskSummary, 'taskId' | 'runId' | 'workflow' | 'taskType' | 'title'>;

export interface TrailEntry extends TaskHistoryEntry, AboutTask {}

type TrailPosition = [at: string, taskId: string, historyId: number];

interface TrailQuery extends TrailSelection {
  order: 'oldest' | 'newest';
  after?: TrailPosition;
  limit: number;
}

/** `next` is where the next page starts, and undefined on the last. */
type TrailPage = { entries: TrailEntry[]; next: TrailPosition | undefined };

type Row = HistoryRow &
  AboutTask &
  FormVersion & { storedContext: string | null; requestLimits: RequestLimits[] | null; quorum: number };

const maxScanned = 5000;

/** History across tasks, as the caller may read it. It stops short of `limit` where entries are large, or matches far apart. */
export async function readTrail(
  reader: TaskReader,
  { period, condition, taskIds, order, after, limit }: TrailQuery,
): Promise<TrailPage> {
  const { db, forms, caller } = reader;
  const [direction, beyond, upTo] =
    order === 'newest' ? [sql`desc`, sql`<`, sql`>=`] : [sql`asc`, sql`>`, sql`<=`];
  const inOrder = sql`order by at ${direction}, "taskId" ${direction}, "historyId" ${direction}`;
  const isPlaced = (operator: Sql, position: TrailPosition | undefined): Sql =>
    position
      ? sql`(h."timestamp", h.task_id, h.history_id) ${operator} (${position[0]}::timestamptz, ${position[1]}::uuid, ${position[2]}::int)`
      : sql`true`;
  const following = sql`h.tenant = ${caller.tenant} and ${period} and ${isPlaced(beyond, after)}`;
  const [end] = taskIds
    ? []
    : await db.query<Placed>(sql`
        select h."timestamp" as at, h.task_id as "taskId", h.history_id as "historyId"
          from batonflow.workflow_task_history h where ${following} ${inOrder} offset ${maxScanned} limit 1`);
  // The offsets force index lookups. The planner might otherwise read all history, or all tasks.
  const taskWith = (taskId: Sql): Sql => sql`
    lateral (select * from batonflow.workflow_tasks t where t.tenant = ${caller.tenant} and t.task_id = ${taskId} offset 0) t`;
  const source = taskIds
    ? sql`unnest(${taskIds}::uuid[]) as few(task_id), ${taskWith(sql`few.task_id`)},
          lateral (select * from batonflow.workflow_task_history h
                    where h.tenant = ${caller.tenant} and h.task_id = t.task_id offset 0) h`
    : sql`batonflow.workflow_task_history h, ${taskWith(sql`h.task_id`)}`;
  const { rows, hasMore } = await readPage<Row>(db, {
    rows: sql`
      select ${historyColumns}, h.task_id as "taskId", t.execution_id as "runId", t.workflow_id as workflow,
             t.task_type as "taskType", t.title, t.form_type as "formType", t.form_id as "formId",
             t.form_version as "formVersion", t.quorum, t.request_limits::json as "requestLimits",
             case when h.details is not null then t.context_data end as "storedContext",
             octet_length(t.title) + coalesce(octet_length(h.details) + octet_length(t.context_data), 0) as bytes
        from ${source}
       where ${condition} and ${following} and ${isPlaced(upTo, end && positionOf(end))}`,
    order: inOrder,
    limit,
  });
  const entries: TrailEntry[] = [];
  for (const row of rows) {
    const { taskId, runId, workflow, taskType, title, storedContext } = row;
    let entry = toHistoryEntry(db, row);
    if (storedContext !== null) {
      const content = await loadContent(db, forms, { ...row, tenant: caller.tenant, storedContext });
      entry = await redactEntry(reader, entry, { ...content, quorum: row.quorum });
    }
    entries.push({ taskId, runId, workflow, taskType, title, ...entry });
  }
  if (end && !hasMore) db.fallbacks.count('list_cut_short');
  const last = hasMore ? rows.at(-1) : end;
  return { entries, next: last && positionOf(last) };
}

type Placed = Pick<Row, 'at' | 'taskId' | 'historyId'>;

function positionOf({ at, taskId, historyId }: Placed): TrailPosition {
  return [new Date(at).toISOString(), taskId, historyId];
}

export interface ActivityFilter extends AuditConditions, PageOptions {}

export type ActivityEntry = Omit<TrailEntry, 'runId'>;

const filterSchema = z.strictObject({ ...pageFields, ...auditFilterFields });
const positionSchema = z.tuple([instantTextSchema, z.guid(), z.int32()]);
const maxFewTasks = 1000;

export async function listActivity(reader: TaskReader, given: ActivityFilter): Promise<Page<ActivityEntry>> {
  const { limit, cursor, ...filter } = check(filterSchema, given, 'invalid_argument', 'The filter');
  const after = readCursor(cursor, positionSchema);
  const selected = await selectTrail(reader, filter);
  const { entries, next } = await readTrail(reader, { ...selected, order: 'newest', after, limit });
  return {
    items: entries.map(({ runId: _, ...entry }) => entry),
    nextCursor: next ? toCursor(next) : null,
  };
}

/** The tasks that the caller may see, unless they are many. */
async function fewVisible(
  { db, caller }: TaskReader,
  filter: Pick<ParsedConditions, 'runId' | 'taskType' | 'shared'>,
): Promise<string[] | undefined> {
  const visible = selectionOf(caller, { view: 'all', status: [...taskStatuses], ...filter });
  const { found } = await countUpTo(db, visible, maxFewTasks + 1);
  if (found > maxFewTasks) return undefined;
  const rows = await db.query<{ taskId: string }>(
    sql`select t.task_id as "taskId" from ${candidatesOf(db, visible)} t where ${visible.condition}`,
  );
  return rows.map(({ taskId }) => taskId);
}
