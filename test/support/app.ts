import { setTimeout as delay } from 'node:timers/promises';
import { isDeepStrictEqual } from 'node:util';
import { createEngine } from 'batonflow';
import { test as anyTest, expect, inject, onTestFinished } from 'vitest';
import { outboxWithPermits } from '../../src/outbox/rate-limits.ts';
import { pollMs, restingPolls, slowness } from './polls.ts';
import { reusedStorage } from './reused-storage.ts';
import { emptyDatabase, emptyDataDir, pastPooler } from './storage.ts';

export const onServer = inject('backend') === 'postgres';

/** Runs on each database that is at hand. */
export const test = anyTest.skipIf(onServer && !inject('serverUrl'));

const notRegistered = Object.assign(() => {}, { each: () => () => {} });

/** For what needs several connections or workers. */
export const serverTest = onServer ? test : notRegistered;
export const embeddedTest = onServer ? notRegistered : test;
/** For what needs no database, and so runs once. */
export const pureTest = embeddedTest;

export const startTime = Date.parse('2030-01-07T09:00:00Z');
export const [second, minute, hour, day] = [1000, 60_000, 3_600_000, 86_400_000];

export async function emptyStorage(options) {
  return onServer ? { database: await emptyDatabase(options) } : { dataDir: emptyDataDir(options) };
}

async function ownStorage(distributed) {
  const place = await emptyStorage({ migrated: true, distributed });
  return { ...place, open: (options) => createEngine({ ...place, ...options }) };
}

/**
 * An engine on an empty database, whose clock stands still until the test moves it. With `own`, the database is
 * made for this test, and an embedded one closes with its engine. A test that adds `triggers` gets one that Citus has
 * not distributed.
 */
