import { call, defineWorkflow } from 'batonflow';
import { z } from 'zod';
import { purchasing } from './purchasing.ts';

const PurchaseRequest = z.object({
  item: z.string().trim().min(1).max(120).meta({ title: 'What do you need?' }),
  amount: z.number().min(0.01).max(1_000_000).multipleOf(0.01).meta({ title: 'Amount in euros' }),
  reason: z.string().max(1000).optional().meta({ title: 'What is it for?' }),
});

const euros = new Intl.NumberFormat('en', { style: 'currency', currency: 'EUR' });

export const purchase = defineWorkflow({
  id: 'purchase',
  version: 1,
  title: 'Purchase request',
  input: PurchaseRequest,
  runTitle: ({ item, amount }) => `${item} for ${euros.format(amount)}`,
  actions: {
    placeOrder: call(purchasing.placeOrder, { compensate: purchasing.cancelOrder }),
  },
  async run(context) {
    const { item, amount, reason } = context.input;

    context.setState('Waiting for a manager');
    const { taskId } = await context.actions.createHumanTask({
      taskType: 'approval',
      title: `Approve ${item} for ${euros.format(amount)}`,
      priority: amount >= 5000 ? 'high' : 'medium',
      dueDate: '2 days',
      assignTo: { roles: ['manager'] },
      contextData: { item, amount: euros.format(amount), reason },
    });
    const decision = await context.events.waitFor(`Task:${taskId}:Complete`);
    const { approved, comments } = decision.payload;

    if (!approved) {
      context.setState('Rejected');
      return { approved, decidedBy: decision.actor.userId, comments };
    }

    context.setState('Placing the order');
    const { orderNumber } = await context.actions.placeOrder({ item, amount });
    context.logger.info('The order is placed', { orderNumber });

    context.setState('Ordered');
    return { approved, decidedBy: decision.actor.userId, comments, orderNumber };
  },
});
