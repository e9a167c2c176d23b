import { call, defineWorkflow, failedWith } from 'batonflow';
import { accounting, Invoice } from './accounting.ts';

export const invoiceExport = defineWorkflow({
  id: 'invoice-export',
  version: 1,
  title: 'Invoice export',
  startableBy: 'anyone',
  showResult: true,
  input: Invoice,
  runTitle: ({ number, customer }) => `Invoice ${number} for ${customer}`,
  actions: { exportInvoice: call(accounting.exportInvoice) },
  async run({ actions, input }) {
    try {
      return await actions.exportInvoice(input);
    } catch (error) {
      if (!failedWith(error, 'no_account')) throw error;
    }
    // All the invoices for one service wait on one task.
    const { outcome } = await actions.askPerson({
      taskType: 'choose-account',
      key: input.service,
      title: `Choose an account for "${input.service}"`,
      assignTo: { roles: ['bookkeeper'] },
      priority: 'high',
      dueDate: '4 business hours',
      contextData: { service: input.service },
    });
    return outcome === 'completed' ? actions.exportInvoice(input) : { booking: null };
  },
});
