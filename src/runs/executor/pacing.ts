import { performance as nodePerformance } from 'node:perf_hooks';
import { setTimeout as delay } from 'node:timers/promises';
import { LRUCache } from 'lru-cache';
import { minBy } from '../../core/collections.ts';
import { BatonflowError } from '../../core/errors.ts';
import type { Fallbacks } from '../../core/fallbacks.ts';
import { timeBudgets } from '../../core/limits.ts';
import type { TurnPace } from '../../workflow/execution/execution.ts';
import type { VersionPin } from '../catalog.ts';

// Workflow functions share the event loop and the heap with everything else in the process. A turn cannot be stopped,
// so a function that has used too much of either waits before its next one.

/** A shorter turn counts for nothing, since the event loop goes round after each. */
const minCountedMs = 0.5;
/** Under load, one tenant's workflow gets this share of the time, with bursts that are `maxDebtMs` above it. */
const timeShare = 0.5;
const maxDebtMs = 25;
/** Below this utilization of the event loop, nothing else wants the time. */
const idleUtilization = 0.2;

/** Of the transitions that have yet to commit. Each is held several times over, as events, text and parameters. */
const minCountedBytes = 16 * 1024;
const maxBytesPerTenant = 8 * 1024 * 1024;
const maxBytes = 32 * 1024 * 1024;

interface Debt {
  ms: number;
  /** When `ms` was owed. It shrinks as time passes. */
  at: number;
  repaid?: Promise<void>;
}

/** Stops a drive whose result is of no use any more. It is not a fault of the run. */
export class Superseded extends Error {}

/** What one process's workflow functions have used. */
export class Pacer {
  readonly #fallbacks: Fallbacks;
  readonly #debts = new LRUCache<string, Debt>({ max: 10_000 });
  readonly #holders = new Set<Pace>();
  #waiting: (() => void)[] = [];
  #cpu = { usage: process.cpuUsage(), at: 0 };

  constructor(fallbacks: Fallbacks) {
    this.#fallbacks = fallbacks;
  }

  timePause({ payer }: Pace): Promise<void> | undefined {
    const now = performance.now();
    if (now - this.#cpu.at > 100) this.#cpu = { usage: process.cpuUsage(), at: now };
    const debt = this.#debts.get(payer);
    if (!debt || (!debt.repaid && owed(debt) <= maxDebtMs)) return undefined;
    debt.repaid ??= this.#repay(debt).then(() => void this.#debts.delete(payer));
    return debt.repaid;
  }

  charge({ payer }: Pace, ms: number): void {
    const before = this.#debts.get(payer);
    const at = performance.now();
    this.#debts.set(payer, { ms: (before ? owed(before, at - ms) : 0) + ms * (1 - timeShare), at });
    if (ms <= timeBudgets.turnMs) return;
    // A process that was paused, or a debugger's breakpoint, uses no CPU.
    const { user, system } = process.cpuUsage(this.#cpu.usage);
    if ((user + system) / 1000 < timeBudgets.turnMs / 4) return;
    throw new BatonflowError(
      'too_slow',
      `The workflow computed for over ${timeBudgets.turnMs} ms without waiting, and nothing else in its process could ` +
        'run meanwhile. Move that work into an action, or spread it over more steps.',
    );
  }

  /** While too much is uncommitted, only the transition that holds most goes on. Its commit then frees the most. */
  memoryPause(pace: Pace): Promise<void> | undefined {
    if (this.#holders.size === 0) return undefined;
    const all = [...this.#holders];
    const own = all.filter(({ tenant }) => tenant === pace.tenant);
    const rivals = bytesOf(all) > maxBytes ? all : bytesOf(own) > maxBytesPerTenant ? own : [pace];
    if (minBy(rivals, ({ bytes }) => -bytes) === pace) return undefined;
    this.#fallbacks.count('run_waited_for_memory');
    return new Promise((resolve) => this.#waiting.push(resolve));
  }

  noteBytes(pace: Pace, before: number): void {
    if (pace.bytes >= minCountedBytes) this.#holders.add(pace);
    else this.#holders.delete(pace);
    if (before >= minCountedBytes && pace.bytes < before)
      for (const resume of this.#waiting.splice(0)) resume();
  }

  async #repay(debt: Debt): Promise<void> {
    this.#fallbacks.count('run_paced');
    const sliceMs = owed(debt) / 2;
    while (owed(debt) > 0) {
      const before = nodePerformance.eventLoopUtilization();
      await delay(sliceMs);
      if (nodePerformance.eventLoopUtilization(before).utilization < idleUtilization) return;
    }
  }
}

function owed({ ms, at }: Debt, now: number = performance.now()): number {
  return Math.max(0, ms - (now - at) * timeShare);
}

function bytesOf(paces: readonly Pace[]): number {
  return paces.reduce((sum, { bytes }) => sum + bytes, 0);
}

/** The pace of one drive of one run. */
export class Pace implements TurnPace {
  readonly tenant: string;
  /** Whose time it uses. A tenant's own documents count as one workflow, since it can publish any number. */
  readonly payer: string;
  bytes = 0;
  /** Once this is set, the function gets no further turn. */
  isSuperseded = false;
  readonly #pacer: Pacer;
  readonly #commits: boolean;

  /** A drive that never `commits` does not wait for others' commits, which may be waiting for its caller's transaction. */
  constructor(pacer: Pacer, { tenant, source, workflowId }: VersionPin, commits = true) {
    this.tenant = tenant;
    this.payer = source === 'tenant' ? ` ${tenant}` : `${workflowId} ${tenant}`;
    this.#pacer = pacer;
    this.#commits = commits;
  }

  pause(): Promise<void> | undefined {
    if (this.isSuperseded) return Promise.reject(new Superseded());
    return this.#pacer.timePause(this) ?? (this.#commits ? this.#pacer.memoryPause(this) : undefined);
  }

  spent(ms: number): void {
    if (ms >= minCountedMs) this.#pacer.charge(this, ms);
  }

  /** Says how large the transition has become. It must be set to 0 once that is committed or dropped. */
  hold(bytes: number): void {
    const before = this.bytes;
    this.bytes = bytes;
    if (this.#commits) this.#pacer.noteBytes(this, before);
  }

  /** Waits until the transition may grow, and adds `bytes` that are about to be read for it. */
  async grow(bytes: number): Promise<void> {
    while (this.#commits) {
      const pause = this.#pacer.memoryPause(this);
      if (!pause) break;
      await pause;
    }
    this.hold(this.bytes + bytes);
  }
}
