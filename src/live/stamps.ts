import { type Queryable, raw, type Sql, sql } from '../database/sql.ts';
import type { Principal } from '../people/people.ts';
import { newestIn, ranges } from '../runs/views/ranges.ts';
import { areKnownFew, doubtFew, fewTasks, rememberFew } from '../tasks/listing/few.ts';
import { candidatesOf, findFirst } from '../tasks/listing/find.ts';
import { orderBy } from '../tasks/listing/orders.ts';
import { selectionOf, type TaskSelection } from '../tasks/listing/selection.ts';
import { isOpenTask, visibleTo } from '../tasks/rules/access-sql.ts';

// Snapshots are compared whole. A timestamp cursor would miss a transaction that commits late.

export interface TaskStamp {
  taskId: string;
  open: boolean;
  /** Differs once the task's state has changed. */
  revision: number;
  /** Runs join and leave a shared task without raising its revision. */
  waiters: number | null;
  /** The length of its history. */
  entries: number;
  /** Differs once its draft has changed. */
  drafts: string;
}

const maxOpen = 500;
const maxClosed = 50;
const maxRuns = 50;
const maxTasksPerRun = 20;
const isRecent = sql`t.updated_at > batonflow.now_v2() - interval '10 minutes'`;

/** The most recently changed tasks that the caller may see. Any change of state puts a task among them. */
export async function stampTasks(db: Queryable, caller: Principal): Promise<Map<string, TaskStamp>> {
  const { tenant } = caller;
  const columns = sql`t.task_id as "taskId", ${isOpenTask} as open, t.revision, t.waiters, t.entries,
    (select concat_ws(' ', sum(d.version), max(d.present_at)) from batonflow.task_drafts d
      where d.tenant = ${tenant} and d.task_id = t.task_id) as drafts`;
  const visible = selectionOf(caller, { view: 'all' });
  const ended = selectionOf(caller, { view: 'all', status: ['completed'] });
  const newest = (source: Sql, condition: Sql, limit: number): Sql => sql`
    select ${columns} from (select * from ${source} t where ${condition} ${orderBy('recent')} limit ${limit}) t`;
  const closedLately = newest(
    await closedTasksFor(db, ended),
    sql`t.tenant = ${tenant} and ${isRecent} and (${isOpenTask}) is false and ${visibleTo(caller)}`,
    maxClosed,
  );
  // Closed tasks are read no sooner than open ones, so that a task which closes in between is seen as closed.
  const stamps = areKnownFew(db, visible)
    ? await db.query<TaskStamp>(
        sql`${newest(candidatesOf(db, visible), visible.condition, maxOpen)} union all ${closedLately}`,
      )
    : [
        ...(await findFirst<TaskStamp>(db, visible, { columns, order: 'recent', limit: maxOpen })),
        ...(await db.query<TaskStamp>(closedLately)),
      ];
  const openCount = stamps.filter(({ open }) => open).length;
  if (openCount === maxOpen) doubtFew(db, visible);
  if (stamps.length - openCount === maxClosed) doubtFew(db, ended);
  return new Map(stamps.map((stamp) => [stamp.taskId, stamp]));
}

/** Where to look for the caller's closed tasks: among their own, if those are few and the tenant is busy. */
async function closedTasksFor(db: Queryable, closed: TaskSelection): Promise<Sql> {
  const all = sql`batonflow.workflow_tasks`;
  if (!closed.someKeys) return all;
  const own = candidatesOf(db, closed);
  if (areKnownFew(db, closed)) return own;
  // With a parameter for the limit, the planner would expect a scan of the whole table to end early.
  const areMany = (tasks: Sql): Sql =>
    sql`(select count(*) from (select from ${tasks} limit ${raw(`${fewTasks}`)}) t) = ${fewTasks}`;
  const recent = sql`${all} t where t.tenant = (select ${closed.tenant}::text) ${db.onShard('t', [closed])}
    and ${isRecent} order by t.updated_at desc`;
  const [{ isOwnShorter = false } = {}] = await db.query<{ isOwnShorter: boolean }>(
    sql`select ${areMany(recent)} and not ${areMany(sql`${own} t`)} as "isOwnShorter"`,
  );
  if (isOwnShorter) rememberFew(db, closed, true);
  return isOwnShorter ? own : all;
}

/** Differs once one of the person's latest runs has started, ended or reached another state, or one of its tasks has changed. */
export async function stampOwnRuns(db: Queryable, tenant: string, userId: string): Promise<string> {
  // Only some open tasks, since a run may have thousands. Comments count only where the requester may read them.
  const tasks = sql`case when r.ended_at is null then (
    select concat_ws(' ', max(t.task_id::text), sum(t.revision), sum(t.entries) filter (where ${userId}::text = any(t.watchers)))
      from (select t.task_id, t.revision, t.entries, t.watchers from batonflow.workflow_tasks t
             where t.tenant = ${tenant} and t.execution_id = r.run_id and (${isOpenTask}) is true
             limit ${maxTasksPerRun}) t) end`;
  const latest = { columns: sql`r.run_id, r.status, r.state, ${tasks} as tasks`, length: sql`${maxRuns}` };
  return JSON.stringify(await db.query(newestIn({ db, tenant }, ranges.startedBy(userId), latest)));
}
