import { type ApprovalPolicy, type Delivery, defineWorkflow } from 'batonflow';
import { z } from 'zod';

/** The inbox makes the request's form from this. */
const Expense = z.object({
  purpose: z.string().trim().min(1).max(120).meta({ title: 'What was it for?' }),
  amount: z.number().min(0.01).max(100_000).multipleOf(0.01).meta({ title: 'Amount' }),
});

/** Who must approve, in order. Each stage is a task in someone's inbox. */
export const policy: ApprovalPolicy = {
  name: 'expense',
  stages: [
    {
      name: 'Manager',
      assignTo: { requesterManager: true },
      dueDate: '2 business days',
      expireAfter: '10 business days',
    },
  ],
};

export const expense = defineWorkflow({
  id: 'expense',
  version: 1,
  title: 'Expense claim',
  // Who may send one from the inbox.
  startableBy: 'anyone',
  input: Expense,
  inputForm: { amount: { 'ui:widget': 'money', 'ui:options': { currency: 'EUR' } } },
  // Shows the requester who will be asked, before they send it.
  approvalPolicy: 'expense',
  runTitle: ({ purpose }) => purpose,
  actions: {
    // Side effects belong in actions. After a failure or a crash one is repeated with the same key.
    // Give that key to your payment provider, so that it pays once.
    pay: async (amount: number, { idempotencyKey }: Delivery) =>
      console.log(`Paying ${amount} with the key ${idempotencyKey}`),
  },
  async run({ actions, input, setState }) {
    const title = `Approve €${input.amount.toFixed(2)} for ${input.purpose}`;
    const { outcome } = await actions.requestApproval({ policy: 'expense', title, contextData: input });
    if (outcome !== 'approved') return outcome;

    await actions.pay(input.amount);
    setState('Paid');
    return 'paid';
  },
});
