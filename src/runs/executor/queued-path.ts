import { withTimeout } from '../../core/async.ts';
import { chunkBySize, groupBy, interleaveByTenant, minBy } from '../../core/collections.ts';
import { BatonflowError, hasCode } from '../../core/errors.ts';
import { faultPoint } from '../../core/fault-points.ts';
import type { Logger } from '../../core/logger.ts';
import { Loop } from '../../core/loop.ts';
import { sharedReads } from '../../database/batching/shared-reads.ts';
import { isTransient } from '../../database/failures.ts';
import type { Queryable, Sql } from '../../database/sql.ts';
import type { Wakeups } from '../../database/wakeups.ts';
import type { Quarantine } from '../../outbox/quarantine.ts';
import { putInLine } from '../concurrency/place.ts';
import { keyOf, type RunKey, suspectAfter } from '../run.ts';
import { canServe } from '../workers.ts';
import { Claims, type StoredRun } from './claim.ts';
import type { Drive } from './commit-queue.ts';
import { drive, stall } from './drive.ts';
import type { PathDependencies } from './fast-path.ts';
import { maxBytesPerTransition } from './function-driver.ts';
import { asStored, catchUp, type RunToLoad, readTogether, runToLoad } from './load.ts';
import { RunPace, Superseded } from './pacing.ts';
import type { Hold } from './run-cache.ts';
import { RunSearch } from './search.ts';

export interface QueuedPathDependencies extends PathDependencies {
  logger: Logger;
  wakeups: Wakeups;
  quarantine: Quarantine;
  pollMs: number;
  leaseMs: number;
}

/** A claimed run, until its transition has committed or is dropped. */
interface Move extends RunToLoad {
  tenant: string;
  claimedAt: number;
  done?: Promise<void>;
}

const maxBatch = 125;
/** A tenant gets no more of these than it leaves free. */
const maxMoves = 750;
/** For more runs than this, a search is made. */
const maxNamed = 250;
const lockedRunPauseMs = 25;
/** A cancel comes after the commands before it, unless getting to those takes longer than this. */
const cancelGraceMs = 2000;
/** How long a pass keeps other runs back for its suspects, and how long closing waits for the moves in progress. */
const patienceMs = 1000;
/** A suspect gets three attempts alone. If it is then canceled, ending it without its function gets three more. */
const attemptsAlone = 3;
const maxQuarantineWaitMs = 60_000;

/**
 * Applies recorded commands and due timers. It claims a batch of runs, and drives them with no lock. A run that is slow
 * leaves its batch and carries on beside the next.
 */
export class QueuedPath {
  readonly #loop: Loop;
  readonly #deps: QueuedPathDependencies;
  readonly #search: RunSearch;
  readonly #claims: Claims;
  readonly #renewing: Loop;
  readonly #renewalMs: number;
  readonly #moves = new Map<string, Move>();
  /** The claims that no commit has ended, each with the time to release it. */
  readonly #unreleased = new Map<RunKey, number>();
  /** The runs that hints have named since the last pass. */
  #named = new Map<string, RunKey>();
  /** When a search has been asked for, and when the last one began. */
  #searchAt = 0;
  #searchedAt = 0;
  #lastFailure: unknown;
  #isStopped = false;

