import type * as restarts from '../../restarts/restart.ts';
import { createCall } from '../call.ts';
import type { Transport } from '../transport.ts';
import type { Sent } from '../types.ts';

export type { RestartPage, RestartRefusal, RestartSelection } from '../../restarts/restart.ts';
export type RestartPreview = Sent<restarts.RestartPreview>;
export type RestartStep = Sent<restarts.RestartStep>;

/** As the same methods of `session.runs`. */
export interface RestartsClient {
  previewRestart(runId: string, options?: restarts.RestartPreviewOptions): Promise<RestartPreview>;
  restart(runId: string, options: restarts.RestartOptions): Promise<{ runId: string; duplicate: boolean }>;
  previewRestartAll(
    filter: restarts.RestartSelection,
    options?: restarts.BulkRestartPreviewOptions,
  ): Promise<restarts.RestartPage>;
  restartAll(
    filter: restarts.RestartSelection,
    options: restarts.BulkRestartOptions,
  ): Promise<restarts.RestartPage>;
}

export function restartsClient(transport: Transport): RestartsClient {
  const call = createCall(transport);
  return {
    previewRestart: (id, options) => call('GET /runs/{runId}/restart', id, options),
    restart: (id, options) => call('POST /runs/{runId}/restart', id, options),
    previewRestartAll: (filter, options) => call('POST /runs/restart-preview', { filter, ...options }),
    restartAll: (filter, options) => call('POST /runs/restart', { filter, ...options }),
  };
}
