import { withTimeout } from '../../core/async.ts';
import { Batcher, busy } from '../../database/batching/batcher.ts';
import type { Database } from '../../database/database.ts';
import { isTransient, wasContended, wasRejected } from '../../database/failures.ts';
import type { Recorder } from '../recorder.ts';
import type { Committer } from './commit.ts';
import { type RebaseOutcome, rebase } from './rebase.ts';
import type { Transition } from './transition.ts';

/** Resolves to a run's next transition, or to nothing if there is none to commit. */
export type Drive = Promise<Transition | undefined>;

interface LateCommit {
  tenant: string;
  transition: Transition;
  /** When it was first tried. */
  since?: number;
  wasRebased?: boolean;
}

/** How long a batch waits for its runs' functions. */
const patienceMs = 25;
/** A larger transition would hold up the others in its statement. */
const maxSharedBytes = 256 * 1024;
/** How long a transition waits for a lock if it is large, since others may need its memory, or if a sender awaits it. */
const maxHurriedWaitMs = 1000;
/** Hosts' recorders take connections as one tenant does, so that they never have them all. */
const recordersOwner = '\0recorders';

/**
 * The one way in which computed transitions commit. Those of a batch that are ready in time share a write. The rest
 * commit late, outside the batch: the slow, the large, those with a host's recorder, and those whose run is locked or
 * has changed.
 */
export class CommitQueue {
  readonly #database: Database;
  readonly #committer: Committer;
  readonly #hostRecorders: ReadonlySet<string>;
  readonly #late: Batcher<LateCommit, boolean | Error>;

  constructor(database: Database, committer: Committer, recorders: ReadonlyMap<string, Recorder>) {
    this.#database = database;
    this.#committer = committer;
    this.#hostRecorders = new Set(
      [...recorders.values()].flatMap(({ name, isHosts }) => (isHosts ? name : [])),
    );
    this.#late = new Batcher({
      keyOf: ({ tenant, transition }) => {
        if (this.#usesHostRecorder(transition)) return `recorder ${tenant}`;
        return isLarge(transition) ? `large ${tenant}` : `shared ${database.batchKey({ tenant })}`;
      },
      bytesOf: ({ transition }) => transition.bytes,
      subjectOf: ({ transition }) => transition.run.runId,
      contention: database.contention,
      flush: (commits) => this.#flushOrSplit(commits),
    });
  }

  /** Waits for the drives, but not for long. Returns the transitions that can share a write. */
  async gather(drives: readonly Drive[]): Promise<Set<Transition>> {
    const ready = new Set<Transition>();
    let isOpen = true;
    const note = (transition: Transition | undefined): void => {
      if (transition && isOpen && this.#canShare(transition)) ready.add(transition);
    };
    const noted = Promise.all(drives.map((drive) => drive.then(note, ignore)));
    await withTimeout<unknown>(patienceMs, noted, () => this.#database.fallbacks.count('run_left_batch'));
    isOpen = false;
    return ready;
  }

  /**
   * Writes the `shared` transitions. It then returns, for each drive, whether its transition commits in the end. That
   * rejects with what the drive threw, or with what kept the transition from committing.
   */
  async commit(drives: readonly Drive[], shared: ReadonlySet<Transition>): Promise<Promise<boolean>[]> {
    let written: Set<Transition> | undefined;
    let outage: unknown;
    try {
      if (shared.size > 0) written = new Set(await this.#committer.commitUnlocked([...shared]));
    } catch (error) {
      // After a lost connection the batch may have committed.
      if (isTransient(error) && !wasRejected(error) && !wasContended(error)) outage = error;
    }
    return drives.map((drive) =>
      drive.then((transition) => {
        if (!transition || written?.has(transition)) return !!transition;
        if (outage && shared.has(transition)) throw outage;
        const isRefusedStart = transition.start && written && shared.has(transition);
        return !isRefusedStart && this.commitLate(transition);
      }),
    );
  }

  /** False if the transition no longer holds. */
  async commitLate(transition: Transition): Promise<boolean> {
    const commit: LateCommit = { tenant: transition.run.tenant, transition };
    const outcome = await this.#late.submit(commit).catch((error: Error) => error);
    if (typeof outcome === 'boolean') return outcome;
    // What it read of the run's tasks may be out of date, so the error is not held against the run.
    if (commit.wasRebased && !isTransient(outcome)) return this.#drop();
    throw outcome;
  }

  /** The batcher takes apart a batch that the database refuses. This does the same if a recorder fails. */
  async #flushOrSplit(commits: LateCommit[]): Promise<(boolean | Error | typeof busy)[]> {
    try {
      return await this.#flush(commits);
    } catch (error) {
      if (commits.length === 1 || wasRejected(error) || isTransient(error)) throw error;
    }
    const outcomes: (boolean | Error | typeof busy)[] = [];
    for (const commit of commits)
      outcomes.push(
        ...(await this.#flush([commit]).catch(
          (error: Error) => [wasContended(error) ? busy : error] as const,
        )),
      );
    return outcomes;
  }

  async #flush(commits: LateCommit[]): Promise<(boolean | typeof busy)[]> {
    const now = performance.now();
    const worthTrying = commits.filter((commit) => {
      commit.since ??= now;
      const isHurried = isLarge(commit.transition) || commit.transition.signalSeq !== undefined;
      return !isHurried || now - commit.since < maxHurriedWaitMs;
    });
    const transitions = worthTrying.map(({ transition }) => transition);
    const outcomes = new Map<LateCommit, RebaseOutcome | undefined>();
    const usesHost = transitions.some((each) => this.#usesHostRecorder(each));
    const database = usesHost ? this.#database.forTenant(recordersOwner) : this.#database;
    const written = await this.#committer.commitLocked(database, async (tx) => {
      const rebased = await rebase(tx, transitions);
      for (const [index, commit] of worthTrying.entries()) {
        outcomes.set(commit, rebased[index]);
        commit.wasRebased ||= rebased[index] === 'rebased';
      }
      return transitions.filter((_, index) => rebased[index] === 'unchanged' || rebased[index] === 'rebased');
    });
    return commits.map((commit) => {
      const outcome = outcomes.get(commit);
      if (!written.includes(commit.transition))
        return outcome === 'locked' ? busy : !commit.transition.start && this.#drop();
      if (outcome === 'rebased') this.#database.fallbacks.count('transition_rebased');
      return true;
    });
  }

  #canShare(transition: Transition): boolean {
    const isApart = this.#database.contention.isApart(transition.run.tenant);
    return !isApart && !isLarge(transition) && !this.#usesHostRecorder(transition);
  }

  #drop(): false {
    this.#database.fallbacks.count('transition_dropped');
    return false;
  }

  #usesHostRecorder({ effects, closes }: Transition): boolean {
    const names = this.#hostRecorders;
    return (
      names.size > 0 &&
      [...closes, ...effects.map(({ recorder }) => recorder)].some((name) => names.has(name))
    );
  }
}

function isLarge({ bytes, heldBytes, progress }: Transition): boolean {
  return Math.max(bytes, heldBytes) + ((progress.data ?? progress.dataPatch)?.length ?? 0) > maxSharedBytes;
}

function ignore(): void {}
