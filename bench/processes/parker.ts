import assert from 'node:assert/strict';
import { setTimeout as delay } from 'node:timers/promises';
import { fromCallers } from '../measurements/callers.ts';
import type { Setup } from '../setup.ts';
import { openCounted } from '../systems/counted-worker.ts';
import { readInput } from './spawn.ts';

// A worker that starts runs which then wait, and tells its parent what memory it has with them.

export interface Parked {
  rssMb: number;
  heapMb: number;
  /** A few of the runs, from the middle of equal stretches of them. */
  kept: { id: string; input: number }[];
}

const settleMs = 3000;
const { setup, runs, keep } = readInput<{ setup: Setup; runs: number; keep: number }>();
const inputs = Array.from({ length: keep }, (_, index) => Math.floor((runs * (index + 0.5)) / keep));
const kept: Parked['kept'] = [];

const worker = await openCounted(setup);
await fromCallers(64, runs, async (input) => {
  const { id } = await worker.startApproval(input);
  if (inputs.includes(input)) kept.push({ id, input });
});
await worker.reached(runs);
assert(globalThis.gc);
// Freed pages go back to the system some time after a collection.
for (let pass = 0; pass < 2; pass++) {
  await delay(settleMs);
  globalThis.gc();
}
assert.equal(worker.stepsRun(), runs);
const { rss, heapUsed } = process.memoryUsage();
process.send?.({ rssMb: rss / 2 ** 20, heapMb: heapUsed / 2 ** 20, kept } satisfies Parked);
