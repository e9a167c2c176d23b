import { sql } from '../../database/sql.ts';
import type { FileKey } from './attachment.ts';
import { type StoreParts, storeOf } from './store.ts';
import { isFile } from './write.ts';

export interface Doomed extends FileKey {
  outside: boolean;
}

/** Removes a discarded file, and gives the numbers of rows. The content goes first, so that a failure leaves a trace. */
export async function removeFile(
  parts: StoreParts,
  file: Doomed,
): Promise<{ files: number; chunks: number }> {
  const { tenant, attachmentId } = file;
  await storeOf(parts, file).delete({ tenant, attachmentId });
  return parts.database.write(undefined, async (tx) => {
    const chunks = await tx.query(
      sql`delete from batonflow.task_attachment_chunks a where ${isFile(file)} returning 1`,
    );
    const files = await tx.query(
      sql`delete from batonflow.task_attachments a where ${isFile(file)} returning 1`,
    );
    return { files: files.length, chunks: chunks.length };
  });
}
