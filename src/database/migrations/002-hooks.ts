import { sql } from '../sql.ts';
import { add, alter, type Step } from './steps.ts';

export const hookChanges: Step[] = [
  add(sql`
-- The types of task for which the workers have a hook. A row outlives its worker, so that no outage lets an answer past.
create table batonflow.task_hooks (task_type text collate "C" primary key);`),
  alter(
    'workflow_tasks',
    sql`alter table batonflow.workflow_tasks add column decide_by_link boolean not null default false;`,
  ),
  alter(
    'workflow_task_definitions',
    sql`alter table batonflow.workflow_task_definitions add column decide_by_link boolean not null default false;`,
  ),
  alter(
    'system_workflow_task_definitions',
    sql`alter table batonflow.system_workflow_task_definitions add column decide_by_link boolean not null default false;`,
  ),
];
