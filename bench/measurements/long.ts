import assert from 'node:assert/strict';
import { defineWorkflow } from '../../dist/index.js';
import { type Setup, scaled, tenant } from '../setup.ts';
import { median } from '../statistics.ts';
import { engineOn } from '../systems/batonflow.ts';
import { forgetStatements } from './meter.ts';
import { inTurn, rounds, timeMs } from './rounds.ts';

const long = defineWorkflow({
  id: 'long',
  version: 1,
  actions: { step: async (value: number) => value + 1 },
  async run({ actions, input }) {
    let value = 0;
    for (let step = 0; step < (input as number); step++) value = await actions.step(value);
    return value;
  },
});

/** The milliseconds that a step takes, in a run of each length. */
export async function measure(setup: Setup, { lengths }: { lengths: number[] }): Promise<number[]> {
  const engine = await engineOn(setup, { workflows: [long] });
  await engine.start();
  const { runs } = engine.asSystem(tenant);
  const msPerStep = async (length: number): Promise<number> => {
    const steps = scaled(setup, length);
    const run = async (): Promise<void> =>
      assert.equal(await runs.result((await runs.start('long', steps)).runId), steps);
    return (await timeMs(run)) / steps;
  };

  await msPerStep(3000);
  await forgetStatements(setup);
  const times: number[] = [];
  for (const length of lengths) times.push(median(await inTurn(rounds, () => msPerStep(length))));
  await engine.close();
  return times;
}
