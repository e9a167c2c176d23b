import { defineWorkflow } from 'batonflow';
import { expect } from 'vitest';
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

serverTest(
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
