// Run with: npx batonflow dev --config batonflow.config.ts
import { defineConfig } from 'batonflow';
import { agent } from './agent.ts';
import { mockModel } from './mock-model.ts';
import { modelService } from './model.ts';
import { shop } from './shop.ts';

// It follows a script. Put a real model in its place, as README.md shows.
const model = mockModel(
  [['findOrder', { order: 'A-17' }]],
  [['refund', { order: 'A-17', amountInEuros: 15, reason: 'The shade arrived dented.' }]],
  'I have dealt with order A-17.',
);

export default defineConfig({
  workflows: [agent],
  services: [modelService(model), shop],
  demoUsers: [
    { tenant: 'acme', userId: 'erin', name: 'Erin', title: 'Support', roles: ['support'] },
    { tenant: 'acme', userId: 'ann', name: 'Ann', title: 'Supervisor', roles: ['supervisor'] },
  ],
});
