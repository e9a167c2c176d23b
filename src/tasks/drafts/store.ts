import { groupBy } from '../../core/collections.ts';
import { hasCode } from '../../core/errors.ts';
import { decode, type Encoded, encode, encodeOwn } from '../../database/codec.ts';
import type { Database } from '../../database/database.ts';
import { type Queryable, sql } from '../../database/sql.ts';
import { keyOfPlace, type Place, randomRowId, withoutRowIds } from '../../forms/drafts/rows.ts';
import { isLongClosed, isOpenTask } from '../rules/access-sql.ts';
import type { TaskKey } from '../task.ts';
import { type OverwrittenValue, requireRoomForPlaces, type StoredField, upgraded } from './fields.ts';

/** The owner of the shared fields. No user has this id. */
export const sharedOwner = '';

const presenceMs = 30_000;
const maxReplaced = 200;

/** The shared fields, or one person's own. */
export interface DraftPart {
  owner: string;
  version: number;
  fields: StoredField[];
}

/** Something that the caller wrote, and that a colleague has replaced or removed. */
export interface ReplacedValue {
  id: string;
  place: Place;
  value: unknown;
  by: string;
  at: Date;
}

type StoredReplaced = Omit<ReplacedValue, 'at'> & { at: number };

export interface StoredDraft {
  shared: DraftPart;
  own: DraftPart;
  /** This person's values that colleagues have overwritten, the oldest first. */
  replaced: StoredReplaced[];
  present: string[];
}

export async function readDraft(
  db: Queryable,
  { tenant, taskId }: TaskKey,
  userId: string,
): Promise<StoredDraft> {
  const owners = [sharedOwner, userId];
  const isPresent = sql`present_at > batonflow.now_v2() - ${presenceMs}::int * interval '1 ms'`;
  const rows = await db.query<{
    owner: string;
    version: number;
    fields: string | null;
    replaced: string | null;
    present: boolean;
  }>(sql`
    select user_id as owner, version, case when user_id = any(${owners}::text[]) then fields end as fields,
           case when user_id = ${userId} then replaced end as replaced, ${isPresent} as present
      from batonflow.task_drafts
     where tenant = ${tenant} and task_id = ${taskId} and (user_id = any(${owners}::text[]) or ${isPresent})
     order by user_id`);
  const decrypt = <Item>(encrypted: string | null | undefined): Item[] =>
    encrypted ? decode(db.vault.decrypt<Encoded>(encrypted)) : [];
  const partOf = (owner: string): DraftPart => {
    const { version = 0, fields } = rows.find((row) => row.owner === owner) ?? {};
    return { owner, version, fields: decrypt<StoredField>(fields).map(upgraded) };
  };
  return {
    shared: partOf(sharedOwner),
    own: partOf(userId),
    replaced: decrypt(rows.find((row) => row.owner === userId)?.replaced),
    present: rows.filter((row) => row.present).map((row) => row.owner),
  };
}

/** Throws if the part has grown too large, so call it before any write. */
export function encryptPart(db: Queryable, { fields }: DraftPart): string {
  // Row ids and authors do not count against the limit on what people write.
  encode(
    fields.map(({ path, value, userId, at }) => ({ path, value: withoutRowIds(value), userId, at })),
    'The draft',
  );
  const encoded = encodeOwn(fields);
  requireRoomForPlaces(encoded.length);
  return db.vault.encrypt(encoded);
}

/** `tx` holds the task. */
export async function writePart(
  tx: Queryable,
  { tenant, taskId }: TaskKey,
  { owner, version }: DraftPart,
  encrypted: string,
): Promise<void> {
  await tx.query(sql`
    insert into batonflow.task_drafts (tenant, task_id, user_id, version, fields)
    values (${tenant}, ${taskId}, ${owner}, ${version}, ${encrypted})
    on conflict (tenant, task_id, user_id) do update set version = excluded.version, fields = excluded.fields`);
}

/** Saves each overwritten value for its author, replacing an earlier one at the same place. `tx` holds the task. */
export async function saveOverwritten(
  tx: Queryable,
  task: TaskKey & { now: number },
  overwritten: readonly OverwrittenValue[],
  by: string,
): Promise<void> {
  for (const [userId, lost] of groupBy(overwritten, (value) => value.userId)) {
    const places = new Set(lost.map(({ place }) => keyOfPlace(place)));
    const { replaced } = await readDraft(tx, task, userId);
    await writeReplaced(tx, task, userId, [
      ...replaced.filter(({ place }) => !places.has(keyOfPlace(place))),
      ...lost.map(({ place, value }) => ({ id: randomRowId(), place, value, by, at: task.now })),
    ]);
  }
}

/** Keeps the newest that fit, since a colleague's save must not fail because of them. `tx` holds the task. */
export async function writeReplaced(
  tx: Queryable,
  { tenant, taskId }: TaskKey,
  userId: string,
  replaced: readonly StoredReplaced[],
): Promise<void> {
  const encrypt = (newest: readonly StoredReplaced[]): string | null => {
    try {
      return newest.length === 0 ? null : tx.vault.encrypt(encode(newest, 'The draft'));
    } catch (error) {
      if (!hasCode(error, 'payload_too_large')) throw error;
      tx.fallbacks.count('replaced_values_dropped');
      return encrypt(newest.slice(Math.ceil(newest.length / 4)));
    }
  };
  await tx.query(sql`
    insert into batonflow.task_drafts (tenant, task_id, user_id, replaced)
    values (${tenant}, ${taskId}, ${userId}, ${encrypt(replaced.slice(-maxReplaced))})
    on conflict (tenant, task_id, user_id) do update set replaced = excluded.replaced`);
}

export async function writePresence(
  tx: Queryable,
  { tenant, taskId }: TaskKey,
  userId: string,
): Promise<void> {
  await tx.query(sql`
    insert into batonflow.task_drafts (tenant, task_id, user_id, present_at)
    values (${tenant}, ${taskId}, ${userId}, batonflow.now_v2())
    on conflict (tenant, task_id, user_id) do update set present_at = excluded.present_at`);
}

const maxSwept = 500;

/** Deletes the drafts of closed tasks, after a delay if they may hold something unsent. Returns true if more may be left. */
export async function sweepDrafts({ database }: { database: Database }): Promise<boolean> {
  const stale = await database.search<TaskKey & { userId: string }>(sql`
    select d.tenant, d.task_id as "taskId", d.user_id as "userId"
      from batonflow.task_drafts d
      join batonflow.workflow_tasks t on t.tenant = d.tenant and t.task_id = d.task_id
     where not ${isOpenTask}
       and (d.user_id = t.completed_by or (d.fields is null and d.replaced is null) or ${isLongClosed})
     limit ${maxSwept}`);
  let deleted = 0;
  for (const [tenant, tasks] of groupBy(stale, (task) => task.tenant)) {
    const rows = await database.query(sql`
      with free as materialized (
        select task_id, user_id from batonflow.task_drafts
         where tenant = ${tenant} and (task_id, user_id) in (
                 select * from unnest(${tasks.map(({ taskId }) => taskId)}::uuid[],
                                      ${tasks.map(({ userId }) => userId)}::text[]))
           for update skip locked)
      delete from batonflow.task_drafts d using free
       where d.tenant = ${tenant} and d.task_id = free.task_id and d.user_id = free.user_id
      returning 1`);
    deleted += rows.length;
  }
  return stale.length === maxSwept && deleted > 0;
}
