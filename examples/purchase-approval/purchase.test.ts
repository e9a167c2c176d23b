// Run with: node --import=jiti/register --test purchase.test.ts
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { createTestEngine } from 'batonflow/testing';
import config from './batonflow.config.ts';

const laptop = { item: 'Laptop', amount: 1200 };

test('a purchase that a manager approves is ordered', async (t) => {
  const engine = await createTestEngine(config);
  t.after(() => engine.close());
  engine.replaceAction('purchase', 'placeOrder', () => ({ orderNumber: 'PO-1' }));
  const erin = engine.as({ tenant: 'acme', userId: 'erin' });
  const ann = engine.as({ tenant: 'acme', userId: 'ann', roles: ['manager'] });

  const { runId } = await erin.runs.start('purchase', laptop);
  await engine.advance('1 day');
  const [task] = (await ann.tasks.list()).items;
  assert.ok(task);
  await ann.tasks.complete(task.taskId, { approved: true });

  assert.equal((await erin.runs.get(runId)).state, 'Ordered');
  assert.deepEqual(
    engine.calls({ operation: 'purchasing.placeOrder' }).map(({ payload }) => payload),
    [laptop],
  );
});

test('a purchase that is rejected after thirty days is not ordered', async (t) => {
  const engine = await createTestEngine(config);
  t.after(() => engine.close());
  const erin = engine.as({ tenant: 'acme', userId: 'erin' });
  const ann = engine.as({ tenant: 'acme', userId: 'ann', roles: ['manager'] });

  const { runId } = await erin.runs.start('purchase', laptop);
  await engine.advance('30 days');
  const [task] = (await ann.tasks.list()).items;
  assert.ok(task);
  await ann.tasks.complete(task.taskId, { approved: false, comments: 'No budget' });

  assert.deepEqual(await erin.runs.result(runId), {
    approved: false,
    decidedBy: 'ann',
    comments: 'No budget',
  });
  assert.deepEqual(engine.calls(), []);
});
