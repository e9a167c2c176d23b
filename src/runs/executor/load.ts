import { chunkBySize } from '../../core/collections.ts';
import { sharedReads } from '../../database/batching/shared-reads.ts';
import type { Encoded } from '../../database/codec.ts';
import type { Vault } from '../../database/encryption/vault.ts';
import { isTransient } from '../../database/failures.ts';
import type { Queryable } from '../../database/sql.ts';
import type { Workflow } from '../../workflow/define-workflow.ts';
import { Execution } from '../../workflow/execution/execution.ts';
import type { HistoryPages } from '../../workflow/history.ts';
import { Retractions, replay } from '../../workflow/replay/replay.ts';
import type { Catalog } from '../catalog.ts';
import { lacksPlace } from '../concurrency/place.ts';
import { hasEnded, keyOf, type RunKey } from '../run.ts';
import {
  type Command,
  type CommandRange,
  type CommandRow,
  fromLatest,
  loadBodies,
  readCommands,
  toCommands,
} from '../storage/commands.ts';
import { type ChunkRow, type HistoryRange, pagesOfHistory, readHistories } from '../storage/history.ts';
import { readRuns } from '../storage/runs-table.ts';
import { maxBatchedBytes, type StoredRun, storedRunColumns } from './claim.ts';
import { CommandQueue } from './command-queue.ts';
import { type RunPace, Superseded } from './pacing.ts';
import { type Hold, type LoadedRun, newLoadedRun, type RunCache, sizeOf } from './run-cache.ts';

// Brings runs into memory. A batch reads together what is small, and each run then reads the rest and replays by itself.

export interface LoadDependencies {
  catalog: Catalog;
  runCache: RunCache;
  /** Whether each transition is checked against a fresh replay. */
  verifyReplay: boolean;
  /** Called when a function has moved outside its turn, so that its run is driven again and stalls. */
  onStray(run: RunKey): void;
}

export interface RunToLoad {
  stored: StoredRun;
  hold: Hold;
  pace: RunPace;
  /** From the cache, or else empty. */
  run: LoadedRun;
  /** What the batch has read for it. */
  history?: ChunkRow[];
  commands?: CommandRow[];
  /** Reads a document once for all its runs in the batch. */
  definitions?: Queryable;
  /** For a drive that gets no second page. */
  readsAllCommands?: boolean;
  /** Why its function must not be run. */
  fault?: unknown;
}

/** A run at the end of its stored history, and the first page of its commands. */
export interface DriveInput {
  db: Queryable;
  run: LoadedRun;
  pace: RunPace;
  commands: readonly Command[];
  now: number;
  /** Why its function cannot go on. */
  fault?: unknown;
}

/** After a longer replay, the time and the commands are read again. */
const maxStaleMs = 250;
/** With more, further signals are parked without their bodies. */
export const maxParkedBytes = 1024 * 1024;
const maxReadAheadBytes = 1024 * 1024;

/** Uses the cached run, if it is of the same history. It is ahead only if the database has lost commits, as after a restore. */
export function runToLoad(stored: StoredRun, hold: Hold, pace: RunPace, cached?: LoadedRun): RunToLoad {
  const isUsable =
    cached?.historyStart === stored.historyStart && cached.revision <= stored.revision && !lacksPlace(cached);
  const run = isUsable ? cached : newLoadedRun(stored);
  // Another worker has moved the run, and may have taken signals that are parked here.
  if (run.position < stored.position) run.queue = new CommandQueue();
  return { stored, hold, pace, run };
}

/** Reads the missing history and the commands of those runs for which that is little. */
export async function readTogether(db: Queryable, loads: readonly RunToLoad[]): Promise<void> {
  const small = loads.filter(
    ({ stored, run }) => stored.historyBytes - run.historyBytes + (stored.inputBytes ?? 0) <= maxBatchedBytes,
  );
  const behind = small.filter(({ stored, run, history }) => !history && run.position < stored.position);
  for (const load of small) load.commands = fromLatest(load.stored.latestCommands, unreadCommands(load));
  const histories = await readHistories(db, behind.map(missingHistory));
  const commands = await readCommands(db, small.filter((load) => !load.commands).map(unreadCommands));
  const definitions = sharedReads(db);
  for (const load of loads) load.definitions = definitions;
  for (const load of small) {
    load.history ??= histories.get(keyOf(load.run));
    load.commands ??= commands.get(keyOf(load.run)) ?? [];
  }
}

