import { v7 as timeOrderedUuid } from 'uuid';
import { z } from 'zod';
import { BatonflowError, hasCode, quote } from '../../core/errors.ts';
import { type Caller, personBehind } from '../../core/identity.ts';
import { check, idSchema } from '../../core/validation.ts';
import { decode, encode } from '../../database/codec.ts';
import { sql } from '../../database/sql.ts';
import { checkWrite, type WriteOptions, writeFields } from '../../database/write-options.ts';
import type { AnswerOf, FormOrSchema } from '../../forms/form.ts';
import { redactAnswer } from '../../forms/present/role-view.ts';
import { withPlainForm } from '../../forms/standard-schema.ts';
import { directWorkflowId } from '../../runs/internal-runs.ts';
import type { NewRun, RunKey } from '../../runs/run.ts';
import { digestOf, findRepeated, StartWriter } from '../../runs/storage/start-writer.ts';
import { storeTemporaries } from '../definitions/temporary-forms.ts';
import { creatorOf, requireMayCreate } from '../rules/access.ts';
import { viewerRolesOf } from '../rules/redaction.ts';
import type { TaskState } from '../rules/state.ts';
import { readEnding } from '../shared/ending.ts';
import { internalStart } from '../shared/internal-run.ts';
import type { RequestSources } from '../shared/request.ts';
import {
  type ReaderDependencies,
  readerFor,
  readTaskFor,
  readTasks,
  readTaskWithContent,
} from '../storage/read.ts';
import { type TaskListeners, writeChanges } from '../storage/write.ts';
import { isOpen, type TaskKey } from '../task.ts';
import type { OfType, TaskResult, Unanswered } from '../workflow/actions.ts';
import type { HumanTaskRequest, InlineTaskRequest } from '../workflow/request.ts';
import type { AnswerTo } from '../workflow/task-types.ts';
import type { TaskEndings } from './endings.ts';
import { planDirectTask } from './request.ts';

// A task with no workflow. An internal run holds it, so that all else treats it as any other task.

/** A task's id. Straight from `create`, it also tells `result` the type of the answer. */
export type TaskId<Data = Record<string, unknown>> = string & { readonly answer?: Data };

export interface AskedTask<Data = Record<string, unknown>> {
  taskId: TaskId<Data>;
  /** True when the idempotency key was known, and this is the first task again. */
  duplicate: boolean;
}

export interface CreateTaskOptions extends WriteOptions {
  /** Makes it safe to send again: the same caller with the same key and request gets the first task back. */
  idempotencyKey?: string;
}

export interface DirectTasks {
  /** Asks a person, with no workflow. It takes what `askPerson` takes, and the task exists when it returns. */
  create<const Form extends FormOrSchema, const Type extends string = string>(
    request: InlineTaskRequest<Form> & OfType<Type>,
    options?: CreateTaskOptions,
  ): Promise<AskedTask<NoInfer<AnswerOf<Form>>>>;
  create<const Type extends string>(
    request: HumanTaskRequest & OfType<Type>,
    options?: CreateTaskOptions,
  ): Promise<AskedTask<NoInfer<AnswerTo<Type>>>>;
  /** Waits for the task to end, and returns what `askPerson` does. Only `outcome === 'approved'` is a yes. */
  result<Data = Record<string, unknown>>(
    taskId: TaskId<Data>,
    options?: { signal?: AbortSignal },
  ): Promise<TaskResult<Data> | Unanswered>;
}

interface Dependencies extends ReaderDependencies, TaskListeners, Omit<RequestSources, 'db'> {
  taskEndings: TaskEndings;
}

const createSchema = z.strictObject({ ...writeFields, idempotencyKey: idSchema.optional() });
const resultSchema = z.strictObject({ signal: z.instanceof(AbortSignal).optional() });

