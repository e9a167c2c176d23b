import { BatonflowError, listNames } from '../../core/errors.ts';
import type { Database } from '../../database/database.ts';
import { findsRow, type Queryable, sql } from '../../database/sql.ts';
import { isTenantsRequest } from '../lookups.ts';
import type { SizedTask } from '../storage/read.ts';
import type { TaskHook } from './hook.ts';

const capabilityOf = (taskType: string): string => `hook:${taskType}`;

/** This process's hooks by task type, and the record of which hooks the workers have. */
export class TaskHooks {
  readonly #byType: ReadonlyMap<string, TaskHook>;
  readonly #typesWithout: string[];

  /** `taskTypes` are those of the configuration. */
  constructor(hooks: Record<string, TaskHook>, taskTypes: readonly string[]) {
    this.#byType = new Map(Object.entries(hooks));
    this.#typesWithout = taskTypes.filter((taskType) => !this.#byType.has(taskType));
    // A hook whose name is misspelt would never run, and its answers would go unchecked.
    const unknown = [...this.#byType.keys()].find((taskType) => !taskTypes.includes(taskType));
    if (unknown === undefined) return;
    throw new BatonflowError(
      'invalid_configuration',
      `taskHooks names the task type "${unknown}", which is not in taskDefinitions. The types are: ${listNames(taskTypes)}.`,
    );
  }

  /** What a worker publishes while it is alive. */
  get capabilities(): string[] {
    return Array.from(this.#byType.keys(), capabilityOf);
  }

  /** Why a tenant's own document or policy may not ask for a task of this type. Undefined if it may. */
  whyClosedToTenants(taskType: string): string | undefined {
    const hook = this.#byType.get(taskType);
    if (!hook || hook.openToTenants) return undefined;
    return `The taskType "${taskType}" has a hook that is not open to tenants. Use a type of your own.`;
  }

  /** The hook for the answer that ends the task. Throws if there is one that cannot run here. */
  async hookOf(db: Queryable, task: SizedTask): Promise<TaskHook | undefined> {
    const { tenant, taskType } = task;
    const hook = this.#byType.get(taskType);
    if (!hook && task.hasHook) {
      const warning = 'An answer was refused, since this process lacks a task hook that the workers have';
      db.fallbacks.warn('hook_missing', { tenant, taskType }, warning);
      throw new BatonflowError(
        'hook_missing',
        `The workers have a hook for "${taskType}" and this process has none, so the answer was not taken. ` +
          'Give every process the same taskHooks.',
      );
    }
    // The task may be older than its hook.
    const closed = this.whyClosedToTenants(taskType);
    if (closed && (await isTenantsRequest(db, task))) throw new BatonflowError('forbidden', closed);
    return hook;
  }

  /** Records this worker's hooks. A type that it defines without one loses its record once no live worker has the hook. */
  async declare(database: Database): Promise<void> {
    if (this.#byType.size > 0) {
      const types = [...this.#byType.keys()].sort();
      const stored = sql`select from batonflow.task_hooks where task_type = any(${types}::text[]) having count(*) = ${types.length}`;
      // The update waits for a worker that is removing the row. While a Citus node is down, none can.
      await database
        .query(sql`
        insert into batonflow.task_hooks (task_type) select unnest(${types}::text[])
            on conflict (task_type) do update set task_type = excluded.task_type`)
        .catch(async (error) => {
          if (!database.sharded || !(await findsRow(database, stored))) throw error;
        });
    }
    if (this.#typesWithout.length === 0) return;
    const lacking = sql`
      select task_type as "taskType" from batonflow.task_hooks
       where task_type = any(${this.#typesWithout}::text[]) order by 1`;
    if ((await database.query(lacking)).length === 0) return;
    await database.transaction(async (tx) => {
      for (const { taskType } of await tx.query<{ taskType: string }>(sql`${lacking} for update`)) {
        const holders = await tx.query(sql`
          select from batonflow.workers
           where alive_until > batonflow.now_v2() and ${capabilityOf(taskType)} = any(capabilities) limit 1`);
        if (holders.length > 0) continue;
        await tx.query(sql`delete from batonflow.task_hooks where task_type = ${taskType}`);
        const warning =
          'No worker has the hook of a task type any longer, so its answers are taken without one';
        tx.afterCommit(() => database.fallbacks.warn('hook_retired', { taskType }, warning));
      }
    });
  }
}
