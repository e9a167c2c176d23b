import { maxPageBytes } from '../../core/paging.ts';
import { routeToShard } from '../../database/same-tenant.ts';
import { join, nothing, type Queryable, raw, type Sql, sql } from '../../database/sql.ts';
import { isOpenTask } from '../rules/access-sql.ts';
import { queryTasks } from '../storage/columns.ts';
import { priorities } from '../task.ts';
import { areKnownFew, doubtFew, fewTasks, rememberFew } from './few.ts';
import { follows, orderBy, rankOf, type TaskOrder } from './orders.ts';
import { isEmpty, type Stage, type TaskSelection } from './selection.ts';

// If many of a tenant's tasks match, an index scan in order soon finds the first few. If few match, it is cheap to look
// them all up by key. The planner cannot tell which, since one plan serves many people, so a short scan finds out.

const firstScanLength = 250;
const maxScanLength = 20_000;

interface Scan<Result> {
  result: Result;
  found: number;
  /** The scan ended before its length limit, so it missed nothing. */
  isConclusive: boolean;
}

interface FirstQuery {
  /** Columns of the task `t`. */
  columns: Sql;
  order: TaskOrder;
  /** The values of the order's keys in the last task of the page before. */
  after?: Sql[];
  limit: number;
  /** The size of a task's large columns. With it, the rows end with the first that is `beyondPage`. */
  bytes?: Sql;
}

export async function findFirst<Row>(
  db: Queryable,
  selection: TaskSelection,
  { columns, order, after, limit, bytes }: FirstQuery,
): Promise<Row[]> {
  if (isEmpty(selection)) return [];
  const read = <Read>(what: Sql, source: Sql, condition: Sql): Promise<Read[]> => {
    const first = sql`(select * from ${source} t where ${condition} ${orderBy(order)} limit ${limit}) t`;
    if (!bytes) return db.query<Read>(sql`select ${what} from ${first} ${orderBy(order)}`);
    const before = sql`over (${orderBy(order)} rows between unbounded preceding and 1 preceding)`;
    return queryTasks<Read>(
      db,
      sql`
      select ${what}, t.beyond as "beyondPage"
        from (select *, bool_or(t.beyond) ${before} as is_surplus
                from (select *, sum(${bytes}) ${before} >= ${maxPageBytes} as beyond from ${first}) t) t
       where t.is_surplus is not true
       ${orderBy(order)}`,
    );
  };
  const scanned = await tryScans(db, selection, order, limit, async (length) => {
    const rows = await read<Row & { place: number }>(
      sql`${columns}, t.place`,
      orderedScanOf(db, selection, order, length, after),
      sql`${selection.condition} or t.place = ${length}`,
    );
    const isConclusive = rows.at(-1)?.place !== length;
    return { result: rows, found: isConclusive ? rows.length : rows.length - 1, isConclusive };
  });
  if (scanned) return scanned.map(({ place: _, ...row }) => row as Row);
  const condition = sql`${selection.condition} and ${follows(order, after)}`;
  const rows = await read<Row>(columns, candidatesOf(db, selection), condition);
  if (rows.length === limit) doubtFew(db, selection);
  return rows;
}

/** Counts the selection as far as `limit`, and returns the table in which that many were found. */
export async function countUpTo(
  db: Queryable,
  selection: TaskSelection,
  limit: number,
): Promise<{ found: number; source: Sql }> {
  const order = selection.stages.includes('closed') ? 'recent' : 'priority';
  const scanned = await tryScans(db, selection, order, limit, async (length) => {
    const source = orderedScanOf(db, selection, order, length);
    const [{ found = 0, last = 0 } = {}] = await db.query<{ found: number; last: number }>(sql`
      select count(*) filter (where t.place < ${length}) as found, coalesce(max(t.place), 0) as last
        from (select t.place from ${source} t where ${selection.condition} or t.place = ${length} limit ${limit}) t`);
    return { result: { found, source }, found, isConclusive: last < length };
  });
  if (scanned) return scanned;
  const source = candidatesOf(db, selection);
  const [{ found = 0 } = {}] = await db.query<{ found: number }>(sql`
    select count(*) as found from (select from ${source} t where ${selection.condition} limit ${limit}) t`);
  if (found === limit) doubtFew(db, selection);
  return { found, source };
}

