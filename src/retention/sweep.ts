import { NIL as lowestUuid } from 'uuid';
import { nowPlus } from '../database/clock.ts';
import type { Database } from '../database/database.ts';
import { wasContended } from '../database/failures.ts';
import { join, type Queryable, raw, type Sql, sql, type Transaction } from '../database/sql.ts';
import { lockRuns } from '../runs/storage/commands.ts';
import { deleteEndedRuns } from '../runs/storage/runs-table.ts';
import { discardFiles } from '../tasks/attachments/rows.ts';
import { type RetentionPolicy, shortestRunPeriodMs } from './policy.ts';
import { column, deleteRows, deleteTasks, runParts } from './tables.ts';

// A run is removed in three stages, each in short transactions: its row moves to `removed_runs`, then its history and
// other rows are deleted, and last its tasks, once the period for decisions has passed.

const maxBatch = 200;
const turnsPerCall = 20;

/** Does a bounded piece of work at each turn, and yields whether it removed anything. */
type Turns = AsyncGenerator<boolean, void>;

/** Returns a function that removes some of what the policy no longer keeps, and resolves to true if there may be more. */
export function createSweep(database: Database, policy: RetentionPolicy): () => Promise<boolean> {
  let unfinished: Turns | undefined;
  return async () => {
    const turns = unfinished ?? sweepTenants(database, policy);
    unfinished = undefined;
    for (let taken = 0; taken < turnsPerCall; taken++) if ((await turns.next()).done) return false;
    unfinished = turns;
    return true;
  };
}

/** The tenants that have work take turns, and the search for more of them has its turn too. */
async function* sweepTenants(database: Database, policy: RetentionPolicy): Turns {
  const queue = new Map<string, Turns>();
  let search: ReturnType<typeof findTenants> | undefined = findTenants(database, policy);
  let hasRemoved = false;
  while (search || queue.size > 0) {
    const found: IteratorResult<string[], void> | undefined = await search?.next();
    for (const tenant of found?.value ?? [])
      if (!queue.has(tenant)) queue.set(tenant, sweepTenant(database, policy, tenant));
    if (found?.done) search = undefined;
    yield false;
    for (const [tenant, turns] of [...queue]) {
      const turn = await turns.next().catch((err: unknown) => {
        database.fallbacks.warn(
          'sweep_failed',
          { err, tenant },
          "A tenant's expired runs could not be removed",
        );
        return { done: true, value: false };
      });
      if (turn.done) queue.delete(tenant);
      hasRemoved ||= turn.value === true;
      yield turn.value === true;
    }
    // Otherwise a tenant whose runs expire meanwhile would wait for the whole of another's backlog.
    if (!search && hasRemoved) [search, hasRemoved] = [findTenants(database, policy), false];
  }
}

/** The rows of an index that are sorted by `groups` and then by `ended_at`. */
interface Queue {
  rows: Sql;
  groups: readonly ('tenant' | 'workflow_id')[];
}

const endedRuns = sql`batonflow.runs r where r.ended_at is not null`;
const uncleared = sql`batonflow.removed_runs r where not r.cleared`;
const cleared = sql`batonflow.removed_runs r where r.cleared`;

interface Oldest {
  tenant: string;
  workflow_id: string;
  ageMs: number;
}

/** The oldest row of each group, in pages. It skips from group to group, and locks nothing, so it may span shards. */
async function* oldestOfEach(db: Queryable, { rows, groups }: Queue): AsyncGenerator<Oldest[], void> {
  const keysOf = (alias: string): Sql => raw(groups.map((name) => `${alias}.${name}`).join(', '));
  const firstAfter = (keys: Sql): Sql => sql`(
    select ${keysOf('r')}, r.ended_at from ${rows} and (${keysOf('r')}) > (${keys})
     order by ${keysOf('r')}, r.ended_at limit 1)`;
  for (let last: Oldest | undefined; ; ) {
    const values = groups.map((name) => sql`${last?.[name] ?? ''}::text`);
    const first = firstAfter(join(values, ', '));
    // Citus runs no recursive query across shards.
    const heads = db.sharded
      ? sql`heads as ${first}`
      : sql`recursive heads as (${first} union all select next.* from heads h, lateral ${firstAfter(keysOf('h'))} next)`;
    const page = await db.search<Oldest>(sql`
      with ${heads}
      select ${keysOf('h')}, (extract(epoch from batonflow.now_v2() - h.ended_at) * 1000)::bigint as "ageMs"
        from heads h limit ${maxBatch}`);
    yield page;
    if (page.length < (db.sharded ? 1 : maxBatch)) return;
    last = page.at(-1);
  }
}

