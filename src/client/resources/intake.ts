import type * as intake from '../../intake/api.ts';
import type * as drafts from '../../intake/drafts.ts';
import type { ExpectedStage, RequestPreview } from '../../intake/preview.ts';
import type { LookupPage, LookupQuery } from '../../lookups/lookup.ts';
import type { LocaleOptions } from '../../tasks/task.ts';
import { createCall, pathOf } from '../call.ts';
import type { Transport } from '../transport.ts';
import type { Page, PageOptions, Sent } from '../types.ts';
import { type Attachment, sendFile, type Upload } from './attachments.ts';

export type { ExpectedStage, RequestPreview };
export type RequestForm = Sent<intake.RequestForm>;
export type RequestDraft = Sent<drafts.RequestDraft>;
export type RequestDraftSummary = Sent<drafts.RequestDraftSummary>;

/** The caller's own request, which they are amending. Left out, the request is a new one. */
type Amending = { runId?: string };

/** As `session.intake`. */
export interface IntakeClient {
  get(workflow: string, options?: Amending & LocaleOptions): Promise<RequestForm>;
  upload(
    workflow: string,
    upload: Upload & Required<Pick<Upload, 'field'>>,
    options?: Amending,
  ): Promise<Attachment>;
  lookup(
    workflow: string,
    field: string | readonly (string | number)[],
    query?: LookupQuery & Amending,
  ): Promise<LookupPage>;
  preview(workflow: string, input: unknown, options?: Amending): Promise<RequestPreview>;
  /** With `outlivesPage`, a browser sends it even if the page is closing. */
  saveDraft(
    workflow: string,
    data: unknown,
    options?: Amending & { revision?: number; outlivesPage?: boolean },
  ): Promise<Omit<RequestDraft, 'data'>>;
  discardDraft(workflow: string, options?: Amending): Promise<void>;
  drafts(page?: PageOptions): Promise<Page<RequestDraftSummary>>;
}

export function intakeClient(transport: Transport): IntakeClient {
  const call = createCall(transport);
  return {
    get: (workflow, options) => call('GET /intake/{workflow}', workflow, options),
    upload: (workflow, upload, options) =>
      sendFile(transport, pathOf('PUT /intake/{workflow}/attachments', workflow), upload, options),
    lookup: (workflow, field, query) => call('POST /intake/{workflow}/lookup', workflow, { ...query, field }),
    preview: (workflow, input, options) =>
      call('POST /intake/{workflow}/preview', workflow, { ...options, input }),
    saveDraft: (workflow, data, { outlivesPage = false, ...options } = {}) =>
      createCall(transport, { outlivesPage })('POST /intake/{workflow}/draft', workflow, {
        ...options,
        data,
      }),
    discardDraft: (workflow, options) => call('POST /intake/{workflow}/draft/discard', workflow, options),
    drafts: (page) => call('GET /request-drafts', page),
  };
}
