import { defineWorkflow } from 'batonflow';
import { createHandler } from 'batonflow/http';
import { expect, onTestFinished } from 'vitest';
import { failureOf, latch, serverTest, startApp } from '../../test/support/app.ts';
import { setBudget } from '../../test/support/isolation.ts';

const child = defineWorkflow({ id: 'child', version: 1, run: async () => 'done' });
const parent = defineWorkflow({
  id: 'parent',
  version: 1,
  signals: { go: true },
  actions: { work: async () => {} },
  async run(context) {
    await context.events.waitFor('go');
    await context.actions.work();
    return context.child(child);
  },
});

serverTest("a tenant's flood is refused, and leaves room for others and for the engine's work", async () => {
  setBudget('directoryMs', 3_600_000);
  const stuck = latch();
  const hold = () => stuck.opened.then(() => []);
  const app = await startApp({
    workflows: [parent, child],
    directory: { find: () => null, holdersOf: hold, search: hold },
  });
  onTestFinished(stuck.open);
  const { runs, people } = app.as('erin');
  const runId = await app.started('parent');
  const results = Array.from({ length: 10_001 }, () => runs.result(runId));

  const flood = Array.from({ length: 10_000 }, () => people.search('ann'));
  results.push(runs.result(runId));
  expect(await failureOf(runs.start('child'))).toMatchObject({ code: 'overloaded' });
  const handler = createHandler(app.engine, {
    authenticate: () => ({ tenant: 'acme', userId: 'erin', rights: ['runs:operate'] }),
  });
  const response = await handler(new Request('http://localhost/v1/runs'));
  expect([response.status, response.headers.get('retry-after')]).toEqual([503, '1']);
  expect(await response.json()).toMatchObject({ code: 'overloaded' });
  expect(await app.count('runs')).toBe(1);
  expect(await app.engine.metrics()).toContain('\nbatonflow_overloaded_calls_total 2\n');

  await app.engine.asSystem('globex').runs.start('child');
  const delivery = { tenant: 'acme', actor: { kind: 'none' } };
  await app.engine.asDelivery(delivery).runs.signal(runId, 'go');
  expect(new Set(await Promise.all(results))).toEqual(new Set(['done']));

  stuck.open();
  await Promise.all(flood);
  await runs.start('child');
});
