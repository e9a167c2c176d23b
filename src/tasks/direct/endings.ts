import { BatonflowError } from '../../core/errors.ts';
import type { Logger } from '../../core/logger.ts';
import { Loop } from '../../core/loop.ts';
import type { Database } from '../../database/database.ts';
import { sql } from '../../database/sql.ts';
import type { Wakeups } from '../../database/wakeups.ts';
import { isOpenTask } from '../rules/access-sql.ts';
import type { TaskKey } from '../task.ts';

interface Waiter {
  taskId: string;
  resolve(): void;
  reject(error: unknown): void;
}

/** A busy tenant changes all the time, and its changes within this long share a read. */
const gatherMs = 50;

/** The callers of `tasks.result`. It watches the tasks and not their runs, so that an answer reaches them with no worker. */
export class TaskEndings {
  readonly #database: Database;
  readonly #wakeups: Wakeups;
  readonly #byTenant = new Map<string, { waiters: Set<Waiter>; unsubscribe(): void }>();
  readonly #polling: Loop;
  #state: 'unused' | 'polling' | 'closed' = 'unused';

  constructor(database: Database, wakeups: Wakeups, logger: Logger, pollMs: number) {
    this.#database = database;
    this.#wakeups = wakeups;
    this.#polling = new Loop(
      () => this.#readAll(),
      pollMs,
      (err) => logger.warn({ err }, 'The results of tasks could not be read'),
      database.watchdog.watch('results of tasks'),
    );
  }

  /** Resolves once the task is no longer open, or no longer there. */
  async waitFor({ tenant, taskId }: TaskKey, signal?: AbortSignal): Promise<void> {
    signal?.throwIfAborted();
    if (this.#state === 'closed') throw closedError();
    if (this.#state === 'unused') this.#polling.start();
    this.#state = 'polling';
    const wake = (): void => this.#polling.wake(gatherMs);
    const own = this.#byTenant.get(tenant) ?? {
      waiters: new Set<Waiter>(),
      unsubscribe: this.#wakeups.subscribe(`changed:${tenant}`, wake),
    };
    this.#byTenant.set(tenant, own);
    let waiter!: Waiter;
    const ended = new Promise<void>((resolve, reject) => {
      waiter = { taskId, resolve, reject };
    });
    const onAbort = (): void => waiter.reject(signal?.reason);
    signal?.addEventListener('abort', onAbort);
    own.waiters.add(waiter);
    // It may have ended since the caller read it.
    wake();
    try {
      await ended;
    } finally {
      signal?.removeEventListener('abort', onAbort);
      own.waiters.delete(waiter);
      if (own.waiters.size === 0) {
        own.unsubscribe();
        this.#byTenant.delete(tenant);
      }
    }
  }

  async close(): Promise<void> {
    this.#state = 'closed';
    for (const { waiters } of this.#byTenant.values())
      for (const waiter of waiters) waiter.reject(closedError());
    await this.#polling.stop();
  }

  async #readAll(): Promise<void> {
    for (const [tenant, { waiters }] of [...this.#byTenant]) {
      const waiting = [...waiters];
      const rows = await this.#database.query<{ task_id: string }>(sql`
        select t.task_id from batonflow.workflow_tasks t
         where t.tenant = ${tenant} and t.task_id = any(${waiting.map(({ taskId }) => taskId)}::uuid[])
           and (${isOpenTask}) is true`);
      this.#polling.progressed();
      const open = new Set(rows.map((row) => row.task_id));
      for (const waiter of waiting) if (!open.has(waiter.taskId)) waiter.resolve();
    }
  }
}

function closedError(): BatonflowError {
  return new BatonflowError('engine_closed', 'The engine was closed before the task had a result.');
}
