import { sql } from './sql.ts';
import type { Queryable } from './types.ts';

/** The one clock, in epoch milliseconds. A worker's own is never used for anything that is stored. */
export async function readClock(db: Queryable): Promise<number> {
  const [row] = await db.query<{ now: number }>(sql`select batonflow.now()`);
  return (row as { now: number }).now;
}
