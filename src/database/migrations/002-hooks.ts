import { sql } from '../sql.ts';
import { prepare, type Step } from './steps.ts';

export const hookChanges: Step[] = [
  prepare(sql`
-- The types of task for which the workers have a hook. A row outlives its worker, so that no outage lets an answer past.
create table batonflow.task_hooks (task_type text collate "C" primary key);`),
  prepare(
    sql`alter table batonflow.workflow_tasks add column decide_by_link boolean not null default false;`,
  ),
  prepare(
    sql`alter table batonflow.workflow_task_definitions add column decide_by_link boolean not null default false;`,
  ),
  prepare(
    sql`alter table batonflow.system_workflow_task_definitions add column decide_by_link boolean not null default false;`,
  ),
];
