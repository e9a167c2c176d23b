import { once } from 'node:events';
import type { Server } from 'node:http';
import type { AddressInfo } from 'node:net';
import { serve } from '@hono/node-server';
import { createHandler, type HandlerOptions } from '../../dist/http/index.js';
import type { Engine } from '../../dist/index.js';
import { findProgram } from '../../test/support/programs.ts';

export interface Site {
  url: string;
  close(): void;
}

/** Serves the engine's API and pages on loopback. */
export async function openSite(engine: Engine, authenticate: HandlerOptions['authenticate']): Promise<Site> {
  const handler = createHandler(engine, { authenticate });
  const server = serve({ fetch: (request) => handler(request), hostname: '127.0.0.1', port: 0 }) as Server;
  // A request fails if it meets the server closing its idle connection. A browser would send it again.
  server.keepAliveTimeout = 0;
  await once(server, 'listening');
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}/`,
    close: () => server.close().closeAllConnections(),
  };
}

export function findChromium(): string | undefined {
  return findProgram(['chromium-headless-shell', 'chromium', 'chromium-browser', 'google-chrome']);
}
