import type { AnyWorkflow, Workflow } from '../workflow/define-workflow.ts';
import { createCall } from './call.ts';
import { type Changes, watchChanges } from './changes.ts';
import { type ApprovalPoliciesClient, approvalPoliciesClient } from './resources/approval-policies.ts';
import { type AttachmentsClient, attachmentsClient } from './resources/attachments.ts';
import { type DefinitionClients, definitionClients } from './resources/definitions.ts';
import { type IntakeClient, intakeClient } from './resources/intake.ts';
import { type NotificationsClient, notificationsClient } from './resources/notifications.ts';
import { type PeopleClient, peopleClient } from './resources/people.ts';
import { type RequestsClient, requestsClient } from './resources/requests.ts';
import { type RunClients, runClients } from './resources/runs.ts';
import { type TasksClient, tasksClient } from './resources/tasks.ts';
import { type ClientOptions, createTransport } from './transport.ts';
import type { Me, ServiceMe } from './types.ts';

/** The HTTP API, as one caller. `Workflows` is a union of definitions, which types starts, signals and results. */
export interface Client<Workflows extends Workflow = AnyWorkflow>
  extends RunClients<Workflows>,
    DefinitionClients {
  me(): Promise<Me>;
  /** As `me`, for a client whose token is an API key. */
  meAsService(): Promise<ServiceMe>;
  /** Calls `onChanges` on connecting and with each batch, until the stream ends or fails. */
  watchChanges(onChanges: (changes: Changes) => void, signal: AbortSignal): Promise<void>;
  tasks: TasksClient;
  requests: RequestsClient;
  attachments: AttachmentsClient;
  intake: IntakeClient;
  notifications: NotificationsClient;
  people: PeopleClient;
  approvalPolicies: ApprovalPoliciesClient;
}

export function createClient<Workflows extends Workflow = AnyWorkflow>(
  options: ClientOptions,
): Client<Workflows> {
  const transport = createTransport(options);
  const call = createCall(transport);
  return {
    me: () => call('GET /me') as Promise<Me>,
    meAsService: () => call('GET /me') as Promise<ServiceMe>,
    watchChanges: (onChanges, signal) => watchChanges(transport, onChanges, signal),
    tasks: tasksClient(transport),
    requests: requestsClient(transport),
    attachments: attachmentsClient(transport),
    intake: intakeClient(transport),
    notifications: notificationsClient(transport),
    people: peopleClient(transport),
    approvalPolicies: approvalPoliciesClient(transport),
    ...runClients<Workflows>(transport),
    ...definitionClients(transport),
  };
}
