import { z } from 'zod';
import { pageFields } from '../../core/paging.ts';
import { textSchema } from '../../core/validation.ts';
import { pathOptionsSchema } from '../../documents/run-path.ts';
import { runOutcomes } from '../../runs/outcome.ts';
import { runStatuses } from '../../runs/run.ts';
import { conditionsSchema } from '../../runs/views/runs.ts';
import { rightsFor } from '../../tasks/rules/access.ts';
import { deadline, longPageQuery, pageQuery } from '../inputs.ts';
import { engineFields, engineInput, operation } from '../operation.ts';
import {
  actor,
  duplicate,
  errorRecord,
  instant,
  jsonObject,
  named,
  namedObject,
  pageOf,
  text,
  texts,
} from '../schemas.ts';
import { askOperations } from './asks.ts';
import { deadLetter } from './dead-letters.ts';
import { restartOperations } from './restarts.ts';
import { taskSummary } from './tasks.ts';

export const workflowSource = z.enum(['code', 'system', 'tenant']);
const branch = z.object({ token: text, fork: text, id: text, addresses: texts });

const runSummary = namedObject('RunSummary', {
  runId: z.guid(),
  workflow: text,
  workflowTitle: text.nullable(),
  version: z.int(),
  source: workflowSource,
  title: text.nullable(),
  key: text.nullable(),
  attributes: z.record(text, z.union([text, z.number()])),
  parentRunId: z.guid().nullable(),
  restartOf: z.guid().nullable().describe('The ended run that it is a restart of.'),
  restartedAs: z.guid().nullable(),
  status: z.enum(runStatuses),
  outcome: z.enum(runOutcomes).nullable().describe('That of its last approval or deciding task.'),
  round: z.int().describe('1 until the run is amended.'),
  served: z.boolean().describe('Whether a live worker has its workflow.'),
  queued: z.boolean().describe("Whether it waits for a place under its workflow's `concurrency`."),
  state: text.nullable(),
  startedBy: actor,
  createdAt: instant,
  updatedAt: instant,
  endedAt: instant.nullable(),
});

const waiting = namedObject('Waiting', {
  kind: z.enum(['action', 'event', 'sleep']),
  names: texts,
  until: instant.optional(),
  branch: branch.optional(),
  racing: z.literal(true).optional(),
});

const runFields = runSummary.extend({
  input: z.unknown(),
  queuePosition: z
    .int()
    .nullable()
    .describe("1 if it is its tenant's next. 1000 stands for any later place too."),
  deadline: instant.nullable(),
  result: z.unknown(),
  showResult: z.boolean(),
  cancellation: z
    .object({
      kind: z.enum(['canceled', 'terminated', 'withdrawn']),
      actor,
      reason: text.nullable(),
      at: instant,
    })
    .nullable(),
  resultWithheld: z.literal(true).optional(),
  data: jsonObject.optional(),
  waitingFor: z.array(waiting).optional(),
  error: errorRecord.nullish(),
  deadLetters: z.array(deadLetter).optional(),
});
const redactionNote =
  'Only operators get `data`, `waitingFor`, `error` and `deadLetters`. Other people get `result` only with `showResult`.';
const run = named('Run', runFields.describe(redactionNote));

const eventDetails = z.object({
  outcome: z.enum(['approved', 'rejected', 'completed']),
  step: z.int(),
  action: text,
  mode: z.enum(['call', 'dispatch', 'record']),
  target: text,
  undoes: z.int(),
  kept: z.literal(true),
  runId: z.guid(),
  round: z.int(),
  cause: z.enum(['withdrawn', 'amended']),
  branch,
  attempts: z.int(),
  name: text,
  names: texts,
  state: text,
  input: z.unknown(),
  payload: z.unknown(),
  result: z.unknown(),
  error: errorRecord,
  actor,
  reason: text,
  dueAt: instant,
  recordedAt: instant,
});

