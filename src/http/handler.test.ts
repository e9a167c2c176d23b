import { defineWorkflow } from 'batonflow';
import { createHandler } from 'batonflow/http';
import { expect, onTestFinished } from 'vitest';
import { z } from 'zod';
import { startApp, test } from '../../test/support/app.ts';

const ask = defineWorkflow({
  id: 'ask',
  version: 1,
  title: 'Ask a manager',
  startableBy: 'anyone',
  showResult: true,
  overridable: true,
  input: z.object({ amount: z.number() }),
  signals: { nudge: true },
  async run({ actions, events, data }) {
    const { taskId } = await actions.createHumanTask({
      taskType: 'approval',
      assignTo: { roles: ['manager'] },
    });
    data.set('answer', (await events.waitFor(`Task:${taskId}:Complete`)).payload);
    return { cents: 500n };
  },
});

const people = {
  nobody: {},
  erin: { rights: ['runs:start'] },
  bob: { rights: ['runs:start'] },
  ann: { rights: ['tasks:work'], roles: ['manager'] },
  ada: { rights: ['tasks:admin'], roles: ['manager'] },
  sam: { rights: ['runs:signal'] },
  olga: { rights: ['runs:operate'] },
  pia: { rights: ['documents:publish'] },
  gus: {
    rights: ['tasks:work', 'tasks:admin', 'runs:signal', 'runs:operate'],
    roles: ['manager'],
    tenant: 'globex',
  },
};

async function serve(basePath = '') {
  const app = await startApp({
    workflows: [ask],
    forms: [{ name: 'approval', jsonSchema: { type: 'object', required: ['approved'] } }],
    taskDefinitions: [{ taskType: 'approval', name: 'Approval', form: 'approval' }],
  });
  const handler = createHandler(app.engine, {
    basePath,
    async authenticate({ headers }) {
      const userId = headers.get('user');
      if (userId === 'broken') throw new Error('The secret session store is down');
      return people[userId] && { tenant: 'acme', userId, ...people[userId] };
    },
  });
  const send = (user, path, init = {}) =>
    handler(
      new Request(`http://localhost${path}`, {
        ...init,
        headers: { user, 'content-type': 'application/json', ...init.headers },
      }),
    );
  const api = async (user, route, body) => {
    const [method, path] = route.split(' ');
    const response = await send(user, `${basePath}/v1${path}`, { method, body: JSON.stringify(body) });
    const text = await response.text();
    return { status: response.status, ...(text && { body: JSON.parse(text) }) };
  };
  const { runId } = (await api('erin', 'POST /runs', { workflow: 'ask', input: { amount: 5 } })).body;
  await app.idle();
  const [{ taskId }] = (await api('ann', 'GET /tasks')).body.items;
  return { app, send, api, runId, taskId };
}

