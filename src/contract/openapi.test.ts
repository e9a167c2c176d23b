import { Validator } from '@seriousme/openapi-schema-validator';
import { Ajv2020 } from 'ajv/dist/2020.js';
import { defineWorkflow, directoryOf } from 'batonflow';
import { createHandler } from 'batonflow/http';
import { Hono } from 'hono';
import { expect, vi } from 'vitest';
import { test } from '../../test/support/app.ts';
import { approvalForm, startInbox, yes } from '../../test/support/inbox.ts';
import { rights } from '../core/identity.ts';

const idle = defineWorkflow({
  id: 'idle',
  version: 1,
  startableBy: 'anyone',
  signals: { go: true },
  run: ({ events }) => events.waitFor('go'),
});
const policy = { name: 'own', overridable: true, stages: [{ name: 'Boss', assignTo: { users: ['max'] } }] };
const buy = defineWorkflow({
  id: 'buy',
  version: 1,
  startableBy: 'anyone',
  amendable: true,
  approvalPolicy: 'own',
  inputForm: { jsonSchema: { type: 'object', properties: { amount: { type: 'number' } } } },
  run: ({ actions, input }) => actions.requestApproval({ policy: 'own', contextData: input }),
});
const ann = { tenant: 'acme', userId: 'ann', name: 'Ann', roles: ['manager'] };

async function serveApi() {
  const jsonSchema = {
    type: 'object',
    properties: { approved: { type: 'boolean' }, file: { type: 'string', format: 'attachment' } },
  };
  const app = await startInbox({
    workflows: [idle, buy],
    approvalPolicies: [policy],
    forms: [{ name: 'approval', jsonSchema }],
    directory: directoryOf([ann, { ...ann, userId: 'max' }]),
  });
  const mounting = vi.spyOn(Object.getPrototypeOf(Hono.prototype), 'route');
  const authenticate = ({ headers }) => ({ ...ann, rights: JSON.parse(headers.get('rights')) });
  const handler = createHandler(app.engine, { authenticate, basePath: '/work' });
  const routes = mounting.mock.contexts.flatMap((router) => router.routes);
  mounting.mockRestore();
  const send = (method, path, body, given = rights) => {
    const headers = {
      'content-type': method === 'PUT' ? 'application/pdf' : 'application/json',
      rights: JSON.stringify(given),
    };
    return handler(
      new Request(`http://localhost/work${path}`, {
        method,
        headers,
        body: typeof body === 'string' ? body : JSON.stringify(body),
      }),
    );
  };
  const document = await (await send('GET', '/v1/openapi.json')).json();
  const operations = Object.entries(document.paths).flatMap(([path, methods]) =>
    Object.entries(methods).map(([method, operation]) => ({
      ...operation,
      path,
      method: method.toUpperCase(),
    })),
  );
  return { app, routes, send, document, operations };
}

test('the document is valid, and has exactly the routes of the router, with their rights', async () => {
  const { routes, send, document, operations } = await serveApi();
  expect(await new Validator().validate(structuredClone(document))).toEqual({ valid: true });
  expect(document.servers).toEqual([{ url: '/work' }]);
  expect(new Set(operations.map(({ operationId }) => operationId)).size).toBe(operations.length);

  const served = routes
    .filter(({ method, path }) => method !== 'ALL' && path.startsWith('/work/v1/') && !path.endsWith('*'))
    .map(({ method, path }) => `${method} ${path.slice('/work'.length).replace(/:(\w+)/g, '{$1}')}`);
  expect(operations.map(({ method, path }) => `${method} ${path}`).sort()).toEqual(
    [...new Set(served)].sort(),
  );

  for (const { method, path, 'x-rights': needed } of operations.filter(
    (each) => each['x-rights'].length > 0,
  )) {
    const others = rights.filter((right) => !needed.includes(right));
    const address = path.replace(/{\w+}/g, '1') + (path === '/v1/people' ? '?userId=ann' : '');
    const { detail } = await (await send(method, address, undefined, others)).json();
    expect([path, detail.match(/\w+:\w+/g)?.sort()]).toEqual([path, needed.toSorted()]);
  }
});

test('the reference page loads its viewer and the document from this server, and may load nothing else', async () => {
  const { send } = await serveApi();
  const response = await send('GET', '/v1/docs');
  const paths = (await response.text()).match(/(?<=(src|spec-url)="\/work)[^"]+/g);
  expect(paths).toEqual(['/embed/api-reference.js', '/v1/openapi.json']);
  for (const path of paths) expect((await send('GET', path)).status, path).toBe(200);
  const policy = response.headers.get('content-security-policy');
  expect(policy).toMatch(/^default-src 'none'; script-src 'self'; connect-src 'self';/);
  expect(policy).not.toMatch(/http|\*/);
});

