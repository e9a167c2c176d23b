import { defineService, PermanentError, type ServiceContributor } from 'batonflow';
import { z } from 'zod';
import { undo, write } from './books.ts';

export const shopService: ServiceContributor = (engine) =>
  defineService('shop', {
    charge: {
      payload: z.object({ orderId: z.string(), amount: z.number() }),
      openToTenants: true,
      async handle({ orderId }, delivery) {
        const { receipts } = engine().asDelivery(delivery);
        await receipts.once(delivery.idempotencyKey, (tx) => write(tx, delivery, orderId, 'charged'));
      },
    },
    refund: {
      openToTenants: { undoes: 'shop.charge' },
      handle: (step, delivery) => undo(engine(), step, delivery, 'refunded'),
    },
    bookCourier: {
      payload: z.object({ orderId: z.string(), country: z.string(), shelf: z.string() }),
      openToTenants: true,
      handle({ country, shelf }) {
        if (country === 'Atlantis')
          throw new PermanentError(`No courier goes to ${country}`, { code: 'no_courier' });
        return { collectFrom: shelf };
      },
    },
  });
