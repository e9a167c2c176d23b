import { type Sql, sql } from '../../database/sql.ts';
import type { Queryable } from '../../database/types.ts';
import { follows, orderBy, type TaskOrder } from './orders.ts';
import { isEmpty, type Selection } from './selection.ts';
import { candidatesOf, canWalk, stretchOf } from './sources.ts';

// Where many of a tenant's tasks match, the first few are soon met on a walk in order. Where few do, it is cheap to
// look them all up. The planner cannot tell which, since one plan serves many people, so a short walk finds out.

const firstWalkLength = 250;
const maxWalkLength = 20_000;

interface Walk<Result> {
  result: Result;
  found: number;
  /** It has not come to the end of its stretch, and so has missed nothing. */
  isSettled: boolean;
}

export interface FirstQuery {
  /** Of the task `t`. */
  columns: Sql;
  order: TaskOrder;
  /** The values of the order's keys in the last task of the page before. */
  after?: Sql[];
  limit: number;
}

export async function findFirst<Row>(
  db: Queryable,
  selection: Selection,
  { columns, order, after, limit }: FirstQuery,
): Promise<Row[]> {
  if (isEmpty(selection)) return [];
  const read = <Read>(what: Sql, source: Sql, condition: Sql): Promise<Read[]> =>
    db.query<Read>(sql`
      select ${what} from (select * from ${source} t where ${condition} ${orderBy(order)} limit ${limit}) t
       ${orderBy(order)}`);
  const walked = await walk(selection, order, limit, async (length) => {
    const rows = await read<Row & { place: number }>(
      sql`${columns}, t.place`,
      stretchOf(db, selection, order, length, after),
      sql`${selection.condition} or t.place = ${length}`,
    );
    const isSettled = rows.at(-1)?.place !== length;
    return { result: rows, found: isSettled ? rows.length : rows.length - 1, isSettled };
  });
  return (
    walked?.map(({ place: _, ...row }) => row as Row) ??
    read<Row>(columns, candidatesOf(db, selection), sql`${selection.condition} and ${follows(order, after)}`)
  );
}

/** Counts the selection as far as `limit`, and gives the table in which that many were found. */
export async function countUpTo(
  db: Queryable,
  selection: Selection,
  limit: number,
): Promise<{ found: number; source: Sql }> {
  const order = selection.stages.includes('closed') ? 'recent' : 'priority';
  const walked = await walk(selection, order, limit, async (length) => {
    const source = stretchOf(db, selection, order, length);
    const [{ found = 0, last = 0 } = {}] = await db.query<{ found: number; last: number }>(sql`
      select count(*) filter (where t.place < ${length}) as found, coalesce(max(t.place), 0) as last
        from (select t.place from ${source} t where ${selection.condition} or t.place = ${length} limit ${limit}) t`);
    return { result: { found, source }, found, isSettled: last < length };
  });
  if (walked) return walked;
  const source = candidatesOf(db, selection);
  const [{ found = 0 } = {}] = await db.query<{ found: number }>(sql`
    select count(*) as found from (select from ${source} t where ${selection.condition} limit ${limit}) t`);
  return { found, source };
}

/** A short walk, and a longer one if that promises to find what is wanted. Undefined if neither settles it. */
async function walk<Result>(
  selection: Selection,
  order: TaskOrder,
  wanted: number,
  attempt: (length: number) => Promise<Walk<Result>>,
): Promise<Result | undefined> {
  if (!canWalk(selection, order)) return undefined;
  const short = await attempt(firstWalkLength);
  if (short.isSettled) return short.result;
  const length = Math.ceil((2 * firstWalkLength * wanted) / short.found);
  if (length > maxWalkLength) return undefined;
  const long = await attempt(length);
  return long.isSettled ? long.result : undefined;
}
