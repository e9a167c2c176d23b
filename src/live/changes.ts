import { setTimeout as delay } from 'node:timers/promises';
import { z } from 'zod';
import type { Caller } from '../core/identity.ts';
import { check } from '../core/validation.ts';
import type { Database } from '../database/database.ts';
import { type Queryable, raw, type Sql, sql } from '../database/sql.ts';
import type { Wakeups } from '../database/wakeups.ts';
import { listNotifications, type Notification, recipientOf } from '../notifications/inbox.ts';
import type { People, Principal } from '../people/people.ts';
import { newestIn, ranges } from '../runs/views/ranges.ts';
import { candidatesOf, findFirst } from '../tasks/listing/find.ts';
import { selectionOf } from '../tasks/listing/selection.ts';
import { isOpenTask, visibleTo } from '../tasks/rules/access-sql.ts';
import { requestNotificationKinds } from '../tasks/task.ts';

/** What has changed for one person since the batch before. An empty batch only says that the stream is alive. */
export interface Changes {
  /** The first batch: read everything, since anything may have been missed. */
  reload?: true;
  /** The tasks that have appeared, changed their state or gone. */
  tasks?: string[];
  /** The tasks that have only a new comment, file, view or draft. */
  notes?: string[];
  /** The newest 20 unread notifications, when they differ. */
  unread?: Notification[];
  runs?: true;
}

export interface ChangesOptions {
  /** Whether to follow tasks and their notifications. True unless set. */
  tasks?: boolean;
  /** Whose runs to follow: those that the caller started, unless set. `all` includes schedules and dead letters. */
  runs?: 'none' | 'own' | 'all';
  /** Ends the stream. */
  signal?: AbortSignal;
}

interface ChangesDependencies {
  database: Database;
  people: People;
  wakeups: Wakeups;
}

interface Snapshot {
  tasks: Map<string, TaskStamp>;
  unread: Notification[];
  runs: string;
}

const optionsSchema = z.strictObject({
  tasks: z.boolean().default(true),
  runs: z.enum(['none', 'own', 'all']).default('own'),
  signal: z.instanceof(AbortSignal).optional(),
});

const minGapMs = 150;
// A stream takes at most a tenth of a connection's time, however busy its tenant is.
const pauseFactor = 9;
// Makes up for a lost wake-up, and keeps proxies from closing a stream.
const heartbeatMs = 10_000;
const maxUnread = 20;

/** `guard` runs each read of the database, and throws once the engine has closed. */
export async function* watchChanges(
  deps: ChangesDependencies,
  caller: Caller,
  given: ChangesOptions,
  guard: <Result>(read: () => Promise<Result>) => Promise<Result>,
): AsyncGenerator<Changes> {
  const { signal, ...wanted } = check(
    optionsSchema,
    given,
    'invalid_argument',
    'The options object of changes',
  );
  let wakeupCount = 0;
  let wake = (): void => {};
  const onWakeup = (): void => {
    wakeupCount++;
    wake();
  };
  const unsubscribe = deps.wakeups.subscribe(`changed:${caller.tenant}`, onWakeup);
  signal?.addEventListener('abort', onWakeup);
  try {
    let before: Snapshot | undefined;
    let sentAt = 0;
    while (!signal?.aborted) {
      const [countBefore, began] = [wakeupCount, performance.now()];
      const now = await guard(() => takeSnapshot(deps, caller, wanted, countBefore));
      const pauseMs = Math.min(heartbeatMs, Math.max(minGapMs, (performance.now() - began) * pauseFactor));
      const changes: Changes = before ? difference(before, now) : { reload: true, unread: now.unread };
      before = now;
      if (Object.keys(changes).length > 0 || began >= sentAt + heartbeatMs) {
        sentAt = began;
        yield changes;
      }
      await delay(pauseMs);
      if (wakeupCount > countBefore || signal?.aborted) continue;
      await new Promise<void>((resolve) => {
        const timer = setTimeout(resolve, Math.max(0, sentAt + heartbeatMs - performance.now()) + 1).unref();
        wake = () => resolve(clearTimeout(timer));
      });
    }
  } finally {
    unsubscribe();
    signal?.removeEventListener('abort', onWakeup);
  }
}

async function takeSnapshot(
  { database, people }: ChangesDependencies,
  caller: Caller,
  wanted: Required<Omit<ChangesOptions, 'signal'>>,
  wakeupCount: number,
): Promise<Snapshot> {
  const { tenant, actor } = caller;
  // A stream of all runs reports a change at every wake-up, and at every heartbeat in case one was lost.
  const everything = `${wakeupCount} ${Math.floor(performance.now() / heartbeatMs)}`;
  let runs = wanted.runs === 'all' ? everything : '';
  if (wanted.runs === 'own') runs = await stampOwnRuns(database, tenant, actor.userId);
  if (!wanted.tasks && wanted.runs === 'none') return { runs, tasks: new Map(), unread: [] };
  const principal = wanted.tasks ? await people.principalOf(database, caller) : { ...caller, covers: [] };
  const tasks = wanted.tasks ? await stampTasks(database, principal) : new Map<string, TaskStamp>();
  if (actor.userId === undefined) return { runs, tasks, unread: [] };
  const recipient = await recipientOf(database, principal, actor.userId);
  const kind = wanted.tasks ? undefined : requestNotificationKinds;
  const { items } = await listNotifications(database, recipient, { unread: true, limit: maxUnread, kind });
  return { runs, tasks, unread: items };
}

