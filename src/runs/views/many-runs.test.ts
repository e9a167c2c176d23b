import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { createEngine, defineWorkflow } from 'batonflow';
import { expect, onTestFinished } from 'vitest';
import { fixtures } from '../../../test/stored-data/harness.ts';
import { hour, serverTest, startApp, startTime, test } from '../../../test/support/app.ts';
import { fallbacksOf } from '../../../test/support/isolation.ts';
import { queryOnce } from '../../../test/support/query.ts';
import { allPages, copyRows, openMeasured } from '../../../test/support/reads.ts';
import { emptyDatabase } from '../../../test/support/storage.ts';

const waiting = (id, version = 1) =>
  defineWorkflow({
    id,
    version,
    signals: { go: true },
    runTitle: ({ title }) => title,
    async run({ events, input, setState }) {
      setState(input.state);
      await events.waitFor('go');
    },
  });
const parent = defineWorkflow({
  id: 'parent',
  version: 1,
  run: ({ child }) => child('order', { title: 'Child', state: 'Open' }),
});
const workflows = [waiting('order'), parent];
const itemsOf = (pages) => pages.flatMap(({ items }) => items);

/** Later runs like `model`, with their texts. */
async function copyRun(app, model, count, changes) {
  await copyRows(app, 'runs', `run_id = '${model}'`, count, {
    run_id: 'gen_random_uuid()',
    created_at: `t.created_at + n * interval '1 ms'`,
    text_indexed: 'true',
    ...changes,
  });
  await app.sql(`insert into batonflow.run_texts
    select tenant, run_id, concat_ws(' ', title collate "C", key) from batonflow.runs where text_indexed on conflict do nothing`);
}

