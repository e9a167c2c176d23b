import { v7 as timeOrderedUuid } from 'uuid';
import { BatonflowError } from '../../core/errors.ts';
import { faultPoint } from '../../core/fault-points.ts';
import { systemActor } from '../../core/identity.ts';
import { Batcher, busy } from '../../database/batching/batcher.ts';
import { readClock } from '../../database/clock.ts';
import type { Database } from '../../database/database.ts';
import { serverErrorOf } from '../../database/failures.ts';
import { type Queryable, rowsOf, type Sql, sql, type Transaction } from '../../database/sql.ts';
import { type RunKey, runKeyFields } from '../../runs/run.ts';
import { lockRuns } from '../../runs/storage/commands.ts';
import { isOpenTask } from '../rules/access-sql.ts';
import { TaskChange } from '../rules/change.ts';
import { cancel, expire } from '../rules/ending.ts';
import { isPastExpiry, type TaskState } from '../rules/state.ts';
import { announceTo, audienceOf } from '../storage/audience.ts';
import { commitChanges } from '../storage/commit.ts';
import { readTasks } from '../storage/read.ts';
import { type TaskListeners, writeChanges } from '../storage/write.ts';
import { insertInternalRun } from './internal-run.ts';
import type { SharedAddress, SharedMessages } from './messages.ts';
import { planSharedTask, type RequestSources } from './request.ts';
import { searchColumnsOf } from './search.ts';
import { waiterRows } from './waiters.ts';

// Joins and departures are written under the lock of the open task. So whoever joins is among those who are told of its
// end, and whoever finds it closed opens the next. They leave its revision alone, and so never make an answer stale.

export interface MembershipDependencies extends TaskListeners, Omit<RequestSources, 'db'> {
  database: Database;
}

type Join = SharedMessages['join'] & RunKey & { bytes: number };
type Leave = SharedMessages['leave'] & RunKey;

/** An error is that of a request from which no task can be made at present. */
type JoinResult = undefined | BatonflowError | typeof busy;

const lockingTask = sql`for no key update of t`;

/** A condition that the open task `t` with this address meets. It repeats the predicate of its index. */
export function isOpenAt({ taskType, sharedBy, key }: SharedAddress): Sql {
  return sql`t.task_type = ${taskType} and t.shared_by = ${sharedBy} and t.shared_key = ${key} and (${isOpenTask}) is true`;
}

/** Adds waiters to shared tasks and removes them, in one batch for each task. A repeat changes nothing. */
export class Membership {
  readonly #deps: MembershipDependencies;
  readonly #joins: Batcher<Join, BatonflowError | undefined>;
  readonly #departures: Batcher<Leave, void>;

