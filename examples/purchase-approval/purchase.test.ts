// Run with: node --import=jiti/register --test purchase.test.ts
import assert from 'node:assert/strict';
import { type TestContext, test } from 'node:test';
import type { Session } from 'batonflow';
import { createTestEngine, type TestEngine } from 'batonflow/testing';
import config from './batonflow.config.ts';

/** An engine whose clock stands at ten on a Friday. */
async function company(t: TestContext): Promise<TestEngine> {
  const engine: TestEngine = await createTestEngine({ ...config, now: '2030-01-04T10:00:00Z' });
  t.after(() => engine.close());
  engine.replaceAction('purchase', 'placeOrder', () => ({ orderNumber: 'PO-1' }));
  return engine;
}

async function inboxOf({ tasks }: Session): Promise<string[]> {
  return (await tasks.list()).items.map(({ taskId }) => taskId);
}

async function decide(person: Session, answer: object): Promise<void> {
  const [taskId] = await inboxOf(person);
  assert.ok(taskId);
  await person.tasks.complete(taskId, answer);
}

test('a small purchase passes, and a manager who is away has a substitute for a larger one', async (t) => {
  const { asDemoUser: as } = await company(t);
  const small = await as('erin').runs.start('purchase', { item: 'Pens', amount: 12.5 });
  assert.equal((await as('erin').runs.get(small.runId)).state, 'Ordered');

  const { runId } = await as('erin').runs.start('purchase', { item: 'Laptop', amount: 1200 });
  assert.deepEqual(await inboxOf(as('sam')), []);
  await as('ann').people.addAbsence({ substitute: 'sam', until: '2 weeks' });
  await decide(as('sam'), { approved: true });
  assert.deepEqual(await as('erin').runs.result(runId), { orderNumber: 'PO-1' });
});

test("amended past her manager's limit, it needs the director and two others of finance", async (t) => {
  const { asDemoUser: as, calls } = await company(t);
  const { runId } = await as('erin').runs.start('purchase', { item: 'Van', amount: 4000 });
  await as('erin').runs.amend(runId, { item: 'Van', amount: 40_000 }, { reason: 'I left out a zero' });

  assert.deepEqual(await inboxOf(as('ann')), []);
  await decide(as('dora'), { approved: true });
  assert.deepEqual(await inboxOf(as('dora')), []);
  await decide(as('fay'), { approved: true });
  assert.deepEqual(calls({ action: 'placeOrder' }), []);
  await decide(as('finn'), { approved: true });
  assert.deepEqual(
    calls().map(({ operation }) => operation),
    ['reserveBudget', 'releaseBudget', 'reserveBudget', 'placeOrder'].map((name) => `purchasing.${name}`),
  );
});

test('a reminder comes after one business day, the director after two, and expiry after five', async (t) => {
  const { asDemoUser: as, advance, calls } = await company(t);
  const { runId } = await as('erin').runs.start('purchase', { item: 'Laptop', amount: 1200 });
  const [taskId = ''] = await inboxOf(as('ann'));

  await advance('2030-01-08T09:59:00Z');
  assert.deepEqual(await inboxOf(as('dora')), []);
  await advance('1 minute');
  assert.deepEqual(await inboxOf(as('dora')), [taskId]);
  await advance('30 days');

  const { items } = await as('ann').tasks.history(taskId);
  assert.deepEqual(
    items.map(({ action, at }) => `${at.toISOString().slice(5, 10)} ${action}`),
    ['01-04 created', '01-04 assigned', '01-07 reminded', '01-08 escalated', '01-11 expired'],
  );
  assert.equal((await as('erin').requests.get(runId)).status, 'expired');
  assert.equal(calls().at(-1)?.operation, 'purchasing.releaseBudget');
});
