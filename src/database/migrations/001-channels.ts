import { type Sql, sql } from '../sql.ts';

export const channelsSchema: Sql = sql`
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
`;
