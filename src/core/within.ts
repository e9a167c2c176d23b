import { clearTimeout, setTimeout } from 'node:timers';

/** What `work` gives or, if it takes longer, what `whenLate` gives. The time is real, whatever timers a test has faked. */
export function withinMs<Result>(
  ms: number,
  work: Promise<Result>,
  whenLate: () => Result | Promise<Result>,
): Promise<Result> {
  return new Promise((resolve, reject) => {
    const timer = setTimeout(() => resolve(whenLate()), ms);
    work.then(resolve, reject).finally(() => clearTimeout(timer));
  });
}
