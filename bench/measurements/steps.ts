import assert from 'node:assert/strict';
import { type Setup, scaled, tenant } from '../setup.ts';
import { openCounted } from '../systems/counted-worker.ts';
import { fromCallers } from './callers.ts';
import { type Throughput, throughput } from './rounds.ts';
import { openSnapshot } from './snapshot.ts';

export interface StepsOptions {
  workflows?: number;
  callers?: number;
  tenants?: number;
  /** How many runs finish before the warm-up. */
  finished?: number;
  /** Keeps a snapshot open throughout, so that no dead row can be removed. */
  snapshot?: boolean;
}

export async function measure(setup: Setup, options: StepsOptions): Promise<Throughput> {
  const { callers = 64, tenants, finished, snapshot } = options;
  const workflows = scaled(setup, options.workflows ?? 2000);
  const worker = await openCounted(setup);
  const run = async (from: number, count: number): Promise<void> => {
    const before = worker.stepsRun();
    await fromCallers(from, count, async (input) =>
      assert.equal(await worker.runSteps(input, tenants ? `tenant-${input % tenants}` : tenant), input + 3),
    );
    assert.equal(worker.stepsRun() - before, count * 3);
  };

  const holder = snapshot ? await openSnapshot(setup) : undefined;
  if (finished) await run(256, scaled(setup, finished));
  const reading = await throughput(setup, workflows, () => run(callers, workflows));
  await holder?.end();
  await worker.close();
  return reading;
}
