import { type Sql, sql } from '../sql.ts';

export const schedulesSchema: Sql = sql`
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
`;
