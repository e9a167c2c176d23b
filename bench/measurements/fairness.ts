import assert from 'node:assert/strict';
import { setTimeout as delay } from 'node:timers/promises';
import { defineWorkflow } from '../../dist/index.js';
import { type Setup, scaled } from '../setup.ts';
import { engineOn } from '../systems/batonflow.ts';
import { fromCallers } from './callers.ts';
import { forgetStatements } from './meter.ts';
import { inTurn, timeMs } from './rounds.ts';

/** The milliseconds that one tenant's single runs take, while a worker drains another's backlog. */
export async function measure(setup: Setup, options: { backlog: number }): Promise<number[]> {
  const backlog = scaled(setup, options.backlog);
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
  // Starts come from an engine that executes nothing, so the single runs go through the queue too.
  const front = await engineOn(setup, { workflows: [job] });
  const worker = await engineOn(setup, { workflows: [job] });
  await fromCallers(256, backlog, () => front.asSystem('busy').runs.start('job'));
  await forgetStatements(setup);
  await worker.start();

  const { runs } = front.asSystem('quiet');
  const times = await inTurn(scaled(setup, 15), async () => {
    await delay(100);
    return timeMs(async () => assert.equal(await runs.result((await runs.start('job')).runId), 'quiet'));
  });
  assert(drained > 0 && drained < backlog, 'The backlog must be draining throughout. Try a larger scale.');
  await Promise.all([front.close(), worker.close()]);
  return times;
}
