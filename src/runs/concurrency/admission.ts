import { groupBy, interleaveByTenant } from '../../core/collections.ts';
import { readClock } from '../../database/clock.ts';
import { type Queryable, sql } from '../../database/sql.ts';
import type { Catalog } from '../catalog.ts';
import type { RunKey } from '../run.ts';
import { refuseDeadlocked } from './deadlock.ts';
import { type HostLimits, readTenantLimit } from './limits.ts';
import { holdsPlace, inPool, isQueued, type Line, lineOrder, type Pool } from './place.ts';

const maxAdmitted = 100;

/** A queued run `r` that is not about to end. */
const canBegin = sql`(${isQueued} and (not r.closing or r.amending) and (r.deadline_at <= batonflow.now_v2()) is not true)`;

export interface Admission {
  /** Has a tenant unless the host's limit is shared. */
  pool: Pool;
  host: HostLimits;
  /** The tenant whose turn has just ended. The next one gets the place. */
  lastTenant: string;
  /** The tenants whose lines have grown. */
  joined: ReadonlySet<string>;
}

export interface Admitted {
  /** Whether any run now has something for an executor to do. */
  hasMoved: boolean;
  /** The lines that need another look, since the batch was full or a run was locked. */
  unfinished: Line[];
  /** Who has had the last turn. */
  lastTenant?: string;
}

/** Gives the free places to the runs that are next. `tx` holds the workflow's lock, so no one else adds to the counts. */
export async function admit(
  tx: Queryable,
  catalog: Catalog,
  { pool, host, lastTenant, joined }: Admission,
): Promise<Admitted> {
  const { workflowId } = pool;
  const room = await roomIn(tx, pool, host.shared);
  if (room === 0)
    return {
      hasMoved: joined.size > 0 && (await refuseDeadlocked(tx, catalog, pool, host.shared)),
      unfinished: [],
    };

  const heads: RunKey[][] = [];
  let hasMoved = false;
  for await (const tenant of pool.tenant === undefined ? inTurn(tx, workflowId, lastTenant) : [pool.tenant]) {
    const line = { tenant, workflowId };
    const limit = await readTenantLimit(tx, line, host);
    const ownRoom = Math.min(room, await roomIn(tx, line, limit));
    const first = ownRoom > 0 ? await readFirst(tx, line, ownRoom) : [];
    if (ownRoom === 0 && joined.has(tenant) && (await refuseDeadlocked(tx, catalog, line, limit)))
      hasMoved = true;
    if (first.length > 0 && heads.push(first) === room) break;
  }

  const next = interleaveByTenant(heads.flat(), lastTenant).slice(0, room);
  const now = next.length > 0 ? await readClock(tx) : 0;
  // A microsecond apart, so that the executor finds them in this order.
  const timed = next.map((run, index) => ({ readyAt: withMicroseconds(now, index), ...run }));
  const unfinished: Line[] = [];
  for (const [tenant, runs] of groupBy(timed, (run) => run.tenant)) {
    const given = await givePlaces(tx, tenant, runs);
    hasMoved ||= given > 0;
    if (given < runs.length || next.length === maxAdmitted) unfinished.push({ tenant, workflowId });
  }
  return { hasMoved, unfinished, lastTenant: next.at(-1)?.tenant };
}

/** How many runs may be admitted now. */
async function roomIn(db: Queryable, pool: Pool, limit: number): Promise<number> {
  if (!Number.isFinite(limit)) return maxAdmitted;
  const [row] = await db.query<{ held: number }>(sql`
    select count(*)::int as held from batonflow.runs r where ${inPool(pool)} and ${holdsPlace}`);
  return Math.max(0, Math.min(maxAdmitted, limit - (row?.held ?? 0)));
}

/** The tenants that have a line, beginning after `last` and going round once. It skips from one to the next in the index. */
async function* inTurn(db: Queryable, workflowId: string, last: string): AsyncGenerator<string> {
  for (const [first, bound] of [
    [last, sql`true`],
    ['', sql`r.tenant <= ${last}`],
  ] as const) {
    for (let after: string = first; ; ) {
      const [line] = await db.query<Pick<Line, 'tenant'>>(sql`
        select r.tenant from batonflow.runs r
         where r.workflow_id = ${workflowId} and ${isQueued} and r.tenant > ${after} and ${bound}
         order by r.tenant, ${lineOrder}
         limit 1`);
      if (!line) break;
      after = line.tenant;
      yield after;
    }
  }
}

function readFirst(db: Queryable, line: Line, count: number): Promise<RunKey[]> {
  return db.query<RunKey>(sql`
    select r.tenant, r.run_id as "runId" from batonflow.runs r
     where ${inPool(line)} and ${canBegin}
     order by ${lineOrder}
     limit ${count}`);
}

/** A locked run is left out, and its place is kept for it. Returns how many got theirs. */
async function givePlaces(
  tx: Queryable,
  tenant: string,
  runs: readonly { runId: string; readyAt: string }[],
): Promise<number> {
  const [runIds, times] = [runs.map(({ runId }) => runId), runs.map(({ readyAt }) => readyAt)];
  const given = await tx.query(sql`
    with free as materialized (
      select r.run_id from batonflow.runs r
       where r.tenant = ${tenant} and r.run_id = any(${runIds}::uuid[]) and ${canBegin} is true
         for update skip locked)
    update batonflow.runs r set place = 'held', revision = r.revision + 1, ready_at = n.ready_at
      from free join unnest(${runIds}::uuid[], ${times}::timestamptz[]) as n(run_id, ready_at) using (run_id)
     where r.tenant = ${tenant} and r.run_id = free.run_id
    returning r.run_id`);
  return given.length;
}

function withMicroseconds(epochMs: number, microseconds: number): string {
  return new Date(epochMs).toISOString().replace('Z', `${String(microseconds).padStart(3, '0')}Z`);
}