function difference(before: Snapshot, now: Snapshot): Changes {
  const [tasks, notes]: [string[], string[]] = [[], []];
  for (const [taskId, stamp] of now.tasks) {
    const former = before.tasks.get(taskId);
    if (former?.revision !== stamp.revision || former.waiters !== stamp.waiters) tasks.push(taskId);
    else if (former.notes !== stamp.notes) notes.push(taskId);
  }
  for (const [taskId, { open }] of before.tasks) if (open && !now.tasks.has(taskId)) tasks.push(taskId);
  const idsOf = ({ unread }: Snapshot): string => unread.map(({ notificationId }) => notificationId).join();
  return {
    ...(tasks.length > 0 && { tasks }),
    ...(notes.length > 0 && { notes }),
    ...(idsOf(before) !== idsOf(now) && { unread: now.unread }),
    ...(before.runs !== now.runs && { runs: true }),
  };
}

// Snapshots are compared whole. A timestamp cursor would miss a transaction that commits late.

interface TaskStamp {
  taskId: string;
  open: boolean;
  /** Differs once the task's state has changed. */
  revision: number;
  /** Runs join and leave a shared task without raising its revision. */
  waiters: number | null;
  /** Differs once it has a new history entry, or its draft has changed. */
  notes: string;
}

const maxOpen = 500;
const maxClosed = 50;
const maxRuns = 50;
const maxTasksPerRun = 20;
const fewTasks = 500;
const isRecent = sql`t.updated_at > batonflow.now() - interval '10 minutes'`;

/** The most recently changed tasks that the caller may see. Any change of state puts a task among them. */
async function stampTasks(db: Queryable, caller: Principal): Promise<Map<string, TaskStamp>> {
  const { tenant } = caller;
  const columns = sql`t.task_id as "taskId", ${isOpenTask} as open, t.revision, t.waiters,
    (select concat_ws(' ', t.entries, sum(d.version), max(d.present_at)) from batonflow.task_drafts d
      where d.tenant = ${tenant} and d.task_id = t.task_id) as notes`;
  const visible = selectionOf(caller, { view: 'all' });
  const open = await findFirst<TaskStamp>(db, visible, { columns, order: 'recent', limit: maxOpen });
  // Read second, so that a task which closes in between is seen as closed.
  const closed = await db.query<TaskStamp>(sql`
    select ${columns}
      from (select * from ${await closedTasksFor(db, caller)} t
             where t.tenant = ${tenant} and ${isRecent}
               and (${isOpenTask}) is false and ${visibleTo(caller)}
             order by t.updated_at desc limit ${maxClosed}) t`);
  return new Map([...open, ...closed].map((stamp) => [stamp.taskId, stamp]));
}

/** Where to look for the caller's closed tasks: among their own, if those are few and the tenant is busy. */
async function closedTasksFor(db: Queryable, caller: Principal): Promise<Sql> {
  const all = sql`batonflow.workflow_tasks`;
  const closed = selectionOf(caller, { view: 'all', status: ['completed'] });
  if (!closed.someKeys) return all;
  const own = candidatesOf(db, closed);
  // With a parameter for the limit, the planner would expect a scan of the whole table to end early.
  const areMany = (tasks: Sql): Sql =>
    sql`(select count(*) from (select from ${tasks} limit ${raw(`${fewTasks}`)}) t) = ${fewTasks}`;
  const recent = sql`${all} t where t.tenant = (select ${caller.tenant}::text) ${db.onShard('t', [caller])}
    and ${isRecent} order by t.updated_at desc`;
  const [{ isOwnShorter = false } = {}] = await db.query<{ isOwnShorter: boolean }>(
    sql`select ${areMany(recent)} and not ${areMany(sql`${own} t`)} as "isOwnShorter"`,
  );
  return isOwnShorter ? own : all;
}

/** Differs once one of the person's latest runs has started, ended or reached another state, or one of its tasks has changed. */
async function stampOwnRuns(db: Queryable, tenant: string, userId: string | undefined): Promise<string> {
  if (userId === undefined) return '';
  // Only some open tasks, since a run may have thousands. Comments count only where the requester may read them.
  const tasks = sql`case when r.ended_at is null then (
    select concat_ws(' ', max(t.task_id::text), sum(t.revision), sum(t.entries) filter (where ${userId}::text = any(t.watchers)))
      from (select t.task_id, t.revision, t.entries, t.watchers from batonflow.workflow_tasks t
             where t.tenant = ${tenant} and t.execution_id = r.run_id and (${isOpenTask}) is true
             limit ${maxTasksPerRun}) t) end`;
  const latest = { columns: sql`r.run_id, r.status, r.state, ${tasks} as tasks`, length: sql`${maxRuns}` };
  return JSON.stringify(await db.query(newestIn({ db, tenant }, ranges.startedBy(userId), latest)));
}
