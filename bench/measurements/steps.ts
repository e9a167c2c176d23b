import assert from 'node:assert/strict';
import { type Setup, scaled, tenant } from '../setup.ts';
import { connect } from '../systems/batonflow.ts';
import { openCounted } from '../systems/counted-worker.ts';
import { spawnWorker } from '../systems/separate-worker.ts';
import { fromCallers } from './callers.ts';
import { tableBytes, vacuumFull } from './meter.ts';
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
  /** The worker is another process. Only for Batonflow. */
  split?: boolean;
  /** Also reads what a run takes up after a vacuum. */
  vacuum?: boolean;
}

export async function measure(setup: Setup, options: StepsOptions): Promise<Throughput> {
  const { callers = 64, tenants, finished, snapshot, split, vacuum } = options;
  const workflows = scaled(setup, options.workflows ?? 2000);
  const separate = split ? await spawnWorker(setup, 'counted') : undefined;
  const local = split ? undefined : await openCounted(setup);
  const client = local ?? (await connect(setup));
  const vacuumedUrl = vacuum ? setup.databaseUrl : undefined;
  const emptyBytes = vacuumedUrl ? await tableBytes(vacuumedUrl) : 0;

  let completed = 0;
  const run = async (from: number, count: number): Promise<void> => {
    await fromCallers(from, count, async (input) =>
      assert.equal(await client.runSteps(input, tenants ? `tenant-${input % tenants}` : tenant), input + 3),
    );
    completed += count;
    assert.equal(separate ? (await separate.state()).stepsRun : local?.stepsRun(), completed * 3);
  };

  const holder = snapshot ? await openSnapshot(setup) : undefined;
  if (finished) await run(256, scaled(setup, finished));
  const reading = await throughput(setup, workflows, () => run(callers, workflows), separate);
  await holder?.end();
  await client.close();
  await separate?.end();
  if (!vacuumedUrl) return reading;
  await vacuumFull(vacuumedUrl);
  return { ...reading, vacuumedBytes: ((await tableBytes(vacuumedUrl)) - emptyBytes) / completed };
}
