import { randomBytes } from 'node:crypto';
import { defineWorkflow, directoryOf } from 'batonflow';
import { createClient } from 'batonflow/client';
import { expect } from 'vitest';
import { z } from 'zod';
import { failureOf, minute, serverTest, startApp, test } from '../../test/support/app.ts';
import { serveEngine } from '../../test/support/serve-engine.ts';

const people = {
  erin: { name: 'Erin', rights: ['runs:start'], roles: ['finance'], manager: 'max' },
  paul: { name: 'Paul', rights: ['runs:start'] },
  max: { name: 'Max', rights: ['tasks:work'] },
  fay: { name: 'Fay', rights: ['tasks:work'], roles: ['finance'] },
  hana: { name: 'Hana', rights: ['tasks:work'], roles: ['finance', 'hr'] },
  walt: { name: 'Walt', rights: ['tasks:work'] },
  wendy: { name: 'Wendy', rights: ['tasks:work'] },
};

const purchase = defineWorkflow({
  id: 'purchase',
  version: 1,
  title: 'Buy something',
  startableBy: 'anyone',
  amendable: true,
  input: z.object({
    item: z.string(),
    amount: z.number(),
    note: z.string().optional(),
    salary: z.number().optional(),
    pin: z.string().optional(),
  }),
  inputForm: { amount: { 'ui:title': 'Price' } },
  runTitle: ({ item }) => item,
  async run({ actions, input: { pin: _, ...contextData } }) {
    const { outcome } = await actions.requestApproval({ policy: 'purchase', contextData });
    if (outcome === 'approved')
      await actions.askPerson({ taskType: 'deliver', assignTo: { users: ['walt'] } });
    return outcome;
  },
});

const text = { type: 'string' };

async function startShop() {
  const app = await startApp({
    workflows: [purchase],
    directory: directoryOf(
      Object.entries(people).map(([userId, { rights: _, ...person }]) => ({
        tenant: 'acme',
        userId,
        ...person,
      })),
    ),
    encryption: { keys: [{ id: 'k', key: randomBytes(32).toString('base64') }] },
    forms: [
      {
        name: 'budget',
        jsonSchema: { type: 'object', properties: { approved: { type: 'boolean' }, reason: text } },
        uiSchema: { 'ui:contextVisibleTo': { salary: ['hr'] } },
      },
      { name: 'deliver', jsonSchema: { type: 'object', properties: { shelf: text } } },
    ],
    taskDefinitions: [
      { taskType: 'budget', name: 'Budget', form: 'budget' },
      { taskType: 'deliver', name: 'Delivery', form: 'deliver' },
    ],
    approvalPolicies: [
      {
        name: 'purchase',
        stages: [
          { name: 'Manager', assignTo: { requesterManager: true } },
          { name: 'Board', when: `\${contextData.amount > 9000}`, assignTo: { users: ['walt'] } },
          { name: 'Finance', taskType: 'budget', assignTo: { roles: ['finance'] }, watchers: ['wendy'] },
        ],
      },
    ],
  });
  const baseUrl = await serveEngine(() => app.engine, {
    authenticate: ({ headers }) => ({
      tenant: 'acme',
      userId: headers.get('user'),
      ...people[headers.get('user')],
    }),
  });
  const clients = Object.fromEntries(
    Object.keys(people).map((user) => [user, createClient({ baseUrl, headers: { user } })]),
  );
  async function taskOf(client) {
    await app.idle();
    await expect.poll(async () => (await client.tasks.list()).items, { interval: 5 }).toHaveLength(1);
    return (await client.tasks.list()).items[0].taskId;
  }
  return { app, taskOf, ...clients };
}

const outline = (stages) => stages.map(({ round, name, status }) => `${round} ${name} ${status}`);
const codeOf = async (promise) => (await failureOf(promise)).code;

