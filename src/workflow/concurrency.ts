import { z } from 'zod';

/** How many runs may be under way at once: in all tenants together, or with `perTenant` in each. */
export type Concurrency = number | { limit: number; perTenant?: boolean };

const limit = z.int32().min(1);

/** It changes no value, since a document is stored as it was written. */
export const concurrencySchema: z.ZodType<Concurrency> = z.union(
  [limit, z.strictObject({ limit, perTenant: z.boolean().optional() })],
  'must be a whole number from 1, or { limit, perTenant }',
);

export function readConcurrency(given: Concurrency | undefined): Exclude<Concurrency, number> | undefined {
  return typeof given === 'number' ? { limit: given } : given;
}
