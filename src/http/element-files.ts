import { fileURLToPath } from 'node:url';
import { serveStatic } from '@hono/node-server/serve-static';
import { Hono } from 'hono';
import { BatonflowError } from '../core/errors.ts';

const root = fileURLToPath(new URL('../../dist/element', import.meta.url));

/** The scripts of `<batonflow-inbox>`. They are the package's own and hold no data, so any page may load them. */
export function elementRoutes(): Hono {
  return new Hono().get('/:file{[\\w-][\\w.-]*\\.js}', async (exchange) => {
    const path = exchange.req.param('file');
    const file = await serveStatic({ root, path, precompressed: true })(exchange, async () => {});
    if (!file) throw new BatonflowError('route_not_found', 'There is no such file.');
    // Every other file has its content's hash in its name.
    file.headers.set('cache-control', path === 'element.js' ? 'no-cache' : 'max-age=31536000, immutable');
    file.headers.set('access-control-allow-origin', '*');
    file.headers.set('x-content-type-options', 'nosniff');
    return file;
  });
}
