import { sql } from '../database/sql.ts';
import type { Queryable } from '../database/types.ts';
import type { Standing } from '../people/people.ts';
import { isOpenTask, visibleTo } from '../tasks/rules/conditions.ts';

// Snapshots are compared whole. A mark in time would miss a transaction that commits late.

export interface TaskStamp {
  open: boolean;
  /** Differs once the task's state has changed. */
  revision: number;
  /** Differs once it has a new history entry, or its draft has changed. */
  notes: string;
}

const maxOpen = 500;
const maxClosed = 50;
const maxRuns = 50;

/** The last changed of the tasks that the caller may see. Any change of state brings a task into them. */
export async function stampTasks(db: Queryable, caller: Standing): Promise<Map<string, TaskStamp>> {
  const { tenant } = caller;
  const visible = sql`select t.task_id, t.revision, t.entries, ${isOpenTask} as open from batonflow.workflow_tasks t
    where t.tenant = ${tenant} and ${visibleTo(caller)}`;
  const rows = await db.query<TaskStamp & { taskId: string }>(sql`
    select t.task_id as "taskId", t.open, t.revision,
           (select concat_ws(' ', t.entries, sum(d.version), max(d.present_at)) from batonflow.task_drafts d
             where d.tenant = ${tenant} and d.task_id = t.task_id) as notes
      from ((${visible} and ${isOpenTask} order by t.updated_at desc limit ${maxOpen})
            union all
            (${visible} and not ${isOpenTask} and t.updated_at > batonflow.now() - interval '10 minutes'
              order by t.updated_at desc limit ${maxClosed})) t`);
  return new Map(rows.map(({ taskId, ...stamp }) => [taskId, stamp]));
}

/** Differs once one of the person's latest runs has started, ended or reached another state. */
export async function stampOwnRuns(
  db: Queryable,
  tenant: string,
  userId: string | undefined,
): Promise<string> {
  const rows = await db.query(sql`
    select run_id, status, state from batonflow.runs
     where tenant = ${tenant} and started_by = ${userId} order by created_at desc, run_id desc limit ${maxRuns}`);
  return JSON.stringify(rows);
}