/** Replays the run, once there is memory for it. It throws if the run cannot be read, and `Superseded` if it has moved on. */
export async function catchUp(deps: LoadDependencies, db: Queryable, load: RunToLoad): Promise<DriveInput> {
  const began = performance.now();
  let { stored, commands } = load;
  const bytes = sizeOf(stored, stored.inputBytes ?? 0);
  if (!deps.runCache.tryReserve(load.hold, bytes)) {
    db.fallbacks.count('run_waited_for_memory');
    forget(load);
    deps.runCache.free(load.hold);
    if (!deps.runCache.tryReserve(load.hold, bytes)) await deps.runCache.reserve(load.hold, bytes);
  }
  await replayMissing(deps, db, load);
  const run = asStored(stored, load.run);
  if (!load.commands || performance.now() - began > maxStaleMs) {
    await load.pace.grow(stored.inputBytes ?? 0);
    stored = await readAgain(db, stored);
    asStored(stored, run);
    commands = (await readCommands(db, [unreadCommands({ ...load, stored, run })])).get(keyOf(run));
  }
  run.start = startOf(db.vault, stored);
  const page = toCommands(db.vault, commands ?? []);
  run.hasUnloaded ||= page.some(({ body, unloadedBytes }) => body.kind === 'signal' && !!unloadedBytes);
  // A command may have arrived as the time was read, and must not overtake a timer that was due by then.
  const now = page.reduce((latest, { recordedAt }) => Math.max(latest, recordedAt), stored.now);
  return { db, run, pace: load.pace, commands: page, now, fault: load.fault };
}

/** Reads the history twice if it is long: a failure that the function is to skip is known only from what follows it. */
async function replayMissing(deps: LoadDependencies, db: Queryable, load: RunToLoad): Promise<void> {
  const { stored, run, pace } = load;
  const pages = pagesOfHistory(db, missingHistory(load), load.history);
  const retractions = new Retractions();
  if (run.position < stored.position) await noteHistory(run, pages, retractions, deps.verifyReplay);
  if (run.execution && !retractions.isEmpty) {
    // The function in memory may have seen that failure.
    forget(load);
    return replayMissing(deps, db, load);
  }
  if (run.compensation.ending || load.fault || lacksPlace(stored)) return;
  try {
    run.workflow ??= await deps.catalog.workflowOf(load.definitions ?? db, run);
    if (!run.workflow) return;
    if (!run.execution && stored.position > stored.historyStart) db.fallbacks.count('run_replayed');
    const execution = executionOf(deps, run);
    execution.pace = pace;
    if (run.position === stored.position) return;
    const withoutRetracted = retractions.filter();
    for await (const page of pages()) await replay(execution, withoutRetracted(page));
    execution.takeAbandoned();
  } catch (fault) {
    if (isTransient(fault)) throw fault;
    load.fault = fault;
  }
}

async function noteHistory(
  run: LoadedRun,
  pages: HistoryPages,
  retractions: Retractions,
  keepsTrail: boolean,
): Promise<void> {
  for await (const page of pages()) {
    for (const chunk of page) {
      for (const event of chunk.events) {
        run.compensation.note(event);
        retractions.note(event);
      }
      run.at = chunk.at;
      if (keepsTrail) run.trail.push(chunk);
    }
  }
}

/** The run's function, which is created on first use. Throws if a document's targets have changed. */
export function executionOf({ catalog, onStray }: LoadDependencies, run: LoadedRun): Execution {
  const { tenant, runId, workflow } = run;
  run.execution ??= new Execution(catalog.programOf(run, workflow as Workflow), { tenant, runId }, onStray);
  return run.execution;
}

/** Reads the bodies of the first of these commands, and of as many after it as make one read worthwhile. */
export async function readAhead(db: Queryable, unloaded: readonly Command[], pace: RunPace): Promise<void> {
  const bytesOf = ({ unloadedBytes = 0 }: Command): number => unloadedBytes;
  const [commands] = chunkBySize(unloaded, maxReadAheadBytes, bytesOf);
  if (!commands) return;
  await pace.grow(commands.reduce((sum, command) => sum + bytesOf(command), 0));
  await loadBodies(db, commands);
}

function forget(load: RunToLoad): void {
  load.run = newLoadedRun(load.stored);
  load.history = load.commands = undefined;
}

async function readAgain(db: Queryable, before: StoredRun): Promise<StoredRun> {
  const columns = storedRunColumns(Number.POSITIVE_INFINITY);
  const stored = (await readRuns<StoredRun>(db, [before], columns)).get(keyOf(before));
  if (stored?.position !== before.position || stored.status === 'stalled' || hasEnded(stored.status))
    throw new Superseded();
  return stored;
}

function missingHistory({
  stored: { tenant, runId, position: until },
  run: { position },
}: RunToLoad): HistoryRange {
  return { tenant, runId, position, until };
}

function unreadCommands({ stored, run: { queue }, readsAllCommands }: RunToLoad): CommandRange {
  const { tenant, runId, lastCommand } = stored;
  const maxBytes = queue.parkedBytes > maxParkedBytes ? 0 : maxBatchedBytes;
  return { tenant, runId, afterSeq: queue.lastSeq, lastCommand, maxBytes, isWhole: readsAllCommands };
}

/** Sets the counters of `run`, or of a new one, to those of its row. */
export function asStored(stored: StoredRun, run: LoadedRun = newLoadedRun(stored)): LoadedRun {
  const { revision, lastCommand, position, historyBytes, closing, place } = stored;
  return Object.assign(run, { revision, lastCommand, position, historyBytes, closing, place });
}

export function startOf(vault: Vault, { input, inputChecked }: StoredRun): LoadedRun['start'] {
  return input === null ? undefined : { input: vault.decrypt<Encoded>(input), inputChecked };
}
