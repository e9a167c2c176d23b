import type { Session } from 'batonflow';
import { Kysely, PostgresDialect } from 'kysely';
import type { Pool } from 'pg';

interface Tables {
  orders: { id: string };
}

export async function placeOrder(pool: Pool, session: Session, id: string): Promise<void> {
  const tx = await pool.connect();
  // Kysely does not reveal its connection, so it gets a pool of just this one, which it also releases.
  const dialect = new PostgresDialect({ pool: { connect: async () => tx, end: async () => {} } });
  await new Kysely<Tables>({ dialect }).transaction().execute(async (db) => {
    await session.runs.start('fulfilment', { id }, { tx });
    await db.insertInto('orders').values({ id }).execute();
  });
}
