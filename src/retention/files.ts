import { sql } from '../database/sql.ts';
import { readContent } from '../tasks/attachments/read.ts';
import { type Doomed, removeFile } from '../tasks/attachments/remove.ts';
import type { StoreParts } from '../tasks/attachments/store.ts';
import type { ExportedRecord, Row } from './records.ts';
import type { RecordKind } from './tables.ts';

// Attached files may have their content outside the database, so they cannot be treated as rows alone.

const maxBatch = 50;

/** The content of the file with this row, whichever store has it. */
export async function* exportContent(parts: StoreParts, row: Row): AsyncIterable<ExportedRecord> {
  if (row.status !== 'stored' && row.status !== 'kept') return;
  const [tenant, attachmentId] = [row.tenant as string, row.attachment_id as string];
  const file = {
    tenant,
    attachmentId,
    size: row.size as number,
    fileKey: row.file_key as string,
    outside: row.outside === true,
  };
  let position = 0;
  try {
    for await (const bytes of readContent(parts, file)) {
      const fields = { tenant, attachmentId, position: position++, bytes: bytes.toString('base64') };
      yield { kind: 'attachmentChunk', fields };
    }
  } catch (error) {
    // The sweep may have taken the file since its row was read.
    const remaining = await parts.database.reader().query(sql`
      select from batonflow.task_attachments
       where tenant = ${tenant} and attachment_id = ${attachmentId} and status <> 'discarded'`);
    if (remaining.length > 0) throw error;
  }
}

/** Removes the tenant's files that no one holds, and adds them to `erased`. */
export async function eraseFiles(
  parts: StoreParts,
  tenant: string,
  erased: Record<RecordKind, number>,
): Promise<void> {
  let files: Doomed[];
  do {
    files = await parts.database.query<Doomed>(sql`
      with free as materialized (
        select attachment_id from batonflow.task_attachments
         where tenant = ${tenant}
         limit ${maxBatch}
           for update skip locked)
      update batonflow.task_attachments a set status = 'discarded', sweep_at = batonflow.now() + interval '5 minutes'
        from free
       where a.tenant = ${tenant} and a.attachment_id = free.attachment_id
      returning a.tenant, a.attachment_id as "attachmentId", a.outside`);
    for (const file of files) {
      const removed = await removeFile(parts, file);
      erased.attachment += removed.files;
      erased.attachmentChunk += removed.chunks;
    }
  } while (files.length === maxBatch);
}
