import type { Actor } from '../../core/identity.ts';
import type { Page, PageOptions } from '../../core/paging.ts';
import type { AnswerOf, FormOrSchema } from '../../forms/form.ts';
import type { ReceivedEvent, WorkflowContext } from '../../workflow/context.ts';
import type { CompositeAction } from '../../workflow/program.ts';
import type { TaskFacts } from '../summary.ts';
import type { Assignment, Outcome, TaskEvent, TaskStatus, Vote } from '../task.ts';
import type { HumanTaskRequest, InlineTaskRequest, TaskDetails } from './request.ts';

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
    askPerson<const Form extends FormOrSchema>(
      request: InlineTaskRequest<Form>,
    ): Promise<TaskResult<NoInfer<AnswerOf<Form>>> | Unanswered>;
    askPerson(request: HumanTaskRequest): Promise<TaskResult | Unanswered>;
    /** Creates a task. Wait for `Task:<taskId>:Complete` to get the answer. */
    createHumanTask(request: HumanTaskRequest | InlineTaskRequest<FormOrSchema>): Promise<CreatedTask>;
    create_task_with_inline_form(request: InlineTaskRequest<FormOrSchema>): Promise<CreatedTask>;
    /** Rejects with `task_canceled` or `task_expired`. */
    createTaskAndWaitForResult(request: HumanTaskRequest): Promise<TaskResult>;
    /** Rejects with `task_canceled` or `task_expired`. */
    createInlineTaskAndWaitForResult<const Form extends FormOrSchema>(
      request: InlineTaskRequest<Form>,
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

export const compositeActions: Record<string, CompositeAction> = {
  askPerson: createAndWait('createHumanTask', ['Complete', 'Canceled', 'Expired']),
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

function resultOf(taskId: string, { name, actor, at, ...event }: ReceivedEvent & { votes?: Vote[] }): object {
  if (event.votes) return { taskId, ...event.votes.at(-1), votes: event.votes };
  return { taskId, outcome: name.endsWith(':Expired') ? 'expired' : 'canceled', actor, at };
}
