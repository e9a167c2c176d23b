// biome-ignore-all lint/suspicious/noTemplateCurlyInString: these are the expressions of policies and documents

import { createHash, randomBytes } from 'node:crypto';
import { defineWorkflow, directoryOf } from 'batonflow';
import { createClient } from 'batonflow/client';
import { expect } from 'vitest';
import { z } from 'zod';
import { day, failureOf, hour, latch, pureTest, serverTest, startApp, test } from '../../test/support/app.ts';
import { lockWaits } from '../../test/support/lock-waits.ts';
import { copyRows, openMeasured } from '../../test/support/reads.ts';
import { serveEngine } from '../../test/support/serve-engine.ts';

const money = { 'ui:widget': 'money', 'ui:options': { currency: 'EUR' } };
const Claim = z.object({
  number: z.string().refine((text) => text !== 'void', 'is void'),
  amount: z.number(),
  on: z.iso.date().optional(),
  item: z.string().optional(),
  memo: z.string().optional(),
  lines: z
    .array(z.object({ receipt: z.string().meta({ format: 'attachment' }), vat: z.number().default(19) }))
    .optional(),
});
const approval = { type: 'object', properties: { approved: { type: 'boolean' } } };
const claim = defineWorkflow({
  id: 'claim',
  version: 1,
  title: 'Expense claim',
  startableBy: { roles: ['staff'], services: ['erp'] },
  amendable: true,
  input: Claim,
  inputForm: { amount: money, item: { 'ui:lookup': 'catalogue' }, memo: { 'ui:visibleTo': ['hr'] } },
  attributes: ({ number, amount }) => ({ number, amount }),
  approvalPolicy: 'claim',
  async run(context) {
    const { outcome } = await context.actions.requestApproval({
      policy: 'claim',
      contextData: context.input,
    });
    if (outcome === 'approved' && context.input.lines) await context.child('book', context.input);
    return outcome;
  },
});
const ask = (actions, user, contextData, more) =>
  actions.askPerson({ form: { jsonSchema: approval }, assignTo: { users: [user] }, contextData, ...more });
const book = defineWorkflow({
  id: 'book',
  version: 1,
  run: ({ actions, input }) =>
    Promise.all([
      ask(actions, 'bob', { ...input, amount: input.amount * 100 }),
      ask(actions, 'bea', { request: input }),
      ask(actions, 'hal', input, {
        form: { jsonSchema: approval, uiSchema: { 'ui:contextVisibleTo': { lines: ['hr'] } } },
      }),
    ]),
});
const plain = defineWorkflow({
  id: 'plain',
  version: 1,
  runTitle: ({ title }) => title ?? 'Plain',
  attributes: ({ attributes }) => attributes.given,
  run: ({ actions, input }) => ask(actions, 'ivan', input, { title: input.title }),
});
const policy = {
  name: 'claim',
  stages: [
    {
      name: 'Manager',
      assignTo: { requesterManager: true },
      eligibleIf: '${(person.attributes.limit ?? 0) >= contextData.amount}',
    },
    { name: 'Finance', when: '${contextData.amount >= 5000}', assignTo: { roles: ['finance'] } },
  ],
};
const people = [
  { userId: 'erin', name: 'Erin Müller-Ode', manager: 'ann', roles: ['staff'] },
  { userId: 'eve', name: 'Eve Stone', manager: 'ann', roles: ['staff'] },
  { userId: 'ann', name: 'Ann Lee', manager: 'dora', attributes: { limit: 2777 } },
  { userId: 'dora', name: 'Dora Diaz', attributes: { limit: 99_999 } },
  { userId: 'fay', name: 'Fay Wong', roles: ['finance'] },
  ...['bob', 'bea', 'hal', 'ivan'].map((userId) => ({ userId })),
];
const directory = directoryOf(people.map((person) => ({ tenant: 'acme', ...person })));
const items = [{ value: 'A1', label: 'Laptop' }];
const catalogue = {
  search: () => ({ items }),
  find: ({ values }) => (values.includes('down') ? Promise.reject(new Error('down')) : items),
};
const options = {
  workflows: [claim, book, plain],
  approvalPolicies: [policy],
  lookups: { catalogue },
  directory,
  pollInterval: 5,
};

