import { z } from 'zod';
import { localeFields } from '../../forms/present/viewer.ts';
import { requestFilterSchema } from '../../requests/list.ts';
import { type RequestStatus, requestActions, requestStatuses } from '../../requests/request.ts';
import { runOutcomes } from '../../runs/outcome.ts';
import { runStatuses } from '../../runs/run.ts';
import { emptyBody } from '../inputs.ts';
import { engineInput, operation } from '../operation.ts';
import { actor, instant, namedObject, pageOf, text } from '../schemas.ts';
import { attachment } from './attachments.ts';
import { amendment, holders, requestMessage, requestStage } from './stages.ts';
import { form, labels } from './tasks.ts';

const status = z.enum(requestStatuses);
const statuses: z.ZodType<RequestStatus[], RequestStatus | readonly RequestStatus[]> = z.array(status);

const summary = namedObject('RequestSummary', {
  runId: z.guid(),
  workflow: text,
  workflowTitle: text.nullable(),
  title: text.nullable(),
  key: text.nullable(),
  status,
  runStatus: z.enum(runStatuses),
  restartOf: z.guid().nullable().describe('The ended run that it is a restart of.'),
  restartedAs: z.guid().nullable(),
  queued: z.boolean().describe('It waits for its turn to begin.'),
  outcome: z.enum(runOutcomes).nullable(),
  isUnfinished: z.boolean().describe('It was approved, and then failed or was canceled.'),
  state: text.nullable(),
  round: z.int(),
  current: z.array(
    z.object({
      taskId: z.guid(),
      name: text,
      since: instant,
      with: holders.nullable().describe('Null exactly when it needs attention.'),
      needsAttention: z.boolean(),
      needsReply: z.boolean(),
    }),
  ),
  createdAt: instant,
  updatedAt: instant,
  endedAt: instant.nullable(),
});

const files = z.array(attachment);

const details = namedObject('RequestDetails', {
  ...summary.shape,
  actions: z.array(z.enum(requestActions)).describe('What the caller may do now.'),
  input: z.object({ data: z.unknown(), form: form.nullable(), labels, files }).nullable(),
  stages: z.array(requestStage),
  questions: z.array(
    z.object({ taskId: z.guid(), stage: text, userId: text, text, at: instant, until: instant, files }),
  ),
  messages: z.array(requestMessage),
  amendments: z.array(amendment),
  reason: text.nullable(),
  cancellation: z.object({ actor, reason: text.nullable(), at: instant }).nullable(),
});

const rights = ['runs:start'] as const;

export const requestOperations = {
  listRequests: operation('GET /requests', "List the caller's own requests", {
    rights,
    query: engineInput(requestFilterSchema.extend({ status: statuses.optional() })),
    output: pageOf(summary),
  }),
  getRequest: operation('GET /requests/{runId}', "Read one of the caller's own requests", {
    rights,
    query: engineInput(z.object(localeFields)),
    output: details,
  }),
  markRequestViewed: operation('POST /requests/{runId}/viewed', "Mark a request's notifications as read", {
    rights,
    body: emptyBody,
  }),
};
