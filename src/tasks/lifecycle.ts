import { BatonflowError } from '../core/errors.ts';
import type { Actor } from '../core/identity.ts';
import type { Sql } from '../database/sql.ts';
import type { Transaction } from '../database/types.ts';
import type { Standing } from '../people/people.ts';
import { lockRuns } from '../runs/commands.ts';
import { Change } from './change.ts';
import { commitChanges, type Listeners } from './commit.ts';
import { observeCommit } from './observer.ts';
import { readTaskFor } from './read.ts';
import { seatOf } from './rules/seats.ts';
import type { TaskState } from './state.ts';
import { type TaskAction, taskNotFound } from './task.ts';
import { writeNote } from './write.ts';

export interface Act<More, Result> {
  caller: Standing;
  taskId: string;
  /** What the caller must be allowed. */
  action: TaskAction | 'view';
  moreColumns?: Sql;
  /** Puts what is to happen into `change`. It may read, must not write, and runs again if someone else comes first. */
  plan(change: Change, task: TaskState & More): Result | Promise<Result>;
  /** A last check, under the run's lock. */
  confirm?(task: TaskState): Promise<void>;
}

/** The one way in which callers change tasks. The task, its history and the run's command commit together. */
export class Lifecycle {
  readonly #listeners: Listeners;

  constructor(listeners: Listeners) {
    this.#listeners = listeners;
  }

  /** Changes the task's state. A refusal writes nothing. */
  async act<More, Result>(tx: Transaction, act: Act<More, Result>): Promise<Result> {
    const { change, task, result } = await plan(tx, act);
    if (change.entries.length === 0) return result;
    const runs = await lockRuns(tx, [task], 'wait');
    if (!runs[0]) throw taskNotFound(act.taskId);
    if (runs[0].closing) {
      // The task may have ended the run, and then says who acted.
      await readTaskFor(tx, act.caller, act.taskId, act.action);
      throw new BatonflowError('task_closed', 'This task is canceled, as its workflow is.');
    }
    await act.confirm?.(task);
    // Someone else came first. Under the lock a second look is final, and says who.
    return (await commitChanges(tx, this.#listeners, runs, [change])) ? result : this.act(tx, act);
  }

  /**
   * Adds to the task's history without changing its state, and without waiting for its run. When it returns, `tx`
   * holds the task, and the caller is still allowed `action`.
   */
  async note<More, Result>(tx: Transaction, act: Omit<Act<More, Result>, 'confirm'>): Promise<Result> {
    const { change, result } = await plan(tx, act);
    if (!(await writeNote(tx, change))) return this.note(tx, act);
    observeCommit(tx, this.#listeners.monitor, [change]);
    tx.afterCommit(() => this.#listeners.wakeups.announce(`changed:${act.caller.tenant}`));
    return result;
  }
}

async function plan<More, Result>(
  tx: Transaction,
  act: Act<More, Result>,
): Promise<{ change: Change; task: TaskState; result: Result }> {
  const task = await readTaskFor<More>(tx, act.caller, act.taskId, act.action, act.moreColumns);
  const change = new Change(task, actorOn(act, task));
  return { change, task, result: await act.plan(change, task) };
}

/** Names both people when one acts from another's seat. */
function actorOn({ caller, action }: Pick<Act<never, never>, 'caller' | 'action'>, task: TaskState): Actor {
  const { actor } = caller;
  const usesSeat =
    action === 'claim' || action === 'complete' || action === 'delegate' || action === 'unclaim';
  const seat = usesSeat ? seatOf(caller, task)?.owner : undefined;
  return actor.kind === 'user' && seat !== undefined && seat !== actor.userId
    ? { ...actor, onBehalfOf: seat }
    : actor;
}
