import { Mutex } from 'async-mutex';
import { groupBy } from '../../core/collections.ts';
import { hasCode } from '../../core/errors.ts';
import { Batcher, busy } from '../../database/batcher.ts';
import { RecentClock } from '../../database/clock.ts';
import type { Database } from '../../database/database.ts';
import { sharedReads } from '../../database/shared-reads.ts';
import type { Queryable } from '../../database/types.ts';
import type { Lease } from '../../outbox/entry.ts';
import type { Workflow } from '../../workflow/define-workflow.ts';
import type { NewCommand, SignalBody } from '../commands.ts';
import type { NewRun, RunKey } from '../run.ts';
import { idOfKey, readSeenKeys, type SignalKey } from '../signal-keys.ts';
import type { Committer } from './committer.ts';
import { type DriveParts, drive } from './drive.ts';
import { blankRun, type LiveRuns } from './live-run.ts';
import type { Transition } from './transition.ts';

export interface FusedLaneParts extends DriveParts {
  database: Database;
  liveRuns: LiveRuns;
  committer: Committer;
}

export type Fusable = RunKey & { bytes: number } & (
    | { kind: 'start'; start: NewRun; workflow: Workflow }
    | { kind: 'result'; command: NewCommand; lease: Lease }
    | { kind: 'signal'; command: NewCommand<SignalBody>; key: SignalKey | undefined }
  );

/**
 * Applies a start, a result or a signal that arose in this worker in the very commit that would have recorded it.
 * Whenever that cannot be done, the answer is false, and the caller records it the ordinary way.
 */
export class FusedLane {
  readonly #parts: FusedLaneParts;
  readonly #batcher: Batcher<Fusable, boolean | Error>;
  readonly #clock: RecentClock;
  /** One batch is worked out at a time, so that the first can be on its way while the second is. */
  readonly #turns = new Mutex();
  /** The runs in the batches that are under way. */
  readonly #moving = new Set<string>();

  constructor(parts: FusedLaneParts) {
    const { database } = parts;
    this.#parts = parts;
    this.#clock = new RecentClock(database);
    this.#batcher = new Batcher({
      keyOf: (item) => database.batchKey(item),
      overlaps: !database.adapter.embedded,
      bytesOf: ({ bytes }) => bytes,
      flush: (items) => this.#flush(items),
    });
  }

  async submit(item: Fusable): Promise<boolean> {
    const answer = await this.#batcher.submit(item);
    if (answer instanceof Error) throw answer;
    return answer;
  }

  async #flush(items: Fusable[]): Promise<(boolean | Error | typeof busy)[]> {
    const byRun = groupBy(
      items.filter(({ runId }) => !this.#moving.has(runId)),
      ({ runId }) => runId,
    );
    for (const runId of byRun.keys()) this.#moving.add(runId);
    try {
      const transitions = await this.#turns.runExclusive(() => this.#driveAll([...byRun.values()]));
      const taken = transitions.length > 0 ? await this.#parts.committer.commitFused(transitions) : [];
      const runIds = new Set(taken.map(({ run }) => run.runId));
      return items.map(({ runId }) => (byRun.has(runId) ? runIds.has(runId) : busy));
    } catch (error) {
      return items.map((item) => (byRun.has(item.runId) ? afterFailure(item, error as Error) : busy));
    } finally {
      for (const runId of byRun.keys()) this.#moving.delete(runId);
    }
  }

  async #driveAll(itemsByRun: Fusable[][]): Promise<Transition[]> {
    const { database } = this.#parts;
    // A key that is stored after this read raises its run's revision, which refuses the transition.
    const seen = await readSeenKeys(
      database,
      itemsByRun.flatMap(([item]) => (item?.kind === 'signal' && item.key) || []),
    );
    const now = await this.#clock.read();
    const db = sharedReads(database);
    const driving = itemsByRun
      .filter((own) =>
        own.every((item) => item.kind !== 'signal' || (own.length === 1 && this.#isWanted(item, seen))),
      )
      .map((own) => this.#drive(db, own, now));
    return (await Promise.all(driving)).filter((made) => !!made);
  }

  /** Trying a signal that no wait takes would cost the run its place in the cache. */
  #isWanted({ command, key }: Fusable & { kind: 'signal' }, seen: ReadonlySet<string>): boolean {
    if (key && seen.has(idOfKey(key))) return false;
    return !!this.#parts.liveRuns.awaiting(command, { name: command.body.name, branch: command.branch });
  }

  async #drive(db: Queryable, items: Fusable[], now: number): Promise<Transition | undefined> {
    const first = items[0] as Fusable;
    const run =
      first.kind === 'start'
        ? Object.assign(blankRun(first.start), { start: first.start, workflow: first.workflow })
        : this.#parts.liveRuns.take(first);
    if (!run?.caughtUp) return undefined;
    const seq = first.kind === 'signal' ? ++run.lastCommand : undefined;
    const commands = items.flatMap((item) =>
      item.kind === 'start' ? [] : { recordedAt: now, seq, fused: true, ...item.command },
    );
    const transition = await drive(this.#parts, db, { run, history: [], commands }, now);
    const applied = transition.applied.filter(({ fused }) => fused);
    if (transition.progress.status === 'stalled' || applied.length < commands.length) return undefined;
    for (const item of items) {
      if (item.kind === 'start') transition.start = item.start;
      else if (item.kind === 'result') transition.leases.push(item.lease);
      else transition.signalKey = item.key;
    }
    return transition;
  }
}

/**
 * The ordinary way reports whatever went wrong, and finds the run at fault. It would know a start or a result that
 * had committed after all, but not a signal without a key.
 */
function afterFailure(item: Fusable, error: Error): false | Error {
  return item.kind === 'signal' && !item.key && hasCode(error, 'database_unavailable') && error;
}