const routesOf = ({ runId, taskId }) => ({
  'GET /workflows': ['erin', 'bob', 'olga'],
  'POST /runs': ['erin', 'bob'],
  'GET /runs': ['erin', 'bob', 'olga'],
  'GET /runs?startedBy=erin': ['erin', 'olga'],
  [`GET /runs/${runId}`]: ['erin', 'bob', 'olga'],
  [`GET /runs/${runId}/history`]: ['olga'],
  [`GET /runs/${runId}/pending`]: ['olga'],
  [`GET /runs/${runId}/path`]: ['olga'],
  [`GET /runs/${runId}/tasks`]: [],
  [`POST /runs/${runId}/signals`]: ['sam', 'olga'],
  [`POST /runs/${runId}/cancel`]: ['olga'],
  [`POST /runs/${runId}/terminate`]: ['olga'],
  [`POST /runs/${runId}/retry`]: ['olga'],
  [`GET /runs/${runId}/signals`]: ['olga'],
  'POST /runs/signals': ['sam', 'olga'],
  'POST /runs/cancel': ['olga'],
  'POST /runs/terminate': ['olga'],
  'POST /runs/retry': ['olga'],
  'GET /dead-letters': ['olga'],
  'GET /dead-letters/discarded': ['olga'],
  'GET /dead-letters/count': ['olga'],
  'POST /dead-letters/retry': ['olga'],
  'POST /dead-letters/discard': ['olga'],
  'POST /dead-letters/bulk/retry': ['olga'],
  'POST /dead-letters/bulk/discard': ['olga'],
  'POST /schedules/preview': ['olga'],
  [`GET /runs/${runId}/declared-signals`]: ['sam', 'olga'],
  [`POST /dead-letters/${runId}:1/retry`]: ['olga'],
  [`POST /dead-letters/${runId}:1/discard`]: ['olga'],
  'GET /documents': ['pia'],
  'POST /documents': ['pia'],
  'GET /documents/ask/1': ['pia'],
  'POST /documents/ask/retire': ['pia'],
  'GET /tasks': ['ann', 'ada'],
  [`GET /tasks?runId=${runId}`]: [],
  [`GET /tasks/${taskId}`]: ['ann', 'ada'],
  [`GET /tasks/${taskId}/progress`]: ['ann', 'ada'],
  [`GET /tasks/${taskId}/history`]: ['ann', 'ada'],
  [`POST /tasks/${taskId}/claim`]: ['ann'],
  [`POST /tasks/${taskId}/unclaim`]: ['ann', 'ada'],
  [`POST /tasks/${taskId}/complete`]: ['ann'],
  [`POST /tasks/${taskId}/delegate`]: ['ann'],
  [`POST /tasks/${taskId}/reassign`]: ['ada'],
  [`POST /tasks/${taskId}/update`]: ['ada'],
  [`POST /tasks/${taskId}/cancel`]: ['ada'],
  'GET /tasks/counts': ['ann', 'ada'],
  'POST /tasks/bulk/claim': ['ann'],
  'POST /tasks/bulk/complete': ['ann'],
  'POST /tasks/bulk/reassign': ['ada'],
  'GET /people?search=a': ['ann', 'ada', 'olga', 'pia'],
  'GET /people?userId=ann': ['erin', 'bob', 'ann', 'ada', 'olga', 'sam', 'pia'],
  'GET /people/ann/absence': ['ann', 'ada'],
  'POST /people/ann/absence': ['ann', 'ada'],
  'DELETE /people/max/absence': ['ada'],
  'GET /people/max/absences': ['ada'],
  'POST /people/ann/absences': ['ann', 'ada'],
  'GET /people/ann/substitutes': ['ann', 'ada'],
});

test('no route is open, and each needs its own right', async () => {
  const served = await serve();
  const { app, api, send } = served;
  const routes = Object.entries(routesOf(served));
  const before = await app.dump();
  for (const path of ['/', '/v1/me', '/v1/changes', '/nothing'])
    expect((await send('', path)).status).toBe(401);
  expect((await send('nobody', '/v1/changes')).status).toBe(403);
  for (const [route, allowed] of routes) {
    expect((await api('', route)).status, route).toBe(401);
    for (const user of Object.keys(people).filter((user) => user !== 'gus' && !allowed.includes(user))) {
      expect((await api(user, route)).status, `${user}: ${route}`).toBe(403);
    }
  }
  expect(await app.dump()).toEqual(before);
  for (const [route, allowed] of routes) {
    for (const user of allowed)
      expect([401, 403, 500], `${user}: ${route}`).not.toContain((await api(user, route)).status);
  }
  expect(() => createHandler(app.engine, {})).toThrow(/has no authentication/);
});

test("another tenant's run and task are not found, and no row changes", async () => {
  const served = await serve();
  const before = await served.app.dump();
  for (const route of Object.keys(routesOf(served)).filter((route) =>
    /\/(runs|tasks)\/[\da-f]{8}/.test(route),
  )) {
    const bodies = {
      signals: { name: 'nudge' },
      complete: { formData: { approved: true } },
      delegate: { userId: 'sam' },
      reassign: { assignTo: { users: ['sam'] } },
    };
    const body = route.startsWith('POST') ? bodies[route.split('/').at(-1)] : undefined;
    expect((await served.api('gus', route, body)).status, route).toBe(404);
  }
  expect(await served.app.dump()).toEqual(before);
});

