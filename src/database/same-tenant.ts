import { type Queryable, raw, type Sql } from './sql.ts';

/**
 * Joins a table that is often empty, such as a queue, to a batch of its keys. Use it in place of an equality of tenants.
 *
 * Statistics that were taken while such a table was empty say that it has one row, however large it is. An equality on
 * the first column of its key then lets the planner read that whole index for every batch, as if for a merge join.
 * `any` can only be looked up. Citus needs the equality to route a join.
 */
export function sameTenant(db: Queryable, table: string, keys: string): Sql {
  return raw(`${table}.tenant = ${db.sharded ? `${keys}.tenant` : `any(array[${keys}.tenant])`}`);
}
