-- Written by Batonflow 0.1.0 through test/stored-data/make.ts. Do not edit.
-- Takes Batonflow's schema from version 0 to 1.
begin;
select pg_advisory_xact_lock(hashtext('batonflow.setup'));
create schema if not exists batonflow;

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
do $$
declare
  next record;
  done regclass[] := '{}';
begin
  if not exists (select from pg_extension where extname = 'citus') then return; end if;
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
