import { createHandler } from 'batonflow/http';
import { expect, onTestFinished, vi } from 'vitest';
import { hour, serverTest, startApp } from '../../../../test/support/app.ts';
import { startProvider } from '../../../../test/support/openid-provider.ts';

const site = 'https://inbox.test/flows';
const accounts = {
  ann: { tenant: 'acme', roles: ['manager'] },
  guest: {},
  crowded: { tenant: 'acme', roles: Array.from({ length: 400 }, (_, index) => `group-${index}`) },
};

/** Keeps cookies. Requests for the site go to a new handler each time, as if to any worker. */
function browserFor(engine, oidc) {
  const jar = new Map();
  async function send(url, { headers, ...init } = {}) {
    const cookie = [...jar].map((pair) => pair.join('=')).join('; ');
    const request = new Request(url, { redirect: 'manual', headers: { cookie, ...headers }, ...init });
    const response = await (url.startsWith(oidc.issuer)
      ? fetch
      : createHandler(engine, { oidc, basePath: '/flows' }))(request);
    for (const line of response.headers.getSetCookie()) {
      const [, name, value] = /^([^=]+)=([^;]*)/.exec(line);
      if (value) jar.set(name, value);
      else jar.delete(name);
    }
    const location = response.headers.get('location');
    return {
      status: response.status,
      headers: response.headers,
      text: await response.text(),
      next: location && new URL(location, url).href,
    };
  }
  /** Gives the address with which the provider sends the browser back. */
  async function visitProvider(login, place = '') {
    let { next } = await send(`${site}/auth/login?return=${encodeURIComponent(place)}`);
    while (next.startsWith(oidc.issuer))
      ({ next } = await send(next.includes('/interaction/') ? `${next}?login=${login}` : next));
    return next;
  }
  return { jar, send, visitProvider, signIn: async (...how) => send(await visitProvider(...how)) };
}

serverTest('a person signs in at the provider, comes back to their place, and signs out', async () => {
  const { engine } = await startApp({}, { start: false });
  const { options } = await startProvider(site, accounts);
  const { jar, send, signIn } = browserFor(engine, {
    ...options,
    rightsByRole: { manager: ['tasks:admin'] },
  });
  const me = async () => JSON.parse((await send(`${site}/v1/me`)).text);

  expect((await me()).code).toBe('unauthenticated');
  expect((await send(`${site}/`)).text).toContain(`href="${site}/auth/login"`);
  const arrival = await signIn('ann', '?from=mail#/inbox/actionable/7');
  expect(arrival.next).toBe(`${site}/?from=mail#/inbox/actionable/7`);
  const cookie = arrival.headers.getSetCookie().find((line) => line.includes('-session='));
  expect(cookie).toMatch(/^__Host-.*; Max-Age=28800; Path=\/; HttpOnly; Secure; SameSite=Lax$/);
  expect(await me()).toMatchObject({
    ...accounts.ann,
    userId: 'ann',
    rights: ['tasks:admin'],
    canSignOut: true,
  });
  for (const place of ['//other.test', 'https://other.test', '/\\other.test', `#${'x'.repeat(5000)}`])
    expect((await signIn('ann', place)).next).toBe(`${site}/`);

  const [name, value] = [...jar].find(([each]) => each.endsWith('-session'));
  const statusWith = async (sealed, changes) =>
    (
      await browserFor(engine, { ...options, ...changes }).send(`${site}/v1/me`, {
        headers: { cookie: `${name}=${sealed}` },
      })
    ).status;
  expect(await statusWith(value)).toBe(200);
  expect(await statusWith(value, { cookieSecret: `${options.cookieSecret}!` })).toBe(401);
  for (let tab = 0; tab < 6; tab++) await send(`${site}/auth/login`);
  const logins = [...jar].filter(([each]) => each.includes('-login-'));
  expect(logins).toHaveLength(4);
  for (const wrong of ['nonsense', value.slice(0, -4), logins[0][1]])
    expect(await statusWith(wrong)).toBe(401);

  const signOut = (origin) => send(`${site}/auth/logout`, { method: 'POST', headers: { origin } });
  expect((await signOut('https://other.test')).status).toBe(403);
  expect((await me()).userId).toBe('ann');
  const { next } = await signOut('https://inbox.test');
  expect((await me()).code).toBe('unauthenticated');
  expect((await send(next)).text).toContain('Leave');

  vi.useFakeTimers({ toFake: ['Date'], now: Date.now() + 8 * hour });
  onTestFinished(() => vi.useRealTimers());
  expect(await statusWith(value)).toBe(401);
});

serverTest('a refused sign-in gets a page that says why, and no session', async () => {
  const { engine } = await startApp({}, { start: false });
  const { options, server } = await startProvider(site, accounts);
  const fresh = () => browserFor(engine, options);
  const expectRefusal = ({ status, text, headers }, reason, expected = 403) => {
    expect({ status, text }).toEqual({ status: expected, text: expect.stringContaining(reason) });
    expect(headers.getSetCookie().join()).not.toContain('-session=');
  };

  expectRefusal(await fresh().signIn('stranger'), 'did not allow');
  expectRefusal(await fresh().signIn('guest'), 'no valid tenant');
  expectRefusal(await fresh().signIn('crowded'), 'more roles');
  const [first, second, third] = [fresh(), fresh(), fresh()];
  const [own, others, late] = await Promise.all(
    [first, second, third].map((each) => each.visitProvider('ann')),
  );
  expectRefusal(await first.send(others), 'another browser');
  expectRefusal(
    await first.send(own.replace(/code=[^&]+/, /code=[^&]+/.exec(others)[0])),
    'could not confirm',
  );

  server.close().closeAllConnections();
  expectRefusal(await third.send(late), 'not available', 503);
  expectRefusal(await fresh().send(`${site}/auth/login`), 'not available', 503);
});

serverTest('a public client signs in, and so does one whose secret must go in a header', async () => {
  const { engine } = await startApp({}, { start: false });
  for (const method of ['none', 'client_secret_basic']) {
    const { options, server } = await startProvider(site, accounts, method);
    const schemes = [];
    server.on('request', ({ url, headers }) => url === '/token' && schemes.push(headers.authorization));
    const { send, signIn } = browserFor(engine, options);
    await signIn('ann');
    expect(JSON.parse((await send(`${site}/v1/me`)).text)).toMatchObject({ userId: 'ann' });
    expect(schemes).toEqual([method === 'none' ? undefined : expect.stringMatching(/^Basic /)]);
  }
});
