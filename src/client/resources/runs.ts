import type { Deadline } from '../../core/time.ts';
import type * as paths from '../../documents/run-path.ts';
import type { JsonSchema } from '../../forms/form.ts';
import type * as letters from '../../outbox/dead-letters.ts';
import type * as rounds from '../../rounds/rounds.ts';
import type * as runs from '../../runs/run.ts';
import type * as letterViews from '../../runs/views/dead-letters.ts';
import type * as declared from '../../runs/views/declared-signals.ts';
import type * as history from '../../runs/views/history.ts';
import type * as pending from '../../runs/views/pending.ts';
import type { RunConditions, RunFilter } from '../../runs/views/runs.ts';
import type * as fates from '../../runs/views/signal-fates.ts';
import type * as schedules from '../../schedules/schedule.ts';
import type { ScheduleFilter } from '../../schedules/store.ts';
import type * as letterRepairs from '../../services/letter-repairs.ts';
import type { AnyWorkflow, Workflow } from '../../workflow/define-workflow.ts';
import { createCall } from '../call.ts';
import { eachItem } from '../paging.ts';
import { type AskOptions, awaitReply } from '../run-reply.ts';
import { awaitResult } from '../run-result.ts';
import type { Transport } from '../transport.ts';
import type { Page, PageOptions, Sent, Withheld } from '../types.ts';
import type { IdOf, InputOf, Named, PayloadOf, ResultOf, RunId, SignalOf } from '../workflow-types.ts';
import { type RestartsClient, restartsClient } from './restarts.ts';
import type { TaskSummary } from './tasks.ts';

export type { RunStatus } from '../../runs/run.ts';
export type {
  MissedPolicy,
  OverlapPolicy,
  ScheduleDefinition,
  ScheduleTiming,
} from '../../schedules/schedule.ts';
export type { RunConditions, RunFilter };

export type RunSummary = Sent<runs.RunSummary>;
export type Run = Withheld<Sent<runs.Run>, 'data' | 'waitingFor' | 'error' | 'deadLetters'> & {
  /** The run has a result, which its workflow does not show to the person who started it. */
  resultWithheld?: true;
};
export type HistoryEvent = Sent<history.HistoryEvent>;
export type Round = Sent<rounds.Round>;
export type RunPath = Sent<paths.RunPath>;
export type Waiting = Sent<runs.Waiting>;
export type Pending = Sent<pending.Pending>;
export type PendingDelivery = Sent<pending.PendingDelivery>;
export type PendingTask = Sent<pending.PendingTask>;
export type SignalFate = Sent<fates.SignalFate>;
export type DeclaredSignal = declared.DeclaredSignal;
export type Repair = 'cancel' | 'terminate' | 'retry';

export interface WorkflowSummary {
  id: string;
  version: number;
  title: string;
  /** Null when the workflow has no schema, or JSON Schema cannot express it. */
  inputSchema: JsonSchema | null;
}

/** `runId` and `started` come with the option `start`. */
export interface KeyedSignal {
  duplicate: boolean;
  runId?: string;
  started?: boolean;
}

type SignalOptions = { dedupKey?: string; branch?: string };

