import { createHash } from 'node:crypto';
import { setTimeout as delay } from 'node:timers/promises';
import { defineService } from 'batonflow';
import { z } from 'zod';

/** Slow enough to watch, and to kill the process in the middle of. */
export const supplierDelay = { ms: 1500 };

/** A pretend budget and supplier. Real ones would be called here, with the idempotency key. */
export const purchasing = defineService('purchasing', {
  reserveBudget: { payload: z.number(), handle() {} },
  releaseBudget: { undoes: 'reserveBudget', handle() {} },
  placeOrder: {
    payload: z.object({ item: z.string(), amount: z.number() }),
    result: z.object({ orderNumber: z.string() }),
    async handle(_order, { idempotencyKey, signal }) {
      await delay(supplierDelay.ms, undefined, { signal });
      // A supplier gives one order for one key, however often it is asked.
      const digest = createHash('sha256').update(idempotencyKey).digest('hex');
      return { orderNumber: `PO-${digest.slice(0, 6).toUpperCase()}` };
    },
  },
});
