import type { Session, Tx } from 'batonflow';
import type { Knex } from 'knex';

export async function placeOrder(knex: Knex, session: Session, id: string): Promise<void> {
  await knex.transaction(async (db) => {
    // A transaction's client gives the connection that it is on, and Knex releases it.
    const tx: Tx = await db.client.acquireConnection();
    await session.runs.start('fulfilment', { id }, { tx });
    await db('orders').insert({ id });
  });
}
