import type { Caller } from '../../core/identity.ts';
import type { Page, PageOptions } from '../../core/paging.ts';
import type { Queryable, Transaction } from '../../database/types.ts';
import { checkWrite, type WriteOptions, writeSchema } from '../../database/write-options.ts';
import type { Standing } from '../../people/people.ts';
import { type ActivityEntry, type ActivityFilter, listActivity } from '../audit/activity.ts';
import { type AuditOptions, exportAudit } from '../audit/export.ts';
import type { TasksParts } from '../parts.ts';
import {
  addComment,
  type CommentOptions,
  listComments,
  type PostedComment,
  type TaskComment,
} from './comments.ts';
import { type Draft, getDraft, readEdits, type SavedDraft, saveDraft } from './drafts.ts';
import { markViewed } from './viewed.ts';

/** Working on tasks together, and the record of it. */
export interface Collaboration {
  /** Everyone who may see the task can read it. A mention notifies, and grants no access. */
  comment(taskId: string, text: string, options?: CommentOptions): Promise<PostedComment>;
  /** The oldest first. */
  comments(taskId: string, options?: PageOptions): Promise<Page<TaskComment>>;
  /** Records the caller's first look at the task, and marks its notifications read for them. */
  markViewed(taskId: string, options?: WriteOptions): Promise<void>;
  /** For those who may complete the task now. */
  getDraft(taskId: string): Promise<Draft>;
  /** Sets the fields that are given, and clears those that are null. With none, it says only "I am here". */
  saveDraft(taskId: string, changes?: Record<string, unknown>, options?: WriteOptions): Promise<SavedDraft>;
  /** What has happened to the tasks that the caller may see, the newest first. */
  activity(filter?: ActivityFilter): Promise<Page<ActivityEntry>>;
  /** The same as a file, the oldest first. It holds no connection while its reader waits. */
  exportAudit(options?: AuditOptions): Promise<ReadableStream<Uint8Array>>;
}

export function createCollaboration(parts: TasksParts, caller: Caller): Collaboration {
  const { database, forms, people } = parts;

  const read = async <Result>(
    work: (db: Queryable, standing: Standing) => Promise<Result>,
  ): Promise<Result> => work(database.reader(), await people.standingOf(database.reader(), caller));

  const write = async <Result>(
    operation: string,
    options: WriteOptions | undefined,
    work: (tx: Transaction, standing: Standing) => Promise<Result>,
  ): Promise<Result> => {
    const { tx } = checkWrite(database, operation, writeSchema, options);
    const standing = await people.standingOf(database.reader(tx), caller);
    return database.write(tx, (own) => work(own, standing));
  };

  return {
    comment: (taskId, text, options) => addComment(parts, caller, taskId, text, options),
    comments: (taskId, options = {}) => read((db, standing) => listComments(db, standing, taskId, options)),
    markViewed: (taskId, options) =>
      write('tasks.markViewed', options, (tx, standing) => markViewed(parts, tx, standing, taskId)),
    getDraft: (taskId) => read((db, standing) => getDraft(parts, db, standing, taskId)),
    async saveDraft(taskId, changes = {}, options) {
      const edits = readEdits(changes);
      return write('tasks.saveDraft', options, (tx, standing) =>
        saveDraft(parts, tx, standing, taskId, edits),
      );
    },
    activity: (filter = {}) => read((db, standing) => listActivity(db, forms, standing, filter)),
    exportAudit: (options = {}) => read((_, standing) => exportAudit(parts, standing, options)),
  };
}
