import type { RequestFilter } from '../../requests/list.ts';
import type * as requests from '../../requests/request.ts';
import type * as messages from '../../tasks/collaboration/messages.ts';
import type * as progress from '../../tasks/progress.ts';
import type { LocaleOptions } from '../../tasks/task.ts';
import { createCall } from '../call.ts';
import type { Transport } from '../transport.ts';
import type { Page, Sent } from '../types.ts';

export type { RequestFilter } from '../../requests/list.ts';
export type { RequestAction, RequestStatus } from '../../requests/request.ts';
export type RequestSummary = Sent<requests.RequestSummary>;
export type RequestDetails = Sent<requests.RequestDetails>;
export type RequestStage = Sent<progress.RequestStage>;
export type RequestMessage = Sent<messages.RequestMessage>;
export type Amendment = Sent<progress.Amendment>;

/** As `session.requests`. */
export interface RequestsClient {
  list(filter?: RequestFilter): Promise<Page<RequestSummary>>;
  get(runId: string, options?: LocaleOptions): Promise<RequestDetails>;
  markViewed(runId: string): Promise<void>;
}

export function requestsClient(transport: Transport): RequestsClient {
  const call = createCall(transport);
  return {
    list: (filter) => call('GET /requests', filter),
    get: (runId, options) => call('GET /requests/{runId}', runId, options),
    markViewed: (runId) => call('POST /requests/{runId}/viewed', runId),
  };
}
