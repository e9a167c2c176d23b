import { z } from 'zod';
import type { Pace } from '../../core/async.ts';
import { type FieldIssue, fieldError, formatPath } from '../../core/errors.ts';
import type { Caller } from '../../core/identity.ts';
import { paced } from '../../core/pacer.ts';
import { check, idSchema } from '../../core/validation.ts';
import { readClock } from '../../database/clock.ts';
import { type JsonObject, listOf } from '../../forms/json.ts';
import { contentFields, formIssuesOf } from '../../forms/registry/definition.ts';
import { directWorkflowId } from '../../runs/internal-runs.ts';
import { effectiveRules } from '../definitions/rules.ts';
import { isFromTenant } from '../rules/access.ts';
import type { TaskChange } from '../rules/change.ts';
import type { RequestSources } from '../shared/request.ts';
import { createTask, type TaskEffect } from '../workflow/create.ts';
import { findUnknownPeople } from '../workflow/written.ts';
import { untilOutage } from '../workflow/written-names.ts';

const subject = 'The request of tasks.create';

const withoutRun = z.looseObject({
  key: z
    .never('shares a task among runs, and this task has none. To make a repeat safe, use idempotencyKey')
    .optional(),
  stage: z.never('is unknown').optional(),
  onBehalfOf: z
    .never('is not part of a request. To keep that person from deciding, name them in exclude')
    .optional(),
});

const formSchema = z.object(contentFields);

/** The task that the caller's request makes in an internal run. It writes nothing, and throws if the request is not valid. */
export async function planDirectTask(
  sources: RequestSources,
  caller: Caller,
  runId: string,
  given: unknown,
): Promise<TaskEffect & { change: TaskChange }> {
  const { db, taskDefinitions, calendars, people } = sources;
  const { tenant, actor } = caller;
  const request = check(withoutRun, given, 'invalid_task', subject);
  const byTenant = isFromTenant(caller);
  // First, since the host's check of a form names the look-ups that are closed to tenants.
  if (byTenant) refuseIfAny(await formIssuesOfTenant(sources, tenant, request));

  if (byTenant && actor.kind === 'user' && (await typeExcludesRequester(sources, tenant, request))) {
    if (request.excludeRequester === false)
      refuseIfAny([{ path: 'excludeRequester', message: "can be turned off only by the task's type" }]);
    request.excludeRequester ??= true;
  }

  const run = { tenant, runId, round: 1, workflow: directWorkflowId, byTenant, startedBy: actor };
  const now = await readClock(db);
  const effect = await createTask(
    { ...run, action: 'tasks.create', payload: request, actor, context: {}, now },
    { db, taskDefinitions, calendars, hasDirectory: people.hasDirectory, changed: new Map() },
  );
  const change = effect.change as TaskChange;
  const { routing, createdBy, watchers } = change.task;
  if (routing.manager && createdBy === null) {
    const message = 'needs a requester, and no person is behind this call. Name a role or a user';
    refuseIfAny([{ path: 'assignTo.requesterManager', message }]);
  }
  if (request.decideByLink && !change.origin?.decideByLink)
    refuseIfAny([{ path: 'decideByLink', message: "can be turned on only by the task's type" }]);
  if (byTenant) refuseIfAny(await unknownPeople(sources, tenant, request));
  refuseIfAny(await unknownExcluded(sources, tenant, request));

  change.task = {
    ...change.task,
    askedBy: actor,
    sharedBy: byTenant ? 'tenant' : 'host',
    // Lists and live changes then show it to a person who asks, even though they are excluded from deciding it.
    watchers: actor.userId === undefined ? watchers : [...new Set([...watchers, actor.userId])],
  };
  for (const entry of change.entries) if (entry.action === 'created') entry.actor = actor;
  return { ...effect, change };
}

/**
 * A document's author sets the rules for others, but here the requester sets their own. They must not come to decide a
 * task of a type that excludes them, and so run its hook, by a rule or by a form with no decision.
 */
async function typeExcludesRequester(
  { db, taskDefinitions }: RequestSources,
  tenant: string,
  request: JsonObject,
): Promise<boolean> {
  const taskType = idSchema.safeParse(request.taskType).data;
  if (taskType === undefined) return false;
  const { definition, system, isDeciding } = await taskDefinitions.resolve(db, tenant, { taskType });
  const rules = { definition: definition.defaultRules, system: system?.defaultRules };
  return effectiveRules({ ...rules, request: {}, byTenant: true }).excludeRequester ?? isDeciding;
}

async function formIssuesOfTenant(
  { db, taskDefinitions }: RequestSources,
  tenant: string,
  request: JsonObject,
): Promise<FieldIssue[]> {
  const form = formSchema.safeParse(request.form).data;
  if (!form) return [];
  const pace: Pace = (compute) => paced(db.fallbacks, tenant, compute);
  const lookups = taskDefinitions.lookups.namesFor(true);
  const issues = await formIssuesOf(form, db.vault.enabled, { pace, lookups });
  return issues.map(({ path, message }) => ({ path: path ? `form.${path}` : 'form', message }));
}

/** While the directory is down the names pass, and the task's review reports those that are no one's. */
async function unknownPeople(
  { people }: RequestSources,
  tenant: string,
  fields: JsonObject,
): Promise<FieldIssue[]> {
  const checkName = untilOutage(
    async (list, name) => {
      const message = await people.whyUnknown(tenant, list, name);
      return message === undefined ? undefined : { message, isCertain: true };
    },
    () => {},
  );
  const problems = await findUnknownPeople(
    [{ path: [], fields }],
    async (list, name) => (await checkName(list, name))?.message,
    // A request has no expressions.
    () => false,
  );
  return problems.map(({ path, message }) => ({ path: formatPath(path), message }));
}

/** A mistyped id would let the person decide, and no review would notice. So this fails while the directory is down. */
async function unknownExcluded(
  { people }: RequestSources,
  tenant: string,
  { exclude }: JsonObject,
): Promise<FieldIssue[]> {
  for (const [index, userId] of listOf(exclude).entries()) {
    const message = await people.whyUnknown(tenant, 'users', idSchema.parse(userId));
    if (message) return [{ path: `exclude[${index}]`, message }];
  }
  return [];
}

function refuseIfAny(issues: FieldIssue[]): void {
  if (issues.length > 0) throw fieldError('invalid_task', `${subject} is not valid`, issues);
}
