import { once } from 'node:events';
import { serve } from '@hono/node-server';
import { createHandler } from 'batonflow/http';
import { onTestFinished } from 'vitest';

/** Serves the engine on loopback, and returns the origin. The engine is asked for at the first request. */
export async function serveEngine(engine, options) {
  let handler: ReturnType<typeof createHandler> | undefined;
  const fetch = (request, bindings) => {
    handler ??= createHandler(engine(), options);
    return handler(request, bindings);
  };
  const server = serve({ fetch, port: 0, hostname: '127.0.0.1', overrideGlobalObjects: false });
  await once(server, 'listening');
  onTestFinished(() => void server.close().closeAllConnections());
  return `http://127.0.0.1:${server.address().port}`;
}
