import { sql } from '../sql.ts';
import { alter, index, type Step } from './steps.ts';

export const taskChanges: Step[] = [
  // Tenants take turns at each of these queues, and a turn must not read past another tenant's backlog.
  index('tasks_by_tenant_alarm', 'workflow_tasks', sql`(tenant, alarm_at) where alarm_at is not null`),
  index(
    'notifications_to_collect_by_tenant',
    'task_notifications',
    sql`(tenant, collect_at) where collect_at is not null`,
  ),
  index('batches_by_tenant_due_time', 'notification_batches', sql`(tenant, due_at)`),
  index(
    'attachments_to_sweep_by_tenant',
    'task_attachments',
    sql`(tenant, sweep_at) where sweep_at is not null`,
  ),
  index('schedules_by_tenant_due_time', 'schedules', sql`(tenant, due_at) where not paused`),
  alter(
    'task_notifications',
    sql`
-- Each lookup reads the whole list of pending entries.
alter index batonflow.notifications_by_audience set (gin_pending_list_limit = 64);`,
  ),
  alter('workflow_tasks', sql`alter index batonflow.tasks_open_by_key set (gin_pending_list_limit = 64);`),
  alter('workflow_tasks', sql`alter index batonflow.tasks_closed_by_key set (gin_pending_list_limit = 64);`),
];