test("a task reveals nothing of its run, and a starter sees their own run without others' answers", async () => {
  const { app, api, runId, taskId } = await serve('/flows');
  expect((await api('ann', `POST /tasks/${taskId}/claim`)).status).toBe(204);
  const spoofed = { formData: { approved: true, userId: 'max', note: 'private' } };
  expect((await api('ann', `POST /tasks/${taskId}/complete`, spoofed)).status).toBe(200);
  await app.idle();

  for (const route of [
    'GET /tasks?status=completed&status=canceled',
    `GET /tasks/${taskId}`,
    `GET /tasks/${taskId}/history`,
  ]) {
    const text = JSON.stringify(await api('ann', route));
    expect(text).toContain('completed');
    expect(text).not.toContain(runId);
  }
  const own = await api('erin', `GET /runs/${runId}`);
  expect(own.body).toMatchObject({
    status: 'completed',
    result: { cents: '500' },
    createdAt: '2030-01-07T09:00:00.000Z',
  });
  expect(JSON.stringify(own)).not.toContain('private');
  expect((await api('bob', `GET /runs/${runId}`)).status).toBe(404);
  expect((await api('bob', 'GET /runs')).body.items).toEqual([]);
  expect((await api('olga', `GET /runs/${runId}`)).body.data.answer.note).toBe('private');
  expect((await api('ann', `GET /tasks/${taskId}`)).body.completedBy).toBe('ann');
});

test('starts and signals are idempotent, and a workflow describes its input', async () => {
  const { api, send, runId } = await serve();
  const start = { workflow: 'ask', input: { amount: 1 } };
  const first = await api('erin', 'POST /runs', { ...start, idempotencyKey: 'k' });
  const repeat = await send('erin', '/v1/runs', {
    method: 'POST',
    body: `\uFEFF${JSON.stringify(start)}\r\n`,
    headers: { 'idempotency-key': 'k' },
  });
  expect([first.status, repeat.status, await repeat.json()]).toEqual([
    201,
    200,
    { runId: first.body.runId, duplicate: true },
  ]);
  for (const duplicate of [false, true]) {
    expect(await api('sam', `POST /runs/${runId}/signals`, { name: 'nudge', dedupKey: 'k' })).toEqual({
      status: 202,
      body: { duplicate },
    });
  }
  expect((await api('erin', 'GET /workflows')).body.items).toMatchObject([
    { id: 'ask', version: 1, title: 'Ask a manager', inputSchema: { required: ['amount'] } },
  ]);
});

test('a bad request gets a problem with a code, and writes nothing', async () => {
  const { app, api, send, taskId } = await serve();
  const before = await app.dump();
  const post = async (init) => (await send('erin', '/v1/runs', { method: 'POST', ...init })).json();
  const start = { workflow: 'ask', input: { amount: 1 } };

  expect(await post({ body: '{"workflow":' })).toMatchObject({
    status: 400,
    detail: expect.stringContaining('not JSON'),
  });
  expect(await post({ body: JSON.stringify({ ...start, tenant: 'globex' }) })).toMatchObject({
    status: 400,
    code: 'invalid_argument',
  });
  expect(
    await post({ body: JSON.stringify(start), headers: { 'content-type': 'text/plain' } }),
  ).toMatchObject({ status: 400 });
  expect(await post({ body: ' '.repeat(5e6) })).toMatchObject({ status: 413, code: 'payload_too_large' });
  expect(await post({ body: '{"workflow": "no\\u0000"}' })).toMatchObject({
    status: 404,
    code: 'workflow_not_found',
  });
  expect(await post({ body: '{"workflow": "ask", "input": {}}' })).toMatchObject({
    status: 422,
    issues: [{ path: 'amount' }],
  });
  expect((await api('ann', `POST /tasks/${taskId}/complete`, { formData: {} })).body).toMatchObject({
    status: 422,
    code: 'invalid_form_data',
    issues: [{ path: 'approved', message: 'is required' }],
  });
  expect((await api('ann', 'GET /tasks?urgency=high')).body).toMatchObject({
    status: 400,
    detail: expect.stringContaining('urgency'),
  });
  expect((await api('ann', `GET /tasks/${taskId}/claim`)).body.code).toBe('route_not_found');
  expect(await app.dump()).toEqual(before);

  const broken = await api('broken', 'GET /me');
  expect([broken.status, JSON.stringify(broken).includes('secret')]).toEqual([500, false]);
  expect(app.logs.filter(({ level }) => level === 'error')).toMatchObject([
    { err: { message: expect.stringContaining('secret') } },
  ]);
});

