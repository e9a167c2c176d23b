import { groupBy } from '../../core/collections.ts';
import { Batcher } from '../../database/batcher.ts';
import { readClock } from '../../database/clock.ts';
import type { Database } from '../../database/database.ts';
import { sharedReads } from '../../database/shared-reads.ts';
import type { Queryable } from '../../database/types.ts';
import type { Lease } from '../../outbox/entry.ts';
import type { Workflow } from '../../workflow/define-workflow.ts';
import type { NewCommand } from '../commands.ts';
import type { NewRun, RunKey } from '../run.ts';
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
    | { start: NewRun; workflow: Workflow; command?: undefined }
    | { command: NewCommand; lease: Lease; start?: undefined }
  );

/**
 * Applies a start or a result that arose in this worker in the very commit that would have recorded it.
 * Whenever that cannot be done, the answer is false, and the caller records it the ordinary way.
 */
export class FusedLane {
  readonly #parts: FusedLaneParts;
  readonly #batcher: Batcher<Fusable, boolean>;

  constructor(parts: FusedLaneParts) {
    this.#parts = parts;
    this.#batcher = new Batcher({
      keyOf: (item) => parts.database.batchKey(item),
      bytesOf: ({ bytes }) => bytes,
      // The ordinary way reports whatever went wrong here, and finds the run at fault.
      flush: (items) => this.#flush(items).catch(() => items.map(() => false)),
    });
  }

  submit(item: Fusable): Promise<boolean> {
    return this.#batcher.submit(item);
  }

  async #flush(items: Fusable[]): Promise<boolean[]> {
    const now = await readClock(this.#parts.database);
    const db = sharedReads(this.#parts.database);
    const byRun = groupBy(items, ({ runId }) => runId).values();
    const transitions = (await Promise.all(Array.from(byRun, (own) => this.#drive(db, own, now)))).filter(
      (made) => !!made,
    );
    const taken = transitions.length > 0 ? await this.#parts.committer.commitFused(transitions) : [];
    const runIds = new Set(taken.map(({ run }) => run.runId));
    return items.map(({ runId }) => runIds.has(runId));
  }

  async #drive(db: Queryable, items: Fusable[], now: number): Promise<Transition | undefined> {
    const first = items[0] as Fusable;
    const { start } = first;
    const run = first.start
      ? Object.assign(blankRun(first.start), { start, workflow: first.workflow })
      : this.#parts.liveRuns.take(first);
    if (!run?.caughtUp) return undefined;
    const commands = items.flatMap(({ command }) => (command ? { recordedAt: now, ...command } : []));
    const transition = await drive(this.#parts, db, { run, history: [], commands }, now);
    if (
      transition.progress.status === 'stalled' ||
      transition.applied.filter(({ seq }) => !seq).length < commands.length
    ) {
      return undefined;
    }
    transition.start = start;
    transition.leases = items.flatMap((item) => (item.command ? item.lease : []));
    return transition;
  }
}
