import { createEngine, defineService, defineWorkflow, dispatch } from 'batonflow';
import { beforeAll, describe, expect, inject, onTestFinished, test } from 'vitest';
import { failureOf, latch } from './support/app.ts';
import { type CitusCluster, startCitus } from './support/citus.ts';
import { queryOnce } from './support/query.ts';

// These stop and add nodes, so they have a cluster of their own. Only `npm run test:citus` runs them.

const bin = inject('programs').citus;
const tenants = Array.from({ length: 12 }, (_, index) => `tenant-${index}`);
let cluster: CitusCluster;
const sql = (text, values) => queryOnce(cluster.url, text, values);

/** The idempotency keys with which each run's payment was attempted. */
const payments = new Map();
let beforePayment = async (_tenant) => {};

const limits = {
  concurrency: { limit: 5, perTenant: true },
  rateLimit: { limit: 1000, per: '1 second', perTenant: true },
};
const mail = defineService('mail', { send: { ...limits, handle() {} } });

const workflows = [
  defineWorkflow({
    id: 'purchase',
    version: 1,
    signals: { go: true },
    concurrency: { limit: 50, perTenant: true },
    actions: {
      async pay(runId, { tenant, idempotencyKey }) {
        await beforePayment(tenant);
        payments.set(runId, [...(payments.get(runId) ?? []), idempotencyKey]);
      },
      tell: dispatch(mail.send),
    },
    async run({ actions, events, sleep, runId }) {
      await events.waitFor('go');
      await actions.pay(runId);
      await sleep(50);
      await actions.tell();
      return (await actions.askPerson({ taskType: 'check', assignTo: { users: ['ann'] } })).outcome;
    },
  }),
  defineWorkflow({ id: 'tick', version: 1, run: async () => 'ticked' }),
];

async function open({ start = true, ...options } = {}) {
  const logs = [];
  const log = (fields, message) => logs.push({ message, ...fields });
  const engine = await createEngine({
    database: cluster.url,
    workflows,
    services: [mail],
    events: { audit: { handle() {} } },
    forms: [{ name: 'check', jsonSchema: {} }],
    taskDefinitions: [{ taskType: 'check', name: 'Check', form: 'check' }],
    logger: { debug() {}, info() {}, warn: log, error: log },
    pollInterval: 200,
    lease: 3000,
    ...options,
  });
  onTestFinished(() => engine.close({ grace: 0 }));
  if (start) await engine.start();
  return Object.assign(engine, { logs });
}

const begin = async (engine, tenant, options) =>
  (await engine.asSystem(tenant).runs.start('purchase', undefined, options)).runId;
const go = (engine, tenant, runId) =>
  engine.asSystem(tenant).runs.signal(runId, 'go', null, { dedupKey: 'go' });

async function answer(engine, tenant, runId) {
  const { tasks } = engine.as({ tenant, userId: 'ann' });
  const find = async () => (await tasks.list()).items.find((task) => task.runId === runId);
  await expect.poll(find, { interval: 200 }).toBeDefined();
  await tasks.complete((await find()).taskId, {}, { idempotencyKey: runId });
  return engine.asSystem(tenant).runs.result(runId);
}

async function purchase(engine, tenant, options) {
  const runId = await begin(engine, tenant, options);
  await go(engine, tenant, runId);
  expect(await answer(engine, tenant, runId)).toBe('completed');
  return runId;
}

async function tenantsOn({ port }) {
  const rows = await sql(
    `select tenant from unnest($1::text[]) tenant, pg_dist_shard_placement
      where shardid = get_shard_id_for_distribution_column('batonflow.runs', tenant) and nodeport = $2`,
    [tenants, port],
  );
  return rows.map(({ tenant }) => tenant);
}

