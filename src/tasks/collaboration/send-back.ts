import { z } from 'zod';
import { BatonflowError, fieldError } from '../../core/errors.ts';
import type { Caller } from '../../core/identity.ts';
import { check, idSchema, isUuid, textSchema } from '../../core/validation.ts';
import type { Database } from '../../database/database.ts';
import { type Queryable, sql, type Tx } from '../../database/sql.ts';
import { checkWrite, type WriteOptions, writeFields } from '../../database/write-options.ts';
import { attachmentIdOf } from '../attachments/attachment.ts';
import { readFiles, toAttachment } from '../attachments/rows.ts';
import type { TaskCommand, TaskWriter } from '../commands/task-writer.ts';
import { reply, sendBack } from '../rules/send-back.ts';
import { readHistory } from '../storage/history.ts';
import type { ReplyFile, TaskKey } from '../task.ts';

export interface SendBackOptions extends WriteOptions {
  /** What the requester is asked for. */
  reason: string;
  /** Makes it safe to send again. */
  idempotencyKey?: string;
}

/** It needs a text, a file or both. */
export interface ReplyOptions extends WriteOptions {
  text?: string;
  /** The references of up to 20 files that were uploaded to the task with no `field`. */
  attachments?: readonly string[];
  /** Makes it safe to send again. */
  idempotencyKey?: string;
}

export interface SendBackDependencies {
  database: Database;
  taskWriter: TaskWriter;
}

const maxReplyFiles = 20;

const typedTextSchema = z
  .string()
  .overwrite((text) => text.trim().replace(/\r\n?/g, '\n'))
  .pipe(textSchema);

export const sendBackFields = {
  reason: typedTextSchema.refine((text) => text !== '', 'must say what the requester is asked for'),
  idempotencyKey: idSchema.optional(),
};

export const replyFields = {
  text: typedTextSchema.optional(),
  attachments: z.array(idSchema).max(maxReplyFiles).optional(),
  idempotencyKey: idSchema.optional(),
};

const sendBackSchema = z.strictObject({ ...writeFields, ...sendBackFields });
const replySchema = z.strictObject({ ...writeFields, ...replyFields });
const contentSchema = z
  .object({ text: z.string().default(''), attachments: z.array(z.string()).default([]) })
  .refine(({ text, attachments }) => text !== '' || attachments.length > 0, {
    path: ['text'],
    error: 'must not be empty, unless the reply has a file',
  });

export async function sendTaskBack(
  deps: SendBackDependencies,
  caller: Caller,
  taskId: string,
  options: SendBackOptions,
): Promise<void> {
  const { tx, reason, idempotencyKey } = checkWrite(deps.database, 'tasks.sendBack', sendBackSchema, options);
  await executeOnce(
    deps,
    caller,
    { action: 'sendBack', taskId, plan: (change) => sendBack(change, reason, idempotencyKey) },
    { idempotencyKey, text: reason, tx },
  );
}

export async function replyToTask(
  deps: SendBackDependencies,
  caller: Caller,
  taskId: string,
  options: ReplyOptions,
): Promise<void> {
  const { tx, idempotencyKey, ...given } = checkWrite(deps.database, 'tasks.reply', replySchema, options);
  const { text, attachments } = check(contentSchema, given, 'invalid_argument', 'The reply');
  const plan: TaskCommand<void>['plan'] = async (change, { db, task }) => {
    const uploader = caller.actor.userId as string;
    const files = await requireOwnFiles(db, task, uploader, attachments);
    if (files.length > 0)
      change.files = { named: files.map(({ attachmentId }) => ({ path: [], attachmentId })), uploader };
    reply(change, { text, files }, idempotencyKey);
  };
  await executeOnce(deps, caller, { action: 'reply', taskId, plan }, { idempotencyKey, text, tx });
}

/** A repeat changes nothing and succeeds, whatever has happened to the task since. */
async function executeOnce(
  { database, taskWriter }: SendBackDependencies,
  caller: Caller,
  command: TaskCommand<void>,
  { idempotencyKey, text, tx }: { idempotencyKey: string | undefined; text: string; tx: Tx | undefined },
): Promise<void> {
  const { tenant, actor } = caller;
  const { taskId } = command;
  const isRepeat = async (db: Queryable): Promise<boolean> => {
    if (idempotencyKey === undefined || actor.userId === undefined || !isUuid(taskId)) return false;
    const hasKey = sql`h.action = ${command.action === 'reply' ? 'replied' : 'sent_back'}
      and h.user_id = ${actor.userId} and h.idempotency_key = ${idempotencyKey}`;
    const [first] = await readHistory(db, { tenant, taskId }, hasKey, 1);
    if (!first || (first.details.reason ?? first.details.text) === text) return !!first;
    throw new BatonflowError('idempotency_conflict', 'This idempotency key was used for another text.');
  };
  const plan: TaskCommand<void>['plan'] = async (change, context) => {
    if (!(await isRepeat(context.db))) await command.plan(change, context);
  };
  try {
    await taskWriter.execute(caller, { ...command, plan }, tx);
  } catch (error) {
    const isRefusal = error instanceof BatonflowError && /^task_|^forbidden$/.test(error.code);
    if (!isRefusal || !(await isRepeat(database.reader(tx)))) throw error;
  }
}

async function requireOwnFiles(
  db: Queryable,
  { tenant, taskId }: TaskKey,
  userId: string,
  references: readonly string[],
): Promise<ReplyFile[]> {
  if (references.length === 0) return [];
  const ids = references.map(attachmentIdOf);
  const isOwn = sql`a.task_id = ${taskId} and a.attachment_id = any(${ids}::uuid[]) and a.uploaded_by = ${userId}`;
  const found = (await readFiles(db, tenant, isOwn)).filter(({ path }) => path.length === 0);
  const issues = ids.flatMap((id, index) =>
    found.some(({ attachmentId }) => attachmentId === id)
      ? []
      : {
          path: `attachments[${index}]`,
          message: 'is not a file that you uploaded to this task with no field',
        },
  );
  if (issues.length > 0) throw fieldError('invalid_argument', 'The reply is not valid', issues);
  return found.map((file) => {
    const { attachmentId, name, type, size } = toAttachment(db, file);
    return { attachmentId, name, type, size };
  });
}
