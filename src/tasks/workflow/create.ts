import { v7 as timeOrderedUuid } from 'uuid';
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
import { decidesByLink, whyNoLink } from '../definitions/decide-by-link.ts';
import { slaOf } from '../definitions/definition.ts';
import type { TaskDefinitions } from '../definitions/definitions.ts';
import type { TemporaryForm } from '../definitions/inline-forms.ts';
import { type EffectiveRules, effectiveRules } from '../definitions/rules.ts';
import { readRequestLimits } from '../request-values.ts';
import { announce, requireAnswerable } from '../rules/assignment.ts';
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
  hasDirectory: boolean;
  /** By id, the tasks that the same transition has changed so far, which are not stored yet. */
  changed: Map<string, TaskState>;
}

/** An action's result for the workflow, and what its transition must write. */
export interface TaskEffect {
  result: unknown;
  change?: TaskChange;
  temporary?: TemporaryForm;
}

type Resolve = (deadline: Deadline, subject: string) => Promise<number>;

export async function createTask(
  intent: Intent,
  { db, taskDefinitions, calendars, hasDirectory }: TaskActionContext,
): Promise<TaskEffect> {
  const { tenant, runId, action, now } = intent;
  const subject = `The request of ${action}`;
  const request = check(requestSchema, intent.payload, 'invalid_task', subject);
  const refuse = (path: string, message: string): Error =>
    fieldError('invalid_task', `${subject} is not valid`, [{ path, message }]);
  if (action === 'create_task_with_inline_form' && !request.form) throw refuse('form', 'is required');
  const resolved = await taskDefinitions.resolve(db, tenant, request, runId);
  const { definition, tenantDefinitionId, form, pin, isDeciding, temporary } = resolved;
  const byTenant = intent.byTenant || !!request.stage?.byTenant;
  const closed = byTenant && taskDefinitions.hooks.whyClosedToTenants(definition.taskType);
  if (closed) throw refuse('taskType', closed);
  const noLink = request.decideByLink && whyNoLink(form);
  if (noLink) throw refuse('decideByLink', noLink);
  const rules = effectiveRules({
    request,
    definition: definition.defaultRules,
    system: resolved.system?.defaultRules,
    byTenant,
  });
  const { requesterManager, ...assignment } = request.assignTo ?? definition.defaultAssignment;
  const needsDirectory =
    (requesterManager && 'assignTo.requesterManager') ||
    (rules.eligibleIf.length > 0 && 'eligibleIf') ||
    (rules.escalate.some(({ to }) => to.assigneeManager) && 'escalate.to.assigneeManager');
  if (needsDirectory && !hasDirectory) throw refuse(needsDirectory, "needs the engine's option directory");
  if (rules.quorum > 1 && decisionOf(form)?.approve === undefined)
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
  const wanted = due === null ? null : await resolve(due, 'The dueDate');
  const expiresAt =
    rules.expireAfter === undefined ? null : await resolve(rules.expireAfter, 'The expireAfter');
  // Lists show and sort by the due date, so a default must not promise time that the task does not have.
  const isCapped =
    request.dueDate === undefined && wanted !== null && expiresAt !== null && expiresAt < wanted;
  const dueDate = isCapped ? expiresAt : wanted;
  const requester = personBehind(intent.startedBy);
  // A definition's default also serves runs that no person is behind.
  if (request.excludeRequester && requester === undefined)
    throw refuse(
      'excludeRequester',
      action === 'tasks.create'
        ? 'would exclude no one, since no person is behind this call. Name the person in exclude'
        : 'would exclude no one, since no person is behind this run. Start it with engine.as() or onBehalfOf',
    );
  const withRequester = (people: string[], wanted: boolean): string[] =>
    wanted && requester !== undefined ? [...new Set([...people, requester])] : people;
  const task: TaskState = {
    tenant,
    taskId: timeOrderedUuid(),
    runId,
    workflow: intent.workflow,
    round: intent.round,
    taskType: definition.taskType,
    typeName: definition.name,
    approvalId: request.stage?.approvalId ?? null,
    stage: request.stage?.name ?? null,
    parallel: request.stage?.parallel ?? null,
    isDeciding: isDeciding || request.stage !== undefined,
    title: request.title || definition.name,
    description: request.description ?? definition.description ?? null,
    priority: request.priority ?? definition.defaultPriority,
    assignment,
    routing: requesterManager ? { manager: 'wanted' } : {},
    eligibleIf: rules.eligibleIf,
    excluded: withRequester(rules.exclude, rules.excludeRequester ?? isDeciding),
    watchers: withRequester(rules.watchers, rules.showToRequester),
    quorum: rules.quorum,
    veto: rules.veto,
    delegable: rules.delegable,
    dueDate,
    expiresAt,
    // A capped task is never overdue, and `remindAfter` is how to warn of an expiry.
    alarms: [...dueAlarms(wanted, now), ...(await alarmsOf(rules, resolve))],
    createdAt: now,
    updatedAt: now,
    createdBy: requester ?? null,
    runText: intent.searchText || null,
    now,
    // Last, since V8 is very slow to add fields to a copy.
    ...initialFields,
    ...pin,
  };
  // A run from before requesters were excluded by default must still be able to finish.
  if (rules.excludeRequester === undefined && !canReachQuorum(task) && (await beganInFormatOne(db, intent)))
    task.excluded = rules.exclude;
  // Who is excluded from a stage depends on the votes before it, so that is for an administrator to resolve.
  if (task.approvalId === null || assignment.users.length === 0) requireAnswerable(task);

  const { taskId, formId, priority } = task;
  const change = new TaskChange(task, systemActor('workflow'));
  change.origin = {
    contextData: encodeOwn(request.contextData),
    requestLimits:
      Object.keys(request.contextData).length > 0 ? await readRequestLimits(db, intent) : undefined,
    tenantDefinitionId,
    decideByLink: decidesByLink(request, byTenant, resolved),
  };
  change.record('created', {}, { after: { assignment, priority, dueDate: toDate(dueDate) } });
  change.emit('Created', { taskId });
  announce(change);
  const result: CreatedTask = { taskId, status: 'pending', formId, assignment };
  return { result, change, temporary };
}

async function alarmsOf({ remindAfter, escalate }: EffectiveRules, resolve: Resolve): Promise<Alarm[]> {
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
  question: null,
  outcome: null,
  decision: null,
  handovers: [],
  ineligible: [],
  handedOnBy: [],
  attention: null,
  escalationLevel: 0,
  sharedKey: null,
  sharedBy: null,
  askedBy: null,
  waiters: null,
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
  closure: null,
  revision: 0,
} satisfies Partial<TaskState>;
