import { defineService, PermanentError } from 'batonflow';
import { z } from 'zod';

export const accounts = ['4000 Services', '4100 Licences', '4200 Hardware'];

export const Invoice = z.object({
  number: z.string().trim().min(1).max(40).meta({ title: 'Invoice number' }),
  customer: z.string().trim().min(1).max(120).meta({ title: 'Customer' }),
  account: z.string().trim().max(60).default('Consulting').meta({ title: 'Account' }),
});

/** A pretend accounting system, which refuses an invoice for an account that it does not have. */
export const accounting = defineService('accounting', {
  exportInvoice: {
    payload: Invoice,
    result: z.object({ booking: z.string() }),
    handle({ number, account }) {
      if (!accounts.includes(account)) throw new PermanentError(`There is no account "${account}".`);
      return { booking: `${account.slice(0, 4)}/${number}` };
    },
  },
});
