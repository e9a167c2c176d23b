import { z } from 'zod';
import type { ErrorCode } from '../../core/errors.ts';
import { limits } from '../../core/limits.ts';
import { idSchema } from '../../core/validation.ts';
import { localeFields } from '../../forms/present/viewer.ts';
import { runStatuses } from '../../runs/run.ts';
import { countOptionsSchema } from '../../tasks/listing/counts.ts';
import { taskFilterSchema } from '../../tasks/listing/list.ts';
import { candidateQuerySchema } from '../../tasks/review/hand-over.ts';
import { rightsFor } from '../../tasks/rules/access.ts';
import { answerFields, assignmentSchema, reasonFields, taskUpdateFields } from '../../tasks/schemas.ts';
import { attentionCauses, priorities, taskActions, taskStatuses } from '../../tasks/task.ts';
import { deadline, emptyBody } from '../inputs.ts';
import { engineFields, engineInput, operation } from '../operation.ts';
import {
  actor,
  duplicate,
  fieldIssue,
  instant,
  jsonObject,
  named,
  namedObject,
  pageOf,
  text,
  texts,
  userActor,
} from '../schemas.ts';
import { candidate } from './people.ts';
import { amendment, requestMessage, requestStage } from './stages.ts';

export const taskStatus = z.enum(taskStatuses);
export const priority = z.enum(priorities);
export const outcome = z.enum(['approved', 'rejected', 'completed']);
export const assignment = namedObject('Assignment', { roles: texts, users: texts });
export const delegation = z.object({ from: text, to: text });
export const decision = z.object({
  value: z.union([text, z.number(), z.boolean()]),
  label: text,
  choices: z.int(),
});
export const labels = z.record(text, text).describe('What values from look-ups were called, by their paths.');
const sentBack = z.object({ by: text, at: instant, until: instant });
export const form = z.object({ jsonSchema: jsonObject, uiSchema: jsonObject, defaultValues: jsonObject });
export const formReference = { formType: z.enum(['system', 'tenant']), formId: text, formVersion: z.int() };

/** The fields that are the same for every caller. */
export const taskFacts = z.object({
  taskId: z.guid(),
  workflow: text,
  taskType: text,
  typeName: text,
  sharedKey: text.nullable(),
  waiters: z.int().nullable().describe('How many runs wait for a shared task. Null for any other.'),
  title: text,
  description: text.nullable(),
  round: z.int(),
  edition: z.int().describe('Send it with an answer, which is then refused if the task has changed since.'),
  status: taskStatus,
  outcome: outcome.nullable(),
  decision: decision.nullable(),
  sentBack: sentBack.nullable(),
  priority,
  dueDate: instant.nullable(),
  overdue: z.boolean(),
  expiresAt: instant.nullable(),
  escalationLevel: z.int(),
  assignment,
  delegations: z.array(delegation),
  awaitsManager: z.boolean(),
  attention: z
    .object({
      cause: z.enum(attentionCauses),
      reason: text,
      remedy: z.enum(['reassign', 'update_directory']),
      since: instant,
    })
    .nullable(),
  quorum: z.int(),
  approvals: z.int(),
  rejections: z.int(),
  createdAt: instant,
  updatedAt: instant,
  createdBy: text.nullable(),
  askedBy: actor.nullable().describe("Who created it with `POST /tasks`. Null for a workflow's task."),
  claimedAt: instant.nullable(),
  claimedBy: text.nullable(),
  claimedFor: text.nullable(),
  completedAt: instant.nullable(),
  completedBy: text.nullable(),
  completedFor: text.nullable(),
  approvalId: z.guid().nullable(),
  stage: text.nullable(),
  isDeciding: z.boolean(),
  canceledBy: text.nullable(),
  closure: z.enum(['withdrawn', 'amended']).nullable(),
});

export const taskSummary = namedObject('TaskSummary', {
  ...taskFacts.shape,
  runId: z.guid().optional().describe("Only for operators and the run's starter."),
  actions: z.array(z.enum(taskActions)).describe('What the caller may do now.'),
  actingFor: text.nullable(),
  barred: z.object({ code: z.enum(['not_eligible', 'separation_of_duties']), message: text }).nullable(),
});

export const voteFields = { actor: userActor, outcome, data: z.unknown(), at: instant };

const task = namedObject('Task', {
  ...taskSummary.shape,
  ...formReference,
  contextData: jsonObject,
  form,
  contextForm: form.omit({ defaultValues: true }).optional(),
  contextLabels: labels.optional(),
  responseData: z.unknown(),
  votes: z.array(z.object({ ...voteFields, decision: decision.nullable(), labels: labels.optional() })),
});

const completion = namedObject('Completion', {
  ...voteFields,
  taskId: z.guid(),
  status: taskStatus,
  duplicate,
});

const progress = namedObject('TaskProgress', {
  title: text.nullable(),
  status: z.enum(runStatuses).nullable(),
  state: text.nullable(),
  tasks: z.array(taskFacts),
  stages: z.array(requestStage),
  messages: z.array(requestMessage),
  amendments: z.array(amendment),
});

