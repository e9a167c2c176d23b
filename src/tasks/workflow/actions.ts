import type { Actor } from '../../core/identity.ts';
import type { Page, PageOptions } from '../../core/paging.ts';
import type { AnswerOf, FormOrSchema } from '../../forms/form.ts';
import type { ReceivedEvent, WorkflowContext } from '../../workflow/context.ts';
import type { CompositeAction } from '../../workflow/program.ts';
import { joinAction, waiterEventName } from '../shared/messages.ts';
import type { TaskFacts } from '../summary.ts';
import type { Assignment, Outcome, TaskEvent, TaskStatus, Vote } from '../task.ts';
import type { HumanTaskRequest, InlineTaskRequest, TaskDetails } from './request.ts';
import type { AnswerTo, TaskType } from './task-types.ts';

// Tasks as a workflow function sees them.

export interface CreatedTask {
  taskId: string;
  status: 'pending';
  formId: string;
  assignment: Assignment;
}

type Fields = Record<string, unknown>;

/** The deciding answer, and all the votes up to it. */
export interface TaskResult<Data = Fields> extends Vote<Data> {
  taskId: string;
  votes: Vote<Data>[];
}

/** The answer to a shared task. If `tasks.resolve` gave it, `actor` is its caller and there are no votes. */
export interface SharedTaskResult<Data = Fields> extends Omit<TaskResult<Data>, 'actor' | 'outcome'> {
  outcome: 'completed';
  actor: Actor;
}

export interface SharedTaskRequest extends Omit<HumanTaskRequest, 'excludeRequester' | 'showToRequester'> {
  /** Runs that ask with the same type and key wait on one task. The first request sets its content. */
  key: string;
}

/** Makes the compiler check a request's `taskType` against `TaskTypes`. */
export type OfType<Type extends string> = { taskType?: TaskType<Type> };

/** A task that ended without a decision. */
export interface Unanswered {
  taskId: string;
  outcome: 'expired' | 'canceled';
  actor: Actor;
  at: Date;
  data?: undefined;
  votes?: undefined;
}

export interface TaskUpdate
  extends Pick<TaskDetails, 'title' | 'description' | 'priority' | 'dueDate' | 'assignTo'> {
  taskId: string;
  reason?: string;
}

export interface TaskQuery extends PageOptions {
  status?: TaskStatus | readonly TaskStatus[];
  taskType?: string;
}

declare module '../../workflow/context.ts' {
  interface BuiltInActions {
    /** Creates a task and waits for it to end. Only `outcome === 'approved'` is a yes. */
    askPerson<const Form extends FormOrSchema, const Type extends string = string>(
      request: InlineTaskRequest<Form> & OfType<Type>,
    ): Promise<TaskResult<NoInfer<AnswerOf<Form>>> | Unanswered>;
    /** Waits for the open task with this type and key, and creates it if there is none. */
    askPerson<const Type extends string>(
      request: SharedTaskRequest & OfType<Type>,
    ): Promise<SharedTaskResult<NoInfer<AnswerTo<Type>>> | Unanswered>;
    askPerson<const Type extends string>(
      request: HumanTaskRequest & OfType<Type>,
    ): Promise<TaskResult<NoInfer<AnswerTo<Type>>> | Unanswered>;
    /** Creates a task. Wait for `Task:<taskId>:Complete` to get the answer. */
    createHumanTask<const Type extends string>(
      request: (HumanTaskRequest | InlineTaskRequest<FormOrSchema>) & OfType<Type>,
    ): Promise<CreatedTask>;
    create_task_with_inline_form<const Type extends string>(
      request: InlineTaskRequest<FormOrSchema> & OfType<Type>,
    ): Promise<CreatedTask>;
    /** Rejects with `task_canceled` or `task_expired`. */
    createTaskAndWaitForResult<const Type extends string>(
      request: HumanTaskRequest & OfType<Type>,
    ): Promise<TaskResult<NoInfer<AnswerTo<Type>>>>;
    /** Rejects with `task_canceled` or `task_expired`. */
    createInlineTaskAndWaitForResult<const Form extends FormOrSchema, const Type extends string = string>(
      request: InlineTaskRequest<Form> & OfType<Type>,
    ): Promise<TaskResult<NoInfer<AnswerOf<Form>>>>;
    /** These four reach only the run's own tasks. */
    getHumanTask(request: { taskId: string }): Promise<TaskFacts>;
    queryHumanTasks(query?: TaskQuery): Promise<Page<TaskFacts>>;
    /** Returns the updated task. A task that has ended is left unchanged. */
    updateHumanTask(update: TaskUpdate): Promise<TaskFacts>;
    /** Returns the task. Check its status: someone may have completed it first. */
    cancelHumanTask(request: { taskId: string; reason?: string }): Promise<TaskFacts>;
  }
  interface BuiltInEvents {
    [name: `Task:${string}:Complete`]: { payload: Fields; outcome: Outcome; votes: Vote<Fields>[] };
    [name: `Task:${string}:${Exclude<TaskEvent, 'Complete'>}`]: { payload: Fields };
  }
}

/** `askPerson`, for a task that is not shared. */
export const askAlone = createAndWait('createHumanTask', ['Complete', 'Canceled', 'Expired']) as (
  context: WorkflowContext,
  request: unknown,
) => Promise<TaskResult | Unanswered>;

export const compositeActions: Record<string, CompositeAction> = {
  // A key that is given and undefined is refused, and not taken for "do not share".
  askPerson: (context, request) => ('key' in Object(request) ? joinAndWait : askAlone)(context, request),
  createTaskAndWaitForResult: createAndWait('createHumanTask', ['Complete']),
  createInlineTaskAndWaitForResult: createAndWait('create_task_with_inline_form', ['Complete']),
};

/** It chains with `then`, so that the wait can still tell when it has lost a race. */
function createAndWait(
  create: 'createHumanTask' | 'create_task_with_inline_form',
  endings: TaskEvent[],
): CompositeAction {
  return ({ actions, events }: WorkflowContext, request) =>
    actions[create](request as InlineTaskRequest).then(({ taskId }) =>
      events
        .waitFor(endings.map((ending) => `Task:${taskId}:${ending}` as const))
        .then((event) => resultOf(taskId, event)),
    );
}

function joinAndWait({ actions, events }: WorkflowContext, request: unknown): Promise<unknown> {
  return Reflect.get(
    actions,
    joinAction,
  )(request).then((waiterId: string) =>
    events.waitFor(waiterEventName(waiterId, 'Ended') as never).then(({ payload }: ReceivedEvent) => payload),
  );
}

function resultOf(taskId: string, { name, actor, at, ...event }: ReceivedEvent & { votes?: Vote[] }): object {
  if (event.votes) return { taskId, ...event.votes.at(-1), votes: event.votes };
  return { taskId, outcome: name.endsWith(':Expired') ? 'expired' : 'canceled', actor, at };
}
