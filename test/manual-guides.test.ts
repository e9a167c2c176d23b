// Runs the examples of the guides, and checks that they do what their pages say.

import { PGlite } from '@electric-sql/pglite';
import * as batonflow from 'batonflow';
import { createTestEngine } from 'batonflow/testing';
import { transformSync } from 'esbuild';
import { expect, onTestFinished, test, vi } from 'vitest';
import * as zod from 'zod';
import { codeBlocksOf } from './manual/markdown.ts';
import { projectRoot } from './support/processes.ts';

/** The exports of a guide's TypeScript samples, which together make one module. */
function guide(name) {
  const source = codeBlocksOf(`${projectRoot}docs/guides/${name}.md`, 'ts').join('\n');
  const module = { exports: {} };
  const { code } = transformSync(source, { loader: 'ts', format: 'cjs' });
  new Function('module', 'require', code)(module, (id) => ({ batonflow, zod })[id]);
  return module.exports;
}

const asking = guide('ask-a-person');

/** An engine with the task type "approval", on a Monday morning. */
async function open(options) {
  const engine = await createTestEngine({ ...asking.config, now: '2030-01-07T09:00:00Z', ...options });
  onTestFinished(() => engine.close());
  const as = (userId, ...roles) => engine.as({ tenant: 'acme', userId, roles });
  const erin = as('erin');
  const start = async (workflow, input) => (await erin.runs.start(workflow, input)).runId;
  return { engine, as, erin, start, runs: erin.runs };
}

const tasksOf = async ({ tasks }) => (await tasks.list()).items;

async function answer(session, formData = { approved: true }) {
  const [task] = await tasksOf(session);
  return session.tasks.complete(task.taskId, formData);
}

const askOnce = (request) =>
  batonflow.defineWorkflow({
    id: 'ask',
    version: 1,
    run: ({ actions }) => actions.askPerson({ assignTo: { users: ['ann', 'max'] }, ...request }),
  });

test("ask the requester's manager", async () => {
  const { directory, expense, whatIsStuck } = guide('ask-the-manager');
  const { engine, as, start } = await open({ workflows: [expense], directory });
  for (const amount of [500, 5000, 50_000]) await start('expense', { amount });
  expect([(await tasksOf(as('ann'))).length, (await tasksOf(as('max'))).length]).toEqual([1, 1]);
  expect(await whatIsStuck(engine.asSystem('acme'))).toEqual(['no_one_eligible']);
});

test('ask a person', async () => {
  const { engine, start, runs } = await open({ workflows: [asking.restock] });
  const runId = await start('restock');
  await asking.answer(engine);
  expect(await runs.result(runId)).toBe(70);
});

test('withdraw or amend a request', async () => {
  const { budget, purchase, correct, takeBack } = guide('withdraw-or-amend-a-request');
  const { engine, as, erin, start, runs } = await open({ workflows: [purchase], services: [budget] });
  for (const operation of Object.values(budget)) engine.replaceOperation(operation, () => {});
  const [corrected, takenBack] = [
    await start('purchase', { amount: 1000 }),
    await start('purchase', { amount: 5 }),
  ];
  await correct(erin, corrected);
  await takeBack(erin, takenBack);
  await answer(as('ann', 'manager'));
  expect(await runs.result(corrected)).toBe('approved');
  expect(await runs.get(takenBack)).toMatchObject({ status: 'canceled', outcome: 'withdrawn' });
  const amounts = engine.calls().map(({ payload }) => payload.payload ?? payload);
  expect(amounts).toEqual([1000, 5, 1000, 900, 5, 900]);
});

test('check an answer against your own data', async () => {
  const { engine, as, start, runs } = await open(guide('check-an-answer-against-your-data').config);
  const query = (text) => engine.transaction(async (tx) => (await tx.query(text)).rows);
  await query('create table mappings (tenant text, service text, item text)');
  const [runId, fay] = [await start('repair'), as('fay', 'finance')];
  const [{ taskId }] = await tasksOf(fay);
  const { items } = await fay.tasks.lookup(taskId, 'item', { search: 'cons' });
  expect(items).toEqual([{ value: 'A-100', label: 'Consulting' }]);
  await expect(answer(fay, { item: 'A-200' })).rejects.toThrow('no longer active');
  await answer(fay, { item: 'A-100' });
  expect(await query('table mappings')).toEqual([{ tenant: 'acme', service: 'Advice', item: 'A-100' }]);
  expect(await runs.result(runId)).toMatchObject({ data: { item: 'A-100' } });
});

