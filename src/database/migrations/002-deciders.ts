import { sql } from '../sql.ts';
import { add, alter, atSwitch, index, type Step } from './steps.ts';

export const deciderChanges: Step[] = [
  alter(
    'workflow_tasks',
    sql`
alter table batonflow.workflow_tasks
  -- JSON: the conditions that whoever answers must meet.
  add column eligible_if text,
  -- Those on the task who did not meet them when the directory was last asked.
  add column ineligible_users text[] not null default '{}',
  -- Those who have delegated it, from whichever seat.
  add column handed_on_by text[] not null default '{}',
  -- JSON: what the directory has yet to say about who gets it.
  add column routing text,
  -- JSON: why no one can finish it.
  add column attention text,
  -- A task for the requester's manager has no assignee until one is found.
  drop constraint tasks_have_assignees;`,
  ),
  index(
    'tasks_needing_attention',
    'workflow_tasks',
    sql`(tenant) where attention is not null and status in ('pending', 'claimed')`,
  ),
  alter(
    'workflow_task_definitions',
    sql`alter table batonflow.workflow_task_definitions add column default_rules text not null default '{}';`,
  ),
  alter(
    'system_workflow_task_definitions',
    sql`alter table batonflow.system_workflow_task_definitions add column default_rules text not null default '{}';`,
  ),
  atSwitch(
    ['absences'],
    sql`
-- A person had one absence at most, so those that exist can share an id.
alter table batonflow.absences
  add column absence_id uuid not null default '00000000-0000-4000-8000-000000000000',
  drop constraint absences_pkey;
alter table batonflow.absences add primary key (tenant, user_id, absence_id);`,
  ),
  add(sql`
-- Tasks of which it must be asked whether anyone can act on them.
create table batonflow.task_reviews (
  tenant text collate "C" not null,
  task_id uuid not null,
  review_id uuid not null,
  -- The task has new assignees, whose names are to be checked.
  is_assigned boolean not null default false,
  due_at timestamptz not null,
  primary key (tenant, task_id, review_id)
);
create index reviews_by_due_time on batonflow.task_reviews (due_at);
create index reviews_by_tenant_due_time on batonflow.task_reviews (tenant, due_at);

-- The moments at which someone leaves or returns. Their tasks are then reviewed.
create table batonflow.absence_changes (
  tenant text collate "C" not null,
  user_id text collate "C" not null,
  change_id uuid not null,
  due_at timestamptz not null,
  primary key (tenant, user_id, change_id)
);
create index absence_changes_by_due_time on batonflow.absence_changes (due_at);
create index absence_changes_by_tenant_due_time on batonflow.absence_changes (tenant, due_at);

-- When a tenant's open tasks are next compared with the directory, and how far a pass has come.
create table batonflow.task_sweeps (
  tenant text collate "C" primary key,
  due_at timestamptz not null,
  position text
);
create index task_sweeps_by_due_time on batonflow.task_sweeps (due_at);`),
  add(sql`
-- A tenant's administrators have been told of what got stuck up to this time.
create table batonflow.administrator_notices (
  tenant text collate "C" primary key,
  told_until timestamptz not null
);`),
];

/** It comes just before the switch. A tenant whose first task is later still gets its row when that task is classified. */
export const firstSweeps: Step = add(sql`
insert into batonflow.task_sweeps (tenant, due_at)
select distinct tenant, batonflow.now() from batonflow.workflow_tasks where status in ('pending', 'claimed');`);