const pdf = Buffer.from('%PDF a confidential receipt');
const receipt = { field: 'lines[0].receipt', name: 'secret-name.pdf', body: pdf };
const inputWith = (reference, more) => ({
  number: 'C-1',
  amount: 1250,
  lines: [{ receipt: reference }],
  ...more,
});
const codeOf = async (promise) => (await failureOf(promise)).code;
const pathsOf = async (promise) => (await failureOf(promise)).issues.map(({ path }) => path);
const textOf = async (download) => new Response((await download).body).text();
const taskOf = async ({ tasks }) => tasks.get((await tasks.list()).items[0].taskId);

test('a request is checked against its form, and its files and values reach only those who are asked', async () => {
  const app = await startApp(options);
  const [erin, eve, ann, ivan] = ['erin', 'eve', 'ann', 'ivan'].map((userId) => app.as(userId, ['staff']));
  const operator = app.as('olga', [], { rights: ['runs:operate'] });
  const { reference } = await erin.intake.upload('claim', receipt);
  const input = inputWith(reference, { item: 'A1', on: '2030-01-02' });
  const empty = await erin.intake.upload('claim', { ...receipt, body: Buffer.alloc(0) });
  const foreigner = app.as('erin', [], { tenant: 'globex' });
  await erin.intake.saveDraft('claim', input);
  for (const other of [eve, operator, foreigner])
    expect(await codeOf(other.attachments.get(reference))).toBe('attachment_not_found');

  const before = await app.dump();
  for (const other of [eve, foreigner])
    expect(await pathsOf(other.runs.start('claim', input))).toEqual(['lines[0].receipt']);
  expect(await pathsOf(erin.runs.start('claim', inputWith(empty.reference)))).toEqual(['lines[0].receipt']);
  expect(await pathsOf(erin.runs.start('claim', { ...input, item: 'B2' }))).toEqual(['item']);
  expect(await pathsOf(erin.runs.start('claim', { ...input, number: 'void' }))).toEqual(['number']);
  expect(await codeOf(erin.runs.start('claim', { ...input, item: 'down' }))).toBe('lookup_unavailable');
  const signalled = { input: { ...input, number: ' ' } };
  expect(
    await pathsOf(erin.runs.signalWithStart({ workflow: 'claim', key: 'k' }, 'go', 1, signalled)),
  ).toEqual(['number']);
  const schedule = { id: 'daily', workflow: 'claim', every: '1 day', input };
  expect(await pathsOf(erin.schedules.create(schedule))).toEqual(['lines[0].receipt']);
  expect(await codeOf(erin.intake.upload('claim', { ...receipt, field: 'number' }))).toBe(
    'attachment_refused',
  );
  expect(await codeOf(erin.intake.upload('plain', receipt))).toBe('invalid_argument');
  expect(await app.dump()).toEqual(before);

  const send = () => erin.runs.start('claim', { ...input, memo: 'for HR' }, { idempotencyKey: 'once' });
  const [{ runId }, twin] = await Promise.all([send(), send()]);
  expect([twin.runId, await send()]).toEqual([runId, { runId, duplicate: true }]);
  expect(await pathsOf(erin.runs.start('claim', input))).toEqual(['lines[0].receipt']);
  expect((await erin.runs.get(runId)).input).not.toHaveProperty('memo');
  expect((await erin.intake.drafts()).items).toEqual([]);
  expect(await codeOf(erin.attachments.remove(reference))).toBe('attachment_refused');
  await eve.runs.start('plain', { reference });
  await app.idle();

  const asked = await taskOf(ann);
  expect(asked.contextLabels).toEqual({ item: 'Laptop' });
  expect(asked.contextForm.uiSchema.amount).toEqual(money);
  expect(Object.keys(asked.contextForm.jsonSchema.properties)).toEqual([
    'number',
    'amount',
    'on',
    'item',
    'lines',
  ]);
  const via = async (person) =>
    person.attachments.download(reference, { taskId: (await taskOf(person)).taskId });
  expect(await textOf(via(ann))).toBe(String(pdf));
  for (const person of [erin, operator])
    expect(await textOf(person.attachments.download(reference))).toBe(String(pdf));
  expect(await codeOf(via(ivan))).toBe('attachment_not_found');
  expect(await codeOf(eve.attachments.get(reference, { taskId: asked.taskId }))).toBe('attachment_not_found');

  // The next round keeps the file, and has its own values and attributes.
  expect(await codeOf(eve.intake.get('claim', { runId }))).toBe('run_not_found');
  const second = await erin.intake.upload('claim', receipt, { runId });
  await erin.intake.saveDraft('claim', { number: 'next' });
  await erin.intake.saveDraft('claim', { number: 'C-2' }, { runId });
  const amending = await erin.intake.get('claim', { runId });
  expect(amending).toMatchObject({ sent: { data: input }, draft: { data: { number: 'C-2' } } });
  const lines = [{ receipt: second.reference }, { receipt: reference }];
  const amended = { number: 'Zebra-2', amount: 900, item: 'A1', lines };
  const amend = (more) => erin.runs.amend(runId, { ...amended, ...more });
  const evesFile = await eve.intake.upload('claim', receipt);
  expect(await pathsOf(amend({ lines: [{ receipt: evesFile.reference }] }))).toEqual(['lines[0].receipt']);
  await eve.attachments.remove(evesFile.reference);
  expect(await pathsOf(amend({ item: 'B2' }))).toEqual(['item']);
  expect(await codeOf(amend({ item: 'down' }))).toBe('lookup_unavailable');
  expect(await amend()).toMatchObject({ round: 2 });
  await app.idle();
  const askedAgain = await taskOf(ann);
  expect(askedAgain.contextLabels).toEqual({ item: 'Laptop' });
  for (const { receipt: file } of lines)
    expect(await textOf(ann.attachments.download(file, { taskId: askedAgain.taskId }))).toBe(String(pdf));
  await app.idle();
  expect((await erin.intake.drafts()).items).toMatchObject([{ workflowTitle: 'Expense claim', runId: null }]);
  expect((await erin.runs.list({ attributes: { number: 'C-1' } })).items).toEqual([]);
  expect((await erin.runs.list({ attributes: { amount: 900 }, search: 'zebra' })).items).toMatchObject([
    { runId },
  ]);
  expect((await ann.tasks.list({ search: 'zebra' })).items).toHaveLength(1);
  expect((await ann.tasks.get(asked.taskId)).contextForm.uiSchema.amount).toEqual(money);
  expect(await textOf(via(ann))).toBe(String(pdf));

  await ann.tasks.complete((await taskOf(ann)).taskId, { approved: true });
  await app.idle();
  const [bob, bea, hal] = ['bob', 'bea', 'hal'].map((userId) => app.as(userId));
  expect(await textOf(via(bob))).toBe(String(pdf));
  expect(await codeOf(via(hal))).toBe('attachment_not_found');
  const inCents = (await taskOf(bob)).contextForm;
  expect([inCents.uiSchema.amount, inCents.jsonSchema.properties.lines.type]).toEqual([undefined, 'array']);
  expect((await taskOf(bea)).contextForm.uiSchema.request.amount).toEqual(money);
});

