import { sql } from '../sql.ts';
import { add, alter, type Step, uniqueIndex } from './steps.ts';

export const sharedTaskChanges: Step[] = [
  alter(
    'workflow_tasks',
    sql`
alter table batonflow.workflow_tasks
  add column shared_key text collate "C",
  -- Whose key it is: the host's, or that of the tenant's own documents.
  add column shared_by text,
  add column waiters int,
  drop constraint tasks_completion_has_answer;
-- The host's code, which is no person, may resolve a shared task. The stored rows have met a stricter rule.
alter table batonflow.workflow_tasks add constraint tasks_completion_has_answer check (
  (status = 'completed') = (coalesce(completed_by, shared_key) is not null and response_data is not null and outcome is not null))
  not valid;`,
  ),
  uniqueIndex(
    'tasks_open_by_shared_key',
    'workflow_tasks',
    sql`(tenant, task_type, shared_by, shared_key)
        where shared_key is not null and (status in ('pending', 'claimed')) is true`,
  ),
  add(sql`
-- A run's wait for a shared task.
create table batonflow.task_waiters (
  tenant text collate "C" not null,
  run_id uuid not null,
  waiter_id uuid not null,
  -- Null while its request is on the way.
  task_id uuid,
  has_left boolean not null default false,
  -- The run's business key, as a task's words are stored.
  search_text text collate "C",
  lookup_keys text[] collate "C",
  primary key (tenant, run_id, waiter_id)
);
create index waiters_by_run on batonflow.task_waiters (tenant, run_id) where not has_left;
create index waiters_by_task on batonflow.task_waiters (tenant, task_id, waiter_id) where task_id is not null;
create index waiters_by_key on batonflow.task_waiters using gin (lookup_keys)
  with (gin_pending_list_limit = 256) where lookup_keys is not null;`),
];
