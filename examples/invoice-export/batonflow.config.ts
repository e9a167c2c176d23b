// Run with: npx batonflow dev --config batonflow.config.ts
import { defineConfig } from 'batonflow';
import { accounting } from './accounting.ts';
import { invoiceExport } from './invoice-export.ts';

export default defineConfig({
  workflows: [invoiceExport],
  services: [accounting],
  demoUsers: [
    { tenant: 'acme', userId: 'erin', name: 'Erin', title: 'Sends invoices' },
    { tenant: 'acme', userId: 'bea', name: 'Bea', title: 'Bookkeeper', roles: ['bookkeeper'] },
  ],
});
