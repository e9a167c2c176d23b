import { z } from 'zod';
import { truncateText } from '../../core/text.ts';
import { instantTextSchema } from '../../core/time.ts';

// What the filters of runs and of dead letters have in common.

const maxSearchLength = 200;

/** A blank one is refused, since it would widen a repair to everything. */
export const searchSchema: z.ZodType<string, string> = z
  .string()
  .max(maxSearchLength)
  .transform((text) => truncateText(text, maxSearchLength).trim())
  .refine((text) => text !== '', 'must have a word');

export const instantSchema = z.preprocess(
  (given) => (given instanceof Date && !Number.isNaN(given.getTime()) ? given.toISOString() : given),
  instantTextSchema,
);
