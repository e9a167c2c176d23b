// Only one process can open the embedded database, so a command may have to ask that process. Each call is therefore
// made a value, which is handled either here or at the other end of the control socket.

import { createApprovalPoliciesApi } from '../../approvals/api.ts';
import { type Identity, systemActor } from '../../core/identity.ts';
import { backUpEmbedded } from '../../database/embedded/backup.ts';
import { createDocumentsApi, type DocumentsApi } from '../../documents/api.ts';
import { AdmissionControl } from '../../engine/admission-control.ts';
import type { WiredEngine } from '../../engine/create-engine.ts';
import type { Engine, Session } from '../../engine/engine.ts';
import { createFormsApi } from '../../forms/registry/api.ts';
import { readWork, type WorkCounts } from './work-counts.ts';

/** What a command can call. */
export interface AdminApi
  extends Pick<
    Session,
    | 'runs'
    | 'tasks'
    | 'requests'
    | 'people'
    | 'calendar'
    | 'outbox'
    | 'schedules'
    | 'forms'
    | 'documents'
    | 'approvalPolicies'
    | 'definitionDrafts'
  > {
  keys: Engine['apiKeys'];
  database: { backUp(to: string): Promise<void>; readWork(): Promise<WorkCounts> };
}

const apiNames = [
  'runs',
  'tasks',
  'requests',
  'people',
  'calendar',
  'outbox',
  'schedules',
  'forms',
  'documents',
  'approvalPolicies',
  'definitionDrafts',
  'keys',
  'database',
] as const;

/** Whom a command acts as. Without a tenant, the definitions are the system's. */
export interface CommandScope {
  tenant?: string;
  person?: Pick<Identity, 'userId' | 'roles'>;
}

interface AdminCall {
  scope: CommandScope;
  api: (typeof apiNames)[number];
  method: string;
  parameters: unknown[];
}

export type CallHandler = (call: AdminCall) => Promise<unknown>;

/** Returns an API that passes each call to `handle`. */
export function createAdminApi(handle: CallHandler, scope: CommandScope): AdminApi {
  const entries = apiNames.map((api) => {
    const get =
      (_target: object, method: string) =>
      (...parameters: unknown[]): Promise<unknown> =>
        handle({ scope, api, method, parameters });
    return [api, new Proxy({}, { get })];
  });
  return Object.fromEntries(entries);
}

/** The system's documents have no catalog. */
type SomeApis = Partial<Omit<AdminApi, 'documents'> & { documents: DocumentsApi }>;

/** Histories record the commands' changes under this reason. */
const reason = 'command line';

/** Handles calls with an engine in this process. Await `close` before closing the engine. */
export function engineCallHandler(
  wired: WiredEngine,
  dataDir: string,
): { handle: CallHandler; close(): Promise<void> } {
  const { engine } = wired;
  const gate = new AdmissionControl();
  const systemApi: SomeApis = {
    forms: gate.guard(createFormsApi(wired, undefined, systemActor(reason))),
    documents: gate.guard(createDocumentsApi(wired, undefined, systemActor(reason))),
    approvalPolicies: gate.guard(createApprovalPoliciesApi(wired, undefined, systemActor(reason))),
    keys: engine.apiKeys,
    database: {
      backUp: (to) => backUpEmbedded(engine.transaction, dataDir, to),
      readWork: () => readWork(engine),
    },
  };
  const apiFor = ({ scope: { tenant, person }, api }: AdminCall): SomeApis => {
    if (tenant === undefined || api === 'keys') return systemApi;
    return person ? engine.as({ ...person, tenant }) : engine.asSystem(tenant, { reason });
  };
  return {
    handle: async (call) => Object(apiFor(call)[call.api])[call.method](...call.parameters),
    close: () => gate.close(),
  };
}
