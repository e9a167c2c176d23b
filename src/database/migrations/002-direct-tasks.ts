import { sql } from '../sql.ts';
import { alter, type Step } from './steps.ts';

export const directTaskChanges: Step[] = [
  alter(
    'workflow_tasks',
    sql`
-- The actor who called tasks.create. Null for a workflow's task.
alter table batonflow.workflow_tasks add column asked_by text;`,
  ),
];
