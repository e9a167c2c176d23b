import { createHandler, signedTokens } from 'batonflow/http';
import { SignJWT, UnsecuredJWT } from 'jose';
import { expect, onTestFinished, vi } from 'vitest';
import { pureTest, serverTest } from '../../../test/support/app.ts';
import { startInbox } from '../../../test/support/inbox.ts';

const secret = 'a secret of the tests, long enough';
const ann = { tenant: 'acme', userId: 'ann', roles: ['manager'], rights: ['tasks:work'] };
const bearing = (authorization) => new Request('http://localhost/', { headers: { authorization } });

pureTest('a token names its person to one audience, for a short time', async () => {
  vi.useFakeTimers({ toFake: ['Date'] });
  onTestFinished(() => vi.useRealTimers());
  const tokens = signedTokens({ secret });
  const personOf = (token) => tokens.authenticate(bearing(`bearer ${token}`));
  const token = await tokens.sign({ ...ann, passwordHash: 'private' });
  expect(await personOf(token)).toEqual(ann);
  expect(Buffer.from(token.split('.')[1], 'base64url').toString()).not.toContain('private');

  const claims = { ...ann, sub: 'ann', aud: 'batonflow' };
  const foreign = (more) =>
    new SignJWT({ ...claims, ...more }).setProtectedHeader({ alg: 'HS256' }).sign(Buffer.from(secret));
  const now = Math.floor(Date.now() / 1000);
  expect(await personOf(await foreign({ exp: now + 60 }))).toEqual(ann);
  for (const refused of [
    'nonsense',
    await signedTokens({ secret: `${secret}!` }).sign(ann),
    await signedTokens({ secret, audience: 'staging' }).sign(ann),
    new UnsecuredJWT({ ...claims, exp: now + 60 }).encode(),
    await foreign({}),
    await foreign({ exp: now + 86_400 }),
    await foreign({ exp: now + 60, tenant: undefined }),
  ])
    expect(await personOf(refused)).toBeUndefined();
  vi.advanceTimersByTime(299_000);
  expect(await personOf(token)).toEqual(ann);
  vi.advanceTimersByTime(1000);
  expect(await personOf(token)).toBeUndefined();

  expect(() => signedTokens({ secret: 'short' })).toThrow(/secret: must have at least 32 bytes/);
  expect(() => signedTokens({ secret, lifetime: '2 hours' })).toThrow(/lifetime: must be from a second/);
  await expect(tokens.sign({ tenant: 'acme' })).rejects.toMatchObject({ code: 'invalid_identity' });
});

serverTest("only listed origins may read the API, and anyone the element's scripts", async () => {
  const { engine } = await startInbox();
  const { sign, authenticate } = signedTokens({ secret });
  const origin = 'https://app.example.com';
  const send = async (cors, path, headers, method = 'GET') => {
    const handler = createHandler(engine, { authenticate, cors, basePath: '/flows' });
    const response = await handler(new Request(`http://localhost/flows${path}`, { method, headers }));
    await response.arrayBuffer();
    const access = [...response.headers].map(([name, value]) => [name.replace('access-control-', ''), value]);
    return { status: response.status, ...Object.fromEntries(access) };
  };
  const cors = { origins: ['https://App.example.com:443/'] };
  const authorization = `Bearer ${await sign(ann)}`;

  const asked = { origin, 'access-control-request-headers': 'authorization' };
  const preflight = await send(cors, '/v1/tasks', asked, 'OPTIONS');
  expect(preflight).toMatchObject({ status: 204, 'allow-origin': origin, 'allow-headers': 'authorization' });
  expect(preflight).not.toHaveProperty('allow-credentials');
  expect(await send(cors, '/v1/me', { origin })).toMatchObject({ status: 401, 'allow-origin': origin });
  expect(await send({ ...cors, credentials: true }, '/v1/me', { origin, authorization })).toMatchObject({
    status: 200,
    'allow-credentials': 'true',
  });
  for (const [options, from] of [
    [undefined, origin],
    [cors, `${origin}.test`],
    [cors, 'null'],
  ])
    expect(await send(options, '/v1/me', { origin: from, authorization })).not.toHaveProperty('allow-origin');
  for (const wrong of ['*', 'https://*.example.com', `${origin}/app`, 'app.example.com', 'null'])
    expect(() => createHandler(engine, { authenticate, cors: { origins: [wrong] } })).toThrow(/exact origin/);

  const gzip = { 'accept-encoding': 'gzip' };
  expect(await send(undefined, '/embed/element.js', gzip)).toMatchObject({
    status: 200,
    'allow-origin': '*',
    'content-encoding': 'gzip',
  });
  expect((await send(undefined, '/embed/missing.js', {})).status).toBe(404);
});
