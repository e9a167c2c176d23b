import { type Sql, sql } from '../sql.ts';

// Payloads and schemas are text: jsonb reorders keys and refuses some legal strings.
// The tenant leads every key of a tenant's table, so that the tables can be distributed by it.
export const initialSchema: Sql = sql`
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
`;
