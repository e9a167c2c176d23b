import { sql } from './sql.ts';
import type { Queryable } from './types.ts';

/** The one clock, in epoch milliseconds. A worker's own is never used for anything that is stored. */
export async function readClock(db: Queryable): Promise<number> {
  const [row] = await db.query<{ now: number }>(sql`select batonflow.now()`);
  return (row as { now: number }).now;
}

const maxReadingAgeMs = 100;
const maxRoundTripMs = 5;

/** Counts on from a recent reading of the clock, to save asking. It can be a few milliseconds behind, and never ahead. */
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
      sql`select batonflow.now(), batonflow.now() = date_trunc('milliseconds', statement_timestamp()) as runs`,
    );
    const { now, runs } = row as { now: number; runs: boolean };
    const takenAt = performance.now();
    // A clock that has been set does not run on, and a slow answer says little of the present.
    this.#reading = runs && takenAt - askedAt <= maxRoundTripMs ? { now, takenAt } : undefined;
    return now;
  }
}
