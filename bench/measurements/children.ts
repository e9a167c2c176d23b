import assert from 'node:assert/strict';
import { type Setup, scaled } from '../setup.ts';
import { openCounted } from '../systems/counted-worker.ts';
import { type Throughput, throughput } from './rounds.ts';

const parents = 2;

/** The rate and the costs are those of a child. One parent runs at a time. */
export async function measure(setup: Setup): Promise<Throughput> {
  const children = scaled(setup, 500);
  const worker = await openCounted(setup);
  const reading = await throughput(setup, parents * children, async () => {
    for (let parent = 0; parent < parents; parent++) {
      const first = worker.stepsRun();
      const expected = Array.from({ length: children }, (_, index) => first + index + 1);
      assert.deepEqual(await worker.runChildren?.(first, children), expected);
      assert.equal(worker.stepsRun() - first, children);
    }
  });
  await worker.close();
  return reading;
}
