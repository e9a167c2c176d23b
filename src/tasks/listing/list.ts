import { z } from 'zod';
import { instantTextSchema } from '../../core/instant.ts';
import { type Page, type PageOptions, pageFields, readCursor, toPage } from '../../core/paging.ts';
import { check } from '../../core/validation.ts';
import { join, type Sql, sql } from '../../database/sql.ts';
import type { Queryable } from '../../database/types.ts';
import type { Standing } from '../../people/people.ts';
import { taskColumns } from '../read.ts';
import type { TaskState } from '../state.ts';
import { priorities, type TaskSummary } from '../task.ts';
import { toSummary } from '../views.ts';
import { conditionFields, inView, narrowing, type TaskConditions } from './filter.ts';

export const taskOrders = ['priority', 'due', 'newest', 'oldest', 'recent'] as const;
export type TaskOrder = (typeof taskOrders)[number];

export interface TaskFilter extends TaskConditions, PageOptions {
  /**
   * `priority`, the default, puts the most urgent first, and among equals the oldest. `due` puts the earliest due
   * first, and `recent` the last changed.
   */
  order?: TaskOrder;
}

export const filterSchema = z.strictObject({
  ...pageFields,
  ...conditionFields,
  order: z.enum(taskOrders).default('priority'),
});

interface Key {
  column: Sql;
  of(task: TaskSummary): unknown;
  /** Reads it back from a cursor. */
  value: z.ZodType<Sql>;
}

const time = z.union([instantTextSchema, z.literal('infinity')]).transform((at) => sql`${at}::timestamptz`);
const id: Key = {
  column: sql`t.task_id`,
  of: (task) => task.taskId,
  value: z.guid().transform((uuid) => sql`${uuid}::uuid`),
};
const created: Key = { column: sql`t.created_at`, of: (task) => task.createdAt, value: time };
const updated: Key = { column: sql`t.updated_at`, of: (task) => task.updatedAt, value: time };
const due: Key = {
  column: sql`coalesce(t.due_date, 'infinity')`,
  of: (task) => task.dueDate ?? 'infinity',
  value: time,
};
const rank: Key = {
  column: sql`t.priority_rank`,
  of: (task) => priorities.indexOf(task.priority) + 1,
  value: z.int32().transform((number) => sql`${number}::int`),
};

const orders: Record<TaskOrder, { keys: Key[]; descending?: boolean }> = {
  priority: { keys: [rank, created, id] },
  due: { keys: [due, id] },
  newest: { keys: [created, id], descending: true },
  oldest: { keys: [created, id] },
  recent: { keys: [updated, id], descending: true },
};

export async function listTasks(
  db: Queryable,
  caller: Standing,
  given: TaskFilter,
): Promise<Page<TaskSummary>> {
  const { order, limit, cursor, ...filter } = check(filterSchema, given, 'invalid_argument', 'The filter');
  const { keys, descending } = orders[order];
  const columns = keys.map(({ column }) => column);
  // The cursor names its order, so that one from another order is refused.
  const last = readCursor(
    cursor,
    z.tuple([z.literal(order), z.tuple(keys.map(({ value }) => value) as [z.ZodType<Sql>])]),
  );
  const conditions = [
    narrowing(caller.tenant, filter),
    inView(caller, filter.view, filter.status),
    last && sql`(${join(columns, ', ')}) ${descending ? sql`<` : sql`>`} (${join(last[1], ', ')})`,
  ];
  const rows = await db.query<TaskState>(sql`
    select ${taskColumns}
      from batonflow.workflow_tasks t
     where ${join(conditions, ' and ')}
     order by ${join(descending ? columns.map((column) => sql`${column} desc`) : columns, ', ')}
     limit ${limit + 1}`);
  return toPage(
    rows.map((row) => toSummary(caller, row)),
    limit,
    (task) => [order, keys.map((key) => key.of(task))],
  );
}
