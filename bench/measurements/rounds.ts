import type { Setup } from '../setup.ts';
import { median } from '../statistics.ts';
import type { SeparateWorker } from '../systems/separate-worker.ts';
import { type Costs, startMeter } from './meter.ts';

export const rounds = 3;
const warmUpMs = 4000;

export interface Throughput {
  /** Workflows a second: the median of `rates`. */
  rate: number;
  rates: number[];
  costs?: Costs;
  /** What a workflow takes up after `VACUUM FULL`. */
  vacuumedBytes?: number;
}

export async function timeMs(work: () => Promise<unknown>): Promise<number> {
  const began = performance.now();
  await work();
  return performance.now() - began;
}

export async function inTurn<Result>(times: number, work: () => Promise<Result>): Promise<Result[]> {
  const results: Result[] = [];
  while (results.length < times) results.push(await work());
  return results;
}

/** `round` runs that many workflows. It is repeated for `warmUpMs` first, so that a quick system warms up too. */
export async function throughput(
  setup: Setup,
  workflows: number,
  round: () => Promise<void>,
  worker?: SeparateWorker,
): Promise<Throughput> {
  for (let warmMs = 0; warmMs < warmUpMs * setup.scale; ) warmMs += await timeMs(round);
  const costsOf = await startMeter(setup, worker);
  const rates = await inTurn(rounds, async () => (workflows * 1000) / (await timeMs(round)));
  return { rate: median(rates), rates, costs: await costsOf(workflows * rounds) };
}
