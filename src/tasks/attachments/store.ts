import { BatonflowError } from '../../core/errors.ts';
import type { Database } from '../../database/database.ts';
import { sql } from '../../database/sql.ts';
import type { FileKey } from './attachment.ts';

/** Keeps the content of files outside the database. It sees only ciphertext, and never a name. */
export interface AttachmentStore {
  /** Resolves once all of `content` is durable, and rejects if `content` throws. A key is written once. */
  put(key: FileKey, content: AsyncIterable<Uint8Array>): Promise<void>;
  /** The same bytes, in pieces of any size. */
  get(key: FileKey): AsyncIterable<Uint8Array> | Promise<AsyncIterable<Uint8Array>>;
  /** Removes the file, or what a failed `put` left of it. It succeeds if there is nothing. */
  delete(key: FileKey): Promise<void>;
}

export interface StoreParts {
  database: Database;
  attachments: { store?: AttachmentStore };
}

/** Files from before the engine had an outside store stay in the database. */
export function storeOf({ database, attachments }: StoreParts, file: { outside: boolean }): AttachmentStore {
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
    // The chunks go with the file's row.
    delete: async () => {},
  };
}
