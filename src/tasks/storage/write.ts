import { v7 as timeOrderedUuid } from 'uuid';
import { once } from '../../core/async.ts';
import { chunkBySize, groupBy } from '../../core/collections.ts';
import type { FieldIssue } from '../../core/errors.ts';
import { type Caller, systemActor } from '../../core/identity.ts';
import { abbreviate } from '../../database/abbreviations.ts';
import { writeCompound } from '../../database/batching/compound.ts';
import { encodeOwn } from '../../database/codec.ts';
import { type Columns, type Queryable, rowsOf, type Sql, sql, type Transaction } from '../../database/sql.ts';
import type { Wakeups } from '../../database/wakeups.ts';
import type { People } from '../../people/people.ts';
import type { ClosingRun } from '../../runs/recorder.ts';
import { keyOf, runKeyFields } from '../../runs/run.ts';
import { insertRequesterNotifications } from '../collaboration/requester-notifications.ts';
import { decisionAndEventWrites, decisionWrites, type QueueEvents } from '../decisions.ts';
import type { NewHistoryEntry, TaskChange } from '../rules/change.ts';
import type { TaskState } from '../rules/state.ts';
import { type Audience, announceTo, audienceColumn, audienceOf } from './audience.ts';
import { readTasks } from './read.ts';
import { awaitsReview, callsForReview, insertReviews, reviewRequestOf, type Unreachable } from './reviews.ts';
import { countEntries, insertTasks, keyColumns, updateTasks, type Write } from './task-rows.ts';

// Tasks, their history and their notifications are written in one statement, however many there are.

export type WrittenChange = Pick<TaskChange, 'task' | 'entries' | 'origin'>;

/** Adds the event stream's rows to the commit of every change to a task's state. */
export interface TaskStream {
  isListening(db: Queryable): Promise<boolean>;
  /** Called after the changes are written, while `tx` holds their runs. */
  recordTasks(tx: Transaction, changes: readonly WrittenChange[]): Promise<void>;
}

/** Feeds metrics and logs. */
export interface TaskObserver {
  tasksChanged(changes: readonly TaskChange[]): void;
  foundUnreachable(task: TaskState, finding: Unreachable): void;
  answerRefused(task: TaskState, caller: Caller, issues: readonly FieldIssue[]): void;
}

/** Who is told of a change: the stream as it is written, and the others once it has committed. */
export interface TaskListeners {
  stream: TaskStream;
  wakeups: Wakeups;
  monitor: TaskObserver;
  people: People;
}

const intoHistory = sql`insert into batonflow.workflow_task_history
  (tenant, task_id, history_id, action, from_status, to_status, user_id, actor, "timestamp", details, idempotency_key)`;

type Written = { tenant: string; task_id: string; entries: number };
type Canceled = Written & {
  run_id: string;
  updated_at: number;
  from_status: NewHistoryEntry['fromStatus'];
  audience: Audience;
};

const writtenColumns: Columns<Written> = {
  tenant: ['text', (row) => row.tenant],
  task_id: ['uuid', (row) => row.task_id],
  entries: ['int', (row) => row.entries],
};

/** `tx` holds the tasks' runs, and the tasks are unchanged since they were read. `queueEvents` is for stored tasks. */
export async function writeChanges(
  tx: Transaction,
  { stream, monitor, wakeups, people }: TaskListeners,
  changes: readonly TaskChange[],
  queueEvents?: QueueEvents,
): Promise<void> {
  const writes = Array.from(groupBy(changes, ({ task }) => task.taskId).values(), merge);
  const created = writes.filter(({ origin }) => origin);
  const changed = writes.filter(({ origin }) => !origin);
  const toReview = changes.filter((change) => callsForReview(change, people.hasDirectory));
  const requests = toReview.map((change) => reviewRequestOf(change, people.present));
  // They ride along with either statement.
  const reviews = requests.length > 0 && insertReviews(tx, requests);
  if (created.length > 0) await writeWithHistory(tx, created, insertTasks(tx, created), reviews);
  if (
    changed.length > 0 &&
    !(await writeWithHistory(
      tx,
      changed,
      updateTasks(tx, changed),
      created.length === 0 && reviews,
      queueEvents,
    ))
  )
    throw new Error('A task changed while its run was locked.');
  // The others are left to the next poll, which reviews many at once.
  if (toReview.some(({ task }) => awaitsReview(task))) tx.afterCommit(() => wakeups.announce('reviews-due'));
  await stream.recordTasks(tx, changes);
  observeCommit(tx, monitor, changes);
  // Those who have lost a task are told too.
  const states = changes.flatMap(({ before, task, origin }) => (origin ? task : [before, task]));
  announceTo(tx, wakeups, states.map(audienceOf));
}

