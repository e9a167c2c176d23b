// Run with: npx batonflow dev --config batonflow.config.ts
import { defineConfig } from 'batonflow';
import { accountLookup, pretendAccounting } from './accounting.ts';
import { invoiceExport } from './invoice-export.ts';
import { repairForm, saveAccount } from './repair.ts';

export default defineConfig({
  workflows: [invoiceExport],
  serviceContributors: [pretendAccounting],
  forms: [repairForm],
  taskDefinitions: [{ taskType: 'choose-account', name: 'Missing account', form: 'choose-account' }],
  lookups: { accounts: accountLookup },
  taskHooks: { 'choose-account': saveAccount },
  demoUsers: [
    { tenant: 'acme', userId: 'erin', name: 'Erin', title: 'Sends invoices' },
    { tenant: 'acme', userId: 'bea', name: 'Bea', title: 'Bookkeeper', roles: ['bookkeeper'] },
  ],
});
