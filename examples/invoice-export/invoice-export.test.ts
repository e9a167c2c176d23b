// Run with: node --import=jiti/register --test invoice-export.test.ts
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { createTestEngine } from 'batonflow/testing';
import config from './batonflow.config.ts';

test('one answer repairs every invoice for a service, and a canceled task skips its own', async (t) => {
  const engine = await createTestEngine(config);
  t.after(() => engine.close());
  const [system, { tasks }] = [engine.asSystem('acme'), engine.asDemoUser('bea')];
  const send = async (number: string, service: string) =>
    (await system.runs.start('invoice-export', { number, customer: 'Initech', service })).runId;

  const runIds = [await send('17', 'Training'), await send('18', 'Training')];
  const [task, ...others] = (await tasks.list()).items;
  assert.ok(task);
  assert.deepEqual([task.waiters, others], [2, []]);
  assert.equal((await tasks.lookup(task.taskId, 'account', { search: 'serv' })).items[0]?.value, '4000');
  await assert.rejects(tasks.complete(task.taskId, { account: '4900' }), /This account is closed/);
  await tasks.complete(task.taskId, { account: '4000' });

  runIds.push(await send('19', 'Training'), await send('20', 'Gifts'));
  for (const { taskId } of (await tasks.list()).items) await system.tasks.cancel(taskId);
  assert.deepEqual(
    await Promise.all(runIds.map((runId) => system.runs.result(runId))),
    ['4000/17', '4000/18', '4000/19', null].map((booking) => ({ booking })),
  );
});
