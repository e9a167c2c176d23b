import { join, nothing, type Sql, sql } from '../../database/sql.ts';
import { newestIn, type Position, type Range, ranges, runsOf, type Scope } from './ranges.ts';

// Finds the newest runs that meet a condition, with bounded work. Each filter has a source that holds all its matches,
// and no one can tell beforehand which is the shortest. So they take turns: each goes on from where the last one
// stopped, until the page is full, a source has run out, or the lengths below are used up.

const lengths = [250, 1000, 8000];

export interface Search extends Scope {
  /** On a run `r`. */
  condition: Sql;
  /** No match is older than this, in epoch milliseconds. */
  notBefore?: number;
}

/** One turn of a source. */
export interface Scan extends Search {
  after?: Position;
  /** About how many runs to read. */
  length: number;
  /** How many matches are enough. */
  wanted: number;
}

/**
 * Selects that together hold every match after `scan.after`, as far as the newest row that `is_last`. Their columns
 * are `created_at`, `run_id`, `matches` and `is_last`. Undefined if the source has proved to be of no use.
 */
export type Source = (scan: Scan) => Sql[] | Promise<Sql[] | undefined>;

interface Found {
  runId: string;
  createdAt: number;
}

/** `columns` must include those of `Found`. With `stoppedAt`, there may be more matches after that place. */
export async function findNewest<Row extends Found>(
  search: Search,
  sources: readonly Source[],
  { columns, after: start, limit }: { columns: Sql; after?: Position; limit: number },
): Promise<{ rows: Row[]; stoppedAt?: Position }> {
  const rows: Row[] = [];
  let after = start;
  for (const length of lengths) {
    for (const source of sources) {
      const wanted = limit + 1 - rows.length;
      const selects = await source({ ...search, after, length, wanted });
      if (!selects) continue;
      const read = await search.db.query<Found & { matches: boolean; is_last: boolean }>(sql`
        select p.matches, p.is_last, ${columns}
          from (select created_at, run_id, bool_or(matches) as matches, bool_or(is_last) as is_last
                  from ((${join(selects, ') union all (')})) p
                 group by 1, 2 order by 1 desc, 2 desc limit ${wanted}) p,
               ${runAt(search, sql`p.run_id`)}
         order by p.created_at desc, p.run_id desc`);
      const last = read.find((row) => row.is_last);
      const covered = last ? read.slice(0, read.indexOf(last) + 1) : read;
      for (const { matches, is_last, ...row } of covered) if (matches) rows.push(row as Row);
      if (rows.length > limit)
        return { rows: rows.slice(0, limit), stoppedAt: positionOf(rows[limit - 1] as Row) };
      if (!last || last.createdAt < (search.notBefore ?? Number.NEGATIVE_INFINITY)) return { rows };
      after = positionOf(last);
    }
  }
  search.db.fallbacks.count('list_cut_short');
  return { rows, stoppedAt: after };
}

function positionOf({ createdAt, runId }: Found): Position {
  return [new Date(createdAt).toISOString(), runId];
}

function runAt(scope: Scope, runId: Sql): Sql {
  return sql`lateral (select * from ${runsOf(scope)} and r.run_id = ${runId} offset 0) r`;
}

function verdictOn({ condition }: Scan): Sql {
  return sql`r.created_at, r.run_id, (${condition}) is true as matches`;
}

/** Adds `is_last` to the first `length` runs of a range. */
function marked({ notBefore }: Scan, runs: Sql, length: Sql): Sql {
  const oldest = notBefore === undefined ? '-infinity' : new Date(notBefore).toISOString();
  return sql`(
    select *, row_number() over (rows unbounded preceding) = ${length} or created_at < ${oldest}::timestamptz as is_last
      from (${runs}) p)`;
}

export function inRange(scan: Scan, range: Range, length: Sql = sql`${scan.length}::int`): Sql {
  const runs = newestIn(scan, range, { columns: verdictOn(scan), length, after: scan.after });
  return sql`select * from ${marked(scan, runs, length)} p where matches or is_last limit ${scan.wanted}`;
}

/**
 * The runs of the kinds `r` that meet `condition`. The kind with the n-th newest run gets an n-th of the length, so that
 * many kinds cost little more than one. They are listed by the same statement, or a run could move to a new one unseen.
 */
export function inKinds(scan: Scan, kinds: Sql, condition: Sql): Sql {
  const newest = { columns: sql`r.created_at, r.run_id`, length: sql`1`, after: scan.after };
  return sql`
    select p.*
      from (select kind.*, ceil(${scan.length}::float8
                     / row_number() over (order by head.created_at desc, head.run_id desc))::int as share
              from (select * from ${kinds} r where ${condition}) kind,
                   lateral (${newestIn(scan, ranges.ofKind, newest)}) head) kind,
           lateral (${inRange(scan, ranges.ofKind, sql`kind.share`)}) p`;
}

export function amongRuns(scan: Scan, runIds: readonly string[]): Sql {
  const { after } = scan;
  const follows = after
    ? sql`(created_at, run_id) < (${after[0]}::timestamptz, ${after[1]}::uuid)`
    : sql`true`;
  return sql`
    select *, false as is_last
      from (select ${verdictOn(scan)} from unnest(${runIds}::uuid[]) as k(run_id), ${runAt(scan, sql`k.run_id`)}) p
     where matches and ${follows}`;
}

/** The runs that have this attribute, from the index of attributes. */
export function withAttribute(scan: Scan, name: string, value: string): Sql {
  const { db, tenant, after } = scan;
  const length = sql`${scan.length}::int`;
  const ids = sql`
    select a.created_at, a.run_id from batonflow.run_attributes a
     where a.tenant = (select ${tenant}::text) ${db.onShard('a', [scan])} and a.name = ${name} and a.value = ${value}
           ${after ? sql`and (a.created_at, a.run_id) < (${after[0]}::timestamptz, ${after[1]}::uuid)` : nothing}
     order by a.created_at desc, a.run_id desc
     limit (select ${length}::bigint)`;
  return verdictsOn(scan, marked(scan, ids, length));
}

/** The runs that these people started. They share the length. */
export function startedByAny(scan: Scan, userIds: readonly string[]): Sql {
  const share = Math.max(scan.wanted, Math.ceil(scan.length / userIds.length));
  const own = inRange(scan, { equal: [sql`r.started_by`, sql`person.id`] }, sql`${share}::int`);
  return sql`select p.* from unnest(${userIds}::text[]) as person(id), lateral (${own}) p`;
}

/** Reads the runs of a table that has `run_id` and `is_last`, in its order. */
function verdictsOn(scan: Scan, ids: Sql): Sql {
  return sql`
    select * from (select ${verdictOn(scan)}, p.is_last from ${ids} p, ${runAt(scan, sql`p.run_id`)}) p
     where matches or is_last
     limit ${scan.wanted}`;
}

// An entry of an index costs far less to read than a run.
const idsPerRun = 20;

/** The runs that have this text in their ids. Nothing indexes that, but the ids can be read without the runs. */
export function withInId(scan: Scan, part: string): Sql {
  const length = sql`${scan.length * idsPerRun}::int`;
  const ids = newestIn(scan, ranges.all, { columns: sql`r.created_at, r.run_id`, length, after: scan.after });
  return verdictsOn(
    scan,
    sql`(select * from ${marked(scan, ids, length)} p where strpos(run_id::text, ${part}) > 0 or is_last offset 0)`,
  );
}
