import { type Sql, sql } from '../sql.ts';

export const tasksSchema: Sql = sql`
create table batonflow.workflow_tasks (
  tenant text collate "C" not null,
  task_id uuid not null,
  execution_id uuid not null,
  workflow_id text collate "C" not null,
  task_type text collate "C" not null,
  -- The definition's name when the task was created.
  type_name text not null,
  task_definition_type text not null,
  tenant_task_definition_id uuid,
  system_task_definition_task_type text collate "C"
    references batonflow.system_workflow_task_definitions (task_type),
  form_type text not null,
  form_id text collate "C" not null,
  form_version int not null,
  title text not null,
  description text,
  edition int not null,
  -- The words of the type's name, the title and the description, without case or accents.
  search_text text collate "C" not null,
  -- Hashes of its people, its roles and the beginnings of its words, each with the tenant.
  lookup_keys text[] collate "C" not null,
  status text not null,
  priority text not null,
  -- The most urgent first. An unknown priority has no rank, and is refused.
  priority_rank int not null generated always as (
    case priority when 'urgent' then 1 when 'high' then 2 when 'medium' then 3 when 'low' then 4 end) stored,
  due_date timestamptz,
  context_data text not null,
  assigned_roles text[] not null,
  assigned_users text[] not null,
  excluded_users text[] not null,
  watchers text[] not null,
  -- Side by side: whose say has been delegated, and to whom.
  delegators text[] not null,
  delegates text[] not null,
  delegable boolean not null,
  quorum int not null,
  veto boolean not null,
  approvals int not null,
  rejections int not null,
  -- Those who have answered, and those whom they answered for.
  voters text[] not null,
  -- Who had it before its last few reassignments, and who took it from them.
  handovers text not null default '[]',
  -- The reminders, escalations and other alarms that are still to come, and when the first is due.
  alarms text not null,
  alarm_at timestamptz,
  expires_at timestamptz,
  escalation_level int not null,
  created_at timestamptz not null,
  updated_at timestamptz not null,
  created_by text,
  claimed_at timestamptz,
  claimed_by text,
  claimed_for text,
  completed_at timestamptz,
  completed_by text,
  completed_for text,
  canceled_by text,
  outcome text,
  -- What the deciding answer chose, in its form's words.
  decision text,
  response_data text,
  -- Raised by every change of state. A comment or another note raises only the number of history entries.
  revision int not null,
  entries int not null,
  primary key (tenant, task_id),
  constraint chk_task_def_type check (
    (task_definition_type = 'tenant' and tenant_task_definition_id is not null
      and system_task_definition_task_type is null) or
    (task_definition_type = 'system' and system_task_definition_task_type is not null
      and tenant_task_definition_id is null)),
  constraint tasks_known_status check (status in ('pending', 'claimed', 'completed', 'canceled', 'expired')),
  constraint tasks_have_assignees check (cardinality(assigned_roles) + cardinality(assigned_users) > 0),
  constraint tasks_claim_has_holder check (status <> 'claimed' or claimed_by is not null),
  constraint tasks_completion_has_answer check (
    (status = 'completed') = (completed_by is not null and response_data is not null and outcome is not null)),
  constraint tasks_approval_has_quorum check (outcome is distinct from 'approved' or approvals >= quorum),
  constraint tasks_excluded_never_vote check (not voters && excluded_users),
  constraint tasks_closed_have_no_alarm check (alarm_at is null or status in ('pending', 'claimed'))
);
create index tasks_by_run on batonflow.workflow_tasks (tenant, execution_id);
create index tasks_open on batonflow.workflow_tasks (tenant, priority_rank, created_at, task_id)
  where status in ('pending', 'claimed');
-- No open task is completed. Saying so keeps this index from the statements that are meant for the one above.
create index tasks_open_by_due on batonflow.workflow_tasks (tenant, coalesce(due_date, 'infinity'), task_id)
  where status in ('pending', 'claimed') and completed_at is null;
create index tasks_closed on batonflow.workflow_tasks (tenant, priority_rank, created_at, task_id)
  where status in ('completed', 'canceled', 'expired');
-- Put in the negative, so that a lookup cannot be planned as a scan of an index above. Each lookup reads the whole
-- list of pending entries, which is therefore kept short.
create index tasks_open_by_key on batonflow.workflow_tasks using gin (lookup_keys)
  with (gin_pending_list_limit = 256) where status not in ('completed', 'canceled', 'expired');
create index tasks_closed_by_key on batonflow.workflow_tasks using gin (lookup_keys)
  with (gin_pending_list_limit = 256) where status not in ('pending', 'claimed');
create index tasks_by_change on batonflow.workflow_tasks (tenant, updated_at, task_id);
create index tasks_by_form on batonflow.workflow_tasks (tenant, form_id) where form_type = 'tenant';
create index tasks_by_alarm on batonflow.workflow_tasks (alarm_at) where alarm_at is not null;

create table batonflow.workflow_task_history (
  tenant text collate "C" not null,
  task_id uuid not null,
  history_id int not null,
  action text not null,
  from_status text,
  to_status text not null,
  user_id text,
  actor text not null,
  "timestamp" timestamptz not null,
  details text,
  idempotency_key text,
  primary key (tenant, task_id, history_id),
  foreign key (tenant, task_id) references batonflow.workflow_tasks (tenant, task_id)
);

-- One row for all whom it concerns, so that a role of any size costs the same.
create table batonflow.task_notifications (
  tenant text collate "C" not null,
  task_id uuid not null,
  notification_id uuid not null,
  -- The reasons for it, the most telling first. A person gets it for the first that they have not switched off.
  kinds text[] not null,
  users text[] not null,
  roles text[] not null,
  except_users text[] not null,
  -- The person who caused it, if any.
  user_id text,
  created_at timestamptz not null,
  primary key (tenant, task_id, notification_id),
  foreign key (tenant, task_id) references batonflow.workflow_tasks (tenant, task_id) on delete cascade
);

create table batonflow.absences (
  tenant text collate "C" not null,
  user_id text collate "C" not null,
  substitute_id text collate "C" not null,
  starts_at timestamptz not null,
  ends_at timestamptz not null,
  -- The person's roles when they set it. A directory's answer counts instead, where there is one.
  roles text[] not null,
  set_by text not null,
  set_at timestamptz not null,
  primary key (tenant, user_id),
  constraint absences_end_after_start check (ends_at > starts_at),
  constraint absences_substitute_is_another check (substitute_id <> user_id)
);
create index absences_by_substitute on batonflow.absences (tenant, substitute_id);
`;