serverTest('a file goes to one run, and a refusal leaves the transaction of the caller usable', async () => {
  const app = await startApp(options);
  const { intake, runs } = app.as('erin');
  const input = inputWith((await intake.upload('claim', receipt)).reference);
  const [sent, mayCommit] = [latch(), latch()];
  const first = app.engine.transaction(async (tx) => {
    sent.open(await runs.start('claim', input, { tx }));
    await mayCommit.opened;
  });
  await sent.opened;
  const late = app.engine.transaction(async (tx) => {
    const paths = await pathsOf(runs.start('claim', input, { tx }));
    return [paths, (await tx.query('select 1 as one')).rows];
  });
  await expect.poll(() => lockWaits(app.database)).toBe(1);
  mayCommit.open();
  await first;
  expect(await late).toEqual([['lines[0].receipt'], [{ one: 1 }]]);
  expect(await app.count('runs')).toBe(1);
});

test('drafts and files are encrypted, exported, swept and erased, and retention keeps names and digests', async () => {
  const app = await startApp({
    ...options,
    encryption: { keys: [{ id: 'one', key: randomBytes(32).toString('base64') }] },
    attachments: { maxPerTask: 3 },
    retention: { runs: '10 days', decisions: '60 days', attachments: '20 days' },
  });
  const [erin, ann] = [app.as('erin'), app.as('ann')];
  const upload = () => erin.intake.upload('claim', receipt);
  const [sent, drafted, forgotten] = [await upload(), await upload(), await upload()];
  expect(await codeOf(upload())).toBe('attachment_refused');
  await erin.runs.start('claim', inputWith(sent.reference, { memo: 'x', item: 'A1' }));
  const draft = { number: 'confidential', lines: [{ receipt: drafted.reference }] };
  const discarded = await erin.intake.saveDraft('claim', {}, { revision: 0 });
  await erin.intake.discardDraft('claim');
  const { revision: first } = await erin.intake.saveDraft('claim', draft, { revision: 0 });
  for (const revision of [0, first + 1, discarded.revision])
    expect(await codeOf(erin.intake.saveDraft('claim', {}, { revision }))).toBe('version_conflict');
  expect(await erin.intake.saveDraft('claim', draft, { revision: first })).toMatchObject({
    revision: first + 1,
  });
  expect(await app.as('eve').intake.get('claim')).toMatchObject({ draft: null, files: [] });
  await app.idle();
  const { taskId } = await taskOf(ann);
  const digest = createHash('sha256').update(pdf).digest('hex');
  expect(JSON.stringify(await app.dump())).not.toMatch(
    new RegExp(`confidential|secret-name|Laptop|${digest}`),
  );
  const exported = async () => {
    const records = [];
    for await (const record of app.engine.exportTenant('acme')) records.push(record);
    return JSON.stringify(records);
  };
  const all = await exported();
  for (const text of ['confidential', 'Laptop', digest, pdf.toString('base64')]) expect(all).toContain(text);

  const settlesAt = (table, count) => expect.poll(() => app.count(table), { interval: 10 }).toBe(count);
  await app.advance(21 * day);
  expect(await pathsOf(erin.runs.start('claim', inputWith(forgotten.reference)))).toEqual([
    'lines[0].receipt',
  ]);
  await settlesAt('task_attachments', 2);
  expect(await erin.intake.get('claim')).toMatchObject({
    draft: { data: draft },
    files: [{ reference: drafted.reference }],
  });
  // The period counts from the end of the run.
  expect(await textOf(erin.attachments.download(sent.reference))).toBe(String(pdf));
  await ann.tasks.complete(taskId, { approved: false, reason: 'No' });
  await app.idle();
  // As version 0.1.0 stored it.
  await app.sql('update batonflow.task_attachments set digest = null');
  await app.advance(20 * day + hour);
  await settlesAt('task_attachment_chunks', 0);
  await settlesAt('request_drafts', 0);
  await settlesAt('request_submissions', 0);
  expect(await ann.attachments.get(sent.reference, { taskId })).toMatchObject({
    name: 'secret-name.pdf',
    digest,
    removedAt: new Date(app.now()),
  });
  expect(await codeOf(erin.attachments.download(sent.reference))).toBe('attachment_not_found');
  expect(await exported()).toContain(digest);
  await app.advance(41 * day);
  await settlesAt('task_attachments', 0);

  await erin.runs.start('claim', inputWith((await upload()).reference));
  await erin.intake.saveDraft('claim', inputWith((await upload()).reference));
  await app.engine.eraseTenant('acme');
  expect(JSON.stringify(await app.dump())).not.toContain('acme');
});

