import { createReadStream } from 'node:fs';
import { mkdir, rm, writeFile } from 'node:fs/promises';
import { dirname, resolve } from 'node:path';
import { BatonflowError, hasCode } from '../../core/errors.ts';
import { withinBudget } from '../../core/user-code.ts';
import type { Database } from '../../database/database.ts';
import { syncPath } from '../../database/fsync.ts';
import { type Sql, sql } from '../../database/sql.ts';
import type { FileKey } from './attachment.ts';
import { decryptFrames } from './encryption.ts';
import { matchesFile, type StoredFile } from './rows.ts';

/** Keeps the content of files outside the database. It sees only ciphertext, and never a name. */
export interface AttachmentStore {
  /** Resolves once all of `content` is durable, and rejects if `content` throws. A key is written once. */
  put(key: FileKey, content: AsyncIterable<Uint8Array>): Promise<void>;
  /** The same bytes, in pieces of any size. */
  get(key: FileKey): AsyncIterable<Uint8Array> | Promise<AsyncIterable<Uint8Array>>;
  /** Removes the file, or what a failed `put` left of it. It succeeds if there is nothing. */
  delete(key: FileKey): Promise<void>;
}

export interface StoreDependencies {
  database: Database;
  attachments: { store?: AttachmentStore; idleTimeout: number };
}

const slowestBytesPerMs = 1000;

/** How long a store may be silent. One that buffers a file needs longer for more bytes. */
export function storeBudgetMs({ attachments }: StoreDependencies, bytes = 0): number {
  return attachments.idleTimeout + Math.floor(bytes / slowestBytesPerMs);
}

/** Rejects with `too_slow` unless the store's `work` settles within `ms`. */
export async function awaitStore<Result>(
  { database }: StoreDependencies,
  { tenant, attachmentId }: FileKey,
  ms: number,
  work: Result | Promise<Result>,
): Promise<Result> {
  try {
    return await withinBudget(ms, Promise.resolve(work), 'The attachment store');
  } catch (err) {
    if (hasCode(err, 'too_slow'))
      database.fallbacks.warn(
        'store_too_slow',
        { tenant, attachmentId, ms },
        'The attachment store gave no answer',
      );
    throw err;
  }
}

/** Files from before the engine had an outside store stay in the database. */
export function storeOf(
  { database, attachments }: StoreDependencies,
  file: { outside: boolean },
): AttachmentStore {
  if (!file.outside) return databaseStore(database);
  if (attachments.store) return attachments.store;
  throw new BatonflowError(
    'invalid_configuration',
    'A file is in an outside store, and this process has none. Set the option attachments.store.',
  );
}

/** One statement for each piece, so that no connection is held in between. */
function databaseStore(database: Database): AttachmentStore {
  return {
    async put({ tenant, attachmentId }, content) {
      let position = 0;
      for await (const bytes of content) {
        await database.query(sql`
          insert into batonflow.task_attachment_chunks (tenant, attachment_id, position, bytes)
          values (${tenant}, ${attachmentId}, ${position++}, ${bytes})`);
      }
    },
    async *get({ tenant, attachmentId }) {
      for (let position = 0; ; position++) {
        const [chunk] = await database.reader().query<{ base64: string }>(sql`
          select encode(bytes, 'base64') as base64 from batonflow.task_attachment_chunks
           where tenant = ${tenant} and attachment_id = ${attachmentId} and position = ${position}`);
        if (!chunk) return;
        yield Buffer.from(chunk.base64, 'base64');
      }
    },
    // The chunks are deleted with the file's row.
    delete: async () => {},
  };
}

/** Keeps files under `directory`, which every process of the engine must share. */
export function directoryStore(directory: string): AttachmentStore {
  const root = resolve(directory);
  // A tenant's id may be any text, so it is no part of the path.
  const pathOf = ({ attachmentId }: FileKey): string => resolve(root, attachmentId.slice(-2), attachmentId);
  return {
    async put(key, content) {
      const path = pathOf(key);
      await mkdir(dirname(path), { recursive: true });
      await writeFile(path, content, { flag: 'wx' });
      await syncPath(path, 'file');
      for (const each of [dirname(path), root]) await syncPath(each, 'directory');
    },
    get: (key) => createReadStream(pathOf(key)),
    delete: (key) => rm(pathOf(key), { force: true }),
  };
}

export type DiscardedFile = FileKey & { outside: boolean };

/** Removes a discarded file, and returns the row counts. The content goes first, so that a failure leaves the row. */
export async function removeFile(
  deps: StoreDependencies,
  file: DiscardedFile,
): Promise<{ files: number; chunks: number }> {
  await deleteContent(deps, file);
  return deleteRows(deps, file);
}

export async function deleteContent(deps: StoreDependencies, file: DiscardedFile): Promise<void> {
  const { tenant, attachmentId } = file;
  await awaitStore(deps, file, storeBudgetMs(deps), storeOf(deps, file).delete({ tenant, attachmentId }));
}

export function deleteRows(
  deps: StoreDependencies,
  file: FileKey,
): Promise<{ files: number; chunks: number }> {
  return deps.database.write(undefined, async (tx) => {
    const deleteFrom = (table: Sql): Promise<unknown[]> =>
      tx.query(sql`delete from ${table} a where ${matchesFile(file)} returning 1`);
    const chunks = await deleteFrom(sql`batonflow.task_attachment_chunks`);
    const files = await deleteFrom(sql`batonflow.task_attachments`);
    return { files: files.length, chunks: chunks.length };
  });
}

/** Throws at once if the key or the store is missing. The store is not read until the first piece is requested. */
export function readContent(deps: StoreDependencies, file: StoredFile): AsyncGenerator<Buffer> {
  const store = storeOf(deps, file);
  const key = Buffer.from(deps.database.vault.decrypt(file.fileKey), 'base64');
  async function* stored(): AsyncGenerator<Uint8Array> {
    yield* await store.get({ tenant: file.tenant, attachmentId: file.attachmentId });
  }
  async function* inTime(): AsyncGenerator<Uint8Array> {
    const pieces = stored();
    const next = (): Promise<IteratorResult<Uint8Array>> =>
      awaitStore(deps, file, storeBudgetMs(deps, file.size), pieces.next());
    try {
      for (let piece = await next(); !piece.done; piece = await next()) yield piece.value;
    } finally {
      // Not awaited, since a store that hangs closes only after its pending read.
      pieces.return(undefined).catch(() => {});
    }
  }
  return decryptFrames(key, file.size, inTime());
}
