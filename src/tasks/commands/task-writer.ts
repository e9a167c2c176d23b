import { setTimeout as delay } from 'node:timers/promises';
import { Semaphore } from 'async-mutex';
import { BatonflowError, hasCode } from '../../core/errors.ts';
import { FairSemaphore } from '../../core/fair-semaphore.ts';
import { faultPoint } from '../../core/fault-points.ts';
import type { Caller } from '../../core/identity.ts';
import { isUuid } from '../../core/validation.ts';
import { Batcher } from '../../database/batching/batcher.ts';
import { sharedReads } from '../../database/batching/shared-reads.ts';
import type { Database } from '../../database/database.ts';
import { isTransient, maxBusyMs, stillLocked, wasRejected } from '../../database/failures.ts';
import type { Queryable, Transaction, Tx } from '../../database/sql.ts';
import { mayAnswer, type People, type Principal } from '../../people/people.ts';
import { type PreviewDependencies, wouldRead } from '../../runs/executor/preview.ts';
import { keyOf, type RunKey } from '../../runs/run.ts';
import { type LockedRun, lockRuns } from '../../runs/storage/commands.ts';
import { isBeingStopped } from '../../runs/storage/stopping.ts';
import { keepAttachments } from '../attachments/rows.ts';
import { HookedCommits } from '../hooks/hooked-commits.ts';
import type { CountCache } from '../listing/counts.ts';
import { isEligibleNow, withEligibility } from '../review/hand-over.ts';
import { actorFor, requireAllowed, requireDelegatorAssigned } from '../rules/access.ts';
import { TaskChange } from '../rules/change.ts';
import { delegatorOf } from '../rules/seats.ts';
import { isPastExpiry, type TaskState } from '../rules/state.ts';
import { commitChanges, lockTasks } from '../storage/commit.ts';
import { readTasksByKey, type SizedTask, type WantedTask } from '../storage/read.ts';
import type { TaskListeners } from '../storage/write.ts';
import { isOpen, type TaskAction, taskNotFound } from '../task.ts';
import {
  ignores,
  isInRace,
  overtaken,
  type Replayed,
  type ReplayQuestion,
  requireInTime,
} from './late-answers.ts';

// Every change that a caller makes to a task's state takes this path: the task is read in a batch, the change is
// planned by itself with no lock, and it commits in a batch if the task's revision is still the same. So no form,
// directory or replay is ever waited for inside a batch.

/** A change that a caller wants made to one task. */
export interface TaskCommand<Result = unknown> {
  /** What the caller must be allowed to do. */
  action: TaskAction;
  taskId: string;
  /** The task's `edition` as the caller read it. The command is refused if the task has another by now. */
  edition?: number;
  /** Records what is to happen in `change`. It may read, must not write, and runs again on every retry. */
  plan(change: TaskChange, context: PlanContext): Result | Promise<Result>;
}

export interface PlanContext {
  caller: Principal;
  /** Only `complete` gets the stored context. */
  task: SizedTask;
  db: Queryable;
}

/** Thrown by a plan that must wait for the host. A plan holds one of its tenant's slots, so the writer waits, and plans again. */
export class Postponed extends Error {
  readonly until: () => Promise<unknown>;

  constructor(until: () => Promise<unknown>) {
    super('The plan has to wait.');
    this.until = until;
  }
}

interface Submission {
  caller: Principal;
  /** Until then the caller is taken to cover for no one, which the task's read checks. */
  hasReadCovers?: boolean;
  command: TaskCommand;
  /** What the directory has said of delegators: their roles, or undefined for someone who may no longer answer. */
  delegatorRoles: Map<string, string[] | undefined>;
  /** Whether the caller meets the task's conditions, once the directory has been asked. */
  isEligible?: boolean;
  replayed?: Replayed;
}

type CommandResult =
  | { kind: 'applied'; value: unknown }
  | { kind: 'refused'; error: unknown }
  /** Someone else holds the task or its run, or has changed the task. */
  | { kind: 'stale' }
  | { kind: 'postponed'; until(): Promise<unknown> }
  | { kind: 'needs_covers' }
  | { kind: 'needs_roles'; userId: string }
  | { kind: 'needs_eligibility'; task: TaskState }
  | { kind: 'needs_replay'; run: RunKey; question: ReplayQuestion };

interface Plan {
  tenant: string;
  submission: Submission;
  /** As it was read. */
  task: SizedTask;
  change: TaskChange;
  value: unknown;
}

