import { sql } from '../sql.ts';
import { add, alter, index, type Step } from './steps.ts';

export const requestChanges: Step[] = [
  alter(
    'workflow_tasks',
    sql`
-- sent_back is JSON about the task's last question to its requester, and stays after the reply.
alter table batonflow.workflow_tasks add column sent_back text, add column awaits_reply boolean;`,
  ),
  index('tasks_sent_back', 'workflow_tasks', sql`(tenant, created_by, task_id) where sent_back is not null`),
  add(sql`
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
  where collect_at is not null;`),
];
