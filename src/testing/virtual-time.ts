import { setTimeout as delay, setImmediate as nextTurn } from 'node:timers/promises';
import { Mutex } from 'async-mutex';
import { withTimeout } from '../core/async.ts';
import { BatonflowError } from '../core/errors.ts';
import { type Deadline, resolveDeadline } from '../core/time.ts';
import type { Database } from '../database/database.ts';
import type { EmbeddedAdapter } from '../database/embedded/adapter.ts';
import { sql } from '../database/sql.ts';
import type { Components } from '../engine/wire.ts';
import { countdown } from './countdown.ts';
import type { DeferredErrors } from './deferred-errors.ts';
import { isIdle, type PendingWork, readPendingWork, type Served, stillBusyError } from './pending-work.ts';

/** More turns of the event loop than any part of the engine lets pass between two statements of one job. */
const quietTurns = 4;
const maxStopsPerAdvance = 10_000;
const lastLookMs = 500;

/** Makes `batonflow.now_v2()` read a session setting, since replacing the function at each move would discard every plan. */
export async function stopClock(database: Database, nowMs: number): Promise<void> {
  await setClock(database, nowMs);
  await database.query(sql`
    create or replace function batonflow.now_v2() returns timestamptz language sql stable
      as $$ select current_setting('batonflow.now')::timestamptz $$`);
}

function setClock(database: Database, nowMs: number): Promise<unknown> {
  return database.query(sql`select set_config('batonflow.now', ${new Date(nowMs).toISOString()}, false)`);
}

interface Dependencies {
  deployment: { adapter: EmbeddedAdapter; current: Components; served: Served | undefined };
  errors: DeferredErrors;
  idleTimeoutMs: number;
}

/** Waits for the engine to finish its work, and moves the stopped clock only when it has. */
export class VirtualTime {
  readonly #deps: Dependencies;
  readonly #mutex = new Mutex();
  #nowMs: number;

  constructor(deps: Dependencies, startMs: number) {
    this.#deps = deps;
    this.#nowMs = startMs;
  }

  now(): Date {
    return new Date(this.#nowMs);
  }

  async idle(): Promise<void> {
    await this.#mutex.runExclusive(() => this.#untilIdle());
  }

  /** Makes a change between two moments at which the engine is idle. */
  whileIdle(change: () => Promise<void>): Promise<void> {
    return this.#mutex.runExclusive(async () => {
      await this.#untilIdle();
      await change();
      await this.#untilIdle();
    });
  }

  advance(to: Deadline): Promise<void> {
    return this.#mutex.runExclusive(async () => {
      const endMs = resolveDeadline(to, this.#nowMs, 'The time to advance');
      if (endMs < this.#nowMs) {
        const message = `The clock stands at ${this.now().toISOString()}, and cannot go back.`;
        throw new BatonflowError('invalid_argument', message);
      }
      let { nextDueAt } = await this.#untilIdle();
      for (let stops = 0; nextDueAt !== null && nextDueAt <= endMs; stops++) {
        if (stops === maxStopsPerAdvance) throw tooManyStops(this.now());
        await this.#moveTo(nextDueAt);
        ({ nextDueAt } = await this.#untilIdle({ clockMoved: true }));
      }
      await this.#moveTo(endMs);
      this.#deps.deployment.current.housekeeping.wake();
      this.#deps.deployment.current.wakeups.announce('limits-changed');
      await this.#untilIdle();
    });
  }

  async #moveTo(nowMs: number): Promise<void> {
    await setClock(this.#deps.deployment.current.database, nowMs);
    this.#nowMs = nowMs;
  }

  /** A worker finds newly due work by polling, which is off here. So after `clockMoved` it is woken straight away. */
  async #untilIdle({ clockMoved = false } = {}): Promise<PendingWork> {
    const { deployment, errors, idleTimeoutMs } = this.#deps;
    const leftMs = countdown(idleTimeoutMs);
    let work: PendingWork | undefined;
    const watch = async (): Promise<PendingWork | undefined> => {
      if (!clockMoved) await this.#untilQuiet(leftMs);
      for (;;) {
        // It looks once more after the time is up, since a handler that blocked the thread may have finished.
        const isLastLook = leftMs() <= 0;
        work = await readPendingWork(deployment.current.database, deployment.served);
        if (isIdle(work)) return work;
        if (isLastLook) return undefined;
        this.#wakeWorkers(work);
        if (work.entries.some(({ leased }) => leased)) await delay(1);
        await this.#untilQuiet(leftMs);
      }
    };
    const watching = watch();
    const waitOn = (): Promise<PendingWork | undefined> | undefined => {
      const ms = leftMs() + lastLookMs;
      return ms > 0 ? withTimeout(ms, watching, waitOn) : undefined;
    };
    const idle = await withTimeout(idleTimeoutMs + lastLookMs, watching, waitOn);
    if (!idle) throw stillBusyError(work, idleTimeoutMs);
    errors.addStuck(idle);
    errors.throwAny();
    return idle;
  }

  #wakeWorkers(work: PendingWork): void {
    const { runs, entries, schedulesDue, tasksDue, reviewsDue, linesDue, messagesDue } = work;
    const { wakeups, channels } = this.#deps.deployment.current;
    if (runs.length > 0) wakeups.announce('runs-ready');
    if (entries.some(({ leased }) => !leased)) wakeups.announce('outbox-ready');
    if (schedulesDue) wakeups.announce('schedules-due');
    if (tasksDue) wakeups.announce('tasks-due');
    if (reviewsDue) wakeups.announce('reviews-due');
    if (linesDue) wakeups.announce('lines-changed');
    if (messagesDue) channels.wake();
  }

  /** Waits until the database is unused. That covers work that leaves no row, such as housekeeping, and saves queries. */
  async #untilQuiet(leftMs: () => number): Promise<void> {
    const { adapter } = this.#deps.deployment;
    for (let quiet = 0; quiet < quietTurns && leftMs() > 0; ) {
      await nextTurn();
      quiet = adapter.isInUse() ? 0 : quiet + 1;
    }
  }
}

function tooManyStops(now: Date): BatonflowError {
  return new BatonflowError(
    'invalid_argument',
    `The clock stopped ${maxStopsPerAdvance} times and has reached only ${now.toISOString()}. ` +
      'A timer or a schedule repeats too often for so long an advance: lengthen it, or advance in parts.',
  );
}
