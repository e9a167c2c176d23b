import { sql } from '../sql.ts';
import { index, prepare, type Step } from './steps.ts';

export const taskChanges: Step[] = [
  // Tenants take turns at each of these queues, and a turn must not read past another tenant's backlog.
  index(sql`
create index tasks_by_tenant_alarm on batonflow.workflow_tasks (tenant, alarm_at) where alarm_at is not null`),
  index(sql`
create index notifications_to_collect_by_tenant on batonflow.task_notifications (tenant, collect_at)
  where collect_at is not null`),
  index(sql`create index batches_by_tenant_due_time on batonflow.notification_batches (tenant, due_at)`),
  index(sql`
create index attachments_to_sweep_by_tenant on batonflow.task_attachments (tenant, sweep_at) where sweep_at is not null`),
  index(sql`
create index schedules_by_tenant_due_time on batonflow.schedules (tenant, due_at) where not paused`),
  prepare(sql`
-- Each lookup reads the whole list of pending entries.
alter index batonflow.notifications_by_audience set (gin_pending_list_limit = 64);`),
  prepare(sql`alter index batonflow.tasks_open_by_key set (gin_pending_list_limit = 64);`),
  prepare(sql`alter index batonflow.tasks_closed_by_key set (gin_pending_list_limit = 64);`),
];
