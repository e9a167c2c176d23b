import { clearTimeout, setTimeout } from 'node:timers';

/** Settles as `work` does or, after `ms`, as `onTimeout` does. It uses real time, even when a test fakes the timers. */
export function withTimeout<Result>(
  ms: number,
  work: Promise<Result>,
  onTimeout: () => Result | Promise<Result>,
): Promise<Result> {
  return new Promise((resolve, reject) => {
    const timer = setTimeout(() => resolve(onTimeout()), ms);
    work.then(resolve, reject).finally(() => clearTimeout(timer));
  });
}

/** Returns a function that runs `effect` on its first call only. */
export function once(effect: () => void): () => void {
  let done = false;
  return () => {
    if (!done) effect();
    done = true;
  };
}

/** Like `Promise.all`, but it rejects only once all have settled, so that none keeps using what the caller closes. */
export async function allFinished<Value>(promises: readonly Promise<Value>[]): Promise<Value[]> {
  await Promise.allSettled(promises);
  return Promise.all(promises);
}

/** A long computation that says, by yielding, where it may be interrupted. */
export type Steps<Result> = Generator<void, Result, void>;

/** Runs a computation when its turn has come, as `paced` does for one tenant. */
export type Pace = <Result>(compute: () => Result) => Promise<Result>;

const sliceMs = 10;

/** Runs the steps in slices, between which the process can do other work. Without a `pace` it runs them at once. */
export async function inSlices<Result>(steps: Steps<Result>, pace: Pace | undefined): Promise<Result> {
  if (!pace) return allAtOnce(steps);
  for (;;) {
    const step = await pace(() => advance(steps, performance.now() + sliceMs));
    if (step.done) return step.value;
  }
}

export function allAtOnce<Result>(steps: Steps<Result>): Result {
  return advance(steps, Number.POSITIVE_INFINITY).value as Result;
}

function advance<Result>(steps: Steps<Result>, until: number): IteratorResult<void, Result> {
  for (;;) {
    const step = steps.next();
    if (step.done || performance.now() >= until) return step;
  }
}
