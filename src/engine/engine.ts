import type { ApiKeys } from '../api-keys/api-keys.ts';
import type { ApprovalPoliciesApi } from '../approvals/api.ts';
import type { CalendarApi } from '../calendars/api.ts';
import type { Delivery } from '../core/delivery.ts';
import type { Identity, Right } from '../core/identity.ts';
import type { Logger } from '../core/logger.ts';
import type { Duration } from '../core/time.ts';
import type { Tx } from '../database/sql.ts';
import type { DocumentsApi } from '../documents/api.ts';
import type { DefinitionDrafts } from '../documents/definition-drafts.ts';
import type { DesignCatalogApi } from '../documents/design-catalog.ts';
import type { RunPaths } from '../documents/run-path.ts';
import type { FormsApi } from '../forms/registry/api.ts';
import type { Intake } from '../intake/api.ts';
import type { DecisionLinks } from '../links/links.ts';
import type { Changes, ChangesOptions } from '../live/changes.ts';
import type { Readiness } from '../monitoring/health.ts';
import type { Notifications } from '../notifications/api.ts';
import type { Receipts } from '../outbox/receipts.ts';
import type { PeopleApi } from '../people/api.ts';
import type { Person } from '../people/directory.ts';
import type { Requests } from '../requests/api.ts';
import type { RunRestarts } from '../restarts/api.ts';
import type { eraseTenant } from '../retention/erase.ts';
import type { exportTenant } from '../retention/export.ts';
import type { Reencrypted } from '../retention/reencrypt.ts';
import type { RequestChanges } from '../rounds/api.ts';
import type { Runs } from '../runs/api.ts';
import type { Schedules } from '../schedules/api.ts';
import type { Outbox } from '../services/outbox-api.ts';
import type { SignIns } from '../sign-ins/sign-ins.ts';
import type { Tasks } from '../tasks/api.ts';
import type { Attachments } from '../tasks/attachments/api.ts';
import type { Collaboration } from '../tasks/collaboration/api.ts';
import type { TaskDefinitionsApi } from '../tasks/definitions/api.ts';
import type { DirectTasks } from '../tasks/direct/api.ts';
import type { InsightApi } from '../tasks/insight/api.ts';
import type { TaskLookups } from '../tasks/lookups.ts';
import type { SharedTasks } from '../tasks/shared/resolve.ts';
import type { TrialsApi } from '../trials/api.ts';
import type { AnyWorkflow, Workflow } from '../workflow/define-workflow.ts';

/** The engine, as one person or the system sees it within one tenant. */
export interface Session<Workflows extends Workflow = AnyWorkflow> {
  runs: Runs<Workflows> & RequestChanges & RunPaths & RunRestarts;
  tasks: Tasks & DirectTasks & SharedTasks & TaskLookups & Collaboration & InsightApi;
  attachments: Attachments;
  /** A request before it is sent: its form, draft, files and look-ups, and who will be asked. */
  intake: Intake;
  requests: Requests;
  notifications: Notifications;
  people: PeopleApi;
  calendar: CalendarApi;
  /** The tenant's own forms and task definitions, beside the system's. */
  forms: FormsApi;
  taskDefinitions: TaskDefinitionsApi;
  approvalPolicies: ApprovalPoliciesApi;
  definitionDrafts: DefinitionDrafts;
  outbox: Outbox;
  receipts: Receipts;
  schedules: Schedules;
  /** The tenant's own workflow documents. */
  documents: DocumentsApi & TrialsApi & DesignCatalogApi;
  /** Batches of what changes for the caller, on any worker. It names no task that they may not see. */
  changes(options?: ChangesOptions): AsyncIterable<Changes>;
}

export interface Engine<Workflows extends Workflow = AnyWorkflow> {
  /** The newest version of each workflow in this process's code. */
  readonly workflows: readonly Pick<Workflow, 'id' | 'version' | 'title' | 'input' | 'startableBy'>[];
  readonly logger: Logger;
  readonly hasDirectory: boolean;
  /** The person as the directory has them, validated. Undefined without a directory. */
  findPerson(tenant: string, userId: string): Promise<Person | undefined>;
  /** Begins executing. Without it the process only records and reads. */
  start(): Promise<void>;
  /** `channel` is what the audit records with the person's answers. It is `process` unless set. */
  as(identity: Identity, options?: { channel?: 'http' | 'process' }): Session<Workflows>;
  asSystem(tenant: string, options?: { reason?: string; onBehalfOf?: string }): Session<Workflows>;
  /** With `rights` it has those alone, as an API key does, and sees no field that is kept for a role. */
  asService(
    tenant: string,
    serviceId: string,
    options?: { onBehalfOf?: string; rights?: readonly Right[] },
  ): Session<Workflows>;
  /** For a handler: what it does then is recorded with its delivery's actor, and carries its durable context on. */
  asDelivery(
    delivery: Pick<Delivery, 'tenant' | 'actor'> & Partial<Pick<Delivery, 'context' | 'idempotencyKey'>>,
  ): Session<Workflows>;
  /** The workflow documents that every tenant has. */
  readonly systemDocuments: DocumentsApi;
  /** The forms and task definitions that every tenant has. */
  readonly systemForms: FormsApi;
  readonly systemTaskDefinitions: TaskDefinitionsApi;
  /** The approval policies that every tenant has. */
  readonly systemApprovalPolicies: ApprovalPoliciesApi;
  /** The keys with which services call the HTTP API. */
  readonly apiKeys: ApiKeys;
  /** The sessions of people who have signed in with `oidc`. */
  readonly signIns: SignIns;
  /** Checks the links in mail, for the handler's page `/decide`. */
  readonly decisionLinks: DecisionLinks;
  /** In Prometheus's text format. The figures span all tenants. */
  metrics(): Promise<string>;
  /** Not ready while it closes, or while the database cannot be used. It returns within two seconds. */
  readiness(): Promise<Readiness>;
  /** Stores a new key for identity snapshots. Entries that older keys signed are still delivered. */
  rotateIdentityKey(): Promise<void>;
  /** Rewrites whatever is not encrypted with the first key, beside running workers. It may be repeated at any point. */
  reencrypt(): Promise<Reencrypted>;
  /** Streams everything that is stored for the tenant. */
  exportTenant(tenant: string): ReturnType<typeof exportTenant>;
  /** Removes everything that is stored for the tenant, open runs included, and undoes nothing. */
  eraseTenant(tenant: string): ReturnType<typeof eraseTenant>;
  /** Commits when `work` returns and rolls back when it throws. */
  transaction<Result>(work: (tx: Tx) => Promise<Result>): Promise<Result>;
  /** Gives handlers `grace` to finish (10 seconds unless set), releases the rest to other workers, and closes what it opened. */
  close(options?: { grace?: Duration }): Promise<void>;
}
