import { type Encoded, encodeOwn } from '../database/codec.ts';
import { rowsOf, type Sql, sql } from '../database/sql.ts';
import type { Queryable } from '../database/types.ts';
import type { FormVersion } from '../forms/registry.ts';
import { type RunKey, runKeyRows } from '../runs/run.ts';
import type { Assignment, Priority, TaskHistoryEntry, TaskKey, TaskStatus } from './task.ts';

// Each change to a task writes its history in the same statement. The caller holds the lock of the task's run.

export interface NewTask extends TaskKey, RunKey, FormVersion {
  taskType: string;
  title: string;
  description?: string;
  priority: Priority;
  dueDate?: number;
  contextData: Encoded;
  assignment: Assignment;
  createdAt: number;
  createdBy?: string;
}

const intoHistory = sql`insert into batonflow.workflow_task_history
  (tenant, task_id, history_id, action, from_status, to_status, user_id, "timestamp", details)`;

export async function insertTasks(tx: Queryable, tasks: NewTask[]): Promise<void> {
  await tx.query(sql`
    with created as (
      insert into batonflow.workflow_tasks
        (tenant, task_id, execution_id, task_type, form_id, form_version, title, description, priority, due_date,
         context_data, created_at, created_by, updated_at, assigned_roles, assigned_users,
         task_definition_type, system_task_definition_task_type, form_type)
      select tenant, task_id, run_id, task_type, form_id, form_version, title, description, priority, due_date,
             context_data, created_at, created_by, created_at,
             array(select json_array_elements_text(roles::json)), array(select json_array_elements_text(users::json)),
             'system', task_type, 'system'
        from ${rowsOf('n', tasks, {
          tenant: ['text', (task) => task.tenant],
          task_id: ['uuid', (task) => task.taskId],
          run_id: ['uuid', (task) => task.runId],
          task_type: ['text', (task) => task.taskType],
          form_id: ['text', (task) => task.formId],
          form_version: ['int', (task) => task.formVersion],
          title: ['text', (task) => task.title],
          description: ['text', (task) => task.description],
          priority: ['text', (task) => task.priority],
          due_date: ['timestamptz', (task) => task.dueDate],
          context_data: ['text', (task) => task.contextData],
          created_at: ['timestamptz', (task) => task.createdAt],
          created_by: ['text', (task) => task.createdBy],
          roles: ['text', (task) => JSON.stringify(task.assignment.roles)],
          users: ['text', (task) => JSON.stringify(task.assignment.users)],
        })}
      returning tenant, task_id, revision, status, created_at)
    ${intoHistory}
    select tenant, task_id, revision, 'created', null, status, null, created_at, null from created`);
}

export async function cancelTasksOfRuns(tx: Queryable, runs: RunKey[]): Promise<void> {
  await cancelTasks(tx, runs, runKeyRows(runs), sql`t.execution_id = k.run_id`, 'The workflow ended.');
}

/** Gives the ids of those that were still open. */
export function cancelTasksOfBranches(tx: Queryable, tasks: TaskKey[]): Promise<Set<string>> {
  const keys = rowsOf('k', tasks, {
    tenant: ['text', (task) => task.tenant],
    task_id: ['uuid', (task) => task.taskId],
  });
  return cancelTasks(tx, tasks, keys, sql`t.task_id = k.task_id`, 'The workflow went on without it.');
}

async function cancelTasks(
  tx: Queryable,
  batch: readonly { tenant: string }[],
  keys: Sql,
  matches: Sql,
  reason: string,
): Promise<Set<string>> {
  const canceled = await tx.query<{ task_id: string }>(sql`
    with canceled as (
      update batonflow.workflow_tasks t
         set status = 'canceled', revision = t.revision + 1, updated_at = batonflow.now()
        from ${keys}
       where t.tenant = k.tenant and ${matches} and (t.status in ('pending', 'claimed')) is true
             ${tx.onShard('t', batch)}
      returning t.tenant, t.task_id, t.revision, t.claimed_by, t.updated_at)
    ${intoHistory}
    select tenant, task_id, revision, 'canceled', case when claimed_by is null then 'pending' else 'claimed' end,
           'canceled', null, updated_at, ${encodeOwn({ reason })}
      from canceled
    returning task_id`);
  return new Set(canceled.map((row) => row.task_id));
}

/** A task as the caller saw it when it decided. */
type Seen = TaskKey & { status: TaskStatus; revision: number };

// These are false when the task has changed since it was seen.

export function markClaimed(tx: Queryable, task: Seen, userId: string): Promise<boolean> {
  const columns = sql`status = 'claimed', claimed_by = ${userId}, claimed_at = batonflow.now()`;
  return change(tx, task, columns, 'claimed', userId);
}

export function markUnclaimed(tx: Queryable, task: Seen, userId: string | undefined): Promise<boolean> {
  return change(tx, task, sql`status = 'pending', claimed_by = null, claimed_at = null`, 'unclaimed', userId);
}

export function markCompleted(
  tx: Queryable,
  task: Seen,
  userId: string,
  formData: unknown,
): Promise<boolean> {
  const columns = sql`status = 'completed', completed_by = ${userId}, completed_at = batonflow.now(),
    response_data = ${encodeOwn(formData)}`;
  return change(tx, task, columns, 'completed', userId, { formData });
}

async function change(
  tx: Queryable,
  { tenant, taskId, status, revision }: Seen,
  columns: Sql,
  action: TaskHistoryEntry['action'],
  userId: string | undefined,
  details?: TaskHistoryEntry['details'],
): Promise<boolean> {
  const rows = await tx.query(sql`
    with changed as (
      update batonflow.workflow_tasks
         set ${columns}, revision = revision + 1, updated_at = batonflow.now()
       where tenant = ${tenant} and task_id = ${taskId} and revision = ${revision}
      returning tenant, task_id, revision, status, updated_at)
    ${intoHistory}
    select tenant, task_id, revision, ${action}::text, ${status}::text, status, ${userId}::text, updated_at,
           ${details && encodeOwn(details)}::text
      from changed
    returning task_id`);
  return rows.length === 1;
}
