import { systemActor } from '../core/identity.ts';
import type { Database } from '../database/database.ts';
import { type Sql, sql, type Transaction } from '../database/sql.ts';
import { type DueItem, findDueTenants, isNoneOf, TenantQueue } from '../database/tenant-queue.ts';
import type { RunKey } from '../runs/run.ts';
import { lockRuns } from '../runs/storage/commands.ts';
import { TaskChange } from './rules/change.ts';
import { fireAlarms } from './rules/deadlines.ts';
import { taskBytes } from './storage/columns.ts';
import { commitChanges } from './storage/commit.ts';
import { readTasks } from './storage/read.ts';
import type { TaskListeners } from './storage/write.ts';
import type { TaskKey } from './task.ts';

interface DeadlineWorkerDependencies extends TaskListeners {
  database: Database;
  pollMs: number;
}

type DueTask = RunKey & TaskKey;

const pageSize = 200;

/** Whether the task `t` has a reminder, an escalation or an expiry that is due. */
export const hasDueAlarm: Sql = sql`t.alarm_at <= batonflow.now_v2()`;

/** Sends reminders, escalates and expires tasks when their time has come. Every worker runs one. */
export class DeadlineWorker {
  readonly #queue: TenantQueue<DueTask>;
  readonly #deps: DeadlineWorkerDependencies;

  constructor(deps: DeadlineWorkerDependencies) {
    const { database, pollMs } = deps;
    this.#deps = deps;
    this.#queue = new TenantQueue<DueTask>(
      {
        name: 'task deadlines',
        pageSize,
        maxUnderWay: pageSize,
        findTenants: () => findDueTenants(database, sql`batonflow.workflow_tasks`, sql`alarm_at`),
        read: (tenant, except, limit) => this.#read(tenant, except, limit),
        commit: (tenant, tasks) => database.batchTransaction((tx) => this.#fire(tx, tenant, tasks)),
      },
      database,
      pollMs,
    );
  }

  start(): void {
    this.#deps.wakeups.subscribe('tasks-due', () => this.#queue.wake());
    this.#queue.start();
  }

  stop(): Promise<void> {
    return this.#queue.stop();
  }

  /** `except` holds the ids of tasks, and of runs whose tasks are all to be left out. */
  async #read(tenant: string, except: string[], limit: number): Promise<DueItem<DueTask>[]> {
    const due = await this.#deps.database.query<DueTask & { bytes: number }>(sql`
      select t.tenant, t.execution_id as "runId", t.task_id as "taskId",
             ${taskBytes} as bytes
        from batonflow.workflow_tasks t
       where t.tenant = ${tenant} and ${hasDueAlarm}
         and ${isNoneOf(sql`t.task_id`, except)} and ${isNoneOf(sql`t.execution_id`, except)}
       order by t.alarm_at limit ${limit}`);
    return due.map((task) => ({ key: task.taskId, bytes: task.bytes, prepare: () => task }));
  }

  /** Returns the ids of the runs and tasks that it skipped, because someone else holds them or has fired them. */
  async #fire(tx: Transaction, tenant: string, found: readonly DueTask[]): Promise<string[]> {
    const runs = await lockRuns(tx, [...new Map(found.map((task) => [task.runId, task])).values()], 'skip');
    const closing = new Map(runs.map((run) => [run.runId, run.closing]));
    const taskIds = found.filter(({ runId }) => closing.has(runId)).map(({ taskId }) => taskId);
    // "is true" keeps the planner on the primary key, away from the queue's backlog.
    const isFreeAndDue = sql`t.task_id = any(${taskIds}::uuid[]) and (${hasDueAlarm}) is true for no key update skip locked`;
    const tasks = await readTasks(tx, tenant, isFreeAndDue);
    const changes = tasks.map((task) => new TaskChange(task, systemActor('deadline')));
    for (const change of changes) {
      // The run is about to cancel the task, so no one should be notified of it.
      if (closing.get(change.task.runId)) change.task = { ...change.task, alarms: [], expiresAt: null };
      else fireAlarms(change);
    }
    if (changes.length > 0) await commitChanges(tx, this.#deps, runs, changes);
    const fired = new Set(tasks.map(({ taskId }) => taskId));
    const skipped = found.filter(({ taskId }) => !fired.has(taskId));
    return [...new Set(skipped.map(({ runId, taskId }) => (closing.has(runId) ? taskId : runId)))];
  }
}
