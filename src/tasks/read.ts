import type { Caller } from '../core/identity.ts';
import { isUuid } from '../core/validation.ts';
import { decode, type Encoded } from '../database/codec.ts';
import { nothing, type Sql, sql, toDate } from '../database/sql.ts';
import type { Queryable } from '../database/types.ts';
import type { FormRegistry, FormVersion } from '../forms/registry.ts';
import { allowedActions, refusalOf } from './access.ts';
import { type Task, type TaskAction, type TaskSummary, taskNotFound } from './task.ts';

type Times = 'dueDate' | 'createdAt' | 'updatedAt' | 'claimedAt' | 'completedAt';

export type TaskRow = Omit<TaskSummary, Times | 'actions'> &
  Record<Times, number | null> &
  FormVersion & { tenant: string; revision: number };

export const taskColumns: Sql = sql`t.tenant, t.task_id as "taskId", t.execution_id as "runId", t.task_type as "taskType", t.title,
  t.description, t.status, t.priority, t.due_date as "dueDate", t.created_at as "createdAt", t.created_by as "createdBy",
  json_build_object('roles', t.assigned_roles, 'users', t.assigned_users) as assignment,
  t.claimed_at as "claimedAt", t.claimed_by as "claimedBy", t.completed_at as "completedAt",
  t.completed_by as "completedBy", t.form_id as "formId", t.form_version as "formVersion", t.revision,
  t.updated_at as "updatedAt"`;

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
    select ${taskColumns} ${moreColumns}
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

export function toSummary(caller: Caller, task: TaskRow): TaskSummary {
  const { taskId, runId, taskType, title, description, status, priority, assignment } = task;
  return {
    taskId,
    runId,
    taskType,
    title,
    description,
    status,
    priority,
    assignment,
    dueDate: toDate(task.dueDate),
    createdAt: toDate(task.createdAt) as Date,
    updatedAt: toDate(task.updatedAt) as Date,
    createdBy: task.createdBy,
    claimedAt: toDate(task.claimedAt),
    claimedBy: task.claimedBy,
    completedAt: toDate(task.completedAt),
    completedBy: task.completedBy,
    actions: allowedActions(caller, task),
  };
}