/** Whether few tasks have the keys of the selection's people. It is read once, and then remembered for a while. */
export async function areFew(db: Queryable, selection: TaskSelection): Promise<boolean> {
  const known = areKnownFew(db, selection);
  if (known !== undefined || isEmpty(selection)) return known ?? true;
  const own = candidatesOf(db, {
    ...selection,
    runId: undefined,
    sharedIds: [],
    allKeys: [],
    eitherKeys: [],
  });
  // With a parameter for the limit, the planner would expect a scan of the whole table to end early.
  const [{ found = 0 } = {}] = await db.query<{ found: number }>(
    sql`select count(*) as found from (select from ${own} t limit ${raw(`${fewTasks}`)}) t`,
  );
  rememberFew(db, selection, found < fewTasks);
  return found < fewTasks;
}

/** Tries a short scan, then a longer one if that is likely to find enough. Undefined if neither is conclusive. */
async function tryScans<Result>(
  db: Queryable,
  selection: TaskSelection,
  order: TaskOrder,
  wanted: number,
  attempt: (length: number) => Promise<Scan<Result>>,
): Promise<Result | undefined> {
  if (!canScanInOrder(selection, order) || areKnownFew(db, selection)) return undefined;
  const short = await attempt(firstScanLength);
  if (short.isConclusive) return short.result;
  const length = Math.ceil((2 * firstScanLength * wanted) / short.found);
  // `areFew` reads all of a big role's keys. A search that finds little is no sign that its person has few tasks.
  if (length > maxScanLength && selection.allKeys.length + selection.eitherKeys.length > 0) return undefined;
  if ((await areFew(db, selection)) || length > maxScanLength) return undefined;
  const long = await attempt(length);
  return long.isConclusive ? long.result : undefined;
}

// Tables of tasks for a `from` clause. Each is written so that one index fits it, whatever the statistics say, and
// ends in an offset or a limit, which keeps the outer conditions from suggesting another.

const everyTask = sql`select * from batonflow.workflow_tasks t`;

/** The predicates of the partial indexes, exactly as the migration writes them. */
const indexed: Record<Stage, { inOrder: Sql; byKey: Sql }> = {
  open: { inOrder: isOpenTask, byKey: sql`t.status not in ('completed', 'canceled', 'expired')` },
  closed: {
    inOrder: sql`t.status in ('completed', 'canceled', 'expired')`,
    byKey: sql`t.status not in ('pending', 'claimed')`,
  },
};

/** A table that contains the whole selection. Its cost is the number of tasks of the run, or with the keys. */
export function candidatesOf(db: Queryable, selection: TaskSelection): Sql {
  const { sharedIds } = selection;
  if (sharedIds.length > 0) {
    const isShared = sql`t.task_id = any(${sharedIds}::uuid[])`;
    return sql`(select * from ${candidatesOf(db, { ...selection, sharedIds: [] })} t where not ${isShared}
                union all (${tasksOfTenant(db, selection)} and ${isShared} offset 0))`;
  }
  const { runId, stages, someKeys, allKeys, eitherKeys } = selection;
  if (runId !== undefined)
    return sql`(${tasksOfTenant(db, selection)} and t.execution_id = ${runId} offset 0)`;
  if (!someKeys && allKeys.length + eitherKeys.length === 0) {
    const closed = stages.includes('closed') && closedByValue(db, selection);
    if (!closed) return sql`batonflow.workflow_tasks`;
    if (!stages.includes('open')) return sql`(${closed})`;
    return sql`(${closed} union all (${tasksOfTenant(db, selection)} and ${isOpenTask} offset 0))`;
  }
  // The subqueries hide the keys from the planner, which would assume that a rare key is common and read the whole table.
  const hasKeys = join(
    [
      someKeys && sql`t.lookup_keys && (select ${someKeys}::text[])`,
      allKeys.length > 0 && sql`t.lookup_keys @> (select ${allKeys}::text[])`,
      ...eitherKeys.map(
        ({ all, some }) =>
          sql`(t.lookup_keys @> (select ${all}::text[]) or t.lookup_keys && (select ${some}::text[]))`,
      ),
    ],
    ' and ',
  );
  const lookups = stages.map(
    (stage) =>
      sql`(${everyTask} where ${indexed[stage].byKey} and ${hasKeys} ${routeToShard(db, 't', [selection])} offset 0)`,
  );
  return sql`(${join(lookups, ' union all ')})`;
}

