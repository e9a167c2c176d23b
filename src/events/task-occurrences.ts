import { decode } from '../database/codec.ts';
import type { Change } from '../tasks/change.ts';
import { type TaskOccurrence, taskEventTypes } from './event.ts';

/** One for each entry of the task's history that changed its state. */
export function taskOccurrences({
  task,
  entries,
  origin,
}: Pick<Change, 'task' | 'entries' | 'origin'>): TaskOccurrence[] {
  const { tenant, runId, taskId, taskType, priority, assignment, claimedBy, dueDate, title } = task;
  return entries.flatMap(({ action, toStatus, actor, details = {} }): TaskOccurrence | [] => {
    const type = taskEventTypes.find((each) => each === `batonflow.task.${action}`);
    if (!type) return [];
    const { outcome, delegation, formData, reason } = details;
    return {
      tenant,
      runId,
      type,
      subject: taskId,
      at: task.updatedAt,
      data: {
        taskId,
        taskType,
        status: toStatus,
        priority,
        dueDate: dueDate === null ? null : new Date(dueDate).toISOString(),
        assignment,
        claimedBy,
        actor,
        outcome,
        delegation,
      },
      payload: () => ({
        title,
        contextData: action === 'created' && origin ? decode(origin.contextData) : undefined,
        formData,
        reason,
      }),
    };
  });
}
