import { setTimeout as delay } from 'node:timers/promises';
import { call, createEngine, defineService, defineWorkflow, directoryOf, dispatch } from 'batonflow';
import { beforeAll, describe, expect, inject, onTestFinished, test } from 'vitest';
import { failureOf, latch } from './support/app.ts';
import { startMailServer } from './support/channels.ts';
import { type CitusCluster, silence, startCitus } from './support/citus.ts';
import { queryOnce } from './support/query.ts';

// These stop and add nodes, so they have a cluster of their own. Only `npm run test:citus` runs them.

const bin = inject('programs').citus;
const tenants = Array.from({ length: 48 }, (_, index) => `tenant-${index}`);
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

/** More operations with a limit that all tenants share than an engine has connections. */
const rationed = Object.fromEntries(
  Array.from({ length: 12 }, (_, index) => [`use${index}`, { concurrency: 5, handle() {} }]),
);
const plant = defineService('plant', rationed);

/** The tasks whose answers have reached the hook. */
const hooked = new Set();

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
  defineWorkflow({
    id: 'ask',
    version: 1,
    run: async ({ actions, input }) =>
      (await actions.askPerson({ taskType: 'hooked', assignTo: { users: ['max'] }, ...input })).outcome,
  }),
  defineWorkflow({
    id: 'produce',
    version: 1,
    actions: Object.fromEntries(Object.keys(rationed).map((name) => [name, call(plant[name])])),
    run: async ({ actions }) =>
      (await Promise.all(Object.keys(rationed).map((name) => actions[name]()))).length,
  }),
];

