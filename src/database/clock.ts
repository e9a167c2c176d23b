import { type Queryable, type Sql, sql } from './sql.ts';

/** The one clock, in epoch milliseconds. A worker's own is never used for anything that is stored. */
export async function readClock(db: Queryable): Promise<number> {
  const [row] = await db.query<{ now: number }>(sql`select batonflow.now_v2() as now`);
  return (row as { now: number }).now;
}

/** The time `ms` from now, by that clock. Null if `ms` is. */
export function nowPlus(ms: number | null): Sql {
  return sql`(batonflow.now_v2() + ${ms}::float8 * interval '1 ms')`;
}

const maxReadingAgeMs = 100;
const maxRoundTripMs = 5;

/** Extrapolates from a recent reading of the clock, to save a query. It can be a few milliseconds behind, and never ahead. */
export class RecentClock {
  readonly #db: Queryable;
  #reading: { now: number; takenAt: number } | undefined;

  constructor(db: Queryable) {
    this.#db = db;
  }

  async read(): Promise<number> {
    const askedAt = performance.now();
    const last = this.#reading;
    if (last && askedAt - last.takenAt < maxReadingAgeMs)
      return last.now + Math.floor(askedAt - last.takenAt);
    const [row] = await this.#db.query<{ now: number; runs: boolean }>(
      sql`select batonflow.now_v2() as now, batonflow.now_v2() = date_trunc('milliseconds', statement_timestamp()) as runs`,
    );
    const { now, runs } = row as { now: number; runs: boolean };
    const takenAt = performance.now();
    // A clock that a test has set does not advance, and a slow reply is already out of date.
    this.#reading = runs && takenAt - askedAt <= maxRoundTripMs ? { now, takenAt } : undefined;
    return now;
  }
}

/** The column's value. In an update, Citus refuses to add a time and a duration if it can see that either is a column. */
export function addend(column: Sql): Sql {
  return sql`(case when ${column} is not null then ${column} end)`;
}