serverTest('no filter, search, stream or signal by key reads many runs to find few', async () => {
  const app = await startApp({ workflows: [...workflows, waiting('refund', 7)] }, { own: true });
  const rare = { title: 'Étagère for Zoë 东京', state: 'Held' };
  const { runId: needle } = await app.as('rita').runs.start('refund', rare, { key: 'PO-77' });
  const parentRunId = await app.started('parent');
  const [{ runId: child }] = (await app.runs.list({ parentRunId })).items;
  const first = await app.started('order', { title: 'First', state: 'Open' }, { key: 'loop' });
  const loop = { workflow: 'order', key: 'loop' };
  await app.runs.signal(loop, 'go', null, { dedupKey: 'once' });
  await app.runs.result(first);
  await app.advance(hour);
  const model = await app.started('order', { title: 'Desk', state: 'Open' });
  await app.restart({ workflows }, { start: false });
  const ended = { status: `'completed'`, ended_at: 't.created_at' };
  await copyRun(app, model, 6000, { ...ended, key: `'loop'` });
  await app.engine.start();
  const { engine, rowsRead } = await openMeasured(app);
  const { runs } = engine.asSystem('acme');
  expect.soft((await rowsRead('runs', () => engine.metrics())).rows, 'gauges').toBeLessThan(100);
  await copyRun(app, model, 6000, { title: `'Desk ' || n`, parent_run_id: 't.run_id' });
  await app.runs.terminate(await app.started('order', rare));
  await app.sql(`update batonflow.runs set created_at = batonflow.now_v2() - interval '2 hours', title = null, state = null
    where status = 'terminated'`);
  const [{ run_id: terminated }] = await app.sql(
    `select run_id from batonflow.runs where status = 'terminated'`,
  );

  const filters = [
    [{ parentRunId }, [child]],
    [{ status: ['terminated', 'failed'] }, [terminated]],
    ...[
      { workflow: 'refund' },
      { version: 7 },
      { state: 'Held' },
      { key: 'PO-77' },
      { startedBy: 'rita' },
      { served: false },
      { workflow: 'refund', status: 'running' },
      { status: 'running', state: 'Held' },
      ...['TAGÈR zoë', 'po-77', '东京', 'refun', 'for refund', needle, needle.slice(0, 23)].map((search) => ({
        search,
      })),
    ].map((filter) => [filter, [needle]]),
    ...[
      { parentRunId: needle },
      { workflow: 'none' },
      { workflow: 'order', version: 2 },
      { state: 'None' },
      { startedBy: 'nobody' },
      { status: 'stalled' },
      { search: 'nowhere' },
      { search: 'order nowhere' },
      { startedBy: 'erin', workflow: 'refund' },
      { state: 'Open', search: 'Étagère' },
      { state: 'Held', createdFrom: new Date(startTime + 1) },
      { createdFrom: new Date(startTime + 2 * hour) },
    ].map((filter) => [filter, []]),
    ...[
      {},
      { workflow: 'order' },
      { version: 1 },
      { status: 'completed' },
      { state: 'Open' },
      { key: 'loop' },
      { startedBy: 'erin' },
      { parentRunId: model },
      { served: true },
      { search: 'desk' },
      { createdBefore: new Date(startTime + hour + 100) },
    ].map((filter) => [filter, 50]),
  ];
  for (const statistics of ['none', 'fresh']) {
    if (statistics === 'fresh') await app.sql('analyze');
    for (const [filter, expected] of filters) {
      const { result, rows } = await rowsRead('runs', () => runs.list(filter));
      const what = `${JSON.stringify(filter)} with statistics: ${statistics}`;
      const found = result.items.map(({ runId }) => runId);
      expect.soft(expected === 50 ? found.length : found, what).toEqual(expected);
      expect.soft(result.nextCursor !== null, what).toBe(expected === 50);
      expect.soft(rows, what).toBeLessThan(700);
    }
    const calls = {
      async stream() {
        for await (const _ of engine.as({ tenant: 'acme', userId: 'rita' }).changes()) return;
      },
      signal: async () =>
        expect(await runs.signal(loop, 'go', null, { dedupKey: 'once' })).toEqual({ duplicate: true }),
      repair: () => runs.repair('retry', { workflow: 'order' }),
    };
    for (const [name, call] of Object.entries(calls))
      expect.soft((await rowsRead('runs', call)).rows, name).toBeLessThan(100);
    expect.soft((await rowsRead('run_texts', () => runs.list({ search: 'zoë' }))).rows).toBeLessThan(100);
  }
  expect((await runs.list({ search: needle.slice(-9) })).items).toMatchObject([{ runId: needle }]);
});

serverTest('where no index helps, a page stops early and the next goes on', async () => {
  const app = await startApp({ workflows });
  const match = await app.started('order', { title: 'Q', state: 'Open' });
  const model = await app.started('order', { title: 'Desk', state: 'Open' });
  await copyRun(app, model, 20_000, { title: 'null' });
  const pages = await allPages((page) => app.runs.list({ search: 'q', ...page }));
  expect(pages.map(({ items }) => items.map(({ runId }) => runId))).toEqual([[], [], [match]]);
  expect(await fallbacksOf(app.engine, 'list_cut_short')).toBe(2);
  expect(await app.runs.repair('terminate', { search: 'q' })).toEqual({ repaired: 1, skipped: 0 });
});

