import { BatonflowError } from '../core/errors.ts';
import type { Encoded } from '../database/codec.ts';
import { type Queryable, type Sql, sql } from '../database/sql.ts';
import { outboxWithPermits } from '../outbox/rate-limits.ts';
import { changesLine } from '../runs/concurrency/place.ts';
import { canServe } from '../runs/workers.ts';
import { isDue } from '../schedules/store.ts';
import { hasDueAlarm } from '../tasks/deadline-worker.ts';
import { dueReviewWork } from '../tasks/review/worker.ts';

export interface StalledRun {
  runId: string;
  workflow: string;
  version: number;
  error: Encoded;
  /** The worker, if a newer one would try the run again. */
  stalledBy: string | null;
}

/** What the engine can do after a deploy. The rest waits, as it would for another worker. */
export interface Served {
  capabilities: string[];
  /** The operations that only earlier code had. */
  lostTargets: string[];
}

export interface UnservedRun extends Pick<StalledRun, 'runId' | 'workflow' | 'version'> {
  /** What it requires and the engine lacks. */
  missing: string[];
}

/** What the engine has to do at its clock's current time, and when its next work is due. */
export interface PendingWork {
  /** Some of the runs that can move. */
  runs: { runId: string; workflow: string }[];
  /** Some of the entries that are due or being delivered. */
  entries: { entryId: string; runId: string | null; target: string; leased: boolean }[];
  schedulesDue: boolean;
  tasksDue: boolean;
  reviewsDue: boolean;
  linesDue: boolean;
  messagesDue: boolean;
  stalled: StalledRun[];
  unservedRuns: UnservedRun[];
  /** Those that outbox entries wait for. */
  unservedTargets: string[];
  nextDueAt: number | null;
}

/** As a parameter, this also has the statement prepared. Planning it takes many times as long as running it. */
const maxListed = 5;

const nextMessageAt: Sql = sql`
  least((select min(collect_at) from batonflow.task_notifications),
        (select min(collect_at) from batonflow.request_notifications),
        (select min(due_at) from batonflow.notification_batches))`;

export async function readPendingWork(db: Queryable, served: Served | undefined): Promise<PendingWork> {
  const isServed = served ? canServe(served.capabilities) : sql`true`;
  const isDeliverable = served ? sql`target <> all(${served.lostTargets}::text[])` : sql`true`;
  const [row] = await db.query<PendingWork>(sql`
    with entries as materialized (
      select entry_id, run_id, target, lease_token, coalesce(permit_at, available_at) as due_at
        from ${outboxWithPermits} o)
    select (select coalesce(json_agg(r), '[]')
              from (select run_id as "runId", workflow_id as workflow from batonflow.runs r
                     where status <> 'stalled' and (ready_at is not null or timer_at <= batonflow.now_v2())
                       and ${isServed}
                     limit ${maxListed}) r) as runs,
           (select coalesce(json_agg(o), '[]')
              from (select entry_id as "entryId", run_id as "runId", target, lease_token is not null as leased
                      from entries
                     where (lease_token is not null or due_at <= batonflow.now_v2()) and ${isDeliverable}
                     order by leased desc limit ${maxListed}) o) as entries,
           exists (select from batonflow.schedules s where ${isDue}) as "schedulesDue",
           exists (select from batonflow.workflow_tasks t where ${hasDueAlarm}) as "tasksDue",
           exists (${dueReviewWork}) as "reviewsDue",
           exists (select from batonflow.runs r where ${changesLine}) as "linesDue",
           coalesce(${nextMessageAt} <= batonflow.now_v2(), false) as "messagesDue",
           (select coalesce(json_agg(s), '[]')
              from (select run_id as "runId", workflow_id as workflow, version, error, stalled_by as "stalledBy"
                      from batonflow.runs where status = 'stalled') s) as stalled,
           (select coalesce(json_agg(u), '[]')
              from (select run_id as "runId", workflow_id as workflow, version, string_to_array(requires, ' ') as missing
                      from batonflow.runs r where ended_at is null and not ${isServed}) u) as "unservedRuns",
           (select coalesce(json_agg(distinct target), '[]')
              from batonflow.outbox where not ${isDeliverable}) as "unservedTargets",
           least((select min(timer_at) from batonflow.runs r where status <> 'stalled' and ${isServed}),
                 (select min(due_at) from entries where ${isDeliverable}),
                 (select min(alarm_at) from batonflow.workflow_tasks),
                 (select min(due_at) from batonflow.absence_changes),
                 ${nextMessageAt},
                 (select min(next_at) from batonflow.schedules)) as "nextDueAt"`);
  const work = row as PendingWork;
  for (const run of work.stalled) run.error = db.vault.decrypt<Encoded>(run.error);
  for (const run of work.unservedRuns)
    run.missing = run.missing.filter((needed) => !served?.capabilities.includes(needed));
  return work;
}

export function isIdle({
  runs,
  entries,
  schedulesDue,
  tasksDue,
  reviewsDue,
  linesDue,
  messagesDue,
}: PendingWork): boolean {
  return (
    runs.length + entries.length === 0 && !(schedulesDue || tasksDue || reviewsDue || linesDue || messagesDue)
  );
}

export function stillBusyError(busy: PendingWork | undefined, waitedMs: number): BatonflowError {
  const causes = [
    ...(busy?.entries ?? []).map(
      ({ target, runId, leased }) =>
        `${target} ${leased ? 'has not returned' : 'is due'}${runId ? ` for run ${runId}` : ''}`,
    ),
    ...(busy?.runs ?? []).map(({ runId, workflow }) => `run ${runId} of "${workflow}" keeps moving`),
    ...(busy?.schedulesDue ? ['a schedule is due'] : []),
    ...(busy?.reviewsDue ? ['a task waits for the directory'] : []),
    ...(busy?.messagesDue ? ['a notification waits for the directory'] : []),
  ];
  return new BatonflowError(
    'run_busy',
    `The engine was still busy after ${waitedMs} ms: ${causes.join('; ') || 'a transaction is open'}. ` +
      'Look for a handler that never returns, or a loop that never waits for time or a signal. If the work is ' +
      'only slow, raise idleTimeout.',
  );
}
