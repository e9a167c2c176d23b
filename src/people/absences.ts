import type { Actor } from '../core/identity.ts';
import { sql } from '../database/sql.ts';
import type { Queryable } from '../database/types.ts';

/** A time out of the office. A person has one at most. */
export interface Absence<Time = Date> {
  userId: string;
  /** Who acts for them. */
  substitute: string;
  from: Time;
  until: Time;
  setBy: Actor;
}

/** The absences that are under way and that name `userId` as the substitute. */
export function readCovers(
  db: Queryable,
  tenant: string,
  userId: string,
): Promise<{ userId: string; roles: string[]; since: number; setBy: string | null }[]> {
  return db.query(sql`
    select user_id as "userId", to_json(roles) as roles, starts_at as since,
           coalesce(set_by::json ->> 'userId', set_by::json ->> 'onBehalfOf') as "setBy"
      from batonflow.absences
     where tenant = ${tenant} and substitute_id = ${userId}
       and starts_at <= batonflow.now() and ends_at > batonflow.now()
     order by user_id`);
}

/** Undefined unless it is under way or to come. */
export async function readAbsence(
  db: Queryable,
  tenant: string,
  userId: string,
): Promise<Absence | undefined> {
  const [row] = await db.query<Absence<number>>(sql`
    select user_id as "userId", substitute_id as substitute, starts_at as "from", ends_at as until, set_by::json as "setBy"
      from batonflow.absences
     where tenant = ${tenant} and user_id = ${userId} and ends_at > batonflow.now()`);
  return row && { ...row, from: new Date(row.from), until: new Date(row.until) };
}

export async function writeAbsence(
  tx: Queryable,
  tenant: string,
  { userId, substitute, from, until, setBy }: Absence,
  roles: readonly string[],
): Promise<void> {
  await tx.query(sql`
    insert into batonflow.absences (tenant, user_id, substitute_id, starts_at, ends_at, roles, set_by, set_at)
    values (${tenant}, ${userId}, ${substitute}, ${from.toISOString()}, ${until.toISOString()}, ${roles}::text[],
            ${JSON.stringify(setBy)}, batonflow.now())
    on conflict (tenant, user_id) do update
      set substitute_id = excluded.substitute_id, starts_at = excluded.starts_at, ends_at = excluded.ends_at,
          roles = excluded.roles, set_by = excluded.set_by, set_at = excluded.set_at`);
}

export async function deleteAbsence(tx: Queryable, tenant: string, userId: string): Promise<void> {
  await tx.query(sql`delete from batonflow.absences where tenant = ${tenant} and user_id = ${userId}`);
}
