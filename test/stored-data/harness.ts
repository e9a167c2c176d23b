import { readdirSync } from 'node:fs';
import { setTimeout as delay } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';

export const fixtures = fileURLToPath(new URL('.', import.meta.url));

/** Each has a folder of its own. The oldest is first. */
export const releases = readdirSync(fixtures)
  .filter((name) => /^\d+\.\d+\.\d+/.test(name))
  .sort((a, b) => a.localeCompare(b, 'en', { numeric: true }));

/** The options under which each file of rows is written and read. */
export const variants = {
  plain: {},
  encrypted: {
    encryption: { keys: [{ id: 'fixture', key: Buffer.alloc(32, 'fixture').toString('base64') }] },
  },
};

export const factsMark = '-- Facts: ';

const startTime = Date.parse('2030-01-07T09:00:00Z');

const work = (clock) => `select id from (
  select tenant, run_id::text as id from batonflow.runs
   where status <> 'stalled' and (ready_at is not null or timer_at <= ${clock}())
  union all
  select tenant, task_id::text from batonflow.workflow_tasks where alarm_at <= ${clock}()
  union all
  select tenant, schedule_id from batonflow.schedules where next_at <= ${clock}()
  union all
  select tenant, entry_id from batonflow.outbox
   where (lease_token is not null or available_at <= ${clock}()) and target <> all($1)) work`;

/** All that a scenario needs to know of the schema, so that a migration changes this file and no scenario. */
export function harness(engine) {
  const sql = (text, values) => engine.transaction(async (tx) => (await tx.query(text, values)).rows);
  // Migration 2 renames the clock, and the released build plays scenarios too.
  const clock = async () =>
    (
      await sql(`select coalesce(to_regproc('batonflow.now_v2'), to_regproc('batonflow.now'))::text as name`)
    )[0].name;
  return {
    /** Sets the clock to so many hours after the start of every scenario. */
    atHour: async (hours) =>
      sql(`create or replace function ${await clock()}() returns timestamptz language sql stable
        as $$ select '${new Date(startTime + hours * 3_600_000).toISOString()}'::timestamptz $$`),
    /** Waits until nothing more will happen, but for deliveries to the `hanging` targets. */
    async idle(hanging = []) {
      const query = work(await clock());
      for (const giveUpAt = performance.now() + 60_000; ; await delay(10)) {
        const left = await sql(query, [hanging]);
        if (left.length === 0) return;
        if (performance.now() > giveUpAt) throw new Error(`Still at work on ${JSON.stringify(left)}`);
      }
    },
    hasBatch: async (userId) =>
      (await sql('select from batonflow.notification_batches where user_id = $1', [userId])).length > 0,
    undelivered: () => sql('select entry_id, target, last_error from batonflow.outbox'),
  };
}
