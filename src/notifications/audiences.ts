import { routeToShard } from '../database/same-tenant.ts';
import { type Queryable, raw, type Sql, sql } from '../database/sql.ts';
import { findingsOf } from '../tasks/listing/few.ts';

// A few notifications are best looked up by their audience, and the newest of many by a scan in order of time. Without
// statistics the planner always scans, so it is told which. Both ways lead to the same rows.

const fewNotifications = 1000;

/** Those who are named in one column of the notifications. */
export interface Audience {
  /** A condition on the notification `n`. */
  isNamed: Sql;
  /** A table that contains all of the tenant's that meet it, and maybe others. */
  candidates: Sql;
}

/** Whether an audience has few notifications is read once, and then remembered for a while. */
export async function audienceOf(
  db: Queryable,
  tenant: string,
  column: 'users' | 'roles',
  names: readonly string[],
): Promise<Audience> {
  // The subquery hides the names from the planner, and the offset keeps outer conditions from suggesting another index.
  const named = sql`(select * from batonflow.task_notifications n
                      where n.${raw(column)} && (select ${names}::text[]) ${routeToShard(db, 'n', [{ tenant }])} offset 0)`;
  const [findings, key] = [findingsOf(db), JSON.stringify([tenant, column, names])];
  let areFew = findings.get(key);
  if (areFew === undefined) {
    // Materialized, or the planner would expect a scan of the whole table to end early. It is still read only that far.
    const [{ found = 0 } = {}] = await db.query<{ found: number }>(sql`
      with named as materialized (select from ${named} n)
      select count(*) as found from (select from named limit ${raw(`${fewNotifications}`)}) n`);
    areFew = found < fewNotifications;
    findings.set(key, areFew);
  }
  return {
    isNamed: sql`n.${raw(column)} && ${names}::text[]`,
    candidates: areFew ? named : sql`batonflow.task_notifications`,
  };
}
