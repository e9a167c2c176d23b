import { createHash } from 'node:crypto';
import { setTimeout as delay } from 'node:timers/promises';
import { type CompensatedStep, defineService } from 'batonflow';
import { z } from 'zod';

/** A supplier gives one order for one key, however often it is asked. */
function orderNumberFor(idempotencyKey: string): string {
  return `PO-${createHash('sha256').update(idempotencyKey).digest('hex').slice(0, 6).toUpperCase()}`;
}

/** Slow enough to watch, and to kill the process in the middle of. */
export const supplierDelay = { ms: 1500 };

/** A pretend supplier. A real one would be called here, with the idempotency key. */
export const purchasing = defineService('purchasing', {
  placeOrder: {
    payload: z.object({ item: z.string(), amount: z.number() }),
    result: z.object({ orderNumber: z.string() }),
    async handle(_order, delivery) {
      await delay(supplierDelay.ms, undefined, { signal: delivery.signal });
      return { orderNumber: orderNumberFor(delivery.idempotencyKey) };
    },
  },
  cancelOrder: {
    handle: (step: CompensatedStep) =>
      console.log(`Order ${orderNumberFor(step.idempotencyKey)} is canceled.`),
  },
});
