import type { JsonSchema } from '../forms/form.ts';
import type * as history from '../runs/history.ts';
import type * as pending from '../runs/pending.ts';
import type * as runs from '../runs/run.ts';
import type * as fates from '../runs/signal-fates.ts';
import type { RunConditions, RunFilter } from '../runs/views.ts';
import { type DeadLettersClient, deadLettersClient } from './dead-letters.ts';
import { type SchedulesClient, schedulesClient } from './schedules.ts';
import type { TaskSummary } from './tasks.ts';
import { path, type Transport } from './transport.ts';
import type { Page, PageOptions, Sent, Withheld } from './types.ts';

export type { RunStatus } from '../runs/run.ts';
export type { RunConditions, RunFilter };

export type RunSummary = Sent<runs.RunSummary>;
export type Run = Withheld<Sent<runs.Run>, 'data' | 'waitingFor' | 'error' | 'deadLetters'>;
export type HistoryEvent = Sent<history.HistoryEvent>;
export type Waiting = Sent<runs.Waiting>;
export type Pending = Sent<pending.Pending>;
export type PendingDelivery = Sent<pending.PendingDelivery>;
export type PendingTask = Sent<pending.PendingTask>;
export type SignalFate = Sent<fates.SignalFate>;
export type Repair = 'cancel' | 'terminate' | 'retry';

export interface WorkflowSummary {
  id: string;
  version: number;
  title: string;
  /** Null when the workflow has no schema, or JSON Schema cannot express it. */
  inputSchema: JsonSchema | null;
}

export interface RunClients {
  workflows(): Promise<Page<WorkflowSummary>>;
  runs: {
    list(filter?: RunFilter): Promise<Page<RunSummary>>;
    get(runId: string): Promise<Run>;
    history(runId: string, page?: PageOptions): Promise<Page<HistoryEvent>>;
    signals(runId: string, page?: PageOptions): Promise<Page<SignalFate>>;
    pending(runId: string): Promise<Pending>;
    /** Those that the caller may see, the newest first. */
    tasks(runId: string, page?: PageOptions): Promise<Page<TaskSummary>>;
    start(
      workflow: string,
      input: unknown,
      options?: { idempotencyKey?: string },
    ): Promise<{ runId: string; duplicate: boolean }>;
    repair(runId: string, repair: Repair, reason?: string): Promise<void>;
    repairAll(
      filter: RunConditions,
      repair: Repair,
      reason?: string,
    ): Promise<{ repaired: number; skipped: number }>;
    signal(
      runId: string,
      name: string,
      payload?: unknown,
      options?: { dedupKey?: string; branch?: string },
    ): Promise<{ duplicate: boolean }>;
  };
  deadLetters: DeadLettersClient;
  schedules: SchedulesClient;
}

export function runClients(transport: Transport): RunClients {
  const { get, post } = transport;
  return {
    workflows: () => get('v1/workflows'),
    runs: {
      list: (filter) => get('v1/runs', filter),
      get: (id) => get(path`v1/runs/${id}`),
      history: (id, page) => get(path`v1/runs/${id}/history`, page),
      signals: (id, page) => get(path`v1/runs/${id}/signals`, page),
      pending: (id) => get(path`v1/runs/${id}/pending`),
      tasks: (id, page) => get(path`v1/runs/${id}/tasks`, page),
      start: (workflow, input, options) => post('v1/runs', { workflow, input, ...options }),
      repair: (id, repair, reason) => post(path`v1/runs/${id}/${repair}`, { reason }),
      repairAll: (filter, repair, reason) => post(path`v1/runs/${repair}`, { filter, reason }),
      signal: (id, name, payload, options) =>
        post(path`v1/runs/${id}/signals`, { name, payload, ...options }),
    },
    deadLetters: deadLettersClient(transport),
    schedules: schedulesClient(transport),
  };
}
