import { groupBy } from '../../core/collections.ts';
import { faultPoint } from '../../core/fault-points.ts';
import { routeToShard, sameTenant } from '../../database/same-tenant.ts';
import { type Queryable, rowsOf, sql } from '../../database/sql.ts';
import { forwardEntry } from '../children.ts';
import { hasEnded, keyOf, type RunKey, type RunStatus, runKeyFields, runKeyRows } from '../run.ts';
import { type CommandBody, isOvertaking } from '../storage/commands.ts';
import { readRuns } from '../storage/runs-table.ts';
import type { Transition } from './transition.ts';

// A run may get commands while its transition is being computed. Dropping the transition would cost a replay, since the
// function has moved on. So it is kept if it could just as well have committed before those commands came.

interface LockedRow extends RunKey {
  status: RunStatus;
  revision: number;
  position: number;
  lastCommand: number;
}

/** The earliest of a run's new commands of one kind. */
interface Arrived extends RunKey {
  kind: CommandBody['kind'];
  recordedAt: number;
  /** Whether any of them is a withdrawal or an amendment. */
  overtakes: boolean;
}

export type RebaseOutcome = 'unchanged' | 'rebased' | 'locked' | 'void';

/** Locks the runs, and moves each transition that still holds onto its run's present revision. */
export async function rebase(tx: Queryable, transitions: readonly Transition[]): Promise<RebaseOutcome[]> {
  const runs = transitions.flatMap(({ run, start }) => (start ? [] : run));
  await faultPoint(tx, 'executor.beforeRebase');
  const rows = new Map((await lockRows(tx, runs)).map((row) => [keyOf(row), row]));
  const skipped = runs.filter((run) => !rows.has(keyOf(run)));
  const lockedByOthers = skipped.length > 0 ? await readRuns(tx, skipped, sql`r.status`) : new Map();
  const commanded = runs.filter((run) => (rows.get(keyOf(run))?.lastCommand ?? 0) > run.lastCommand);
  const arrived = groupBy(await readArrived(tx, commanded), keyOf);

  return transitions.map((transition) => {
    const { run, start, progress, entries } = transition;
    const row = rows.get(keyOf(run));
    if (start || row?.revision === transition.revision) return 'unchanged';
    if (!row) return lockedByOthers.has(keyOf(run)) ? 'locked' : 'void';
    if (!stillHolds(transition, row, arrived.get(keyOf(run)) ?? [])) return 'void';
    const forward = forwardEntry(run);
    const mayForward = progress.status === 'completed' || progress.status === 'failed';
    if (mayForward && !entries.some(({ entryId }) => entryId === forward.entryId)) entries.push(forward);
    transition.revision = row.revision;
    run.lastCommand = row.lastCommand;
    progress.readyAt = progress.at;
    return 'rebased';
  });
}

function stillHolds(
  {
    run,
    progress,
    applied,
    events,
    entries,
    effects,
    signalSeq,
    revision,
    firstPosition,
    nextRound,
  }: Transition,
  row: LockedRow,
  arrived: Arrived[],
): boolean {
  const hasMoved = row.position !== firstPosition || row.revision < revision;
  if (hasMoved || row.status === 'stalled' || hasEnded(row.status)) return false;
  // What has come while a round was ending belongs to that round.
  if (nextRound || arrived.some(({ overtakes }) => overtakes)) return false;
  const unstored = applied.filter((command) => command.unstored);
  // A signal on the fast path has taken the next number.
  if (signalSeq !== undefined && signalSeq <= row.lastCommand) return false;
  const hasTimedOut =
    events.some(({ type }) => type === 'timer_fired') ||
    (run.deadlineAt ?? Number.POSITIVE_INFINITY) <= progress.at;
  const beginsWork = !progress.closing && !hasEnded(progress.status) && entries.length + effects.length > 0;
  return arrived.every(({ kind, recordedAt }) => {
    if (hasTimedOut && recordedAt <= progress.at) return false;
    // A result takes the fast path only while nothing waits for a signal, so one that came first would have been
    // parked. A new wait would then have taken it at once, and might have won a race before the new work began.
    if (kind === 'signal' && unstored.length === 1) return !(beginsWork && run.execution?.awaitsEvents);
    // Calls that end together have no order, so one's result may pass another's.
    if (unstored.some(({ body }) => body.kind !== 'result' || kind !== 'result')) return false;
    if (kind === 'signal') return true;
    if (kind === 'cancel' && beginsWork) return false;
    if (kind === 'cancel' || kind === 'retry') return progress.status !== 'stalled';
    // A run that ends by itself has all its results and events in its history.
    return progress.status !== 'completed' && progress.status !== 'failed';
  });
}

async function lockRows(tx: Queryable, runs: readonly RunKey[]): Promise<LockedRow[]> {
  if (runs.length === 0) return [];
  return tx.query<LockedRow>(sql`
    select r.tenant, r.run_id as "runId", r.status, r.revision, r.position, r.last_command as "lastCommand"
      from batonflow.runs r, ${runKeyRows(runs)}
     where r.tenant = k.tenant and r.run_id = k.run_id ${tx.onShard('r', runs)}
       for update of r skip locked`);
}

async function readArrived(
  tx: Queryable,
  runs: readonly (RunKey & { lastCommand: number })[],
): Promise<Arrived[]> {
  if (runs.length === 0) return [];
  return tx.query<Arrived>(sql`
    select k.tenant, c.run_id as "runId", c.kind, min(c.recorded_at) as "recordedAt",
           bool_or(${isOvertaking}) as overtakes
      from batonflow.commands c, ${rowsOf('k', runs, { ...runKeyFields, seq: ['int', (run) => run.lastCommand] })}
     where ${sameTenant('c', 'k')} and c.run_id = k.run_id and c.seq > k.seq ${routeToShard(tx, 'c', runs)}
     group by k.tenant, c.run_id, c.kind`);
}
