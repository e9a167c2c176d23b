import { Gauge, Registry } from 'prom-client';
import type { Database } from '../database/database.ts';
import { type Queryable, type Sql, sql } from '../database/sql.ts';
import { outboxWithPermits } from '../outbox/rate-limits.ts';
import { isQueued } from '../runs/concurrency/place.ts';
import { isUsersRun } from '../runs/internal-runs.ts';
import type { WorkerRegistry } from '../runs/workers.ts';
import { isOpenTask } from '../tasks/rules/access-sql.ts';
import { priorities } from '../tasks/task.ts';

// What the database holds, in all tenants. Every process reports the same values, so take the maximum over them.

const gauges = {
  workers: ['Live workers.'],
  runs_ready: ['Runs that have a command or a due timer and wait for a worker.'],
  runs_lag_seconds: ['How long the oldest ready run has waited for a worker.'],
  outbox_entries: ['Outbox entries that are not dead letters.', 'state'],
  outbox_throttled: ['Outbox entries that wait for a rate limit. They count as waiting, and not as due.'],
  outbox_lag_seconds: ['How long the oldest due outbox entry has waited for a worker.'],
  outbox_oldest_seconds: ['The age of the oldest outbox entry that is not a dead letter.'],
  dead_letters: ['Messages that have run out of attempts. A call that has stalls its run instead.'],
  schedules_queued: ['Schedules that are due and wait for their last run to end.'],
  schedules_queued_seconds: ['How long the oldest queued schedule has waited.'],
  runs_open: ['Runs that have not ended.', 'status'],
  runs_queued: ["Open runs that wait for a place under their workflow's concurrency."],
  runs_unserved: ['Open runs that no live worker can execute.'],
  tasks_open: ['Open tasks.', 'priority'],
  tasks_due_soon: ['Open tasks with at most a quarter of their time, and at most a day, left.'],
  tasks_overdue: ['Open tasks that are past their due date.'],
  tasks_untakeable: ['Open tasks that need attention, since too few people are left to decide them.'],
  database_up: ['1 if this process could read the gauges from the database, and otherwise 0.'],
} satisfies Record<string, [help: string, label?: string]>;

/** A gauge with a label has a number for each value of the label. */
type Readings = { [Name in keyof typeof gauges]?: number | Record<string, number> };

interface GaugeDependencies {
  database: Database;
  workers: WorkerRegistry;
  /** A worker on the embedded database has no row among the workers. */
  isEmbeddedWorker(): boolean;
}

// A reading takes at most a hundredth of a connection's time, however large the tables and however often it is asked for.
const cachedMsPerMsTaken = 100;
const minSlowMs = 50;

/** Returns a function that renders a process's counters and the database's gauges as Prometheus text. */
export function metricsReader(counters: Registry, deps: GaugeDependencies): () => Promise<string> {
  const queues = cachedWhenSlow(deps.database, () => readQueues(deps.database));
  const openWork = cachedWhenSlow(deps.database, () => readOpenWork(deps));
  return async () => {
    let readings: Readings = { database_up: 0 };
    try {
      const { workers, ...waiting } = await queues();
      const allWorkers = workers + Number(deps.isEmbeddedWorker());
      readings = { workers: allWorkers, ...waiting, ...(await openWork()), database_up: 1 };
    } catch (err) {
      deps.database.fallbacks.warn('gauges_unread', { err }, 'The gauges could not be read');
    }
    return Registry.merge([counters, toRegistry(readings)]).metrics();
  };
}

function toRegistry(readings: Readings): Registry {
  const registry = new Registry();
  for (const [name, value] of Object.entries(readings)) {
    const [help, ...labelNames] = gauges[name as keyof Readings];
    const gauge = new Gauge({ name: `batonflow_${name}`, help, labelNames, registers: [registry] });
    if (typeof value === 'number') gauge.set(value);
    else for (const [label, count] of Object.entries(value)) gauge.labels(label).set(count);
  }
  return registry;
}

