import { BatonflowError, fieldError, formatPath } from '../core/errors.ts';
import { type Caller, systemActor } from '../core/identity.ts';
import { encodeOwn, toJson } from '../database/codec.ts';
import { sql } from '../database/sql.ts';
import type { Transaction } from '../database/types.ts';
import type { Wakeups } from '../database/wakeups.ts';
import type { FormRegistry } from '../forms/registry.ts';
import { appendCommands, lockRuns, type NewCommand } from '../runs/commands.ts';
import { readRun } from '../runs/read.ts';
import type { RunKey, Waiting } from '../runs/run.ts';
import type { SubjectEvent } from '../workflow/events.ts';
import { readTaskFor, type TaskRow } from './read.ts';
import { type TaskAction, type TaskKey, taskEventName, taskNotFound } from './task.ts';
import { cancelTasksOfBranches, markClaimed, markCompleted, markUnclaimed } from './write.ts';

/** A change that has been checked: how to write it, and what the run is to hear of it. */
interface Change {
  write(): Promise<boolean>;
  event: SubjectEvent;
}

/** What people do to tasks. The task, its history and the run's command commit together, and a refusal writes nothing. */
export class Lifecycle {
  readonly #forms: FormRegistry;
  readonly #wakeups: Wakeups;

  constructor(forms: FormRegistry, wakeups: Wakeups) {
    this.#forms = forms;
    this.#wakeups = wakeups;
  }

  claim(tx: Transaction, caller: Caller, taskId: string): Promise<void> {
    const userId = caller.actor.userId as string;
    return this.#act(tx, caller, taskId, 'claim', async (task) => {
      if (task.status === 'claimed') return undefined;
      return {
        write: () => markClaimed(tx, task, userId),
        event: { name: taskEventName(task.taskId, 'Claimed'), payload: encodeOwn({ userId }) },
      };
    });
  }

  unclaim(tx: Transaction, caller: Caller, taskId: string): Promise<void> {
    return this.#act(tx, caller, taskId, 'unclaim', async (task) => ({
      write: () => markUnclaimed(tx, task, caller.actor.userId),
      event: {
        name: taskEventName(task.taskId, 'Unclaimed'),
        payload: encodeOwn({ userId: task.claimedBy }),
      },
    }));
  }

  complete(tx: Transaction, caller: Caller, taskId: string, given: unknown): Promise<void> {
    const userId = caller.actor.userId as string;
    return this.#act(tx, caller, taskId, 'complete', async (task) => {
      // A form's answer is JSON on every channel, and what is checked is what is stored.
      const formData = toJson(given, 'The form data');
      const issues = (await this.#forms.load(tx, task)).validate(formData);
      if (issues.length > 0) {
        const fields = issues.map(({ path, message }) => ({ path: formatPath(path), message }));
        throw fieldError('invalid_form_data', 'The form data is not valid', fields);
      }
      return {
        write: () => markCompleted(tx, task, userId, formData),
        event: {
          name: taskEventName(task.taskId, 'Complete'),
          payload: encodeOwn(formData),
          closes: {
            code: 'task_closed',
            message: `Task ${task.taskId} was completed, and has no more events.`,
          },
        },
      };
    });
  }

  /** Cancels the tasks of branches that have lost. `tx` holds their runs. One that is already completed stays so. */
  async abandon(tx: Transaction, tasks: (RunKey & TaskKey)[]): Promise<void> {
    const canceled = await cancelTasksOfBranches(tx, tasks);
    const commands = tasks
      .filter(({ taskId }) => canceled.has(taskId))
      .map(({ tenant, runId, taskId }): NewCommand => {
        const closes = {
          code: 'task_canceled',
          message: `Task ${taskId} was canceled, as its branch lost.`,
          abruptly: true,
        } as const;
        const event = { name: taskEventName(taskId, 'Canceled'), payload: encodeOwn({}), closes };
        return {
          tenant,
          runId,
          actor: systemActor('branch closed'),
          branch: null,
          body: { kind: 'event', event },
        };
      });
    if (commands.length === 0) return;
    const runs = new Map((await lockRuns(tx, commands, 'wait')).map((run) => [run.runId, run]));
    await appendCommands(tx, this.#wakeups, [...runs.values()], commands);
  }

  async #act(
    tx: Transaction,
    caller: Caller,
    taskId: string,
    action: TaskAction,
    plan: (task: TaskRow) => Promise<Change | undefined>,
  ): Promise<void> {
    const task = await readTaskFor(tx, caller, taskId, action);
    const change = await plan(task);
    if (!change) return;
    const [run] = await lockRuns(tx, [task], 'wait');
    if (!run) throw taskNotFound(taskId);
    if (run.closing) throw new BatonflowError('task_closed', 'This task is canceled.');
    if (action === 'complete') await requireInTime(tx, task);
    // Someone else came first. Under the lock a second look is final, and says who.
    if (!(await change.write())) return this.#act(tx, caller, taskId, action, plan);
    const body = { kind: 'event', event: change.event } as const;
    await appendCommands(tx, this.#wakeups, [run], [{ ...run, body, actor: caller.actor, branch: null }]);
    tx.afterCommit(() => this.#wakeups.announce(`changed:${caller.tenant}`));
  }
}

/** No one is told that their answer counts when the run is about to take its timeout instead. */
async function requireInTime(tx: Transaction, task: TaskRow): Promise<void> {
  const { waits, deadlineAt, now } = await readRun<{
    waits: Waiting<number>[] | null;
    deadlineAt: number | null;
    now: number;
  }>(tx, task, sql`r.waiting_for::json as waits, r.deadline_at as "deadlineAt", batonflow.now() as now`);
  const name = taskEventName(task.taskId, 'Complete');
  const own = waits?.find(({ names }) => names.includes(name));
  // A timer in another branch of the same fork may be about to close the task's branch.
  const bearsOnIt = (wait: Waiting<number>): boolean =>
    wait === own || (!!own?.branch && wait.branch?.fork === own.branch.fork);
  const deadlines = [deadlineAt, ...(waits ?? []).filter(bearsOnIt).map(({ until }) => until)];
  if (!deadlines.some((at) => typeof at === 'number' && at <= now)) return;
  throw new BatonflowError(
    'task_deadline_passed',
    'The time for this answer has run out. If the task is still open in a moment, send it again.',
  );
}
