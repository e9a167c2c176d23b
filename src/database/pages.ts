import { maxPageBytes } from '../core/paging.ts';
import { type Queryable, type Sql, sql } from './sql.ts';

interface PageQuery {
  /** A select with neither order nor limit. Its column `bytes` is the size of the row's large values. */
  rows: Sql;
  /** An `order by` clause over that select's columns. */
  order: Sql;
  limit: number;
}

/**
 * The first rows, up to `limit` and up to the one that crosses `maxPageBytes`. `octet_length` reads only a value's
 * header, so the database does not fetch the large values of the rows that are left out.
 */
export async function readPage<Row>(
  db: Queryable,
  { rows, order, limit }: PageQuery,
): Promise<{ rows: Row[]; hasMore: boolean }> {
  const weighed = await db.query<{ bytes: unknown; bytes_before: unknown; found: number }>(sql`
    select * from (
      select *, count(*) over () as found,
             sum(bytes) over (${order} rows between unbounded preceding and 1 preceding) as bytes_before
        from (${rows} ${order} limit ${limit + 1}) page) weighed
     where coalesce(bytes_before, 0) < ${maxPageBytes}
     ${order}
     limit ${limit}`);
  return {
    rows: weighed.map(({ bytes, bytes_before, found, ...row }) => row as Row),
    hasMore: (weighed[0]?.found ?? 0) > weighed.length,
  };
}
