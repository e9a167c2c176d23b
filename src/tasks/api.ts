import { z } from 'zod';
import type { Calendars } from '../calendars/calendars.ts';
import { type ItemError, toItemError } from '../core/bulk.ts';
import type { Caller } from '../core/identity.ts';
import { limits } from '../core/limits.ts';
import type { Logger } from '../core/logger.ts';
import type { Page, PageOptions } from '../core/paging.ts';
import type { Deadline } from '../core/time.ts';
import { check, idSchema } from '../core/validation.ts';
import type { Tx } from '../database/sql.ts';
import type { Wakeups } from '../database/wakeups.ts';
import { checkWrite, type WriteOptions, writeFields, writeSchema } from '../database/write-options.ts';
import { localeFields } from '../forms/present/viewer.ts';
import type { Candidate } from '../people/api.ts';
import { type AnswerDependencies, completeTask, type TaskAnswer } from './commands/answer.ts';
import type { TaskCommand } from './commands/task-writer.ts';
import { type CountCache, type CountOptions, countTasks, type TaskCounts } from './listing/counts.ts';
import { type ListDependencies, listTasks, type TaskFilter } from './listing/list.ts';
import { getTask, listTaskHistory } from './present.ts';
import { type ProgressDependencies, readProgress, type TaskProgress } from './progress.ts';
import { type CandidateQuery, listCandidates, vetAssignment, vetDelegate } from './review/hand-over.ts';
import { recheckTask } from './review/recheck.ts';
import { claim, delegate, reassign, unclaim } from './rules/assignment.ts';
import { cancel } from './rules/ending.ts';
import { updateFields } from './rules/update.ts';
import { answerFields, assignmentSchema, reasonFields, taskUpdateFields } from './schemas.ts';
import { readerFor, type TaskReader } from './storage/read.ts';
import type {
  Assignment,
  Completion,
  LocaleOptions,
  Priority,
  Task,
  TaskAction,
  TaskHistoryEntry,
  TaskSummary,
} from './task.ts';

// To add a command:
// 1. Name it in `taskActions` (task.ts), and say who may use it in `permissions` (rules/access.ts).
// 2. Write its effect as a function of a `TaskChange` (rules/). Record an existing history action, such as `updated`,
//    where one fits. A new one goes in `historyActions` (task.ts), in events/event.ts, and in
//    ui/task/history/describe-entry.ts, which has its words.
// 3. Add its method here, and list it in docs/reference/tasks.md.

export type BulkResult<Result = undefined> = { taskId: string } & (
  | { ok: true; result: Result }
  | { ok: false; error: ItemError }
);

export interface CompleteOptions extends WriteOptions, LocaleOptions {
  /** Makes it safe to send again: the same person with the same key gets the first answer back. */
  idempotencyKey?: string;
  /** The task's `edition` as the person read it. If it has another by now, the answer is refused. */
  edition?: number;
}

export interface ReasonOptions extends WriteOptions {
  /** Kept in the task's history. */
  reason?: string;
}

