import type { Setup } from '../setup.ts';
import { loadSystem, type Worker } from './system.ts';

export interface CountedWorker extends Worker {
  stepsRun(): number;
  /** Settles when that many steps have begun in all, with the time at which the last did. One caller at a time. */
  reached(steps: number): Promise<number>;
}

/** In milliseconds, on a clock that all processes share. */
export function now(): number {
  return Number(process.hrtime.bigint()) / 1e6;
}

/** A worker whose every step adds 1, and is counted. */
export async function openCounted(setup: Setup): Promise<CountedWorker> {
  let stepsRun = 0;
  let awaited: { steps: number; resolve(at: number): void } | undefined;
  const worker = await (await loadSystem(setup)).open(setup, async (value) => {
    if (++stepsRun === awaited?.steps) awaited.resolve(now());
    return value + 1;
  });
  return {
    ...worker,
    stepsRun: () => stepsRun,
    reached: (steps) =>
      new Promise((resolve) => {
        awaited = { steps, resolve };
        if (stepsRun >= steps) resolve(now());
      }),
  };
}
