import { type Sql, sql } from '../sql.ts';

export const collaborationSchema: Sql = sql`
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
`;