interface TaskWriterDependencies extends TaskListeners, PreviewDependencies {
  database: Database;
  people: People;
  countCache: CountCache;
}

/** A task that is larger, with what its command reads, is read and planned apart from the batches. */
const maxSmallBytes = 32 * 1024;
const maxLargeBytesAtOnce = 32 * 1024 * 1024;
const maxLockedPauseMs = 100;
const maxReplays = 5;
/** Claims that a run ignores wake it only once in so many. */
const maxWaitingCommands = 32;

/** A worker soon applies whatever may have overtaken an answer, so the answer is tried again after these pauses. */
const overtakenPausesMs = [20, 100, 500];

/** Waiting for a worker is cheaper than a replay, which for each of a run's many raced tasks would cost their square. */
const catchUpPausesMs = [5, 10, 20, 50, 100];

const stale: CommandResult = { kind: 'stale' };

/** Applies callers' commands to tasks. The task, its history and the event for its run commit together. */
export class TaskWriter {
  readonly #deps: TaskWriterDependencies;
  readonly #reads: Batcher<WantedTask, { task: SizedTask | undefined; db: Queryable }>;
  readonly #commits: Batcher<Plan, CommandResult>;
  readonly #hooked: HookedCommits;
  /** A task takes one command at a time, since the next must see what this one did. */
  readonly #byTask = new FairSemaphore({ perOwner: 1 });
  // A plan holds what it has read until it commits. These bound that memory, and one tenant's part of it.
  readonly #plans = new FairSemaphore({ perOwner: 128, total: 1024 });
  readonly #largePlans = new FairSemaphore({ perOwner: 2, total: 16 });
  readonly #largeBytes = new Semaphore(maxLargeBytesAtOnce);

