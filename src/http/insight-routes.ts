import { Hono } from 'hono';
import type { Authenticated } from './exchange.ts';

/** Mounted under `/v1`. */
export function insightRoutes(): Hono<Authenticated> {
  return new Hono<Authenticated>();
}
