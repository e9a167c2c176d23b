import { defineConfig } from 'batonflow';
import { accounting } from '../invoice-export/accounting.ts';
import { invoiceExport } from '../invoice-export/invoice-export.ts';
import { approvalForm } from '../purchase-approval/approval-form.ts';
import { purchase } from '../purchase-approval/purchase.ts';
import { purchasing } from '../purchase-approval/purchasing.ts';
import { expense, receiptsForm, reviewForm } from './expense.ts';
import { mail } from './mail.ts';
import { people } from './people.ts';
import { supplier, supplierForm } from './supplier.ts';

export default defineConfig({
  dataDir: process.env.DEMO_DATA_DIR || '.batonflow/demo',
  workflows: [purchase, expense, supplier, invoiceExport],
  services: [purchasing, accounting, mail],
  forms: [approvalForm, reviewForm, receiptsForm, supplierForm],
  taskDefinitions: [
    { taskType: 'approval', name: 'Approval', form: 'approval' },
    {
      taskType: 'expense-review',
      name: 'Expense review',
      form: 'expense-review',
      defaultAssignment: { roles: ['manager'] },
    },
    { taskType: 'expense-receipts', name: 'Receipts', form: 'expense-receipts', defaultSlaDays: 7 },
    {
      taskType: 'supplier-check',
      name: 'Supplier check',
      form: 'supplier-check',
      defaultSla: '5 business days',
      defaultAssignment: { roles: ['finance', 'manager'] },
    },
  ],
  demoUsers: people,
});
