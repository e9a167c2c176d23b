import { groupBy } from '../../core/collections.ts';
import { toErrorRecord } from '../../core/error-record.ts';
import { BatonflowError } from '../../core/errors.ts';
import { encodeOwn } from '../../database/codec.ts';
import { type Queryable, sql } from '../../database/sql.ts';
import { childEventName, childSubject } from '../../workflow/children.ts';
import type { EarlyEnding } from '../../workflow/history.ts';
import type { Catalog } from '../catalog.ts';
import { keyOf, type RunKey, type StoredWait } from '../run.ts';
import { readRuns } from '../storage/runs-table.ts';
import { updateUnlocked } from '../storage/update-unlocked.ts';
import { readHostLimits, readTenantLimit } from './limits.ts';
import { holdsPlace, inPool, isQueued, type Line, type Pool, queuedColumn } from './place.ts';

// A line stands still for ever if each place is held by a run that awaits, through its children, a run in that line.
// The way there may lead through another workflow's line, if that in turn cannot move before this one.

const maxHolders = 1000;
const maxRunsRead = 10_000;
const maxOtherLines = 10;

interface Family extends RunKey {
  workflowId: string;
  queued: boolean;
  waits: StoredWait[] | null;
}

/** A run that a holder of a place cannot end without. */
interface Awaited extends RunKey {
  holder: RunKey;
}

interface Search {
  db: Queryable;
  catalog: Catalog;
  /** Whose line is in question. */
  workflowId: string;
  /** For each other line that has been looked at, what it waits for in that one. */
  otherLines: Map<string, RunKey[]>;
}

const columns = sql`r.workflow_id as "workflowId", ${queuedColumn} as queued, r.waiting_for::json as waits`;

/** Refuses the queued runs that the newest of such holders awaits, so that it can end. False if there is no deadlock. */
export async function refuseDeadlocked(
  tx: Queryable,
  catalog: Catalog,
  pool: Pool,
  limit: number,
): Promise<boolean> {
  const search = { db: tx, catalog, workflowId: pool.workflowId, otherLines: new Map() };
  const refused = sql`place = 'refused', revision = r.revision + 1, ready_at = batonflow.now_v2()`;
  const awaited = await findAwaited(search, pool, limit);
  for (const own of groupBy(awaited, ({ tenant }) => tenant).values())
    await updateUnlocked(tx, own, isQueued, refused);
  return awaited.length > 0;
}

/** If no place in the pool can come free before the line in question moves, the runs there that the newest holder awaits. */
async function findAwaited(search: Search, pool: Pool, limit: number): Promise<RunKey[]> {
  if (limit > maxHolders) return [];
  const holders = await search.db.query<Family>(sql`
    select r.tenant, r.run_id as "runId", ${columns} from batonflow.runs r
     where ${inPool(pool)} and ${holdsPlace} and not r.closing and strpos(r.waiting_for, ${`"${childSubject.kind}:`}) > 0
     order by r.created_at desc, r.run_id desc
     limit ${maxHolders}`);
  if (holders.length < limit) return [];
  const awaited: Awaited[] = [];
  for (const run of await findQueuedBelow(search.db, holders)) {
    // One is enough to show that another line is stuck. If it still is without that one, the next search finds more.
    const [inLine] = run.workflowId === search.workflowId ? [run] : await findAwaitedByLine(search, run);
    if (inLine) awaited.push({ ...inLine, holder: run.holder });
  }
  const blocked = groupBy(awaited, ({ holder }) => keyOf(holder));
  const newest = holders.find((holder) => blocked.has(keyOf(holder)));
  return newest && blocked.size >= limit ? (blocked.get(keyOf(newest)) as Awaited[]) : [];
}

async function findAwaitedByLine(search: Search, { tenant, workflowId }: Line): Promise<RunKey[]> {
  const { db, catalog, otherLines } = search;
  const key = `${workflowId} ${tenant}`;
  if (otherLines.has(key) || otherLines.size === maxOtherLines) return otherLines.get(key) ?? [];
  // A circle that stays among the other lines is found from there.
  otherLines.set(key, []);
  const line = { tenant, workflowId };
  const host = await readHostLimits(db, catalog, workflowId);
  let awaited = await findAwaited(search, { workflowId }, host.shared);
  if (awaited.length === 0) awaited = await findAwaited(search, line, await readTenantLimit(db, line, host));
  otherLines.set(key, awaited);
  return awaited;
}

async function findQueuedBelow(db: Queryable, holders: Family[]): Promise<(Awaited & Line)[]> {
  const queued: (Awaited & Line)[] = [];
  let level = holders.flatMap((holder) => awaitedBy(holder, holder));
  for (let read = level.length; level.length > 0 && read <= maxRunsRead; read += level.length) {
    const children: Awaited[] = [];
    // A statement that is given a list of runs must stay within a shard.
    for (const own of groupBy(level, ({ tenant }) => (db.sharded ? tenant : '')).values()) {
      const open = await readRuns<Family>(
        db,
        own,
        columns,
        sql`and (r.ended_at is null and not r.closing) is true`,
      );
      for (const awaited of own) {
        const run = open.get(keyOf(awaited));
        if (run?.queued) queued.push({ ...awaited, workflowId: run.workflowId });
        else if (run) children.push(...awaitedBy(run, awaited.holder));
      }
    }
    level = children;
  }
  return queued;
}

/** A wait in a race, or with a timeout, can end without its child. */
function awaitedBy({ tenant, waits }: Family, holder: RunKey): Awaited[] {
  return (waits ?? []).flatMap(({ names, racing, lost, until }) => {
    const runId = names[0]?.split(':')[1] ?? '';
    const isForChild = names.length === 1 && names[0] === childEventName(runId, 'Ended');
    return isForChild && !racing && !lost && until === undefined ? { tenant, runId, holder } : [];
  });
}

export function deadlocked(workflowId: string): EarlyEnding {
  const message =
    `This run of "${workflowId}" could never begin: its parent awaits it, and every place under the workflow's ` +
    'concurrency is held by a run that awaits a queued one. Give the children a workflow of their own, or raise the limit.';
  const error = new BatonflowError('concurrency_deadlock', message);
  return { status: 'failed', error: encodeOwn(toErrorRecord(error)) };
}
