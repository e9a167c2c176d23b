// Run with: npx batonflow dev --config batonflow.config.ts
import { defineConfig } from 'batonflow';
import { purchasePolicy } from './policy.ts';
import { purchase } from './purchase.ts';
import { purchasing } from './purchasing.ts';

export default defineConfig({
  workflows: [purchase],
  services: [purchasing],
  approvalPolicies: [purchasePolicy],
  demoUsers: [
    { tenant: 'acme', userId: 'erin', name: 'Erin', manager: 'ann' },
    { tenant: 'acme', userId: 'ann', name: 'Ann', manager: 'dora', attributes: { limit: 5000 } },
    { tenant: 'acme', userId: 'sam', name: 'Sam', manager: 'ann', attributes: { limit: 2000 } },
    { tenant: 'acme', userId: 'dora', name: 'Dora', roles: ['finance'], attributes: { limit: 50_000 } },
    { tenant: 'acme', userId: 'fay', name: 'Fay', roles: ['finance'] },
    { tenant: 'acme', userId: 'finn', name: 'Finn', roles: ['finance'] },
    { tenant: 'acme', userId: 'olga', name: 'Olga', rights: ['runs:operate', 'tasks:admin'] },
  ],
});
