-- Written by Batonflow 0.2.0 through test/stored-data/make.ts. Do not edit.
-- Takes Batonflow's schema from version 0 to 2.
begin;
set local statement_timeout = 0; set local lock_timeout = 0;
select pg_advisory_xact_lock(hashtext('batonflow.setup'));
set local lock_timeout to default;
do $$ begin
  if to_regnamespace('batonflow') is null then create schema batonflow; end if;
end $$;

create table batonflow.migrations (
  version int primary key,
  applied_at timestamptz not null default now()
);

-- The one clock, in whole milliseconds as in JavaScript. A test sets the time by replacing this function.
create function batonflow.now() returns timestamptz language sql stable
  as $$ select date_trunc('milliseconds', statement_timestamp()) $$;

create table batonflow.workflow_versions (
  workflow_id text collate "C" not null,
  version int not null,
  signals text[] not null,
  primary key (workflow_id, version)
);

-- A document's versions never change. text is as it was published, and document is what was read from it.
create table batonflow.system_workflow_documents (
  workflow_id text collate "C" not null,
  version int not null,
  title text,
  text text not null,
  document text not null,
  digest text not null,
  requires text[] not null,
  published_by text not null,
  published_at timestamptz not null,
  retired_at timestamptz,
  primary key (workflow_id, version)
);

create table batonflow.workflow_documents (
  tenant text collate "C" not null,
  like batonflow.system_workflow_documents,
  primary key (tenant, workflow_id, version)
);

create table batonflow.runs (
  tenant text collate "C" not null,
  run_id uuid not null,
  workflow_id text collate "C" not null,
  version int not null,
  -- Whether the definition is code, or a document of the system or of the tenant.
  source text not null,
  -- What a worker must have in order to execute the run, with spaces between.
  requires text not null,
  title text,
  -- The business key.
  key text collate "C",
  parent_run_id uuid,
  deadline_at timestamptz,
  -- The W3C traceparent of its start, if that was traced.
  trace text,
  idempotency_key text collate "C",
  input_digest text,
  input text not null,
  -- False when the starting process lacked the workflow's schema, so that the executor checks the input.
  input_checked boolean not null,
  actor text not null,
  started_by text collate "C",
  status text not null default 'running',
  -- Canceled or compensating: the run takes no more signals or answers.
  closing boolean not null default false,
  state text,
  -- Null while the data is still the input's fields.
  data text,
  waiting_for text,
  result text,
  error text,
  -- The worker whose code stalled it. Null when only an operator can get it going.
  stalled_by uuid,
  -- Raised by every change to the row, so that it guards a transition made from a cached run.
  revision int not null default 0,
  position int not null default 0,
  -- Where replay begins, and the last step before it. Continuing as new moves both.
  history_start int not null default 0,
  step_offset int not null default 0,
  history_bytes bigint not null default 0,
  last_command int not null default 0,
  -- The event stream's own: the last sequence number given out, and whether it last said that the run has stalled.
  last_event int not null default 0,
  stall_published boolean not null default false,
  -- Since when commands have waited, and when the earliest timer is due. A waiting run needs no other row.
  ready_at timestamptz,
  timer_at timestamptz,
  created_at timestamptz not null,
  updated_at timestamptz not null,
  ended_at timestamptz,
  primary key (tenant, run_id),
  constraint runs_known_source check (source in ('code', 'system', 'tenant')),
  constraint runs_known_status check (
    status in ('running', 'stalled', 'compensating', 'completed', 'failed', 'canceled', 'terminated')),
  constraint runs_end_has_time check (
    (ended_at is null) = (status in ('running', 'stalled', 'compensating')))
) with (fillfactor = 80);
create unique index runs_by_key on batonflow.runs (tenant, workflow_id, idempotency_key)
  where idempotency_key is not null;
create index runs_by_age on batonflow.runs (tenant, created_at, run_id);
create unique index runs_open_by_business_key on batonflow.runs (tenant, workflow_id, key)
  where key is not null and ended_at is null;
create index runs_by_business_key on batonflow.runs (tenant, key) where key is not null;
create index runs_ready on batonflow.runs (tenant, ready_at) where ready_at is not null and status <> 'stalled';
create index runs_by_timer on batonflow.runs (timer_at) where timer_at is not null and status <> 'stalled';
create index runs_by_tenant_timer on batonflow.runs (tenant, timer_at) where timer_at is not null and status <> 'stalled';
create index runs_stalled on batonflow.runs (tenant, run_id) where status = 'stalled';

-- The children that end with their parent. A row goes when its child has reported, or has been told to stop.
create table batonflow.children (
  tenant text collate "C" not null,
  parent_run_id uuid not null,
  run_id uuid not null,
  primary key (tenant, parent_run_id, run_id)
);

create table batonflow.workers (
  worker_id uuid primary key,
  capabilities text[] not null,
  alive_until timestamptz not null
);

create table batonflow.commands (
  tenant text collate "C" not null,
  run_id uuid not null,
  seq int not null,
  kind text not null,
  -- The name of a signal or an event.
  name text,
  body text not null,
  actor text not null,
  context text,
  -- Null addresses the run as a whole.
  branch text,
  recorded_at timestamptz not null,
  primary key (tenant, run_id, seq),
  constraint commands_known_kind check (kind in ('signal', 'event', 'result', 'halt', 'cancel', 'retry'))
) with (autovacuum_vacuum_scale_factor = 0.02);

