import { z } from 'zod';
import type { Caller } from '../core/identity.ts';
import {
  oneOrMany,
  type Page,
  type PageOptions,
  pageFields,
  readCursor,
  readPageOptions,
  toPage,
} from '../core/paging.ts';
import { check, idSchema, isUuid } from '../core/validation.ts';
import { decode, type Encoded } from '../database/codec.ts';
import { join, nothing, type Sql, sql, timestamp, toDate } from '../database/sql.ts';
import type { Queryable } from '../database/types.ts';
import type { FormRegistry, FormVersion } from '../forms/registry.ts';
import { allowedActions, refusalOf, visibleTo } from './access.ts';
import {
  priorities,
  type Task,
  type TaskAction,
  type TaskHistoryEntry,
  type TaskStatus,
  type TaskSummary,
  taskNotFound,
  taskStatuses,
} from './task.ts';

type Times = 'dueDate' | 'createdAt' | 'claimedAt' | 'completedAt';

export type TaskRow = Omit<TaskSummary, Times | 'actions'> &
  Record<Times, number | null> &
  FormVersion & { tenant: string; revision: number };

const columns = sql`t.tenant, t.task_id as "taskId", t.execution_id as "runId", t.task_type as "taskType", t.title,
  t.description, t.status, t.priority, t.due_date as "dueDate", t.created_at as "createdAt", t.created_by as "createdBy",
  json_build_object('roles', t.assigned_roles, 'users', t.assigned_users) as assignment,
  t.claimed_at as "claimedAt", t.claimed_by as "claimedBy", t.completed_at as "completedAt",
  t.completed_by as "completedBy", t.form_id as "formId", t.form_version as "formVersion", t.revision`;

/** The only way to a single task: it throws unless the caller may take `action` on it. */
export async function readTaskFor<More = unknown>(
  db: Queryable,
  caller: Caller,
  taskId: unknown,
  action: TaskAction | 'view',
  moreColumns: Sql = nothing,
): Promise<TaskRow & More> {
  if (!isUuid(taskId)) throw taskNotFound(taskId);
  const [task] = await db.query<TaskRow & More>(sql`
    select ${columns} ${moreColumns}
      from batonflow.workflow_tasks t
     where t.tenant = ${caller.tenant} and t.task_id = ${taskId}`);
  if (!task) throw taskNotFound(taskId);
  const refusal = refusalOf(caller, task, action);
  if (refusal) throw refusal();
  return task;
}

export async function getTask(
  db: Queryable,
  forms: FormRegistry,
  caller: Caller,
  taskId: string,
): Promise<Task> {
  const payloads = sql`, t.context_data as context, t.response_data as response`;
  const task = await readTaskFor<{ context: Encoded; response: Encoded | null }>(
    db,
    caller,
    taskId,
    'view',
    payloads,
  );
  return {
    ...toSummary(caller, task),
    contextData: decode(task.context),
    form: (await forms.load(db, task)).form,
    responseData: task.response && decode(task.response),
  };
}

export interface TaskFilter extends PageOptions {
  /** The open ones unless set. */
  status?: TaskStatus | TaskStatus[];
  runId?: string;
  taskType?: string;
  /** `mine` leaves out what others have claimed. `all` is every task that the caller may see. */
  view?: 'mine' | 'all';
}

const filterSchema = z.strictObject({
  ...pageFields,
  status: oneOrMany(z.enum(taskStatuses)).optional(),
  runId: z.guid().optional(),
  taskType: idSchema.optional(),
  view: z.enum(['mine', 'all']).default('mine'),
});

const cursorSchema = z.tuple([z.int32(), z.coerce.date(), z.guid()]);

/** The most urgent first, and among equals the oldest. */
export async function listTasks(
  db: Queryable,
  caller: Caller,
  given: TaskFilter,
): Promise<Page<TaskSummary>> {
  const { status, runId, taskType, view, limit, cursor } = check(
    filterSchema,
    given,
    'invalid_argument',
    'The filter',
  );
  const after = readCursor(cursor, cursorSchema);
  const conditions = [
    sql`t.tenant = ${caller.tenant}`,
    visibleTo(caller, view),
    status ? sql`t.status = any(${status}::text[])` : sql`t.status in ('pending', 'claimed')`,
    runId !== undefined && sql`t.execution_id = ${runId}`,
    taskType !== undefined && sql`t.task_type = ${taskType}`,
    after &&
      sql`(t.priority_rank, t.created_at, t.task_id) > (${after[0]}, ${timestamp(after[1])}, ${after[2]}::uuid)`,
  ];
  const rows = await db.query<TaskRow>(sql`
    select ${columns}
      from batonflow.workflow_tasks t
     where ${join(conditions, ' and ')}
     order by t.priority_rank, t.created_at, t.task_id
     limit ${limit + 1}`);
  const tasks = rows.map((row) => toSummary(caller, row));
  return toPage(tasks, limit, (task) => [priorities.indexOf(task.priority) + 1, task.createdAt, task.taskId]);
}

/** The oldest first. */
export async function listTaskHistory(
  db: Queryable,
  caller: Caller,
  taskId: string,
  options: PageOptions,
): Promise<Page<TaskHistoryEntry>> {
  const { limit, cursor } = readPageOptions(options);
  await readTaskFor(db, caller, taskId, 'view');
  type Row = Omit<TaskHistoryEntry, 'at' | 'details'> & { id: number; at: number; details: Encoded | null };
  const rows = await db.query<Row>(sql`
    select history_id as id, action, from_status as "fromStatus", to_status as "toStatus", user_id as "userId",
           "timestamp" as at, details
      from batonflow.workflow_task_history
     where tenant = ${caller.tenant} and task_id = ${taskId} and history_id > ${readCursor(cursor, z.int32()) ?? 0}
     order by history_id
     limit ${limit + 1}`);
  const { items, nextCursor } = toPage(rows, limit, ({ id }) => id);
  return {
    items: items.map(({ id, at, details, ...entry }) => ({
      ...entry,
      at: new Date(at),
      details: details ? decode(details) : {},
    })),
    nextCursor,
  };
}

function toSummary(caller: Caller, task: TaskRow): TaskSummary {
  const { taskId, runId, taskType, title, description, status, priority, assignment } = task;
  return {
    ...{ taskId, runId, taskType, title, description, status, priority, assignment },
    dueDate: toDate(task.dueDate),
    createdAt: toDate(task.createdAt) as Date,
    createdBy: task.createdBy,
    claimedAt: toDate(task.claimedAt),
    claimedBy: task.claimedBy,
    completedAt: toDate(task.completedAt),
    completedBy: task.completedBy,
    actions: allowedActions(caller, task),
  };
}
