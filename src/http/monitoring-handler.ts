import type { Engine } from '../engine/engine.ts';

export function createMonitoringHandler(_engine: Engine): (request: Request) => Promise<Response> {
  return async () => new Response(null, { status: 404 });
}