export function createDirectTasks(deps: Dependencies, caller: Caller): DirectTasks {
  return {
    create: (request: unknown, options?: CreateTaskOptions) =>
      create(deps, caller, request, options) as never,
    async result(taskId, options = {}) {
      const { signal } = check(
        resultSchema,
        options,
        'invalid_argument',
        'The options object of tasks.result',
      );
      deps.database.refuseReentry('tasks.result');
      signal?.throwIfAborted();
      const open = await findOpen(deps, caller, taskId);
      if (open) await deps.taskEndings.waitFor(open, signal);
      return (await readResult(deps, caller, taskId)) as never;
    },
  };
}

async function create(
  deps: Dependencies,
  caller: Caller,
  given: unknown,
  options: CreateTaskOptions | undefined,
): Promise<AskedTask> {
  const { database, wakeups } = deps;
  const { tenant, actor } = caller;
  const { tx, idempotencyKey } = checkWrite(database, 'tasks.create', createSchema, options);
  requireMayCreate(caller);
  const db = database.reader(tx);
  // As in a workflow, the request is held to the limits of a payload, and what counts is its stored form.
  const request = decode(encode(withPlainForm(given), 'The request of tasks.create'));
  // Each caller has keys of its own, so that no one is given another's task, or can use up their keys.
  const idempotency =
    idempotencyKey === undefined
      ? undefined
      : {
          key: digestOf([creatorOf(actor), caller.limited === true, idempotencyKey]),
          inputDigest: digestOf([request, personBehind(actor)]),
        };
  const keys = { tenant, runId: timeOrderedUuid(), workflowId: directWorkflowId, idempotency };
  const firstTask = async (runId: string): Promise<AskedTask> => {
    const [task] = await readTasks(db, tenant, sql`t.execution_id = ${runId}`);
    return { taskId: (task as TaskState).taskId, duplicate: true };
  };
  // First, since a repeat succeeds even if its request would be refused today.
  const repeated = idempotency && (await findRepeated(db, keys));
  if (repeated) return firstTask(repeated);

  const { change, temporary } = await planDirectTask({ ...deps, db }, caller, keys.runId, request);
  const { taskId, title } = change.task;
  const start: NewRun = {
    ...internalStart(directWorkflowId, change.task, actor),
    title,
    idempotency,
    async keep(own) {
      if (temporary) await storeTemporaries(own, [temporary]);
      await writeChanges(own, deps, [change]);
    },
  };
  try {
    const { runId, duplicate } = await new StartWriter(database, wakeups).record(start, tx);
    return duplicate ? await firstTask(runId) : { taskId, duplicate };
  } catch (error) {
    if (!hasCode(error, 'idempotency_conflict')) throw error;
    throw new BatonflowError(
      'idempotency_conflict',
      `The idempotency key ${quote(idempotencyKey)} has already created a task with a different request. ` +
        'Repeat that request, or use a new key.',
    );
  }
}

/** Only its keys, since a wait holds them for days. */
async function findOpen(
  deps: Dependencies,
  caller: Caller,
  taskId: string,
): Promise<(RunKey & TaskKey) | undefined> {
  const task = await readTaskFor(await readerFor(deps, caller), taskId, 'view');
  return isOpen(task) ? { tenant: task.tenant, runId: task.runId, taskId: task.taskId } : undefined;
}

/** Of a task that has ended, without the fields that the caller's roles may not see. */
async function readResult(deps: Dependencies, caller: Caller, taskId: string): Promise<object> {
  const reader = await readerFor(deps, caller);
  const task = await readTaskWithContent(reader, taskId, 'view');
  const ending = await readEnding(reader.db, task);
  if (!ending.votes) return ending;
  const shown = (data: unknown): unknown =>
    redactAnswer(task.form, task.context, viewerRolesOf(caller), data);
  const votes = ending.votes.map((vote) => ({ ...vote, data: shown(vote.data) }));
  // A shared task that the host has resolved has no votes.
  return { ...ending, ...(votes.at(-1) ?? { data: shown(ending.data) }), votes };
}