create table batonflow.signal_keys (
  tenant text collate "C" not null,
  run_id uuid not null,
  -- Empty for the run as a whole.
  branch text collate "C" not null,
  dedup_key text collate "C" not null,
  primary key (tenant, run_id, branch, dedup_key)
);

-- One row per transition. Its events have the positions from first_position on.
create table batonflow.history (
  tenant text collate "C" not null,
  run_id uuid not null,
  first_position int not null,
  at timestamptz not null,
  events text not null,
  primary key (tenant, run_id, first_position)
);

create table batonflow.outbox (
  tenant text collate "C" not null,
  -- The idempotency key. A run's entries start with the run's id and a colon.
  entry_id text collate "C" not null,
  -- The run that it comes from or is meant for, if any.
  run_id uuid,
  step int,
  -- The entries of one lane are delivered in the order of their steps.
  lane text collate "C",
  kind text not null,
  target text collate "C" not null,
  payload text not null,
  -- Headers, identity snapshot, durable context and retry policy.
  envelope text not null,
  attempts int not null,
  failures int not null default 0,
  -- Some attempt ended without a clear answer, and may have had its effect.
  uncertain boolean not null default false,
  withdrawn boolean not null default false,
  last_error text,
  lease_token uuid,
  -- The concurrency limit that the present attempt counts towards.
  limit_key text collate "C",
  -- When the entry may next be claimed, which under a lease is the lease's end.
  -- Null for a dead letter, and for an entry that is held behind another in its lane.
  available_at timestamptz,
  dead_at timestamptz,
  created_at timestamptz not null,
  primary key (tenant, entry_id),
  constraint outbox_known_kind check (kind in ('call', 'dispatch', 'undoable_dispatch', 'event'))
) with (autovacuum_vacuum_scale_factor = 0.02);
create index outbox_available on batonflow.outbox (available_at) where available_at is not null and kind <> 'event';
-- Apart, so that no search reads through the backlog of a sink that is down.
create index outbox_events on batonflow.outbox (target, available_at) where available_at is not null and kind = 'event';
create index outbox_by_tenant on batonflow.outbox (target, tenant, available_at) where available_at is not null;
create index outbox_limited on batonflow.outbox (limit_key) where limit_key is not null;
create index outbox_lanes on batonflow.outbox (tenant, lane, step) where lane is not null;
create index outbox_dead on batonflow.outbox (tenant, run_id, entry_id) where dead_at is not null;

-- What every process records for the event stream.
create table batonflow.event_sinks (
  name text collate "C" primary key,
  types text[] not null,
  payloads boolean not null
);

create table batonflow.receipts (
  tenant text collate "C" not null,
  message_id text collate "C" not null,
  created_at timestamptz not null,
  primary key (tenant, message_id)
);
create index receipts_by_age on batonflow.receipts (created_at);

-- The keys that sign identity snapshots. The highest generation signs, and all of them verify.
create table batonflow.identity_keys (
  generation int primary key,
  secret text not null,
  created_at timestamptz not null
);
 
create table batonflow.system_workflow_form_definitions (
  
  name text collate "C" not null,
  -- From the schema of the active version, or of the newest draft.
  title text,
  description text,
  search_text text collate "C" not null,
  status text not null,
  active_version int,
  active_digest text,
  latest_version int not null,
  -- Who chose the active version: 'configuration', 'api', or 'inline' for a workflow's own form.
  source text not null,
  updated_by text not null,
  created_at timestamptz not null,
  updated_at timestamptz not null,
  primary key (name),
  constraint system_forms_known_state check (
  (status = 'active' and active_version is not null and active_digest is not null) or
  (status in ('draft', 'archived') and active_version is null and active_digest is null))
);

create table batonflow.workflow_form_definitions (
  tenant text collate "C" not null,
  
  name text collate "C" not null,
  -- From the schema of the active version, or of the newest draft.
  title text,
  description text,
  search_text text collate "C" not null,
  status text not null,
  active_version int,
  active_digest text,
  latest_version int not null,
  -- Who chose the active version: 'configuration', 'api', or 'inline' for a workflow's own form.
  source text not null,
  updated_by text not null,
  created_at timestamptz not null,
  updated_at timestamptz not null,
  is_temporary boolean not null default false,
  -- When to look whether a task still refers to a temporary form.
  sweep_at timestamptz,
  primary key (tenant, name),
  constraint forms_known_state check (
  (status = 'active' and active_version is not null and active_digest is not null) or
  (status in ('draft', 'archived') and active_version is null and active_digest is null)),
  constraint forms_only_temporary_are_swept check (is_temporary = (sweep_at is not null))
);
create index forms_by_sweep on batonflow.workflow_form_definitions (sweep_at) where sweep_at is not null;
create index forms_lasting on batonflow.workflow_form_definitions (tenant, name) where source <> 'inline';

-- A version's content never changes. The digest finds the version that has a given content.
create table batonflow.system_workflow_form_schemas (
  
  form_id text collate "C" not null,
  version int not null,
  digest text not null,
  content text not null,
  -- False for a draft.
  was_active boolean not null,
  created_by text not null,
  created_at timestamptz not null,
  primary key (form_id, version),
  unique (form_id, digest)
);

create table batonflow.workflow_form_schemas (
  tenant text collate "C" not null,
  
  form_id text collate "C" not null,
  version int not null,
  digest text not null,
  content text not null,
  -- False for a draft.
  was_active boolean not null,
  created_by text not null,
  created_at timestamptz not null,
  primary key (tenant, form_id, version),
  unique (tenant, form_id, digest)
);

