import { getHeapStatistics } from 'node:v8';
import { LRUCache } from 'lru-cache';
import { withTimeout } from '../../core/async.ts';
import { BusyMap } from '../../core/busy-map.ts';
import { interleaveByTenant } from '../../core/collections.ts';
import type { Actor } from '../../core/identity.ts';
import type { Workflow } from '../../workflow/define-workflow.ts';
import type { SignalAddress } from '../../workflow/execution/branches.ts';
import type { Execution } from '../../workflow/execution/execution.ts';
import type { HistoryChunk, HistoryPages } from '../../workflow/history.ts';
import { CompensationState } from '../../workflow/replay/compensation.ts';
import { shortLived } from '../../workflow/v8/short-lived.ts';
import type { VersionPin } from '../catalog.ts';
import { keyOf, type NewRun, type RunKey } from '../run.ts';
import type { Carryover } from './carryover.ts';
import type { RunState } from './claim.ts';
import { CommandQueue } from './command-queue.ts';

/** A run in memory, as of a committed position of its history. */
export interface LoadedRun extends RunState {
  /** Missing for code that this worker lacks. */
  workflow?: Workflow;
  startedBy: Actor;
  /** The time of its last transition. */
  at: number;
  /** Set until the start is in history. */
  start?: Pick<NewRun, 'input' | 'inputChecked'>;
  /** Missing until the function is needed, and never needed to compensate. */
  execution?: Execution;
  compensation: CompensationState;
  /** Of a restarted run, once its function has been driven. */
  carryover?: Carryover;
  queue: CommandQueue;
  /** Whether it had been canceled, or was being undone, when its row was read. */
  closing?: boolean;
  /** Whether a signal in its queue may be without its body. */
  hasUnloaded?: boolean;
  /** Its history, kept only while replays are verified. */
  trail: HistoryChunk[];
  /** The history of a trial, which is never stored. */
  unstoredHistory?: HistoryPages;
  /** False when it has commands still to read, which a command on the fast path must not overtake. */
  caughtUp: boolean;
}

/** The run before any of its history. */
export function newLoadedRun(run: Partial<RunState> & RunKey & VersionPin & { actor: Actor }): LoadedRun {
  const { historyStart = 0, stepOffset = 0, round = 1 } = run;
  return shortLived({
    tenant: run.tenant,
    runId: run.runId,
    workflowId: run.workflowId,
    version: run.version,
    source: run.source,
    startedBy: run.actor,
    parentRunId: run.parentRunId,
    restartOf: run.restartOf,
    deadlineAt: run.deadlineAt,
    trace: run.trace,
    searchText: run.searchText,
    title: run.title,
    place: run.place,
    historyStart,
    stepOffset,
    round,
    revision: 0,
    lastCommand: 0,
    position: historyStart,
    historyBytes: 0,
    at: 0,
    compensation: new CompensationState(),
    queue: new CommandQueue(),
    trail: [],
    caughtUp: true,
    workflow: undefined,
    start: undefined,
    execution: undefined,
  });
}

/** For the runs in memory, cached or moving. A function may keep several times its history's size, once that is parsed. */
const maxBytes = Math.min(256 * 1024 * 1024, getHeapStatistics().heap_size_limit / 5);
/** A larger run counts as this large, so that any run can be moved, and leaves room for others. */
const maxBytesPerRun = 0.75 * maxBytes;
/** A smaller run never waits for memory. The number of runs that move at once is limited too. */
const minCountedBytes = 256 * 1024;
const bytesPerEvent = 512;
const idleMs = 60_000;
/** What a run and its function take before their first step. */
const bytesPerRun = 16 * 1024;
/** Unless the host sets a number, the cache grows from the first to the second, and only if that would save replays. */
const usualRuns = 1000;
const mostRuns = 5000;

/** An estimate of the memory that the run needs once it is replayed. */
export function sizeOf({ historyBytes, position, historyStart }: RunState, otherBytes: number): number {
  return Math.ceil(
    Math.min(historyBytes + (position - historyStart) * bytesPerEvent + otherBytes + 1, maxBytesPerRun),
  );
}