export const historyEventTypes = [
  'run_started',
  'action_scheduled',
  'action_completed',
  'action_failed',
  'action_committed',
  'action_exhausted',
  'wait_started',
  'signal_received',
  'signal_refused',
  'signal_replied',
  'event_received',
  'event_taken',
  'timer_fired',
  'state_changed',
  'patch_applied',
  'compensation_started',
  'undo_scheduled',
  'dead_letter_discarded',
  'run_continued',
  'run_amended',
  'run_retried',
  'run_restarted',
  'restart_began',
  'run_canceled',
  'run_terminated',
  'run_completed',
  'run_failed',
] as const;

const historyEvent = namedObject('HistoryEvent', {
  position: z.int(),
  type: z.enum(historyEventTypes),
  at: instant,
  ...eventDetails.partial().shape,
});

const round = namedObject('Round', {
  round: z.int(),
  input: z.unknown(),
  reason: text.nullable(),
  actor,
  at: instant,
  changes: z.array(z.object({ path: text, before: z.unknown().optional(), after: z.unknown().optional() })),
  entered: z.object({ data: z.unknown(), labels: z.record(text, text) }).optional(),
});

const signalFate = namedObject('SignalFate', {
  name: text,
  fate: z.enum(['parked', 'applied', 'refused', 'forwarded', 'never_consumed']),
  branch: text.nullable(),
  actor,
  recordedAt: instant,
});

const pendingDelivery = z.object({
  step: z.int(),
  kind: z.enum(['call', 'dispatch', 'undo']),
  target: text,
  action: text.nullable(),
  standing: z.enum(['running', 'scheduled', 'throttled', 'held', 'exhausted']),
  attempts: z.int(),
  maxAttempts: z.int().nullable(),
  lastError: errorRecord.nullable(),
  nextAt: instant.nullable(),
  since: instant,
});

const pendingTask = z.object({
  taskId: z.guid(),
  taskType: text,
  roles: texts,
  users: texts,
  claimedBy: text.nullable(),
  since: instant,
  dueDate: instant.nullable(),
  quorum: z.int(),
  approvals: z.int(),
  rejections: z.int(),
  voters: texts,
  remainingUsers: texts,
});

const runPath = namedObject('RunPath', {
  document: jsonObject.describe("The run's own version, with only the fields that a diagram shows."),
  round: z.int(),
  visited: texts.describe('The ids of the steps that it has entered, in order, with repeats.'),
  steps: z.array(
    z.object({
      id: text,
      state: z.enum(['current', 'done', 'failed', 'stopped']),
      enteredAt: instant,
      leftAt: instant.nullable(),
      exits: texts,
      approvalId: text.optional(),
    }),
  ),
  completed: z.boolean(),
  isWhole: z.boolean().describe('False if this is only the first part of the path.'),
});

const signal = z.strictObject({
  name: text,
  payload: z.unknown().optional(),
  dedupKey: text.optional(),
  branch: text.optional(),
});

const operators = ['runs:operate'] as const;
const followers = ['runs:start', 'runs:operate'] as const;
const signallers = ['runs:signal', 'runs:operate'] as const;

const reason = textSchema.optional();
const repair = { rights: operators, body: engineFields({ reason }) };
const bulkRepair = {
  rights: operators,
  body: engineFields({ filter: conditionsSchema, reason }),
  output: z.object({ repaired: z.int(), skipped: z.int() }),
};
const applyToAll = (kind: string): string => `Apply "${kind}" to every run that meets a filter`;

