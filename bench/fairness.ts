import assert from 'node:assert/strict';
import { setTimeout as delay } from 'node:timers/promises';
import { createEngine, defineWorkflow } from '../dist/index.js';
import { fromCallers } from './callers.ts';

// One tenant's single runs, while a worker drains another's backlog. It sends their times to its parent.

const backlog = 100_000;
const samples = 15;

let drained = 0;
const job = defineWorkflow({
  id: 'job',
  version: 1,
  actions: {
    step: async (tenant: string) => {
      if (tenant === 'busy') drained++;
      return tenant;
    },
  },
  run: ({ actions, tenant }) => actions.step(tenant),
});
const options = { database: process.argv[2], workflows: [job] };
// Starts come from an engine that executes nothing, so the single runs go through the queue too.
const [front, worker] = [await createEngine(options), await createEngine(options)];
await fromCallers(256, backlog, () => front.asSystem('busy').runs.start('job'));
await worker.start();

const { runs } = front.asSystem('quiet');
const times: number[] = [];
while (times.length < samples) {
  await delay(100);
  const began = performance.now();
  assert.equal(await runs.result((await runs.start('job')).runId), 'quiet');
  times.push(performance.now() - began);
}
assert(drained > 0 && drained < backlog, 'The backlog must be draining throughout.');
await Promise.all([front.close(), worker.close()]);
process.send?.(times, () => process.exit(0));
