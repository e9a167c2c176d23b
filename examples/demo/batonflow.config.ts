import { defineConfig } from 'batonflow';
import { accountLookup, pretendAccounting } from '../invoice-export/accounting.ts';
import { invoiceExport } from '../invoice-export/invoice-export.ts';
import { repairForm, saveAccount } from '../invoice-export/repair.ts';
import { purchasePolicy } from '../purchase-approval/policy.ts';
import { purchase } from '../purchase-approval/purchase.ts';
import { purchasing } from '../purchase-approval/purchasing.ts';
import { expense, expensePolicy } from './expense.ts';
import { mail } from './mail.ts';
import { people } from './people.ts';
import { supplier, supplierForm } from './supplier.ts';

export default defineConfig({
  dataDir: process.env.DEMO_DATA_DIR || '.batonflow/demo',
  workflows: [purchase, expense, supplier, invoiceExport],
  approvalPolicies: [purchasePolicy, expensePolicy],
  services: [purchasing, mail],
  serviceContributors: [pretendAccounting],
  forms: [repairForm, supplierForm],
  taskDefinitions: [
    { taskType: 'choose-account', name: 'Missing account', form: 'choose-account' },
    {
      taskType: 'supplier-check',
      name: 'Supplier check',
      form: 'supplier-check',
      defaultSla: '5 business days',
      defaultAssignment: { roles: ['finance', 'manager'] },
    },
  ],
  lookups: { accounts: accountLookup },
  taskHooks: { 'choose-account': saveAccount },
  demoUsers: people,
});