/** The closed tasks that have the selection's statuses, types or workflows. Undefined if it names none that is indexed. */
function closedByValue(db: Queryable, selection: TaskSelection): Sql | undefined {
  const { statuses, taskTypes, workflows } = selection;
  const isClosed = sql`(${isOpenTask}) is not true`;
  // The planner takes a range with unknown ends to be narrow, while it would judge an equality by the common values.
  // The order tells the indexes apart where there are no statistics.
  const lookUp = (predicate: Sql, column: Sql, values: readonly string[]): Sql => sql`
    select t.* from unnest(${[...new Set(values)]}::text[]) as v(value),
           lateral (${tasksOfTenant(db, selection)} and ${predicate} and ${column} between v.value and v.value
                     order by ${column} offset 0) t`;
  if (statuses && !statuses.includes('completed'))
    return lookUp(sql`t.status in ('canceled', 'expired')`, sql`t.status`, statuses);
  if (taskTypes) return lookUp(isClosed, sql`t.task_type`, taskTypes);
  return workflows && lookUp(isClosed, sql`t.workflow_id`, workflows);
}

/** Whether `orderedScanOf` has an index for this order. A run's tasks are few, and need none. */
function canScanInOrder({ runId, stages }: TaskSelection, order: TaskOrder): boolean {
  return runId === undefined && !(order === 'due' && stages.includes('closed'));
}

/** The tenant's next `length` tasks in this order, each with its `place`. None of the selection is skipped. */
function orderedScanOf(
  db: Queryable,
  selection: TaskSelection,
  order: TaskOrder,
  length: number,
  after?: Sql[],
): Sql {
  // A limit that the planner cannot see makes it choose the plan that starts soonest.
  const first = sql`${orderBy(order)} limit (select ${length}::bigint)`;
  const ranges = indexRangesOf(selection, order).map(
    (range) => sql`(${tasksOfTenant(db, selection)} ${range} and ${follows(order, after)} ${first})`,
  );
  return sql`(select *, row_number() over (${orderBy(order)} rows unbounded preceding) as place
                from (${join(ranges, ' union all ')}) t ${first})`;
}

/** The index ranges that are each sorted in this order, to be merged. */
function indexRangesOf({ stages, priorities: chosen }: TaskSelection, order: TaskOrder): Sql[] {
  if (order === 'recent') return [nothing];
  if (order === 'due') return [sql`and ${isOpenTask} and t.completed_at is null`];
  const ofStages = stages.map((stage) => sql`and ${indexed[stage].inOrder}`);
  const ranks = priorities.filter((priority) => chosen?.includes(priority) ?? true).map(rankOf);
  if (order === 'priority') {
    const among = sql`and t.priority_rank between ${ranks[0]} and ${ranks.at(-1)}`;
    return chosen ? ofStages.map((range) => sql`${range} ${among}`) : ofStages;
  }
  return ofStages.flatMap((range) => ranks.map((rank) => sql`${range} and t.priority_rank = ${rank}`));
}

/** Hides the tenant from the planner, which estimates one row for a new tenant and then picks any index. */
function tasksOfTenant(db: Queryable, selection: TaskSelection): Sql {
  return sql`${everyTask} where t.tenant = (select ${selection.tenant}::text) ${db.onShard('t', [selection])}`;
}
