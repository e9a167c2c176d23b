import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { createEngine, defineWorkflow } from 'batonflow';
import pg from 'pg';
import { expect, onTestFinished } from 'vitest';
import { embeddedTest, emptyStorage, failureOf, serverTest, startApp, test } from '../../test/support/app.ts';

const steps = defineWorkflow({
  id: 'steps',
  version: 1,
  actions: { step: async (payload) => payload?.length },
  async run({ actions, input: { count, payload } }) {
    for (let step = 0; step < count; step++) await actions.step(payload);
    return count;
  },
});

serverTest('several engines migrate an empty database at once', async () => {
  const options = {
    ...(await emptyStorage()),
    workflows: [steps],
    forms: [{ name: 'form', jsonSchema: {} }],
  };
  const engines = await Promise.all(Array.from({ length: 6 }, () => createEngine(options)));
  const { rows } = await engines[0].transaction((tx) => tx.query('select version from batonflow.migrations'));
  await Promise.all(engines.map((engine) => engine.close()));
  expect(rows).toEqual([{ version: 1 }]);
});

test('a schema that is newer than the code is refused', async () => {
  const app = await startApp({}, { own: true });
  await app.sql('insert into batonflow.migrations (version) values (99)');
  expect(await failureOf(app.restart())).toMatchObject({
    code: 'schema_too_new',
    message: expect.stringContaining('99'),
  });
});

test("the tenant leads every key of a tenant's table, as sharding needs", async () => {
  const app = await startApp();
  const keys = await app.sql(`
    select i.indexrelid::regclass::text as name, i.indkey[0] = tenant.attnum as led
      from pg_index i
      join pg_class c on c.oid = i.indrelid and c.relnamespace = 'batonflow'::regnamespace
      join pg_attribute tenant on tenant.attrelid = c.oid and tenant.attname = 'tenant'
     where i.indisunique`);
  expect(keys.length).toBeGreaterThan(6);
  expect(keys.filter(({ led }) => !led)).toEqual([]);
});

serverTest("the host's own type parsers do not change what the engine reads", async () => {
  const app = await startApp({ workflows: [steps] }, { start: false });
  const pool = new pg.Pool({ connectionString: app.database, types: { getTypeParser: () => String } });
  // The pool's connections may still be closing when the test's database is dropped.
  onTestFinished(() => pool.on('error', () => {}).end());
  const { runs } = (await app.open({ database: pool })).asSystem('acme');
  const { runId } = await runs.start('steps', { count: 2 });
  expect(await runs.result(runId)).toBe(2);
  expect(await runs.get(runId)).toMatchObject({ version: 1, createdAt: new Date('2030-01-07T09:00:00Z') });
});

embeddedTest('a second engine on a data directory is refused until the first has closed', async () => {
  const app = await startApp({ workflows: [steps] }, { own: true });
  expect(await failureOf(app.open())).toMatchObject({
    code: 'data_dir_locked',
    message: expect.stringContaining(app.dataDir),
  });
  await app.restart();
  expect(await app.resultOf('steps', { count: 1 })).toBe(1);
});

embeddedTest(
  'a failed statement leaves the embedded database usable, and closing waits for those in flight',
  async () => {
    const app = await startApp({ workflows: [steps] }, { own: true });
    await expect(app.sql('select 1 / $1::int', [0])).rejects.toThrow('division by zero');
    const inFlight = Promise.all([app.runs.start('steps', { count: 3 }), app.runs.list()]);
    await app.restart();
    expect(await app.runs.result((await inFlight)[0].runId)).toBe(3);
  },
);

embeddedTest('the embedded database vacuums its queues and recycles its log', async () => {
  const app = await startApp({ workflows: [steps] }, { own: true });
  const payload = Buffer.from(crypto.getRandomValues(new Uint8Array(1100))).toString('base64');
  const checkpoint = 'select redo_lsn from pg_control_checkpoint()';
  const firstCheckpoint = await app.sql(checkpoint);
  await Promise.all(Array.from({ length: 20 }, () => app.resultOf('steps', { count: 600, payload })));

  // Unvacuumed, the 12,000 entries would take 24 MB.
  const [{ bytes }] = await app.sql(`select pg_total_relation_size('batonflow.outbox')::int as bytes`);
  expect(bytes).toBeLessThan(8e6);
  expect(await app.sql(checkpoint)).not.toEqual(firstCheckpoint);
  expect(readdirSync(join(app.dataDir, 'postgres/pg_wal')).length).toBeLessThan(10);
});