test('refusals come in order: the right, the JSON, the field names, the key header, and then the engine', async () => {
  const { api, send, taskId } = await serve();
  const complete = async (user, body, key = '') => {
    const init = { method: 'POST', body, headers: { 'idempotency-key': key } };
    return (await (await send(user, `/v1/tasks/${taskId}/complete`, init)).json()).detail;
  };
  expect(await complete('ada', '{')).toMatch(/needs the right/);
  expect(await complete('ann', '{')).toMatch(/not JSON/);
  expect(await complete('ann', '{"formData":{},"tx":{}}')).toMatch(/^The body is not valid.*tx/);
  expect(await complete('ann', '{"edition":"x"}')).toMatch(/^The body is not valid: formData/);
  expect(await complete('ann', '{"formData":{},"edition":"x"}')).toMatch(/Idempotency-Key is empty/);
  expect(await complete('ann', '{"formData":{},"edition":"x"}', 'k')).toMatch(/tasks\.complete.*edition/);
  // An input that is passed on whole is refused with the engine's own code.
  expect((await api('olga', 'POST /schedules', { colour: 'red' })).body.code).toBe('invalid_schedule');
  // The query of a look-up selects its rights, so it is read first.
  expect((await api('nobody', 'GET /people?role=a&search=b')).status).toBe(400);
  expect((await api('nobody', 'GET /people?role=a')).status).toBe(403);
});

test('the change stream sends each person batches of their own tasks and alerts, and nothing about others', async () => {
  const { app, api, send, taskId } = await serve();
  const listen = async (user) => {
    const reader = (await send(user, '/v1/changes')).body.pipeThrough(new TextDecoderStream()).getReader();
    onTestFinished(() => reader.cancel());
    return async () => JSON.parse(/^event: changes\ndata: (.*)\n\n$/.exec((await reader.read()).value)[1]);
  };
  const [ann, bob] = [await listen('ann'), await listen('bob')];
  expect([await ann(), await bob()]).toMatchObject([
    { reload: true, unread: [{ taskId, kind: 'assignment' }] },
    { reload: true, unread: [] },
  ]);

  await app.as('gus', [], { tenant: 'globex' }).runs.start('ask', { amount: 1 });
  await app.engine.transaction(async (tx) => {
    for (const amount of [1, 2, 3]) await app.runs.start('ask', { amount }, { tx });
  });
  const batch = await ann();
  const listed = (await api('ann', 'GET /tasks')).body.items.map((task) => task.taskId);
  expect([Object.keys(batch), batch.tasks.sort()]).toEqual([['tasks', 'unread'], listed.slice(1).sort()]);

  await api('ada', `POST /tasks/${taskId}/comments`, { text: 'Hello' });
  expect(await ann()).toEqual({ notes: [taskId] });
  await api('ada', `POST /tasks/${taskId}/reassign`, { assignTo: { users: ['zoe'] } });
  expect((await ann()).tasks).toEqual([taskId]);
  await api('ada', `POST /tasks/${taskId}/cancel`);
  await api('ada', `POST /tasks/${listed[1]}/update`, { priority: 'urgent' });
  const alert = await ann();
  expect([alert.tasks, alert.unread[0].kind]).toEqual([[listed[1]], 'high_priority']);

  // Bob has heard nothing so far, so this is his next batch.
  await api('bob', 'POST /runs', { workflow: 'ask', input: { amount: 1 } });
  expect(await bob()).toEqual({ runs: true });
});

test('no public route takes a carrier or an actor, or reaches the signal ingress', async () => {
  const { app, api, runId } = await serve();
  const before = await app.dump();
  for (const extra of [
    { metadata: { context: {} } },
    { context: {} },
    { actor: { kind: 'user', userId: 'ann' } },
  ]) {
    expect((await api('olga', `POST /runs/${runId}/signals`, { name: 'nudge', ...extra })).status).toBe(400);
  }
  const document = {
    id: 'sneak',
    version: 1,
    steps: [{ id: 'post', type: 'dispatch', target: 'workflow.signals.post' }],
  };
  expect((await api('pia', 'POST /documents', document)).body.detail).toMatch(/not open to tenants/);
  expect((await api('erin', 'POST /runs', { workflow: 'workflow.signals.post' })).status).toBe(404);
  expect(await app.dump()).toEqual(before);
});

