import { watchChanges } from './changes.ts';
import { type ClientOptions, createTransport } from './transport.ts';
import type {
  HistoryEvent,
  Me,
  Page,
  Repair,
  Run,
  RunConditions,
  RunSummary,
  Task,
  TaskHistoryEntry,
  TaskStatus,
  TaskSummary,
  WorkflowSummary,
} from './types.ts';

type Paged<Filter = unknown> = Filter & { cursor?: string | null };

/** The HTTP API, as one caller. */
export interface Client {
  me(): Promise<Me>;
  workflows(): Promise<Page<WorkflowSummary>>;
  watchChanges(onChange: () => Promise<void>, signal: AbortSignal): Promise<void>;
  tasks: {
    list(
      filter: Paged<{ status?: readonly TaskStatus[]; view?: 'mine' | 'all'; order?: 'priority' | 'recent' }>,
    ): Promise<Page<TaskSummary>>;
    get(taskId: string): Promise<Task>;
    history(taskId: string, page: Paged): Promise<Page<TaskHistoryEntry>>;
    claim(taskId: string): Promise<void>;
    unclaim(taskId: string): Promise<void>;
    complete(taskId: string, formData: unknown): Promise<void>;
  };
  runs: {
    list(filter: Paged<RunConditions>): Promise<Page<RunSummary>>;
    get(runId: string): Promise<Run>;
    history(runId: string, page: Paged): Promise<Page<HistoryEvent>>;
    start(
      workflow: string,
      input: unknown,
      idempotencyKey: string,
    ): Promise<{ runId: string; duplicate: boolean }>;
    repair(runId: string, repair: Repair, reason?: string): Promise<void>;
  };
}

export function createClient(options: ClientOptions): Client {
  const transport = createTransport(options);
  const { get, post } = transport;
  const task = (taskId: string): string => `v1/tasks/${encodeURIComponent(taskId)}`;
  const run = (runId: string): string => `v1/runs/${encodeURIComponent(runId)}`;
  return {
    me: () => get('v1/me'),
    workflows: () => get('v1/workflows'),
    watchChanges: (onChange, signal) => watchChanges(transport, onChange, signal),
    tasks: {
      list: (filter) => get('v1/tasks', filter),
      get: (taskId) => get(task(taskId)),
      history: (taskId, page) => get(`${task(taskId)}/history`, page),
      claim: (taskId) => post(`${task(taskId)}/claim`),
      unclaim: (taskId) => post(`${task(taskId)}/unclaim`),
      complete: (taskId, formData) => post(`${task(taskId)}/complete`, { formData }),
    },
    runs: {
      list: (filter) => get('v1/runs', filter),
      get: (runId) => get(run(runId)),
      history: (runId, page) => get(`${run(runId)}/history`, page),
      start: (workflow, input, idempotencyKey) => post('v1/runs', { workflow, input, idempotencyKey }),
      repair: (runId, repair, reason) => post(`${run(runId)}/${repair}`, { reason }),
    },
  };
}