const capped = z.literal(true).optional();
const counts = namedObject('TaskCounts', {
  total: z.int(),
  capped,
  groups: z.array(z.object({ key: text, count: z.int(), capped, label: text.optional() })),
});

const succeeded = z.object({ taskId: text, ok: z.literal(true) });
const refused = z.object({
  taskId: text,
  ok: z.literal(false),
  error: z.object({ code: z.string<ErrorCode>(), message: text, issues: z.array(fieldIssue) }),
});
const bulkResult = named('BulkResult', z.discriminatedUnion('ok', [succeeded, refused]));
const bulkCompletion = named(
  'BulkCompletion',
  z.discriminatedUnion('ok', [succeeded.extend({ result: completion }), refused]),
);

const dueRange = { dueBefore: deadline.optional(), dueAfter: deadline.optional() };
const answer = { formData: z.unknown(), ...answerFields };
const reassignment = { assignTo: assignmentSchema, ...reasonFields };
const taskIds = z.array(text).max(limits.maxPageSize);

export const runIdNote = '`runId` also needs `runs:operate`.';
export const ownTasksNote = '`tasks:create` covers only the tasks that the caller has created.';
const bulkNote = 'Each task has a transaction and a result of its own.';

export const taskOperations = {
  listTasks: operation('GET /tasks', 'List tasks', {
    description: runIdNote,
    rights: rightsFor('view'),
    query: engineInput(taskFilterSchema.extend(dueRange)),
    output: pageOf(taskSummary),
  }),
  countTasks: operation('GET /tasks/counts', 'Count tasks', {
    description: runIdNote,
    rights: rightsFor('view'),
    query: engineInput(countOptionsSchema.extend(dueRange)),
    output: counts,
  }),
  getTask: operation('GET /tasks/{taskId}', 'Read a task and its form', {
    description: ownTasksNote,
    rights: [...rightsFor('view'), 'tasks:create'],
    query: engineInput(z.object(localeFields)),
    output: task,
  }),
  getTaskProgress: operation('GET /tasks/{taskId}/progress', "Read how far a task's run has come", {
    rights: rightsFor('view'),
    output: progress,
  }),
  completeTask: operation('POST /tasks/{taskId}/complete', 'Answer a task', {
    rights: rightsFor('complete'),
    body: engineFields(answer),
    keyField: 'idempotencyKey',
    output: completion,
  }),
  claimTask: operation('POST /tasks/{taskId}/claim', 'Claim a task', {
    rights: rightsFor('claim'),
    body: emptyBody,
  }),
  unclaimTask: operation('POST /tasks/{taskId}/unclaim', 'Release a claim', {
    rights: rightsFor('unclaim'),
    body: emptyBody,
  }),
  listCandidates: operation('GET /tasks/{taskId}/candidates', 'Find people to whom a task can be handed', {
    rights: rightsFor('view'),
    query: engineInput(candidateQuerySchema),
    output: z.object({ items: z.array(candidate) }),
  }),
  delegateTask: operation('POST /tasks/{taskId}/delegate', 'Hand a task to a colleague', {
    rights: rightsFor('delegate'),
    body: engineFields({ userId: idSchema, ...reasonFields }),
  }),
  reassignTask: operation('POST /tasks/{taskId}/reassign', 'Assign a task to others', {
    rights: rightsFor('reassign'),
    body: engineFields(reassignment),
  }),
  updateTask: operation('POST /tasks/{taskId}/update', "Change a task's priority or due date", {
    rights: rightsFor('update'),
    body: engineFields({ ...taskUpdateFields, dueDate: deadline.nullish(), ...reasonFields }),
  }),
  recheckTask: operation('POST /tasks/{taskId}/recheck', 'Ask the directory again who can answer a task', {
    rights: rightsFor('reassign'),
    body: emptyBody,
    output: z.object({ needsAttention: z.boolean() }),
  }),
  cancelTask: operation('POST /tasks/{taskId}/cancel', 'Cancel a task', {
    description: ownTasksNote,
    rights: rightsFor('cancel'),
    body: engineFields(reasonFields),
  }),
  claimTasks: operation('POST /tasks/bulk/claim', 'Claim several tasks', {
    description: bulkNote,
    rights: rightsFor('claim'),
    body: engineFields({ taskIds }),
    output: z.object({ results: z.array(bulkResult) }),
  }),
  completeTasks: operation('POST /tasks/bulk/complete', 'Answer several tasks', {
    description: bulkNote,
    rights: rightsFor('complete'),
    body: engineFields({
      answers: z.array(z.strictObject({ ...answer, taskId: text })).max(limits.maxPageSize),
    }),
    // A key is scoped to its task, so one header serves every answer.
    keyField: 'answers[].idempotencyKey',
    output: z.object({ results: z.array(bulkCompletion) }),
  }),
  reassignTasks: operation('POST /tasks/bulk/reassign', 'Reassign several tasks', {
    description: bulkNote,
    rights: rightsFor('reassign'),
    body: engineFields({ taskIds, ...reassignment }),
    output: z.object({ results: z.array(bulkResult) }),
  }),
};
