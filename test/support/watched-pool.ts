import pg from 'pg';
import { onTestFinished } from 'vitest';
import { latch } from './app.ts';

/** A host's pool that notes every statement, and can hold one back to force a race. */
export function watchedPool(connectionString, options = {}) {
  const statements = [];
  const holds = new Set();
  class Client extends pg.Client {
    async query(statement, ...more) {
      const text = statement.text ?? statement;
      const hold = [...holds].find(({ pattern }) => pattern.test(text));
      if (holds.delete(hold)) {
        hold.reached.open();
        await hold.released.opened;
      }
      statements.push({ client: this, text });
      return super.query(statement, ...more);
    }
  }
  const pool = new pg.Pool({ connectionString, Client, ...options });
  // Its connections may still be closing when the test's database is dropped.
  onTestFinished(() => pool.on('error', () => {}).end());
  return {
    pool,
    statements,
    count: (pattern) => statements.filter(({ text }) => pattern.test(text)).length,
    /** The next statement that matches is not sent until `release`. */
    holdBefore(pattern) {
      const hold = { pattern, reached: latch(), released: latch() };
      holds.add(hold);
      onTestFinished(() => hold.released.open());
      return { reached: hold.reached.opened, release: hold.released.open };
    },
  };
}
