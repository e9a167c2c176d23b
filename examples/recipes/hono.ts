import type { Engine } from 'batonflow';
import { createHandler, type HandlerOptions } from 'batonflow/http';
import { Hono } from 'hono';

export function createHonoApp(engine: Engine, options: HandlerOptions): Hono {
  const handler = createHandler(engine, { ...options, basePath: '/work' });
  // Ahead of any middleware that reads the body. On Node, `env` tells the handler the caller's address.
  return new Hono().all('/work/*', (context) => handler(context.req.raw, context.env));
}