create table batonflow.system_workflow_task_definitions (
  
  task_type text collate "C" not null,
  name text not null,
  description text,
  form_id text collate "C" not null,
  form_type text not null,
  default_priority text not null,
  default_sla_days int,
  -- A duration, as JSON.
  default_sla text,
  default_assignment text not null,
  search_text text collate "C" not null,
  source text not null,
  -- The row of a removed definition stays, for the tasks that refer to it.
  removed boolean not null,
  updated_by text not null,
  created_at timestamptz not null,
  updated_at timestamptz not null,
  primary key (task_type),
  constraint system_definitions_known_form_type check (form_type in ('system', 'tenant')),
  constraint system_definitions_one_sla check (default_sla_days is null or default_sla is null)
);

create table batonflow.workflow_task_definitions (
  tenant text collate "C" not null,
  task_definition_id uuid not null default gen_random_uuid(),
  
  task_type text collate "C" not null,
  name text not null,
  description text,
  form_id text collate "C" not null,
  form_type text not null,
  default_priority text not null,
  default_sla_days int,
  -- A duration, as JSON.
  default_sla text,
  default_assignment text not null,
  search_text text collate "C" not null,
  source text not null,
  -- The row of a removed definition stays, for the tasks that refer to it.
  removed boolean not null,
  updated_by text not null,
  created_at timestamptz not null,
  updated_at timestamptz not null,
  is_temporary boolean not null default false,
  primary key (tenant, task_type),
  constraint definitions_known_form_type check (form_type in ('system', 'tenant')),
  constraint definitions_one_sla check (default_sla_days is null or default_sla is null)
);
create index definitions_lasting on batonflow.workflow_task_definitions (tenant, task_type) where source <> 'inline';
 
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
 
create table batonflow.business_calendars (
  tenant text collate "C" primary key,
  calendar text not null,
  set_by text not null,
  set_at timestamptz not null
);
 
-- No foreign key to the task: a row outlives its task until the content has left the store.
create table batonflow.task_attachments (
  tenant text collate "C" not null,
  attachment_id uuid not null,
  task_id uuid not null,
  path text not null,
  name text not null,
  type text not null,
  size bigint,
  -- Encrypts the content, so that rotating the engine's keys rewrites no file.
  file_key text not null,
  outside boolean not null,
  status text not null,
  uploaded_by text not null,
  uploaded_at timestamptz not null,
  -- From when an unfinished upload or a discarded file is to be removed.
  sweep_at timestamptz,
  primary key (tenant, attachment_id),
  constraint attachments_known_status check (status in ('uploading', 'stored', 'kept', 'discarded')),
  constraint attachments_finished_have_size check (size is not null or status in ('uploading', 'discarded')),
  constraint attachments_finished_are_not_swept check ((sweep_at is null) = (status in ('stored', 'kept')))
);
create index attachments_by_task on batonflow.task_attachments (tenant, task_id);
create index attachments_to_sweep on batonflow.task_attachments (sweep_at) where sweep_at is not null;
create index attachments_not_kept on batonflow.task_attachments (tenant, task_id) where status = 'stored';

create table batonflow.task_attachment_chunks (
  tenant text collate "C" not null,
  attachment_id uuid not null,
  position int not null,
  bytes bytea not null,
  primary key (tenant, attachment_id, position),
  foreign key (tenant, attachment_id) references batonflow.task_attachments (tenant, attachment_id) on delete cascade
);
-- Ciphertext does not compress.
alter table batonflow.task_attachment_chunks alter column bytes set storage external;

      
create index task_history_by_time on batonflow.workflow_task_history (tenant, "timestamp", task_id, history_id);

-- The first serves someone who gets many of the tenant's notifications, and the second someone who gets few.
create index notifications_by_time on batonflow.task_notifications (tenant, created_at, notification_id);
create index notifications_by_audience on batonflow.task_notifications using gin (users, roles);

create table batonflow.notification_reads (
  tenant text collate "C" not null,
  task_id uuid not null,
  notification_id uuid not null,
  user_id text collate "C" not null,
  read_at timestamptz not null,
  primary key (tenant, task_id, notification_id, user_id),
  foreign key (tenant, task_id, notification_id)
    references batonflow.task_notifications (tenant, task_id, notification_id) on delete cascade
);

-- Only what a person has set. The rest is switched on.
create table batonflow.notification_preferences (
  tenant text collate "C" not null,
  user_id text collate "C" not null,
  kind text not null,
  channel text not null,
  enabled boolean not null,
  primary key (tenant, user_id, kind, channel)
);

-- A row for each person's own fields, and one with an empty user_id for the fields that they share.
create table batonflow.task_drafts (
  tenant text collate "C" not null,
  task_id uuid not null,
  user_id text collate "C" not null,
  version int not null default 0,
  fields text,
  -- When the person last had the form open.
  present_at timestamptz,
  primary key (tenant, task_id, user_id),
  foreign key (tenant, task_id) references batonflow.workflow_tasks (tenant, task_id) on delete cascade
);
 
