import { systemActor } from '../../core/identity.ts';
import type { Queryable } from '../../database/sql.ts';
import type { Execution } from '../../workflow/execution/execution.ts';
import { subjectOf } from '../../workflow/execution/mailbox.ts';
import type { SubjectEvent } from '../../workflow/history.ts';
import { hasEnded, type RunKey, suspectAfter } from '../run.ts';
import { readRun } from '../storage/runs-table.ts';
import { type StoredRun, storedRunColumns } from './claim.ts';
import { type DriveDependencies, drive } from './drive.ts';
import { catchUp, readTogether, runToLoad } from './load.ts';
import { RunPace, Superseded } from './pacing.ts';
import { newHold, sizeOf } from './run-cache.ts';
import type { Transition } from './transition.ts';
import { isEventLost } from './waits.ts';

export type PreviewDependencies = Pick<DriveDependencies, 'catalog' | 'recorders' | 'runCache' | 'pacer'>;

/**
 * Whether the run could still read this event after the commands and timers that it has yet to apply. It replays the
 * run in memory, which may take long. It needs no lock, and writes nothing. Undefined if this process cannot tell.
 */
export async function wouldRead(
  { catalog, recorders, runCache, pacer }: PreviewDependencies,
  db: Queryable,
  { tenant, runId }: RunKey,
  event: SubjectEvent,
): Promise<boolean | undefined> {
  const stored = await readRun<StoredRun>(db, { tenant, runId }, storedRunColumns());
  const hold = newHold({ tenant, runId });
  // It does not wait for memory, since those who have it may be waiting for the caller's transaction.
  if (
    stored.interruptions >= suspectAfter ||
    !runCache.tryReserve(hold, sizeOf(stored, stored.inputBytes ?? 0))
  )
    return undefined;
  try {
    const deps = {
      catalog,
      recorders,
      runCache,
      pacer,
      workerId: 'preview',
      verifyReplay: false,
      onStray(): void {},
    };
    const load = runToLoad(stored, hold, new RunPace(pacer, stored, false));
    // Parked signals stay, so no worker would ever bring the rest within a page.
    load.readsAllCommands = true;
    await readTogether(db, [load]);
    const input = await catchUp(deps, db, load);
    if (!input.run.workflow && !input.run.compensation.ending) return undefined;
    return await isReadAfter(await drive(deps, input), event);
  } catch (error) {
    if (error instanceof Superseded) return undefined;
    throw error;
  } finally {
    runCache.free(hold);
  }
}

async function isReadAfter(
  { progress, abandoned, continuation, run }: Transition,
  event: SubjectEvent,
): Promise<boolean | undefined> {
  if (continuation || progress.closing || hasEnded(progress.status)) return false;
  if (progress.waitingFor === undefined || progress.readyAt !== undefined) return undefined;
  if (abandoned.includes(subjectOf(event.name)) || isEventLost(run.execution as Execution, event.name))
    return false;
  // A bug that the event triggers stalls the run, which keeps the event.
  return !(await isSwallowed(run.execution as Execution, event, progress.at).catch(() => false));
}

async function isSwallowed(execution: Execution, event: SubjectEvent, at: number): Promise<boolean> {
  if (!execution.isStrict || !execution.promises.hasLosers) return false;
  const arrival = { actor: systemActor('executor'), recordedAt: at, seq: Number.MAX_SAFE_INTEGER };
  await execution.apply({ type: 'event_received', ...event, ...arrival }, at);
  const waits = execution.activeWaits().filter((wait) => wait.event.names.includes(event.name));
  for (const wait of waits) {
    await execution.apply({ type: 'event_taken', step: wait.event.step }, at);
    if (!execution.promises.swallowed) return false;
  }
  return waits.length > 0;
}
