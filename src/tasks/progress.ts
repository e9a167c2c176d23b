import { limits } from '../core/limits.ts';
import { type Queryable, type Sql, sql, toDate } from '../database/sql.ts';
import type { Labels } from '../lookups/lookup.ts';
import type { Catalog } from '../runs/catalog.ts';
import type { RunKey, RunStatus } from '../runs/run.ts';
import type { PendingTask } from '../runs/views/pending.ts';
import type { RequestMessage } from './collaboration/messages.ts';
import { visibleTo } from './rules/access-sql.ts';
import type { TaskState } from './rules/state.ts';
import { tasksAwaitedBy } from './shared/search.ts';
import { readTaskFor, readTasks, type TaskReader } from './storage/read.ts';
import { factsOf, type TaskFacts } from './summary.ts';
import type { Assignment, Outcome } from './task.ts';

export const stageStatuses = [
  'skipped',
  'upcoming',
  'open',
  'approved',
  'rejected',
  'completed',
  'expired',
  'canceled',
  'not_reached',
] as const;

export interface Holders extends Assignment {
  /** It is for the requester's manager, who has not been looked up yet. */
  requesterManager: boolean;
}

export interface StageVote {
  userId: string;
  onBehalfOf: string | null;
  outcome: Outcome;
  /** Only from the built-in form, or a field with `ui:reason`. */
  reason: string | null;
  at: Date;
}

/** A stage of an approval, or a task outside any. */
export interface RequestStage {
  /** The stage's name, or else that of its task's type. */
  name: string;
  approvalId: string | null;
  /** Null until it is reached. */
  taskId: string | null;
  round: number;
  /** It is `skipped` if its `when` did not hold, and `not_reached` if the approval ended before it. */
  status: (typeof stageStatuses)[number];
  isDeciding: boolean;
  /** Whether it runs beside the stage before it. */
  parallel: boolean;
  quorum: number;
  /** Who has it now, or whom the policy names for one that is upcoming. Null for an open one that needs attention. */
  with: Holders | null;
  /** Only in the requester's view, and only if a substitute could answer for one of those who have it. */
  covers?: { userId: string; substitute: string }[];
  needsAttention: boolean;
  needsReply: boolean;
  votes: StageVote[];
  startedAt: Date | null;
  endedAt: Date | null;
  /** Whether the caller may see its task. */
  canOpen: boolean;
}

export interface Amendment {
  /** The round that it began. */
  round: number;
  reason: string | null;
  at: Date;
  /** By path in the input. A value that was added has no `before`, and one that was removed has no `after`. */
  changes: { path: string; before?: unknown; after?: unknown }[];
  /** Whether it also changed something that the caller may not see. */
  hasHiddenChanges: boolean;
  /** Only for approvers: the keys of their task's `contextData` that it changed, as they were and as they became. */
  context?: Record<'before' | 'after', { value: Record<string, unknown>; labels: Labels }>;
}

/** How a request reached a task. Only those who decide the task get stages, amendments and other tasks' messages. */
export interface ApproverView {
  /** Those of earlier rounds too, the oldest first. */
  stages: RequestStage[];
  /** The newest 200 questions to the requester and replies, the oldest first. */
  messages: RequestMessage[];
  /** Up to the task's own round. */
  amendments: Amendment[];
}

export interface ProgressDependencies {
  catalog: Catalog;
  /** Approvals and rounds are built on tasks, so they are read from above. */
  readApproverView(reader: TaskReader, own: TaskState): Promise<ApproverView>;
}

/** How far a task's run has come, limited to what the task's people may know. */
export interface TaskProgress extends ApproverView {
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
  reader: TaskReader,
  { catalog, readApproverView }: ProgressDependencies,
  taskId: string,
): Promise<TaskProgress> {
  const { db, caller } = reader;
  const own = await readTaskFor(reader, taskId, 'view');
  const { tenant, runId, workflow } = own;
  const [run] = await db.query<Pick<TaskProgress, 'title' | 'status' | 'state'>>(sql`
    select r.status, r.state, ${documentTitle(tenant)} as title
      from batonflow.runs r where r.tenant = ${tenant} and r.run_id = ${runId}`);
  const ofRun = sql`t.execution_id = ${runId} and ${visibleTo(caller)} order by t.task_id desc limit ${maxTasks}`;
  const tasks = (await readTasks(db, tenant, ofRun)).reverse().map(factsOf);
  return {
    title: run?.title ?? codeTitle(catalog, workflow) ?? null,
    status: run?.status ?? null,
    state: run?.state ?? null,
    tasks: tasks.map(({ runId: _, ...facts }) => facts),
    ...(await readApproverView(reader, own)),
  };
}

type TaskRow = Omit<PendingTask, 'since' | 'dueDate'> & { since: number; dueDate: number | null };

/** The run's open tasks, for its operator. No one's access is checked. */
export async function readOpenTasks(db: Queryable, { tenant, runId }: RunKey): Promise<PendingTask[]> {
  const own = sql`array(select task_id from batonflow.workflow_tasks
                         where tenant = ${tenant} and execution_id = ${runId} and (status in ('pending', 'claimed')) is true)`;
  const rows = await db.query<TaskRow>(sql`
    select task_id as "taskId", task_type as "taskType", to_json(assigned_roles) as roles,
           to_json(assigned_users || delegates) as users, claimed_by as "claimedBy",
           coalesce(claimed_at, created_at) as since, due_date as "dueDate",
           quorum, approvals, rejections, to_json(voters) as voters,
           to_json(array(select id from unnest(assigned_users || delegates) as id
                          where id <> all(voters || excluded_users))) as "remainingUsers"
      from batonflow.workflow_tasks
     where tenant = ${tenant} and task_id = any(${own} || ${tasksAwaitedBy({ tenant, runId })})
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
