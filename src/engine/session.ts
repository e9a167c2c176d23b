import { createCalendarApi } from '../calendars/api.ts';
import { mapValues } from '../core/collections.ts';
import type { Caller } from '../core/identity.ts';
import { createFormsApi } from '../forms/registry/api.ts';
import { watchChanges } from '../live/changes.ts';
import { createNotifications } from '../notifications/api.ts';
import { createPeopleApi } from '../people/api.ts';
import { createRuns } from '../runs/api.ts';
import { createSchedules } from '../schedules/api.ts';
import { createOutbox } from '../services/outbox-api.ts';
import { createReceipts } from '../services/receipts-api.ts';
import { createTasks } from '../tasks/api.ts';
import { createAttachments } from '../tasks/attachments/api.ts';
import { createCollaboration } from '../tasks/collaboration/api.ts';
import { createTaskDefinitionsApi } from '../tasks/definitions/api.ts';
import { createInsight } from '../tasks/insight/api.ts';
import { readOpenTasks } from '../tasks/pending.ts';
import type { Session } from './engine.ts';
import type { Gate } from './gate.ts';
import type { Parts } from './wire.ts';

export function createSession(parts: Parts, gate: Gate, caller: Caller): Session {
  const { tenant, actor } = caller;
  // Made on first use, since a session often lasts for one call.
  const lazily = <Api extends object>(make: () => Api): (() => Api) => {
    let api: Api | undefined;
    return () => (api ??= gate.guard(make()));
  };
  const apis = {
    runs: lazily(() => createRuns({ ...parts, readOpenTasks }, caller)),
    tasks: lazily(() => ({
      ...createTasks(parts, caller),
      ...createCollaboration(parts, caller),
      ...createInsight(parts, caller),
    })),
    attachments: lazily(() => createAttachments(parts, caller)),
    notifications: lazily(() => createNotifications(parts, caller)),
    people: lazily(() => createPeopleApi(parts, caller)),
    calendar: lazily(() => createCalendarApi(parts, caller)),
    forms: lazily(() => createFormsApi(parts, tenant, actor)),
    taskDefinitions: lazily(() => createTaskDefinitionsApi(parts, tenant, actor)),
    outbox: lazily(() => createOutbox(parts, caller)),
    receipts: lazily(() => createReceipts(parts.database, tenant)),
    schedules: lazily(() => createSchedules(parts, caller)),
    documents: lazily(() => parts.documents.manage(tenant, actor)),
  };
  const session: Pick<Session, 'changes'> = {
    changes: (options = {}) => watchChanges(parts, caller, options, (look) => gate.pass(look)),
  };
  const getters = mapValues(apis, (get: () => object) => ({ get, enumerable: true }));
  return Object.defineProperties(session, getters) as Pick<Session, 'changes'> & Made<typeof apis>;
}

type Made<Makers extends Record<string, () => unknown>> = {
  [Name in keyof Makers]: ReturnType<Makers[Name]>;
};
