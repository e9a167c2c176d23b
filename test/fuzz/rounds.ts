import { long } from '../support/long.ts';

/** Settings for fast-check. `TEST_SEED` picks other inputs, and `TEST_LONG=1` tries many more. */
export const rounds = (count, variant = 0) => ({
  seed: Number(process.env.TEST_SEED ?? 20_300_107) + variant,
  numRuns: long ? 12 * count : count,
});
