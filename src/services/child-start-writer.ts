import { toErrorRecord } from '../core/error-record.ts';
import { BatonflowError } from '../core/errors.ts';
import { faultPoint } from '../core/fault-points.ts';
import { Batcher, busy } from '../database/batching/batcher.ts';
import { encodeOwn } from '../database/codec.ts';
import type { Database } from '../database/database.ts';
import { isOutage, wasContended } from '../database/failures.ts';
import type { Queryable, Transaction } from '../database/sql.ts';
import type { Lease } from '../outbox/entry.ts';
import { deleteLeased, findHeld } from '../outbox/leases.ts';
import { type EnqueueDependencies, enqueueEntries, type NewEntry } from '../outbox/write-entries.ts';
import { childEntry } from '../runs/children.ts';
import type { Executor } from '../runs/executor/executor.ts';
import type { NewRun } from '../runs/run.ts';
import { type ChildStart, wantedStarts } from '../runs/storage/child-links.ts';

export interface StartWriterDependencies extends EnqueueDependencies {
  database: Database;
  executor: Executor;
}

/** A child's start that the fast path has not taken. */
export interface UnappliedStart extends ChildStart {
  parentRunId: string;
  lease: Lease;
  /** The run, or why there will be none. */
  run: NewRun | BatonflowError;
  /** Called whenever it has to wait for a lock. */
  onLocked(): void;
}

/** Each start takes a statement or two, and its parent cannot end meanwhile. So each counts as a fiftieth of a batch. */
const minBytes = 80 * 1024;

/** Records children or reports their refusal, and removes the entries of their starts in the same commit. */
export function createChildStartWriter(deps: StartWriterDependencies): Batcher<UnappliedStart, void> {
  const { database } = deps;
  return new Batcher<UnappliedStart, void>({
    contention: database.contention,
    keyOf: ({ tenant }) => tenant,
    // An insert waits for any open transaction that has used its key.
    subjectOf: ({ parentRunId, run }) =>
      run instanceof BatonflowError || run.key === undefined ? parentRunId : `${run.workflowId} ${run.key}`,
    bytesOf({ run }) {
      if (run instanceof BatonflowError) return minBytes;
      // A restart locks the child that it goes on from, and no transaction may lock two.
      return run.keep ? Number.POSITIVE_INFINITY : Math.max(minBytes, run.input.length);
    },
    flush: (starts) =>
      database
        .forTenant((starts[0] as UnappliedStart).tenant)
        .batchTransaction((tx) => write(deps, tx, starts), 'brief')
        .catch((error) => {
          if (starts.length === 1 && wasContended(error)) starts[0]?.onLocked();
          throw error;
        }),
  });
}

async function write(
  deps: StartWriterDependencies,
  tx: Transaction,
  starts: UnappliedStart[],
): Promise<(undefined | typeof busy)[]> {
  const { database, executor, wakeups } = deps;
  const locked = await findWanted(tx, starts, 'lock');
  await faultPoint(database, 'child.afterStartCheck');
  const others = starts.filter(({ runId }) => !locked.has(runId));
  const heldElsewhere = await findWanted(tx, others, 'read');
  const leases = starts.flatMap(({ runId, lease }) => (heldElsewhere.has(runId) ? [] : lease));
  const removed = new Set(await deleteLeased(tx, wakeups, leases, 'skip'));
  const left = starts.flatMap(({ lease }) => (removed.has(lease) ? [] : lease));
  const waiting = new Set(left.length > 0 ? await findHeld(tx, left) : []);
  const refusals: NewEntry[] = [];
  await database.lend(tx, async (lent) => {
    for (const { tenant, runId, parentRunId, run, lease } of starts) {
      if (!locked.has(runId) || !removed.has(lease)) continue;
      const outcome = run instanceof BatonflowError ? run : await executor.submit(run, lent).catch(asRefusal);
      if (!(outcome instanceof BatonflowError)) continue;
      const ending = { status: 'failed', error: encodeOwn(toErrorRecord(outcome)) } as const;
      refusals.push(childEntry(tenant, 'report', { runId, parentRunId, ending }));
    }
  });
  if (refusals.length > 0) await enqueueEntries(tx, deps, refusals);
  for (const { lease, onLocked } of starts) if (waiting.has(lease)) onLocked();
  return starts.map(({ lease }) => (waiting.has(lease) ? busy : undefined));
}

async function findWanted(db: Queryable, starts: ChildStart[], how: 'lock' | 'read'): Promise<Set<string>> {
  const rows = starts.length > 0 ? await db.query<{ run_id: string }>(wantedStarts(db, starts, how)) : [];
  return new Set(rows.map((row) => row.run_id));
}

/** Throws what another attempt may not meet. */
export function asRefusal(error: unknown): BatonflowError {
  if (!(error instanceof BatonflowError) || isOutage(error)) throw error;
  return error;
}
