import { defineService } from 'batonflow';
import { z } from 'zod';

export const Reservation = z.object({ orderId: z.string(), item: z.string() });

/** The warehouse as the shop knows it. It has no handlers, since it lives in another process. */
export const warehouse = defineService('warehouse', {
  reserve: { payload: Reservation, openToTenants: true },
  release: { openToTenants: { undoes: 'warehouse.reserve' } },
});