  constructor(deps: MembershipDependencies) {
    const { contention } = deps.database;
    const addressOf = ({ tenant, taskType, sharedBy, key }: Join): string =>
      JSON.stringify([tenant, taskType, sharedBy, key]);
    this.#deps = deps;
    this.#joins = new Batcher({
      contention,
      keyOf: addressOf,
      subjectOf: addressOf,
      bytesOf: ({ bytes }) => bytes,
      flush: (joins) => this.#join(joins),
    });
    this.#departures = new Batcher({
      contention,
      keyOf: ({ taskId }) => taskId,
      subjectOf: ({ taskId }) => taskId,
      flush: async (departures) => {
        await this.#leave(departures);
        return departures.map(() => undefined);
      },
    });
  }

  async join(join: Join): Promise<void> {
    const refusal = await this.#joins.submit(join);
    if (refusal) throw refusal;
  }

  leave(departure: Leave): Promise<void> {
    return this.#departures.submit(departure);
  }

  async #join(joins: Join[]): Promise<JoinResult[]> {
    const first = joins[0] as Join;
    const database = this.#deps.database.forTenant(first.tenant);
    await faultPoint(database, 'shared.beforeJoin');
    for (;;) {
      const outcome = await database
        .batchTransaction(async (tx) => {
          const [task] = await readTasks(tx, first.tenant, sql`${isOpenAt(first)} ${lockingTask}`);
          await faultPoint(tx, 'shared.afterTaskLock');
          return task && isPastExpiry(task, task.now) ? task : this.#add(tx, joins, task);
        }, 'brief')
        .catch((error) => (isOpenedByAnother(error) ? undefined : Promise.reject(error)));
      if (Array.isArray(outcome)) return outcome;
      // The deadline worker has yet to close it, and whoever comes after its time needs a new one.
      if (outcome) await this.#changeIfOpen(outcome, async (_, change) => expire(change));
    }
  }

  async #add(tx: Transaction, joins: Join[], open: TaskState | undefined): Promise<JoinResult[]> {
    const wanted = await lockWanted(tx, joins);
    const results = new Map<Join, JoinResult>();
    const added = new Map<string, Join & { runKey: string | null }>();
    let task = open;
    for (const join of joins) {
      const { isLocked, runKey = null } = wanted.get(join.waiterId) ?? {};
      if (isLocked === null) results.set(join, busy);
      if (!isLocked) continue;
      const found = task ?? (await this.#open(tx, join));
      if (found instanceof BatonflowError) results.set(join, found);
      else {
        task = found;
        added.set(join.waiterId, { ...join, runKey });
      }
    }
    if (task) await this.#attach(tx, task, [...added.values()]);
    return joins.map((join) => results.get(join));
  }

  /** A request that was valid may be refused by now, if its type has changed. It is then tried again later. */
  async #open(tx: Transaction, join: Join): Promise<TaskState | BatonflowError> {
    const run = { tenant: join.tenant, runId: timeOrderedUuid(), now: await readClock(tx) };
    const change = await planSharedTask({ ...this.#deps, db: tx }, join, run).catch((error) =>
      error instanceof BatonflowError ? error : Promise.reject(error),
    );
    if (change instanceof BatonflowError) return change;
    await insertInternalRun(tx, this.#deps, change.task);
    await writeChanges(tx, this.#deps, [change]);
    return change.task;
  }

  async #attach(
    tx: Transaction,
    task: TaskState,
    joins: (Join & { runKey: string | null })[],
  ): Promise<void> {
    if (joins.length === 0) return;
    const rows = joins.map((join) => ({ ...searchColumnsOf(task.tenant, join.runKey), ...join }));
    // Citus allows no cast to an array among the assignments, so the offset keeps the cast in the subquery.
    await tx.query(sql`
      update batonflow.task_waiters w
         set task_id = ${task.taskId}, search_text = n.search_text, lookup_keys = n.lookup_keys
        from (select k.tenant, k.run_id, k.waiter_id, k.search_text, nullif(k.lookup_keys, '{}')::text[] as lookup_keys
                from ${rowsOf('k', rows, {
                  ...runKeyFields,
                  waiter_id: ['uuid', (row) => row.waiterId],
                  search_text: ['text', (row) => row.searchText],
                  lookup_keys: ['text[]', (row) => row.lookupKeys],
                })} offset 0) n
       where w.tenant = n.tenant and w.run_id = n.run_id and w.waiter_id = n.waiter_id ${tx.onShard('w', joins)}`);
    await this.#count(tx, task, joins.length);
  }

  async #leave(departures: Leave[]): Promise<void> {
    const { tenant, taskId } = departures[0] as Leave;
    const database = this.#deps.database.forTenant(tenant);
    const [task] = await readTasks(database, tenant, sql`t.task_id = ${taskId}`);
    await faultPoint(database, 'shared.beforeLeave');
    if (!task) return;
    await this.#changeIfOpen(task, async (tx, change) => {
      const gone = await tx.query(sql`
        delete from batonflow.task_waiters w using ${waiterRows(departures)}
         where w.tenant = k.tenant and w.run_id = k.run_id and w.waiter_id = k.waiter_id ${tx.onShard('w', departures)}
        returning 1`);
      await this.#count(tx, task, -gone.length);
      if (change.task.waiters !== gone.length) return;
      change.task.waiters = 0;
      cancel(change, 'No run waits for it any more.');
    });
  }

  async #count(tx: Transaction, task: TaskState, more: number): Promise<void> {
    const { tenant, taskId } = task;
    await tx.query(sql`
      update batonflow.workflow_tasks set waiters = waiters + ${more} where tenant = ${tenant} and task_id = ${taskId}`);
    announceTo(tx, this.#deps.wakeups, [audienceOf(task)]);
  }

  /** Locks the internal run and then its task, and commits what `plan` records. */
  #changeIfOpen(
    { tenant, runId, taskId }: TaskState,
    plan: (tx: Transaction, change: TaskChange) => Promise<void>,
  ): Promise<void> {
    return this.#deps.database.forTenant(tenant).batchTransaction(async (tx) => {
      const runs = await lockRuns(tx, [{ tenant, runId }], 'wait');
      const [task] = await readTasks(
        tx,
        tenant,
        sql`t.task_id = ${taskId} and (${isOpenTask}) is true ${lockingTask}`,
      );
      if (!task) return;
      const change = new TaskChange(task, systemActor('shared task'));
      await plan(tx, change);
      if (change.entries.length > 0) await commitChanges(tx, this.#deps, runs, [change]);
    }, 'brief');
  }
}

interface Wanted {
  waiterId: string;
  runKey: string | null;
  /** Null if its run is leaving at this moment. To wait for that could deadlock with the executor's batch. */
  isLocked: true | null;
}

/** Locks the waiters that have neither joined nor left, and returns them by id. */
async function lockWanted(tx: Queryable, joins: Join[]): Promise<Map<string, Wanted>> {
  const { tenant } = joins[0] as Join;
  const isWanted = sql`w.tenant = ${tenant} and w.run_id = k.run_id and w.waiter_id = k.waiter_id
    and w.task_id is null and w.has_left is false`;
  const rows = await tx.query<Wanted>(sql`
    select k.waiter_id as "waiterId",
           (select r.key from batonflow.runs r where r.tenant = ${tenant} and r.run_id = k.run_id) as "runKey",
           (select true from batonflow.task_waiters w where ${isWanted} for update skip locked) as "isLocked"
      from ${waiterRows(joins)}
     where exists (select from batonflow.task_waiters w where ${isWanted} offset 0)`);
  return new Map(rows.map((row) => [row.waiterId, row]));
}

/** Citus passes on the error's message, and not its `constraint`. */
function isOpenedByAnother(error: unknown): boolean {
  const { code, message } = serverErrorOf(error);
  return code === '23505' && message.includes('tasks_open_by_shared_key');
}
