import { Hono } from 'hono';
import type { Authenticated } from '../exchange.ts';

/** Mounted under `/v1`. */
export function openApiRoutes(_basePath: string): Hono<Authenticated> {
  return new Hono<Authenticated>();
}
