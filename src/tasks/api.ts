import type { Caller } from '../core/identity.ts';
import type { Page, PageOptions } from '../core/paging.ts';
import type { Database } from '../database/database.ts';
import type { Transaction } from '../database/types.ts';
import { checkWrite, type WriteOptions, writeSchema } from '../database/write-options.ts';
import type { FormRegistry } from '../forms/registry.ts';
import { listTaskHistory } from './history.ts';
import type { Lifecycle } from './lifecycle.ts';
import { listTasks, type TaskFilter } from './list.ts';
import { getTask } from './read.ts';
import type { Task, TaskAction, TaskHistoryEntry, TaskSummary } from './task.ts';

/** The tasks that one caller may see. Any other is not found. */
export interface Tasks {
  /** By default the open tasks that the caller may act on, the most urgent first. */
  list(filter?: TaskFilter): Promise<Page<TaskSummary>>;
  get(taskId: string): Promise<Task>;
  /** Makes the task the caller's alone. Completing needs no claim. */
  claim(taskId: string, options?: WriteOptions): Promise<void>;
  unclaim(taskId: string, options?: WriteOptions): Promise<void>;
  /** Checks the answer against the task's form. Of two who race, one gets `task_closed`. */
  complete(taskId: string, formData: unknown, options?: WriteOptions): Promise<void>;
  history(taskId: string, options?: PageOptions): Promise<Page<TaskHistoryEntry>>;
}

export interface TasksParts {
  database: Database;
  forms: FormRegistry;
  lifecycle: Lifecycle;
}

export function createTasks({ database, forms, lifecycle }: TasksParts, caller: Caller): Tasks {
  const write = async (
    action: TaskAction,
    options: unknown,
    work: (tx: Transaction) => Promise<void>,
  ): Promise<void> => database.write(checkWrite(database, `tasks.${action}`, writeSchema, options).tx, work);

  return {
    list: (filter = {}) => listTasks(database.reader(), caller, filter),
    get: (taskId) => getTask(database.reader(), forms, caller, taskId),
    history: (taskId, options = {}) => listTaskHistory(database.reader(), caller, taskId, options),
    claim: (taskId, options) => write('claim', options, (tx) => lifecycle.claim(tx, caller, taskId)),
    unclaim: (taskId, options) => write('unclaim', options, (tx) => lifecycle.unclaim(tx, caller, taskId)),
    complete: (taskId, formData, options) =>
      write('complete', options, (tx) => lifecycle.complete(tx, caller, taskId, formData)),
  };
}
