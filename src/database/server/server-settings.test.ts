import { randomUUID } from 'node:crypto';
import { createEngine, defineWorkflow } from 'batonflow';
import pg from 'pg';
import { expect, inject, onTestFinished, vi } from 'vitest';
import { failureOf, serverTest, startApp } from '../../../test/support/app.ts';
import { commandLine } from '../../../test/support/command-line.ts';
import { queryOnce } from '../../../test/support/query.ts';
import { pastPooler } from '../../../test/support/storage.ts';
import { watchedPool } from '../../../test/support/watched-pool.ts';

const echo = defineWorkflow({
  id: 'echo',
  version: 1,
  actions: { repeat: async (input) => input },
  run: ({ actions, input }) => actions.repeat(input),
});

/** An application whose database notes the settings under which each run is written. */
async function recordingApp() {
  const app = await startApp({ workflows: [echo] }, { start: false, triggers: true });
  await app.sql(`create table seen (settings text);
    create function note() returns trigger language plpgsql as $$ begin
      insert into public.seen values (current_setting('synchronous_commit') || ', ' || current_setting('transaction_isolation'));
      return null;
    end $$;
    create constraint trigger note after insert or update on batonflow.runs initially deferred
      for each row execute function note()`);
  const url = pastPooler(app.database) ?? app.database;
  return {
    app,
    url,
    set: (setting) => queryOnce(url, `alter database ${new URL(url).pathname.slice(1)} set ${setting}`),
    seen: async () => [
      ...new Set((await app.sql('delete from seen returning settings')).map((row) => row.settings)),
    ],
  };
}

/** Writes by a single statement, by a transaction of the engine's, and by one that it lends. */
async function work(engine) {
  const { runs } = engine.asSystem('acme');
  await runs.result((await runs.start('echo', 1)).runId);
  await runs.result((await engine.transaction((tx) => runs.start('echo', 2, { tx }))).runId);
  await engine.close();
}

serverTest.each([
  ['synchronous_commit = off', 'on'],
  ['synchronous_commit = remote_apply', 'remote_apply'],
  ['synchronous_commit = local', 'local'],
])("under %s commits are made with %s, and a host's sessions stay as they were", async (setting, used) => {
  const { app, url, set, seen } = await recordingApp();
  await set(setting);
  await set(`default_transaction_isolation = 'serializable'`);
  const { pool } = watchedPool(url, { max: 2 });
  for (const database of [url, pool]) {
    await work(await app.open({ database }));
    expect(await seen()).toEqual([`${used}, read committed`]);
  }
  const shown = `select 'synchronous_commit = ' || current_setting('synchronous_commit') as setting,
    current_setting('transaction_isolation') as isolation`;
  for (const { rows } of await Promise.all([pool.query(shown), pool.query(shown)]))
    expect(rows).toEqual([{ setting, isolation: 'serializable' }]);
});

serverTest("statements are not compiled on the engine's own connections", async () => {
  const app = await startApp({}, { start: false });
  const engine = await app.open({ database: pastPooler(app.database) ?? app.database }, { start: false });
  const { rows } = await engine.transaction((tx) => tx.query('show jit'));
  expect(rows).toEqual(inject('hasCitus') ? await queryOnce(app.database, 'show jit') : [{ jit: 'off' }]);
});

serverTest("a write in the host's own transaction makes that one commit durable", async () => {
  const { app, url, seen } = await recordingApp();
  const tx = new pg.Client(url);
  await tx.connect();
  onTestFinished(() => tx.end());
  await tx.query('set synchronous_commit = off');
  await tx.query('begin');
  const { runId } = await app.runs.start('echo', 1, { tx });
  await tx.query('commit');
  expect(await seen()).toEqual(['on, read committed']);
  expect((await tx.query('show synchronous_commit')).rows).toEqual([{ synchronous_commit: 'off' }]);

  const misread = app.engine.transaction(async (lent) => {
    await lent.query(`set local datestyle = 'SQL, DMY'`);
    return app.runs.get(runId);
  });
  expect(await failureOf(misread)).toMatchObject({
    code: 'invalid_configuration',
    message: expect.stringContaining('DateStyle'),
  });
});