test('any filter pages through exactly its matches, in order', async () => {
  const app = await startApp({ workflows });
  const model = await app.started('order', { title: 'Desk', state: 'Open' });
  const pick = (salt, values) =>
    `(array[${values}])[1 + abs(hashtext(n || '${salt}')) % ${values.split(', ').length}]`;
  const status = pick('status', `'running', 'completed', 'completed', 'failed'`);
  await copyRun(app, model, 1500, {
    created_at: `t.created_at + n / 7 * interval '1 ms'`,
    workflow_id: pick('workflow', `'order', 'order', 'refund', 'a' || n % 40`),
    version: pick('version', '1, 1, 2'),
    status,
    ended_at: `case when ${status} <> 'running' then t.created_at end`,
    state: `case when n < 100 then 'Held' else 'Open' end`,
    title: `case when n % 97 = 0 then 'STRASSE O''Neil\\' when n % 89 = 0 then 'Refund Ωμέγα' else 'Desk ' || n end`,
    // As an older process would leave them.
    text_indexed: 'n % 3 > 0',
  });
  const all = itemsOf(await allPages((page) => app.runs.list({ limit: 200, ...page })));
  const stored = await app.sql('select run_id from batonflow.runs order by created_at desc, run_id desc');
  expect(all.map(({ runId }) => runId)).toEqual(stored.map((row) => row.run_id));

  const hasText = (text) => (run) => `${run.title} ${run.workflow}`.toLowerCase().includes(text);
  const filters = [
    [{ workflow: 'refund', version: 2 }, (run) => run.workflow === 'refund' && run.version === 2],
    [{ status: 'failed', version: 2 }, (run) => run.status === 'failed' && run.version === 2],
    [{ state: 'Held', status: 'failed' }, (run) => run.state === 'Held' && run.status === 'failed'],
    [{ search: 'straße' }, hasText('strasse')],
    [{ search: "'NEIL\\" }, hasText("'neil\\")],
    [{ search: 'ΜΈΓ' }, hasText('μέγ')],
    [{ search: 'refund' }, hasText('refund')],
    [{ search: 'a3' }, hasText('a3')],
    [{ search: '11' }, hasText('11')],
    [{ search: '77', status: 'completed' }, (run) => hasText('77')(run) && run.status === 'completed'],
    [{ search: all[1400].runId.slice(10, 30) }, (run) => run === all[1400]],
  ];
  for (const [filter, matches] of filters) {
    const expected = all.filter(matches);
    const limit = Math.ceil(expected.length / 3);
    const found = itemsOf(await allPages((page) => app.runs.list({ ...filter, limit, ...page })));
    expect(found, JSON.stringify(filter)).toEqual(expected);
  }
});

serverTest(
  'a search finds the runs that the first release starts, before the migration and during it',
  async () => {
    const database = await emptyDatabase();
    const start = (title, key) => `
    insert into batonflow.runs (tenant, run_id, workflow_id, version, source, requires, title, key, input, input_checked,
                                actor, updated_at, created_at)
    values ('acme', gen_random_uuid(), 'order', 1, 'code', 'order@1', ${title}, ${key}, '{}', true, '{}',
            now(), now())`;
    await queryOnce(database, readFileSync(join(fixtures, '0.1.0/schema.sql'), 'utf8'));
    await queryOnce(database, `${start(`'Oak desk'`, null)}; ${start(null, `'cloak'`)}`);
    const engine = await createEngine({ database });
    onTestFinished(() => engine.close());
    // The default is as it was until the switch.
    await queryOnce(database, 'alter table batonflow.runs alter column text_indexed set default false');
    await queryOnce(database, start(`'Oak chair'`, null));
    await queryOnce(
      database,
      `
    insert into batonflow.runs (tenant, run_id, workflow_id, version, source, requires, input, input_checked, actor,
                                updated_at, created_at)
    select 'acme', gen_random_uuid(), 'order', 1, 'code', 'order@1', '{}', true, '{}', batonflow.now_v2(), '2100-01-01'
      from generate_series(1, 300)`,
    );
    expect((await engine.asSystem('acme').runs.list({ search: 'OAK' })).items).toHaveLength(3);
  },
);

test('the texts of runs are indexed at their start, in a transaction too', async () => {
  const app = await startApp({ workflows });
  await app.started('order', { title: 'Desk', state: 'Open' });
  await app.engine.transaction((tx) => app.runs.start('parent', {}, { key: 'PO-8', tx }));
  await app.runs.start('parent', {}, { key: 'PO-8' }).catch(() => {});
  await app.idle();
  expect(await app.sql('select text from batonflow.run_texts order by 1')).toEqual(
    ['Child', 'Desk', 'PO-8'].map((text) => ({ text })),
  );
  expect(await app.count('runs where not text_indexed')).toBe(0);
});
