import type { Session } from 'batonflow';
import { drizzle } from 'drizzle-orm/node-postgres';
import { pgTable, text } from 'drizzle-orm/pg-core';
import type { Pool } from 'pg';

const orders = pgTable('orders', { id: text().primaryKey() });

export async function placeOrder(pool: Pool, session: Session, id: string): Promise<void> {
  const tx = await pool.connect();
  try {
    // Over one client rather than the pool, so that the transaction is on a connection that you hold.
    await drizzle(tx).transaction(async (db) => {
      await session.runs.start('fulfilment', { id }, { tx });
      await db.insert(orders).values({ id });
    });
  } finally {
    tx.release();
  }
}