describe.runIf(bin)('Citus', () => {
  beforeAll(async () => {
    cluster = await startCitus(bin, 3);
    return () => cluster.remove();
  });

  test('a node that is down stops only its own tenants, who carry on when it is back', async () => {
    const [node, other] = cluster.nodes;
    const worker = await open({ pollInterval: 50, retention: { runs: '1 day' } });
    const caller = await open({ start: false });
    const [[stopped], [spared, newcomer = spared]] = [await tenantsOn(node), await tenantsOn(other)];

    // The node is lost with a step under way, a caller waiting for its result, and a run that waits for a signal.
    const [reached, released] = [latch(), latch()];
    beforePayment = async (tenant) => {
      if (tenant !== stopped) return;
      reached.open();
      await released.opened;
    };
    const [midStep, waiting] = [await begin(caller, stopped), await begin(caller, stopped)];
    const earlier = await begin(caller, spared);
    await go(caller, stopped, midStep);
    const result = caller.asSystem(stopped).runs.result(midStep);
    await reached.opened;
    node.crash();
    onTestFinished(() => queryOnce(node.url, 'select').catch(() => node.start()));
    released.open();

    expect(await failureOf(go(caller, stopped, waiting))).toMatchObject({ code: 'database_unavailable' });
    await go(caller, spared, earlier);
    expect(await answer(caller, spared, earlier)).toBe('completed');
    await purchase(caller, newcomer);
    await purchase(worker, spared);
    expect((await caller.asSystem(spared).runs.pending(earlier)).tasks).toEqual([]);
    await expect
      .poll(() => sql('select entry_id from batonflow.outbox where tenant = $1', [spared]))
      .toEqual([]);
    const replacement = await open();
    await purchase(replacement, spared);
    await replacement.close();

    const { runs, schedules } = caller.asSystem(spared);
    await schedules.create({ id: 'often', workflow: 'tick', every: '1 minute' });
    await sql('update batonflow.schedules set due_at = now() where tenant = $1', [spared]);
    await expect.poll(async () => (await runs.list({ workflow: 'tick' })).items).not.toEqual([]);
    await schedules.delete('often');

    await sql(`update batonflow.runs set ended_at = '2020-01-01' where tenant = $1 and run_id = $2`, [
      spared,
      earlier,
    ]);
    await expect.poll(() => runs.get(earlier).catch(({ code }) => code)).toBe('run_not_found');
    expect(worker.logs).toContainEqual(expect.objectContaining({ nodes: [`127.0.0.1:${node.port}`] }));
    const failedJobs = worker.logs.filter(({ job, tenant }) => job && tenant !== stopped);
    expect(failedJobs.map(({ job, err }) => `${job}: ${err?.message}`)).toEqual([]);
    expect(await worker.readiness()).toEqual({ ready: true });

    node.start();
    await go(caller, stopped, waiting);
    expect(await answer(caller, stopped, waiting)).toBe('completed');
    expect(await answer(caller, stopped, midStep)).toBe('completed');
    expect(await result).toBe('completed');
    expect(new Set(payments.get(midStep)).size).toBe(1);
  });

  test('adding a node and rebalancing under load loses and doubles nothing', async () => {
    const engines = [await open({ lease: 60_000 }), await open({ lease: 60_000 })];
    const finished = [];
    const busy = tenants.slice(0, 6);
    let isBalanced = false;
    const load = Promise.all(
      busy.map(async (tenant, index) => {
        // The last round begins after the move.
        for (let isLast = false; !isLast; ) {
          isLast = isBalanced;
          finished.push(await purchase(engines[index % 2], tenant, { key: `${tenant} ${finished.length}` }));
        }
      }),
    );
    const rebalance = async () => {
      await expect.poll(() => finished.length).toBeGreaterThan(0);
      const added = await cluster.addNode();
      await sql(`select rebalance_table_shards(rebalance_strategy => 'by_shard_count')`);
      expect((await tenantsOn(added)).filter((tenant) => busy.includes(tenant))).not.toEqual([]);
    };
    await Promise.all([load, rebalance().finally(() => (isBalanced = true))]);

    expect(finished.filter((runId) => payments.get(runId)?.length !== 1)).toEqual([]);
    const stored = await sql(
      `select r.run_id, r.status, count(*)::int as tasks
         from batonflow.runs r left join batonflow.workflow_tasks t on t.tenant = r.tenant and t.execution_id = r.run_id
        where r.key is not null group by r.tenant, r.run_id, r.status order by r.run_id`,
    );
    expect(stored).toEqual(finished.sort().map((run_id) => ({ run_id, status: 'completed', tasks: 1 })));
    await expect.poll(() => sql('select entry_id from batonflow.outbox')).toEqual([]);
  });
});