/** The tasks that one caller may see. Any other task is reported as not found. */
export interface Tasks {
  /** By default the open tasks that the caller may act on, the most urgent first. */
  list(filter?: TaskFilter): Promise<Page<TaskSummary>>;
  /** How many tasks the same filter lists, in all and by group. A large count may be a few seconds old. */
  count(options?: CountOptions): Promise<TaskCounts>;
  get(taskId: string, options?: LocaleOptions): Promise<Task>;
  history(taskId: string, options?: PageOptions): Promise<Page<TaskHistoryEntry>>;
  /** How far the task's run has come, and for those who decide it, the earlier votes, questions and amendments. */
  progress(taskId: string): Promise<TaskProgress>;
  /** Reserves the task for the caller. A task can be completed without a claim. */
  claim(taskId: string, options?: WriteOptions): Promise<void>;
  /** Releases a claim, or ends a delegation from or to the caller. */
  unclaim(taskId: string, options?: WriteOptions): Promise<void>;
  /** Validates the answer against the task's form. If two people race, one gets `task_closed`. */
  complete(taskId: string, formData: unknown, options?: CompleteOptions): Promise<Completion>;
  /** Up to 20 people to whom the caller could hand the task, and who could then answer it. */
  candidates(taskId: string, query: CandidateQuery): Promise<Candidate[]>;
  /** Lets someone else answer in the caller's place. */
  delegate(taskId: string, userId: string, options?: ReasonOptions): Promise<void>;
  /** Replaces the assignees. This and `update` need the right `tasks:admin`. */
  reassign(taskId: string, assignTo: Partial<Assignment>, options?: ReasonOptions): Promise<void>;
  update(
    taskId: string,
    changes: { priority?: Priority; dueDate?: Deadline | null },
    options?: ReasonOptions,
  ): Promise<void>;
  /** It needs the right `tasks:admin`, unless the caller made the task with `create`. */
  cancel(taskId: string, options?: ReasonOptions): Promise<void>;
  /** Reviews the task against the directory at once. It needs `tasks:admin`, and a worker records the result a moment later. */
  recheck(taskId: string): Promise<{ needsAttention: boolean }>;
  /** These three take up to 200 tasks, and return a result for each. */
  claimMany(taskIds: readonly string[]): Promise<BulkResult<void>[]>;
  completeMany(answers: readonly TaskAnswer[]): Promise<BulkResult<Completion>[]>;
  reassignMany(
    taskIds: readonly string[],
    assignTo: Partial<Assignment>,
    options?: { reason?: string },
  ): Promise<BulkResult<void>[]>;
}

const reasonSchema = z.strictObject({ ...writeFields, ...reasonFields });
const bulkReasonSchema = z.strictObject(reasonFields);
const completeSchema = z.strictObject({ ...writeFields, ...answerFields });
const answerSchema = z.strictObject({ taskId: z.string(), formData: z.unknown(), ...answerFields });
const taskIdSchema = z.string().transform((taskId) => ({ taskId }));
const changesSchema = z.strictObject(taskUpdateFields);
const localeSchema = z.strictObject(localeFields);

type Plan = TaskCommand<void>['plan'];

interface TasksDependencies extends ProgressDependencies, AnswerDependencies, ListDependencies {
  calendars: Calendars;
  countCache: CountCache;
  logger: Logger;
  wakeups: Wakeups;
}

