import { type ApprovalPolicy, defineWorkflow } from 'batonflow';
import { z } from 'zod';
import { euros, money } from '../purchase-approval/purchase.ts';

const Line = z.object({
  what: z.string().min(1).max(120).meta({ title: 'What' }),
  amount: z.number().min(0.01).max(100_000).multipleOf(0.01).meta({ title: 'Amount' }),
  receipt: z.string().optional().meta({ title: 'Receipt', format: 'attachment' }),
});

const Claim = z.object({
  purpose: z.string().trim().min(1).max(120).meta({ title: 'What was it for?' }),
  lines: z
    .array(Line.meta({ title: 'Expense' }))
    .min(1)
    .max(20)
    .meta({ title: 'Expenses' }),
});

const titleOf = ({ purpose, lines }: z.infer<typeof Claim>): string =>
  `${purpose}, ${euros.format(lines.reduce((sum, { amount }) => sum + amount, 0))}`;

export const expensePolicy: ApprovalPolicy = {
  name: 'expense',
  title: 'Expenses',
  overridable: true,
  stages: [{ name: 'Manager', assignTo: { requesterManager: true }, dueDate: '3 business days' }],
};

/** Sending back, replying, amending and withdrawing need no code here. */
export const expense = defineWorkflow({
  id: 'expense',
  version: 1,
  title: 'Expense claim',
  startableBy: 'anyone',
  amendable: true,
  input: Claim,
  inputForm: {
    lines: { items: { amount: money, receipt: { 'ui:options': { accept: '.pdf,.txt,image/*' } } } },
  },
  approvalPolicy: 'expense',
  runTitle: titleOf,
  async run({ actions, input }) {
    await actions.requestApproval({
      policy: 'expense',
      title: `Expenses: ${titleOf(input)}`,
      contextData: input,
    });
  },
});
