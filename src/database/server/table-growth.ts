import type pg from 'pg';
import { planLifetimeMs } from '../statements.ts';

/** Sizes miss a table that was emptied and filled again between two readings, and an index that grew by itself. */
const maxPlanLifetimeMs = 60_000;

// Measuring a table waits for whoever has locked all of it.
const readSizes = `set local lock_timeout = '10ms';
  select c.relname::text as name, pg_relation_size(c.oid)::text as bytes from pg_class c
   where c.relnamespace = to_regnamespace('batonflow') and c.relkind = 'r'`;

type Sizes = Map<string, number>;

/**
 * Says when prepared plans are out of date. PostgreSQL plans again when a table's statistics change, but not when it
 * grows, and a plan that was made for an empty queue reads all of a long one.
 */
export class TableGrowth {
  #outdatedAt = 0;
  #readAt = Number.NEGATIVE_INFINITY;
  /** The least that each table has measured since then. */
  #smallest: Sizes = new Map();

  /** Plans from before this moment must be discarded. Unknown once a long transaction has outlasted the last reading. */
  get outdatedAt(): number | undefined {
    return performance.now() - this.#readAt < 2 * planLifetimeMs ? this.#outdatedAt : undefined;
  }

  get isDue(): boolean {
    return performance.now() - this.#readAt >= planLifetimeMs;
  }

  /** One reading serves all connections. `client` must be outside a transaction. */
  async measure(client: pg.ClientBase): Promise<void> {
    this.#readAt = performance.now();
    // Without sizes the plans are discarded. If the connection is at fault, its next statement says so.
    const sizes = await sizesOn(client).catch(() => undefined);
    const now = performance.now();
    if (sizes && now - this.#outdatedAt < maxPlanLifetimeMs && !this.#hasDoubled(sizes)) {
      for (const [name, bytes] of sizes)
        this.#smallest.set(name, Math.min(bytes, this.#smallest.get(name) ?? 0));
      return;
    }
    this.#outdatedAt = now;
    this.#smallest = sizes ?? new Map();
  }

  #hasDoubled(sizes: Sizes): boolean {
    return [...sizes].some(([name, bytes]) => bytes > 2 * (this.#smallest.get(name) ?? 0));
  }
}

async function sizesOn(client: pg.ClientBase): Promise<Sizes> {
  const results = await client.query<{ name: string; bytes: string }>(readSizes);
  return new Map(
    [results]
      .flat()
      .at(-1)
      ?.rows.map(({ name, bytes }) => [name, Number(bytes)]),
  );
}
