import type { Deadline } from '../../core/time.ts';
import type { AnswerOf, FormOrSchema } from '../../forms/form.ts';
import type { LookupPage, LookupQuery } from '../../lookups/lookup.ts';
import type * as bulk from '../../tasks/api.ts';
import type { AuditOptions } from '../../tasks/audit/export.ts';
import type * as trail from '../../tasks/audit/trail.ts';
import type * as comments from '../../tasks/collaboration/comments.ts';
import type { ReplyOptions, SendBackOptions } from '../../tasks/collaboration/send-back.ts';
import type { TaskAnswer } from '../../tasks/commands/answer.ts';
import type { AskedTask, TaskId } from '../../tasks/direct/api.ts';
import type * as drafts from '../../tasks/drafts/read.ts';
import type * as saving from '../../tasks/drafts/save.ts';
import type * as insight from '../../tasks/insight/insight.ts';
import type { CountOptions, TaskCounts } from '../../tasks/listing/counts.ts';
import type { TaskFilter } from '../../tasks/listing/list.ts';
import type * as progress from '../../tasks/progress.ts';
import type { CandidateQuery } from '../../tasks/review/hand-over.ts';
import type * as tasks from '../../tasks/task.ts';
import type * as actions from '../../tasks/workflow/actions.ts';
import type { HumanTaskRequest, InlineTaskRequest } from '../../tasks/workflow/request.ts';
import type { AnswerTo } from '../../tasks/workflow/task-types.ts';
import { createCall, pathOf } from '../call.ts';
import { awaitResult } from '../run-result.ts';
import type { Transport } from '../transport.ts';
import type { Page, PageOptions, Sent, Withheld } from '../types.ts';
import type { Candidate } from './people.ts';

export type { Labels, LookupItem, LookupPage, LookupQuery } from '../../lookups/lookup.ts';
export type { BucketSize, InsightFigures, InsightOptions } from '../../tasks/insight/insight.ts';
export type { CountOptions, TaskCounts, TaskGrouping } from '../../tasks/listing/counts.ts';
export type { TaskFilter } from '../../tasks/listing/list.ts';
export type { TaskOrder } from '../../tasks/listing/orders.ts';
export type { TaskConditions, TaskView } from '../../tasks/listing/selection.ts';
export type {
  Assignment,
  AttentionCause,
  HistoryAction,
  Outcome,
  Priority,
  TaskAction,
  TaskStatus,
} from '../../tasks/task.ts';

export type TaskSummary = Withheld<Sent<tasks.TaskSummary>, 'runId'>;
export type Task = Withheld<Sent<tasks.Task>, 'runId'>;
export type TaskHistoryEntry = Sent<tasks.TaskHistoryEntry>;
export type TaskProgress = Sent<progress.TaskProgress>;
export type Vote = Sent<tasks.Vote>;
export type Completion = Sent<tasks.Completion>;
export type TaskComment = Sent<comments.TaskComment>;
export type PostedComment = Sent<comments.PostedComment>;
export type Draft = Sent<drafts.Draft>;
export type SavedDraft = Sent<saving.SavedDraft>;
export type Unsent = Sent<drafts.Unsent>;
export type ActivityEntry = Sent<trail.ActivityEntry>;
export type Insight = Sent<insight.Insight>;
export type BulkResult<Result = undefined> = bulk.BulkResult<Result>;

type Assignees = Partial<tasks.Assignment>;
type Reason = { reason?: string };

/** As `session.tasks`. */
export interface TasksClient {
  create<const Form extends FormOrSchema, const Type extends string = string>(
    request: InlineTaskRequest<Form> & actions.OfType<Type>,
    options?: { idempotencyKey?: string },
  ): Promise<AskedTask<NoInfer<AnswerOf<Form>>>>;
  create<const Type extends string>(
    request: HumanTaskRequest & actions.OfType<Type>,
    options?: { idempotencyKey?: string },
  ): Promise<AskedTask<NoInfer<AnswerTo<Type>>>>;
  /** It polls, so it can wait for days, and outlasts a restart of the server. */
  result<Data = Record<string, unknown>>(
    taskId: TaskId<Data>,
    options?: { signal?: AbortSignal },
  ): Promise<Sent<actions.TaskResult<Data> | actions.Unanswered>>;
  list(filter?: TaskFilter): Promise<Page<TaskSummary>>;
  count(options?: CountOptions): Promise<TaskCounts>;
  get(taskId: string, options?: tasks.LocaleOptions): Promise<Task>;
  history(taskId: string, page?: PageOptions): Promise<Page<TaskHistoryEntry>>;
  progress(taskId: string): Promise<TaskProgress>;
  claim(taskId: string): Promise<void>;
  lookup(
    taskId: string,
    field: string | readonly (string | number)[],
    query?: LookupQuery,
  ): Promise<LookupPage>;
  unclaim(taskId: string): Promise<void>;
  complete(
    taskId: string,
    formData: unknown,
    options?: Omit<TaskAnswer, 'taskId' | 'formData'>,
  ): Promise<Completion>;
  candidates(taskId: string, query: CandidateQuery): Promise<Candidate[]>;
  delegate(taskId: string, userId: string, options?: Reason): Promise<void>;
  reassign(taskId: string, assignTo: Assignees, options?: Reason): Promise<void>;
  update(
    taskId: string,
    changes: { priority?: tasks.Priority; dueDate?: Deadline | null },
    options?: Reason,
  ): Promise<void>;
  cancel(taskId: string, options?: Reason): Promise<void>;
  recheck(taskId: string): Promise<{ needsAttention: boolean }>;
  claimMany(taskIds: readonly string[]): Promise<BulkResult[]>;
  /** The key serves every answer, since a key holds per task. */
  completeMany(
    answers: readonly TaskAnswer[],
    options?: { idempotencyKey?: string },
  ): Promise<BulkResult<Completion>[]>;
  reassignMany(taskIds: readonly string[], assignTo: Assignees, options?: Reason): Promise<BulkResult[]>;
  comment(
    taskId: string,
    text: string,
    options?: { mentions?: readonly string[]; idempotencyKey?: string },
  ): Promise<PostedComment>;
  comments(taskId: string, page?: PageOptions): Promise<Page<TaskComment>>;
  sendBack(taskId: string, options: Omit<SendBackOptions, 'tx'>): Promise<void>;
  reply(taskId: string, options: Omit<ReplyOptions, 'tx'>): Promise<void>;
  markViewed(taskId: string): Promise<void>;
  getDraft(taskId: string): Promise<Draft>;
  saveDraft(
    taskId: string,
    changes?: Record<string, unknown>,
    options?: Omit<saving.DraftOptions, 'tx'>,
  ): Promise<SavedDraft>;
  getUnsent(taskId: string): Promise<Unsent>;
  activity(filter?: trail.ActivityFilter): Promise<Page<ActivityEntry>>;
  exportAudit(options?: Omit<AuditOptions, 'runIds'>): Promise<Response>;
}

