import type { Database } from '../database/database.ts';
import { sql } from '../database/sql.ts';

/** The database's clock, standing still. */
export class Clock {
  #nowMs: number;

  constructor(nowMs: number) {
    this.#nowMs = nowMs;
  }

  get nowMs(): number {
    return this.#nowMs;
  }

  /** The time is a setting of the one session, since replacing the function at each move would discard every plan. */
  async install(database: Database): Promise<void> {
    await this.set(database, this.#nowMs);
    await database.query(sql`
      create or replace function batonflow.now() returns timestamptz language sql stable
        as $$ select current_setting('batonflow.now')::timestamptz $$`);
  }

  async set(database: Database, nowMs: number): Promise<void> {
    await database.query(sql`select set_config('batonflow.now', ${new Date(nowMs).toISOString()}, false)`);
    this.#nowMs = nowMs;
  }
}
