import { z } from 'zod';
import { type Page, type PageOptions, pageFields, readCursor, toPage } from '../../core/paging.ts';
import { check } from '../../core/validation.ts';
import type { Sql } from '../../database/sql.ts';
import type { FindRequesters } from '../../runs/views/search.ts';
import type { TaskState } from '../rules/state.ts';
import { withSharedMatches } from '../shared/search.ts';
import { taskBytes, taskColumns } from '../storage/columns.ts';
import type { TaskReader } from '../storage/read.ts';
import { toSummary } from '../summary.ts';
import type { TaskSummary } from '../task.ts';
import { findFirst } from './find.ts';
import { orders, type TaskOrder, taskOrders } from './orders.ts';
import { conditionFields, selectionOf, type TaskConditions } from './selection.ts';

export interface TaskFilter extends TaskConditions, PageOptions {
  /**
   * `priority`, the default, puts the most urgent first, and among equals the oldest. `due` puts the earliest due
   * first, and `recent` the last changed.
   */
  order?: TaskOrder;
}

export const taskFilterSchema = z.strictObject({
  ...pageFields,
  ...conditionFields,
  order: z.enum(taskOrders).default('priority'),
});

/** A page stops short of `limit` where tasks are large. */
export async function listTasks(
  { db, caller }: TaskReader,
  { findRequesters }: { findRequesters: FindRequesters },
  given: TaskFilter,
): Promise<Page<TaskSummary>> {
  const { order, limit, cursor, ...filter } = check(
    taskFilterSchema,
    given,
    'invalid_argument',
    'The filter',
  );
  const { keys } = orders[order];
  // A cursor names its order, so that one from another order is refused.
  const values = keys.map(({ value }) => value) as [z.ZodType<Sql>];
  const last = cursor ? readCursor(cursor, z.tuple([z.literal(order), z.tuple(values)])) : undefined;
  const namedBy = await findRequesters(caller.tenant, filter.search);
  const selection = selectionOf(caller, await withSharedMatches(db, caller.tenant, { ...filter, namedBy }));
  const rows = await findFirst<TaskState & { beyondPage: boolean | null }>(db, selection, {
    columns: taskColumns,
    order,
    after: last?.[1],
    limit: limit + 1,
    bytes: taskBytes,
  });
  const summaries = rows.map((row) => toSummary(caller, row));
  const shown = rows.at(-1)?.beyondPage ? rows.length - 1 : limit;
  return toPage(summaries, shown, (task) => [order, keys.map((key) => key.of(task))]);
}
