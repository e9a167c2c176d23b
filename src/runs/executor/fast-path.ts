import { Mutex } from 'async-mutex';
import { LRUCache } from 'lru-cache';
import { BusyMap } from '../../core/busy-map.ts';
import { groupBy } from '../../core/collections.ts';
import { hasCode } from '../../core/errors.ts';
import { Batcher, busy } from '../../database/batching/batcher.ts';
import { sharedReads } from '../../database/batching/shared-reads.ts';
import { RecentClock } from '../../database/clock.ts';
import type { Database } from '../../database/database.ts';
import { wasRejected } from '../../database/failures.ts';
import type { Queryable } from '../../database/sql.ts';
import { acceptsSignal } from '../../workflow/execution/branches.ts';
import { keyOf, type NewRun } from '../run.ts';
import type { CommandRequest } from '../storage/command-writer.ts';
import { bytesOf, type Command, type SignalBody } from '../storage/commands.ts';
import { hasDedupKey, readSeenSignalKeys, signalKeyId } from '../storage/signal-keys.ts';
import type { CommitQueue, Drive } from './commit-queue.ts';
import { type DriveDependencies, drive } from './drive.ts';
import { readIdleRuns } from './idle-runs.ts';
import { catchUp, type DriveInput, type RunToLoad, readTogether, runToLoad } from './load.ts';
import { RunPace, Superseded } from './pacing.ts';
import { type Hold, type LoadedRun, newLoadedRun } from './run-cache.ts';

export interface PathDependencies extends DriveDependencies {
  database: Database;
  commitQueue: CommitQueue;
}

/** A start, or a command for a run that exists. */
export type RunInput = NewRun | CommandRequest;

type SignalInput = CommandRequest<SignalBody>;

/** The inputs of one run in a batch. */
interface Attempt {
  inputs: RunInput[];
  hold: Hold;
  pace?: RunPace;
  /** For a signal whose run is not in memory. */
  load?: RunToLoad;
  isWanted: boolean;
}

type Outcome = boolean | Error;

/** Applies a start, a result or a signal from this worker in the commit that would otherwise have recorded it. */
export class FastPath {
  readonly #deps: PathDependencies;
  readonly #batcher: Batcher<RunInput, Outcome | Promise<Outcome>>;
  readonly #clock: RecentClock;
  /** One batch is driven at a time, so that the first can be written while the second is driven. */
  readonly #driving = new Mutex();
  /** The ids of the runs in the batches that are in flight. */
  readonly #inFlight = new BusyMap<string, true>();
  /** The runs whose transitions other processes' commands have overtaken. Recording their inputs saves more replays. */
  readonly #contended = new LRUCache<string, true>({ max: 10_000 });

