import assert from 'node:assert/strict';
import { createEngine, defineWorkflow } from '../dist/index.js';
import { fromCallers } from './callers.ts';

// The worker's heap as the number of waiting runs grows. It sends its readings to its parent.

const waiting = defineWorkflow({
  id: 'waiting',
  version: 1,
  signals: { go: true },
  run: async ({ events }) => (await events.waitFor('go', { timeout: '30 days' })).payload,
});
const engine = await createEngine({ database: process.argv[2], workflows: [waiting] });
await engine.start();
const { runs } = engine.asSystem('bench');
const first = await runs.start('waiting');

const readings: [runs: number, heapMb: number][] = [];
let started = 1;
for (const total of [2000, 20_000, 100_000]) {
  await fromCallers(64, total - started, () => runs.start('waiting'));
  started = total;
  assert(globalThis.gc);
  globalThis.gc();
  readings.push([total, process.memoryUsage().heapUsed / 2 ** 20]);
}

await runs.signal(first.runId, 'go', 'woken');
assert.equal(await runs.result(first.runId), 'woken');
await engine.close();
process.send?.(readings, () => process.exit(0));
