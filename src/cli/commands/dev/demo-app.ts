import { Hono } from 'hono';
import { BatonflowError } from '../../../core/errors.ts';
import { rights } from '../../../core/identity.ts';
import type { Engine } from '../../../engine/engine.ts';
import { createHandler } from '../../../http/handler.ts';
import { type DemoUser, type PageOptions, pageRoutes } from '../../../http/inbox-page.ts';
import { toProblem } from '../../../http/problems.ts';
import { checkDemoUsers } from '../../../people/demo-users.ts';

const defaultUsers = [
  { tenant: 'demo', userId: 'requester', name: 'Requester', title: 'Starts workflows', manager: 'manager' },
  { tenant: 'demo', userId: 'manager', name: 'Manager', title: 'Has the role "manager"', roles: ['manager'] },
  { tenant: 'demo', userId: 'operator', name: 'Operator', title: 'Sees every run and task', rights },
];

export function readDemoUsers(users: unknown = defaultUsers): DemoUser[] {
  return checkDemoUsers(users);
}

/** The header `x-demo-user` holds `<tenant>/<userId>`, each part percent-encoded. */
function findDemoUser(users: readonly DemoUser[], request: Request): DemoUser | undefined {
  const chosen = request.headers.get('x-demo-user');
  // A browser that opens the API's description sends no such header.
  if (chosen === null && /^\/v1\/(docs|openapi\.json)\b/.test(new URL(request.url).pathname)) return users[0];
  return users.find(
    ({ tenant, userId }) => `${encodeURIComponent(tenant)}/${encodeURIComponent(userId)}` === chosen,
  );
}

const loopbackHost = /^(127\.0\.0\.1|localhost|\[::1\])(:\d+)?$/i;

/** The API and the inbox, where anyone may be any demo user. So no other site may reach it through a browser. */
export function createDemoApp(engine: Engine, users: readonly DemoUser[], page: PageOptions = {}): Hono {
  const handler = createHandler(engine, {
    authenticate: (request) => findDemoUser(users, request),
    apiKeys: true,
    page,
  });
  return new Hono()
    .use((context, next) => {
      const { host = '', origin } = context.req.header();
      if (loopbackHost.test(host) && (origin === undefined || origin === `http://${host.toLowerCase()}`))
        return next();
      throw new BatonflowError(
        'forbidden',
        'batonflow dev answers only its own page, at a loopback address.',
      );
    })
    .get('/settings.json', (context) => context.json({ ...page, demoUsers: users }))
    .route('/', pageRoutes(page))
    .all('*', (context) => handler(context.req.raw))
    .onError((error) => toProblem(error, engine.logger));
}
