import { defineWorkflow } from 'batonflow';
import pg from 'pg';
import { expect, inject, onTestFinished } from 'vitest';
import { z } from 'zod';
import { serverTest, startApp } from '../../test/support/app.ts';
import { pastPooler } from '../../test/support/storage.ts';
import { watchedPool } from '../../test/support/watched-pool.ts';

const waitingFor = (id, schema) =>
  defineWorkflow({
    id,
    version: 1,
    overridable: true,
    signals: { go: schema },
    run: async ({ events }) => (await events.waitFor('go')).payload,
  });
const workflows = [waitingFor('numbers', z.number()), waitingFor('texts', z.string())];

async function connectTo({ database }) {
  const client = new pg.Client(pastPooler(database) || database);
  await client.connect();
  onTestFinished(() => client.end());
  return client;
}

// On Citus these records keep their separate statements.
const unshardedTest = inject('hasCitus') ? () => {} : serverTest;

unshardedTest(
  'a process with no worker starts and signals in one statement each, which checks its guess',
  async () => {
    const app = await startApp({ workflows });
    const { pool, count } = watchedPool(app.database);
    const { runs, documents } = (await app.open({ database: pool }, { start: false })).asSystem('acme');
    const counts = () => [/^begin/, /batonflow\.(runs|workflow_documents)/].map(count);
    const first = await runs.start('numbers');
    await runs.signal(first.runId, 'go', 1);

    const [transactions, statements] = counts();
    const second = await runs.start('numbers');
    expect(counts()).toEqual([transactions, statements + 1]);
    await app.idle();
    await runs.signal(second.runId, 'go', 2, { dedupKey: 'once' });
    expect(counts()).toEqual([transactions, statements + 2]);
    expect(await runs.signal(second.runId, 'go', 3, { dedupKey: 'once' })).toEqual({ duplicate: true });
    expect(await app.runs.result(second.runId)).toBe(2);
    await expect(runs.signal(second.runId, 'go', 4)).rejects.toMatchObject({ code: 'run_ended' });

    const other = await runs.start('texts');
    await expect(runs.signal(other.runId, 'go', 5)).rejects.toThrow(/string/);
    await runs.signal(other.runId, 'go', 'five');
    expect(await app.runs.result(other.runId)).toBe('five');

    await documents.publish('id: numbers\nversion: 1\nsteps:\n  - { id: done, type: complete }');
    expect(await runs.get((await runs.start('numbers')).runId)).toMatchObject({ source: 'tenant' });
  },
);

serverTest(
  'a hint leads a worker only to runs that it can serve, and one that is garbled does no harm',
  async () => {
    const app = await startApp({ workflows, pollInterval: '1 hour' }, { start: false });
    const directDatabase = pastPooler(app.database);
    const worker = await app.open({ workflows: [workflows[0]], directDatabase });
    const listening = `select from pg_stat_activity where datname = current_database() and query = 'listen batonflow'`;
    await expect.poll(async () => (await app.sql(listening)).length).toBeGreaterThan(0);

    const unserved = await app.runs.start('texts');
    const served = await app.runs.start('numbers');
    await app.runs.signal(served.runId, 'go', 1);
    expect(await worker.asSystem('acme').runs.result(served.runId)).toBe(1);

    await app.sql(`select pg_notify('batonflow', gen_random_uuid() || 'runs-ready[["acme",["no id"]]]')`);
    const last = await app.runs.start('numbers');
    await app.runs.signal(last.runId, 'go', 2);
    expect(await worker.asSystem('acme').runs.result(last.runId)).toBe(2);
    expect(await app.sql('select revision from batonflow.runs where run_id = $1', [unserved.runId])).toEqual([
      { revision: 0 },
    ]);
    expect(app.logs).toEqual([]);
  },
);

serverTest(
  'a lone signal tells the workers as it commits, and is recorded even if the server refuses that',
  async () => {
    const app = await startApp({ workflows }, { start: false });
    const [first, second] = [await app.runs.start('numbers'), await app.runs.start('numbers')];
    const listener = await connectTo(app);
    const heard = [];
    listener.on('notification', ({ payload }) => heard.push(payload));
    await listener.query('listen batonflow');

    // With this search path, a function that always fails takes the place of pg_notify.
    await app.sql(`create function public.pg_notify(text, text) returns void language plpgsql
                 as $$ begin raise 'The queue is full' using errcode = '54000'; end $$`);
    const refusing = watchedPool(pastPooler(app.database) || app.database, {
      options: '-c search_path=public,pg_catalog',
    });
    const refused = await app.open({ database: refusing.pool }, { start: false });
    expect(await refused.asSystem('acme').runs.signal(first.runId, 'go', 1)).toEqual({ duplicate: false });

    const { pool, count } = watchedPool(app.database);
    const caller = await app.open({ database: pool }, { start: false });
    await caller.asSystem('acme').runs.signal(second.runId, 'go', 2);
    await caller.close();
    expect(count(/^select count\(pg_notify/)).toBe(inject('hasCitus') ? 1 : 0);
    await expect.poll(() => heard.join()).toContain(`runs-ready[["acme",["${second.runId}"]]]`);

    const { runs } = (await app.open()).asSystem('acme');
    expect([await runs.result(first.runId), await runs.result(second.runId)]).toEqual([1, 2]);
  },
);

serverTest('a signal that commits after a claim has begun to read is not passed over', async () => {
  const pair = defineWorkflow({
    id: 'pair',
    version: 1,
    signals: { go: true },
    run: async ({ events }) => [(await events.waitFor('go')).payload, (await events.waitFor('go')).payload],
  });
  const app = await startApp({ workflows: [pair] }, { start: false, triggers: true });
  const { runId } = await app.runs.start('pair');
  await app.runs.signal(runId, 'go', 1);
  // It holds a claim that has its snapshot, and has yet to lock the run.
  await app.sql(`create function hold() returns trigger language plpgsql
                 as $$ begin perform pg_advisory_xact_lock(1); return null; end $$`);
  await app.sql(
    'create trigger hold before update of claimed_until on batonflow.runs execute function hold()',
  );
  const holder = await connectTo(app);
  await holder.query('select pg_advisory_lock(1)');

  const worker = await app.open();
  const held = `select from pg_stat_activity where datname = current_database() and wait_event = 'advisory'`;
  await expect.poll(async () => (await app.sql(held)).length).toBe(1);
  await app.runs.signal(runId, 'go', 2);
  await holder.query('select pg_advisory_unlock(1)');
  expect(await worker.asSystem('acme').runs.result(runId)).toEqual([1, 2]);
});
