import { LRUCache } from 'lru-cache';
import { minBy } from '../../core/collections.ts';
import { BatonflowError } from '../../core/errors.ts';
import type { Fallbacks } from '../../core/fallbacks.ts';
import { timeBudgets } from '../../core/limits.ts';
import { charge, pauseOf } from '../../core/pacer.ts';
import type { TurnPace } from '../../workflow/execution/execution.ts';
import type { VersionPin } from '../catalog.ts';

// Workflow functions share the event loop and the heap with everything else in the process. A turn cannot be stopped,
// so a function that has used too much of either waits before its next one.

/** Of the transitions that have yet to commit. Each is held several times over, as events, text and parameters. */
const minCountedBytes = 16 * 1024;
const maxBytesPerTenant = 8 * 1024 * 1024;
const maxBytes = 32 * 1024 * 1024;
/** A workflow whose transitions have all been smaller is trusted to stay so, and does not wait for other tenants'. */
const maxLightBytes = 256 * 1024;

/** Stops a drive whose result is of no use any more. It is not a fault of the run. */
export class Superseded extends Error {}

/** What one process's workflow functions have used. */
export class RunPacer {
  readonly #fallbacks: Fallbacks;
  readonly #holders = new Set<RunPace>();
  /** By payer. */
  readonly #isLight = new LRUCache<string, boolean>({ max: 10_000 });
  #waiting: (() => void)[] = [];
  #cpu = { usage: process.cpuUsage(), at: 0 };

  constructor(fallbacks: Fallbacks) {
    this.#fallbacks = fallbacks;
  }

  timePause({ payer }: RunPace): Promise<void> | undefined {
    const now = performance.now();
    if (now - this.#cpu.at > 100) this.#cpu = { usage: process.cpuUsage(), at: now };
    return pauseOf(this.#fallbacks, payer);
  }

  spent({ payer }: RunPace, ms: number): void {
    charge(payer, ms);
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
  memoryPause(pace: RunPace): Promise<void> | undefined {
    if (this.#holders.size === 0) return undefined;
    const all = [...this.#holders];
    const own = all.filter(({ tenant }) => tenant === pace.tenant);
    const isCrowded = bytesOf(all) > maxBytes && !this.#isLight.get(pace.payer);
    const rivals = isCrowded ? all : bytesOf(own) > maxBytesPerTenant ? own : [pace];
    if (minBy(rivals, ({ bytes }) => -bytes) === pace) return undefined;
    this.#fallbacks.count('run_waited_for_memory');
    return new Promise((resolve) => this.#waiting.push(resolve));
  }

  noteBytes(pace: RunPace, before: number): void {
    if (pace.bytes > maxLightBytes) this.#isLight.set(pace.payer, false);
    else if (pace.bytes === 0 && before > 0 && !this.#isLight.has(pace.payer))
      this.#isLight.set(pace.payer, true);
    if (pace.bytes >= minCountedBytes) this.#holders.add(pace);
    else this.#holders.delete(pace);
    if (before >= minCountedBytes && pace.bytes < before)
      for (const resume of this.#waiting.splice(0)) resume();
  }
}

function bytesOf(paces: readonly RunPace[]): number {
  return paces.reduce((sum, { bytes }) => sum + bytes, 0);
}

/** The pace of one drive of one run. */
export class RunPace implements TurnPace {
  readonly tenant: string;
  /** Whose time it uses. A tenant's own documents count as one workflow, since it can publish any number. */
  readonly payer: string;
  bytes = 0;
  /** Once this is set, the function gets no further turn. */
  isSuperseded = false;
  readonly #pacer: RunPacer;
  readonly #commits: boolean;

  /** A drive that never `commits` does not wait for others' commits, which may be waiting for its caller's transaction. */
  constructor(pacer: RunPacer, { tenant, source, workflowId }: VersionPin, commits = true) {
    this.tenant = tenant;
    this.payer = `${tenant}\0${source === 'tenant' ? '' : workflowId}`;
    this.#pacer = pacer;
    this.#commits = commits;
  }

  pause(): Promise<void> | undefined {
    if (this.isSuperseded) return Promise.reject(new Superseded());
    return this.#pacer.timePause(this) ?? (this.#commits ? this.#pacer.memoryPause(this) : undefined);
  }

  spent(ms: number): void {
    this.#pacer.spent(this, ms);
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
