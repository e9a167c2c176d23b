import { type Sql, sql } from '../sql.ts';

export const hookChanges: Sql = sql`
-- The types of task for which the workers have a hook. A row outlives its worker, so that no outage lets an answer past.
create table batonflow.task_hooks (task_type text collate "C" primary key);

alter table batonflow.workflow_tasks add column decide_by_link boolean not null default false;
alter table batonflow.workflow_task_definitions add column decide_by_link boolean not null default false;
alter table batonflow.system_workflow_task_definitions add column decide_by_link boolean not null default false;
`;
