import { defineService, PermanentError } from 'batonflow';
import { z } from 'zod';

const order = z.string().min(1).max(20).describe('The number of the order');

/** What the model is told. No tool has `execute`, so the SDK only validates the arguments, and the workflow runs it. */
export const tools = {
  findOrder: {
    description: 'Tells what an order holds, and how much of its price can still be refunded.',
    inputSchema: z.strictObject({ order }),
  },
  refund: {
    description: 'Pays money back to the customer, if a person approves.',
    inputSchema: z.strictObject({
      order,
      amountInEuros: z.number().positive().multipleOf(0.01),
      reason: z.string().min(1).max(300),
    }),
  },
};

export type ToolName = keyof typeof tools;

/** The title of the task, for each tool that must wait for a person. It is yours, and never the model's. */
export const approvalTitles: Partial<Record<ToolName, string>> = {
  refund: 'The assistant wants to refund an order',
};

// A pretend shop, which forgets its refunds when the process ends.
const orders = [{ tenant: 'acme', order: 'A-17', item: 'Desk lamp', cents: 4000 }];
const refunds = new Map<string, { tenant: string; order: string; cents: number }>();

/** The tenant comes from the run, so nothing that the model says can reach another's orders. */
function find(tenant: string, order: string): { item: string; refundableInEuros: number } {
  const isIt = (each: { tenant: string; order: string }): boolean =>
    each.tenant === tenant && each.order === order;
  const found = orders.find(isIt);
  if (!found) throw new PermanentError(`There is no order ${order}.`);
  const left = [...refunds.values()].filter(isIt).reduce((rest, { cents }) => rest - cents, found.cents);
  return { item: found.item, refundableInEuros: left / 100 };
}

export const shop = defineService('shop', {
  findOrder: {
    payload: tools.findOrder.inputSchema,
    handle: ({ order }, { tenant }) => find(tenant, order),
  },
  refund: {
    payload: tools.refund.inputSchema,
    handle({ order, amountInEuros }, { tenant, idempotencyKey }) {
      // An attempt may be repeated after a crash, with the same key. Pass that key to your payment provider.
      if (!refunds.has(idempotencyKey)) {
        if (amountInEuros > find(tenant, order).refundableInEuros)
          throw new PermanentError('That is more than can be refunded.');
        refunds.set(idempotencyKey, { tenant, order, cents: Math.round(amountInEuros * 100) });
      }
      return { refundedInEuros: amountInEuros };
    },
  },
});
