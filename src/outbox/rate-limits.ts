import { isDeepStrictEqual } from 'node:util';
import { groupBy } from '../core/collections.ts';
import type { Database } from '../database/database.ts';
import { routeToShard, sameTenant } from '../database/same-tenant.ts';
import { rowsOf, type Sql, sql } from '../database/sql.ts';
import type { Destination } from './entry.ts';
import { takerIn } from './permits.ts';

// What any process can tell of the rate limits, also one that lacks their operations.

/** Stores this worker's limits, and removes those that its targets no longer have. */
export async function declareRateLimits(
  database: Database,
  destinations: ReadonlyMap<string, Destination>,
): Promise<void> {
  const rows = await database.query<{ target: string; limit: unknown }>(sql`
    select target, json_build_array(operations, max_attempts, per_ms, per_tenant) as limit from batonflow.rate_limits`);
  const stored = new Map(rows.map(({ target, limit }) => [target, limit]));
  for (const [target, { rateLimit: rate }] of destinations) {
    if (isDeepStrictEqual(stored.get(target), rate && [rate.ids, rate.limit, rate.perMs, rate.perTenant]))
      continue;
    await database.query(
      rate
        ? sql`insert into batonflow.rate_limits (target, operations, max_attempts, per_ms, per_tenant)
              values (${target}, ${rate.ids}::text[], ${rate.limit}::int, ${rate.perMs}::bigint, ${rate.perTenant}::boolean)
                  on conflict (target) do update
                 set operations = excluded.operations, max_attempts = excluded.max_attempts, per_ms = excluded.per_ms,
                     per_tenant = excluded.per_tenant`
        : sql`delete from batonflow.rate_limits where target = ${target}`,
    );
  }
}

/** Whether the permit `p` counts towards the limit `l`. */
const isCounted: Sql = sql`p.operation = any(l.operations)
  and p.begun_by > batonflow.now_v2() - l.per_ms * interval '1 ms'`;

/** Whose limit the permit `p` counts towards: its taker's, or 0 for a shared one. As in `Permits.read`. */
const holder: Sql = sql`case when l.per_tenant then coalesce(p.taker, ${takerIn(sql`nullif(p.tenant, '')`)}) else 0 end`;

/** The limits that have no permit left, and the earliest that each will. */
const spentLimits: Sql = sql`
  select target, holder, least(max(begun_by), batonflow.now_v2()) + per_ms * interval '1 ms' as permit_at
    from (select l.target, l.max_attempts, l.per_ms, ${holder} as holder, p.begun_by,
                 sum(p.attempts) over (partition by l.target, ${holder} order by p.begun_by desc) as taken_since
            from batonflow.rate_limits l join batonflow.rate_permits p on ${isCounted}) permits
   where taken_since >= max_attempts
   group by target, holder, per_ms`;

/** The outbox with one more column. `permit_at` is set if the entry waits for a rate limit, to the next permit's time. */
export const outboxWithPermits: Sql = sql`(
  select o.*,
         case when o.lease_token is null and not o.withdrawn and o.available_at <= batonflow.now_v2()
              then spent.permit_at end as permit_at
    from batonflow.outbox o
    left join batonflow.rate_limits l on l.target = o.target
    left join (${spentLimits}) spent
      on spent.target = o.target and spent.holder = case when l.per_tenant then ${takerIn(sql`o.tenant`)} else 0 end)`;

const maxSwept = 5000;

/** Deletes permits that count neither for their own worker nor towards today's limit. True if more may be left. */
export async function sweepPermits(database: Database): Promise<boolean> {
  const expired = await database.search<{ tenant: string; id: string }>(sql`
    select p.tenant, p.permit_id as id from batonflow.rate_permits p
     where p.expires_at <= batonflow.now_v2() and not exists (select from batonflow.rate_limits l where ${isCounted})
     limit ${maxSwept}`);
  for (const batch of groupBy(expired, (permit) => database.batchKey(permit)).values()) {
    await database.query(sql`
      with free as materialized (
        select p.tenant, p.permit_id from batonflow.rate_permits p, ${rowsOf('k', batch, {
          tenant: ['text', (permit) => permit.tenant],
          permit_id: ['uuid', (permit) => permit.id],
        })}
         where ${sameTenant('p', 'k')} and p.permit_id = k.permit_id and p.expires_at <= batonflow.now_v2()
               ${routeToShard(database, 'p', batch)}
           for update of p skip locked)
      delete from batonflow.rate_permits p using free
       where ${sameTenant('p', 'free')} and p.permit_id = free.permit_id ${routeToShard(database, 'p', batch)}`);
  }
  return expired.length === maxSwept;
}
