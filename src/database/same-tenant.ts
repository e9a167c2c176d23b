import { nothing, type Queryable, raw, type Sql, sql } from './sql.ts';

/**
 * Joins a table that is often empty, such as a queue, to a batch of its keys. Use it in place of an equality of tenants.
 *
 * Statistics that were taken while such a table was empty say that it has one row, however large it is. An equality on
 * the first column of its key then lets the planner read that whole index for every batch, as if for a merge join.
 * `any` can only be looked up.
 */
export function sameTenant(table: string, keys: string): Sql {
  return raw(`${table}.tenant = any(array[${keys}.tenant])`);
}

/**
 * In place of `onShard`, where its condition could lead the planner to read all of a tenant's rows: on such a table, and
 * in a search of a GIN index. Elsewhere `onShard` is better, since this makes the planner expect too few rows.
 */
export function routeToShard(db: Queryable, table: string, batch: readonly { tenant: string }[]): Sql {
  if (!db.sharded) return nothing;
  const tenants = [...new Set(batch.map(({ tenant }) => tenant))];
  // Citus reads every shard for an empty list.
  if (tenants.length === 0) return sql`and false`;
  // No index has this collation, so the condition only routes the statement.
  return sql`and ${raw(table)}.tenant = any(${tenants}::text[] collate "POSIX")`;
}
