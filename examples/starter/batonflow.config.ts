import { defineConfig } from 'batonflow';
import { expense, policy } from './expense.ts';

export default defineConfig({
  workflows: [expense],
  approvalPolicies: [policy],
  // Whom "batonflow dev" lets you act as. In production, people sign in: see production.config.ts.
  demoUsers: [
    { tenant: 'acme', userId: 'erin', name: 'Erin', title: 'Employee', manager: 'ann' },
    { tenant: 'acme', userId: 'ann', name: 'Ann', title: 'Manager' },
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
