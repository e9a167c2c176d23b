import { readdirSync, readFileSync } from 'node:fs';
import { createEngine, defineWorkflow, dispatch } from 'batonflow';
import pg from 'pg';
import { expect, inject, onTestFinished } from 'vitest';
import { pureTest, serverTest, startApp } from '../../test/support/app.ts';
import { queryOnce } from '../../test/support/query.ts';
import { emptyDatabase } from '../../test/support/storage.ts';
import { distributeTables, keepDistributed } from './citus.ts';
import { migrationScript } from './migrate.ts';
import { narrowed } from './outages.ts';
import { sql } from './sql.ts';

const citusTest = inject('hasCitus') ? serverTest : () => {};

const options = {
  forms: [{ name: 'check', jsonSchema: {} }],
  taskDefinitions: [{ taskType: 'check', name: 'Check', form: 'check' }],
  workflows: [
    defineWorkflow({
      id: 'flow',
      version: 1,
      signals: { go: true },
      actions: { step: async () => {}, tell: dispatch(async () => {}) },
      async run({ actions, events }) {
        await actions.step();
        await actions.tell();
        await events.waitFor('go', { timeout: '1 day' });
        return (await actions.askPerson({ taskType: 'check', assignTo: { users: ['ann'] } })).outcome;
      },
    }),
  ],
};

async function finish(engine, tenant, runId) {
  const { runs, tasks } = engine.as({ tenant, userId: 'ann' });
  await runs.signal(runId, 'go', null, { dedupKey: 'once' });
  await expect.poll(async () => (await tasks.list()).items).toHaveLength(1);
  const [{ taskId }] = (await tasks.list()).items;
  await tasks.claim(taskId);
  await tasks.complete(taskId, {});
  return runs.result(runId);
}

pureTest('the schema has nothing that Citus could not distribute by tenant', async () => {
  const app = await startApp({}, { start: false });
  const keys = await app.sql(`
    with tenanted as (select attrelid as id, attnum from pg_attribute where attname = 'tenant')
    select k.conname as name, k.contype = 'f' and k.confrelid not in (select id from tenanted) or k.conkey[1] = t.attnum as fits
      from pg_constraint k left join tenanted t on t.id = k.conrelid
     where k.connamespace = 'batonflow'::regnamespace and k.contype in ('f', 'x')
    union all
    select i.indexrelid::regclass::text, i.indkey[0] = t.attnum
      from pg_index i join tenanted t on t.id = i.indrelid where i.indisunique
    union all
    select relname, false from pg_class where relnamespace = 'batonflow'::regnamespace and relkind = 'S'
    union all
    select tgname, false from pg_trigger where not tgisinternal
    union all
    select table_name, data_type = 'text' and collation_name = 'C' and is_nullable = 'NO'
      from information_schema.columns where table_schema = 'batonflow' and column_name = 'tenant'`);
  expect(keys.length).toBeGreaterThan(50);
  expect(keys.filter(({ fits }) => !fits)).toEqual([]);

  // These are on no tenant's shard, so a tenant's data must never be among them.
  const tenantless = await app.sql(`
    select relname from pg_class c where relnamespace = 'batonflow'::regnamespace and relkind = 'r'
       and not exists (select from pg_attribute where attrelid = c.oid and attname = 'tenant') order by 1`);
  expect(tenantless.map(({ relname }) => relname)).toEqual([
    'encryption_keys',
    'event_sinks',
    'identity_keys',
    'migrations',
    'notification_channels',
    'rate_limits',
    'system_approval_policies',
    'system_workflow_documents',
    'system_workflow_form_definitions',
    'system_workflow_form_schemas',
    'system_workflow_task_definitions',
    'task_hooks',
    'workers',
    'workflow_versions',
  ]);
});

