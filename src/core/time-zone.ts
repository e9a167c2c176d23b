import { IANAZone } from 'luxon';
import { z } from 'zod';

// The runtime also takes abbreviations, and guesses: to it "BST" is Bangladesh and "EST" has no summer time.
export const timeZoneSchema: z.ZodType<string> = z
  .string()
  .trim()
  .max(100)
  .transform((zone) => (/^(utc|gmt)$/i.test(zone) ? 'UTC' : zone))
  .refine((zone) => zone === 'UTC' || (zone.includes('/') && IANAZone.isValidZone(zone)), {
    error: ({ input }) =>
      `${JSON.stringify(input)} is not an IANA time zone such as "Europe/Berlin" or "UTC"`,
  });
