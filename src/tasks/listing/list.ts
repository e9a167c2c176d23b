import { z } from 'zod';
import type { Caller } from '../../core/identity.ts';
import { type Page, type PageOptions, pageFields, readCursor, toPage } from '../../core/paging.ts';
import { check } from '../../core/validation.ts';
import type { Sql } from '../../database/sql.ts';
import type { Principal } from '../../people/people.ts';
import type { FindRequesters } from '../../runs/views/search.ts';
import type { TaskState } from '../rules/state.ts';
import { withSharedMatches } from '../shared/search.ts';
import { taskBytes, taskColumns } from '../storage/columns.ts';
import type { ReaderDependencies } from '../storage/read.ts';
import { toSummary } from '../summary.ts';
import type { TaskSummary } from '../task.ts';
import { findFirst } from './find.ts';
import { orders, type TaskOrder, taskOrders } from './orders.ts';
import type { RunTasks } from './run-tasks.ts';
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

export interface ListDependencies extends ReaderDependencies {
  findRequesters: FindRequesters;
  runTasks: RunTasks;
}

/** A page stops short of `limit` where tasks are large. */
export async function listTasks(
  deps: ListDependencies,
  asker: Caller,
  given: TaskFilter,
): Promise<Page<TaskSummary>> {
  const { order, limit, cursor, ...filter } = check(
    taskFilterSchema,
    given,
    'invalid_argument',
    'The filter',
  );
  const { keys } = orders[order];
  const pageOf = (caller: Principal, tasks: TaskState[], shown: number): Page<TaskSummary> =>
    toPage(
      tasks.map((task) => toSummary(caller, task)),
      shown,
      (task) => [order, keys.map((key) => key.of(task))],
    );
  const { runId, view, ...others } = filter;
  const isDefault =
    view === 'actionable' &&
    order === 'priority' &&
    !cursor &&
    Object.values(others).every((each) => each === undefined);
  if (
    runId !== undefined &&
    isDefault &&
    asker.actor.userId !== undefined &&
    !deps.database.isInHostTransaction
  ) {
    const tasks = await deps.runTasks.find({ runId, ...asker });
    if (tasks) return pageOf({ covers: [], ...asker }, tasks, limit);
  }
  // A cursor names its order, so that one from another order is refused.
  const values = keys.map(({ value }) => value) as [z.ZodType<Sql>];
  const last = cursor ? readCursor(cursor, z.tuple([z.literal(order), z.tuple(values)])) : undefined;
  const namedBy = await deps.findRequesters(asker.tenant, filter.search);
  return deps.people.readAs(deps.database.reader(), asker, async (db, caller) => {
    const selection = selectionOf(caller, await withSharedMatches(db, caller.tenant, { ...filter, namedBy }));
    const rows = await findFirst<TaskState & { beyondPage: boolean | null }>(db, selection, {
      columns: taskColumns,
      order,
      after: last?.[1],
      limit: limit + 1,
      bytes: taskBytes,
    });
    return pageOf(caller, rows, rows.at(-1)?.beyondPage ? rows.length - 1 : limit);
  });
}
