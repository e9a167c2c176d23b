import { sql } from '../sql.ts';
import { add, alter, index, type Step } from './steps.ts';

export const intakeChanges: Step[] = [
  alter(
    'workflow_versions',
    sql`
-- For the processes that lack the workflow's code.
alter table batonflow.workflow_versions add column input_form text;`,
  ),
  alter(
    'runs',
    sql`
-- The second has the values alone, for searches.
alter table batonflow.runs add column attributes text, add column attribute_text text collate "C";`,
  ),
  alter(
    'workflow_tasks',
    sql`
-- The key and the attributes of the task's run.
alter table batonflow.workflow_tasks add column run_text text;`,
  ),
  add(sql`
-- Apart from the run's row, which changes often, and would index them again each time.
create table batonflow.run_attributes (
  tenant text collate "C" not null,
  run_id uuid not null,
  name text collate "C" not null,
  value text collate "C" not null,
  created_at timestamptz not null,
  primary key (tenant, run_id, name)
);
create index run_attributes_by_value on batonflow.run_attributes (tenant, name, value, created_at, run_id);

-- Each time that a request was sent: its form as the requester saw it, their values, and the labels of look-ups.
create table batonflow.request_submissions (
  tenant text collate "C" not null,
  run_id uuid not null,
  position int not null,
  content text not null,
  primary key (tenant, run_id, position)
);

create table batonflow.request_drafts (
  tenant text collate "C" not null,
  user_id text collate "C" not null,
  workflow_id text collate "C" not null,
  -- The request that it amends, or the nil UUID.
  run_id uuid not null,
  data text not null,
  revision int not null,
  saved_at timestamptz not null,
  primary key (tenant, user_id, workflow_id, run_id)
);
create index request_drafts_by_age on batonflow.request_drafts (saved_at);
create index request_drafts_of_runs on batonflow.request_drafts (tenant, run_id)
  where run_id <> '00000000-0000-0000-0000-000000000000';`),
  alter(
    'workflow_tasks',
    sql`
-- The fields of its request that only some roles may see.
alter table batonflow.workflow_tasks add column request_limits text;`,
  ),
  alter(
    'task_attachments',
    sql`
alter table batonflow.task_attachments
  alter column task_id drop not null,
  alter column file_key drop not null,
  -- A request's file has a workflow in place of a task. It has a time limit until it is sent, and then a run.
  add column workflow_id text collate "C",
  add column needed_until timestamptz,
  add column run_id uuid,
  add column digest text,
  -- When retention took the content. The file keeps its key, and a sweep_at, until the store has deleted it.
  add column removed_at timestamptz,
  drop constraint attachments_finished_are_not_swept;
alter table batonflow.task_attachments add constraint attachments_finished_are_not_swept
  check (removed_at is not null or (sweep_at is null) = (status in ('stored', 'kept'))) not valid;
alter table batonflow.task_attachments add constraint attachments_have_a_place
  check ((task_id is null) <> (workflow_id is null)) not valid;`,
  ),
  index('attachments_by_run', 'task_attachments', sql`(tenant, run_id) where run_id is not null`),
  index(
    'attachments_not_sent',
    'task_attachments',
    sql`(tenant, uploaded_by, workflow_id) where task_id is null and run_id is null`,
  ),
  index(
    'attachments_with_content',
    'task_attachments',
    sql`(uploaded_at) where status = 'kept' and removed_at is null`,
  ),
];
