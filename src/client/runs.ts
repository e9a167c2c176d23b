import type { JsonSchema } from '../forms/form.ts';
import type * as history from '../runs/history.ts';
import type * as runs from '../runs/run.ts';
import type { RunFilter } from '../runs/views.ts';
import { path, type Transport } from './transport.ts';
import type { Page, PageOptions, Sent, Withheld } from './types.ts';

export type RunSummary = Sent<runs.RunSummary>;
export type Run = Withheld<Sent<runs.Run>, 'data' | 'waitingFor' | 'error' | 'deadLetters'>;
export type HistoryEvent = Sent<history.HistoryEvent>;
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
    start(
      workflow: string,
      input: unknown,
      options?: { idempotencyKey?: string },
    ): Promise<{ runId: string; duplicate: boolean }>;
    repair(runId: string, repair: Repair, reason?: string): Promise<void>;
  };
}

export function runClients({ get, post }: Transport): RunClients {
  return {
    workflows: () => get('v1/workflows'),
    runs: {
      list: (filter) => get('v1/runs', filter),
      get: (id) => get(path`v1/runs/${id}`),
      history: (id, page) => get(path`v1/runs/${id}/history`, page),
      start: (workflow, input, options) => post('v1/runs', { workflow, input, ...options }),
      repair: (id, repair, reason) => post(path`v1/runs/${id}/${repair}`, { reason }),
    },
  };
}