test('take a request', async () => {
  const { expense, policy, claim } = guide('take-a-request');
  const { as, erin, runs } = await open({ workflows: [expense], approvalPolicies: [policy] });
  const { runId, stages } = await claim(erin, new Blob(['%PDF']));
  expect(stages).toMatchObject([{ name: 'Finance', roles: ['finance'] }]);
  await answer(as('fay', 'finance'));
  expect(await runs.result(runId)).toBe('approved');
  const [document] = codeBlocksOf(`${projectRoot}docs/guides/take-a-request.md`, 'yaml');
  expect((await erin.documents.check(document.replace('id: expense', 'id: own'))).issues).toEqual([]);
});

test('catch a request that was already sent', async () => {
  const [{ invoicing }, { policy }] = [guide('catch-a-duplicate-request'), guide('take-a-request')];
  const [db, pay] = [new PGlite(), vi.fn(async () => {})];
  onTestFinished(() => db.close());
  await db.exec(codeBlocksOf(`${projectRoot}docs/guides/catch-a-duplicate-request.md`, 'sql')[0]);
  const { engine, as, start, runs } = await open({ ...invoicing(db, pay), approvalPolicies: [policy] });
  const send = (number) => start('invoice', { supplier: 'Acme', number });
  const stateOf = async (runId) => (await runs.get(runId)).state;
  await runs.withdraw(await send('A1'));
  await engine.advance('1 second');
  const both = await Promise.all([send('A1'), send(' a1')]);
  expect((await Promise.all(both.map(stateOf))).filter(Boolean)).toEqual(['This invoice was already sent.']);
  await answer(as('fay', 'finance'));
  expect(await stateOf(await send('A1'))).toBe('This invoice was already sent.');
  expect(pay).toHaveBeenCalledOnce();
});

test('require two approvers at once', async () => {
  const { as, start, runs } = await open({ workflows: [guide('require-two-approvers').payout] });
  const runId = await start('payout');
  expect(await tasksOf(as('erin', 'finance'))).toEqual([]);
  expect(await answer(as('fay', 'finance'))).toMatchObject({ status: 'pending' });
  await answer(as('fred', 'finance'));
  expect(await runs.result(runId)).toBe(true);
});

test('follow an approval policy', async () => {
  const { purchase, policy, askLegalToo } = guide('follow-an-approval-policy');
  const directory = batonflow.directoryOf([
    { tenant: 'acme', userId: 'erin', manager: 'max' },
    { tenant: 'acme', userId: 'max' },
    { tenant: 'acme', userId: 'fay', roles: ['finance'] },
    { tenant: 'acme', userId: 'lee', roles: ['legal'] },
  ]);
  const { as, start, runs } = await open({ workflows: [purchase], approvalPolicies: [policy], directory });
  const runId = await start('purchase', { item: 'A desk', total: 1500 });
  await answer(as('max'));
  expect(await runs.get(runId)).toMatchObject({ outcome: 'approved', result: 'ordered' });
  expect(await askLegalToo(as('ada'))).toEqual({
    warnings: [{ path: 'stages', message: expect.stringContaining('no one asked') }],
    asked: ['fay'],
  });
});

test('require two approvers in turn', async () => {
  const { as, start, runs } = await open({ workflows: [guide('require-two-approvers').contract] });
  const runId = await start('contract');
  const ann = as('ann', 'manager', 'finance');
  await answer(ann);
  expect(await tasksOf(ann)).toEqual([]);
  await answer(as('fay', 'finance'));
  expect(await runs.result(runId)).toBe('approved');
});

test('remind, escalate and expire', async () => {
  const { leave, setHours } = guide('remind-and-escalate');
  const { engine, as, erin, start, runs } = await open({ workflows: [leave] });
  const runId = await start('leave');
  await setHours(erin);
  await engine.advance('3 days');
  expect(await tasksOf(as('dora', 'director'))).toMatchObject([{ priority: 'high', overdue: true }]);
  await engine.advance('4 days');
  expect(await runs.result(runId)).toBe('expired');
});

