import { ReadableStream as NodeReadableStream } from 'node:stream/web';
import { z } from 'zod';
import { BatonflowError, hasCode } from '../../core/errors.ts';
import type { Caller } from '../../core/identity.ts';
import { check } from '../../core/validation.ts';
import { sql } from '../../database/sql.ts';
import { maySee, redactContext } from '../../forms/present/role-view.ts';
import { withEarlierRuns } from '../../runs/storage/carried-steps.ts';
import { lineageOf } from '../../runs/storage/lineage.ts';
import { mayReadReplyFile } from '../collaboration/messages.ts';
import { requireMayRemoveFile } from '../rules/access.ts';
import { maySeeUnsent, sharesDraft, viewerRolesOf } from '../rules/redaction.ts';
import { beginNote } from '../storage/commit.ts';
import { type ReaderDependencies, readerFor, readTasks, readTaskWithContent } from '../storage/read.ts';
import { writeNote } from '../storage/write.ts';
import { isOpen } from '../task.ts';
import {
  type Attachment,
  attachmentIdOf,
  attachmentNotFound,
  attachmentRefused,
  type Download,
  isReferencedIn,
  uploaderOf,
} from './attachment.ts';
import { discardFiles, type FileRow, matchesFile, readFiles, toAttachment } from './rows.ts';
import { readContent } from './store.ts';
import { type Upload, type UploadDependencies, uploadFile, uploadSchema } from './upload.ts';

export interface FileOptions {
  /** The task that the caller has open. It lets them read a file of the same run or request that its context names. */
  taskId?: string;
}

/**
 * A person can read the files of their own requests, and of the tasks and fields that they may see. The host's code can
 * read all files.
 */
export interface Attachments {
  /** For someone who may complete the task, or with no `field` reply to it. Put the `reference` into the answer or reply. */
  upload(taskId: string, file: Upload): Promise<Attachment>;
  /** The oldest first. */
  list(taskId: string): Promise<Attachment[]>;
  /** Takes a reference or an id. */
  get(reference: string, options?: FileOptions): Promise<Attachment>;
  download(reference: string, options?: FileOptions): Promise<Download>;
  /** Removes the caller's own upload, unless an answer or a request that was sent names it. */
  remove(reference: string): Promise<void>;
}

const optionsSchema = z.strictObject({ taskId: z.string().optional() });

export function createAttachments(deps: UploadDependencies, caller: Caller): Attachments {
  const { database, people } = deps;
  const { tenant } = caller;

  const find = async (reference: string, options: FileOptions = {}): Promise<FileRow> => {
    const { taskId } = check(optionsSchema, options, 'invalid_argument', 'The options object');
    const hasId = sql`a.attachment_id = ${attachmentIdOf(reference)}`;
    const [file] = await readFiles(database.reader(), tenant, hasId);
    if (file && mayReadRequestFile(caller, file)) return file;
    if (file && isOfReply(file) && (await mayReadReplyFile(await readerFor(deps, caller), file))) return file;
    const via = taskId ?? file?.taskId;
    try {
      if (file && via && (await (await fileAccessFor(deps, caller, via))(file))) return file;
    } catch (error) {
      if (!hasCode(error, 'task_not_found')) throw error;
    }
    throw attachmentNotFound();
  };

  return {
    async upload(taskId, given) {
      database.refuseReentry('attachments.upload');
      return uploadFile(deps, caller, taskId, check(uploadSchema, given, 'invalid_argument', 'The upload'));
    },
    async list(taskId) {
      const db = database.reader();
      const isVisible = await fileAccessFor(deps, caller, taskId);
      const files = await readFiles(db, tenant, sql`a.task_id = ${taskId}`);
      const visible = await Promise.all(files.map(isVisible));
      return files.filter((_, index) => visible[index]).map((file) => toAttachment(db, file));
    },
    get: async (reference, options) => toAttachment(database, await find(reference, options)),
    async download(reference, options) {
      const file = await find(reference, options);
      if (file.removedAt !== null)
        throw new BatonflowError(
          'attachment_not_found',
          'This file has been removed, since its retention period has passed. Its name and digest remain.',
        );
      const body = NodeReadableStream.from(readContent(deps, file)) as Download['body'];
      return { ...toAttachment(database, file), body };
    },
    async remove(reference) {
      database.refuseReentry('attachments.remove');
      const file = await find(reference);
      const unkept = sql`${matchesFile(file)} and a.status <> 'kept'`;
      const { taskId, attachmentId, name, path } = toAttachment(database, file);
      // Others see such a file only once it is kept.
      if (taskId === null || isOfReply(file)) {
        if ((await discardFiles(database, unkept)) > 0) return;
        throw attachmentRefused('This file has been sent, and stays in the record of its request.');
      }
      requireMayRemoveFile(caller, file.uploadedBy);
      const principal = await people.principalOf(database, caller);
      await database.write(undefined, async (tx) => {
        const change = await beginNote(deps, tx, principal, taskId, 'view');
        change.record('detached', {}, { attachment: { attachmentId, name, path } });
        await writeNote(tx, change);
        if ((await discardFiles(tx, unkept)) === 0)
          throw attachmentRefused("This file is part of an answer, and stays in the task's record.");
      });
    },
  };
}

function isOfReply({ taskId, path }: FileRow): boolean {
  return taskId !== null && path.length === 0;
}

/** A request's file is its uploader's alone until it is sent. From then on, operators may read it too. */
function mayReadRequestFile(caller: Caller, { taskId, kept, uploadedBy }: FileRow): boolean {
  if (taskId !== null) return false;
  const isOwn = uploaderOf(caller.actor) === uploadedBy;
  return isOwn || viewerRolesOf(caller) === 'all' || (kept && caller.rights.includes('runs:operate'));
}

/** Throws unless the caller may see the task, and returns a test of which files they may read through it. */
async function fileAccessFor(
  deps: ReaderDependencies,
  caller: Caller,
  taskId: string,
): Promise<(file: FileRow) => Promise<boolean>> {
  const reader = await readerFor(deps, caller);
  const task = await readTaskWithContent(reader, taskId, 'view');
  const { form, context } = task;
  const roles = viewerRolesOf(caller);
  return async (file) => {
    if (isOfReply(file) && file.taskId === task.taskId)
      return file.kept || maySeeUnsent(caller, file.uploadedBy);
    if (file.taskId === task.taskId)
      return (
        maySee(form, context, roles, file.path) &&
        (file.kept || (isOpen(task) && sharesDraft(task, form)) || maySeeUnsent(caller, file.uploadedBy))
      );
    if (!file.kept || !isReferencedIn(redactContext(form, context, roles), file)) return false;
    // Someone could type another run's reference into a field that reaches the context.
    if (file.runId !== null) {
      const isOfRequest = sql`
        select from ${lineageOf(reader.db, task)}
         where run_id = ${file.runId} or run_id = any(array(
                 select unnest(restarted_as) from batonflow.runs where tenant = ${task.tenant} and run_id = ${file.runId}))`;
      return (await reader.db.query(isOfRequest)).length > 0;
    }
    const ofSameRun = sql`t.task_id = ${file.taskId} and t.execution_id = any(${withEarlierRuns(task)})`;
    return (await readTasks(reader.db, task.tenant, ofSameRun)).length > 0;
  };
}