serverTest('fit settings cost no statement, and a change under an open connection is noticed', async () => {
  const { app, url, seen } = await recordingApp();
  const { pool, statements } = watchedPool(url, { max: 1 });
  const { runs } = (await app.open({ database: pool }, { start: false })).asSystem('acme');
  const { runId } = await runs.start('echo');
  const clock = vi.spyOn(performance, 'now').mockReturnValue(performance.now() + 2000);
  onTestFinished(() => clock.mockRestore());
  await runs.get(runId);
  statements.length = 0;
  await runs.get(runId);
  expect(statements.filter(({ text }) => /^begin|synchronous_commit|^discard/.test(text))).toEqual([]);

  await pool.query('set synchronous_commit = off');
  clock.mockReturnValue(performance.now() + 2000);
  await runs.start('echo');
  expect(await seen()).toEqual(['on, read committed']);
});

serverTest.each([
  ['statement_timeout', 'select pg_sleep(5)'],
  ['lock_timeout', 'select pg_advisory_xact_lock(7)'],
])('a statement that %s ends is a coded error that names it', async (setting, slow) => {
  const { app, url } = await recordingApp();
  await app.sql(`create function delay() returns trigger language plpgsql
    as $$ begin ${slow.replace('select', 'perform')}; return new; end $$;
    create trigger delay before insert on batonflow.runs for each row execute function delay()`);
  const engine = await app.open({ database: url }, { start: false });
  await app.engine.transaction(async (holder) => {
    await holder.query('select pg_advisory_xact_lock(7)');
    const starting = engine.transaction(async (tx) => {
      await tx.query(`set local ${setting} = 100`);
      await engine.asSystem('acme').runs.start('echo', 1, { tx });
    });
    expect(await failureOf(starting)).toMatchObject({
      code: 'database_unavailable',
      message: expect.stringContaining(`raise ${setting}`),
    });
  });
  expect(await app.count('runs')).toBe(0);
});

serverTest(
  'limits on idleness end a transaction with a code, and spare the connection that listens',
  async () => {
    const { app, url, set } = await recordingApp();
    await set('idle_session_timeout = 1500');
    const engine = await app.open({ database: url });
    const sessions = (where) =>
      queryOnce(url, `select from pg_stat_activity where datname = current_database() and ${where}`);
    const idling = engine.transaction(async (tx) => {
      const { rows } = await tx.query(
        `select pg_backend_pid() as pid, set_config('idle_in_transaction_session_timeout', '20', true)`,
      );
      await expect.poll(() => sessions(`pid = ${rows[0].pid}`)).toEqual([]);
      await engine.asSystem('acme').runs.start('echo', 1, { tx });
    });
    expect(await failureOf(idling)).toMatchObject({ code: 'database_unavailable' });
    const outlasting = `query = 'listen batonflow' and state_change < clock_timestamp() - interval '1800 ms'`;
    await expect.poll(() => sessions(outlasting), { interval: 100 }).toHaveLength(1);
  },
);

serverTest("an engine waits for another's migration, whatever time limits its role has", async () => {
  const { app, url, set } = await recordingApp();
  await set('lock_timeout = 1');
  await set('statement_timeout = 500');
  const waiting = `select from pg_stat_activity where datname = current_database() and wait_event = 'advisory'
    and query_start < clock_timestamp() - interval '600 ms'`;
  const { opening } = await app.engine.transaction(async (tx) => {
    await tx.query(`select pg_advisory_xact_lock(hashtext('batonflow.setup'))`);
    const opening = app.open({ database: url }, { start: false });
    await expect.poll(() => queryOnce(url, waiting), { interval: 100 }).toHaveLength(1);
    return { opening };
  });
  await opening;
});

serverTest.each(['LATIN1', 'SQL_ASCII'])('a database in %s is refused, and left empty', async (encoding) => {
  const name = `${inject('databasePrefix')}_${randomUUID().slice(0, 8)}`;
  const server = inject('serverUrl');
  await queryOnce(server, `create database ${name} encoding '${encoding}' locale 'C' template template0`);
  const database = Object.assign(new URL(server), { pathname: name }).href;
  expect(await failureOf(createEngine({ database }))).toMatchObject({
    code: 'invalid_configuration',
    message: expect.stringMatching(new RegExp(`${encoding}.*UTF8`)),
  });
  expect((await commandLine({ database })('doctor')).out).toMatch(/fail +database .*needs UTF8/);
  expect(await queryOnce(database, `select from pg_namespace where nspname = 'batonflow'`)).toEqual([]);
});