test('runs and tasks are found by attributes, key, amount and requester', async () => {
  let isDown = false;
  const search = (...given) => (isDown ? Promise.reject(new Error('down')) : directory.search(...given));
  const app = await startApp({ ...options, directory: { ...directory, search } });
  const nextMoment = () => app.idle().then(() => app.advance(1));
  const start = async (userId, title, given, more) => {
    if (!more?.tx) await nextMoment();
    return (await app.as(userId).runs.start('plain', { title, attributes: { given } }, more)).runId;
  };
  const chairs = await start(
    'erin',
    'Chairs for €1,250.00',
    { supplier: ' Initech ', po: 7, no: null },
    { key: 'ORD-881' },
  );
  await nextMoment();
  const desks = await app.engine.transaction((tx) =>
    start('eve', 'Desks for 12.50', { supplier: 'Initech', po: 8 }, { tx }),
  );
  const stone = await start('erin', 'Stone, 1.250.000,00', { nested: {} });
  await app.runs.start('plain', { title: 'Lamps' });
  await app.idle();
  expect((await app.runs.get(chairs)).attributes).toEqual({ supplier: 'Initech', po: 7 });
  expect(app.logs.filter(({ message }) => /attributes failed/.test(message))).not.toEqual([]);
  expect(await app.engine.metrics()).toMatch(/kind="attributes_failed".* 2\n/);

  const runs = async (filter) => (await app.runs.list(filter)).items.map(({ runId }) => runId);
  const { tasks } = app.as('ivan');
  const tasksOf = async (filter) =>
    (await tasks.list({ order: 'newest', ...filter })).items.map(({ runId }) => runId);
  const first = await app.runs.list({ attributes: { supplier: 'Initech' }, limit: 1 });
  const rest = await runs({ attributes: { supplier: 'Initech' }, cursor: first.nextCursor });
  expect([first.items[0].runId, ...rest]).toEqual([desks, chairs]);
  expect(await runs({ attributes: { supplier: 'Initech', po: '7' } })).toEqual([chairs]);
  expect(await runs({ attributes: { po: 'Initech' } })).toEqual([]);
  expect(await codeOf(app.runs.repair('cancel', { attributes: {} }))).toBe('invalid_argument');
  const searches = {
    initech: [desks, chairs],
    'ord-881': [chairs],
    '1250.00': [chairs],
    1250000: [stone],
    '1250 chairs': [chairs],
    '1250 desks': [],
    'muller chairs': [chairs],
    'Erin Müller-Ode initech': [chairs],
    stone: [stone, desks],
    'eve chairs': [],
  };
  for (const [words, found] of Object.entries(searches))
    expect([words, await runs({ search: words }), await tasksOf({ search: words })]).toEqual([
      words,
      found,
      found,
    ]);
  expect(await tasksOf({ requester: 'eve' })).toEqual([desks]);
  expect(await tasks.count({ search: 'stone' })).toMatchObject({ total: 2 });
  isDown = true;
  expect(await tasksOf({ search: 'ston' })).toEqual([stone]);
  expect(await app.engine.metrics()).toMatch(/kind="names_not_searched".* 1\n/);
});

