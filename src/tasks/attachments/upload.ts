import { createHash, type Hash } from 'node:crypto';
import { EventEmitter, once } from 'node:events';
import { v7 as timeOrderedUuid } from 'uuid';
import { z } from 'zod';
import { withTimeout } from '../../core/async.ts';
import { BatonflowError, formatPath, hasCode } from '../../core/errors.ts';
import type { Caller } from '../../core/identity.ts';
import { sql, type Transaction } from '../../database/sql.ts';
import { fileLabelsOf, isAccepted } from '../../forms/file-types.ts';
import { type FileRules, fileFieldAt } from '../../forms/files.ts';
import type { Path } from '../../forms/form.ts';
import { presentForm } from '../../forms/present/present.ts';
import { maySee } from '../../forms/present/role-view.ts';
import { sharesDraft, viewerRolesOf } from '../rules/redaction.ts';
import { beginNote, type NoteDependencies } from '../storage/commit.ts';
import { type ReaderDependencies, readTaskWithContent, type TaskContent } from '../storage/read.ts';
import { writeNote } from '../storage/write.ts';
import { type Attachment, attachmentRefused, fieldPathOf, referenceTo, uploaderOf } from './attachment.ts';
import { encryptFrames, newFileKey } from './encryption.ts';
import type { AttachmentSettings } from './options.ts';
import { beginUpload, discardFiles, extendUpload, finishUpload, matchesFile, type NewFile } from './rows.ts';
import { awaitStore, removeFile, type StoreDependencies, storeBudgetMs, storeOf } from './store.ts';

export interface Upload {
  /** The form's field, as in `receipt` or `lines[2].receipt`, or as a list of keys. A reply's file has none. */
  field?: string | Path;
  name: string;
  /** The media type. A well-known extension of the name overrides it. */
  type?: string;
  /** In bytes. With it, a stream that is too large is refused unread, and one that ends early is refused too. */
  size?: number;
  body: FileBody;
}

/** Bytes, a `Blob` or `File`, or a web or Node.js stream of bytes. */
export type FileBody = Uint8Array | Blob | AsyncIterable<Uint8Array>;

const keySchema = z.string().min(1).max(1000);
const pathSchema = z
  .array(z.union([keySchema, z.int().min(0)]))
  .min(1)
  .max(50);

export const fieldSchema = z.union([keySchema, pathSchema], 'must name a field of the form');

export const uploadSchema = z.strictObject({
  field: fieldSchema.optional(),
  name: z.string().max(4096),
  type: z.string().max(1000).optional(),
  size: z.number().min(0).optional(),
  body: z.custom<FileBody>(isFileBody, 'must be bytes, a Blob or a stream'),
});

export interface UploadDependencies extends ReaderDependencies, NoteDependencies {
  attachments: AttachmentSettings;
}

/** A body that is about to be read, with its limits. */
interface Incoming extends Pick<Upload, 'body' | 'size'> {
  maxBytes: number;
  idleMs: number;
  /** Counts the bytes as they arrive. */
  received: number;
  hash: Hash;
}

/** What a file is uploaded for. */
export interface FilePlace extends Pick<NewFile, 'taskId' | 'workflowId' | 'path'> {
  rules: FileRules;
  /** Whether colleagues' files count towards the limit too. */
  isShared?: boolean;
  /** Called under no lock once the content is stored. What it returns runs in the transaction that finishes the upload. */
  finish?(file: NewFile): Promise<((tx: Transaction) => Promise<void>) | undefined>;
}

export async function uploadFile(
  deps: UploadDependencies,
  caller: Caller,
  given: string,
  upload: Upload,
): Promise<Attachment> {
  const { database, people, forms } = deps;
  const reader = { db: database, forms, caller: await people.principalOf(database, caller) };
  const { field } = upload;
  const task = await readTaskWithContent(reader, given, field === undefined ? 'reply' : 'complete');
  const { taskId } = task;
  // A reply's file enters the history with its reply.
  if (field === undefined) {
    const finish: FilePlace['finish'] = async () => {
      await readTaskWithContent(reader, taskId, 'reply');
      return undefined;
    };
    return storeUpload(deps, caller, upload, { taskId, path: [], rules: {}, finish });
  }
  return storeUpload(deps, caller, upload, {
    taskId,
    ...requireFileField(caller, task, field),
    isShared: sharesDraft(task, task.form),
    // Access is checked again, since the task may have closed or been reassigned during the upload.
    async finish({ attachmentId, name, path }) {
      const principal = await people.principalOf(database, caller);
      return async (tx) => {
        const change = await beginNote(deps, tx, principal, taskId, 'complete');
        change.record('attached', {}, { attachment: { attachmentId, name, path } });
        await writeNote(tx, change);
      };
    },
  });
}

