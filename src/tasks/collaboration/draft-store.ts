import { decode, type Encoded, encode } from '../../database/codec.ts';
import { sql } from '../../database/sql.ts';
import type { Queryable } from '../../database/types.ts';
import type { TaskKey } from '../task.ts';
import type { StoredField } from './draft-fields.ts';

/** The owner of the shared fields. No user has this id. */
export const everyone = '';

const presenceMs = 30_000;

/** The shared fields, or one person's own. */
export interface DraftPart {
  owner: string;
  version: number;
  fields: StoredField[];
}

export interface StoredDraft {
  /** The shared part, and then the person's. */
  parts: DraftPart[];
  present: string[];
}

export async function readDraft(
  db: Queryable,
  { tenant, taskId }: TaskKey,
  userId: string,
): Promise<StoredDraft> {
  const owners = [everyone, userId];
  const isPresent = sql`present_at > batonflow.now() - ${presenceMs}::int * interval '1 ms'`;
  const rows = await db.query<{
    owner: string;
    version: number;
    fields: string | null;
    present: boolean;
  }>(sql`
    select user_id as owner, version, case when user_id = any(${owners}::text[]) then fields end as fields,
           ${isPresent} as present
      from batonflow.task_drafts
     where tenant = ${tenant} and task_id = ${taskId} and (user_id = any(${owners}::text[]) or ${isPresent})
     order by user_id`);
  const partOf = (owner: string): DraftPart => {
    const { version = 0, fields } = rows.find((row) => row.owner === owner) ?? {};
    return { owner, version, fields: fields ? decode(db.vault.open<Encoded>(fields)) : [] };
  };
  return { parts: owners.map(partOf), present: rows.filter((row) => row.present).map((row) => row.owner) };
}

/** Throws if the part has grown too large, and so comes before any write. */
export function sealPart(db: Queryable, { fields }: DraftPart): string {
  return db.vault.seal(encode(fields, 'The draft'));
}

/** `tx` holds the task. */
export async function writePart(
  tx: Queryable,
  { tenant, taskId }: TaskKey,
  { owner, version }: DraftPart,
  sealed: string,
): Promise<void> {
  await tx.query(sql`
    insert into batonflow.task_drafts (tenant, task_id, user_id, version, fields)
    values (${tenant}, ${taskId}, ${owner}, ${version}, ${sealed})
    on conflict (tenant, task_id, user_id) do update set version = excluded.version, fields = excluded.fields`);
}

export async function writePresence(
  tx: Queryable,
  { tenant, taskId }: TaskKey,
  userId: string,
): Promise<void> {
  await tx.query(sql`
    insert into batonflow.task_drafts (tenant, task_id, user_id, present_at)
    values (${tenant}, ${taskId}, ${userId}, batonflow.now())
    on conflict (tenant, task_id, user_id) do update set present_at = excluded.present_at`);
}
