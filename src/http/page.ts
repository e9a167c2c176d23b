import { fileURLToPath } from 'node:url';
import { serveStatic } from '@hono/node-server/serve-static';
import { Hono } from 'hono';

// The inbox is built ahead of time, so that a server installs none of its libraries.
const root = fileURLToPath(new URL('../../dist/ui', import.meta.url));

const contentSecurityPolicy =
  "default-src 'self'; style-src 'self' 'unsafe-inline'; img-src 'self' data:; base-uri 'none'; frame-ancestors 'none'";

/** The inbox's files, which hold no data. They refer to each other and to the API by relative addresses. */
export function pageRoutes(): Hono {
  return new Hono()
    .get('/', async (exchange, next) => {
      const { pathname, search } = new URL(exchange.req.url);
      if (!pathname.endsWith('/')) return exchange.redirect(`./${pathname.split('/').at(-1)}/${search}`);
      exchange.header('content-security-policy', contentSecurityPolicy);
      exchange.header('cache-control', 'no-cache');
      return serveStatic({ root, path: 'index.html' })(exchange, next);
    })
    .get('/assets/:file{[\\w-][\\w.-]*}', (exchange, next) => {
      exchange.header('cache-control', 'private, max-age=31536000, immutable');
      return serveStatic({ root, path: `assets/${exchange.req.param('file')}` })(exchange, next);
    });
}
