import { z } from 'zod';
import type { Caller } from '../core/identity.ts';
import { type Page, type PageOptions, readCursor, readPageOptions, toPage } from '../core/paging.ts';
import { decode, type Encoded } from '../database/codec.ts';
import { sql } from '../database/sql.ts';
import type { Queryable } from '../database/types.ts';
import { readTaskFor } from './read.ts';
import type { TaskHistoryEntry } from './task.ts';

/** The oldest first. */
export async function listTaskHistory(
  db: Queryable,
  caller: Caller,
  taskId: string,
  options: PageOptions,
): Promise<Page<TaskHistoryEntry>> {
  const { limit, cursor } = readPageOptions(options);
  await readTaskFor(db, caller, taskId, 'view');
  type Row = Omit<TaskHistoryEntry, 'at' | 'details'> & { id: number; at: number; details: Encoded | null };
  const rows = await db.query<Row>(sql`
    select history_id as id, action, from_status as "fromStatus", to_status as "toStatus", user_id as "userId",
           "timestamp" as at, details
      from batonflow.workflow_task_history
     where tenant = ${caller.tenant} and task_id = ${taskId} and history_id > ${readCursor(cursor, z.int32()) ?? 0}
     order by history_id
     limit ${limit + 1}`);
  const { items, nextCursor } = toPage(rows, limit, ({ id }) => id);
  return {
    items: items.map(({ id, at, details, ...entry }) => ({
      ...entry,
      at: new Date(at),
      details: details ? decode(details) : {},
    })),
    nextCursor,
  };
}