create table batonflow.schedules (
  tenant text collate "C" not null,
  schedule_id text collate "C" not null,
  workflow_id text collate "C" not null,
  -- The code's version that accepted the input. An older worker must not start its own.
  min_version int not null,
  -- As it was given, since each start applies the workflow's schema anew.
  input text not null,
  time_field text,
  cron text,
  time_zone text,
  every_ms bigint,
  overlap text not null,
  missed text not null,
  created_by text not null,
  -- The earliest time that has not been dealt with. An interval counts on from it.
  due_at timestamptz not null,
  paused boolean not null default false,
  -- The time in due_at has come, and waits for the last run to end.
  queued boolean not null default false,
  next_at timestamptz generated always as (case when not (paused or queued) then due_at end) stored,
  last_fired_at timestamptz,
  last_run_id uuid,
  last_error text,
  started_count bigint not null default 0,
  skipped_count bigint not null default 0,
  missed_count bigint not null default 0,
  refused_count bigint not null default 0,
  created_at timestamptz not null,
  primary key (tenant, schedule_id),
  constraint schedules_have_one_timing check (
    (cron is null) = (time_zone is null) and (cron is null) <> (every_ms is null)),
  constraint schedules_known_overlap check (overlap in ('skip', 'allow', 'queue', 'cancel')),
  constraint schedules_known_missed check (missed in ('latest', 'all')),
  constraint schedules_queue_behind_a_run check (not queued or (last_run_id is not null and not paused))
);
create index schedules_due on batonflow.schedules (next_at, tenant) where next_at is not null;
create index schedules_queued on batonflow.schedules (tenant) where queued;
 
-- By workflow first, so that runs which are kept long are not read on the way to those that have expired.
create index runs_by_end on batonflow.runs (workflow_id, ended_at) where ended_at is not null;

-- Stands in for a run from its removal until the last of its rows, tasks included, has followed it.
create table batonflow.removed_runs (
  tenant text collate "C" not null,
  run_id uuid not null,
  ended_at timestamptz not null,
  -- Only its tasks are left.
  cleared boolean not null default false,
  primary key (tenant, run_id)
);
create index removed_runs_by_end on batonflow.removed_runs (cleared, ended_at);
 
-- Every key that a process has been given. The keys themselves are never stored.
create table batonflow.encryption_keys (
  key_id text collate "C" primary key,
  check_value text not null,
  -- From when a process first encrypts with it, until all has been encrypted again with another.
  required boolean not null
);

-- The key with which the worker encrypts, if any.
alter table batonflow.workers add column key_id text collate "C";

-- The signals among the events, without their payloads, so that a statement can list them while the events are sealed.
alter table batonflow.history add column signals text;
 
-- The channels that some worker serves. Nothing from before "since" goes out on one.
create table batonflow.notification_channels (
  channel text primary key,
  since timestamptz not null,
  seen_at timestamptz not null
);

create function batonflow.collect_at() returns timestamptz language plpgsql stable
  as $$ begin return (select batonflow.now() from batonflow.notification_channels limit 1); end $$;

-- Set until the notification has joined its readers' batches. With no channel it is null, and is in no index.
alter table batonflow.task_notifications add column collect_at timestamptz;
alter table batonflow.task_notifications alter column collect_at set default batonflow.collect_at();
create index notifications_to_collect on batonflow.task_notifications (collect_at) where collect_at is not null;

-- A person's rows together are their next message, which is made when the first of them is due.
create table batonflow.notification_batches (
  tenant text collate "C" not null,
  user_id text collate "C" not null,
  part_id uuid not null,
  task_ids uuid[] not null,
  notification_ids uuid[] not null,
  due_at timestamptz not null,
  primary key (tenant, user_id, part_id),
  constraint batch_ids_pair_up check (cardinality(task_ids) = cardinality(notification_ids))
);
create index batches_by_due_time on batonflow.notification_batches (due_at);

-- Push subscriptions and webhooks.
create table batonflow.notification_addresses (
  tenant text collate "C" not null,
  address_id text collate "C" not null,
  user_id text collate "C" not null,
  channel text not null constraint address_channel_is_known check (channel in ('push', 'webhook')),
  address text not null,
  created_at timestamptz not null,
  primary key (tenant, address_id)
);
create index addresses_by_person on batonflow.notification_addresses (tenant, user_id);
 
create table batonflow.api_keys (
  tenant text collate "C" not null,
  key_id uuid not null,
  name text not null,
  rights text[] not null,
  secret_hash text not null,
  created_at timestamptz not null,
  expires_at timestamptz,
  last_used_at timestamptz,
  revoked_at timestamptz,
  primary key (tenant, key_id)
);

insert into batonflow.migrations (version) values (1);
comment on table batonflow.migrations is null;

-- access is JSON, with startableBy, showResult and overridable. It is null until a process with the code has started.
alter table batonflow.workflow_versions add column title text, add column access text;
alter table batonflow.system_workflow_documents add column access text not null default '{}';

-- keeps_place: the document had replaced one of the host's workflows before that needed the host's consent.
alter table batonflow.workflow_documents
  add column access text not null default '{}', add column keeps_place boolean not null default false;

-- Set for a schedule that is held to its workflow's startableBy.
alter table batonflow.schedules add column creator_roles text[];

-- What this person wrote in the shared draft, and a colleague then replaced or removed.
alter table batonflow.task_drafts add column replaced text;

alter table batonflow.outbox
  -- The attempts that were answered with "try later" and did not count as failures, and the time of the first.
  add column deferrals int not null default 0,
  add column deferred_since timestamptz;

-- Set when the far end has said that the address is gone. The row stays, without its secret, to tell the person.
alter table batonflow.notification_addresses add column removed_at timestamptz;

-- Who dropped each dead letter. It holds nothing of the message, and so may outlast the run.
create table batonflow.discarded_letters (
  tenant text collate "C" not null,
  -- Ordered by time.
  discard_id uuid not null,
  entry_id text collate "C" not null,
  run_id uuid,
  target text not null,
  discarded_by text not null,
  discarded_at timestamptz not null,
  primary key (tenant, discard_id)
);