/** Its data is there as the function's and as a copy, and either may have doubled since it was measured. */
function sizeInMemory(run: LoadedRun): number {
  return sizeOf(
    run,
    bytesPerRun + run.queue.parkedBytes + 4 * (run.execution?.data?.bytes ?? 0) + (run.carryover?.bytes ?? 0),
  );
}

/** A run that is being moved or previewed. */
export interface Hold extends RunKey {
  /** Its `keyOf`. A map has to read a new text through, and knows this one. */
  readonly key: string;
  /** The memory that is set aside for it. */
  bytes: number;
  /** The run as its last transition has committed it. It is cached on release. */
  committed?: LoadedRun;
}

export function newHold(run: RunKey): Hold {
  return { tenant: run.tenant, runId: run.runId, key: keyOf(run), bytes: 0, committed: undefined };
}

interface Waiter {
  tenant: string;
  hold: Hold;
  bytes: number;
  admit(): void;
}

const maxCatchUpMs = 25;

/**
 * The runs in this process's memory: those that are moving, and a cache that saves replaying those that moved recently.
 * The cache is only a hint, since every use is checked against the stored run. It gives way to the moving ones.
 */
export class RunCache {
  readonly #cache: LRUCache<string, LoadedRun>;
  readonly #moving = new BusyMap<string, Hold>();
  readonly #bytesByTenant = new Map<string, number>();
  readonly #onCaughtUp = new Map<string, () => void>();
  #heldBytes = 0;
  #waiters: Waiter[] = [];
  #lastAdmitted = '';
  /** The keys of the runs that a cache of `mostRuns` would still have. Missing if the number is fixed. */
  readonly #evicted: LRUCache<string, true> | undefined;
  #maxRuns: number;
  #grownAt = 0;

