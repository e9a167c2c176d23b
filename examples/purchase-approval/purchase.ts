import { call, defineWorkflow } from 'batonflow';
import { z } from 'zod';
import { purchasing } from './purchasing.ts';

export const euros = new Intl.NumberFormat('en', { style: 'currency', currency: 'EUR' });
export const money = { 'ui:widget': 'money', 'ui:options': { currency: 'EUR' } };

export const purchase = defineWorkflow({
  id: 'purchase',
  version: 1,
  title: 'Purchase request',
  startableBy: 'anyone',
  showResult: true,
  // An amendment releases the budget, and runs the function again with the new input.
  amendable: true,
  input: z.object({
    item: z.string().trim().min(1).max(120).meta({ title: 'What do you need?' }),
    amount: z.number().min(0.01).max(1_000_000).multipleOf(0.01).meta({ title: 'Amount' }),
    purpose: z.string().max(1000).optional().meta({ title: 'What is it for?' }),
  }),
  inputForm: { amount: money, purpose: { 'ui:widget': 'textarea' } },
  approvalPolicy: 'purchase',
  runTitle: ({ item, amount }) => `${item} for ${euros.format(amount)}`,
  actions: {
    reserveBudget: call(purchasing.reserveBudget, { compensate: purchasing.releaseBudget }),
    placeOrder: call(purchasing.placeOrder),
  },
  async run({ actions, compensate, input, setState }) {
    await actions.reserveBudget(input.amount);
    const title = `Approve ${input.item} for ${euros.format(input.amount)}`;
    const { outcome } = await actions.requestApproval({ policy: 'purchase', title, contextData: input });
    if (outcome !== 'approved') return compensate();

    setState('Placing the order');
    const order = await actions.placeOrder(input);
    setState('Ordered');
    return order;
  },
});