-- A signal that its run did not take, and that has been sent on to the next run with the same key.
alter table batonflow.commands add column forwarded boolean not null default false;

-- No longer read, since an absent person's roles come from the directory alone.
alter table batonflow.absences alter column roles set default '{}';

-- The schema version under which a run began. One from before a new rule is not stalled by it.
alter table batonflow.runs add column format smallint not null default 1;

create table batonflow.sign_ins (
  tenant text collate "C" not null,
  sign_in_id uuid not null,
  user_id text collate "C" not null,
  content text not null,
  expires_at timestamptz not null,
  primary key (tenant, sign_in_id)
);
create index sign_ins_by_person on batonflow.sign_ins (tenant, user_id);
create index sign_ins_by_expiry on batonflow.sign_ins (expires_at);

-- The worker that is moving the run. No index has these, so that a claim is a cheap update.
alter table batonflow.runs
  add column claimed_by uuid,
  add column claimed_until timestamptz,
  -- How often in a row a worker has stopped while it was moving the run.
  add column interruptions smallint not null default 0;
create index runs_by_ready_time on batonflow.runs (ready_at) where ready_at is not null and status <> 'stalled';

-- A batch inserts its runs side by side and then updates them all at once. A new version that finds no room on its page
-- is logged whole, and enters every index again.
alter table batonflow.runs set (fillfactor = 50);

-- The types of task for which the workers have a hook. A row outlives its worker, so that no outage lets an answer past.
create table batonflow.task_hooks (task_type text collate "C" primary key);
alter table batonflow.workflow_tasks add column decide_by_link boolean not null default false;
alter table batonflow.workflow_task_definitions add column decide_by_link boolean not null default false;
alter table batonflow.system_workflow_task_definitions add column decide_by_link boolean not null default false;

alter table batonflow.outbox
  -- The lane in which it is known to be first, which spares reading through what that lane has lost.
  add column first_in_lane text collate "C",
  -- When the last claim was. Null for a lease that came with the entry.
  add column leased_at timestamptz,
  -- How many attempts in a row have lost their worker, and which worker the last one lost.
  add column interruptions int not null default 0,
  add column lost_worker text collate "C",
  -- No attempt had run for longer than this when it lost its worker.
  add column lost_after_ms int,
  -- How many attempts in a row have begun with the last crash charged to this entry alone.
  add column trials smallint not null default 0;
create index outbox_available_next on batonflow.outbox (target, available_at) where available_at is not null and interruptions < 2;
create index outbox_by_tenant_next on batonflow.outbox (target, tenant, available_at) where available_at is not null and lease_token is null;
create index outbox_limited_next on batonflow.outbox (limit_key, available_at) where limit_key is not null;
create index outbox_interrupted on batonflow.outbox (lost_worker) where interruptions > 0;
create index outbox_withdrawn on batonflow.outbox (lease_token) where withdrawn and lease_token is not null;

-- The limits of the worker that started last, for the processes that only show who waits. No claim reads them.
create table batonflow.rate_limits (
  target text collate "C" primary key,
  -- The ids of its operation, present and former.
  operations text[] collate "C" not null,
  max_attempts int not null,
  per_ms bigint not null,
  per_tenant boolean not null
);

-- One row for each attempt that counts towards a rate limit, or under a high limit for several that began together.
create table batonflow.rate_permits (
  -- Empty for a limit that all tenants share, so that erasing one of them frees none of it.
  tenant text collate "C" not null,
  permit_id uuid not null,
  operation text collate "C" not null,
  -- A short hash of the attempt's tenant, by which all workers know whose turn has been. Merging and erasure remove it.
  taker int,
  attempts int not null default 1,
  -- The attempt began no later than this. Until it is known to have, this is the last moment at which it may.
  begun_by timestamptz not null,
  -- When it stops counting for the worker that took it.
  expires_at timestamptz not null,
  primary key (tenant, permit_id)
) with (autovacuum_vacuum_scale_factor = 0.02);
create index rate_permits_counted on batonflow.rate_permits (operation, tenant, begun_by);

-- What a transition changed in data that is too large to store whole each time. runs.data says which of them apply.
create table batonflow.data_patches (
  tenant text collate "C" not null,
  run_id uuid not null,
  position int not null,
  patch text not null,
  primary key (tenant, run_id, position)
);

-- The waits of a run that has too many to list in its row. They count only while runs.waiting_for says so.
create table batonflow.waits (
  tenant text collate "C" not null,
  run_id uuid not null,
  -- * for each wait for a signal, @ and an address for those in that branch, or else a subject such as a task.
  topic text collate "C" not null,
  -- 0 for a subject.
  step int not null,
  entry text not null,
  primary key (tenant, run_id, topic, step)
);

-- The tenant after a space, and the three characters from each place in the text. Only ASCII is put in lower case,
-- since the rest would depend on the locale. The cost keeps the planner from computing it for a search.
create function batonflow.trigrams(tenant text, words text) returns tsvector language plpgsql immutable cost 500 as $$
declare
  folded text := lower(words collate "C");
  found text[] := array[' ' || tenant];
begin
  for place in 1 .. length(folded) loop
    if substr(folded, place, 1) <> ' ' then found := found || substr(folded, place, 3); end if;
  end loop;
  return array_to_tsvector(found);