function periodOf(policy: RetentionPolicy, workflowId: string): number {
  return policy.runsMsByWorkflow.get(workflowId) ?? policy.runsMs;
}

async function* findTenants(db: Queryable, policy: RetentionPolicy): AsyncGenerator<string[], void> {
  async function* olderThan(
    queue: Queue,
    periodMs: (oldest: Oldest) => number,
  ): AsyncGenerator<string[], void> {
    for await (const page of oldestOfEach(db, queue))
      yield page.flatMap((oldest) => (oldest.ageMs >= periodMs(oldest) ? oldest.tenant : []));
  }
  // A removal that has begun is finished, whatever the policy says today.
  yield* olderThan({ rows: uncleared, groups: ['tenant'] }, () => Number.NEGATIVE_INFINITY);
  if (Number.isFinite(shortestRunPeriodMs(policy)))
    yield* olderThan({ rows: endedRuns, groups: ['tenant', 'workflow_id'] }, (run) =>
      periodOf(policy, run.workflow_id),
    );
  if (Number.isFinite(policy.decisionsMs))
    yield* olderThan({ rows: cleared, groups: ['tenant'] }, () => policy.decisionsMs);
}

/** Goes once through the tenant's expired rows, and past those that are locked or must stay. */
async function* sweepTenant(database: Database, policy: RetentionPolicy, tenant: string): Turns {
  const own = (rows: Sql): Sql => sql`${rows} and r.tenant = ${tenant}`;
  const expired = (rows: Sql, periodMs: number): Sql =>
    sql`${own(rows)} and r.ended_at <= ${nowPlus(-periodMs)}`;
  for await (const runIds of batchesOf(database, own(uncleared)))
    yield* untilDone(database, tenant, runIds, deleteRunParts);
  for await (const page of oldestOfEach(database, { rows: own(endedRuns), groups: ['workflow_id'] })) {
    for (const { workflow_id: workflowId, ageMs } of page) {
      const periodMs = periodOf(policy, workflowId);
      if (ageMs < periodMs) continue;
      const runs = expired(sql`${endedRuns} and r.workflow_id = ${workflowId}`, periodMs);
      for await (const runIds of batchesOf(database, runs)) {
        const removed = await database.batchTransaction((tx) => removeRuns(tx, tenant, runIds));
        yield removed.length > 0;
        yield* untilDone(database, tenant, removed, deleteRunParts);
      }
    }
    yield false;
  }
  if (!Number.isFinite(policy.decisionsMs)) return;
  for await (const runIds of batchesOf(database, expired(cleared, policy.decisionsMs)))
    yield* untilDone(database, tenant, runIds, deleteDecisions);
}

/** The ids of these rows `r`, the first to have ended first. */
async function* batchesOf(db: Queryable, rows: Sql): AsyncGenerator<string[], void> {
  for (let last = { endedAt: '-infinity', runId: lowestUuid }; ; ) {
    const endedAt = sql`${last.endedAt}::timestamptz`;
    const page = await db.query<typeof last>(sql`
      select r.run_id as "runId", r.ended_at::text as "endedAt"
        from ${rows} and r.ended_at >= ${endedAt} and (r.ended_at, r.run_id) > (${endedAt}, ${last.runId}::uuid)
       order by r.ended_at, r.run_id
       limit ${maxBatch}`);
    if (page.length > 0) yield page.map(({ runId }) => runId);
    if (page.length < maxBatch) return;
    last = page.at(-1) ?? last;
  }
}

/**
 * A run `r` stays while the outbox has an entry of one of its steps, or a dead letter that is meant for it.
 * "is true" keeps these as index probes, where a join might read the whole outbox.
 */
function hasNoOutboxEntries(tenant: string): Sql {
  return sql`
    (not exists (select from batonflow.outbox o
                  where o.tenant = ${tenant} and o.entry_id > r.run_id::text || ':' and o.entry_id < r.run_id::text || ';')
     and not exists (select from batonflow.outbox o
                      where o.tenant = ${tenant} and o.run_id = r.run_id and o.dead_at is not null offset 0)) is true`;
}

/** A restarted run `r` stays as long as its successor, which shows its tasks and files. */
function hasNoSuccessor(tenant: string): Sql {
  return sql`not exists (
    select from batonflow.runs e, batonflow.runs s
     where e.tenant = ${tenant} and e.run_id = r.run_id and s.tenant = ${tenant} and s.run_id = e.restarted_as[1] offset 0)`;
}