  constructor(maxRuns?: number) {
    this.#maxRuns = maxRuns ?? usualRuns;
    if (maxRuns === undefined) this.#evicted = new LRUCache({ max: mostRuns - usualRuns });
    this.#cache = new LRUCache({
      max: maxRuns ?? mostRuns,
      maxSize: Math.ceil(maxBytes),
      sizeCalculation: sizeInMemory,
      ttl: idleMs,
    });
  }

  /** The sole right to move the run in this process, until `release`. Undefined if it is already moving. */
  hold(run: RunKey): Hold | undefined {
    const hold = newHold(run);
    if (this.#moving.has(hold.key)) return undefined;
    this.#moving.set(hold.key, hold);
    if (this.#evicted?.delete(hold.key)) {
      this.#maxRuns = Math.min(this.#maxRuns + 2, mostRuns);
      this.#grownAt = performance.now();
    }
    return hold;
  }

  /** Removes the run from the cache. It is put back only if its transition commits, so a failed one leaves no trace. */
  take(hold: Hold): LoadedRun | undefined {
    const run = this.#cache.get(hold.key);
    if (!run) return undefined;
    this.#cache.delete(hold.key);
    this.#setAside(hold, sizeInMemory(run));
    return run;
  }

  /** Sets memory aside if that is possible at once. A tenant that already has some gets no more than half in all. */
  tryReserve(hold: Hold, bytes: number): boolean {
    if (!this.#hasRoom(hold, bytes)) return false;
    const before = hold.bytes;
    this.#setAside(hold, bytes);
    if (hold.bytes < before) this.#admitWaiters();
    return true;
  }

  /** Waits for memory, and tenants take turns. The hold must have none yet, or two could wait for each other's. */
  reserve(hold: Hold, bytes: number): Promise<void> {
    return new Promise((admit) => this.#waiters.push({ tenant: hold.tenant, hold, bytes, admit }));
  }

  /** Frees the hold's memory, for a run that was taken and is dropped. */
  free(hold: Hold): void {
    if (hold.bytes > 0) this.tryReserve(hold, 0);
  }

  release(hold: Hold): void {
    const { key, committed } = hold;
    hold.committed = undefined;
    this.#moving.delete(key);
    if (committed) this.#cache.set(key, committed);
    if (committed?.caughtUp !== false) this.#onCaughtUp.get(key)?.();
    this.free(hold);
    this.#trim();
  }

  put(run: LoadedRun): void {
    const hold = this.#moving.get(keyOf(run));
    if (hold) hold.committed = run;
  }

  has(run: RunKey): boolean {
    return this.#cache.has(keyOf(run));
  }

  /** The run, if it is cached and has read all the commands that this process knows of. It stays in the cache. */
  caughtUp(run: RunKey, key: string = keyOf(run)): LoadedRun | undefined {
    const cached = this.#cache.peek(key);
    return cached?.caughtUp ? cached : undefined;
  }

  /** The same, if one of its open waits accepts the signal. */
  awaiting(run: RunKey, signal: SignalAddress): LoadedRun | undefined {
    const cached = this.caughtUp(run);
    return cached?.execution?.waits?.accepting(signal) && cached;
  }

  /**
   * For a cached run that is behind and would accept the signal, a short wait until it has caught up. Without it, a
   * sender who never pauses would keep the run behind, and so on the queued path, for good.
   */
  catchingUp(run: RunKey, signal: SignalAddress): Promise<unknown> | undefined {
    const key = keyOf(run);
    const cached = this.#cache.peek(key);
    if (!cached || cached.caughtUp || !cached.execution?.waits?.accepting(signal)) return undefined;
    const caughtUp = new Promise<void>((resolve) => this.#onCaughtUp.set(key, resolve));
    return withTimeout(maxCatchUpMs, caughtUp, () => {}).finally(() => this.#onCaughtUp.delete(key));
  }

  /** Notes that the run has a new command. */
  noteCommand(run: RunKey): void {
    const cached = this.caughtUp(run);
    if (cached) cached.caughtUp = false;
  }

  dropIdle(): void {
    this.#cache.purgeStale();
    if (!this.#evicted || performance.now() - this.#grownAt < idleMs) return;
    this.#maxRuns = Math.max(usualRuns, Math.floor(this.#maxRuns / 2));
    this.#grownAt = performance.now();
    this.#trim();
  }

  #hasRoom(hold: Hold, bytes: number): boolean {
    if (bytes < minCountedBytes || bytes <= hold.bytes) return true;
    const ofTenant = (this.#bytesByTenant.get(hold.tenant) ?? 0) - hold.bytes;
    return (
      this.#heldBytes - hold.bytes + bytes <= maxBytes && (ofTenant === 0 || ofTenant + bytes <= maxBytes / 2)
    );
  }

  #admitWaiters(): void {
    this.#waiters = interleaveByTenant(this.#waiters, this.#lastAdmitted).filter((waiter) => {
      if (!this.#hasRoom(waiter.hold, waiter.bytes)) return true;
      this.#setAside(waiter.hold, waiter.bytes);
      this.#lastAdmitted = waiter.tenant;
      waiter.admit();
      return false;
    });
  }

  #setAside(hold: Hold, wanted: number): void {
    const bytes = wanted < minCountedBytes ? 0 : wanted;
    if (bytes === hold.bytes) return;
    const ofTenant = (this.#bytesByTenant.get(hold.tenant) ?? 0) + bytes - hold.bytes;
    if (ofTenant > 0) this.#bytesByTenant.set(hold.tenant, ofTenant);
    else this.#bytesByTenant.delete(hold.tenant);
    this.#heldBytes += bytes - hold.bytes;
    hold.bytes = bytes;
    this.#trim();
  }

  #trim(): void {
    while (this.#cache.calculatedSize + this.#heldBytes > maxBytes && this.#cache.pop());
    while (this.#cache.size > this.#maxRuns) {
      const oldest = this.#cache.pop();
      if (!oldest) break;
      this.#evicted?.set(keyOf(oldest), true);
    }
  }
}