end $$;
create index runs_by_kind on batonflow.runs (status, tenant, workflow_id, version, source, created_at, run_id);
create index runs_by_parent on batonflow.runs (tenant, parent_run_id, created_at, run_id) where parent_run_id is not null;
create index runs_by_starter on batonflow.runs (tenant, started_by, created_at, run_id) where started_by is not null;
create index runs_by_state on batonflow.runs (tenant, state collate "C", created_at, run_id) where state is not null;
create index runs_by_business_key_next on batonflow.runs (tenant, key, created_at, run_id) where key is not null;
create index signal_keys_by_key on batonflow.signal_keys (tenant, dedup_key, branch, run_id);

-- The titles and keys that a search looks in. A run's row changes often, and each change would index them again.
create table batonflow.run_texts (
  tenant text collate "C" not null,
  run_id uuid not null,
  text text collate "C" not null,
  primary key (tenant, run_id)
);

-- False for a run that an older process starts during the migration, which writes no text.
alter table batonflow.runs add column text_indexed boolean not null default true;
alter table batonflow.runs alter column text_indexed set default false;

insert into batonflow.run_texts
select tenant, run_id, concat_ws(' ', title collate "C", key) from batonflow.runs
 where true and text_indexed and (title is not null or key is not null);
create index run_texts_by_trigram on batonflow.run_texts using gin (batonflow.trigrams(tenant, text)) with (gin_pending_list_limit = 1024);
create index runs_without_text on batonflow.runs (tenant, text_indexed, created_at, run_id)
        where not text_indexed and (title is not null or key is not null);
create index runs_by_end_next on batonflow.runs (tenant, workflow_id, ended_at) where ended_at is not null;
create index removed_runs_by_end_next on batonflow.removed_runs (cleared, tenant, ended_at, run_id);
create index outbox_dead_by_id on batonflow.outbox (tenant, entry_id) where dead_at is not null and kind <> 'call';

create index discarded_letters_by_run on batonflow.discarded_letters (tenant, run_id, discard_id);
create index tasks_closed_by_type on batonflow.workflow_tasks (tenant, task_type) where (status in ('pending', 'claimed')) is not true;
create index tasks_closed_by_workflow on batonflow.workflow_tasks (tenant, workflow_id) where (status in ('pending', 'claimed')) is not true;
create index tasks_unanswered on batonflow.workflow_tasks (tenant, status) where status in ('canceled', 'expired');

-- Null unless the run's workflow has had a concurrency limit, so that other runs enter none of these indexes.
alter table batonflow.runs add column place text;
create index runs_in_line on batonflow.runs (workflow_id, tenant, created_at nulls first, run_id)
        where place in ('new', 'queued') and ended_at is null;
create index runs_with_place on batonflow.runs (workflow_id, tenant) where place = 'held' and ended_at is null;
create index runs_changing_line on batonflow.runs (workflow_id, tenant) where place = 'new' or (place = 'held' and ended_at is not null);
create index tasks_by_tenant_alarm on batonflow.workflow_tasks (tenant, alarm_at) where alarm_at is not null;
create index notifications_to_collect_by_tenant on batonflow.task_notifications (tenant, collect_at) where collect_at is not null;
create index batches_by_tenant_due_time on batonflow.notification_batches (tenant, due_at);
create index attachments_to_sweep_by_tenant on batonflow.task_attachments (tenant, sweep_at) where sweep_at is not null;
create index schedules_by_tenant_due_time on batonflow.schedules (tenant, due_at) where not paused;

-- Each lookup reads the whole list of pending entries.
alter index batonflow.notifications_by_audience set (gin_pending_list_limit = 64);
alter index batonflow.tasks_open_by_key set (gin_pending_list_limit = 64);
alter index batonflow.tasks_closed_by_key set (gin_pending_list_limit = 64);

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
  drop constraint tasks_have_assignees;
create index tasks_needing_attention on batonflow.workflow_tasks (tenant) where attention is not null and status in ('pending', 'claimed');
alter table batonflow.workflow_task_definitions add column default_rules text not null default '{}';
alter table batonflow.system_workflow_task_definitions add column default_rules text not null default '{}';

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
create index task_sweeps_by_due_time on batonflow.task_sweeps (due_at);

-- A tenant's administrators have been told of what got stuck up to this time.
create table batonflow.administrator_notices (
  tenant text collate "C" primary key,
  told_until timestamptz not null
);

alter table batonflow.runs
  -- Raised by each amendment, and the position in history at which that round has begun.
  add column round int not null default 1,
  add column round_start int not null default 0,
  -- The run is closing only in order to begin its next round.
  add column amending boolean not null default false,
  -- Who has canceled, terminated or withdrawn it, and why.
  add column cancellation text;

alter table batonflow.workflow_tasks add column round int not null default 1;
-- Set if a withdrawal or an amendment has canceled it.
alter table batonflow.workflow_tasks add column closure text;

alter table batonflow.commands drop constraint commands_known_kind;
alter table batonflow.commands
  add constraint commands_known_kind check (kind in ('signal', 'event', 'result', 'halt', 'cancel', 'retry', 'amend'))
  not valid;

-- A run has rows here from its first amendment on, which also writes the row of its first round.
create table batonflow.run_rounds (
  tenant text collate "C" not null,
  run_id uuid not null,
  round int not null,
  input text not null,
  reason text,
  actor text not null,
  idempotency_key text collate "C",
  input_digest text,
  created_at timestamptz not null,
  primary key (tenant, run_id, round)
);

