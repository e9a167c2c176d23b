import { type Sql, sql } from '../database/sql.ts';
import type { Queryable } from '../database/types.ts';
import { type StoredSchedule, scheduleColumns } from './read.ts';

// Finding locks nothing, and claiming stays within one tenant, as a sharded database requires.

function lastRunIsOpen(tenant: Sql): Sql {
  return sql`exists (
    select from batonflow.runs r where r.tenant = ${tenant} and r.run_id = s.last_run_id and r.ended_at is null)`;
}

function isDueIn(tenant: Sql): Sql {
  return sql`(s.next_at <= batonflow.now() or (s.queued and not ${lastRunIsOpen(tenant)}))`;
}

/** Whether a worker has something to do for the schedule `s`. */
export const isDue: Sql = isDueIn(sql`s.tenant`);

/** Those that have waited longest come first. */
export async function findDueTenants(db: Queryable, limit: number): Promise<string[]> {
  const due = await db.query<{ tenant: string }>(sql`
    select s.tenant from batonflow.schedules s where ${isDue}
     group by s.tenant order by min(s.due_at) limit ${limit}`);
  return due.map(({ tenant }) => tenant);
}

/** Null when no time lies ahead. */
export async function msUntilNextTime(db: Queryable): Promise<number | null> {
  const [next] = await db.query<{ at: number; now: number }>(sql`
    select next_at as at, batonflow.now() from batonflow.schedules
     where next_at > batonflow.now() order by next_at limit 1`);
  return next ? next.at - next.now : null;
}

/** Locks due schedules, passing over those that someone else holds. */
export function claimDue(
  tx: Queryable,
  tenant: string,
  except: string[],
  limit: number,
): Promise<StoredSchedule[]> {
  return tx.query<StoredSchedule>(sql`
    select ${scheduleColumns} from batonflow.schedules s
     where s.tenant = ${tenant} and ${isDueIn(sql`${tenant}`)} and s.schedule_id <> all(${except}::text[])
     order by s.due_at limit ${limit}
       for update of s skip locked`);
}

/** The ids of the schedules whose last run has not ended. They are of one tenant. */
export async function readOverlapping(
  tx: Queryable,
  claimed: readonly StoredSchedule[],
): Promise<Set<string>> {
  const open = await tx.query<{ id: string }>(sql`
    select s.schedule_id as id from batonflow.schedules s
     where s.tenant = ${claimed[0]?.tenant} and s.schedule_id = any(${claimed.map(({ id }) => id)}::text[])
       and ${lastRunIsOpen(sql`s.tenant`)}`);
  return new Set(open.map(({ id }) => id));
}
