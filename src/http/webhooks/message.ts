import { Webhook } from 'standardwebhooks';
import { z } from 'zod';
import { durableContextSchema } from '../../core/durable-context.ts';
import { actorSchema } from '../../core/identity.ts';
import { oneOrMany } from '../../core/paging.ts';
import { idSchema } from '../../core/validation.ts';

/** The body of a delivery. Everything that a receiver may act on is in it, and so is signed. */
export const messageSchema = z.object({
  /** The target. */
  type: z.string(),
  timestamp: z.string().optional(),
  data: z.unknown().optional(),
  tenant: idSchema,
  actor: actorSchema.default({ kind: 'none' }),
  attempt: z.int().default(1),
  headers: z.record(z.string(), z.string()).default({}),
  context: durableContextSchema.default({}),
});

export type Message = z.output<typeof messageSchema>;

/** One secret or, during a rotation, several. */
export type Secrets = string | readonly string[];

const secretSchema = z
  .string()
  .trim()
  .transform((secret) => secret.replace(/^whsec_/, ''))
  .pipe(z.base64('must be base64, with or without "whsec_" before it').min(32, 'must hold at least 24 bytes'))
  .transform((secret) => new Webhook(secret));

export const secretsSchema: z.ZodType<Webhook[], unknown> = oneOrMany(secretSchema);