alter table batonflow.workflow_tasks
  add column shared_key text collate "C",
  -- Whose key it is: the host's, or that of the tenant's own documents.
  add column shared_by text,
  add column waiters int,
  drop constraint tasks_completion_has_answer;
-- The host's code, which is no person, may resolve a shared task. The stored rows have met a stricter rule.
alter table batonflow.workflow_tasks add constraint tasks_completion_has_answer check (
  (status = 'completed') = (coalesce(completed_by, shared_key) is not null and response_data is not null and outcome is not null))
  not valid;
create unique index tasks_open_by_shared_key on batonflow.workflow_tasks (tenant, task_type, shared_by, shared_key)
        where shared_key is not null and (status in ('pending', 'claimed')) is true;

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
  with (gin_pending_list_limit = 256) where lookup_keys is not null;

-- The actor who called tasks.create. Null for a workflow's task.
alter table batonflow.workflow_tasks add column asked_by text;

-- A version never changes, and the highest is the one in use.
create table batonflow.system_approval_policies (
  name text collate "C" not null,
  version int not null,
  title text,
  overridable boolean not null,
  -- The policy as JSON, and the text that it was published as, if any.
  content text not null,
  text text,
  digest text not null,
  search_text text collate "C" not null,
  -- 'configuration' or 'api'.
  source text not null,
  published_by text not null,
  published_at timestamptz not null,
  primary key (name, version)
);

create table batonflow.approval_policies (
  tenant text collate "C" not null,
  like batonflow.system_approval_policies,
  primary key (tenant, name, version)
);

create table batonflow.approvals (
  tenant text collate "C" not null,
  run_id uuid not null,
  -- Ordered by time.
  approval_id uuid not null,
  round int not null default 1,
  -- Null when the workflow gave the stages itself.
  policy text collate "C",
  policy_scope text,
  policy_version int,
  title text not null,
  -- JSON: every stage, with whether it applies and whom it asks.
  stages text not null,
  -- How many stages have yet to approve.
  remaining int not null,
  -- Null while it is undecided. It is set in the commit that ends the task which decides it.
  outcome text,
  ended_by_task uuid,
  created_at timestamptz not null,
  ended_at timestamptz,
  primary key (tenant, run_id, approval_id),
  constraint approvals_end_has_time check ((outcome is null) = (ended_at is null)),
  constraint approvals_need_every_stage check (outcome is distinct from 'approved' or remaining = 0)
);

alter table batonflow.workflow_tasks
  add column approval_id uuid,
  add column stage text,
  -- Set for a stage that runs beside others: 'distinct' if no one may decide two of them, and else 'overlapping'.
  add column parallel text,
  -- Null for a task from before this version, until a worker has looked at its form.
  add column is_deciding boolean;
create index tasks_unclassified on batonflow.workflow_tasks (tenant, execution_id) where is_deciding is null;
alter table batonflow.runs add column outcome text collate "C";
create index runs_by_outcome on batonflow.runs (tenant, outcome, created_at, run_id) where outcome is not null;

-- The signals whose senders want a reply. Each has its key in signal_keys too.
create table batonflow.asks (
  tenant text collate "C" not null,
  run_id uuid not null,
  -- The signal's number among the run's commands.
  seq int not null,
  branch text collate "C" not null,
  dedup_key text collate "C" not null,
  name text not null,
  actor text not null,
  -- Whether the sender is a service that is not the host's own code, such as the holder of an API key.
  limited boolean not null,
  -- How long the run's history was when the signal was recorded.
  position int not null,
  reply text,
  primary key (tenant, run_id, seq),
  constraint asks_one_per_key unique (tenant, run_id, branch, dedup_key)
);

alter table batonflow.runs
  -- The runs before and after it in a chain of restarts, the nearest first.
  add column restart_of uuid[],
  add column restarted_as uuid[];

-- The stages' tasks that belong to an earlier run of the chain.
alter table batonflow.approvals add column kept_tasks uuid[];

-- One row for each run that is a restart of another.
create table batonflow.run_restarts (
  tenant text collate "C" not null,
  run_id uuid not null,
  -- The steps of the ended run, and what is to be done about each.
  carried text not null,
  -- The earlier runs' tasks outside approvals whose endings it has taken over.
  kept_tasks uuid[] not null default '{}',
  primary key (tenant, run_id)
);

-- sent_back is JSON about the task's last question to its requester, and stays after the reply.
alter table batonflow.workflow_tasks add column sent_back text, add column awaits_reply boolean;
create index tasks_sent_back on batonflow.workflow_tasks (tenant, created_by, task_id) where sent_back is not null;

-- What a requester is told. It belongs to the run, since a request may end without ever having had a task.
create table batonflow.request_notifications (
  tenant text collate "C" not null,
  run_id uuid not null,
  notification_id uuid not null,
  user_id text collate "C" not null,
  kind text not null,
  task_id uuid,
  outcome text,
  round int,
  reason text,
  caused_by text,
  created_at timestamptz not null,
  read_at timestamptz,
  -- As in task_notifications.
  collect_at timestamptz default batonflow.collect_at(),
  primary key (tenant, run_id, notification_id)
);
create index request_notifications_by_person
  on batonflow.request_notifications (tenant, user_id, created_at, notification_id);
create index request_notifications_to_collect on batonflow.request_notifications (collect_at) where collect_at is not null;
create index request_notifications_to_collect_by_tenant on batonflow.request_notifications (tenant, collect_at)
  where collect_at is not null;

-- For the processes that lack the workflow's code.
alter table batonflow.workflow_versions add column input_form text;

