import type { MiddlewareHandler } from 'hono';
import { cors } from 'hono/cors';
import { z } from 'zod';

export interface CorsOptions {
  /** The pages that may call the API from a browser, such as `https://app.example.com`. No patterns. */
  origins: readonly string[];
  /** Lets those pages send cookies. A token does not need it. */
  credentials?: boolean;
}

const originSchema = z
  .string()
  .refine(isOrigin, 'must be one exact origin, such as https://app.example.com, with no path or *')
  .transform((text) => new URL(text).origin);

export const corsOptionsSchema: z.ZodType<CorsOptions> = z.strictObject({
  origins: z.array(originSchema).max(1000),
  credentials: z.boolean().optional(),
});

function isOrigin(text: string): boolean {
  if (text.includes('*') || !URL.canParse(text)) return false;
  const { protocol, origin, href } = new URL(text);
  return /^https?:$/.test(protocol) && href === `${origin}/`;
}

/** It goes before authentication, since a preflight carries neither cookie nor token. */
export function allowOrigins({ origins, credentials }: CorsOptions): MiddlewareHandler {
  const allow = cors({
    origin: [...origins],
    credentials,
    allowMethods: ['GET', 'POST', 'PUT', 'DELETE'],
    exposeHeaders: ['content-disposition', 'retry-after'],
    maxAge: 600,
  });
  return (exchange, next) =>
    origins.includes(exchange.req.header('origin') ?? '') ? allow(exchange, next) : next();
}
