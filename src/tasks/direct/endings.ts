import { rowsOf, sql } from '../../database/sql.ts';
import type { RunKey } from '../../runs/run.ts';
import { type WaiterDependencies, Waiters } from '../../runs/waiters.ts';
import { isOpenTask } from '../rules/access-sql.ts';
import type { TaskKey } from '../task.ts';

/** The callers of `tasks.result`. A task that is no longer there counts as ended. */
export type TaskEndings = Waiters<RunKey & TaskKey, { isOpen: boolean }>;

/** It reads the tasks and not their runs, so that an answer reaches its caller with no worker. */
export function taskEndings(deps: WaiterDependencies): TaskEndings {
  const { database } = deps;
  return new Waiters(deps, {
    names: ['result of its task', 'results of the tasks'],
    // The end of a task is a command for its run, or else comes with the end of that run.
    topics: ['runs-ready', 'runs-settled'],
    // Other runs send these all the time, and a wait of days must not add a read to each.
    hintDelayMs: 100,
    idOf: ({ taskId }) => taskId,
    async read(wanted) {
      const rows = await database.query<{ task_id: string }>(sql`
        select t.task_id
          from batonflow.workflow_tasks t, ${rowsOf<TaskKey>('k', wanted, {
            tenant: ['text', ({ tenant }) => tenant],
            task_id: ['uuid', ({ taskId }) => taskId],
          })}
         where t.tenant = k.tenant and t.task_id = k.task_id and (${isOpenTask}) is true ${database.onShard('t', wanted)}`);
      const open = new Set(rows.map((row) => row.task_id));
      return new Map(wanted.map(({ taskId }) => [taskId, { isOpen: open.has(taskId), bytes: 0 }]));
    },
    isFinal: ({ isOpen }) => !isOpen,
  });
}