/** A transaction that the host began itself does not report its commit, so it is assumed to commit. */
export function observeCommit(tx: Transaction, observer: TaskObserver, changes: readonly TaskChange[]): void {
  tx.afterCommit(once(() => observer.tasksChanged(changes)));
}

/** Writes only history and notifications, and locks the task. Returns false if it has changed since it was read. */
export function writeNote(tx: Queryable, note: TaskChange): Promise<boolean> {
  return writeWithHistory(tx, [note], countEntries(tx, [note]));
}

const maxReadAtOnce = 50;

/** Cancels the open tasks of runs that are ending. `tx` holds the runs. */
export async function cancelTasksOfRuns(
  tx: Transaction,
  { stream, wakeups }: Pick<TaskListeners, 'stream' | 'wakeups'>,
  runs: ClosingRun[],
): Promise<void> {
  const entryOf = ({ closure }: ClosingRun): Required<Pick<NewHistoryEntry, 'actor' | 'details'>> =>
    closure
      ? { actor: closure.actor, details: { closure: closure.kind, reason: closure.reason } }
      : { actor: systemActor('workflow'), details: { reason: 'The workflow ended.' } };
  const closers = rowsOf<ClosingRun>('k', runs, {
    ...runKeyFields,
    closure: ['text', ({ closure }) => closure?.kind],
    user_id: ['text', (run) => entryOf(run).actor.userId],
    actor: ['text', (run) => JSON.stringify(entryOf(run).actor)],
    details: ['encrypted', (run) => tx.vault.encrypt(encodeOwn(entryOf(run).details))],
  });
  const canceled = await writeCompound<Canceled>(tx, {
    first: {
      // Citus builds no JSON in a returning clause.
      canceled: sql`closed as (
        update batonflow.workflow_tasks t
           set status = 'canceled', alarm_at = null, revision = t.revision + 1, entries = t.entries + 1,
               updated_at = batonflow.now_v2(), canceled_by = k.user_id,
               closure = case when k.closure in ('withdrawn', 'amended') then k.closure end
          from ${closers}
         where t.tenant = k.tenant and t.execution_id = k.run_id and (t.status in ('pending', 'claimed')) is true
               ${tx.onShard('t', runs)}
        returning t.tenant, t.task_id, t.entries, t.updated_at, t.execution_id, t.created_by, t.claimed_by,
                  t.assigned_roles, t.assigned_users, t.delegates, t.watchers, t.voters, t.handed_on_by),
      canceled as (
        select t.tenant, t.task_id, t.entries, t.updated_at, t.execution_id as run_id, ${audienceColumn} as audience,
               case when t.claimed_by is null then 'pending' else 'claimed' end as from_status
          from closed t)`,
    },
    columns: {
      ...writtenColumns,
      updated_at: ['timestamptz', (row) => row.updated_at],
      from_status: ['text', (row) => row.from_status],
      run_id: ['uuid', (row) => row.run_id],
    },
    inserts: [
      sql`${intoHistory}
        select w.tenant, w.task_id, w.entries, 'canceled', w.from_status, 'canceled', k.user_id, k.actor, w.updated_at,
               k.details, null
          from written w, ${closers}
         where k.tenant = w.tenant and k.run_id = w.run_id`,
    ],
  });
  const audiences = canceled.map(({ audience }) => audience);
  announceTo(tx, wakeups, audiences);
  if (canceled.length === 0 || !(await stream.isListening(tx))) return;
  const entries = new Map(runs.map((run) => [keyOf(run), entryOf(run)]));
  const byTenant = groupBy(canceled, (task) => task.tenant).values();
  for (const own of [...byTenant].flatMap((all) => chunkBySize(all, maxReadAtOnce, () => 1))) {
    const { tenant } = own[0] as Canceled;
    const before = new Map(own.map((row) => [row.task_id, row.from_status]));
    const tasks = await readTasks(tx, tenant, sql`t.task_id = any(${[...before.keys()]}::uuid[])`);
    const changes = tasks.map((task): WrittenChange => {
      const fromStatus = before.get(task.taskId) ?? null;
      const entry = entries.get(keyOf(task)) ?? entryOf({ tenant, runId: task.runId });
      return { task, entries: [{ action: 'canceled', fromStatus, toStatus: 'canceled', ...entry }] };
    });
    await stream.recordTasks(tx, changes);
  }
}