test('a requester with no right to tasks follows, answers and amends a request, and approvers see how it reached them', async () => {
  const { app, taskOf, erin, paul, max, fay, hana, walt, wendy } = await startShop();
  const first = { item: 'Laptop', amount: 1200, note: 'Urgent', salary: 70, pin: '1111' };
  const { runId } = await erin.runs.start('purchase', first);
  const asking = await taskOf(max);
  const waiting = await erin.requests.get(runId);
  expect(waiting).toMatchObject({
    title: 'Laptop',
    status: 'waiting',
    actions: ['amend', 'withdraw'],
    current: [{ name: 'Manager', with: { users: ['max'], roles: [] } }],
    input: { data: first, form: { uiSchema: { amount: { 'ui:title': 'Price' } } } },
  });
  expect(outline(waiting.stages)).toEqual(['1 Manager open', '1 Board skipped', '1 Finance upcoming']);
  expect(waiting.stages[2].with.roles).toEqual(['finance']);
  expect(await codeOf(paul.requests.get(runId))).toBe('run_not_found');
  expect(await codeOf(max.requests.list())).toBe('forbidden');

  await max.tasks.sendBack(asking, { reason: 'Do you have a quote?' });
  const quote = await erin.attachments.upload(asking, { name: 'quote.txt', body: new Blob(['1200']) });
  expect(await erin.requests.get(runId)).toMatchObject({
    status: 'needs_reply',
    actions: ['reply', 'amend', 'withdraw'],
    questions: [
      { taskId: asking, userId: 'max', text: 'Do you have a quote?', files: [{ name: 'quote.txt' }] },
    ],
  });
  expect((await erin.notifications.list()).items).toMatchObject([
    { kind: 'sent_back', runId, title: 'Laptop' },
  ]);
  const read = (client) =>
    client.attachments.download(quote.reference).then(
      (got) => got.text(),
      ({ code }) => code,
    );
  expect(await read(max)).toBe('attachment_not_found');
  await erin.tasks.reply(asking, { text: 'Here', attachments: [quote.reference] });
  expect([await read(max), await read(fay)]).toEqual(['1200', 'attachment_not_found']);

  await max.tasks.complete(asking, { approved: true, reason: 'Fair price' });
  await taskOf(fay);
  await erin.runs.amend(
    runId,
    { item: 'Laptop', amount: 1500, salary: 80, pin: '2222' },
    { reason: 'Dearer now' },
  );
  await max.tasks.complete(await taskOf(max), { approved: true });
  const budget = await taskOf(fay);
  const conversation = [
    { kind: 'question', stage: 'Manager', round: 1, userId: 'max', text: 'Do you have a quote?' },
    {
      kind: 'reply',
      userId: 'erin',
      text: 'Here',
      files: [{ attachmentId: quote.attachmentId, name: 'quote.txt' }],
    },
  ];
  const seen = await fay.tasks.progress(budget);
  expect(outline(seen.stages)).toEqual([
    ...['1 Manager approved', '1 Board skipped', '1 Finance canceled'],
    ...['2 Manager approved', '2 Board skipped', '2 Finance open'],
  ]);
  expect(seen.stages[0]).toMatchObject({ canOpen: false, votes: [{ userId: 'max', reason: 'Fair price' }] });
  expect(seen.messages).toMatchObject(conversation);
  const [amount, note] = [
    { path: 'amount', before: 1200, after: 1500 },
    { path: 'note', before: 'Urgent' },
  ];
  const salary = { path: 'salary', before: 70, after: 80 };
  expect(seen.amendments).toEqual([
    {
      round: 2,
      reason: 'Dearer now',
      at: expect.any(String),
      changes: [amount, note],
      hasHiddenChanges: true,
      context: {
        before: { value: { amount: amount.before, note: note.before }, labels: {} },
        after: { value: { amount: amount.after, note: note.after }, labels: {} },
      },
    },
  ]);
  expect((await hana.tasks.progress(budget)).amendments[0].changes).toEqual([amount, salary, note]);
  expect(await wendy.tasks.progress(budget)).toMatchObject({ stages: [], messages: [], amendments: [] });

  await fay.tasks.comment(budget, 'Between us');
  await fay.tasks.complete(budget, { approved: true, reason: 'From the secret fund' });
  expect(await walt.tasks.progress(await taskOf(walt))).toMatchObject({
    stages: [],
    messages: [],
    amendments: [],
  });
  expect(await Promise.all([erin, fay, wendy, walt, paul].map(read))).toEqual([
    ...['1200', '1200'],
    ...Array(3).fill('attachment_not_found'),
  ]);
  const approved = await erin.requests.get(runId);
  expect(approved).toMatchObject({
    status: 'approved',
    runStatus: 'running',
    round: 2,
    actions: [],
    current: [{ name: 'Delivery' }],
    messages: conversation,
    amendments: [{ changes: [amount, salary, { path: 'pin' }, note] }],
  });
  expect(JSON.stringify(approved)).not.toMatch(/secret fund|Between us/);
  await app.idle();
  expect((await erin.notifications.list({ unread: true })).items).toMatchObject([
    { kind: 'outcome', outcome: 'approved' },
  ]);
  await erin.requests.markViewed(runId);
  expect(await erin.notifications.unreadCount()).toBe(0);
});

