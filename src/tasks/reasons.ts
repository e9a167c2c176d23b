import { limits } from '../core/limits.ts';
import { truncateText } from '../core/text.ts';
import { type Queryable, type Sql, sql } from '../database/sql.ts';
import { getOwn } from '../forms/json.ts';
import { temporaryPrefix } from '../forms/registry/definition.ts';
import type { TaskState } from './rules/state.ts';
import { readVoteEntries } from './storage/history.ts';
import { readTasks } from './storage/read.ts';
import type { HistoryDetails } from './task.ts';

/** The only part of an answer that is told to people who may not open its task. */
export function reasonIn(task: TaskState, { formData, reasonField }: HistoryDetails): string | null {
  // A stage names a task type, or else has the built-in form.
  const hasBuiltInForm = task.approvalId !== null && task.taskType.startsWith(temporaryPrefix);
  const field = reasonField ?? (hasBuiltInForm ? 'reason' : undefined);
  const reason = field === undefined ? undefined : getOwn(formData, field);
  return typeof reason === 'string' && reason.trim() !== ''
    ? truncateText(reason, limits.maxTextLength)
    : null;
}

/** The reason of the last rejection in a round of a request. No one's access is checked. */
export async function readRejectionReason(
  db: Queryable,
  { tenant, runId, round }: { tenant: string; runId: string; round: Sql },
): Promise<string | null> {
  const [task] = await readTasks(
    db,
    tenant,
    sql`t.execution_id = ${runId} and t.round = ${round} and t.outcome = 'rejected' order by t.task_id desc limit 1`,
  );
  const last = task && (await readVoteEntries(db, task)).at(-1);
  return task && last ? reasonIn(task, last.details) : null;
}