export async function startApp(options = {}, { start = true, triggers = false, own = triggers } = {}) {
  const storage = await (own ? ownStorage(!triggers) : reusedStorage(onServer));
  const logs = [];
  // Kept apart, since they tell of the machine and not of the code.
  const slowWarnings = [];
  const polls = restingPolls();
  const logAt = (level) => (fields, message) => {
    const isSlow = message === 'An operation was slow';
    (isSlow ? slowWarnings : logs).push({ level, message, ...fields });
    if (!isSlow && (level === 'warn' || level === 'error')) polls.afterFailure();
  };
  const logger = { debug: logAt('debug'), info: logAt('info'), warn: logAt('warn'), error: logAt('error') };
  let now = startTime;

  async function open(changes = {}, { start = true } = {}) {
    const settings = { logger, ...options, ...changes };
    // An engine that does not poll depends on notifications, which no pooler passes on.
    if (settings.pollInterval === '1 hour' && storage.database)
      settings.directDatabase ??= pastPooler(storage.database);
    const create = () => storage.open({ pollInterval: pollMs, ...settings });
    const engine = await polls.pace(create, settings.pollInterval);
    onTestFinished(() => engine.close({ grace: 0 }));
    if (start) await engine.start();
    return engine;
  }

  const app = {
    database: storage.database,
    dataDir: storage.dataDir,
    logs,
    slowWarnings,
    /** The database's time. */
    now: () => now,
    /** Another engine on the same database. */
    async open(changes, { start = true } = {}) {
      const engine = await open(changes, { start: false });
      const startWorker = engine.start;
      engine.start = () => {
        polls.stopResting();
        return startWorker();
      };
      if (start) await engine.start();
      return engine;
    },
    /** Closes the engine and opens a new one, as a deploy does. */
    async restart(changes, mode) {
      await app.engine.close({ grace: 0 });
      app.engine = await open(changes, mode);
    },
    as: (userId, roles = [], more = {}) => app.engine.as({ tenant: 'acme', userId, roles, ...more }),
    get runs() {
      return app.as('erin').runs;
    },
    async sql(text, values) {
      const { command, rows } = await app.engine.transaction((tx) => tx.query(text, values));
      // No one tells the engine of what a test writes, or of the clock.
      if (command !== 'SELECT') polls.pollSoon();
      return rows;
    },
    async count(table) {
      return (await app.sql(`select count(*)::int from batonflow.${table}`))[0].count;
    },
    /** Every row but the workers' heartbeats and the queues of reviews, for showing that a refusal wrote nothing. */
    async dump() {
      const tables = await app.sql(
        `select tablename from pg_tables where schemaname = 'batonflow' 
            and tablename not in ('workers', 'task_reviews', 'absence_changes', 'task_sweeps') order by 1`,
      );
      const dump = {};
      for (const { tablename } of tables) {
        dump[tablename] = await app.sql(`select t::text from batonflow.${tablename} t order by 1`);
      }
      return dump;
    },
    async advance(ms) {
      now += ms;
      await app.sql(`create or replace function batonflow.now_v2() returns timestamptz language sql stable
        as $$ select '${new Date(now).toISOString()}'::timestamptz $$`);
    },
    /** Waits until nothing more will happen unless the clock moves or the test acts. While the directory hangs, leave out `reviews`. */
    async idle({ reviews = true } = {}) {
      // With the tenant in each part, Citus reads all of them in one snapshot of each shard.
      const work = `select id from (
        select tenant, run_id::text as id from batonflow.runs
         where status <> 'stalled' and (ready_at is not null or timer_at <= batonflow.now_v2())
        union all
        select tenant, run_id::text from batonflow.runs where place = 'new' or (place = 'held' and ended_at is not null)
        union all
        select tenant, task_id::text from batonflow.workflow_tasks where alarm_at <= batonflow.now_v2()
        union all
        select tenant, 'review' from batonflow.task_reviews where ${reviews} and due_at <= batonflow.now_v2()
        union all
        select tenant, user_id from batonflow.absence_changes where ${reviews} and due_at <= batonflow.now_v2()
        union all
        select tenant, 'sweep' from batonflow.task_sweeps where ${reviews} and (due_at <= batonflow.now_v2() or position is not null)
        union all
        select tenant, entry_id from batonflow.outbox where lease_token is not null or available_at <= batonflow.now_v2()) work`;
      // This costs more to plan, so it is asked only of work that stands still.
      const isThrottled = async (found) => {
        const rows = await app.sql(
          `select entry_id from ${outboxWithPermits.compile([])} o where permit_at is not null`,
        );
        return found.every(({ id }) => rows.some((row) => row.entry_id === id));
      };
      // A failed assertion costs more than a look, so one is made only now and then.
      const lookForAWhile = async () => {
        let before = [];
        for (let pauseMs = 3; ; pauseMs++) {
          const found = await app.sql(work);
          if (found.length === 0 || pauseMs > 2 * pollMs) return found;
          if (pauseMs > 5 && isDeepStrictEqual(found, before)) {
            if (await isThrottled(found)) return [];
            polls.pollSoon();
          }
          before = found;
          await delay(pauseMs * slowness);
        }
      };
      await expect.poll(lookForAWhile).toEqual([]);
    },
    /** Waits until that many engines listen for notifications, and gives the process ids of their sessions. */
    async listeners(count) {
      const find = () =>
        app.sql(
          `select pid from pg_stat_activity where datname = current_database() and query = 'listen batonflow' and state = 'idle'`,
        );
      await expect.poll(find).toHaveLength(count);
      return (await find()).map(({ pid }) => pid);
    },
    /** How many outbox entries there are, and how many runs have something to do, in one snapshot. */
    async backlog() {
      const [counts] = await app.sql(`
        select coalesce(sum(entries), 0)::int as entries, coalesce(sum(ready), 0)::int as ready from (
          select tenant, 1 as entries, 0 as ready from batonflow.outbox
          union all
          select tenant, 0, 1 from batonflow.runs where status <> 'stalled' and least(ready_at, timer_at) <= batonflow.now_v2()) work`);
      return counts;
    },
    /** Starts a run, lets it go as far as it can, and gives its id. */
    async started(workflow, input, startOptions) {
      const { runId } = await app.runs.start(workflow, input, startOptions);
      await app.idle();
      return runId;
    },
    async resultOf(workflow, input) {
      return app.runs.result((await app.runs.start(workflow, input)).runId);
    },
    async eventTypes(runId) {
      return (await app.runs.history(runId)).items.map(({ type }) => type);
    },
  };
  app.engine = await open({}, { start: false });
  await app.advance(0);
  if (start) await app.engine.start();
  return app;
}

/** A promise that the test settles, to hold a handler at a chosen moment. */
export function latch() {
  let open = (_value) => {};
  const opened = new Promise((resolve) => {
    open = resolve;
  });
  return { open, opened };
}

/** The error that `promise` rejects with. */
export function failureOf(promise) {
  return promise.then(
    (value) => expect.fail(`Expected a rejection, but got ${JSON.stringify(value)}`),
    (error) => error,
  );
}