  constructor(deps: TaskWriterDependencies) {
    const { database } = deps;
    const { contention } = database;
    this.#deps = deps;
    this.#hooked = new HookedCommits(database);
    this.#reads = new Batcher({
      contention,
      keyOf: (wanted) => database.batchKey(wanted),
      bytesOf: () => maxSmallBytes,
      async flush(wanted) {
        // The plans of one batch look up the same forms.
        const db = sharedReads(database);
        return (await readTasksByKey(database, wanted, maxSmallBytes)).map((task) => ({ task, db }));
      },
    });
    this.#commits = new Batcher({
      contention,
      keyOf: (plan) => database.batchKey(plan),
      subjectOf: ({ task }) => task.taskId,
      bytesOf: ({ task, change }) => task.bytes + change.answerBytes,
      flush: (plans) => database.batchTransaction((tx) => this.#commit(tx, plans, 'skip')),
    });
  }

  /** Applies the command in a batch, or in the caller's transaction. A refusal throws, and writes nothing. */
  async execute<Result>(caller: Caller, command: TaskCommand<Result>, tx?: Tx): Promise<Result> {
    const { database, people } = this.#deps;
    const { tenant } = caller;
    const newSubmission = (replayed?: Replayed): Submission => ({
      caller: { ...caller, covers: [] },
      command,
      delegatorRoles: new Map(),
      replayed,
    });
    // The caller's transaction holds the run, so no worker could move it during a pause.
    const pausesMs = tx ? [] : [...overtakenPausesMs];
    let submission = newSubmission();
    let replays = 0;
    const catchUpMs = tx ? [] : [...catchUpPausesMs];
    for (;;) {
      const result = await (tx ? this.#tryIn(tx, submission) : this.#tryUntilFree(submission));
      if (result.kind === 'applied') return result.value as Result;
      if (result.kind === 'postponed') {
        await result.until();
        // The caller may have lost the right meanwhile.
        submission = newSubmission(submission.replayed);
      } else if (result.kind === 'needs_covers') {
        submission.caller = await people.principalOf(database.reader(tx), caller);
        submission.hasReadCovers = true;
      } else if (result.kind === 'needs_roles') {
        const delegator = await people.find(tenant, result.userId);
        submission.delegatorRoles.set(result.userId, mayAnswer(delegator) ? delegator.roles : undefined);
      } else if (result.kind === 'needs_eligibility') {
        const reader = { db: database.forTenant(tenant).reader(tx), caller: submission.caller };
        submission.isEligible = await isEligibleNow(people, reader, result.task);
      } else if (result.kind === 'needs_replay' && result.question.isTransient && catchUpMs.length > 0) {
        database.fallbacks.count('task_write_repeated');
        await delay(catchUpMs.shift());
      } else if (result.kind === 'needs_replay') {
        if (replays++ === maxReplays) throw overtaken();
        submission.replayed = await this.#replay(result.run, result.question, tx);
      } else if (result.kind === 'stale') {
        // Only in `tx`, which now holds the run, so the next try is final.
        database.fallbacks.count('task_write_repeated');
      } else if (hasCode(result.error, 'task_deadline_passed') && pausesMs.length > 0) {
        database.fallbacks.count('task_write_repeated');
        await delay(pausesMs.shift());
        submission = newSubmission(submission.replayed);
      } else throw result.error;
    }
  }

  /** The result counts only if the run still has the question's revision at the commit. */
  async #replay(run: RunKey, { event, revision, at }: ReplayQuestion, tx?: Tx): Promise<Replayed> {
    const { database } = this.#deps;
    database.fallbacks.count('answer_needed_replay');
    const isRead = await wouldRead(this.#deps, database.forTenant(run.tenant).reader(tx), run, event);
    return { isRead, revision, at };
  }

  async #tryIn(tx: Tx, submission: Submission): Promise<CommandResult> {
    const { database } = this.#deps;
    const db = database.reader(tx);
    const [task] = await readTasksByKey(db, [wantedBy(submission)]);
    const plan = await this.#plan(submission, task, db);
    if ('kind' in plan) return plan;
    if (plan.change.hook) return this.#commitWithHook(plan, tx);
    return (await database.join(tx, (joined) => this.#commit(joined, [plan], 'wait')))[0] as CommandResult;
  }

  async #commitWithHook(plan: Plan, tx?: Tx): Promise<CommandResult> {
    const commit = async (own: Transaction, ifLocked: 'wait' | 'skip'): Promise<CommandResult> =>
      (await this.#commit(own, [plan], ifLocked))[0] as CommandResult;
    return (await this.#hooked.run(plan.change, commit, tx)) ?? stale;
  }

  /** While it waits for a lock it holds no plan, so that a locked run takes nothing from its tenant's other tasks. */
  #tryUntilFree(submission: Submission): Promise<CommandResult> {
    const { tenant, taskId } = wantedBy(submission);
    const giveUpAt = performance.now() + maxBusyMs;
    return this.#byTask.run(`${isUuid(taskId) && taskId.toLowerCase()} ${tenant}`, async () => {
      for (let pauseMs = 1; ; pauseMs = Math.min(pauseMs * 2, maxLockedPauseMs)) {
        const tried = await this.#plans.run(tenant, () => this.#tryInBatches(submission));
        const result = 'kind' in tried ? tried : await this.#commitWithHook(tried);
        if (result !== stale) return result;
        if (performance.now() >= giveUpAt) throw stillLocked();
        this.#deps.database.fallbacks.count('task_write_repeated');
        await delay(pauseMs * 2 * Math.random());
      }
    });
  }

  /** Returns a plan that has a hook uncommitted, since a slow hook must hold no batch and no slot. */
  async #tryInBatches(submission: Submission): Promise<CommandResult | Plan> {
    const planAndCommit = async (
      task: SizedTask | undefined,
      db: Queryable,
    ): Promise<CommandResult | Plan> => {
      const plan = await this.#plan(submission, task, db);
      return 'kind' in plan || plan.change.hook ? plan : this.#commits.submit(plan);
    };
    const wanted = wantedBy(submission);
    const small = await this.#reads.submit(wanted);
    if (small.task) return planAndCommit(small.task, small.db);
    return this.#largePlans.run(wanted.tenant, async () => {
      const db = this.#deps.database.forTenant(wanted.tenant);
      const [task] = await readTasksByKey(db, [wanted]);
      if (!task) return planAndCommit(task, db);
      db.fallbacks.count('large_task_read_alone');
      return this.#largeBytes.runExclusive(
        () => planAndCommit(task, db),
        Math.min(task.bytes, maxLargeBytesAtOnce),
      );
    });
  }

  /** Checks the caller's access, and plans the change in memory. A refusal throws. */
  async #plan(
    submission: Submission,
    found: SizedTask | undefined,
    db: Queryable,
  ): Promise<Plan | CommandResult> {
    const { caller, command, delegatorRoles } = submission;
    if (found?.isCovering && !submission.hasReadCovers) return { kind: 'needs_covers' };
    const hasConditions =
      !!found?.eligibleIf.length && (command.action === 'complete' || command.action === 'claim');
    // The directory has the last word, and not the task's last review. It is asked once all else allows the command.
    const current = hasConditions
      ? withEligibility(found, caller.actor.userId as string, submission.isEligible ?? true)
      : found;
    const task = requireAllowed(caller, current, command.taskId, command.action);
    if (hasConditions && submission.isEligible === undefined) return { kind: 'needs_eligibility', task };
    requireEdition(task, command.edition);
    const delegator =
      command.action === 'complete' && this.#deps.people.hasDirectory && delegatorOf(caller, task);
    if (delegator && !delegatorRoles.has(delegator)) return { kind: 'needs_roles', userId: delegator };
    if (delegator) requireDelegatorAssigned(task, delegator, delegatorRoles.get(delegator));
    const change = new TaskChange(task, actorFor(caller, task, command.action));
    change.stored = found;
    try {
      const value = await command.plan(change, { caller, task, db });
      return change.entries.length > 0
        ? { tenant: task.tenant, submission, task, change, value }
        : { kind: 'applied', value };
    } catch (error) {
      if (error instanceof Postponed) return { kind: 'postponed', until: error.until };
      throw error;
    }
  }

  /** Locks the runs and then the tasks, and writes the plans that still hold. Returns a result for each. */
  async #commit(
    tx: Transaction,
    plans: readonly Plan[],
    ifLocked: 'wait' | 'skip',
  ): Promise<CommandResult[]> {
    const deps = this.#deps;
    tx.afterCommit(() => {
      for (const { submission } of plans) deps.countCache.forget(submission.caller);
    });
    await faultPoint(tx, 'tasks.beforeWrite');
    const tasks = plans.map(({ task }) => task);
    const lockedRuns = new Map((await lockRuns(tx, tasks, ifLocked)).map((run) => [keyOf(run), run]));
    const lockedTasks = await lockTasks(tx, tasks, ifLocked);

    const changes: TaskChange[] = [];
    const changedRuns = new Map<string, LockedRun>();
    const accept = async ({ submission, task, change, value }: Plan): Promise<CommandResult> => {
      const [run, locked] = [lockedRuns.get(keyOf(task)), lockedTasks.get(task.taskId)];
      if (!locked) throw taskNotFound(submission.command.taskId);
      if (!run || locked.revision !== task.revision) return stale;
      if (isPastExpiry(task, locked.now) && !isPastExpiry(task, task.now)) return stale;
      // An event that competes with this one is not visible yet if it is in the same batch.
      if (changedRuns.has(keyOf(task)) && (isInRace(locked) || submission.replayed)) return stale;
      // A vote on one stage changes the stages beside it.
      if (task.parallel && changedRuns.has(keyOf(task))) return stale;
      const isDecision = task.isDeciding && submission.command.action === 'complete';
      const { parentRunId } = locked;
      const isStopped =
        run.closing ||
        (isDecision && parentRunId !== null && (await isBeingStopped(tx, run, parentRunId, ifLocked)));
      if (isStopped === undefined) return stale;
      if (isStopped) throw new BatonflowError('task_closed', 'This task is canceled, as its workflow is.');
      // The run must order the event by the time at which it was found to be in time.
      change.recordedAt = locked.now;
      if (submission.command.action === 'complete') {
        const question = await requireInTime(tx, change, locked, submission.replayed);
        if (question)
          return { kind: 'needs_replay', run: { tenant: run.tenant, runId: run.runId }, question };
      }
      const hasRoom = run.lastCommand % maxWaitingCommands < maxWaitingCommands - 1;
      if (hasRoom && isOpen(change.task) && ignores(locked, change.events)) change.canWait = true;
      // Last, because it writes, and a refused command must not.
      if (change.files) await keepAttachments(tx, task, change.files);
      changes.push(change);
      changedRuns.set(keyOf(task), run);
      return { kind: 'applied', value };
    };
    const results: CommandResult[] = [];
    for (const plan of plans) {
      try {
        results.push(await accept(plan));
      } catch (error) {
        // A failed statement has aborted the transaction for the whole batch.
        if (wasRejected(error) || isTransient(error)) throw error;
        results.push({ kind: 'refused', error });
      }
    }
    if (changes.length > 0) await commitChanges(tx, deps, [...changedRuns.values()], changes);
    return results;
  }
}

function wantedBy({ caller, command }: Submission): WantedTask {
  const { taskId, action } = command;
  return { tenant: caller.tenant, taskId, userId: caller.actor.userId, withContext: action === 'complete' };
}

function requireEdition(task: TaskState, edition: number | undefined): void {
  if (edition === undefined || edition === task.edition) return;
  throw new BatonflowError(
    'task_changed',
    "The task's title or description has changed, or its requester has replied. Read it again before you answer.",
  );
}
