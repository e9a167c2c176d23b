import { defineConfig } from 'batonflow';
import { approvalForm, expense } from './expense.ts';

export default defineConfig({
  workflows: [expense],
  forms: [approvalForm],
  taskDefinitions: [{ taskType: 'approval', name: 'Approval', form: 'approval' }],
  // Whom "batonflow dev" lets you act as. In production, people sign in: see production.config.ts.
  demoUsers: [
    { tenant: 'acme', userId: 'erin', name: 'Erin', title: 'Employee' },
    { tenant: 'acme', userId: 'ann', name: 'Ann', title: 'Manager', roles: ['manager'] },
    { tenant: 'acme', userId: 'fay', name: 'Fay', title: 'Finance', roles: ['finance'] },
    {
      tenant: 'acme',
      userId: 'olga',
      name: 'Olga',
      title: 'Operator',
      rights: ['runs:operate', 'tasks:admin'],
    },
  ],
});
