import { z } from 'zod';
import type { Caller } from '../core/identity.ts';
import { oneOrMany, type Page, type PageOptions, pageFields, readCursor, toPage } from '../core/paging.ts';
import { check, idSchema } from '../core/validation.ts';
import { join, type Sql, sql } from '../database/sql.ts';
import type { Queryable } from '../database/types.ts';
import { visibleTo } from './access.ts';
import { type TaskRow, taskColumns, toSummary } from './read.ts';
import { priorities, type TaskStatus, type TaskSummary, taskStatuses } from './task.ts';

export interface TaskFilter extends PageOptions {
  /** The open ones unless set. */
  status?: TaskStatus | TaskStatus[];
  runId?: string;
  taskType?: string;
  /** `mine` leaves out what others have claimed. `all` is every task that the caller may see. */
  view?: 'mine' | 'all';
  /** `priority` puts the most urgent first, and among equals the oldest. `recent` puts the last changed first. */
  order?: 'priority' | 'recent';
}

const filterSchema = z.strictObject({
  ...pageFields,
  status: oneOrMany(z.enum(taskStatuses)).optional(),
  runId: z.guid().optional(),
  taskType: idSchema.optional(),
  view: z.enum(['mine', 'all']).default('mine'),
  order: z.enum(['priority', 'recent']).default('priority'),
});

interface Order {
  by: Sql;
  keyOf(task: TaskSummary): unknown[];
  /** Reads a key back, as the condition for the tasks that follow it. */
  after: z.ZodType<Sql>;
}

const orders: Record<NonNullable<TaskFilter['order']>, Order> = {
  priority: {
    by: sql`t.priority_rank, t.created_at, t.task_id`,
    keyOf: (task) => [priorities.indexOf(task.priority) + 1, task.createdAt, task.taskId],
    after: z
      .tuple([z.int32(), z.iso.datetime(), z.guid()])
      .transform(
        ([rank, at, id]) =>
          sql`(t.priority_rank, t.created_at, t.task_id) > (${rank}, ${at}::timestamptz, ${id}::uuid)`,
      ),
  },
  recent: {
    by: sql`t.updated_at desc, t.task_id desc`,
    keyOf: (task) => [task.updatedAt, task.taskId],
    after: z
      .tuple([z.iso.datetime(), z.guid()])
      .transform(([at, id]) => sql`(t.updated_at, t.task_id) < (${at}::timestamptz, ${id}::uuid)`),
  },
};

export async function listTasks(
  db: Queryable,
  caller: Caller,
  given: TaskFilter,
): Promise<Page<TaskSummary>> {
  const { status, runId, taskType, limit, ...filter } = check(
    filterSchema,
    given,
    'invalid_argument',
    'The filter',
  );
  const order = orders[filter.order];
  const conditions = [
    sql`t.tenant = ${caller.tenant}`,
    visibleTo(caller, filter.view),
    // Spelt out, so that the index of open tasks applies.
    !status?.some((each) => each !== 'pending' && each !== 'claimed') &&
      sql`t.status in ('pending', 'claimed')`,
    status && sql`t.status = any(${status}::text[])`,
    runId !== undefined && sql`t.execution_id = ${runId}`,
    taskType !== undefined && sql`t.task_type = ${taskType}`,
    readCursor(filter.cursor, order.after),
  ];
  const rows = await db.query<TaskRow>(sql`
    select ${taskColumns}
      from batonflow.workflow_tasks t
     where ${join(conditions, ' and ')}
     order by ${order.by}
     limit ${limit + 1}`);
  return toPage(
    rows.map((row) => toSummary(caller, row)),
    limit,
    order.keyOf,
  );
}
