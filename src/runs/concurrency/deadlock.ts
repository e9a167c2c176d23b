import { groupBy } from '../../core/collections.ts';
import { toErrorRecord } from '../../core/error-record.ts';
import { BatonflowError } from '../../core/errors.ts';
import { encodeOwn } from '../../database/codec.ts';
import { type Queryable, sql } from '../../database/sql.ts';
import { childEventName, childSubject } from '../../workflow/children.ts';
import type { EarlyEnding } from '../../workflow/history.ts';
import { keyOf, type RunKey, type StoredWait } from '../run.ts';
import { readRuns } from '../storage/runs-table.ts';
import { updateUnlocked } from '../storage/update-unlocked.ts';
import { holdsPlace, inPool, isQueued, type Pool, queuedColumn } from './place.ts';

// A line stands still for ever if each place is held by a run that awaits, through its children, a run in that line.

const maxHolders = 1000;
const maxRunsRead = 10_000;

interface Family extends RunKey {
  workflowId: string;
  queued: boolean;
  waits: StoredWait[] | null;
}

/** A run that a holder of a place cannot end without. */
interface Awaited extends RunKey {
  holder: RunKey;
}

const columns = sql`r.workflow_id as "workflowId", ${queuedColumn} as queued, r.waiting_for::json as waits`;

/** Refuses the queued runs that the newest of such holders awaits, so that it can end. False if there is no deadlock. */
export async function refuseDeadlocked(tx: Queryable, pool: Pool, limit: number): Promise<boolean> {
  if (limit > maxHolders) return false;
  const holders = await tx.query<Family>(sql`
    select r.tenant, r.run_id as "runId", ${columns} from batonflow.runs r
     where ${inPool(pool)} and ${holdsPlace} and not r.closing and strpos(r.waiting_for, ${`"${childSubject.kind}:`}) > 0
     order by r.created_at desc, r.run_id desc
     limit ${maxHolders}`);
  if (holders.length < limit) return false;
  const blocked = groupBy(await findQueuedBelow(tx, pool, holders), ({ holder }) => keyOf(holder));
  const newest = holders.find((holder) => blocked.has(keyOf(holder)));
  if (!newest || blocked.size < limit) return false;
  const refused = sql`place = 'refused', revision = r.revision + 1, ready_at = batonflow.now()`;
  await updateUnlocked(tx, blocked.get(keyOf(newest)) as Awaited[], isQueued, refused);
  return true;
}

async function findQueuedBelow(db: Queryable, { workflowId }: Pool, holders: Family[]): Promise<Awaited[]> {
  const queued: Awaited[] = [];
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
        if (run?.queued && run.workflowId === workflowId) queued.push(awaited);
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