export interface RunClients<Workflows extends Workflow = AnyWorkflow> {
  /** What the caller may start, by id. It reads every page. */
  workflows(): Promise<Page<WorkflowSummary>>;
  runs: RestartsClient & {
    list(filter?: RunFilter): Promise<Page<RunSummary>>;
    get(runId: string): Promise<Run>;
    history(runId: string, page?: PageOptions): Promise<Page<HistoryEvent>>;
    signals(runId: string, page?: PageOptions): Promise<Page<SignalFate>>;
    /** The signals that the run's own version takes, with the schemas of their payloads. */
    declaredSignals(runId: string): Promise<DeclaredSignal[]>;
    pending(runId: string): Promise<Pending>;
    /** The way that a run of a document has taken, in its latest round unless another is named. */
    path(runId: string, options?: { round?: number }): Promise<RunPath>;
    /** Those that the caller may see, the newest first. */
    tasks(runId: string, page?: PageOptions): Promise<Page<TaskSummary>>;
    start<const Id extends IdOf<Workflows>>(
      workflow: Id,
      input: InputOf<Workflows, Id>,
      options?: { idempotencyKey?: string; key?: string; deadline?: Deadline; expectedVersion?: number },
    ): Promise<{ runId: RunId<Named<Workflows, Id>>; duplicate: boolean }>;
    /** Polls until the run ends. Rejects with `run_failed`, `run_canceled`, `run_terminated` or `run_stalled`, and with `forbidden` if the result is withheld. */
    result<Of = Workflows>(runId: RunId<Of>, options?: { signal?: AbortSignal }): Promise<Sent<ResultOf<Of>>>;
    /** Cancels the caller's own request. Rejects with `request_closed` once it has been decided. */
    withdraw(runId: string, options?: { reason?: string }): Promise<void>;
    /** Begins the caller's own request again with this input. Rejects in the same way. */
    amend<Of = Workflows>(
      runId: RunId<Of>,
      input: Of extends Workflow<string, infer Input> ? Input : unknown,
      options?: { reason?: string; idempotencyKey?: string },
    ): Promise<{ round: number; duplicate: boolean }>;
    /** The oldest first. It is empty until the run is amended. */
    rounds(runId: string): Promise<Round[]>;
    cancel(runId: string, options?: { reason?: string }): Promise<void>;
    terminate(runId: string, options?: { reason?: string }): Promise<void>;
    retry(runId: string, options?: { reason?: string }): Promise<void>;
    /** One of the three above, by its name. */
    repair(runId: string, repair: Repair, reason?: string): Promise<void>;
    repairAll(
      filter: RunConditions,
      repair: Repair,
      reason?: string,
    ): Promise<{ repaired: number; skipped: number }>;
    signal<Of = Workflows, const Name extends SignalOf<Of> = SignalOf<Of>>(
      runId: RunId<Of>,
      name: Name,
      payload?: PayloadOf<Of, Name>,
      options?: SignalOptions,
    ): Promise<{ duplicate: boolean }>;
    /** Sends a signal once, however often it has to repeat the request, and returns the run's reply to it. */
    ask<Reply = unknown, Of = Workflows, const Name extends SignalOf<Of> = SignalOf<Of>>(
      to: RunId<Of> | { workflow: IdOf<Workflows>; key: string },
      name: Name,
      payload?: PayloadOf<Of, Name>,
      options?: AskOptions,
    ): Promise<Sent<Reply>>;
    /** Signals the open run with the business key. With `start`, it starts one first if there is none. */
    signalByKey<const Id extends IdOf<Workflows>, const Name extends SignalOf<Named<Workflows, Id>>>(
      to: { workflow: Id; key: string },
      name: Name,
      payload?: PayloadOf<Named<Workflows, Id>, Name>,
      options?: SignalOptions & { start?: { input?: InputOf<Workflows, Id> } },
    ): Promise<KeyedSignal>;
  };
  deadLetters: DeadLettersClient;
  schedules: SchedulesClient;
}

export function runClients<Workflows extends Workflow>(transport: Transport): RunClients<Workflows> {
  const call = createCall(transport);
  return {
    async workflows() {
      const items: WorkflowSummary[] = [];
      for await (const item of eachItem((page) => call('GET /workflows', page))) items.push(item);
      return { items, nextCursor: null };
    },
    runs: {
      ...restartsClient(transport),
      list: ({ attributes, ...filter } = {}) =>
        call('GET /runs', {
          ...filter,
          attributes: attributes && Object.entries(attributes).map((pair) => pair.join('=')),
        }),
      get: (id) => call('GET /runs/{runId}', id),
      result: (id, options) => awaitResult(() => call('GET /runs/{runId}', id), options?.signal),
      history: (id, page) => call('GET /runs/{runId}/history', id, page),
      signals: (id, page) => call('GET /runs/{runId}/signals', id, page),
      declaredSignals: async (id) => (await call('GET /runs/{runId}/declared-signals', id)).items,
      pending: (id) => call('GET /runs/{runId}/pending', id),
      path: (id, options) => call('GET /runs/{runId}/path', id, options),
      tasks: (id, page) => call('GET /runs/{runId}/tasks', id, page),
      start: (workflow, input, options) => call('POST /runs', { workflow, input, ...options }),
      withdraw: (id, options = {}) => call('POST /runs/{runId}/withdraw', id, options),
      amend: (id, input, options) => call('POST /runs/{runId}/amend', id, { input, ...options }),
      rounds: async (id) => (await call('GET /runs/{runId}/rounds', id)).items,
      cancel: (id, options = {}) => call('POST /runs/{runId}/cancel', id, options),
      terminate: (id, options = {}) => call('POST /runs/{runId}/terminate', id, options),
      retry: (id, options = {}) => call('POST /runs/{runId}/retry', id, options),
      repair: (id, repair, reason) => call(`POST /runs/{runId}/${repair}`, id, { reason }),
      repairAll: (filter, repair, reason) => call(`POST /runs/${repair}`, { filter, reason }),
      signal: (id, name, payload, options) =>
        call('POST /runs/{runId}/signals', id, { name, payload, ...options }),
      ask: (to, name, payload, options) =>
        awaitReply(
          (keyed) =>
            typeof to === 'string'
              ? call('POST /runs/{runId}/asks', to, { name, payload, ...keyed })
              : call('POST /runs/asks', { ...to, name, payload, ...keyed }),
          options,
        ),
      signalByKey: (to, name, payload, options) =>
        call('POST /runs/signals', { ...to, name, payload, ...options }),
    },
    deadLetters: deadLettersClient(transport),
    schedules: schedulesClient(transport),
  };
}