/** Callers share a reading that is in progress, or that was slow and is still recent. */
function cachedWhenSlow<Reading>(
  { fallbacks }: Queryable,
  read: () => Promise<Reading>,
): () => Promise<Reading> {
  let last: Promise<Reading> | undefined;
  let cachedUntil = 0;
  return () => {
    const began = performance.now();
    if (last && began < cachedUntil) {
      fallbacks.count('gauges_reused');
      return last;
    }
    const cacheFor = (takenMs: number): void => {
      cachedUntil = takenMs < minSlowMs ? 0 : began + takenMs * cachedMsPerMsTaken;
    };
    cachedUntil = Number.POSITIVE_INFINITY;
    last = read();
    last.then(
      () => cacheFor(performance.now() - began),
      () => cacheFor(0),
    );
    return last;
  };
}

/** The work that waits for workers. The columns are named after their gauges. */
async function readQueues(db: Queryable): Promise<Readings & { workers: number }> {
  const secondsSince = (time: Sql): Sql =>
    sql`greatest(0, extract(epoch from batonflow.now_v2() - ${time}))::float8`;
  const isDue = sql`lease_token is null and available_at <= batonflow.now_v2() and permit_at is null`;
  const [row] = await db.query<Record<'workers' | 'due' | 'delivering' | 'waiting', number>>(sql`
    select (select count(*) from batonflow.workers where alive_until > batonflow.now_v2()) as workers, r.*, o.*, s.*
      from (select count(*) as runs_ready, ${secondsSince(sql`min(least(ready_at, timer_at))`)} as runs_lag_seconds
              from batonflow.runs
             where status <> 'stalled' and (ready_at is not null or timer_at <= batonflow.now_v2())) r,
           (select count(*) filter (where ${isDue}) as due,
                   count(*) filter (where lease_token is not null) as delivering,
                   count(*) filter (where dead_at is null and lease_token is null and (${isDue}) is not true) as waiting,
                   count(permit_at) as outbox_throttled,
                   count(*) filter (where dead_at is not null and kind <> 'call') as dead_letters,
                   ${secondsSince(sql`min(available_at) filter (where ${isDue})`)} as outbox_lag_seconds,
                   ${secondsSince(sql`min(created_at) filter (where dead_at is null)`)} as outbox_oldest_seconds
              from ${outboxWithPermits} entries) o,
           (select count(*) as schedules_queued, ${secondsSince(sql`min(due_at)`)} as schedules_queued_seconds
              from batonflow.schedules where queued) s`);
  const { due, delivering, waiting, ...rest } = row as NonNullable<typeof row>;
  return { ...rest, outbox_entries: { due, delivering, waiting } };
}

/** This reads every open run and task, so it is cached apart from the queues. */
async function readOpenWork({ database, workers }: GaugeDependencies): Promise<Readings> {
  const runs = await database.query<{ key: string; count: number; unserved: number; queued: number }>(sql`
    select r.status as key, count(*), count(*) filter (where not ${await workers.served(database)}) as unserved,
           count(*) filter (where ${isQueued}) as queued
      from batonflow.runs r where r.status in ('running', 'stalled', 'compensating') and ${isUsersRun} group by r.status`);
  const warnedFrom = sql`t.due_date - least(interval '1 day', (t.due_date - t.created_at) / 4)`;
  const tasks = await database.query<
    { key: string } & Record<'count' | 'soon' | 'overdue' | 'stuck', number>
  >(sql`
    select t.priority as key, count(*), count(*) filter (where t.due_date <= batonflow.now_v2()) as overdue,
           count(*) filter (where t.due_date > batonflow.now_v2() and ${warnedFrom} <= batonflow.now_v2()) as soon, count(t.attention) as stuck
      from batonflow.workflow_tasks t where ${isOpenTask} group by t.priority`);
  return {
    runs_open: countsOf(['running', 'stalled', 'compensating'], runs),
    runs_queued: runs.reduce((sum, { queued }) => sum + queued, 0),
    runs_unserved: runs.reduce((sum, { unserved }) => sum + unserved, 0),
    tasks_open: countsOf(priorities, tasks),
    tasks_due_soon: tasks.reduce((sum, { soon }) => sum + soon, 0),
    tasks_overdue: tasks.reduce((sum, { overdue }) => sum + overdue, 0),
    tasks_untakeable: tasks.reduce((sum, { stuck }) => sum + stuck, 0),
  };
}

/** Includes every key, so that an alert on one never lacks its series. */
function countsOf(keys: readonly string[], rows: { key: string; count: number }[]): Record<string, number> {
  return Object.fromEntries(keys.map((key) => [key, rows.find((row) => row.key === key)?.count ?? 0]));
}
