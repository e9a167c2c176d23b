import assert from 'node:assert/strict';
import { type Setup, scaled } from '../setup.ts';
import { openCounted } from '../systems/counted-worker.ts';
import type { Worker } from '../systems/system.ts';
import { fromCallers } from './callers.ts';
import { type Throughput, throughput } from './rounds.ts';

export async function measure(setup: Setup): Promise<Throughput> {
  const workflows = scaled(setup, 2000);
  const worker = await openCounted(setup);
  const reading = await throughput(setup, workflows, async () => {
    const before = worker.stepsRun();
    const started: Awaited<ReturnType<Worker['startApproval']>>[] = [];
    await fromCallers(64, workflows, async (input) => {
      started[input] = await worker.startApproval(input);
    });
    await fromCallers(64, workflows, async (input) => {
      const run = started[input];
      assert(run);
      await worker.signal(run.id, 10);
      assert.equal(await run.result(), input + 12);
    });
    assert.equal(worker.stepsRun() - before, workflows * 2);
  });
  await worker.close();
  return reading;
}
