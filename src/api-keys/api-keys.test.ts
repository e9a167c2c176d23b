import { createHandler } from 'batonflow/http';
import { expect } from 'vitest';
import { day, failureOf, minute, test } from '../../test/support/app.ts';
import { startInbox, yes } from '../../test/support/inbox.ts';

function callerOf(engine, options = {}) {
  const handler = createHandler(engine, { apiKeys: true, ...options });
  return async (secret, path, body) => {
    const headers = { authorization: `Bearer ${secret}`, 'content-type': 'application/json' };
    const init = body ? { method: 'POST', body: JSON.stringify(body) } : {};
    const response = await handler(new Request(`http://localhost/v1${path}`, { headers, ...init }));
    const text = await response.text();
    return { status: response.status, text, body: text && JSON.parse(text) };
  };
}

test('a key is stored hashed, and works until it expires or is revoked', async () => {
  const app = await startInbox();
  const { apiKeys } = app.engine;
  const call = callerOf(app.engine);
  const wanted = { tenant: 'äcme/1', name: 'erp', rights: ['runs:start'] };
  const { secret, ...key } = await apiKeys.create(wanted);
  const brief = await apiKeys.create({ ...wanted, expiresIn: '1 day' });
  const created = new Date(app.now());
  expect(key).toMatchObject({ ...wanted, createdAt: created, expiresAt: null, lastUsedAt: null });
  expect(secret).toMatch(/^bfk_\w+$/);
  expect(JSON.stringify(await app.dump())).not.toContain(secret.slice(36, 100));

  const limited = callerOf(app.engine, { limits: { requestsPerMinute: 1, keyRequestsPerMinute: 2 } });
  const eager = await apiKeys.create({ ...wanted, tenant: 'eager' });
  const statuses = [];
  while (statuses.length < 3) statuses.push((await limited(eager.secret, '/me')).status);
  expect(statuses).toEqual([200, 200, 429]);

  const lastUse = async () =>
    (await apiKeys.list(key.tenant)).find(({ keyId }) => keyId === key.keyId).lastUsedAt;
  expect((await call(secret, '/me')).body).toMatchObject({ tenant: key.tenant, serviceId: 'erp', roles: [] });
  await app.advance(minute - 1);
  await call(secret, '/me');
  expect(await lastUse()).toEqual(created);
  await app.advance(1);
  await call(secret, '/me');
  expect(await lastUse()).toEqual(new Date(app.now()));

  const [stem, ofAcme] = [secret.slice(0, 100), Buffer.from('acme').toString('hex')];
  const mixed = secret.slice(0, 36) + brief.secret.slice(36);
  for (const wrong of ['bfk_', stem, `${stem}00`, stem + ofAcme, mixed])
    expect((await call(wrong, '/me')).status).toBe(401);
  const withoutKeys = callerOf(app.engine, { apiKeys: false, authenticate: () => undefined });
  expect((await withoutKeys(secret, '/me')).status).toBe(401);

  expect((await call(brief.secret, '/me')).status).toBe(200);
  await app.advance(day - minute);
  expect((await call(brief.secret, '/me')).status).toBe(401);

  expect(await apiKeys.list('acme')).toEqual([]);
  for (const place of [
    ['acme', key.keyId],
    [key.tenant, 'nonsense'],
  ])
    expect((await failureOf(apiKeys.revoke(...place))).code).toBe('api_key_not_found');
  expect((await call(secret, '/me')).status).toBe(200);
  const revoked = await apiKeys.revoke(key.tenant, key.keyId);
  expect((await call(secret, '/me')).status).toBe(401);
  await app.advance(minute);
  expect(await apiKeys.revoke(key.tenant, key.keyId)).toEqual(revoked);

  for (const rights of [[], ['everything'], ['tasks:work']])
    expect((await failureOf(apiKeys.create({ ...wanted, rights }))).code).toBe('invalid_argument');
});

test('a key has its own rights alone, is no person, and holds no role', async () => {
  const form = {
    name: 'approval',
    jsonSchema: { type: 'object', properties: { approved: { type: 'boolean' }, iban: { type: 'string' } } },
    uiSchema: { iban: { 'ui:visibleTo': ['finance'] } },
  };
  const app = await startInbox({ forms: [form] });
  const call = callerOf(app.engine);
  const keyFor = async (name, rights, tenant = 'acme') =>
    (await app.engine.apiKeys.create({ tenant, name, rights })).secret;
  const [erp, shop] = [await keyFor('erp', ['runs:start']), await keyFor('shop', ['runs:start'])];
  const admin = await keyFor('desk', ['tasks:admin', 'runs:operate']);
  const foreign = await keyFor('erp', ['tasks:admin', 'runs:operate'], 'globex');

  const own = (await call(erp, '/runs', { workflow: 'ask', input: {} })).body.runId;
  const bySystem = (await app.engine.asSystem('acme').runs.start('ask', {})).runId;
  const { runId: byPerson, taskId } = await app.ask();
  expect((await call(erp, `/runs/${own}`)).body.startedBy).toEqual({ kind: 'service', serviceId: 'erp' });
  for (const [key, runId] of [
    [erp, bySystem],
    [erp, byPerson],
    [shop, own],
    [foreign, own],
  ])
    expect((await call(key, `/runs/${runId}`)).status).toBe(404);
  for (const path of ['/runs', '/runs?startedBy=erin', '/tasks', `/tasks/${taskId}`, '/schedules'])
    expect((await call(erp, path)).status, path).toBe(403);
  expect((await call(admin, '/runs')).body.items).toHaveLength(3);
  const starter = app.engine.asService('acme', 'erp', { rights: ['runs:start'] });
  expect((await failureOf(starter.tasks.get(taskId))).code).toBe('task_not_found');

  const task = await call(admin, `/tasks/${taskId}`);
  expect(task.text).toContain('approved');
  expect(task.text).not.toContain('iban');
  expect(JSON.stringify(await app.engine.asService('acme', 'desk').tasks.get(taskId))).toContain('iban');
  expect((await call(admin, `/tasks/${taskId}/complete`, { formData: yes })).status).toBe(403);
  expect((await call(foreign, `/tasks/${taskId}/cancel`, {})).status).toBe(404);
  expect((await app.admin().tasks.get(taskId)).status).toBe('pending');
  await call(admin, `/tasks/${taskId}/cancel`, {});
  expect((await app.admin().tasks.get(taskId)).status).toBe('canceled');
});
