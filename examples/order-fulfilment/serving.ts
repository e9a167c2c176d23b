import { serve } from '@hono/node-server';
import type { Engine } from 'batonflow';
import { readBooks } from './books.ts';

// Both processes listen on loopback only. These defaults are for trying the example, and for nothing else.

export const secret: string = process.env.WEBHOOK_SECRET ?? 'whsec_ZXhhbXBsZS1vbmx5LW5vdC1hLXJlYWwtc2VjcmV0';
export const token: string = process.env.API_TOKEN ?? 'example-token';
export const shopUrl: string = process.env.SHOP_URL ?? 'http://127.0.0.1:4681';
export const warehouseUrl: string = process.env.WAREHOUSE_URL ?? 'http://127.0.0.1:4682';

export function hasToken(request: Request): boolean {
  return request.headers.get('authorization') === `Bearer ${token}`;
}

type Handler = (request: Request) => Promise<Response>;

/** Serves the other process at `/hooks`, this one's books at `/books`, and the rest through `api`. */
export function listen(engine: Engine, url: string, hooks: Handler, api?: Handler): void {
  const fetch: Handler = async (request) => {
    const { pathname } = new URL(request.url);
    if (pathname === '/hooks') return hooks(request);
    if (pathname === '/books' && hasToken(request)) return Response.json(await readBooks(engine));
    return api?.(request) ?? new Response(null, { status: 404 });
  };
  const port = Number(process.env.PORT || new URL(url).port);
  serve({ fetch, port, hostname: '127.0.0.1' }, () => console.log(`Listening on http://127.0.0.1:${port}`));
}