test('real requests and responses match their schemas', async () => {
  const { app, send, document, operations } = await serveApi();
  const ajv = new Ajv2020({ strict: false, validateFormats: false }).addSchema(document, 'api');
  const errorsOf = (schema, value) => {
    const validate = ajv.compile(JSON.parse(JSON.stringify(schema).replaceAll('"#/', '"api#/')));
    return validate(value) ? [] : validate.errors;
  };
  const { runId, taskId } = await app.ask({ dueDate: '1 day' });
  const values = {
    runId,
    taskId,
    userId: 'ann',
    name: 'own',
    taskType: 'approval',
    id: 'own',
    version: 1,
    workflow: 'buy',
    kind: 'form',
  };
  async function call(operationId, body, query = '') {
    const { method, path, requestBody, responses } = operations.find(
      (each) => each.operationId === operationId,
    );
    if (typeof body === 'object')
      expect(errorsOf(requestBody.content['application/json'].schema, body), operationId).toEqual([]);
    const response = await send(method, path.replace(/{(\w+)}/g, (_, name) => values[name]) + query, body);
    const answer = response.body === null ? undefined : await response.json();
    expect(Object.keys(responses), `${operationId}: ${answer?.detail}`).toContain(String(response.status));
    expect(!!responses[response.status].content, operationId).toBe(answer !== undefined);
    if (answer !== undefined)
      expect(
        errorsOf(responses[response.status].content['application/json'].schema, answer),
        operationId,
      ).toEqual([]);
    return answer;
  }

  const form = { ...approvalForm, name: 'own' };
  const flow = { id: 'own', version: 1, steps: [{ id: 'done', type: 'complete' }] };
  await call('startRun', { workflow: 'idle', key: 'a' });
  await call('signalByKey', { workflow: 'idle', key: 'a', name: 'go', start: {} });
  await call('createSchedule', { id: 'own', workflow: 'idle', every: '1 day' });
  await call('previewSchedule', { cron: '@daily', count: 2 });
  await call('retryDeadLetters', { entryIds: ['missing'] });
  await call('discardMatchingLetters', { filter: { deadBefore: '2030-01-07T09:00:00Z' } });
  await call('publishDocument', flow);
  await call('checkDocument', {});
  await call('publishForm', form);
  await call('saveDefinitionDraft', { text: 'name: own' });
  await call('previewForm', { form: JSON.stringify(form), formData: yes });
  await call('putTaskDefinition', { taskType: 'own', name: 'Own', form: 'own' });
  await call('setCalendar', { hours: { monday: '09:00-12:00' } });
  await call('readHolidays', { text: '03/04/2030' });
  await call('importHolidays', { text: '20301225,Christmas\nsoon', skipUnreadable: true });
  await call('setAbsence', { substitute: 'max', until: '1 day' });
  await call('comment', { text: '@max @nobody' });
  await call('saveDraft', { changes: yes });
  await call('getUnsent');
  await call('uploadAttachment', '%PDF', '?field=file&name=a.pdf');
  await call('updateTask', { priority: 'high' });
  await call('claimTasks', { taskIds: [taskId, 'missing'] });
  await call('setPreferences', { mention: { push: false } });
  await call('findPeople', undefined, '?role=manager');
  await call('resolveDeadline', undefined, '?deadline=1d');
  await call('addAbsence', { substitute: 'max', from: '2 days', until: '3 days' });
  await call('listCandidates', undefined, '?for=delegate');
  await call('publishApprovalPolicy', { name: 'own', stages: policy.stages });
  await call('checkApprovalPolicy', {});
  await call('previewApprovalPolicy', { policy: 'own', requester: 'ann', contextData: {} });
  await call('previewRequest', { input: { amount: 1 } });
  await call('saveRequestDraft', { data: { amount: 1 } });
  const apart =
    /^(watchChanges|listCandidates|getReference|getRequest|getRunPath|findPeople|resolveDeadline|(get|download)Attachment)$/;
  for (const { method, operationId } of operations)
    if (method === 'GET' && !apart.test(operationId)) await call(operationId);
  await call('completeTasks', { answers: [{ taskId, formData: yes }] });
  await app.idle();
  for (const operationId of ['getTask', 'getRun', 'listRunHistory', 'listTaskHistory', 'getInsight'])
    await call(operationId);

  values.runId = (await call('startRun', { workflow: 'buy', input: { amount: 1 } })).runId;
  await app.idle();
  const { tasks } = app.as('max');
  values.taskId = (await tasks.list({ runId: values.runId })).items[0].taskId;
  await tasks.sendBack(values.taskId, { reason: 'Why?' });
  await call('getRequest');
  await call('reply', { text: 'We need it.' });
  await call('amendRun', { input: { amount: 2 }, reason: 'Two' });
  await app.idle();
  for (const operationId of ['listRounds', 'listRequests', 'getRequest']) await call(operationId);
  await call('withdrawRun', { reason: 'No need' });
  await app.idle();
  for (const operationId of ['getRequest', 'getRun', 'listRunHistory', 'listNotifications'])
    await call(operationId);

  values.runId = (await call('startRun', { workflow: 'own' })).runId;
  await app.idle();
  expect((await call('getRunPath', undefined, '?round=1')).visited).toEqual(['done']);

  const refusal = await (await send('POST', '/v1/runs', {})).json();
  expect(errorsOf({ $ref: '#/components/schemas/Problem' }, refusal)).toEqual([]);
  expect(errorsOf({ $ref: '#/components/schemas/Task' }, refusal)).not.toEqual([]);
});
