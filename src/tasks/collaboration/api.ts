import type { Caller } from '../../core/identity.ts';
import type { Page, PageOptions } from '../../core/paging.ts';
import { changeTopics } from '../../database/change-hints.ts';
import { sql, type Transaction, type Tx } from '../../database/sql.ts';
import { checkWrite, type WriteOptions, writeSchema } from '../../database/write-options.ts';
import type { Principal } from '../../people/people.ts';
import { type AuditOptions, exportAudit } from '../audit/export.ts';
import { type ActivityEntry, type ActivityFilter, listActivity } from '../audit/trail.ts';
import { type Draft, getDraft, getUnsent, type Unsent } from '../drafts/read.ts';
import { type DraftDependencies, type DraftOptions, type SavedDraft, saveDraft } from '../drafts/save.ts';
import { requireUserId } from '../rules/access.ts';
import { beginNote, type NoteDependencies } from '../storage/commit.ts';
import { hasEntry } from '../storage/history.ts';
import { readerFor, readTaskFor, type TaskReader } from '../storage/read.ts';
import { writeNote } from '../storage/write.ts';
import {
  addComment,
  type CommentOptions,
  listComments,
  type PostedComment,
  type TaskComment,
} from './comments.ts';
import { markNotificationsRead, type NotificationKey, reachesCaller, readAt } from './recipients.ts';
import {
  type ReplyOptions,
  replyToTask,
  type SendBackDependencies,
  type SendBackOptions,
  sendTaskBack,
} from './send-back.ts';

/** Comments, questions to the requester, drafts and the audit trail. */
export interface Collaboration {
  /** Asks the requester for more, and pauses the task's deadlines until they reply, for 14 days at most. */
  sendBack(taskId: string, options: SendBackOptions): Promise<void>;
  /** Answers a send-back. It is the requester's alone, who need not be able to see the task. */
  reply(taskId: string, options: ReplyOptions): Promise<void>;
  /** Everyone who may see the task can read it. A mention notifies, and grants no access. */
  comment(taskId: string, text: string, options?: CommentOptions): Promise<PostedComment>;
  /** The oldest first. */
  comments(taskId: string, options?: PageOptions): Promise<Page<TaskComment>>;
  /** Records that the caller has opened the task, and marks its notifications read for them. */
  markViewed(taskId: string, options?: WriteOptions): Promise<void>;
  /** For those who may complete the task now. */
  getDraft(taskId: string): Promise<Draft>;
  /** Sets the fields that are given, and clears those that are null. With no fields, it is a presence heartbeat. */
  saveDraft(taskId: string, changes?: Record<string, unknown>, options?: DraftOptions): Promise<SavedDraft>;
  /** What the caller wrote in the draft that no answer included. It works on closed and reassigned tasks too. */
  getUnsent(taskId: string): Promise<Unsent>;
  /** What has happened to the tasks that the caller may see, the newest first. */
  activity(filter?: ActivityFilter): Promise<Page<ActivityEntry>>;
  /** The same entries as a file, the oldest first. It holds no connection while its reader waits. */
  exportAudit(options?: AuditOptions): Promise<ReadableStream<Uint8Array>>;
}

export function createCollaboration(
  deps: DraftDependencies & SendBackDependencies,
  caller: Caller,
): Collaboration {
  const { database } = deps;
  const reader = (tx?: Tx): Promise<TaskReader> => readerFor(deps, caller, tx);
  return {
    sendBack: (taskId, options) => sendTaskBack(deps, caller, taskId, options),
    reply: (taskId, options) => replyToTask(deps, caller, taskId, options),
    comment: (taskId, text, options) => addComment(deps, caller, taskId, text, options),
    comments: async (taskId, options = {}) => listComments(await reader(), taskId, options),
    async markViewed(taskId, options) {
      const { tx } = checkWrite(database, 'tasks.markViewed', writeSchema, options);
      const viewer = (await reader(tx)).caller;
      return database.write(tx, (own) => markViewed(deps, own, viewer, taskId, !!tx));
    },
    getDraft: async (taskId) => getDraft(await reader(), taskId),
    saveDraft: (taskId, changes = {}, options) => saveDraft(deps, caller, taskId, changes, options),
    getUnsent: async (taskId) => getUnsent(await reader(), taskId),
    activity: async (filter = {}) => listActivity(await reader(), filter),
    exportAudit: async (options = {}) => exportAudit(database, await reader(), options),
  };
}

/** A repeat writes and announces nothing, so a screen may call it each time that it reads the task. */
async function markViewed(
  deps: NoteDependencies,
  tx: Transaction,
  caller: Principal,
  taskId: string,
  isHosts: boolean,
): Promise<void> {
  const task = await readTaskFor({ db: tx, caller }, taskId, 'view');
  const userId = requireUserId(caller, 'view a task');
  if (!(await hasEntry(tx, task, userId, 'viewed'))) {
    const change = await beginNote(deps, tx, caller, taskId, 'view', { isHosts });
    change.record('viewed', {});
    // Checked again under the lock, in case another request came first.
    if (!(await hasEntry(tx, task, userId, 'viewed'))) await writeNote(tx, change);
  }
  const unread = await tx.query<NotificationKey>(sql`
    select n.task_id as "taskId", n.notification_id as "notificationId" from batonflow.task_notifications n
     where n.tenant = ${task.tenant} and n.task_id = ${taskId} and ${reachesCaller(caller)} and ${readAt(caller)} is null`);
  const asRequester =
    task.createdBy === userId
      ? await tx.query(sql`
          update batonflow.request_notifications set read_at = batonflow.now_v2()
           where tenant = ${task.tenant} and run_id = ${task.runId} and task_id = ${taskId} and read_at is null
          returning 1`)
      : [];
  if ((await markNotificationsRead(tx, caller, unread)) + asRequester.length > 0)
    tx.afterCommit(() => deps.wakeups.announce(changeTopics.person(task.tenant, userId)));
}