serverTest('the list has only the caller’s requests, each with what became of it', async () => {
  const { app, taskOf, erin, paul, max } = await startShop();
  const ops = app.engine.asSystem('acme', { reason: 'ops' });
  async function send(item, client = erin) {
    await app.advance(minute);
    return (await client.runs.start('purchase', { item, amount: 10 })).runId;
  }
  const rejected = await send('Yacht');
  await max.tasks.complete(await taskOf(max), { approved: false, reason: 'No lake' });
  const withdrawn = await send('Desk');
  await taskOf(max);
  await erin.runs.withdraw(withdrawn, { reason: 'Found one' });
  const canceled = await send('Chair');
  await ops.tasks.cancel(await taskOf(max), { reason: 'Duplicate' });
  await send('Red lamp');
  await taskOf(max);
  const stuck = await send('Blue lamp', paul);

  const listed = async (filter) =>
    (await erin.requests.list(filter)).items.map(({ title, status }) => `${title} ${status}`);
  expect(await listed()).toEqual(['Red lamp waiting', 'Chair canceled', 'Desk withdrawn', 'Yacht rejected']);
  expect(await listed({ search: ' LAMP buy ' })).toEqual(['Red lamp waiting']);
  expect(await listed({ open: false, status: ['rejected', 'waiting'] })).toEqual(['Yacht rejected']);
  expect(await listed({ workflow: 'leave' })).toEqual([]);
  const { nextCursor: cursor } = await erin.requests.list({ limit: 3 });
  expect(await listed({ cursor })).toEqual(['Yacht rejected']);
  expect(await codeOf(erin.requests.list({ status: 'fine' }))).toBe('invalid_argument');

  const refusal = await erin.requests.get(rejected);
  expect(refusal.reason).toBe('No lake');
  expect(outline(refusal.stages)).toEqual(['1 Manager rejected', '1 Board skipped', '1 Finance not_reached']);
  expect((await erin.requests.get(withdrawn)).cancellation).toMatchObject({
    actor: { userId: 'erin' },
    reason: 'Found one',
  });
  expect((await erin.requests.get(canceled)).cancellation).toMatchObject({
    actor: { reason: 'ops' },
    reason: 'Duplicate',
  });
  expect((await erin.notifications.list()).items).toMatchObject([
    { runId: canceled, kind: 'cancellation', reason: 'Duplicate' },
    { runId: rejected, kind: 'outcome', outcome: 'rejected' },
  ]);

  await expect
    .poll(() => paul.requests.get(stuck), { interval: 5 })
    .toMatchObject({
      status: 'needs_attention',
      current: [{ name: 'Manager', with: null, needsAttention: true }],
    });
});

serverTest(
  'a run that was started on someone’s behalf is theirs once they are asked, without its input',
  async () => {
    const { app, taskOf, erin, max } = await startShop();
    const erp = app.engine.asService('acme', 'erp', { onBehalfOf: 'erin' });
    const { runId } = await erp.runs.start('purchase', { item: 'Toner', amount: 10 });
    const taskId = await taskOf(max);
    expect(await codeOf(erin.requests.get(runId))).toBe('run_not_found');
    await max.tasks.sendBack(taskId, { reason: 'Which printer?' });
    expect((await erin.requests.list()).items).toMatchObject([{ runId, status: 'needs_reply' }]);
    expect(await erin.requests.get(runId)).toMatchObject({ input: null, actions: ['reply'] });
    expect(await codeOf(erin.notifications.list({ kind: 'assignment' }))).toBe('forbidden');
  },
);

serverTest('a requester learns of a substitute only while that person could answer', async () => {
  const { taskOf, erin, max } = await startShop();
  const { runId } = await erin.runs.start('purchase', { item: 'Laptop', amount: 1200 });
  await taskOf(max);
  const covers = async () => (await erin.requests.get(runId)).stages[0].covers;
  expect(await covers()).toBeUndefined();
  await max.people.setAbsence('max', { substitute: 'walt', until: '7 days' });
  expect(await covers()).toEqual([{ userId: 'max', substitute: 'walt' }]);
  await max.people.setAbsence('max', { substitute: 'erin', until: '7 days' });
  expect(await covers()).toBeUndefined();
});