function merge(changes: TaskChange[]): Write {
  return {
    task: (changes.at(-1) as TaskChange).task,
    origin: changes[0]?.origin,
    stored: changes[0]?.stored,
    response: changes.at(-1)?.response,
    entries: changes.flatMap(({ entries }) => entries),
    notifications: changes.flatMap(({ notifications }) => notifications),
  };
}

/** Runs `statement` on the tasks `t`, and adds the history and notifications of those that it wrote. */
async function writeWithHistory(
  tx: Queryable,
  writes: readonly Write[],
  statement: Sql,
  reviews: Sql | false = false,
  queueEvents?: QueueEvents,
): Promise<boolean> {
  const entries = writes.flatMap(({ task, entries }) =>
    entries.map((entry, index) => ({ task, fromEnd: entries.length - 1 - index, ...entry })),
  );
  const notifications = writes.flatMap(({ task, notifications }) =>
    notifications.map((each) => ({ task, ...each })),
  );
  const insertHistory = sql`
      ${intoHistory}
      select w.tenant, w.task_id, w.entries - e.from_end, e.action, e.from_status, e.to_status, e.user_id, e.actor, e.at,
             e.details, e.idempotency_key
        from written w, ${rowsOf('e', entries, {
          ...keyColumns,
          from_end: ['int', (entry) => entry.fromEnd],
          action: ['text', (entry) => entry.action],
          from_status: ['text', (entry) => entry.fromStatus],
          to_status: ['text', (entry) => entry.toStatus],
          user_id: ['text', ({ actor }) => actor.userId],
          actor: ['text', ({ actor }) => JSON.stringify(actor)],
          at: ['timestamptz', ({ task }) => task.updatedAt],
          details: [
            'encrypted',
            ({ details }) => details && tx.vault.encrypt(abbreviate(encodeOwn(details))),
          ],
          idempotency_key: ['text', (entry) => entry.idempotencyKey],
        })}
       where e.tenant = w.tenant and e.task_id = w.task_id`;
  const insertNotifications = sql`
      insert into batonflow.task_notifications
        (tenant, task_id, notification_id, kinds, users, roles, except_users, user_id, created_at)
      select w.tenant, w.task_id, m.id, m.kinds::text[], m.users::text[], m.roles::text[], m.except_users::text[],
             m.user_id, m.at
        from written w, ${rowsOf('m', notifications, {
          ...keyColumns,
          id: ['uuid', () => timeOrderedUuid()],
          kinds: ['text[]', (each) => each.kinds],
          users: ['text[]', (each) => each.users],
          roles: ['text[]', (each) => each.roles],
          except_users: ['text[]', (each) => each.except],
          user_id: ['text', (each) => each.causedBy],
          at: ['timestamptz', ({ task }) => Math.max(task.now, task.updatedAt)],
        })}
       where m.tenant = w.tenant and m.task_id = w.task_id`;
  const written = await writeCompound(tx, {
    first: { tasks: sql`tasks as (${statement} returning t.tenant, t.task_id, t.entries)` },
    columns: writtenColumns,
    inserts: [
      insertHistory,
      notifications.length > 0 && insertNotifications,
      insertRequesterNotifications(tx, writes),
      reviews,
      ...(queueEvents ? await decisionAndEventWrites(tx, writes, queueEvents) : decisionWrites(tx, writes)),
    ],
  });
  return written.length === writes.length;
}
