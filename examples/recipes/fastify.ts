import { getRequestListener } from '@hono/node-server';
import type { Engine } from 'batonflow';
import { createHandler, type HandlerOptions } from 'batonflow/http';
import fastify, { type FastifyInstance } from 'fastify';

export function createFastifyApp(engine: Engine, options: HandlerOptions): FastifyInstance {
  const listener = getRequestListener(createHandler(engine, { ...options, basePath: '/work' }));
  const app = fastify();
  app.register(async (scope) => {
    // Bodies stay unread in this scope only. Your other routes keep their parsers.
    scope.removeAllContentTypeParsers();
    scope.addContentTypeParser('*', (_request, _body, done) => done(null));
    for (const path of ['/work', '/work/*']) {
      scope.all(path, (request, reply) => {
        reply.hijack();
        return listener(request.raw, reply.raw);
      });
    }
  });
  return app;
}
