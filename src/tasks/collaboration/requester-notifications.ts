import { v7 as timeOrderedUuid } from 'uuid';
import type { Actor } from '../../core/identity.ts';
import { encodeOwn } from '../../database/codec.ts';
import { type Queryable, rowsOf, type Sql, sql } from '../../database/sql.ts';
import type { NewHistoryEntry, TaskChange } from '../rules/change.ts';
import type { TaskState } from '../rules/state.ts';
import type { RequestNotificationKind } from '../task.ts';

/** Tells requesters of the new history entries that concern them, for the tasks in `written`. False if none does. */
export function insertRequesterNotifications(
  tx: Queryable,
  writes: readonly Pick<TaskChange, 'task' | 'entries'>[],
): Sql | false {
  const notifications = writes.flatMap(({ task, entries }) =>
    entries.flatMap((entry) => {
      const kind = task.createdBy !== null && entry.actor.userId !== task.createdBy && kindOf(task, entry);
      return kind ? { task, entry, kind } : [];
    }),
  );
  if (notifications.length === 0) return false;
  return sql`
    insert into batonflow.request_notifications
      (tenant, run_id, notification_id, user_id, kind, task_id, reason, caused_by, created_at)
    select w.tenant, m.run_id, m.id, m.user_id, m.kind, w.task_id, m.reason, m.caused_by, m.at
      from written w, ${rowsOf('m', notifications, {
        tenant: ['text', ({ task }) => task.tenant],
        task_id: ['uuid', ({ task }) => task.taskId],
        run_id: ['uuid', ({ task }) => task.runId],
        id: ['uuid', () => timeOrderedUuid()],
        user_id: ['text', ({ task }) => task.createdBy],
        kind: ['text', ({ kind }) => kind],
        reason: [
          'encrypted',
          ({ entry: { details } }) =>
            details?.reason ? tx.vault.encrypt(encodeOwn(details.reason)) : undefined,
        ],
        caused_by: ['text', ({ entry }) => entry.actor.userId],
        at: ['timestamptz', ({ task }) => Math.max(task.now, task.updatedAt)],
      })}
     where m.tenant = w.tenant and m.task_id = w.task_id`;
}

function kindOf(
  task: TaskState,
  { action, actor, details }: NewHistoryEntry,
): RequestNotificationKind | undefined {
  const requester = task.createdBy as string;
  if (action === 'sent_back') return 'sent_back';
  if (action === 'reminded' && details?.requester) return 'reply_reminder';
  if (action === 'canceled' && task.isDeciding && !isEngine(actor)) return 'cancellation';
  if (action === 'commented' && task.watchers.includes(requester)) return 'comment';
  return undefined;
}

/** What a workflow or its approval cancels by itself is no news. The host's code and the command line are not among them. */
export function isEngine(actor: Actor): boolean {
  return actor.kind === 'system' && ['workflow', 'branch closed', 'approval'].includes(actor.reason);
}