test('cover for a colleague', async () => {
  const workflow = askOnce({ taskType: 'approval', assignTo: { users: ['ann'] } });
  const { engine, as, start } = await open({ workflows: [workflow] });
  await start('ask');
  await start('ask');
  const [{ taskId }] = await tasksOf(as('ann'));
  await guide('cover-for-a-colleague').beforeTheHoliday(engine, taskId);
  expect((await answer(as('max'))).actor).toMatchObject({ userId: 'max', onBehalfOf: 'ann' });
  await engine.advance(new Date('2030-07-02'));
  expect((await answer(as('sam'))).actor).toMatchObject({ userId: 'sam', onBehalfOf: 'ann' });
});

test('build a form', async () => {
  const { expense, summarize } = guide('build-a-form');
  const contextData = { amount: 12.5, accounts: ['travel'], claimedAt: '2030-01-01T00:00:00Z' };
  const { as, start } = await open({ workflows: [askOnce({ form: expense, contextData })] });
  await start('ask');
  await expect(answer(as('ann'), { approved: false, account: 'fun' })).rejects.toMatchObject({
    issues: expect.arrayContaining(['account', 'reason'].map((path) => expect.objectContaining({ path }))),
  });
  const { data } = await answer(as('ann'), { approved: true, amount: 999 });
  expect(summarize(data)).toBe('Pay 12.50');
});

test('hide fields by role', async () => {
  const contextData = { employee: { name: 'Nora', iban: 'DE02' } };
  const { as, start } = await open({
    workflows: [askOnce({ form: guide('hide-fields-by-role').hire, contextData })],
  });
  await start('ask');
  const [{ taskId }] = await tasksOf(as('ann'));
  const secretsSeenBy = async ({ tasks }) => JSON.stringify(await tasks.get(taskId)).match(/salary|DE02/g);
  expect(await secretsSeenBy(as('ann'))).toBeNull();
  expect(await secretsSeenBy(as('max', 'hr'))).toEqual(expect.arrayContaining(['salary', 'DE02']));
});

test('notify people by mail', async () => {
  const workflow = askOnce({ taskType: 'approval', assignTo: { roles: ['manager'] } });
  const { engine, start } = await open({ ...guide('notify-people').config, workflows: [workflow] });
  await start('ask');
  await start('ask');
  await engine.advance('1 minute');
  expect(engine.messages()).toMatchObject([{ channel: 'email', to: 'ann@example.com' }]);
});

test('wait for a signal', async () => {
  const { invoice, sendAndPay } = guide('wait-for-a-signal');
  const { engine, erin, start, runs } = await open({ workflows: [invoice] });
  expect(await sendAndPay(erin)).toBe('r1');
  const runId = await start('invoice');
  await engine.advance('30 days');
  expect(await runs.result(runId)).toBe('unpaid');
});

test('retry a failing call', async () => {
  const statuses = [500, 429, 200];
  vi.stubGlobal('fetch', async () => new Response('', { status: statuses.shift() }));
  onTestFinished(() => void vi.unstubAllGlobals());
  const { billing, checkout } = guide('retry-a-failing-call');
  const { engine, start, runs } = await open({ workflows: [checkout], services: [billing] });
  const runId = await start('checkout');
  await engine.advance('2 minutes');
  expect([statuses, (await runs.get(runId)).status]).toEqual([[], 'completed']);
});

test('undo completed steps', async () => {
  const { shop, order } = guide('undo-completed-steps');
  const { engine, start, runs } = await open({ workflows: [order], services: [shop] });
  engine.replaceOperation('shop.refund', () => {});
  expect(await runs.get(await start('order'))).toMatchObject({ status: 'failed' });
  expect(engine.calls({ compensation: true })).toMatchObject([
    { payload: { payload: 40, result: { chargeId: 'ch-40' } } },
  ]);
});

test('run steps in parallel', async () => {
  const { engine, start, runs } = await open({ workflows: Object.values(guide('run-steps-in-parallel')) });
  const [quote, sourcing] = [await start('quote'), await start('sourcing')];
  await runs.signal(sourcing, 'offer', 90, { branch: 'west' });
  await engine.advance('14 days');
  expect([await runs.result(quote), await runs.result(sourcing)]).toEqual(['lapsed', 'west offered 90']);
});

