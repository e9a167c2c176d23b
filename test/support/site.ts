import { once } from 'node:events';
import { serve } from '@hono/node-server';
import { directoryOf } from 'batonflow';
import { createHandler } from 'batonflow/http';
import { expect, inject, onTestFinished } from 'vitest';
import { test as anyTest, openPage, see } from './browser.ts';
import { startInbox } from './inbox.ts';

export const test = anyTest.skipIf(!inject('programs').chromium || !inject('serverUrl'));

const worker = ['tasks:work'];

/** Each has no more rights than their part needs. */
export const staff = {
  erin: { name: 'Erin Hale', rights: ['runs:start', ...worker] },
  ann: { name: 'Ann Okafor', title: 'Manager', roles: ['manager'], rights: worker },
  max: { name: 'Max Berg', title: 'Manager', roles: ['manager'], rights: worker },
  sam: { name: 'Sam Ito', rights: worker },
  ada: { name: 'Ada Novak', rights: ['tasks:admin'] },
  cora: { name: 'Cora Diaz', rights: ['tasks:configure', 'documents:publish'] },
  olga: { name: 'Olga Marsh', rights: ['runs:operate'] },
  gus: { name: 'Gus Lind', tenant: 'globex', roles: ['manager'], rights: worker },
};

/** The open streams of changes that have sent their first event, which comes some time after the headers. */
function liveStreamsOf(server) {
  const live = new Set();
  server.prependListener('request', ({ url }, response) => {
    if (!url.endsWith('/v1/changes')) return;
    const write = response.write.bind(response);
    response.write = (...given) => {
      if (!response.destroyed) live.add(response);
      return write(...given);
    };
    response.on('close', () => live.delete(response));
  });
  return live;
}

/** The app of `startInbox` behind a host's server, which knows people by a cookie. It serves the built page. */
export async function startSite({ people = {}, handler = {}, ...options } = {}) {
  const everyone = Object.entries({ ...staff, ...people }).map(([userId, person]) => ({
    tenant: 'acme',
    userId,
    ...person,
  }));
  const app = await startInbox({ directory: directoryOf(everyone), ...options });
  const authenticate = ({ headers }) =>
    everyone.find(({ userId }) => headers.get('cookie') === `session=${userId}`);
  const handlers = new Map();
  const fetch = (request) => {
    // A restart brings another engine.
    if (!handlers.has(app.engine))
      handlers.set(app.engine, createHandler(app.engine, { authenticate, ...handler }));
    return handlers.get(app.engine)(request);
  };
  const server = serve({ fetch, hostname: '127.0.0.1', port: 0 });
  onTestFinished(() => void server.close().closeAllConnections());
  const streams = liveStreamsOf(server);
  await once(server, 'listening');
  const url = `http://127.0.0.1:${server.address().port}${handler.basePath ?? ''}/`;
  const cookiesOf = (value) => [{ name: 'session', value, domain: '127.0.0.1', path: '/' }];

  return Object.assign(app, {
    url,
    server,
    cookiesOf,
    /** Waits until that many pages follow the changes. A page shows no alert for what happened before. */
    untilLive: (pages) => expect.poll(() => streams.size).toBe(pages),
    /** The engine as that person. */
    sessionOf: (userId) => app.engine.as(everyone.find((person) => person.userId === userId)),
    /** Opens the page as that person, at a route such as `#/inbox/mine`. Its clock starts where the database's stands. */
    async visit(userId, route = '', pageOptions = {}) {
      const page = await openPage(url + route, {
        storageState: { cookies: cookiesOf(userId) },
        prepare: (context) => context.clock.setSystemTime(app.now()),
        ...pageOptions,
      });
      await see(page.getByRole('banner'));
      return page;
    },
  });
}
