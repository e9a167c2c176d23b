import type { Operation } from './operation.ts';
import { approvalPolicyOperations } from './operations/approval-policies.ts';
import { attachmentOperations } from './operations/attachments.ts';
import { auditOperations } from './operations/audit.ts';
import { calendarOperations } from './operations/calendar.ts';
import { collaborationOperations } from './operations/collaboration.ts';
import { deadLetterOperations } from './operations/dead-letters.ts';
import { designerOperations } from './operations/designer.ts';
import { directTaskOperations } from './operations/direct-tasks.ts';
import { formOperations, taskDefinitionOperations } from './operations/forms.ts';
import { generalOperations } from './operations/general.ts';
import { intakeOperations } from './operations/intake.ts';
import { lookupOperations } from './operations/lookups.ts';
import { notificationOperations } from './operations/notifications.ts';
import { peopleOperations } from './operations/people.ts';
import { requestOperations } from './operations/requests.ts';
import { runOperations } from './operations/runs.ts';
import { scheduleOperations } from './operations/schedules.ts';
import { taskOperations } from './operations/tasks.ts';
import { trialOperations } from './operations/trials.ts';
import { workflowOperations } from './operations/workflows.ts';

/**
 * Every operation under `/v1`, by its OpenAPI tag and then its id. The routes (`http/router.ts`), the OpenAPI document
 * (`openapi.ts`) and the client's calls (`client/call.ts`) all follow from it.
 *
 * To add an operation, declare it in `operations/`. The compiler then asks for its handler in `http/handlers/`.
 * The contract shares the engine's schemas, so code for the browser may import only its types.
 */
export const operationsByTag = {
  Runs: runOperations,
  Intake: intakeOperations,
  Tasks: { ...taskOperations, ...directTaskOperations, ...lookupOperations },
  Requests: requestOperations,
  Collaboration: collaborationOperations,
  Attachments: attachmentOperations,
  'Audit and insight': auditOperations,
  Notifications: notificationOperations,
  People: peopleOperations,
  Workflows: { ...workflowOperations, ...trialOperations },
  Forms: formOperations,
  'Task definitions': taskDefinitionOperations,
  'Approval policies': approvalPolicyOperations,
  Designer: designerOperations,
  Calendar: calendarOperations,
  Schedules: scheduleOperations,
  'Dead letters': deadLetterOperations,
  General: generalOperations,
};

type Group = (typeof operationsByTag)[keyof typeof operationsByTag];
type IdOf<Each> = Each extends unknown ? keyof Each : never;

export type OperationId = IdOf<Group>;
export type Contract = { [Id in OperationId]: Extract<Group, Record<Id, unknown>>[Id] };

export const operations = Object.values(operationsByTag).flatMap(Object.entries) as [
  OperationId,
  Operation,
][];
