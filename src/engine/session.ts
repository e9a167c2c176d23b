import { AsyncResource } from 'node:async_hooks';
import type { Caller } from '../core/identity.ts';
import { createRuns } from '../runs/api.ts';
import { createSchedules } from '../schedules/api.ts';
import { createOutbox } from '../services/outbox-api.ts';
import { createReceipts } from '../services/receipts-api.ts';
import { createTasks } from '../tasks/api.ts';
import type { Session } from './engine.ts';
import type { Gate } from './gate.ts';
import type { Parts } from './wire.ts';

export function createSession(parts: Parts, gate: Gate, caller: Caller): Session {
  const { tenant, actor } = caller;
  return {
    runs: gate.guard(createRuns(parts, caller)),
    tasks: gate.guard(createTasks(parts, caller)),
    outbox: gate.guard(createOutbox(parts, caller)),
    receipts: gate.guard(createReceipts(parts.database, tenant)),
    schedules: gate.guard(createSchedules(parts, caller)),
    documents: gate.guard(parts.documents.manage(tenant, actor)),
    onChange(listener) {
      // In its own context and apart from the commit, so that a listener which throws cannot upset that.
      const bound = AsyncResource.bind(listener);
      return parts.wakeups.subscribe(`changed:${tenant}`, () => queueMicrotask(bound));
    },
  };
}