  constructor(deps: QueuedPathDependencies) {
    const { database, catalog, workerId, leaseMs, pollMs } = deps;
    this.#deps = deps;
    this.#search = new RunSearch(database, catalog.capabilities);
    // The embedded database has one process, so any claim on a run that is not moving is from one that has died.
    this.#claims = new Claims(database, workerId, database.adapter.embedded ? 0 : leaseMs);
    this.#renewalMs = Math.min(leaseMs / 3, cancelGraceMs / 2);
    const onError = (err: unknown): void => this.#logFailure(err);
    this.#loop = new Loop(() => this.#pass(), pollMs, onError, database.watchdog.watch('executor'));
    this.#renewing = new Loop(
      () => this.#renew(),
      this.#renewalMs,
      onError,
      database.watchdog.watch('claim renewal'),
    );
  }

  start(): void {
    this.#loop.start();
    this.#renewing.start();
  }

  async stop(): Promise<void> {
    await Promise.all([this.#loop.stop(), this.#renewing.stop()]);
    this.#isStopped = true;
    const moves = [...this.#moves.values()];
    for (const { pace } of moves) pace.isSuperseded = true;
    await withTimeout(patienceMs, Promise.all(moves.map(({ done }) => done)), () => []);
    for (const { hold } of this.#moves.values()) this.#unreleased.set(hold, 0);
    // If this fails, the claims expire.
    await this.#releaseClaims(Number.POSITIVE_INFINITY).catch(() => {});
  }

  /** Searches for runs to move, no later than this. */
  wake(inMs = 0): void {
    this.#searchAt = Math.min(this.#searchAt, performance.now() + inMs);
    this.#loop.wake(inMs);
  }

  /** Moves these runs, which have just been given work, with no search. */
  wakeFor(runs: readonly RunKey[]): void {
    if (this.#isStopped) return;
    if (this.#named.size + runs.length > maxNamed) this.#searchAt = 0;
    else for (const { tenant, runId } of runs) this.#named.set(keyOf({ tenant, runId }), { tenant, runId });
    this.#loop.wake();
  }

  async #pass(): Promise<void> {
    const { database, catalog, pollMs } = this.#deps;
    await this.#releaseClaims(performance.now());
    await faultPoint(database, 'executor.beforeSearch');
    const named = [...this.#named.values()];
    this.#named = new Map();
    const searchAt = Math.min(this.#searchAt, this.#searchedAt + pollMs);
    // While there is a backlog every pass searches, so a named run overtakes none that waits.
    if (named.length === 0 || searchAt <= performance.now()) return this.#searchAndMove();
    this.#loop.wake(searchAt - performance.now());
    if ((await this.#moveAll(named, canServe(catalog.capabilities))) < named.length)
      this.wake(lockedRunPauseMs);
  }

  async #searchAndMove(): Promise<void> {
    const { runCache, pollMs } = this.#deps;
    runCache.dropIdle();
    this.#searchAt = Number.POSITIVE_INFINITY;
    this.#searchedAt = performance.now();
    const { due, nextInMs, hasMore } = await this.#search.next(pollMs).catch((error) => {
      this.#searchAt = 0;
      throw error;
    });
    if (nextInMs !== undefined) this.wake(nextInMs);
    const wanted = due.filter((run) => !this.#moves.has(keyOf(run)));
    // Their hints may have come during the search.
    for (const run of wanted) this.#named.delete(keyOf(run));
    const claimed = await this.#moveAll(wanted);
    if (hasMore && (claimed > 0 || due.length === 0)) this.wake();
    else if (hasMore || claimed < wanted.length) this.wake(lockedRunPauseMs);
  }

  /** Returns the number of runs that it claimed. */
  async #moveAll(wanted: RunKey[], condition?: Sql): Promise<number> {
    let claimed = 0;
    await this.#deps.database.outages.forEachShard(interleaveByTenant(wanted), async (runs) => {
      for (const batch of chunkBySize(runs, maxBatch, () => 1)) {
        claimed += await this.#claimAndMove(batch, condition);
        this.#loop.progressed();
      }
    });
    return claimed;
  }

  async #claimAndMove(runs: RunKey[], condition?: Sql): Promise<number> {
    const moves = await this.#claim(this.#hold(runs), condition);
    const { suspects = [], others = [] } = Object.fromEntries(
      groupBy(moves, ({ stored }) => (stored.interruptions >= suspectAfter ? 'suspects' : 'others')),
    );
    // A culprit that is not yet a suspect would otherwise stop the process during a suspect's attempt.
    suspects.sort((a, b) => a.stored.interruptions - b.stored.interruptions);
    for (const move of suspects) move.done = this.#finish(move, this.#moveAlone(move));
    if (suspects.length > 0)
      await withTimeout(patienceMs, Promise.all(suspects.map(({ done }) => done)), () => []);
    await this.#moveTogether(others);
    return moves.length;
  }

  /** Leaves out the runs that the fast path is moving, and those past their tenant's share. */
  #hold(runs: RunKey[]): Hold[] {
    const moving = groupBy(this.#moves.values(), ({ tenant }) => tenant);
    let free = maxMoves - this.#moves.size;
    return [...groupBy(runs, ({ tenant }) => tenant)].flatMap(([tenant, own]) => {
      const share = Math.max(0, Math.floor((free - (moving.get(tenant)?.length ?? 0)) / 2));
      const holds = own.slice(0, share).flatMap((run) => this.#deps.runCache.hold(run) ?? []);
      free -= holds.length;
      return holds;
    });
  }

  async #claim(holds: Hold[], condition?: Sql): Promise<Move[]> {
    const { runCache, pacer } = this.#deps;
    let claimed = new Map<string, StoredRun>();
    try {
      if (holds.length > 0)
        claimed = new Map((await this.#claims.take(holds, condition)).map((run) => [keyOf(run), run]));
    } catch (error) {
      // The claim may have committed.
      for (const hold of holds) this.#unreleased.set(hold, 0);
      throw error;
    } finally {
      for (const hold of holds) if (!claimed.has(keyOf(hold))) runCache.release(hold);
    }
    const claimedAt = performance.now();
    return holds.flatMap((hold) => {
      const stored = claimed.get(keyOf(hold));
      if (!stored) return [];
      const load = runToLoad(stored, hold, new RunPace(pacer, stored), runCache.take(hold));
      const move = Object.assign(load, { tenant: hold.tenant, claimedAt });
      this.#moves.set(keyOf(hold), move);
      return move;
    });
  }

  /** Resolves once the transitions that were ready in time have been written. */
  async #moveTogether(moves: Move[]): Promise<void> {
    const { database, commitQueue } = this.#deps;
    if (moves.length === 0) return;
    const reading = readTogether(database, moves);
    await reading.catch(() => {});
    const db = sharedReads(database);
    const drives = moves.map((move) => reading.then(() => this.#drive(move, db)));
    const outcomes = await commitQueue.commit(drives, await commitQueue.gather(drives));
    for (const [index, move] of moves.entries())
      move.done = this.#finish(move, outcomes[index] as Promise<boolean>);
  }

  /** Suspects are driven one at a time, so that the next crash is charged to the right one. */
  async #moveAlone(move: Move): Promise<boolean> {
    const { database, commitQueue, quarantine } = this.#deps;
    const { tenant, runId, interruptions, closing } = move.stored;
    const attempts = interruptions - suspectAfter;
    if (attempts >= attemptsAlone) move.fault = interrupted(interruptions);
    if (attempts >= (closing ? 2 : 1) * attemptsAlone) throw move.fault;
    const message = 'A worker has stopped repeatedly while it moved a run, which is now moved apart';
    database.fallbacks.warn('run_isolated', { tenant, runId, interruptions }, message);
    const transition = await quarantine.runAlone(maxQuarantineWaitMs, async () =>
      !this.#isStopped && (await this.#claims.countAttempt(move.hold))
        ? this.#drive(move, database)
        : undefined,
    );
    return !!transition && commitQueue.commitLate(transition);
  }

  async #drive(move: Move, batchDb: Queryable): Drive {
    const { database, catalog, wakeups } = this.#deps;
    const input = await catchUp(this.#deps, database, move);
    const { run } = input;
    // The process that started it did not know of the limit.
    if (run.position === 0 && !run.place && catalog.isLimited(run.workflowId, run.workflow)) {
      await putInLine(database, [run]);
      wakeups.announce('lines-changed');
      return undefined;
    }
    // After a long replay, what the batch has read is out of date.
    const db = performance.now() - move.claimedAt < patienceMs ? batchDb : database;
    const transition = await drive(this.#deps, input, db);
    return this.#isStopped ? undefined : transition;
  }

  async #finish(move: Move, committing: Promise<boolean>): Promise<void> {
    const { hold, pace } = move;
    const { runCache } = this.#deps;
    let isCommitted = false;
    let hasFailed = false;
    try {
      isCommitted = await this.#orStall(move, committing);
      // Loading a large run is costly, so it first does about as much work as that, and only then gives way.
      for (
        let bytes = hold.bytes;
        isCommitted && bytes > maxBytesPerTransition;
        bytes -= maxBytesPerTransition
      ) {
        if (hold.committed?.caughtUp !== false) break;
        isCommitted = await this.#moveAgain(move);
      }
    } catch (error) {
      this.#logFailure(error);
      hasFailed = true;
    }
    const hasMore = hold.committed?.caughtUp === false;
    pace.hold(0);
    runCache.release(hold);
    this.#moves.delete(keyOf(hold));
    // The search skips a run while it is moving.
    if (isCommitted && !hasFailed) return hasMore ? this.wake() : undefined;
    // After a failure the run stays claimed for a poll, so that it is not tried again at once.
    const releaseInMs = hasFailed ? this.#deps.pollMs : 0;
    this.#unreleased.set(hold, performance.now() + releaseInMs);
    this.wake(releaseInMs);
  }

  async #moveAgain(move: Move): Promise<boolean> {
    const { database, commitQueue } = this.#deps;
    const { hold, pace } = move;
    pace.hold(0);
    const [stored] = this.#isStopped ? [] : await this.#claims.take([hold]);
    if (!stored) return false;
    Object.assign(move, runToLoad(stored, hold, pace, hold.committed), {
      history: undefined,
      commands: undefined,
    });
    move.claimedAt = performance.now();
    hold.committed = undefined;
    const driven = this.#drive(move, database);
    return this.#orStall(
      move,
      driven.then((transition) => !!transition && commitQueue.commitLate(transition)),
    );
  }

  /** A run that cannot be read, or whose transition cannot be written, stalls. */
  #orStall({ stored }: Move, committing: Promise<boolean>): Promise<boolean> {
    const { commitQueue, workerId } = this.#deps;
    return committing.catch((error) => {
      if (error instanceof Superseded || hasCode(error, 'run_busy') || this.#isStopped) return false;
      if (isTransient(error)) throw error;
      return commitQueue.commitLate(stall(asStored(stored), error, stored.now, workerId));
    });
  }

  /** Also stops the replays of runs that have been canceled or terminated. */
  async #renew(): Promise<void> {
    const now = performance.now();
    const slow = [...this.#moves.values()].filter(({ claimedAt }) => now - claimedAt >= this.#renewalMs);
    await this.#deps.database.outages.forEachShard(slow, async (moves) => {
      const wanted = await this.#claims.renew(moves.map(({ hold }) => hold));
      for (const { hold, pace, claimedAt } of moves)
        pace.isSuperseded ||= !wanted.has(keyOf(hold)) && now - claimedAt >= cancelGraceMs;
    });
  }

  async #releaseClaims(upTo: number): Promise<void> {
    const due = [...this.#unreleased].flatMap(([run, at]) => (at <= upTo ? run : []));
    const { database, pollMs } = this.#deps;
    // For those that cannot be released now, as when their node is down.
    for (const run of due) this.#unreleased.set(run, performance.now() + pollMs);
    await database.outages.forEachShard(due, async (runs) => {
      const locked = await this.#claims.release(runs);
      for (const run of runs) this.#unreleased.delete(run);
      for (const run of locked) this.#unreleased.set(run, performance.now() + lockedRunPauseMs);
    });
    const next = minBy(this.#unreleased.values(), (at) => at);
    if (next !== undefined) this.wake(next - performance.now());
  }

  #logFailure(err: unknown): void {
    // An outage fails every run of a batch with the same error.
    if (err !== this.#lastFailure) this.#deps.logger.error({ err }, 'The executor could not move runs');
    this.#lastFailure = err;
  }
}

function interrupted(times: number): BatonflowError {
  return new BatonflowError(
    'interrupted',
    `A worker stopped ${times} times in a row while it ran this workflow's function, which may end its process, ` +
      'never finish computing, or run out of memory. Fix that and retry the run, or cancel it.',
  );
}