export const runOperations = {
  startRun: operation('POST /runs', 'Start a run', {
    description: 'A repeat answers 200 with the first run, or 409 if its input differs.',
    rights: ['runs:start'],
    body: z.strictObject({
      workflow: text,
      input: z.unknown().optional(),
      idempotencyKey: text.optional(),
      key: text.optional(),
      deadline: deadline.optional(),
      expectedVersion: z.int32().describe('Answers 409 if another version is in use.').optional(),
    }),
    keyField: 'idempotencyKey',
    status: 201,
    output: z.object({ runId: z.guid(), duplicate }),
  }),
  listRuns: operation('GET /runs', 'List runs', {
    description: 'Only operators see the runs that others started.',
    rights: followers,
    query: engineInput(
      conditionsSchema.extend({
        ...pageFields,
        attributes: z.union([texts, text]).describe('`name=value`, once for each.').optional(),
      }),
    ),
    output: pageOf(runSummary),
  }),
  getRun: operation('GET /runs/{runId}', 'Read a run', { rights: followers, output: run }),
  withdrawRun: operation('POST /runs/{runId}/withdraw', 'Withdraw your own request', {
    description: 'Its tasks are closed by the time of the answer. One that has been decided answers 409.',
    rights: ['runs:start'],
    body: engineFields({ reason }),
    status: 202,
  }),
  amendRun: operation('POST /runs/{runId}/amend', 'Begin your own request again with another input', {
    description: 'Its tasks are closed by the time of the answer. One that has been decided answers 409.',
    rights: ['runs:start'],
    body: z.strictObject({
      input: z.unknown().optional(),
      reason: text.optional(),
      idempotencyKey: text.optional(),
    }),
    keyField: 'idempotencyKey',
    status: 202,
    output: z.object({ round: z.int(), duplicate }),
  }),
  listRounds: operation('GET /runs/{runId}/rounds', "List an amended run's rounds", {
    rights: followers,
    output: z.object({ items: z.array(round) }),
  }),
  signalRun: operation('POST /runs/{runId}/signals', 'Signal a run', {
    description: 'The signal is stored by the time of the answer. The run takes it up afterwards.',
    rights: signallers,
    body: signal,
    keyField: 'dedupKey',
    status: 202,
    output: z.object({ duplicate }),
  }),
  signalByKey: operation('POST /runs/signals', 'Signal the open run with a business key', {
    description: '`start` starts a run if none is open, and also needs `runs:start`.',
    rights: signallers,
    body: signal.extend({
      workflow: text,
      key: text,
      start: z.strictObject({ input: z.unknown().optional() }).optional(),
    }),
    keyField: 'dedupKey',
    status: 202,
    output: z.object({ duplicate, runId: z.guid().optional(), started: z.boolean().optional() }),
  }),
  ...askOperations,
  ...restartOperations,
  listSignals: operation('GET /runs/{runId}/signals', "List what became of a run's signals", {
    rights: operators,
    query: longPageQuery,
    output: pageOf(signalFate),
  }),
  listDeclaredSignals: operation('GET /runs/{runId}/declared-signals', 'List the signals that a run takes', {
    rights: signallers,
    output: z.object({
      items: z.array(namedObject('DeclaredSignal', { name: text, schema: jsonObject.nullable() })),
    }),
  }),
  listRunHistory: operation('GET /runs/{runId}/history', "Read a run's history", {
    rights: operators,
    query: longPageQuery,
    output: pageOf(historyEvent),
  }),
  getPending: operation('GET /runs/{runId}/pending', "Read a run's open deliveries and tasks", {
    rights: operators,
    output: namedObject('Pending', { deliveries: z.array(pendingDelivery), tasks: z.array(pendingTask) }),
  }),
  getRunPath: operation('GET /runs/{runId}/path', 'Read the way that a run has taken through its document', {
    description: 'A run of a workflow in code answers 400.',
    rights: operators,
    query: engineInput(pathOptionsSchema),
    output: runPath,
  }),
  listRunTasks: operation('GET /runs/{runId}/tasks', "List a run's tasks", {
    description: 'It also needs `runs:operate`, or `runs:start` for a run of your own.',
    rights: rightsFor('view'),
    query: pageQuery,
    output: pageOf(taskSummary),
  }),
  cancelRun: operation('POST /runs/{runId}/cancel', 'Cancel a run, undoing its steps', {
    ...repair,
    status: 202,
  }),
  cancelRuns: operation('POST /runs/cancel', applyToAll('cancel'), bulkRepair),
  terminateRun: operation('POST /runs/{runId}/terminate', 'End a run now, undoing nothing', repair),
  terminateRuns: operation('POST /runs/terminate', applyToAll('terminate'), bulkRepair),
  retryRun: operation('POST /runs/{runId}/retry', 'Retry a stalled run', { ...repair, status: 202 }),
  retryRuns: operation('POST /runs/retry', applyToAll('retry'), bulkRepair),
};
