import { defineConfig } from 'batonflow';
import { approvalForm } from './approval-form.ts';
import { purchase } from './purchase.ts';
import { purchasing } from './purchasing.ts';

export default defineConfig({
  workflows: [purchase],
  services: [purchasing],
  forms: [approvalForm],
  taskDefinitions: [{ taskType: 'approval', name: 'Approval', form: 'approval' }],
  demoUsers: [
    { tenant: 'acme', userId: 'erin', name: 'Erin', title: 'Employee', rights: ['runs:start', 'tasks:work'] },
    { tenant: 'acme', userId: 'ann', name: 'Ann', title: 'Manager', roles: ['manager'] },
    { tenant: 'acme', userId: 'max', name: 'Max', title: 'Manager', roles: ['manager'] },
    { tenant: 'acme', userId: 'sam', name: 'Sam', title: 'Team lead' },
    { tenant: 'acme', userId: 'fay', name: 'Fay', title: 'Finance', roles: ['finance'] },
    { tenant: 'acme', userId: 'finn', name: 'Finn', title: 'Finance', roles: ['finance'] },
    { tenant: 'acme', userId: 'dora', name: 'Dora', title: 'Director', roles: ['director'] },
    {
      tenant: 'acme',
      userId: 'olga',
      name: 'Olga',
      title: 'Operator',
      rights: ['runs:operate', 'tasks:admin', 'tasks:configure'],
    },
    { tenant: 'globex', userId: 'gus', name: 'Gus', title: 'Manager at another tenant', roles: ['manager'] },
  ],
});
