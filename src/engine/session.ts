import { createApprovalPoliciesApi } from '../approvals/api.ts';
import { createCalendarApi } from '../calendars/api.ts';
import { wrapMethods } from '../core/collections.ts';
import type { Caller } from '../core/identity.ts';
import { createDocumentsApi } from '../documents/api.ts';
import { createDefinitionDrafts } from '../documents/definition-drafts.ts';
import { createDesignCatalog } from '../documents/design-catalog.ts';
import { createRunPaths } from '../documents/run-path.ts';
import { createFormsApi } from '../forms/registry/api.ts';
import { createIntake } from '../intake/api.ts';
import { watchChanges } from '../live/changes.ts';
import { awaitingResults } from '../monitoring/monitor.ts';
import { createNotifications } from '../notifications/api.ts';
import { createReceipts } from '../outbox/receipts.ts';
import { createPeopleApi } from '../people/api.ts';
import { createRequests } from '../requests/api.ts';
import { readApproverView } from '../requests/approver-view.ts';
import { createRunRestarts } from '../restarts/api.ts';
import { createRequestChanges } from '../rounds/api.ts';
import { createRuns } from '../runs/api.ts';
import { createSchedules } from '../schedules/api.ts';
import { createOutbox } from '../services/outbox-api.ts';
import { createTasks } from '../tasks/api.ts';
import { createAttachments } from '../tasks/attachments/api.ts';
import { createCollaboration } from '../tasks/collaboration/api.ts';
import { createTaskDefinitionsApi } from '../tasks/definitions/api.ts';
import { createDirectTasks } from '../tasks/direct/api.ts';
import { createInsight } from '../tasks/insight/api.ts';
import { createTaskLookups } from '../tasks/lookups.ts';
import { readOpenTasks } from '../tasks/progress.ts';
import { createSharedTasks } from '../tasks/shared/resolve.ts';
import { checkMentions, createNameCheck } from '../tasks/workflow/written-names.ts';
import { createTrials } from '../trials/api.ts';
import type { AdmissionControl } from './admission-control.ts';
import type { Session } from './engine.ts';
import type { Components } from './wire.ts';

export function createSession(components: Components, admission: AdmissionControl, caller: Caller): Session {
  const { logger, wakeups, monitor, catalog, executor, starter, signaller, results } = components;
  const { workers, operations, identityPropagator, compositionCheck, channels, people, calendars } =
    components;
  const { forms, taskDefinitions, taskWriter, countCache, attachments } = components;
  const { findRequesters, approvalPolicies, crowds } = components;
  const { tenant, actor } = caller;
  const database = components.database.forTenant(tenant);
  // Only a delivery's session has a context. It has a limit of its own, so that a flood uses up no handler's attempts.
  const owner = caller.context ? `${tenant}\0deliveries` : tenant;
  // Most calls make a session, and V8 is very slow to add fields to a spread copy. So the busy ones use `Object.assign`.
  const apis = {
    runs: () =>
      Object.assign(
        createRuns(
          {
            database,
            catalog,
            executor,
            starter,
            signaller,
            results,
            workers,
            findRequesters,
            replies: components.replies,
            admit: (call, parameters) => admission.run(call, parameters, owner),
          },
          caller,
          readOpenTasks,
        ),
        createRunPaths({ database, catalog }, caller),
        createRunRestarts({ ...components, database }, caller),
        createRequestChanges(
          { database, wakeups, catalog, starter, recorders: components.recorders },
          caller,
        ),
      ),
    tasks: () => {
      const tasks = createTasks(
        {
          readApproverView,
          wakeups,
          database,
          taskWriter,
          taskHooks: taskDefinitions.hooks,
          forms,
          attachments,
          monitor,
          people,
          calendars,
          catalog,
          countCache,
          runTasks: components.runTasks,
          findRequesters,
          logger,
        },
        caller,
      );
      const own = { ...components, database };
      return Object.assign(
        Object.assign(tasks, createCollaboration(own, caller), createInsight(own, caller)),
        createDirectTasks(own, caller),
        createSharedTasks(own, caller),
        createTaskLookups(own, caller),
      );
    },
    attachments: () => createAttachments({ database, people, forms, attachments, wakeups, monitor }, caller),
    intake: () => createIntake({ ...components, database }, caller),
    requests: () => {
      const intake = createIntake({ ...components, database }, caller);
      return createRequests({ ...components, database, intake }, caller);
    },
    notifications: () => createNotifications({ database, people, wakeups, channels }, caller),
    people: () => createPeopleApi({ database, people, wakeups }, caller),
    calendar: () => createCalendarApi({ database, calendars }, caller),
    forms: () =>
      createFormsApi(
        {
          database,
          forms,
          checkMentions: (mentions) => checkMentions(mentions, createNameCheck(people, tenant)),
        },
        tenant,
        actor,
      ),
    taskDefinitions: () => createTaskDefinitionsApi({ database, taskDefinitions, people }, tenant, actor),
    approvalPolicies: () =>
      createApprovalPoliciesApi(
        { database, taskDefinitions, people, calendars, approvalPolicies },
        tenant,
        actor,
      ),
    definitionDrafts: () => createDefinitionDrafts(database, caller),
    outbox: () =>
      createOutbox({ database, wakeups, operations, identityPropagator, findRequesters, logger }, caller),
    receipts: () => createReceipts(database, tenant),
    schedules: () => createSchedules({ database, wakeups, catalog, starter, monitor, logger }, caller),
    documents: () => ({
      ...createDocumentsApi(
        { database, wakeups, compositionCheck, catalog, taskDefinitions, approvalPolicies, people },
        tenant,
        actor,
      ),
      ...createDesignCatalog({ ...components, database }, caller),
      ...createTrials({ ...components, database }, caller),
    }),
  };
  const session: Pick<Session, 'changes'> = {
    changes: (options = {}) =>
      watchChanges({ database, people, wakeups, crowds }, caller, options, (read) =>
        admission.runUnlimited(read),
      ),
  };
  // Each is created on first use, since a session often lasts for one call.
  for (const [name, make] of Object.entries<() => object>(apis)) {
    let api: object | undefined;
    const get = (): object =>
      (api ??= wrapMethods(make(), (call, method, parameters) => {
        const operation = `${name}.${method}`;
        const timed = (): Promise<unknown> => monitor.timed(operation, caller, call);
        return awaitingResults.has(operation)
          ? admission.runUnlimited(timed)
          : admission.run(timed, parameters, owner);
      }));
    Object.defineProperty(session, name, { get, enumerable: true });
  }
  return session as Pick<Session, 'changes'> & {
    [Name in keyof typeof apis]: ReturnType<(typeof apis)[Name]>;
  };
}