  constructor(deps: PathDependencies) {
    const { database } = deps;
    this.#deps = deps;
    this.#clock = new RecentClock(database);
    this.#batcher = new Batcher({
      keyOf: (input) => database.batchKey(input),
      overlaps: !database.adapter.embedded,
      bytesOf: (input) => ('body' in input ? bytesOf(input.body) : input.input.length),
      contention: database.contention,
      flush: (inputs) => this.#flush(inputs),
    });
  }

  /** False if the input was not applied, and must be recorded. */
  async apply(input: RunInput): Promise<boolean> {
    const applied = this.#isEligible(input) && (await this.#batcher.submit(input));
    if (applied instanceof Error) throw applied;
    return applied;
  }

  #isEligible(input: RunInput): boolean {
    if (!('body' in input))
      return !!input.workflow && !input.keep && !input.queued && this.#deps.catalog.serves(input.requires);
    if (this.#contended.size > 0 && this.#contended.has(keyOf(input))) return false;
    // An ask's row is written where its signal is recorded.
    if (isSignal(input)) return !input.refusal && !input.asker;
    // Removing an entry from a lane takes a second statement, and the fast path has only one.
    // A result may be what stopped the last worker. Once it is recorded, the next crash is charged to its run.
    return input.body.kind === 'result' && input.lease?.lane === null && input.lease.interruptions === 0;
  }

  /** It ends once the shared write has. The outcome of a run that commits late is then still to come. */
  async #flush(inputs: RunInput[]): Promise<(Outcome | Promise<Outcome> | typeof busy)[]> {
    const { database, runCache, commitQueue } = this.#deps;
    const free = inputs.filter(({ runId }) => !this.#inFlight.has(runId));
    const byRun = groupBy(free, ({ runId }) => runId);
    const attempts: Attempt[] = [];
    for (const own of byRun.values()) {
      // A signal is applied only if it is its run's one input in the batch.
      const hold = (own.length === 1 || !own.some(isSignal)) && runCache.hold(own[0] as RunInput);
      if (!hold) continue;
      attempts.push({ inputs: own, hold, isWanted: true });
      this.#inFlight.set(hold.runId, true);
    }
    let committed: Promise<boolean>[];
    try {
      await this.#loadSignalled(attempts.filter(({ inputs: [input] }) => isSignal(input as RunInput)));
      const [drives, shared] = await this.#driving.runExclusive(async () => {
        const now = await this.#clock.read();
        const db = sharedReads(database);
        const drives = attempts.map((attempt) => this.#drive(db, attempt, now));
        return [drives, await commitQueue.gather(drives)] as const;
      });
      committed = await commitQueue.commit(drives, shared);
    } catch (error) {
      committed = attempts.map(() => Promise.reject(error));
    }
    const outcomes = new Map<string, Promise<Outcome>>();
    attempts.forEach((attempt, index) => {
      this.#inFlight.delete(attempt.hold.runId);
      const outcome = (committed[index] as Promise<boolean>).then(
        (isCommitted) => this.#finish(attempt, isCommitted),
        (error) => this.#fail(attempt, error),
      );
      outcomes.set(attempt.hold.runId, outcome);
    });
    return inputs.map((input) => {
      const own = byRun.get(input.runId);
      if (!own) return busy;
      const outcome = outcomes.get(input.runId) ?? false;
      // The drive removes those after the first that do not fit its transition.
      return !outcome || input === own[0]
        ? outcome
        : outcome.then((applied) => applied && own.includes(input));
    });
  }

  #finish(attempt: Attempt, isCommitted: boolean): boolean {
    const { inputs, hold, pace } = attempt;
    if (!isCommitted && pace && 'body' in (inputs[0] as RunInput)) this.#contended.set(hold.key, true);
    this.#release(attempt);
    return isCommitted;
  }

  #fail(attempt: Attempt, err: Error): false | Error {
    const { tenant, runId } = attempt.hold;
    const message = 'The fast path failed, so its input is recorded instead';
    if (!(err instanceof Superseded))
      this.#deps.database.fallbacks.warn('fast_path_failed', { tenant, runId, err }, message);
    this.#release(attempt);
    return afterFailure(attempt.inputs[0] as RunInput, err);
  }

  #release({ hold, pace }: Attempt): void {
    pace?.hold(0);
    this.#deps.runCache.release(hold);
  }

  /** Leaves out duplicates, and signals that no wait accepts: trying one would evict its run from the cache. */
  async #loadSignalled(attempts: Attempt[]): Promise<void> {
    const { database, runCache, catalog, pacer } = this.#deps;
    if (attempts.length === 0) return;
    const signalOf = ({ inputs }: Attempt): SignalInput => inputs[0] as SignalInput;
    // A signal with the same key that is stored after this read takes this one's number, which voids the transition.
    const seen = await readSeenSignalKeys(database, attempts.map(signalOf).filter(hasDedupKey));
    const isFresh = (signal: SignalInput): boolean => !hasDedupKey(signal) || !seen.has(signalKeyId(signal));
    const uncached = attempts.map(signalOf).filter((signal) => isFresh(signal) && !runCache.has(signal));
    const idle =
      uncached.length > 0 ? await readIdleRuns(database, uncached, catalog.capabilities) : undefined;
    for (const attempt of attempts) {
      const signal = signalOf(attempt);
      const sent = { name: signal.body.name, branch: signal.branch };
      const stored = idle?.get(keyOf(signal));
      if (stored?.waits?.some((wait) => wait.kind === 'event' && acceptsSignal(wait, sent))) {
        attempt.load = runToLoad(stored, attempt.hold, new RunPace(pacer, stored));
        attempt.load.history = stored.history ?? undefined;
      }
      attempt.isWanted = isFresh(signal) && !!(attempt.load || runCache.awaiting(signal, sent));
    }
    await readTogether(
      database,
      attempts.map(({ load }) => load).filter((load) => load !== undefined),
    );
  }

  #takeFromMemory({ inputs: [input], hold }: Attempt, now: number): DriveInput | undefined {
    const { runCache, pacer } = this.#deps;
    let run: LoadedRun | undefined;
    if (input && !('body' in input))
      run = Object.assign(newLoadedRun(input), { start: input, workflow: input.workflow });
    else {
      const cached = runCache.caughtUp(hold, hold.key);
      // A signal or an answer that has just been recorded would have to come before the result.
      const mayBeOvertaken = input?.body.kind === 'result' && cached?.execution?.awaitsEvents;
      if (cached && !mayBeOvertaken) run = runCache.take(hold);
    }
    return run && { db: this.#deps.database, run, pace: new RunPace(pacer, run), commands: [], now };
  }

  /** Undefined unless it applies the first input. Any that do not fit the transition are removed from the attempt. */
  async #drive(db: Queryable, attempt: Attempt, now: number): Drive {
    const { inputs, load, isWanted } = attempt;
    if (!isWanted) return undefined;
    const loaded = load
      ? await catchUp(this.#deps, this.#deps.database, load)
      : this.#takeFromMemory(attempt, now);
    if (!loaded) return undefined;
    attempt.pace = loaded.pace;
    loaded.now = Math.max(loaded.now, now);
    const seq = inputs.some(isSignal) ? loaded.run.lastCommand + 1 : undefined;
    const added = inputs
      .filter((input) => 'body' in input)
      .map(({ tenant, runId, actor, context, branch, body, recordedAt = loaded.now }): Command => {
        return { tenant, runId, seq, actor, context, branch, body, recordedAt, unstored: true };
      });
    loaded.commands = loaded.commands.length > 0 ? [...loaded.commands, ...added] : added;
    const transition = await drive(this.#deps, loaded, db);
    const applied = transition.applied.filter(({ unstored }) => unstored).length;
    if (transition.progress.status === 'stalled' || (applied === 0 && added.length > 0)) {
      this.#deps.database.fallbacks.count('transition_dropped');
      return undefined;
    }
    if (applied < added.length) inputs.length = applied;
    transition.signalSeq = seq;
    for (const input of inputs) {
      if (!('body' in input)) transition.start = input;
      else if (input.lease) transition.leases.push(input.lease);
      else if (hasDedupKey(input)) transition.signalKey = input;
    }
    return transition;
  }
}

export function isSignal(input: RunInput): input is SignalInput {
  return 'body' in input && input.body.kind === 'signal';
}

/**
 * Recording the input reports whatever went wrong, and recognises a start or a result that had committed after all.
 * A signal that had committed would be applied twice or, with a key, be called a duplicate to its first sender. So
 * when the commit's outcome is unknown, the signal's sender gets the error.
 */
function afterFailure(input: RunInput, error: Error): false | Error {
  return isSignal(input) && hasCode(error, 'database_unavailable') && !wasRejected(error) && error;
}
