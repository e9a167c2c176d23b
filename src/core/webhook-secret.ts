import { z } from 'zod';

/** A Standard Webhooks secret. It gives the base64 alone. */
export const webhookSecretSchema: z.ZodType<string, string> = z
  .string()
  .trim()
  .transform((secret) => secret.replace(/^whsec_/, ''))
  .pipe(
    z.base64('must be base64, with or without "whsec_" before it').min(32, 'must hold at least 24 bytes'),
  );
