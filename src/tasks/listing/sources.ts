import { join, nothing, type Sql, sql } from '../../database/sql.ts';
import type { Queryable } from '../../database/types.ts';
import { isOpenTask } from '../rules/conditions.ts';
import { priorities } from '../task.ts';
import type { Stage } from './filter.ts';
import { follows, orderBy, rankOf, type TaskOrder } from './orders.ts';
import type { Selection } from './selection.ts';

// Tables of tasks for a `from` clause. Each is written so that one index fits it, whatever the statistics say, and
// ends in an offset or a limit, which keeps the outer conditions from suggesting another.

const everyTask = sql`select * from batonflow.workflow_tasks t`;

/** The predicates of the partial indexes, as they are spelt there. */
const indexed: Record<Stage, { inOrder: Sql; byKey: Sql }> = {
  open: { inOrder: isOpenTask, byKey: sql`t.status not in ('completed', 'canceled', 'expired')` },
  closed: {
    inOrder: sql`t.status in ('completed', 'canceled', 'expired')`,
    byKey: sql`t.status not in ('pending', 'claimed')`,
  },
};

/** Holds the whole selection. It costs as much as there are tasks of the run, or with the keys. */
export function candidatesOf(db: Queryable, selection: Selection): Sql {
  const { runId, stages, someKeys, allKeys } = selection;
  if (runId !== undefined)
    return sql`(${tasksOfTenant(db, selection)} and t.execution_id = ${runId} offset 0)`;
  if (!someKeys && allKeys.length === 0) return sql`batonflow.workflow_tasks`;
  // The planner is kept from seeing the keys: it would take each rare one for common enough to read the whole table.
  const hasKeys = join(
    [
      someKeys && sql`t.lookup_keys && (select ${someKeys}::text[])`,
      allKeys.length > 0 && sql`t.lookup_keys @> (select ${allKeys}::text[])`,
    ],
    ' and ',
  );
  const lookups = stages.map(
    (stage) =>
      sql`(${everyTask} where ${indexed[stage].byKey} and ${hasKeys} ${db.onShard('t', [selection])} offset 0)`,
  );
  return sql`(${join(lookups, ' union all ')})`;
}

/** Whether `stretchOf` has an index for this order. A run's tasks are few, and need none. */
export function canWalk({ runId, stages }: Selection, order: TaskOrder): boolean {
  return runId === undefined && !(order === 'due' && stages.includes('closed'));
}

/** The tenant's next `length` tasks in this order, each with its `place`. None of the selection is skipped. */
export function stretchOf(
  db: Queryable,
  selection: Selection,
  order: TaskOrder,
  length: number,
  after?: Sql[],
): Sql {
  // A limit that the planner cannot see has it choose the plan that starts soonest.
  const first = sql`${orderBy(order)} limit (select ${length}::bigint)`;
  const lanes = lanesOf(selection, order).map(
    (lane) => sql`(${tasksOfTenant(db, selection)} ${lane} and ${follows(order, after)} ${first})`,
  );
  return sql`(select *, row_number() over (${orderBy(order)} rows unbounded preceding) as place
                from (${join(lanes, ' union all ')}) t ${first})`;
}

/** The parts of indexes that are each in this order, and are merged. */
function lanesOf({ stages, priorities: chosen }: Selection, order: TaskOrder): Sql[] {
  if (order === 'recent') return [nothing];
  if (order === 'due') return [sql`and ${isOpenTask} and t.completed_at is null`];
  const ofStages = stages.map((stage) => sql`and ${indexed[stage].inOrder}`);
  const ranks = priorities.filter((priority) => chosen?.includes(priority) ?? true).map(rankOf);
  if (order === 'priority') {
    const among = sql`and t.priority_rank between ${ranks[0]} and ${ranks.at(-1)}`;
    return chosen ? ofStages.map((lane) => sql`${lane} ${among}`) : ofStages;
  }
  return ofStages.flatMap((lane) => ranks.map((rank) => sql`${lane} and t.priority_rank = ${rank}`));
}

/** Unseen by the planner, which takes a tenant that is new to the statistics for one row, and any index for as good. */
function tasksOfTenant(db: Queryable, selection: Selection): Sql {
  return sql`${everyTask} where t.tenant = (select ${selection.tenant}::text) ${db.onShard('t', [selection])}`;
}
