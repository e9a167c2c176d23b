import { defineService, type Lookup, PermanentError, type ServiceContributor } from 'batonflow';
import { z } from 'zod';

export const Invoice = z.object({
  number: z.string().trim().min(1).max(40).meta({ title: 'Invoice number' }),
  customer: z.string().trim().min(1).max(120).meta({ title: 'Customer' }),
  service: z.string().trim().min(1).max(60).meta({ title: 'Service' }),
});

export const accounts = [
  { value: '4000', label: '4000 Services', isOpen: true },
  { value: '4100', label: '4100 Licences', isOpen: true },
  { value: '4200', label: '4200 Hardware', isOpen: true },
  { value: '4900', label: '4900 Sundries', isOpen: false },
];

export const accountLookup: Lookup = {
  search: ({ text, limit }) => ({
    items: accounts.filter(({ label }) => label.toLowerCase().includes(text.toLowerCase())).slice(0, limit),
  }),
  find: ({ values }) => accounts.filter(({ value }) => values.includes(value)),
};

const exportInvoice = { payload: Invoice, result: z.object({ booking: z.string() }) };
export const accounting = defineService('accounting', { exportInvoice });

/** A pretend accounting system, which refuses an invoice until its service has an account. */
export const pretendAccounting: ServiceContributor = (engine) =>
  defineService('accounting', {
    exportInvoice: {
      ...exportInvoice,
      async handle({ number, service }, { tenant }) {
        const { rows } = await engine().transaction(async (tx) => {
          // In your application, a migration makes this table.
          await tx.query(`create table if not exists service_accounts (
            tenant text, service text, account text, primary key (tenant, service))`);
          const query = 'select account from service_accounts where tenant = $1 and service = $2';
          return tx.query(query, [tenant, service]);
        });
        if (!rows[0]) throw new PermanentError(`"${service}" has no account.`, { code: 'no_account' });
        return { booking: `${rows[0].account}/${number}` };
      },
    },
  });
