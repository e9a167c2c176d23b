import { type Queryable, sql } from '../../database/sql.ts';
import type { TaskState } from '../rules/state.ts';
import { readHistory, readVotes } from '../storage/history.ts';
import type { TaskHistoryEntry } from '../task.ts';
import type { SharedEnding } from './messages.ts';

/** How a closed task has ended. Nothing in it is redacted. */
export async function readEnding(db: Queryable, task: TaskState): Promise<SharedEnding> {
  const [entry] = await readHistory(db, task, sql`h.action = ${task.status}`, 1);
  const { actor, at, details } = entry as TaskHistoryEntry;
  const ending = { taskId: task.taskId, outcome: task.status as SharedEnding['outcome'], actor, at };
  return task.status === 'completed'
    ? { ...ending, data: details.formData, votes: await readVotes(db, task) }
    : ending;
}