export function createTasks(deps: TasksDependencies, caller: Caller): Tasks {
  const { database, people, calendars, taskWriter, logger } = deps;
  const { tenant } = caller;

  const reader = (tx?: Tx): Promise<TaskReader> => readerFor(deps, caller, tx);

  const execute = (action: TaskAction, taskId: string, plan: Plan, tx?: Tx): Promise<void> =>
    taskWriter.execute(caller, { action, taskId, plan }, tx);

  const checkAssignment = async (given: unknown): Promise<Assignment> => {
    const assignment = check(assignmentSchema, given, 'invalid_argument', 'The assignment');
    await people.requireKnown(tenant, assignment.users, assignment.roles);
    return assignment;
  };

  const reassignTo = async (
    assignment: Assignment,
    taskId: string,
    reason?: string,
    tx?: Tx,
  ): Promise<void> => {
    await vetAssignment(people, await reader(tx), taskId, assignment);
    await execute('reassign', taskId, (change) => reassign(change, assignment, reason), tx);
  };

  return {
    list: async (filter = {}) => listTasks(deps, caller, filter),
    count: async (options = {}) => countTasks(deps, caller, options),
    async get(taskId, options = {}) {
      const locale = check(localeSchema, options, 'invalid_argument', 'The options object of tasks.get');
      return getTask(await reader(), people, taskId, locale);
    },
    history: async (taskId, options = {}) => listTaskHistory(await reader(), taskId, options),
    progress: async (taskId) => readProgress(await reader(), deps, taskId),

    async claim(taskId, options) {
      const { tx } = checkWrite(database, 'tasks.claim', writeSchema, options);
      await execute('claim', taskId, claim, tx);
    },
    async unclaim(taskId, options) {
      const { tx } = checkWrite(database, 'tasks.unclaim', writeSchema, options);
      await execute('unclaim', taskId, (change, context) => unclaim(change, context.caller), tx);
    },
    async complete(taskId, formData, options) {
      const { tx, ...rest } = checkWrite(database, 'tasks.complete', completeSchema, options);
      return completeTask(deps, caller, { ...rest, taskId, formData }, { tx });
    },
    candidates: async (taskId, query) => listCandidates(people, await reader(), taskId, query),
    async delegate(taskId, userId, options) {
      const { tx, reason } = checkWrite(database, 'tasks.delegate', reasonSchema, options);
      await people.requireKnown(tenant, [check(idSchema, userId, 'invalid_argument', 'The delegate')]);
      const roles = await vetDelegate(people, await reader(tx), taskId, userId);
      await execute('delegate', taskId, (change) => delegate(change, { userId, roles }, reason), tx);
    },
    async reassign(taskId, assignTo, options) {
      const { tx, reason } = checkWrite(database, 'tasks.reassign', reasonSchema, options);
      await reassignTo(await checkAssignment(assignTo), taskId, reason, tx);
    },
    async update(taskId, changes, options) {
      const { tx, reason } = checkWrite(database, 'tasks.update', reasonSchema, options);
      const { priority, dueDate: due } = check(changesSchema, changes, 'invalid_argument', 'The change');
      const plan: Plan = async (change, { db, task }) => {
        const dueDate = due == null ? due : await calendars.resolve(db, tenant, due, task.now, 'The dueDate');
        updateFields(change, { priority, dueDate }, reason);
      };
      await execute('update', taskId, plan, tx);
    },
    async recheck(taskId) {
      database.refuseReentry('tasks.recheck');
      return recheckTask(deps, await reader(), taskId);
    },
    async cancel(taskId, options) {
      const { tx, reason } = checkWrite(database, 'tasks.cancel', reasonSchema, options);
      await execute('cancel', taskId, (change) => cancel(change, reason), tx);
    },

    async claimMany(taskIds) {
      database.refuseReentry('tasks.claimMany');
      const tasks = checkList(taskIdSchema, taskIds);
      return forEachTask(logger, tasks, ({ taskId }) => execute('claim', taskId, claim));
    },
    async completeMany(answers) {
      database.refuseReentry('tasks.completeMany');
      const checked = checkList(answerSchema, answers);
      return forEachTask(logger, checked, (answer) => completeTask(deps, caller, answer, { bulk: true }));
    },
    async reassignMany(taskIds, assignTo, options) {
      const { reason } = checkWrite<ReasonOptions>(database, 'tasks.reassignMany', bulkReasonSchema, options);
      const [tasks, assignment] = [checkList(taskIdSchema, taskIds), await checkAssignment(assignTo)];
      return forEachTask(logger, tasks, ({ taskId }) => reassignTo(assignment, taskId, reason));
    },
  };
}

function checkList<Item>(item: z.ZodType<Item>, given: unknown): Item[] {
  return check(z.array(item).max(limits.maxPageSize), given, 'invalid_argument', 'The list of tasks');
}

/** Returns a result for each item, in order. One task's failure does not stop the others. */
async function forEachTask<Item extends { taskId: string }, Result>(
  logger: Logger,
  items: readonly Item[],
  work: (item: Item) => Promise<Result>,
): Promise<BulkResult<Result>[]> {
  const results: BulkResult<Result>[] = [];
  for (const item of items) {
    const { taskId } = item;
    try {
      results.push({ taskId, ok: true, result: await work(item) });
    } catch (thrown) {
      const error = toItemError(thrown, (err) =>
        logger.error({ err, taskId }, 'A bulk action failed for a task'),
      );
      results.push({ taskId, ok: false, error });
    }
  }
  return results;
}
