import assert from 'node:assert/strict';
import { createEngine, defineWorkflow } from '../dist/index.js';

// What a step costs early and late in one run's history. It sends its readings to its parent.

const eventsPerStep = 2;
const window = 100;
const marks = [100, 10_000, 40_000];
const steps = Math.max(...marks) / eventsPerStep + window + 1;

let times: number[] = [];
const long = defineWorkflow({
  id: 'long',
  version: 1,
  actions: { step: async () => void times.push(performance.now()) },
  async run({ actions, input }) {
    for (let step = 0; step < (input as number); step++) await actions.step();
  },
});
const engine = await createEngine({ database: process.argv[2], workflows: [long] });
await engine.start();
const { runs } = engine.asSystem('bench');
// The first run is the warm-up.
for (const count of [3000, steps]) {
  times = [];
  await runs.result((await runs.start('long', count)).runId);
  assert.equal(times.length, count);
}
await engine.close();

const readings = marks.map((event) => {
  const first = event / eventsPerStep;
  return [event, ((times[first + window] as number) - (times[first] as number)) / window];
});
process.send?.(readings, () => process.exit(0));
