import { getRequestListener } from '@hono/node-server';
import type { Engine } from 'batonflow';
import { createHandler, type HandlerOptions } from 'batonflow/http';
import express, { type Express } from 'express';

export function createExpressApp(engine: Engine, options: HandlerOptions): Express {
  const listener = getRequestListener(createHandler(engine, { ...options, basePath: '/work' }));
  const app = express();
  // Ahead of the body parsers, which would use up the request's body.
  app.use('/work', (request, response) => {
    request.url = request.originalUrl; // Express has cut the prefix off
    return listener(request, response);
  });
  app.use(express.json());
  return app;
}
