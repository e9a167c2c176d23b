import assert from 'node:assert/strict';
import { test } from 'node:test';
import { createTestEngine } from 'batonflow/testing';
import config from './batonflow.config.ts';

test('an expense is paid once a manager approves it', async (t) => {
  const engine = await createTestEngine(config);
  t.after(() => engine.close());
  engine.replaceAction('expense', 'pay', () => {});
  const [erin, ann] = [engine.asDemoUser('erin'), engine.asDemoUser('ann')];

  const { runId } = await erin.runs.start('expense', { purpose: 'Train to Lyon', amount: 89.5 });
  const [task] = (await ann.tasks.list()).items;
  assert.ok(task);
  assert.equal(engine.calls({ action: 'pay' }).length, 0);
  await ann.tasks.complete(task.taskId, { approved: true });

  assert.equal(await erin.runs.result(runId), 'paid');
  assert.equal(engine.calls({ action: 'pay' }).length, 1);
});

test('an expense that nobody answers expires unpaid', async (t) => {
  const engine = await createTestEngine(config);
  t.after(() => engine.close());
  const erin = engine.asDemoUser('erin');

  const { runId } = await erin.runs.start('expense', { purpose: 'Taxi', amount: 20 });
  await engine.advance('3 weeks');

  assert.equal(await erin.runs.result(runId), 'expired');
  assert.deepEqual(engine.calls(), []);
});