test("a tenant publishes a document, which overrides the system's workflow until it is retired", async () => {
  const { app, api, send } = await serve();
  const document = 'id: ask\nversion: 7\nsteps:\n  - { id: done, type: complete, result: mine }\n';
  const answers = [];
  for (const text of [document, document, document.replace('mine', 'other'), 'id: ask']) {
    const headers = { 'content-type': 'application/yaml' };
    answers.push(await send('pia', '/v1/documents', { method: 'POST', body: text, headers }));
  }
  expect(answers.map(({ status }) => status)).toEqual([201, 200, 409, 422]);
  expect((await answers[3].json()).issues[0]).toMatchObject({ path: 'version', line: 1 });
  expect((await api('pia', 'GET /documents/ask')).body).toMatchObject({ version: 7, text: document });
  expect((await api('erin', 'GET /workflows')).body.items).toMatchObject([{ id: 'ask', version: 7 }]);
  expect(await app.runs.result((await api('erin', 'POST /runs', { workflow: 'ask' })).body.runId)).toBe(
    'mine',
  );

  expect((await api('pia', 'POST /documents/ask/retire')).status).toBe(204);
  expect((await api('erin', 'GET /workflows')).body.items).toMatchObject([{ id: 'ask', version: 1 }]);
});

test('runs are signalled by key, started by a signal, and repaired as a set', async () => {
  const { api } = await serve();
  const signal = { workflow: 'ask', key: 'k', name: 'nudge' };
  const start = { input: { amount: 1 } };
  expect((await api('sam', 'POST /runs/signals', signal)).status).toBe(404);
  expect((await api('sam', 'POST /runs/signals', { ...signal, start })).status).toBe(403);
  const { runId } = (await api('erin', 'POST /runs', { workflow: 'ask', key: 'k', ...start })).body;
  expect((await api('erin', 'POST /runs', { workflow: 'ask', key: 'k', ...start })).status).toBe(409);
  expect((await api('sam', 'POST /runs/signals', signal)).status).toBe(202);
  const found = await api('olga', 'GET /runs?key=k&version=1&served=true');
  expect(found.body.items).toMatchObject([{ runId }]);
  expect((await api('olga', 'POST /runs/terminate', { filter: {} })).status).toBe(400);
  expect((await api('olga', 'POST /runs/terminate', { filter: { key: 'k' } })).body).toEqual({
    repaired: 1,
    skipped: 0,
  });
});

test('tasks are counted, handed on and answered in bulk, and a repeated answer is harmless', async () => {
  const { api, send, taskId } = await serve();
  const task = `/tasks/${taskId}`;
  expect((await api('ann', 'GET /tasks/counts?groupBy=priority&overdue=false')).body).toEqual({
    total: 1,
    groups: [{ key: 'medium', count: 1 }],
  });
  expect((await api('ada', `GET ${task}?locale=de-DE`)).body.actions).toEqual([
    'comment',
    'reassign',
    'update',
    'cancel',
  ]);
  expect((await api('ann', `GET ${task}?timeZone=Mars`)).status).toBe(400);
  await api('ada', `POST ${task}/update`, { priority: 'urgent', dueDate: '1 business day' });
  await api('ann', `POST ${task}/delegate`, { userId: 'zoe', reason: 'Busy' });
  expect((await api('ann', 'POST /tasks/bulk/claim', { taskIds: [taskId] })).body.results).toMatchObject([
    { taskId, ok: false, error: { code: 'forbidden' } },
  ]);
  await api('ada', 'POST /tasks/bulk/reassign', { taskIds: [taskId], assignTo: { users: ['zoe'] } });
  await api('ada', 'POST /people/zoe/absence', { substitute: 'ann', until: '1 week' });
  expect((await api('ann', 'GET /tasks?view=covering')).body.items).toMatchObject([
    { priority: 'urgent', dueDate: '2030-01-08T09:00:00.000Z', actingFor: 'zoe' },
  ]);

  const answer = { formData: { approved: true } };
  const init = { method: 'POST', body: JSON.stringify(answer), headers: { 'idempotency-key': 'k' } };
  const first = await (await send('ann', `/v1${task}/complete`, init)).json();
  expect(first).toMatchObject({ status: 'completed', actor: { userId: 'ann', onBehalfOf: 'zoe' } });
  const answers = [
    { taskId, ...answer, idempotencyKey: 'k' },
    { taskId, ...answer },
  ];
  expect((await api('ann', 'POST /tasks/bulk/complete', { answers })).body.results).toMatchObject([
    { ok: true, result: { ...first, duplicate: true } },
    { ok: false, error: { code: 'task_closed', message: expect.stringContaining('by ann for zoe') } },
  ]);
  expect((await api('ann', `POST ${task}/complete`, answer)).status).toBe(409);
});
