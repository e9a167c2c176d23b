import { defineWorkflow, dispatch } from 'batonflow';
import { expect, inject } from 'vitest';
import { latch, serverTest, startApp } from '../../test/support/app.ts';

const rows = 6000;
const times = (count, make) => Array.from({ length: count }, (_, index) => make(index));

/** Rows that nothing has a reason to read. */
const backlogs = {
  outbox: `(tenant, entry_id, lane, step, kind, target, payload, envelope, attempts, created_at)
    select 'acme', n::text, 'held', n, 'dispatch', 'elsewhere', '', '', 0, now()`,
  commands: `(tenant, run_id, seq, kind, body, actor, recorded_at)
    select 'acme', gen_random_uuid(), n, 'result', '', '', now()`,
  children: `(tenant, parent_run_id, run_id) select 'acme', gen_random_uuid(), gen_random_uuid()`,
  waits: `(tenant, run_id, topic, step, entry) select 'acme', gen_random_uuid(), '', n, ''`,
};

serverTest('no statement reads all of a queue that was analysed while empty', async ({ skip }) => {
  skip(inject('hasCitus') || !!inject('portBehindPooler'), 'Other sessions do the reading');
  const [told, lingering, over] = [latch(), latch(), latch()];
  const names = times(60, (index) => `go${index}`);
  const part = defineWorkflow({ id: 'part', version: 1, run: async ({ sleep }) => void (await sleep(0)) });
  const idle = defineWorkflow({
    id: 'idle',
    version: 1,
    run: async ({ sleep }) => void (await sleep('1 day')),
  });
  const whole = defineWorkflow({
    id: 'whole',
    version: 1,
    signals: Object.fromEntries(names.map((name) => [name, true])),
    actions: {
      echo: async (value) => value,
      tell: dispatch(async (index) => void (index === 2 && told.open())),
      linger() {
        lingering.open();
        return over.opened;
      },
    },
    async run({ actions, child, startChild, events }) {
      for (let index = 0; index < 3; index++) await actions.tell(index);
      await Promise.all(times(3, actions.echo));
      await Promise.all(times(3, () => child(part)));
      await startChild(idle);
      // So many waits are stored as rows.
      await Promise.race([...names.map((name) => events.waitFor(name)), actions.linger()]);
    },
  });
  const app = await startApp({ workflows: [whole, part, idle] }, { start: false, own: true });
  for (const [name, columns] of Object.entries(backlogs)) {
    const table = `batonflow.${name}`;
    const fill = (count) => app.sql(`insert into ${table} ${columns} from generate_series(1, ${count}) n`);
    // The low fill factor gives a few rows the pages of a large table.
    await app.sql(`alter table ${table} set (autovacuum_enabled = false, fillfactor = 10)`);
    await fill(1);
    await app.sql(`delete from ${table}`);
    await app.sql(`analyze ${table}`);
    await fill(rows);
  }
  await app.engine.start();
  const { runId } = await app.runs.start('whole');
  const result = app.runs.result(runId);
  await Promise.race([lingering.opened, result]);
  await app.engine.transaction((tx) => app.runs.signal(runId, names[0], null, { tx }));
  await Promise.all([result, told.opened]);
  over.open();

  // A session reports its counts when it ends.
  const sessions = await app.sql(
    `select pid from pg_stat_activity where datname = current_database() and backend_type = 'client backend'
        and pid <> pg_backend_pid() and query like '%batonflow.%'`,
  );
  await app.restart({}, { start: false });
  const pids = sessions.map(({ pid }) => pid);
  await expect.poll(() => app.sql('select from pg_stat_activity where pid = any($1)', [pids])).toEqual([]);
  const reads = await app.sql(
    `select relname as table,
            (seq_tup_read + (select sum(idx_tup_read) from pg_stat_user_indexes i where i.relid = t.relid))::int as rows
       from pg_stat_user_tables t where relname = any($1)`,
    [Object.keys(backlogs)],
  );
  expect(reads.filter((read) => read.rows === 0 || read.rows >= rows)).toEqual([]);
});
