import { z } from 'zod';
import { BatonflowError, hasCode } from '../../core/errors.ts';
import type { Caller } from '../../core/identity.ts';
import { check } from '../../core/validation.ts';
import { sql } from '../../database/sql.ts';
import type { Queryable } from '../../database/types.ts';
import { maySee } from '../../forms/redact.ts';
import type { TasksParts } from '../parts.ts';
import { contextColumn, contextOf, readTaskFor, type WithContext } from '../read.ts';
import { rolesOf } from '../viewer.ts';
import { type Attachment, attachmentNotFound, type Download, idOf, refused } from './attachment.ts';
import { type FileBody, isFileBody } from './incoming.ts';
import { type FileRow, readContent, readFiles, toAttachment } from './read.ts';
import { type Upload, uploadFile } from './upload.ts';
import { discardFiles, isFile } from './write.ts';

/** The files of tasks. A person reaches those of the tasks and fields that they may see, and the host's code all. */
export interface Attachments {
  /** For someone who may complete the task. Put the `reference` into the answer. */
  upload(taskId: string, file: Upload): Promise<Attachment>;
  /** The oldest first. */
  list(taskId: string): Promise<Attachment[]>;
  /** Takes a reference or an id. */
  get(reference: string): Promise<Attachment>;
  download(reference: string): Promise<Download>;
  /** Takes back one's own upload, unless an answer names it. */
  remove(reference: string): Promise<void>;
}

const keySchema = z.string().min(1).max(1000);
const uploadSchema = z.strictObject({
  field: z.union(
    [
      keySchema,
      z
        .array(z.union([keySchema, z.int().min(0)]))
        .min(1)
        .max(50),
    ],
    'must name a field of the form',
  ),
  name: z.string().max(4096),
  type: z.string().max(1000).optional(),
  size: z.number().min(0).optional(),
  body: z.custom<FileBody>(isFileBody, 'must be bytes, a Blob or a stream'),
});

export function createAttachments(parts: TasksParts, caller: Caller): Attachments {
  const { database, people, forms } = parts;
  const { tenant, actor } = caller;

  /** Throws unless the caller may see the task, and gives the test for its files. */
  const sightOn = async (db: Queryable, taskId: string): Promise<(file: FileRow) => boolean> => {
    const task = await readTaskFor<WithContext>(
      db,
      await people.standingOf(db, caller),
      taskId,
      'view',
      contextColumn,
    );
    const [form, context] = [await forms.load(db, task), contextOf(db, task)];
    return ({ path }) => maySee(form, context, rolesOf(caller), path);
  };

  const find = async (reference: string): Promise<FileRow> => {
    const db = database.reader();
    const [file] = await readFiles(db, tenant, sql`a.attachment_id = ${idOf(reference)}`);
    try {
      if (file && (await sightOn(db, file.taskId))(file)) return file;
    } catch (error) {
      if (!hasCode(error, 'task_not_found')) throw error;
    }
    throw attachmentNotFound();
  };

  return {
    async upload(taskId, given) {
      database.refuseReentry('attachments.upload');
      return uploadFile(parts, caller, taskId, check(uploadSchema, given, 'invalid_argument', 'The upload'));
    },
    async list(taskId) {
      const db = database.reader();
      const isVisible = await sightOn(db, taskId);
      const files = await readFiles(db, tenant, sql`a.task_id = ${taskId}`);
      return files.filter(isVisible).map((file) => toAttachment(db, file));
    },
    get: async (reference) => toAttachment(database, await find(reference)),
    async download(reference) {
      const file = await find(reference);
      return { ...toAttachment(database, file), body: toStream(readContent(parts, file)) };
    },
    async remove(reference) {
      database.refuseReentry('attachments.remove');
      const file = await find(reference);
      if (file.uploadedBy !== actor.userId && !caller.rights.includes('tasks:admin'))
        throw new BatonflowError('forbidden', "Removing someone else's file needs the right tasks:admin.");
      const unkept = sql`${isFile(file)} and a.status <> 'kept'`;
      if ((await database.write(undefined, (tx) => discardFiles(tx, unkept))) === 0)
        throw refused("This file is part of an answer, and stays in the task's record.");
    },
  };
}

function toStream(pieces: AsyncGenerator<Uint8Array>): ReadableStream<Uint8Array> {
  return new ReadableStream(
    {
      async pull(controller) {
        const piece = await pieces.next();
        if (piece.done) controller.close();
        else controller.enqueue(piece.value);
      },
      cancel: async () => void (await pieces.return(undefined)),
    },
    { highWaterMark: 0 },
  );
}
