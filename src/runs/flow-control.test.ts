import { call, defineService, defineWorkflow } from 'batonflow';
import { expect } from 'vitest';
import { latch, onServer, startApp, test } from '../../test/support/app.ts';

function limited(concurrency, handle) {
  const partner = defineService('partner', { ask: { concurrency, handle } });
  const ask = defineWorkflow({
    id: 'ask',
    version: 1,
    actions: { ask: call(partner.ask) },
    run: ({ actions }) => actions.ask(),
  });
  return { workflows: [ask], services: [partner] };
}

const startMany = (engine, tenant, count, workflow = 'ask') =>
  Promise.all(Array.from({ length: count }, () => engine.asSystem(tenant).runs.start(workflow)));

test.each([
  [3, () => 'all', { all: 3 }],
  [{ limit: 2, perTenant: true }, (tenant) => tenant, { acme: 2, globex: 2 }],
])('the concurrency %o holds across workers', async (concurrency, poolOf, expected) => {
  const [busy, most, gate] = [{}, {}, latch()];
  const app = await startApp(
    limited(concurrency, async (_, { tenant }) => {
      const pool = poolOf(tenant);
      busy[pool] = (busy[pool] ?? 0) + 1;
      most[pool] = Math.max(most[pool] ?? 0, busy[pool]);
      await gate.opened;
      await app.sql('select 1');
      busy[pool]--;
    }),
  );
  const engines = onServer ? [app.engine, await app.open(), await app.open()] : [app.engine];
  await Promise.all(
    engines.flatMap((engine) => ['acme', 'globex'].map((tenant) => startMany(engine, tenant, 8))),
  );
  await expect.poll(() => busy).toEqual(expected);
  gate.open();
  await app.idle();
  expect(most).toEqual(expected);
  expect(await app.sql('select distinct status from batonflow.runs')).toEqual([{ status: 'completed' }]);
});

test("a tenant's one call does not wait for another's backlog of calls", async () => {
  const [order, gate] = [[], latch()];
  const app = await startApp(limited(2, (_, { tenant }) => gate.opened.then(() => void order.push(tenant))));
  await startMany(app.engine, 'acme', 60);
  await startMany(app.engine, 'globex', 1);
  await expect.poll(() => app.count('outbox')).toBe(61);
  gate.open();
  await app.idle();
  expect(order).toHaveLength(61);
  expect(order.indexOf('globex')).toBeLessThan(8);
});

test("a tenant's one run does not wait for another's backlog of runs", async () => {
  const order = [];
  const note = defineWorkflow({ id: 'note', version: 1, run: async ({ tenant }) => void order.push(tenant) });
  const app = await startApp({ workflows: [note] }, { start: false });
  await startMany(app.engine, 'acme', 750, 'note');
  await app.advance(1);
  await startMany(app.engine, 'globex', 1, 'note');
  await app.engine.start();
  await app.idle();
  expect(order).toHaveLength(751);
  expect(order.indexOf('globex')).toBeLessThanOrEqual(250);
});
