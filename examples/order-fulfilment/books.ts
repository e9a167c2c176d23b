import type { CompensatedStep, Delivery, Engine, Tx } from 'batonflow';

// Each process keeps its effects in a table of its own database, and writes each one once, by receipt.

export async function openBooks(engine: Engine): Promise<void> {
  await engine.transaction((tx) =>
    tx.query(`create table if not exists books (
      line bigint generated always as identity, tenant text, order_id text, effect text, at timestamptz default now())`),
  );
}

export async function readBooks(engine: Engine): Promise<unknown[]> {
  const { rows } = await engine.transaction((tx) =>
    tx.query('select order_id as "orderId", effect, at from books order by line'),
  );
  return rows;
}

export async function write(tx: Tx, { tenant }: Delivery, orderId: string, effect: string): Promise<void> {
  await tx.query('insert into books (tenant, order_id, effect) values ($1, $2, $3)', [
    tenant,
    orderId,
    effect,
  ]);
}

/** An undo also comes for a step whose outcome is unknown, and that step may never have happened. */
export async function undo(
  engine: Engine,
  step: CompensatedStep<{ orderId: string }>,
  delivery: Delivery,
  effect: string,
): Promise<void> {
  const { receipts } = engine.asDelivery(delivery);
  await receipts.once(delivery.idempotencyKey, async (tx) => {
    // Taking the step's own receipt tells whether it happened, and stops a late copy of it if it did not.
    const { duplicate } = await receipts.once(step.idempotencyKey, async () => {}, { tx });
    if (duplicate || step.result !== undefined) await write(tx, delivery, step.payload.orderId, effect);
  });
}
