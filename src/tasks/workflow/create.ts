import { v7 as timeOrderedUuid } from 'uuid';
import type { z } from 'zod';
import type { Calendars } from '../../calendars/calendars.ts';
import { fieldError, formatPath } from '../../core/errors.ts';
import { personBehind, systemActor } from '../../core/identity.ts';
import type { Deadline } from '../../core/time.ts';
import { check } from '../../core/validation.ts';
import { encodeOwn } from '../../database/codec.ts';
import { type Queryable, toDate } from '../../database/sql.ts';
import { presetIssues } from '../../forms/answer/submission.ts';
import { decisionOf } from '../../forms/decision.ts';
import type { Intent } from '../../runs/recorder.ts';
import { beganInFormatOne } from '../../runs/storage/runs-table.ts';
import { slaOf } from '../definitions/definition.ts';
import type { TaskDefinitions } from '../definitions/definitions.ts';
import type { TemporaryForm } from '../definitions/inline-forms.ts';
import { assignmentKinds, requireAnswerable } from '../rules/assignment.ts';
import { TaskChange } from '../rules/change.ts';
import { dueAlarms } from '../rules/deadlines.ts';
import { canReachQuorum } from '../rules/seats.ts';
import type { Alarm, TaskState } from '../rules/state.ts';
import type { CreatedTask } from './actions.ts';
import { requestSchema } from './request.ts';

/** What a workflow's action on tasks may read while its transition is being computed. */
export interface TaskActionContext {
  db: Queryable;
  taskDefinitions: TaskDefinitions;
  calendars: Calendars;
  /** By id, the tasks that the same transition has changed so far, which are not stored yet. */
  changed: Map<string, TaskState>;
}

/** An action's result for the workflow, and what its transition must write. */
export interface TaskEffect {
  result: unknown;
  change?: TaskChange;
  temporary?: TemporaryForm;
}

type Request = z.output<typeof requestSchema>;
type Resolve = (deadline: Deadline, subject: string) => Promise<number>;

export async function createTask(
  intent: Intent,
  { db, taskDefinitions, calendars }: TaskActionContext,
): Promise<TaskEffect> {
  const { tenant, runId, action, now } = intent;
  const subject = `The request of ${action}`;
  const request = check(requestSchema, intent.payload, 'invalid_task', subject);
  const refuse = (path: string, message: string): Error =>
    fieldError('invalid_task', `${subject} is not valid`, [{ path, message }]);
  if (action !== 'createHumanTask' && !request.form) throw refuse('form', 'is required');
  const resolved = await taskDefinitions.resolve(db, tenant, request, runId);
  const { definition, tenantDefinitionId, form, pin, isDeciding, temporary } = resolved;
  if (request.quorum > 1 && decisionOf(form)?.approve === undefined)
    throw refuse(
      'quorum',
      'needs a form that says which answer approves: a boolean "approved", or "ui:decision"',
    );
  const issues = presetIssues(form, request.contextData, new Date(now));
  if (issues.length > 0) {
    const fields = issues.map(({ path, message }) => ({ path: formatPath(path), message }));
    throw fieldError(
      'invalid_task',
      `${subject} does not give its form valid read-only values or fields`,
      fields,
    );
  }

  const resolve: Resolve = (deadline, name) => calendars.resolve(db, tenant, deadline, now, name);
  const due = request.dueDate === undefined ? slaOf(definition) : request.dueDate;
  const dueDate = due === null ? null : await resolve(due, 'The dueDate');
  const requester = personBehind(intent.startedBy);
  if (request.excludeRequester && requester === undefined)
    throw refuse(
      'excludeRequester',
      'would exclude no one, since no person is behind this run. Start it with engine.as() or onBehalfOf',
    );
  const withRequester = (people: string[], wanted: boolean): string[] =>
    wanted && requester !== undefined ? [...new Set([...people, requester])] : people;
  const task: TaskState = {
    tenant,
    taskId: timeOrderedUuid(),
    runId,
    workflow: intent.workflow,
    taskType: definition.taskType,
    typeName: definition.name,
    approvalId: request.stage?.approvalId ?? null,
    stage: request.stage?.name ?? null,
    parallel: request.stage?.parallel ?? null,
    isDeciding: isDeciding || request.stage !== undefined,
    title: request.title || definition.name,
    description: request.description ?? definition.description ?? null,
    priority: request.priority ?? definition.defaultPriority,
    assignment: request.assignTo ?? definition.defaultAssignment,
    excluded: withRequester(request.exclude, request.excludeRequester ?? isDeciding),
    watchers: withRequester(request.watchers, request.showToRequester),
    quorum: request.quorum,
    veto: request.veto,
    delegable: request.delegable,
    dueDate,
    expiresAt:
      request.expireAfter === undefined ? null : await resolve(request.expireAfter, 'The expireAfter'),
    alarms: [...dueAlarms(dueDate, now), ...(await alarmsOf(request, resolve))],
    createdAt: now,
    updatedAt: now,
    createdBy: requester ?? null,
    now,
    // Last, since V8 is very slow to add fields to a copy.
    ...initialFields,
    ...pin,
  };
  // A run from before requesters were excluded by default must still be able to finish.
  if (request.excludeRequester === undefined && !canReachQuorum(task) && (await beganInFormatOne(db, intent)))
    task.excluded = request.exclude;
  requireAnswerable(task);

  const { taskId, formId, assignment, priority } = task;
  const change = new TaskChange(task, systemActor('workflow'));
  change.origin = { contextData: encodeOwn(request.contextData), tenantDefinitionId };
  change.record('created', {}, { after: { assignment, priority, dueDate: toDate(dueDate) } });
  change.emit('Created', { taskId });
  change.notify(assignmentKinds(task));
  const result: CreatedTask = { taskId, status: 'pending', formId, assignment };
  return { result, change, temporary };
}

async function alarmsOf({ remindAfter, escalate }: Request, resolve: Resolve): Promise<Alarm[]> {
  const alarms: Alarm[] = [];
  for (const after of remindAfter)
    alarms.push({ kind: 'reminder', at: await resolve(after, 'The remindAfter') });
  for (const { after, ...step } of escalate)
    alarms.push({ kind: 'escalation', at: await resolve(after, "The escalation's time"), ...step });
  return alarms;
}

const initialFields = {
  status: 'pending',
  edition: 1,
  outcome: null,
  decision: null,
  handovers: [],
  escalationLevel: 0,
  delegations: [],
  voters: [],
  approvals: 0,
  rejections: 0,
  claimedAt: null,
  claimedBy: null,
  claimedFor: null,
  completedAt: null,
  completedBy: null,
  completedFor: null,
  canceledBy: null,
  revision: 0,
} satisfies Partial<TaskState>;
