import { once } from 'node:events';
import { createServer } from 'node:http';
import { checkHandlerOptions, createHandler } from 'batonflow/http';
import { exportJWK, generateKeyPair, SignJWT, UnsecuredJWT } from 'jose';
import { expect, onTestFinished } from 'vitest';
import { pureTest, serverTest, startApp } from '../../../test/support/app.ts';

const secret = 'a secret of the tests, long enough';
const parties = { issuer: 'https://id.example.com', audience: 'flows' };
const inSeconds = (seconds) => Math.floor(Date.now() / 1000) + seconds;
const claimsWith = (more) => ({
  iss: parties.issuer,
  aud: 'flows',
  exp: inSeconds(300),
  sub: 'ann',
  tenant: 'acme',
  ...more,
});
const sign = (more, key = Buffer.from(secret), header = { alg: 'HS256' }) =>
  new SignJWT(claimsWith(more)).setProtectedHeader(header).sign(key);

function askerOf(engine, bearer) {
  const handler = createHandler(engine, { bearer: { ...parties, ...bearer } });
  return async (token) => {
    const response = await handler(
      new Request('http://localhost/v1/me', { headers: { authorization: `Bearer ${await token}` } }),
    );
    return { status: response.status, ...(await response.json()) };
  };
}

serverTest(
  "a token is checked against the provider's keys, whose outage is not the caller's fault",
  async () => {
    const { engine } = await startApp({}, { start: false });
    const [old, current, stranger] = await Promise.all([1, 2, 3].map(() => generateKeyPair('ES256')));
    const keys = [await exportJWK(old.publicKey), { ...(await exportJWK(current.publicKey)), kid: 'new' }];
    let status = 502;
    const server = createServer((_, response) => response.writeHead(status).end(JSON.stringify({ keys })));
    onTestFinished(() => void server.close().closeAllConnections());
    await once(server.listen(0, '127.0.0.1'), 'listening');
    const ask = askerOf(engine, { jwksUrl: `http://127.0.0.1:${server.address().port}/keys` });
    const signed = (more, kid = 'new', { privateKey } = current) =>
      sign(more, privateKey, { alg: 'ES256', kid });

    expect(await ask(signed())).toMatchObject({ status: 503, code: 'identity_provider_unavailable' });
    status = 200;
    expect(await ask(signed())).toMatchObject({
      status: 200,
      tenant: 'acme',
      userId: 'ann',
      rights: ['tasks:work'],
    });
    expect((await ask(sign({}, current.privateKey, { alg: 'ES256' }))).status).toBe(200);
    for (const [token, detail] of [
      ['nonsense', /not valid/],
      [new UnsecuredJWT(claimsWith()).encode(), /not valid/],
      [sign({}, Buffer.from(JSON.stringify(keys[1]))), /not valid/],
      [signed({}, 'new', stranger), /not valid/],
      [signed({}, 'unknown'), /not valid/],
      [signed({ exp: inSeconds(-60) }), /expired/],
      [signed({ exp: undefined }), /"exp"/],
      [signed({ nbf: inSeconds(120) }), /"nbf"/],
      [signed({ iss: 'https://other.example.com' }), /"iss"/],
      [signed({ aud: 'other' }), /"aud"/],
      [signed({ tenant: undefined }), /no valid tenant/],
      [signed({ tenant: ['acme', 'globex'] }), /no valid tenant/],
      [signed({ sub: '' }), /no valid userId in the claim "sub"/],
    ])
      expect(await ask(token)).toMatchObject({ status: 401, detail: expect.stringMatching(detail) });
  },
);

serverTest('claims become an identity by their paths or by a function', async () => {
  const { engine } = await startApp({}, { start: false });
  const me = (mapping, claims) => askerOf(engine, { secret, ...mapping })(sign(claims));

  const paths = {
    tenant: 'https://example.com/org.id',
    userId: 'email',
    roles: 'realm.roles',
    rights: 'scope',
  };
  const claims = {
    'https://example.com/org': { id: 7 },
    email: 'ann@example.com',
    realm: { roles: ['ops', 'constructor'] },
    scope: 'openid runs:start',
  };
  expect(await me({ claims: paths, rightsByRole: { ops: ['runs:operate'] } }, claims)).toMatchObject({
    tenant: '7',
    userId: 'ann@example.com',
    roles: ['ops', 'constructor'],
    rights: ['runs:start', 'runs:operate'],
  });
  expect(await me({ tenant: 'ours' }, { roles: 'Head of Sales', rights: ['tasks:admin'] })).toMatchObject({
    tenant: 'ours',
    roles: ['Head of Sales'],
    rights: ['tasks:work'],
  });
  expect((await me({ claims: paths }, { ...claims, scope: undefined })).rights).toEqual([]);

  const byFunction = {
    claims: async ({ sub, staff }) => staff && { tenant: 'x', userId: sub },
    rights: ['runs:start'],
  };
  expect(await me(byFunction, { staff: true })).toMatchObject({ tenant: 'x', rights: ['runs:start'] });
  expect((await me(byFunction, {})).status).toBe(401);
  const withRights = { claims: ({ sub, grants }) => ({ tenant: 'x', userId: sub, rights: grants }) };
  expect((await me(withRights, {})).rights).toEqual([]);
});

pureTest('options that would be unsafe are refused in a sentence', () => {
  const oidc = {
    issuer: parties.issuer,
    clientId: 'inbox',
    publicUrl: 'http://localhost:3000',
    cookieSecret: secret,
  };
  checkHandlerOptions({ oidc });
  for (const [options, message] of [
    [undefined, /has no authentication/],
    [{ apiKeys: false }, /has no authentication/],
    [{ apikeys: true }, /apikeys/],
    [{ apiKeys: true, limits: { streams: 0 } }, /limits.streams/],
    [{ bearer: parties }, /exactly one of jwksUrl and secret/],
    [{ bearer: { secret, issuer: parties.issuer } }, /bearer.audience/],
    [{ bearer: { ...parties, secret: 'short' } }, /32 bytes/],
    [{ bearer: { ...parties, jwksUrl: 'http://id.example.com/keys' } }, /https/],
    [{ oidc: { ...oidc, issuer: 'http://127.0.0.1.example.com' } }, /https/],
    [{ oidc: { ...oidc, publicUrl: 'inbox.example.com' } }, /oidc.publicUrl/],
    [{ oidc: { ...oidc, sessionLifetime: '30 days' } }, /7 days/],
    [{ oidc: { ...oidc, tenant: 'acme', claims: { tenant: 'org' } } }, /not both/],
  ])
    expect(() => checkHandlerOptions(options)).toThrow(
      expect.objectContaining({ code: 'invalid_configuration', message: expect.stringMatching(message) }),
    );
});
