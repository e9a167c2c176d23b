import { defineWorkflow, dispatch } from 'batonflow';
import { expect } from 'vitest';
import { latch, serverTest, startApp } from '../../test/support/app.ts';
import { serversOf } from '../../test/support/databases.ts';
import { queryOnce } from '../../test/support/query.ts';
import { pastPooler } from '../../test/support/storage.ts';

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

serverTest('no statement reads all of a queue that was analysed while empty', async () => {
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

  await app.engine.close({ grace: 0 });

  const reads = await Promise.all((await serversOf(pastPooler(app.database) ?? app.database)).map(readsOn));
  for (const name of Object.keys(backlogs)) {
    const read = reads.flat().reduce((sum, each) => sum + (each.name === name ? each.rows : 0), 0);
    expect.soft(read, name).toBeGreaterThan(0);
    expect.soft(read, name).toBeLessThan(rows);
  }
});

/** What has been read of each table on one server. The name of a Citus shard is its table's, and a number. */
async function readsOn(server) {
  // A session reports its counts when it ends.
  await queryOnce(
    server,
    `select pg_terminate_backend(pid, 60000) from pg_stat_activity
      where datname = current_database() and backend_type = 'client backend' and pid <> pg_backend_pid()`,
  );
  return queryOnce(
    Object.assign(new URL(server), { search: 'options=-c%20citus.show_shards_for_app_name_prefixes=*' }).href,
    `select regexp_replace(relname, '_[0-9]+$', '') as name,
            (seq_tup_read + (select sum(idx_tup_read) from pg_stat_user_indexes i where i.relid = t.relid))::int as rows
       from pg_stat_user_tables t`,
  );
}
