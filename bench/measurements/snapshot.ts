import assert from 'node:assert/strict';
import pg from 'pg';
import { defineWorkflow } from '../../dist/index.js';
import { type Setup, scaled, tenant } from '../setup.ts';
import { engineOn } from '../systems/batonflow.ts';
import { fromCallers } from './callers.ts';
import { buffersOf } from './meter.ts';

/** While it is open, no dead row can be removed. */
export async function openSnapshot({ databaseUrl }: Setup): Promise<pg.Client> {
  const client = new pg.Client(databaseUrl);
  await client.connect();
  await client.query('begin isolation level repeatable read; select 1');
  return client;
}

const job = defineWorkflow({
  id: 'job',
  version: 1,
  actions: { step: async (value: number) => value + 1 },
  async run({ actions, input, sleep }) {
    await sleep(1);
    return actions.step(input as number);
  },
});

const loneRuns = 20;

/** The buffers that one run touches by itself, once each of `sizes` runs have ended beside an open snapshot. */
export async function measure(setup: Setup, { sizes }: { sizes: number[] }): Promise<number[]> {
  // Starts come from an engine that executes nothing, so that each run passes through the queues.
  const front = await engineOn(setup, { workflows: [job] });
  const worker = await engineOn(setup, { workflows: [job] });
  await worker.start();
  const { runs } = front.asSystem(tenant);
  const run = async (input: number): Promise<void> =>
    assert.equal(await runs.result((await runs.start('job', input)).runId), input + 1);

  const holder = await openSnapshot(setup);
  const buffers: number[] = [];
  for (const [index, size] of sizes.entries()) {
    await fromCallers(256, scaled(setup, size - (sizes[index - 1] ?? 0)), run);
    await run(0);
    buffers.push(await buffersOf(setup, loneRuns, () => run(0)));
  }
  await Promise.all([holder.end(), front.close(), worker.close()]);
  return buffers;
}