pureTest('no returning clause reads the clock, which Citus refuses', () => {
  const source = new URL('..', import.meta.url);
  const offenders = readdirSync(source, { recursive: true })
    .filter((name) => /(?<!\.test)\.ts$/.test(name))
    .filter((name) =>
      /\breturning [^`\n]*batonflow\.now_v\d+\(\)/.test(readFileSync(new URL(name, source), 'utf8')),
    );
  expect(offenders).toEqual([]);
});

citusTest('each transaction of a run stays on one shard', async () => {
  const app = await startApp({}, { start: false });
  const shards = await app.sql(
    'select shardid::text, shardminvalue from pg_dist_shard where shardminvalue is not null',
  );
  const rangeOf = new Map(shards.map(({ shardid, shardminvalue }) => [shardid, shardminvalue]));
  expect(
    await app.sql(`select distinct colocationid from pg_dist_partition where partmethod = 'h'`),
  ).toHaveLength(1);

  const writes = [];
  const pool = new pg.Pool({ connectionString: app.database, options: '-c citus.log_remote_commands=on' });
  onTestFinished(() => pool.end());
  pool.on('connect', ({ connection }) => {
    let sent = [];
    connection.on('notice', ({ message, detail }) => sent.push(`${message} ${detail}`));
    connection.on('readyForQuery', ({ status }) => {
      if (status !== 'I') return;
      if (
        sent.some((command) =>
          /(insert into|copy|update|delete from) batonflow\.(runs|outbox|workflow_tasks)_/i.test(command),
        )
      )
        writes.push(sent);
      sent = [];
    });
  });
  const engine = await app.open({ ...options, database: pool, pollInterval: 500 });
  const tenants = Array.from({ length: 40 }, (_, index) => `tenant-${index}`);
  // By the second round their shards are known.
  for (let round = 0; round < 2; round++) {
    const outcomes = tenants.map(async (tenant) =>
      finish(engine, tenant, (await engine.asSystem(tenant).runs.start('flow')).runId),
    );
    expect(new Set(await Promise.all(outcomes))).toEqual(new Set(['completed']));
  }
  const tenantsOf = (commands) => new Set(commands.join().match(/tenant-\d+/g));
  expect(writes.some((commands) => tenantsOf(commands).size > 1)).toBe(true);

  const rangesOf = (commands) =>
    new Set(
      [...commands.join().matchAll(/batonflow\.\w+_(\d+)\b/g)].flatMap(([, id]) => rangeOf.get(id) ?? []),
    );
  expect(rangesOf(writes.flat()).size).toBeGreaterThan(1);
  const nodesOf = (commands) =>
    new Set(commands.flatMap((command) => /on server (\S+)/.exec(command)?.[1] ?? []));
  expect(nodesOf(writes.flat()).size).toBeGreaterThan(1);
  const spread = writes.filter((commands) => rangesOf(commands).size > 1 || nodesOf(commands).size > 1);
  expect(
    spread.map((commands) => commands.map((command) => command.slice(0, 100) + command.slice(-32))),
  ).toEqual([]);
});

citusTest('tables with runs in flight are distributed, and leave no copy behind', async () => {
  const database = await emptyDatabase();
  const distribution = distributeTables.compile([]).trim();
  await queryOnce(database, migrationScript(0).replace(distribution, ''));
  const before = await createEngine({ ...options, database });
  await before.start();
  const { runId } = await before.asSystem('acme').runs.start('flow');
  await before.close();
  await queryOnce(database, keepDistributed.compile([]));
  expect(await queryOnce(database, 'select from pg_dist_partition')).toEqual([]);

  await queryOnce(database, distribution);
  await queryOnce(database, distribution);
  expect(await queryOnce(database, `select pg_relation_size('batonflow.runs')::int as bytes`)).toEqual([
    { bytes: 0 },
  ]);
  const after = await createEngine({ ...options, database });
  onTestFinished(() => after.close());
  await after.start();
  expect(await finish(after, 'acme', runId)).toBe('completed');
});

serverTest("a search that is narrowed for an outage sees only the given tenants' rows", async () => {
  const app = await startApp(options, { start: false });
  for (const tenant of ['a', 'b', 'c']) await app.engine.asSystem(tenant).runs.start('flow');
  const tenantsOf = async (search, tenants) => {
    const values = [];
    const rows = await app.sql(narrowed(search, ['runs', 'outbox'], tenants).compile(values), values);
    return rows.map(({ tenant }) => tenant);
  };
  const searches = [
    sql`select tenant from batonflow.runs cross join (select 1) one where workflow_id = ${'flow'} order by 1 desc`,
    sql`
      with found as materialized (select r.tenant from batonflow.runs r where batonflow.now_v2() is not null)
      select tenant from found where not exists (select from batonflow.outbox having count(*) > ${0}) order by 1 desc`,
  ];
  for (const search of searches) {
    expect(await tenantsOf(search, ['a', 'c'])).toEqual(['c', 'a']);
    expect(await tenantsOf(search, [])).toEqual([]);
  }
});