export type DeadLetter = Sent<letters.DeadLetter>;
export type DiscardedLetter = Sent<letters.DiscardedLetter>;
export type DeadLetterConditions = letterViews.DeadLetterConditions;
export type DeadLetterCount = Sent<letterViews.DeadLetterCount>;
export type LetterRepair = letterRepairs.LetterRepair;
export type LetterResult = letterRepairs.LetterResult;

/** As `session.outbox`. */
export interface DeadLettersClient {
  list(filter?: letterViews.DeadLetterFilter): Promise<Page<DeadLetter>>;
  count(filter?: DeadLetterConditions): Promise<DeadLetterCount>;
  retry(entryId: string): Promise<void>;
  discard(entryId: string): Promise<void>;
  retryMany(entryIds: readonly string[]): Promise<LetterResult[]>;
  discardMany(entryIds: readonly string[]): Promise<LetterResult[]>;
  repair(
    kind: LetterRepair,
    filter: letterRepairs.LetterSelection,
    page?: PageOptions,
  ): Promise<letterRepairs.LetterRepairPage>;
  discarded(filter?: letters.DiscardedFilter): Promise<Page<DiscardedLetter>>;
}

export function deadLettersClient(transport: Transport): DeadLettersClient {
  const call = createCall(transport);
  return {
    list: (filter) => call('GET /dead-letters', filter),
    retry: (id) => call('POST /dead-letters/{entryId}/retry', id),
    discard: (id) => call('POST /dead-letters/{entryId}/discard', id),
    count: (filter) => call('GET /dead-letters/count', filter),
    retryMany: async (ids) => (await call('POST /dead-letters/bulk/retry', { entryIds: [...ids] })).results,
    discardMany: async (ids) =>
      (await call('POST /dead-letters/bulk/discard', { entryIds: [...ids] })).results,
    repair: (kind, filter, page) => call(`POST /dead-letters/${kind}`, { filter, ...page }),
    discarded: (filter) => call('GET /dead-letters/discarded', filter),
  };
}

export type Schedule = Sent<schedules.Schedule>;

/** As `session.schedules`. */
export interface SchedulesClient {
  list(filter?: ScheduleFilter): Promise<Page<Schedule>>;
  get(id: string): Promise<Schedule>;
  create(definition: schedules.ScheduleDefinition): Promise<Schedule>;
  preview(
    timing: schedules.ScheduleTiming,
    options?: { count?: number },
  ): Promise<Sent<schedules.SchedulePreview>>;
  pause(id: string): Promise<Schedule>;
  resume(id: string): Promise<Schedule>;
  delete(id: string): Promise<void>;
}

export function schedulesClient(transport: Transport): SchedulesClient {
  const call = createCall(transport);
  return {
    list: (filter) => call('GET /schedules', filter),
    get: (id) => call('GET /schedules/{id}', id),
    create: (definition) => call('POST /schedules', definition),
    preview: (timing, options) => call('POST /schedules/preview', { ...timing, ...options }),
    pause: (id) => call('POST /schedules/{id}/pause', id),
    resume: (id) => call('POST /schedules/{id}/resume', id),
    delete: (id) => call('DELETE /schedules/{id}', id),
  };
}