serverTest(
  'over HTTP a requester fills in, previews and sends, also through a process without the code',
  async () => {
    const app = await startApp(options);
    const clientsOf = async (engine) => {
      const baseUrl = await serveEngine(() => engine, {
        authenticate({ headers }) {
          const { userId, roles } = people.find((person) => person.userId === headers.get('user'));
          return { tenant: 'acme', userId, roles, rights: ['runs:start'] };
        },
      });
      return (user) => createClient({ baseUrl, headers: { user } });
    };
    const as = await clientsOf(app.engine);
    const { intake, runs, attachments } = as('erin');
    const file = { ...receipt, body: new Blob([pdf]) };
    const fay = as('fay').intake;
    for (const refused of [
      () => fay.get('claim'),
      () => fay.upload('claim', file),
      () => fay.preview('claim', {}),
      () => fay.lookup('claim', 'item'),
      () => fay.saveDraft('claim', {}),
    ])
      expect(await codeOf(refused())).toBe('forbidden');

    const { form, hasPreview } = await intake.get('claim');
    expect([form.jsonSchema.properties.memo, form.uiSchema.amount, hasPreview]).toEqual([
      undefined,
      money,
      true,
    ]);
    expect((await intake.lookup('claim', 'item', { search: 'lap' })).items).toEqual(items);
    expect(await intake.preview('claim', {})).toMatchObject({ provisional: true });
    expect((await intake.preview('claim', {})).stages).toBeNull();
    const stage = { parallel: false, quorum: 1, roles: [], needsAttention: false };
    expect(await intake.preview('claim', { amount: 10 })).toEqual({
      stages: [{ ...stage, name: 'Manager', people: [{ userId: 'ann', name: 'Ann Lee' }] }],
      provisional: true,
    });
    expect(await intake.preview('claim', { number: 'C-1', amount: 6000 })).toEqual({
      stages: [
        { ...stage, name: 'Manager', people: [{ userId: 'dora', name: 'Dora Diaz' }] },
        { ...stage, name: 'Finance', roles: ['finance'], people: [{ userId: 'fay', name: 'Fay Wong' }] },
      ],
      provisional: false,
    });

    const dropped = await intake.upload('claim', file);
    await intake.saveDraft('claim', inputWith(dropped.reference));
    expect((await intake.drafts()).items).toMatchObject([
      { workflow: 'claim', revision: expect.any(Number) },
    ]);
    await intake.discardDraft('claim');
    expect(await intake.get('claim')).toMatchObject({ draft: null, files: [] });
    const { runId } = await runs.start('claim', { number: 'a=b', amount: 1 });
    expect((await runs.list({ attributes: { number: 'a=b', amount: 1 } })).items).toMatchObject([{ runId }]);

    const front = (await clientsOf(await app.open({ workflows: [] }, { start: false })))('erin');
    const { reference } = await front.intake.upload('claim', file);
    expect(await pathsOf(front.runs.start('claim', inputWith(reference, { item: 'B2' })))).toEqual(['item']);
    await front.runs.start('claim', inputWith(reference));
    expect(await attachments.get(reference)).toMatchObject({ kept: true, taskId: null });
    expect(await (await attachments.download(reference)).text()).toBe(String(pdf));
    expect(await codeOf(as('eve').attachments.download(reference))).toBe('attachment_not_found');
  },
);

