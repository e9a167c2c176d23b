import { findsRow, join, type Queryable, sql } from './sql.ts';

/** Takes the locks of these names until `tx` ends. False if another transaction holds one of them. */
export async function tryLock(tx: Queryable, ...names: string[]): Promise<boolean> {
  const attempts = names.map((name) => sql`pg_try_advisory_xact_lock(hashtextextended(${name}, 0))`);
  return findsRow(tx, sql`select where ${join(attempts, ' and ')}`);
}