async function open({ start = true, ...options } = {}) {
  const logs = [];
  const log = (fields, message) => logs.push({ message, ...fields });
  const engine = await createEngine({
    database: cluster.url,
    workflows,
    services: [mail, plant],
    events: { audit: { handle() {} } },
    forms: [{ name: 'check', jsonSchema: {} }],
    taskDefinitions: ['check', 'hooked'].map((taskType) => ({ taskType, name: taskType, form: 'check' })),
    taskHooks: {
      hooked: {
        async onAnswer({ tx, task }) {
          await tx.query('select');
          hooked.add(task.taskId);
        },
      },
    },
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

/** Each takes a node away, and returns what brings it back. */
const faults = {
  'refuses connections'(node) {
    let isDown = true;
    node.crash();
    return () => {
      if (isDown) node.start();
      isDown = false;
    };
  },
  'is silent': silence,
};

/** Collects the ids of the tasks that a person's stream names. */
async function follow(session) {
  const end = new AbortController();
  onTestFinished(() => end.abort());
  const stream = session.changes({ signal: end.signal })[Symbol.asyncIterator]();
  await stream.next();
  const seen = { tasks: [], failure: undefined };
  const read = async () => {
    for await (const { tasks = [] } of stream) seen.tasks.push(...tasks);
  };
  read().catch(({ code }) => (seen.failure = code));
  return seen;
}

describe.runIf(bin)('Citus', () => {
  beforeAll(async () => {
    cluster = await startCitus(bin, 3);
    return () => cluster.remove();
  });

  test.each(Object.keys(faults))(
    'a node that %s stops only its own tenants, who carry on when it is back',
    async (fault) => {
      const [node, other] = cluster.nodes;
      const post = await startMailServer();
      const people = tenants.flatMap((tenant) => [
        { tenant, userId: 'ann' },
        { tenant, userId: 'max', email: `max@${tenant}.test` },
      ]);
      const mailing = {
        directory: directoryOf(people),
        notifications: {
          inboxUrl: 'https://tasks.acme.test/',
          email: { smtp: post.smtp, from: 'tasks@acme.test' },
          batchWindow: 0,
        },
      };
      const worker = await open({ pollInterval: 50, retention: { runs: '1 day' }, ...mailing });
      const caller = await open({ start: false, ...mailing });
      const [[stopped, ...alsoStopped], [spared, newcomer]] = [await tenantsOn(node), await tenantsOn(other)];
      const max = (tenant) => caller.as({ tenant, userId: 'max' });
      const ask = async (tenant, input) => {
        const { runId } = await caller.asSystem(tenant).runs.start('ask', input);
        const find = async () => (await max(tenant).tasks.list({ runId })).items[0];
        await expect.poll(find, { interval: 200 }).toBeDefined();
        return find();
      };
      const mailsOf = (tenant, title) =>
        post.accepted.filter(
          ({ recipients, text }) => recipients === `max@${tenant}.test` && text.includes(title),
        );
      const [stream, lostStream] = [await follow(max(spared)), await follow(max(stopped))];
      const held = await ask(stopped, { title: 'Held' });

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
      const result = caller
        .asSystem(stopped)
        .runs.result(midStep)
        .catch(({ code }) => code);
      await reached.opened;
      const bringBack = await faults[fault](node);
      onTestFinished(bringBack);
      const lostAt = performance.now();
      released.open();
      // These begin before the loss is noticed, and would keep their connections.
      const caught = alsoStopped.slice(0, 3).map((tenant) => {
        const start = (tx) => caller.asSystem(tenant).runs.start('tick', null, { tx });
        return failureOf(caller.transaction(start));
      });

      expect(await failureOf(go(caller, stopped, waiting))).toMatchObject({ code: 'database_unavailable' });
      for (const failure of caught) expect(await failure).toMatchObject({ code: 'database_unavailable' });
      // Citus itself would wait 30 seconds for a new connection, and for ever on one that is open.
      expect(performance.now() - lostAt).toBeLessThan(25_000);
      // From here on, more of the node's tenants keep calling than an engine has connections.
      expect(alsoStopped.length).toBeGreaterThan(10);
      const refusals = new Set();
      let isBack = false;
      onTestFinished(() => {
        isBack = true;
      });
      const knocking = Promise.all(
        alsoStopped.map(async (tenant, index) => {
          const engine = index % 2 ? caller : worker;
          const { runs, tasks } = engine.asSystem(tenant);
          const inTransaction = (tx) => runs.start('tick', null, { tx });
          while (!isBack) {
            const calls = [
              runs.start('tick'),
              tasks.list({ view: 'all' }),
              engine.transaction(inTransaction),
            ];
            await Promise.all(calls.map((call) => call.catch(({ code }) => refusals.add(code))));
            await delay(1000);
          }
        }),
      );
      const rationedRun = await caller.asSystem(newcomer).runs.start('produce');
      await go(caller, spared, earlier);
      expect(await answer(caller, spared, earlier)).toBe('completed');
      await purchase(caller, newcomer);
      await purchase(worker, spared);
      expect((await caller.asSystem(spared).runs.pending(earlier)).tasks).toEqual([]);
      await expect
        .poll(() => sql('select entry_id from batonflow.outbox where tenant = $1', [spared]))
        .toEqual([]);
      const noticedAt = new Date();
      const replacement = await open(mailing);
      await purchase(replacement, spared);
      await replacement.close();

      const { runs, schedules } = caller.asSystem(spared);
      const { taskId } = await ask(spared, { title: `Asked while a node ${fault}` });
      await expect.poll(() => stream.tasks).toContain(taskId);
      await expect.poll(() => mailsOf(spared, `Asked while a node ${fault}`)).toHaveLength(1);
      await max(spared).tasks.complete(taskId, {});
      expect(hooked).toContain(taskId);
      expect(await failureOf(max(stopped).tasks.complete(held.taskId, {}))).toMatchObject({
        code: 'database_unavailable',
      });
      expect(hooked).not.toContain(held.taskId);
      const expiring = await runs.start('ask', { expireAfter: '1 second' });
      expect(await runs.result(expiring.runId)).toBe('expired');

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

      expect(
        await sql(`select query from pg_stat_activity where wait_event = 'advisory' and query_start > $1`, [
          noticedAt,
        ]),
      ).toEqual([]);
      expect(await worker.metrics()).toContain('batonflow_database_up 0');
      await expect.poll(() => lostStream.failure).toBe('database_unavailable');
      expect([stream.failure, ...refusals]).toEqual([undefined, 'database_unavailable']);

      isBack = true;
      await knocking;
      bringBack();
      await expect.poll(() => go(caller, stopped, waiting)).toBeDefined();
      await max(stopped).tasks.complete(held.taskId, {});
      expect(hooked).toContain(held.taskId);
      await ask(stopped, { title: `Asked after a node ${fault}` });
      await expect.poll(() => mailsOf(stopped, `Asked after a node ${fault}`)).toHaveLength(1);
      expect(await caller.asSystem(newcomer).runs.result(rationedRun.runId)).toBe(12);
      expect(await answer(caller, stopped, waiting)).toBe('completed');
      expect(await answer(caller, stopped, midStep)).toBe('completed');
      expect(await result).toBe('completed');
      expect(new Set(payments.get(midStep)).size).toBe(1);
    },
  );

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
