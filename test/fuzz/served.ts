import { createEngine, defineWorkflow, directoryOf } from 'batonflow';
import { createHandler } from 'batonflow/http';
import { expect, onTestFinished } from 'vitest';
import { rights } from '../../src/core/identity.ts';
import { emptyDatabase } from '../support/storage.ts';
import { answer, document, form, holidayEvents, holidayTable, policy, trial } from './samples.ts';

const ann = { tenant: 'acme', userId: 'ann', name: 'Ann', roles: ['manager'] };
const ask = defineWorkflow({
  id: 'ask',
  version: 1,
  startableBy: 'anyone',
  amendable: true,
  signals: { own: true },
  run: ({ actions }) =>
    actions.askPerson({ taskType: 'own', assignTo: { roles: ['manager'] }, excludeRequester: false }),
});

/** Without a reply, each ask would be held for ten seconds. */
const echo = defineWorkflow({
  id: 'echo',
  version: 1,
  startableBy: 'anyone',
  signals: { own: true },
  async run({ events }) {
    for (;;) (await events.waitFor('own')).reply('heard');
  },
});
const choices = [{ value: 'a', label: 'A' }];
const withLookup = {
  jsonSchema: { ...form.jsonSchema, properties: { ...form.jsonSchema.properties, pick: { type: 'string' } } },
  uiSchema: { ...form.uiSchema, pick: { 'ui:lookup': 'own' } },
};
const entry = defineWorkflow({
  id: 'entry',
  version: 1,
  startableBy: 'anyone',
  inputForm: { ...withLookup, jsonSchema: { ...withLookup.jsonSchema, title: 'Entry' } },
  run() {},
});

const signal = { name: 'own', payload: answer, waitSeconds: 1 };
const asked = {
  title: 'Own',
  assignTo: { roles: ['manager'] },
  contextData: { amount: 20 },
  dueDate: '2 business days',
  remindAfter: ['1 day'],
  escalate: { after: '3 days', to: { users: ['max'] } },
};