pureTest(
  'a document has a form, attributes and a preview, and a form that cannot work is refused',
  async () => {
    const app = await startApp(options);
    const { documents, intake, runs } = app.as('erin');
    const properties = {
      far: { type: 'boolean' },
      ticket: { type: 'string', format: 'attachment' },
      to: { type: 'string' },
    };
    const approve = {
      id: 'approve',
      type: 'approval',
      policy: 'claim',
      contextData: { amount: '${input.far ? 6000 : 10}' },
      onRejection: 'no',
    };
    const ends = ['yes', 'no'].map((id) => ({ id, type: 'complete', result: id }));
    const trip = {
      id: 'trip',
      version: 1,
      input: { type: 'object', required: ['far', 'ticket', 'to'], properties },
      inputForm: { ticket: { 'ui:displayIf': { field: 'far', value: true } } },
      attributes: { to: '${input.to}' },
      steps: [approve, ...ends],
    };
    const issuesOf = async (changes) =>
      (await documents.check({ ...trip, ...changes })).issues.map(({ path }) => path);
    expect(await issuesOf({})).toEqual([]);
    expect(await issuesOf({ inputForm: undefined })).toEqual(['inputForm']);
    expect(await issuesOf({ input: undefined })).toContain('inputForm');
    expect(await issuesOf({ inputForm: { to: { 'ui:lookup': 'catalogue' } } })).toEqual([
      'inputForm.to.ui:lookup',
    ]);
    expect(await issuesOf({ attributes: { by: '${steps.approve.outcome}' } })).toEqual(['attributes.by']);
    await documents.publish(trip);
    const namesOf = async (id, input) => (await intake.preview(id, input)).stages?.map(({ name }) => name);
    expect(await namesOf('trip', { far: true })).toEqual(['Manager', 'Finance']);
    expect(await pathsOf(runs.start('trip', { far: true, to: 'Oslo' }))).toEqual(['ticket']);
    const { runId } = await runs.start('trip', { far: false, to: 'Bonn' });
    expect((await runs.get(runId)).attributes).toEqual({ to: 'Bonn' });
    const choose = { id: 'choose', type: 'decision', cases: [{ when: '${input.far}', next: 'yes' }] };
    await documents.publish({ ...trip, id: 'detour', steps: [choose, approve, ...ends] });
    expect(await namesOf('detour', { far: true })).toBeUndefined();

    const opening = (changes) =>
      app.open({ workflows: [defineWorkflow({ id: 'bad', version: 1, run() {}, ...changes })] });
    expect(await codeOf(opening({ inputForm: {} }))).toBe('invalid_form');
    expect(await codeOf(opening({ input: Claim, inputForm: { item: { 'ui:lookup': 'catalog' } } }))).toBe(
      'invalid_form',
    );
  },
);

