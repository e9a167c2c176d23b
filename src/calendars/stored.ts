import type { Actor } from '../core/identity.ts';
import { sql } from '../database/sql.ts';
import type { Queryable } from '../database/types.ts';
import type { Calendar } from './calendar.ts';

export async function readCalendar(db: Queryable, tenant: string): Promise<Calendar | undefined> {
  const [row] = await db.query<{ calendar: Calendar }>(
    sql`select calendar::json from batonflow.business_calendars where tenant = ${tenant}`,
  );
  return row?.calendar;
}

export async function writeCalendar(
  db: Queryable,
  tenant: string,
  calendar: Calendar,
  actor: Actor,
): Promise<void> {
  await db.query(sql`
    insert into batonflow.business_calendars (tenant, calendar, set_by, set_at)
    values (${tenant}, ${JSON.stringify(calendar)}, ${JSON.stringify(actor)}, batonflow.now())
        on conflict (tenant) do update
       set calendar = excluded.calendar, set_by = excluded.set_by, set_at = excluded.set_at`);
}

export async function deleteCalendar(db: Queryable, tenant: string): Promise<void> {
  await db.query(sql`delete from batonflow.business_calendars where tenant = ${tenant}`);
}