/** A worker behind its handler. It has no channel and no sink, so it sends nothing to any address. */
export async function startEngine() {
  const errors = [];
  const error = ({ err }, message) => errors.push(`${err?.stack ?? message}`.slice(0, 600));
  const engine = await createEngine({
    database: await emptyDatabase(),
    workflows: [ask, echo, entry],
    forms: [{ ...form, ...withLookup }],
    lookups: { own: { search: () => ({ items: choices }), find: () => choices, openToTenants: true } },
    approvalPolicies: [{ ...policy, overridable: true }],
    taskDefinitions: [{ taskType: 'own', name: 'Own', form: 'own' }],
    directory: directoryOf([ann, { ...ann, userId: 'max' }]),
    logger: { debug() {}, info() {}, warn() {}, error },
  });
  onTestFinished(() => engine.close({ grace: 0 }));
  await engine.start();
  const handler = createHandler(engine, {
    authenticate: () => ({ ...ann, rights }),
    limits: { requestsPerMinute: 1e9 },
  });
  const send = ({ url, ...request }) => handler(new Request(`http://localhost${url}`, request));
  const { runs, tasks, attachments, documents, schedules, forms, taskDefinitions } = engine.as({
    ...ann,
    rights,
  });
  for (const version of [1, 2]) {
    await documents.publish({ ...document, version });
    await forms.publish({ ...form, ...withLookup, defaultValues: { note: `v${version}` } });
  }
  await forms.publish({ ...form, name: 'other' });
  await taskDefinitions.put({ taskType: 'other', name: 'Other', form: 'other' });

  const echoing = await runs.start('echo', undefined, { key: 'own' });
  const max = engine.as({ ...ann, userId: 'max' });

  async function newRequest(requester = runs) {
    const { runId } = await requester.start('ask');
    await expect.poll(async () => (await tasks.list({ runId })).items.length, { interval: 5 }).toBe(1);
    const [{ taskId }] = (await tasks.list({ runId })).items;
    const file = await attachments.upload(taskId, {
      field: 'file',
      name: 'a.pdf',
      body: Buffer.from('%PDF'),
    });
    return { runId, taskId, file };
  }
  let untouched = await newRequest();

  /** Sound values by the name of their field, or for a whole body of its operation. No write has had the run or its task. */
  async function known({ operationId, method, path, parameters }) {
    if (operationId === 'sendBack') untouched = await newRequest(max.runs);
    untouched ??= await newRequest();
    const { runId, taskId, file } = untouched;
    if (method !== 'GET' && /^\/v1\/(runs|tasks|requests)/.test(path)) untouched = undefined;
    if (path.includes('/schedules')) await schedules.create({ id: 'own', workflow: 'ask', every: '1 day' });
    if (operationId === 'unclaimTask') await tasks.claim(taskId);
    if (operationId === 'reply') await max.tasks.sendBack(taskId, { reason: 'Why?' });
    const sortKeys = [];
    if (parameters.some(({ name }) => name === 'cursor')) {
      for (const id of untouched?.hasPages ? [] : ['one', 'two']) {
        await runs.signal(runId, 'own');
        await tasks.comment(taskId, '@ann');
        await max.tasks.comment(taskId, '@ann');
        await schedules.create({ id, workflow: 'ask', every: '1 day' });
      }
      if (untouched) untouched.hasPages = true;
      const url = `${path.replace(/{(\w+)}/g, (_, name) => ({ runId, taskId })[name] ?? 'own')}?limit=1`;
      const { nextCursor } = await (await send({ url })).json();
      if (nextCursor) sortKeys.push(JSON.parse(Buffer.from(nextCursor, 'base64url')));
    }
    if (/restart/i.test(operationId)) {
      untouched = undefined;
      await runs.terminate(runId, { reason: 'To restart it' });
    }
    const each = (names, values) => Object.fromEntries(names.split(' ').map((name) => [name, values]));
    return {
      ...each('runId parentRunId', [runId]),
      ...(operationId === 'askRun' && { runId: [echoing.runId] }),
      sortKeys,
      cursor: [undefined],
      taskId: [taskId],
      taskIds: [[taskId]],
      id: [path.includes('/attachments/') ? file.attachmentId : 'own'],
      notificationIds: [[runId]],
      field: [operationId.startsWith('lookUp') ? 'pick' : 'file'],
      name: ['own', 'own', 'own', 'a.pdf'],
      workflow: ['ask', 'ask', 'own'],
      input: [{ sum: 20 }],
      ...each('userId substitute', ['ann', 'max']),
      role: ['manager'],
      roles: [['manager']],
      users: [['ann']],
      ...each('formData changes', [answer]),
      ...each('deadline dueDate dueBefore dueAfter every', ['2 days', '1 business day']),
      ...each('from since createdFrom', ['2020-01-01T00:00:00Z']),
      ...each('until createdBefore', ['2020-02-01T00:00:00Z', '2 days']),
      cron: ['30 7 * * mon-fri'],
      timeZone: ['Europe/Berlin'],
      locale: ['de-DE'],
      hours: [{ monday: ['09:00-12:00', '13:00-17:00'], friday: '09:00-13:00' }],
      holidays: [['2030-12-25', 'Dec 26, 2030']],
      ...each('publishDocument checkDocument', [document]),
      ...each('publishForm checkForm', [{ ...form, name: 'other' }]),
      ...each('publishApprovalPolicy checkApprovalPolicy', [policy]),
      previewApprovalPolicy: ['own', JSON.stringify(policy)].map((each) => ({
        policy: each,
        requester: 'max',
        contextData: policy.sample,
      })),
      ...each(
        'readHolidays importHolidays',
        [holidayTable, holidayEvents].map((text) => ({ text, endDate: 'included' })),
      ),
      tryDocument: [{ ...trial, requester: 'ann', document: JSON.stringify(document) }],
      waitSeconds: [0],
      askRun: [signal],
      askByKey: [{ ...signal, workflow: 'echo', key: 'own' }],
      signalByKey: [{ name: 'own', payload: answer, workflow: 'echo', key: 'other', start: { input: 1 } }],
      completeTask: [{ formData: answer, locale: 'de-DE' }],
      createTask: [
        { ...asked, taskType: 'own' },
        { ...asked, form: { jsonSchema: form.jsonSchema, uiSchema: form.uiSchema } },
      ],
      restartRun: [{ reason: 'Again', ifChanged: 'repeat', idempotencyKey: 'own' }],
      ...each('previewRestarts', [
        { filter: { runIds: [runId] } },
        { filter: { workflow: 'ask' }, limit: 2 },
      ]),
      ...each('restartRuns', [{ filter: { runIds: [runId] }, reason: 'Again' }]),
      previewSchedule: [
        { cron: '30 7 * * mon-fri', timeZone: 'Europe/Berlin' },
        { every: '2 days', count: 3 },
      ],
      ...(path.includes('/definition-drafts') && { kind: ['workflow', 'form', 'policy'] }),
      saveDefinitionDraft: [{ text: JSON.stringify(policy), title: 'Own' }],
      ...(path.includes('/intake/') && {
        workflow: ['entry'],
        runId: [undefined],
        ...each('data input', [answer]),
      }),
      previewForm: [
        { form, formData: answer },
        { form: JSON.stringify(form), formData: answer },
      ],
    };
  }
  return { send, known, errors, api: await (await send({ url: '/v1/openapi.json' })).json() };
}