/** Stores a file within the engine's limits and those of its place. The caller has checked access. */
export async function storeUpload(
  deps: Pick<UploadDependencies, 'database' | 'attachments'>,
  { tenant, actor }: Caller,
  { name, type, body, size = sizeOf(body) }: Omit<Upload, 'field'>,
  { taskId, workflowId, path, rules, isShared = false, finish }: FilePlace,
): Promise<Attachment> {
  const { database } = deps;
  const { store, accept, maxPerTask, idleTimeout: idleMs } = deps.attachments;
  const labels = fileLabelsOf(name, type ?? (body instanceof Blob ? body.type : undefined));
  const unmet = [rules.accept, accept].find((types) => types && !isAccepted(labels, types));
  if (unmet)
    throw attachmentRefused(
      `This kind of file (${labels.type}) is not accepted. Send one of: ${unmet.join(', ')}.`,
    );
  const maxBytes = Math.min(deps.attachments.maxBytes, rules.maxBytes ?? Infinity);
  if (size !== undefined && size > maxBytes) throw tooLarge(maxBytes);

  const attachmentId = timeOrderedUuid();
  const described = { ...labels, taskId, path, attachmentId, uploadedBy: uploaderOf(actor) };
  const file = { ...described, tenant, workflowId, key: newFileKey(), outside: store !== undefined };
  if (!(await database.write(undefined, (tx) => beginUpload(tx, file, maxPerTask, isShared))))
    throw attachmentRefused(
      `This ${taskId ? 'task' : 'request'} has ${maxPerTask} files, and takes no more. Remove one first.`,
    );
  try {
    const hash = createHash('sha256');
    const stored = await storeContent(deps, file, { body, size, maxBytes, idleMs, received: 0, hash });
    const content = { size: stored, digest: hash.digest('hex') };
    const record = await finish?.(file);
    const at = await database.write(undefined, async (tx) => {
      await record?.(tx);
      return (await finishUpload(tx, file, content)) ?? Promise.reject(uploadAbandoned());
    });
    const state = { uploadedAt: new Date(at), kept: false, removedAt: null };
    return { ...described, reference: referenceTo(attachmentId), ...content, ...state };
  } catch (error) {
    await cleanUp(deps, file, error).catch((err) =>
      database.fallbacks.warn(
        'file_not_removed',
        { tenant: file.tenant, attachmentId, err },
        'A broken upload is left to the sweep',
      ),
    );
    throw error;
  }
}

/** Throws unless the form has such a file field, and the caller may fill it. */
export function requireFileField(
  caller: Caller,
  { form, context }: Pick<TaskContent, 'form' | 'context'>,
  field: string | Path,
): { path: Path; rules: FileRules } {
  const roles = viewerRolesOf(caller);
  const shown = presentForm(form, context, { roles }).form;
  const path = fieldPathOf(shown, field);
  const rules = maySee(form, context, roles, path) && fileFieldAt(shown, path);
  if (rules) return { path, rules };
  // A hidden field is reported like one that does not exist.
  const name = JSON.stringify(formatPath(path));
  throw attachmentRefused(`This form has no file field ${name} that you can fill.`);
}

