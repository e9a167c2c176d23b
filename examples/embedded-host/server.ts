import { randomBytes } from 'node:crypto';
import { resolve } from 'node:path';
import { serve } from '@hono/node-server';
import { serveStatic } from '@hono/node-server/serve-static';
import { createEngine, directoryOf } from 'batonflow';
import { createHandler, signedTokens } from 'batonflow/http';
import { Hono } from 'hono';
import { bundleInto } from './bundle.ts';
import { login, signedIn } from './login.ts';
import { activitiesPage, billingPage, processesPage } from './pages.ts';
import { people } from './people.ts';
import { askManager, forms, seed, spareParts, taskDefinitions } from './workflows.ts';

const staticDir = resolve(process.env.STATIC_DIR || '.batonflow/embedded-host/static');
await bundleInto(staticDir);

const engine = await createEngine({
  database: process.env.DATABASE_URL || undefined,
  dataDir: process.env.DATA_DIR || '.batonflow/embedded-host/data',
  workflows: [askManager, spareParts],
  forms,
  taskDefinitions,
  directory: directoryOf(people),
});
await engine.start();
await seed(engine);

// A product takes its secret from its configuration, so that all its servers share it.
const tokens = signedTokens({ secret: randomBytes(32) });
const workflows = createHandler(engine, {
  basePath: '/workflows',
  authenticate: async (request) => (await tokens.authenticate(request)) ?? signedIn(request),
});

const app = new Hono()
  .all('/workflows/*', (exchange) => workflows(exchange.req.raw))
  .use((exchange, next) => {
    exchange.header('content-security-policy', "default-src 'self'; base-uri 'none'; frame-ancestors 'none'");
    return next();
  })
  .get(
    '/static/*',
    serveStatic({ root: staticDir, rewriteRequestPath: (path) => path.slice('/static'.length) }),
  )
  .route('/', login)
  .get('/inbox-token', async (exchange) => {
    const person = signedIn(exchange.req.raw);
    exchange.header('cache-control', 'no-store');
    return person ? exchange.text(await tokens.sign(person)) : exchange.body(null, 401);
  })
  .get('/', (exchange) => exchange.redirect('/activities'));

const pages = { '/activities': activitiesPage, '/billing': billingPage, '/processes': processesPage };
for (const [path, draw] of Object.entries(pages)) {
  app.get(path, (exchange) => {
    const person = signedIn(exchange.req.raw);
    return person ? exchange.html(draw(person)) : exchange.redirect('/login');
  });
}

serve({ fetch: app.fetch, hostname: '127.0.0.1', port: Number(process.env.PORT || 4683) }, ({ port }) =>
  console.log(`Open http://127.0.0.1:${port}`),
);
