import assert from 'node:assert/strict';
import { setTimeout as delay } from 'node:timers/promises';
import { spawnScript } from '../processes/spawn.ts';
import { type Setup, scaled } from '../setup.ts';
import { median, percentile } from '../statistics.ts';
import { now, openCounted } from '../systems/counted-worker.ts';
import { forgetStatements } from './meter.ts';
import { inTurn, rounds } from './rounds.ts';

// Long enough for a run to get from its first step into its wait.
const settleMs = 10;

/** The milliseconds from sending a signal to the start of the next step. */
export async function measure(
  setup: Setup,
  { remote }: { remote: boolean },
): Promise<{ p50: number; p99: number }> {
  const worker = await openCounted(setup);
  const signaller = remote
    ? spawnScript(new URL('../processes/signaller.js', import.meta.url), setup)
    : undefined;
  await signaller?.answer();

  const signal = async (id: string): Promise<number> => {
    if (signaller) {
      signaller.send(id);
      return signaller.answer<number>();
    }
    const sentAt = now();
    await worker.signal(id, 1);
    return sentAt;
  };
  const sample = async (): Promise<number> => {
    const before = worker.stepsRun();
    const run = await worker.startApproval(before);
    await worker.reached(before + 1);
    await delay(settleMs);
    const [wokenAt, sentAt] = await Promise.all([worker.reached(before + 2), signal(run.id)]);
    assert.equal(await run.result(), before + 3);
    return wokenAt - sentAt;
  };

  await inTurn(scaled(setup, 100), sample);
  await forgetStatements(setup);
  const times = await inTurn(rounds, () => inTurn(scaled(setup, 200), sample));
  await signaller?.end();
  await worker.close();
  const at = (percent: number): number => median(times.map((round) => percentile(round, percent)));
  return { p50: at(50), p99: at(99) };
}