/** Returns the size. */
async function storeContent(deps: StoreDependencies, file: NewFile, incoming: Incoming): Promise<number> {
  const outcome: { drained?: true; failure?: unknown } = {};
  // The store's time runs only while it has the turn, and not while the sender does.
  const turns = new EventEmitter();
  let isStoresTurn = true;
  const passTurn = (toStore: boolean): void => {
    isStoresTurn = toStore;
    turns.emit('passed');
  };
  async function* frames(): AsyncGenerator<Buffer> {
    try {
      passTurn(false);
      for await (const frame of encryptFrames(file.key, receive(incoming))) {
        if (!(await extendUpload(deps.database, file))) throw uploadAbandoned();
        passTurn(true);
        yield frame;
        passTurn(false);
      }
      outcome.drained = true;
    } catch (error) {
      outcome.failure = error;
      throw error;
    } finally {
      passTurn(true);
    }
  }
  // A store may wrap the sender's error in an error of its own, or swallow it.
  try {
    let isOver = false;
    const { tenant, attachmentId } = file;
    const putting = Promise.resolve(storeOf(deps, file).put({ tenant, attachmentId }, frames()));
    const onOver = (): void => {
      isOver = true;
      turns.emit('passed');
    };
    putting.then(onOver, onOver);
    while (!isOver) {
      const passed = once(turns, 'passed');
      await (isStoresTurn ? awaitStore(deps, file, storeBudgetMs(deps, incoming.received), passed) : passed);
    }
    await putting;
  } catch (error) {
    throw outcome.failure ?? error;
  }
  if (outcome.drained) return incoming.received;
  throw outcome.failure ?? new Error("The attachment store's put() returned before the end of the file.");
}

async function cleanUp(deps: StoreDependencies, file: NewFile, cause: unknown): Promise<void> {
  await discardFiles(deps.database, sql`${matchesFile(file)} and a.status = 'uploading'`);
  // The sender should not wait for that store again. The sweep removes what it has.
  if (hasCode(cause, 'too_slow')) return;
  // A commit may have gone through although its reply was lost.
  const finished = await deps.database.query(
    sql`select from batonflow.task_attachments a where ${matchesFile(file)} and a.status <> 'discarded'`,
  );
  if (finished.length === 0) await removeFile(deps, file);
}

function uploadAbandoned(): BatonflowError {
  return attachmentRefused('The upload was abandoned, because it stalled or its task was removed.');
}

function isFileBody(given: unknown): given is FileBody {
  return given instanceof Uint8Array || given instanceof Blob || Symbol.asyncIterator in Object(given);
}

function sizeOf(body: FileBody): number | undefined {
  if (body instanceof Blob) return body.size;
  return body instanceof Uint8Array ? body.length : undefined;
}

function tooLarge(maxBytes: number): BatonflowError {
  return new BatonflowError(
    'payload_too_large',
    `The file is larger than the ${maxBytes} bytes allowed here.`,
  );
}

/** Yields the sender's bytes, and throws as soon as there are too many, or they stall or end early. */
async function* receive(incoming: Incoming): AsyncGenerator<Uint8Array> {
  const { body, size, maxBytes, idleMs } = incoming;
  const source = piecesOf(body);
  try {
    for (let piece = await next(source, idleMs); !piece.done; piece = await next(source, idleMs)) {
      if (!(piece.value instanceof Uint8Array))
        throw new BatonflowError(
          'invalid_argument',
          "A file's stream must yield bytes, not text or objects.",
        );
      incoming.received += piece.value.length;
      if (incoming.received > maxBytes) throw tooLarge(maxBytes);
      incoming.hash.update(piece.value);
      yield piece.value;
    }
  } finally {
    // Not awaited, since a stalled source answers only after its pending read.
    source.return(undefined).catch(() => {});
  }
  if (size !== undefined && incoming.received !== size)
    throw attachmentRefused(`The file has ${incoming.received} bytes, but ${size} were announced.`);
}

async function* piecesOf(body: FileBody): AsyncGenerator<unknown> {
  if (body instanceof Uint8Array) yield body;
  else yield* body instanceof Blob ? (body.stream() as unknown as AsyncIterable<Uint8Array>) : body;
}

function next(source: AsyncIterator<unknown>, idleMs: number): Promise<IteratorResult<unknown>> {
  const reading = source
    .next()
    .catch((cause) => Promise.reject(attachmentRefused('The upload broke off.', cause)));
  return withTimeout(idleMs, reading, () =>
    Promise.reject(attachmentRefused(`The upload sent nothing for ${idleMs / 1000} seconds.`)),
  );
}
