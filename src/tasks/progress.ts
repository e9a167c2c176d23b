import { limits } from '../core/limits.ts';
import { type Queryable, type Sql, sql, toDate } from '../database/sql.ts';
import type { Catalog } from '../runs/catalog.ts';
import type { RunKey, RunStatus } from '../runs/run.ts';
import type { PendingTask } from '../runs/views/pending.ts';
import { visibleTo } from './rules/access-sql.ts';
import { tasksAwaitedBy } from './shared/search.ts';
import { readTaskFor, readTasks, type TaskReader } from './storage/read.ts';
import { factsOf, type TaskFacts } from './summary.ts';

/** How far a task's run has come, limited to what the task's people may know. */
export interface TaskProgress {
  /** The workflow's title, if it has one. */
  title: string | null;
  /** Null once retention has removed the run. */
  status: RunStatus | null;
  /** The last `context.setState`. */
  state: string | null;
  /** The run's last 50 tasks that the caller may see, the oldest first. */
  tasks: Omit<TaskFacts, 'runId'>[];
}

const maxTasks = 50;

export async function readProgress(
  { db, caller }: TaskReader,
  catalog: Catalog,
  taskId: string,
): Promise<TaskProgress> {
  const { tenant, runId, workflow } = await readTaskFor({ db, caller }, taskId, 'view');
  const [run] = await db.query<Omit<TaskProgress, 'tasks'>>(sql`
    select r.status, r.state, ${documentTitle(tenant)} as title
      from batonflow.runs r where r.tenant = ${tenant} and r.run_id = ${runId}`);
  const ofRun = sql`t.execution_id = ${runId} and ${visibleTo(caller)} order by t.task_id desc limit ${maxTasks}`;
  const tasks = (await readTasks(db, tenant, ofRun)).reverse().map(factsOf);
  return {
    title: run?.title ?? codeTitle(catalog, workflow) ?? null,
    status: run?.status ?? null,
    state: run?.state ?? null,
    tasks: tasks.map(({ runId: _, ...facts }) => facts),
  };
}

type TaskRow = Omit<PendingTask, 'since' | 'dueDate'> & { since: number; dueDate: number | null };

/** The run's open tasks, for its operator. No one's access is checked. */
export async function readOpenTasks(db: Queryable, { tenant, runId }: RunKey): Promise<PendingTask[]> {
  const rows = await db.query<TaskRow>(sql`
    select task_id as "taskId", task_type as "taskType", to_json(assigned_roles) as roles,
           to_json(assigned_users || delegates) as users, claimed_by as "claimedBy",
           coalesce(claimed_at, created_at) as since, due_date as "dueDate"
      from batonflow.workflow_tasks
     where tenant = ${tenant} and (execution_id = ${runId} or task_id = any(${tasksAwaitedBy({ tenant, runId })}))
       and (status in ('pending', 'claimed')) is true
     order by task_id
     limit ${limits.maxPageSize}`);
  return rows.map((task) => ({ ...task, since: new Date(task.since), dueDate: toDate(task.dueDate) }));
}

/** The title of the document that the run `r` follows. Null for a workflow in code. */
export function documentTitle(tenant: string): Sql {
  const ofRun = sql`d.workflow_id = r.workflow_id and d.version = r.version`;
  return sql`case r.source
    when 'tenant' then (select title from batonflow.workflow_documents d where d.tenant = ${tenant} and ${ofRun})
    when 'system' then (select title from batonflow.system_workflow_documents d where ${ofRun}) end`;
}

export function codeTitle(catalog: Catalog, workflow: string): string | undefined {
  return catalog.workflows.find(({ id }) => id === workflow)?.title ?? undefined;
}
