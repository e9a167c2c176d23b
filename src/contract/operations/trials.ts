import { z } from 'zod';
import { requestStatuses } from '../../requests/request.ts';
import { attentionCauses, notificationKinds } from '../../tasks/task.ts';
import { barReasons, stageStatuses, trialEventKinds, trialFields } from '../../trials/trial.ts';
import { engineFields, operation } from '../operation.ts';
import { instant, jsonObject, namedObject, text, texts } from '../schemas.ts';
import { form, labels } from './tasks.ts';

const status = z.enum(requestStatuses);
const cause = z.enum(attentionCauses);

const event = namedObject('TrialEvent', {
  at: instant,
  kind: z.enum(trialEventKinds),
  step: text.optional(),
  subject: text.optional(),
  people: texts.optional(),
  roles: texts.optional(),
  onBehalfOf: text.optional(),
  outcome: status.optional(),
  notices: z.array(z.enum(notificationKinds)).optional(),
  cause: cause.optional(),
  text: text.optional(),
});

const task = namedObject('TrialTask', {
  number: z.int(),
  step: text,
  title: text,
  stage: text.nullable(),
  roles: texts,
  quorum: z.int(),
  approvals: z.int(),
  dueAt: instant.nullable(),
  closesAt: instant.nullable(),
  able: z.array(z.object({ userId: text, actingFor: text.nullable() })),
  unable: z.array(z.object({ userId: text, why: z.enum(barReasons) })),
  attention: cause.nullable(),
  question: z.object({ userId: text, text }).nullable(),
});

const view = z.object({
  task: z.int(),
  userId: text,
  description: text.nullable(),
  approvalId: text.nullable(),
  typeName: text,
  form,
  contextData: jsonObject,
  contextForm: form.omit({ defaultValues: true }).optional(),
  contextLabels: labels.optional(),
  maySendBack: z.boolean(),
});

const call = z.object({
  number: z.int(),
  step: text,
  target: text,
  title: text.nullable(),
  payload: z.unknown(),
  resultSchema: jsonObject.nullable(),
});

const wait = z.object({
  step: text,
  signals: z.array(z.object({ name: text, schema: jsonObject.nullable() })),
  until: instant.nullable(),
});

const trial = namedObject('Trial', {
  startAt: instant,
  now: instant,
  request: z.object({ form: form.nullable(), mayStart: z.boolean() }),
  status: status.nullable(),
  isOver: z.boolean(),
  result: z.unknown(),
  problem: z
    .object({ stalls: z.boolean(), step: text.nullable(), code: text.nullable(), message: text })
    .nullable(),
  progress: z.object({
    visited: texts,
    current: texts,
    failed: text.optional(),
    stopped: texts,
    exits: z.record(text, texts),
  }),
  stages: z.array(z.object({ step: text, name: text, status: z.enum(stageStatuses) })),
  events: z.array(event),
  tasks: z.array(task),
  view: view.nullable(),
  calls: z.array(call),
  waits: z.array(wait),
  nextAt: instant.nullable(),
});

export const trialOperations = {
  tryDocument: operation('POST /documents/try', 'Try a document without publishing it', {
    description: 'It stores nothing, and runs no handler. Send all the moves so far each time.',
    rights: ['documents:publish'],
    body: engineFields({ document: text.describe('YAML or JSON text.'), ...trialFields }),
    output: trial,
  }),
};
