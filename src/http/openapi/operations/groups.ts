import type { Operations } from '../operation.ts';
import { attachmentOperations, collaborationOperations, peopleOperations } from './collaboration.ts';
import {
  calendarOperations,
  formOperations,
  taskDefinitionOperations,
  workflowOperations,
} from './definitions.ts';
import { generalOperations } from './general.ts';
import { notificationOperations } from './notifications.ts';
import { deadLetterOperations, runOperations, scheduleOperations } from './runs.ts';
import { auditOperations, taskOperations } from './tasks.ts';

/** Every route under `/v1`, by its tag. */
export const groups: Record<string, Operations> = {
  Runs: runOperations,
  Tasks: taskOperations,
  Collaboration: collaborationOperations,
  Attachments: attachmentOperations,
  'Audit and insight': auditOperations,
  Notifications: notificationOperations,
  People: peopleOperations,
  Workflows: workflowOperations,
  Forms: formOperations,
  'Task definitions': taskDefinitionOperations,
  Calendar: calendarOperations,
  Schedules: scheduleOperations,
  'Dead letters': deadLetterOperations,
  General: generalOperations,
};
