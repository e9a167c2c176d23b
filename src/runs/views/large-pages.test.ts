import { call, defineService, defineWorkflow, dispatch, PermanentError } from 'batonflow';
import pg from 'pg';
import { expect, onTestFinished } from 'vitest';
import { serverTest, startApp, test } from '../../../test/support/app.ts';
import { fallbacksOf } from '../../../test/support/isolation.ts';
import { allPages, copyRows, openMeasured } from '../../../test/support/reads.ts';

const large = 'x'.repeat(1_000_000);
const aboutAPage = 5_500_000;
const itemsOf = (pages) => pages.flatMap(({ items }) => items);
const upTo = (length) => Array.from({ length }, (_, index) => index);

const shop = defineService('shop', {
  fetch: { handle: () => large },
  refuse: { handle: () => Promise.reject(new PermanentError('No')) },
});
const workflow = (id, run) =>
  defineWorkflow({
    id,
    version: 1,
    signals: { go: true, late: true },
    actions: { fetch: call(shop.fetch), refuse: dispatch(shop.refuse) },
    run,
  });
const options = {
  services: [shop],
  workflows: [
    workflow('fetch', async ({ actions }) => {
      for (const _ of upTo(10)) await actions.fetch();
      return large;
    }),
    workflow('refused', ({ actions }) => actions.refuse(large)),
    workflow('wait', ({ events }) => events.waitFor('go')),
  ],
};

serverTest(
  'pages of history, dead letters and deliveries, and results, are read a few megabytes at a time',
  async () => {
    const app = await startApp(options);
    const [fetched, refused] = [await app.started('fetch'), await app.started('refused')];
    await copyRows(app, 'outbox', 'true', 9, {
      entry_id: `t.run_id || ':' || t.step + n`,
      step: 't.step + n',
      envelope: `rtrim(t.envelope) || repeat(' ', 1000000)`,
    });
    await copyRows(app, 'runs', `run_id = '${fetched}'`, 19, { run_id: 'gen_random_uuid()' });
    const { engine, bytesRead } = await openMeasured(app);
    const { runs, outbox } = engine.asSystem('acme');
    const read = async (call) => {
      const { result, bytes } = await bytesRead(call);
      expect.soft(bytes, String(call)).toBeLessThan(aboutAPage);
      return result;
    };

    const history = await read(() => allPages((page) => runs.history(fetched, page)));
    expect(itemsOf(history).map(({ position }) => position)).toEqual(upTo(22));
    const letters = await read(() => allPages((page) => outbox.deadLetters(page)));
    expect(new Set(itemsOf(letters).map(({ entryId }) => entryId)).size).toBe(10);
    expect((await read(() => runs.get(refused))).deadLetters.length).toBeGreaterThan(0);
    expect((await read(() => runs.pending(refused))).deliveries).toHaveLength(10);
    const { items } = await runs.list({ workflow: 'fetch' });
    const results = await read(() => Promise.all(items.map(({ runId }) => runs.result(runId))));
    expect(results.filter((result) => result === large)).toHaveLength(20);
  },
);

test('the signals of a long history are listed in parts, each signal once', async () => {
  const app = await startApp(options);
  const runId = await app.started('wait');
  await app.runs.signal(runId, 'late');
  await app.idle();
  const taken = (from, to) =>
    app.sql(`
      insert into batonflow.history (tenant, run_id, first_position, at, events, signals)
      select 'acme', '${runId}', n, now(), '[]', json_build_array(json_build_object('seq', n, 'name', n::text, 'recordedAt', 0))
        from generate_series(${from}, ${to}) n`);
  await taken(10, 1309);
  let count = 0;
  const pages = await allPages(async (page) => {
    // The history outgrows its last part while that is being read.
    if (++count === 7) await taken(1310, 2109);
    return app.runs.signals(runId, page);
  });
  const names = upTo(2100).map((index) => String(index + 10));
  expect(itemsOf(pages).map(({ name }) => name)).toEqual(names.toSpliced(1000, 0, 'late'));
});

serverTest('a bulk repair goes past the runs that a host holds', async () => {
  const app = await startApp(options);
  await Promise.all(upTo(10).map(() => app.runs.start('wait')));
  await app.idle();
  const host = new pg.Client(app.database);
  await host.connect();
  onTestFinished(() => host.end());
  await host.query(`begin; select from batonflow.runs where tenant = 'acme'
    order by created_at desc, run_id desc limit 4 for update`);
  const repairing = app.runs.repair('terminate', { workflow: 'wait' });
  await expect.poll(() => app.count(`runs where status = 'terminated'`)).toBe(6);
  await host.query('commit');
  expect(await repairing).toEqual({ repaired: 10, skipped: 0 });
  expect(await fallbacksOf(app.engine, 'repair_overtaken')).toBeGreaterThanOrEqual(4);
});