/** As `session.tasks.insight`. */
export type InsightClient = (options?: insight.InsightOptions) => Promise<Insight>;

export function tasksClient(transport: Transport): TasksClient {
  const call = createCall(transport);
  // The last save of a draft is often sent as the page closes.
  const callOutlivingPage = createCall(transport, { outlivesPage: true });
  return {
    async create(request: unknown, options?: { idempotencyKey?: string }) {
      // Loaded here, since the inbox never needs it.
      const { withPlainForm } = await import('../../forms/standard-schema.ts');
      return call('POST /tasks', { ...(withPlainForm(request) as object), ...options }) as never;
    },
    result: (id, options) =>
      awaitResult(
        async (hasAnswered) => {
          // The first request is not held, since only a server that has answered is tried again.
          const { result } = await call('GET /tasks/{taskId}/result', id, {
            waitSeconds: hasAnswered ? 20 : 0,
          });
          return { runId: id, status: result ? 'completed' : 'running', result };
        },
        options?.signal,
        { isHeld: true },
      ),
    list: (filter) => call('GET /tasks', filter),
    count: (options) => call('GET /tasks/counts', options),
    get: (id, options) => call('GET /tasks/{taskId}', id, options),
    history: (id, page) => call('GET /tasks/{taskId}/history', id, page),
    progress: (id) => call('GET /tasks/{taskId}/progress', id),
    claim: (id) => call('POST /tasks/{taskId}/claim', id),
    lookup: (id, field, query) => call('POST /tasks/{taskId}/lookup', id, { field, ...query }),
    unclaim: (id) => call('POST /tasks/{taskId}/unclaim', id),
    complete: (id, formData, options) => call('POST /tasks/{taskId}/complete', id, { formData, ...options }),
    candidates: async (id, query) =>
      (await call('GET /tasks/{taskId}/candidates', id, query)).items as Candidate[],
    delegate: (id, userId, options) => call('POST /tasks/{taskId}/delegate', id, { userId, ...options }),
    reassign: (id, assignTo, options) => call('POST /tasks/{taskId}/reassign', id, { assignTo, ...options }),
    update: (id, changes, options) => call('POST /tasks/{taskId}/update', id, { ...changes, ...options }),
    recheck: (id) => call('POST /tasks/{taskId}/recheck', id),
    cancel: (id, options) => call('POST /tasks/{taskId}/cancel', id, options),
    claimMany: async (taskIds) => (await call('POST /tasks/bulk/claim', { taskIds })).results as BulkResult[],
    async completeMany(given, options) {
      const answers = given.map((answer) => ({ ...options, ...answer }));
      return (await call('POST /tasks/bulk/complete', { answers })).results;
    },
    reassignMany: async (taskIds, assignTo, options) =>
      (await call('POST /tasks/bulk/reassign', { taskIds, assignTo, ...options })).results as BulkResult[],
    comment: (id, text, options) => call('POST /tasks/{taskId}/comments', id, { text, ...options }),
    comments: (id, page) => call('GET /tasks/{taskId}/comments', id, page),
    sendBack: (id, options) => call('POST /tasks/{taskId}/send-back', id, options),
    reply: (id, { attachments, ...options }) =>
      call('POST /tasks/{taskId}/reply', id, { ...options, attachments: attachments && [...attachments] }),
    markViewed: (id) => call('POST /tasks/{taskId}/viewed', id),
    getDraft: (id) => call('GET /tasks/{taskId}/draft', id),
    saveDraft: (id, changes, options) =>
      callOutlivingPage('POST /tasks/{taskId}/draft', id, { changes, ...options }),
    getUnsent: (id) => call('GET /tasks/{taskId}/unsent', id),
    activity: (filter) => call('GET /tasks/activity', filter),
    exportAudit: (query) => transport.open(pathOf('GET /tasks/audit'), { query }),
  };
}

export function insightClient(transport: Transport): InsightClient {
  return (options) => createCall(transport)('GET /insight', options);
}