/** Returns the ids of those that were free to go. An ended run never opens again and writes no more entries. */
async function removeRuns(tx: Transaction, tenant: string, runIds: string[]): Promise<string[]> {
  const idsOf = async (statement: Sql): Promise<string[]> =>
    (await tx.query<{ run_id: string }>(statement)).map((row) => row.run_id);
  // First, so that no restart comes between the check and the removal.
  const locked = await lockRuns(
    tx,
    runIds.map((runId) => ({ tenant, runId })),
    'skip',
  );
  const free = await idsOf(sql`
    select run_id from unnest(${locked.map(({ runId }) => runId)}::uuid[]) as r(run_id)
     where ${hasNoOutboxEntries(tenant)} and ${hasNoSuccessor(tenant)}`);
  return idsOf(sql`
    with ${deleteEndedRuns(tenant, free)}
    insert into batonflow.removed_runs (tenant, run_id, ended_at)
    select tenant, run_id, ended_at from removed
        on conflict do nothing
    returning run_id`);
}

/** Deletes some rows of these removed runs. `hasMore` asks to be called again. */
type Stage = (
  tx: Transaction,
  tenant: string,
  runIds: string[],
) => Promise<{ hasRemoved: boolean; hasMore: boolean }>;

/** The lock in `removed_runs` covers all of a run's rows, so that two workers never contend for them. */
async function* untilDone(database: Database, tenant: string, runIds: string[], stage: Stage): Turns {
  const attempt = async (tx: Transaction): ReturnType<Stage> => {
    const locked = await tx.query<{ run_id: string }>(sql`
      select run_id from batonflow.removed_runs
       where tenant = ${tenant} and run_id = any(${runIds}::uuid[])
         for update skip locked`);
    const lockedIds = locked.map((row) => row.run_id);
    return lockedIds.length > 0 ? stage(tx, tenant, lockedIds) : { hasRemoved: false, hasMore: false };
  };
  try {
    for (let more = runIds.length > 0; more; ) {
      const { hasRemoved, hasMore } = await database.batchTransaction(attempt, 'brief');
      more = hasMore;
      yield hasRemoved;
    }
  } catch (error) {
    if (!wasContended(error)) throw error;
    database.fallbacks.count('sweep_contended');
    yield false;
    // Someone holds a row of one of the runs. Halving finds that run, and the next sweep comes back for it.
    if (runIds.length === 1) return;
    const half = Math.ceil(runIds.length / 2);
    yield* untilDone(database, tenant, runIds.slice(0, half), stage);
    yield* untilDone(database, tenant, runIds.slice(half), stage);
  }
}

async function deleteRunParts(tx: Transaction, tenant: string, runIds: string[]): ReturnType<Stage> {
  for (const table of runParts) {
    const ofRuns = sql`t.${column(table.runColumn)} = any(${runIds}::uuid[])`;
    if ((await deleteRows(tx, table, tenant, ofRuns, 'wait')).hasMore)
      return { hasRemoved: true, hasMore: true };
  }
  await forgetTaskless(tx, tenant, runIds);
  await tx.query(sql`
    update batonflow.removed_runs set cleared = true where tenant = ${tenant} and run_id = any(${runIds}::uuid[])`);
  return { hasRemoved: true, hasMore: false };
}

async function deleteDecisions(tx: Transaction, tenant: string, runIds: string[]): ReturnType<Stage> {
  const { task: tasks = 0 } = await deleteTasks(tx, tenant, sql`t.execution_id = any(${runIds}::uuid[])`);
  const forgotten = await forgetTaskless(tx, tenant, runIds);
  return { hasRemoved: tasks + forgotten > 0, hasMore: tasks > 0 && forgotten < runIds.length };
}

/** A removed run is remembered only as long as it has tasks. They may name its request's files, which stay as long. */
async function forgetTaskless(tx: Transaction, tenant: string, runIds: string[]): Promise<number> {
  const forgotten = await tx.query<{ run_id: string }>(sql`
    delete from batonflow.removed_runs r
     where r.tenant = ${tenant} and r.run_id = any(${runIds}::uuid[])
       and not exists (select from batonflow.workflow_tasks t where t.tenant = ${tenant} and t.execution_id = r.run_id)
    returning r.run_id`);
  const ids = forgotten.map((row) => row.run_id);
  if (ids.length > 0) await discardFiles(tx, sql`a.tenant = ${tenant} and a.run_id = any(${ids}::uuid[])`);
  return forgotten.length;
}