test('split a long workflow', async () => {
  const { engine, start, runs } = await open({ workflows: Object.values(guide('split-a-long-workflow')) });
  const runId = await start('order', { parcels: ['a', 'b'] });
  for (const key of ['a', 'b']) await runs.signal({ workflow: 'shipment', key }, 'delivered');
  expect(await runs.result(runId)).toHaveLength(2);

  engine.replaceAction('subscription', 'bill', () => {});
  await start('subscription', { period: 1 });
  await engine.advance('60 days');
  expect(engine.calls().map(({ payload }) => payload)).toEqual([1, 2, 3]);
});

test('run on a schedule', async () => {
  const { report, scheduleReport } = guide('run-on-a-schedule');
  const { engine, erin, runs } = await open({ workflows: [report] });
  await scheduleReport(erin);
  await engine.advance('1 day');
  const { lastRunId } = await erin.schedules.get('morning-report');
  expect(await runs.result(lastRunId)).toBe('north up to 2030-01-08T06:30:00.000Z');
});

test('let tenants customize', async () => {
  const { as, erin, start } = await open({ workflows: [askOnce({ taskType: 'approval' })] });
  await guide('let-tenants-customize').customize(erin);
  await start('ask');
  await expect(answer(as('ann'))).rejects.toMatchObject({ issues: [{ path: 'costCenter' }] });
});

test('attach files', async () => {
  const { claim, archive } = guide('attach-files');
  const filing = batonflow.defineWorkflow({
    id: 'filing',
    version: 1,
    actions: { store: batonflow.call('archive.store') },
    async run({ actions }) {
      const { data } = await actions.askPerson({ form: claim, assignTo: { users: ['ann'] } });
      await actions.store(data.receipt);
    },
  });
  const log = vi.spyOn(console, 'log').mockImplementation(() => {});
  onTestFinished(() => log.mockRestore());
  const { as, start } = await open({ workflows: [filing], serviceContributors: [archive] });
  await start('filing');
  const [{ taskId }] = await tasksOf(as('ann'));
  const file = { field: 'receipt', name: 'taxi.pdf', body: new Uint8Array(7) };
  await answer(as('ann'), { receipt: (await as('ann').attachments.upload(taskId, file)).reference });
  expect(log).toHaveBeenCalledWith(7);
});

test('share a transaction, and handle a message once', async () => {
  const fulfilment = batonflow.defineWorkflow({
    id: 'fulfilment',
    version: 1,
    signals: { reserved: true },
    actions: { reserve: batonflow.dispatch('warehouse.reserve') },
    async run({ actions, events }) {
      await actions.reserve({ item: 'Lamp' });
      await events.waitFor('reserved');
    },
  });
  const { engine, runs } = await open({ ...guide('handle-a-message-once').default, workflows: [fulfilment] });
  await engine.transaction((tx) =>
    tx.query('create table orders (id text primary key); create table reservations (item text)'),
  );
  const { placeOrder } = guide('share-a-transaction');
  await placeOrder(engine, 'o1');
  await expect(placeOrder(engine, 'o1')).rejects.toThrow('duplicate key');
  await engine.idle();
  expect((await runs.list()).items).toMatchObject([{ status: 'completed' }]);
});

test('share a task', async () => {
  const { config, saveMapping } = guide('share-a-task');
  const { engine, as, start, runs } = await open(config);
  const invoiceFor = (service) => start('export-invoice', { service });
  const runIds = [await invoiceFor('Hosting'), await invoiceFor('Hosting'), await invoiceFor('Support')];
  const ann = as('ann', 'accounting');
  expect(await tasksOf(ann)).toMatchObject([
    { title: 'Which item is "Hosting"?', waiters: 2 },
    { waiters: 1 },
  ]);
  await answer(ann, { item: 'H-1' });
  expect(await saveMapping(engine, 'acme', 'Support', 'S-1')).toEqual({ resolved: true });
  expect(await Promise.all(runIds.map((runId) => runs.result(runId)))).toEqual(['H-1', 'H-1', 'S-1']);
});

test('send a request back', async () => {
  const { askForQuote, sendQuote } = guide('send-a-request-back');
  const { as, erin, start } = await open({ workflows: [askOnce({ taskType: 'approval' })] });
  await start('ask');
  const [{ taskId }] = await tasksOf(as('ann'));
  await askForQuote(as('ann'), taskId);
  await sendQuote(erin, new Blob(['%PDF-']));
  const { messages } = await as('max').tasks.progress(taskId);
  expect(messages).toMatchObject([{ kind: 'question' }, { kind: 'reply', files: [{ name: 'quote.pdf' }] }]);
});