-- The second has the values alone, for searches.
alter table batonflow.runs add column attributes text, add column attribute_text text collate "C";

-- The key and the attributes of the task's run.
alter table batonflow.workflow_tasks add column run_text text;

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
  where run_id <> '00000000-0000-0000-0000-000000000000';

-- The fields of its request that only some roles may see.
alter table batonflow.workflow_tasks add column request_limits text;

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
  check ((task_id is null) <> (workflow_id is null)) not valid;
create index attachments_by_run on batonflow.task_attachments (tenant, run_id) where run_id is not null;
create index attachments_not_sent on batonflow.task_attachments (tenant, uploaded_by, workflow_id) where task_id is null and run_id is null;
create index attachments_with_content on batonflow.task_attachments (uploaded_at) where status = 'kept' and removed_at is null;

-- As its author wrote it, if it came as text.
alter table batonflow.system_workflow_form_schemas add column text text;
alter table batonflow.workflow_form_schemas add column text text;

create table batonflow.definition_drafts (
  tenant text collate "C" not null,
  user_id text collate "C" not null,
  kind text collate "C" not null,
  name text collate "C" not null,
  text text not null,
  -- Its title and what it is based on, apart from the text so that a list reads little.
  summary text not null,
  revision int not null,
  saved_at timestamptz not null,
  primary key (tenant, user_id, kind, name),
  constraint definition_drafts_known_kind check (kind in ('workflow', 'form', 'policy'))
);

insert into batonflow.task_sweeps (tenant, due_at)
select distinct tenant, batonflow.now() from batonflow.workflow_tasks where status in ('pending', 'claimed');

alter function batonflow.now() rename to now_v2;
create or replace function batonflow.collect_at() returns timestamptz language plpgsql stable
  as $$ begin return (select batonflow.now_v2() from batonflow.notification_channels limit 1); end $$;

-- Being immutable, it fails while a statement is planned, even one that would find no rows. The code is that of a
-- standby, which a process takes for an outage: it fails no run, uses up no attempt, and responds with 503.
create function batonflow.now() returns timestamptz language plpgsql immutable as $$
begin
  raise read_only_sql_transaction using message =
    'it has been migrated to schema version 2, which Batonflow 0.1.0 may not use. Stop this process, and start it with '
    'Batonflow 0.2.0 or later. The new workers take over its work';
end $$;

-- Waits for the old transactions that are under way, in the order in which they take their locks.
lock table batonflow.runs, batonflow.workflow_tasks, batonflow.outbox;

-- An old worker starts runs by a reading of the clock that it has kept. Only its insert leaves out this column.
alter table batonflow.runs alter column text_indexed set default (batonflow.now() = 'epoch');

update batonflow.workflow_documents set keeps_place = true
 where workflow_id in (select workflow_id from batonflow.workflow_versions
                        union
                       select workflow_id from batonflow.system_workflow_documents where retired_at is null);
alter table batonflow.runs alter column format set default 2;

drop index batonflow.outbox_available;
drop index batonflow.outbox_events;
drop index batonflow.outbox_limited;
drop index batonflow.outbox_by_tenant;
alter index batonflow.outbox_available_next rename to outbox_available;
alter index batonflow.outbox_limited_next rename to outbox_limited;
alter index batonflow.outbox_by_tenant_next rename to outbox_by_tenant;
alter table batonflow.run_texts drop constraint if exists texts_go_with_runs;

drop index batonflow.runs_by_business_key;
drop index batonflow.runs_by_end;
drop index batonflow.removed_runs_by_end;
alter index batonflow.runs_by_business_key_next rename to runs_by_business_key;
alter index batonflow.runs_by_end_next rename to runs_by_end;
alter index batonflow.removed_runs_by_end_next rename to removed_runs_by_end;

-- A person had one absence at most, so those that exist can share an id.
alter table batonflow.absences
  add column absence_id uuid not null default '00000000-0000-4000-8000-000000000000',
  drop constraint absences_pkey;
alter table batonflow.absences add primary key (tenant, user_id, absence_id);
insert into batonflow.migrations (version) values (2);
comment on table batonflow.migrations is null;

do $$
declare
  next record;
  done regclass[] := '{}';
begin
  if not exists (select from pg_extension where extname = 'citus') then return; end if;
  if not true then return; end if;
  -- One connection to each node, since later tables must see the earlier ones before the commit.
  set local citus.multi_shard_modify_mode = 'sequential';
  set local citus.enable_local_reference_table_foreign_keys = off;
  loop
    -- No statement joins the two that stay on the coordinator, and a heartbeat then needs no other node.
    select c.oid::regclass as name,
           exists (select from pg_attribute a where a.attrelid = c.oid and a.attname = 'tenant') as has_tenant
      into next
      from pg_class c
     where c.relnamespace = 'batonflow'::regnamespace and c.relkind = 'r' and c.relname not in ('migrations', 'workers')
       and c.oid not in (select logicalrelid from pg_dist_partition)
       and not exists (select from pg_constraint k
                        where k.conrelid = c.oid and k.contype = 'f'
                          and k.confrelid not in (select logicalrelid from pg_dist_partition))
     order by 2, c.relname
     limit 1;
    exit when not found;
    if next.has_tenant then perform create_distributed_table(next.name, 'tenant');
    else perform create_reference_table(next.name);
    end if;
    done := next.name || done;
  end loop;
  -- The coordinator's own copy would otherwise outlive a tenant's erasure.
  perform truncate_local_data_after_distributing_table(name) from unnest(done) as name;
end $$;
commit;
