import { randomUUID } from 'node:crypto';
import { groupBy } from '../core/collections.ts';
import type { Actor } from '../core/identity.ts';
import { type Queryable, rowsOf, type Sql, sql } from '../database/sql.ts';

/** A time out of the office. A person's absences do not overlap. */
export interface Absence<Time = Date> {
  absenceId: string;
  userId: string;
  /** Who acts for them. */
  substitute: string;
  from: Time;
  until: Time;
  setBy: Actor;
}

/** Someone who is away, and whom the caller covers for. */
export interface Cover {
  userId: string;
  roles: readonly string[];
  since: number;
  /** The person who named the substitute, if it was one. */
  setBy: string | null;
}

export type StoredCover = Omit<Cover, 'roles'>;

export interface PersonKey {
  tenant: string;
  userId: string;
}

const isInProgress = sql`a.starts_at <= batonflow.now_v2() and a.ends_at > batonflow.now_v2()`;

/** Whether `readCovers` would find any for the person `k`. Few have any, so most are spared that statement. */
export function isCovering(db: Queryable, batch: readonly { tenant: string }[]): Sql {
  return sql`exists (select from batonflow.absences a
                      where a.tenant = k.tenant and a.substitute_id = k.user_id and ${isInProgress}
                            ${db.onShard('a', batch)} offset 0)`;
}

/** For each person, the absences that are in progress and that name them as the substitute. */
export async function readCovers(db: Queryable, people: readonly PersonKey[]): Promise<StoredCover[][]> {
  const rows = await db.query<StoredCover & { place: number }>(sql`
    select p.place, a.user_id as "userId", a.starts_at as since,
           coalesce(a.set_by::json ->> 'userId', a.set_by::json ->> 'onBehalfOf') as "setBy"
      from batonflow.absences a, ${rowsOf('p', [...people.entries()], {
        place: ['int', ([place]) => place],
        tenant: ['text', ([, { tenant }]) => tenant],
        user_id: ['text', ([, { userId }]) => userId],
      })}
     where a.tenant = p.tenant and a.substitute_id = p.user_id ${db.onShard('a', people)}
       and ${isInProgress}
     order by a.user_id`);
  const byPlace = groupBy(rows, ({ place }) => place);
  return people.map((_, index) => (byPlace.get(index) ?? []).map(({ place, ...cover }) => cover));
}

/** These people's absences that are in progress or in the future, the earliest first. */
export async function readAbsences(
  db: Queryable,
  tenant: string,
  userIds: readonly string[],
): Promise<Absence[]> {
  const rows = await db.query<Absence<number>>(sql`
    select absence_id as "absenceId", user_id as "userId", substitute_id as substitute, starts_at as "from",
           ends_at as until, set_by::json as "setBy"
      from batonflow.absences
     where tenant = ${tenant} and user_id = any(${userIds}::text[]) and ends_at > batonflow.now_v2()
     order by starts_at, user_id`);
  return rows.map((row) => ({ ...row, from: new Date(row.from), until: new Date(row.until) }));
}

/** Replaces a person's absences with what `change` makes of them, and has their tasks reviewed when each begins and ends. */
export async function changeAbsences(
  tx: Queryable,
  { tenant, userId }: PersonKey,
  change: (current: Absence[]) => Absence[],
): Promise<void> {
  const lock = JSON.stringify(['batonflow.absences', tenant, userId]);
  await tx.query(sql`select pg_advisory_xact_lock(hashtextextended(${lock}, 0))`);
  const absences = change(await readAbsences(tx, tenant, [userId]));
  const ofPerson = sql`tenant = ${tenant} and user_id = ${userId}`;
  const keptIds = absences.map(({ absenceId }) => absenceId);
  await tx.query(
    sql`delete from batonflow.absences where ${ofPerson} and absence_id <> all(${keptIds}::uuid[])`,
  );
  await tx.query(
    sql`delete from batonflow.absence_changes where ${ofPerson} and due_at > batonflow.now_v2()`,
  );
  await tx.query(sql`
    insert into batonflow.absences (tenant, user_id, absence_id, substitute_id, starts_at, ends_at, set_by, set_at)
    select ${tenant}, ${userId}, a.id, a.substitute_id, a.starts_at, a.ends_at, a.set_by, batonflow.now_v2()
      from ${rowsOf('a', absences, {
        id: ['uuid', ({ absenceId }) => absenceId],
        substitute_id: ['text', ({ substitute }) => substitute],
        starts_at: ['timestamptz', ({ from }) => from.getTime()],
        ends_at: ['timestamptz', ({ until }) => until.getTime()],
        set_by: ['text', ({ setBy }) => JSON.stringify(setBy)],
      })}
        on conflict (tenant, user_id, absence_id) do nothing`);
  const moments = [0, ...absences.flatMap(({ from, until }) => [from.getTime(), until.getTime()])];
  await tx.query(sql`
    insert into batonflow.absence_changes (tenant, user_id, change_id, due_at)
    select ${tenant}, ${userId}, m.id, greatest(m.at, batonflow.now_v2())
      from ${rowsOf('m', moments, { id: ['uuid', () => randomUUID()], at: ['timestamptz', (at) => at] })}`);
}