serverTest('a search by attribute or requester reads few of many runs and tasks', async () => {
  const app = await startApp(options, { own: true });
  const start = async (userId, title, given) =>
    (await app.as(userId).runs.start('plain', { title, attributes: { given } })).runId;
  const needle = await start('eve', 'Chairs for €1,250.00', { supplier: 'Initech' });
  await app.idle();
  await app.advance(hour);
  const model = await start('erin', 'Desk', { supplier: 'Globex' });
  await app.idle();
  const copy = { run_id: 'md5(n::text)::uuid', created_at: `t.created_at + n * interval '1 ms'` };
  for (const table of ['runs', 'run_texts', 'run_attributes'])
    await copyRows(app, table, `run_id = '${model}'`, 3000, copy);
  await copyRows(app, 'workflow_tasks', `execution_id = '${model}'`, 3000, {
    task_id: copy.run_id,
    execution_id: copy.run_id,
  });
  await app.sql(
    'analyze batonflow.runs, batonflow.run_texts, batonflow.run_attributes, batonflow.workflow_tasks',
  );
  const { engine, rowsRead } = await openMeasured(app);
  const { runs, tasks } = engine.asSystem('acme');
  const searches = ['initech', '1250', 'stone', 'eve stone'].map((search) => ({ search }));
  for (const [table, list, filters] of [
    ['runs', runs.list, [...searches, { attributes: { supplier: 'Initech' } }]],
    [
      'workflow_tasks',
      (filter) => tasks.list({ order: 'newest', ...filter }),
      [...searches, { requester: 'eve' }],
    ],
  ])
    for (const filter of filters) {
      const { result, rows } = await rowsRead(table, () => list(filter));
      expect.soft(result.items).toMatchObject([{ runId: needle }]);
      expect.soft(rows, `${table} ${JSON.stringify(filter)}`).toBeLessThan(700);
    }
  const common = await rowsRead('run_attributes', () => runs.list({ attributes: { supplier: 'Globex' } }));
  expect([common.result.items.length, common.rows < 300]).toEqual([50, true]);
});
