import { groupBy } from '../core/collections.ts';
import { type Queryable, rowsOf, type Sql, sql } from '../database/sql.ts';
import type { RunOutcome } from '../runs/outcome.ts';
import { keyOf, type RunKey, runKeyFields, runKeyRows } from '../runs/run.ts';
import type { TaskChange } from './rules/change.ts';
import type { TaskState } from './rules/state.ts';
import { isOpen } from './task.ts';

// What a deciding task means for its approval and its run. It is written with the task, under the run's lock, so that
// whoever takes that lock next knows whether the request is still undecided.

type Written = Pick<TaskChange, 'task' | 'entries' | 'origin'>;

/** What one commit does to one approval, or to one task outside any. */
interface Progress extends RunKey {
  approvalId: string | null;
  /** The task that ended first without approving, or else the last to approve. */
  task: TaskState;
  outcome: RunOutcome;
  approved: number;
}

/** The tasks among these that have just ended. */
export function endedIn(writes: readonly Written[]): TaskState[] {
  const ends = ({ fromStatus, toStatus }: Written['entries'][number]): boolean =>
    fromStatus !== null && isOpen({ status: fromStatus }) && !isOpen({ status: toStatus });
  return writes.filter(({ task, entries }) => task.isDeciding && entries.some(ends)).map(({ task }) => task);
}

interface Decisions {
  /** New deciding tasks outside an approval. They leave their runs without an outcome. */
  asking: TaskState[];
  /** For each run, what may become its outcome. */
  outcomes: Progress[];
  ofApprovals: Progress[];
}

/** What these writes decide. `trials/request-state.ts` applies it in memory, as the statements below do in SQL. */
export function decisionsIn(writes: readonly Written[]): Decisions {
  const asking = writes.filter(({ task, origin }) => origin && task.isDeciding && task.approvalId === null);
  if (asking.length > 0) return { asking: asking.map(({ task }) => task), outcomes: [], ofApprovals: [] };
  const progress = progressOf(endedIn(writes));
  // A task that the workflow went on without says nothing of the request.
  const dropped = new Set(writes.filter(wasDropped).map(({ task }) => task));
  const told = progress.filter(({ task }) => !dropped.has(task));
  // Of tasks that were open at the same time, a later yes does not hide an earlier no.
  const outcomes = Array.from(
    groupBy(told, keyOf).values(),
    (own) =>
      own.find(({ outcome }) => outcome !== 'approved') ??
      own.find(({ approvalId }) => approvalId === null) ??
      (own.at(-1) as Progress),
  );
  return { asking: [], outcomes, ofApprovals: progress.filter(({ approvalId }) => approvalId !== null) };
}

/** The updates that go into the statement which writes these tasks. */
export function decisionWrites(db: Queryable, writes: readonly Written[]): Sql[] {
  const { asking, outcomes, ofApprovals } = decisionsIn(writes);
  return [
    ...(asking.length > 0 ? [clearOutcomes(db, asking)] : []),
    // Before the approvals move, since it reads them as they were.
    ...(outcomes.length > 0 ? [setOutcomes(db, outcomes)] : []),
    ...(ofApprovals.length > 0 ? [advanceApprovals(db, ofApprovals)] : []),
  ];
}

/** Returns the writes that queue the tasks' events. They update the runs `r`, and make the further `assignment`. */
export type QueueEvents = (assignment?: Sql) => Promise<Sql[]>;

/** The same for stored tasks, together with their events. A task that ends always has one. */
export async function decisionAndEventWrites(
  db: Queryable,
  writes: readonly Written[],
  queueEvents: QueueEvents,
): Promise<Sql[]> {
  const { outcomes, ofApprovals } = decisionsIn(writes);
  if (db.sharded || outcomes.length === 0) return [...decisionWrites(db, writes), ...(await queueEvents())];
  // These are one statement, which can update a run only once.
  const queued = await queueEvents(assignOutcomes(db, outcomes));
  return ofApprovals.length > 0 ? [...queued, advanceApprovals(db, ofApprovals)] : queued;
}

function wasDropped({ entries }: Written): boolean {
  return entries.some(
    ({ action, actor }) =>
      action === 'canceled' &&
      actor.kind === 'system' &&
      ['workflow', 'branch closed'].includes(actor.reason),
  );
}

/** For runs that begin another approval or deciding task. */
function clearOutcomes(db: Queryable, runs: readonly RunKey[]): Sql {
  return sql`
    update batonflow.runs r set outcome = null from ${runKeyRows(runs)}
     where r.tenant = k.tenant and r.run_id = k.run_id and (r.outcome <> 'withdrawn') is true ${db.onShard('r', runs)}`;
}

/** Ends the undecided approvals of runs that `tx` holds, and returns them. */
export function cancelApprovals(
  tx: Queryable,
  runs: readonly RunKey[],
): Promise<(RunKey & { approvalId: string })[]> {
  return tx.query(sql`
    update batonflow.approvals a set outcome = 'canceled', ended_at = batonflow.now_v2() from ${runKeyRows(runs)}
     where a.tenant = k.tenant and a.run_id = k.run_id and a.outcome is null ${tx.onShard('a', runs)}
    returning a.tenant, a.run_id as "runId", a.approval_id as "approvalId"`);
}

function progressOf(ended: readonly TaskState[]): Progress[] {
  return Array.from(groupBy(ended, ({ approvalId, taskId }) => approvalId ?? taskId).values(), (tasks) => {
    const task = tasks.find(({ outcome }) => outcome !== 'approved') ?? (tasks.at(-1) as TaskState);
    const approved = tasks.filter(({ outcome }) => outcome === 'approved').length;
    const outcome = task.outcome ?? (task.status as 'canceled' | 'expired');
    return { tenant: task.tenant, runId: task.runId, approvalId: task.approvalId, task, outcome, approved };
  });
}

function progressRows(progress: readonly Progress[]): Sql {
  return rowsOf<Progress>('p', progress, {
    ...runKeyFields,
    approval_id: ['uuid', ({ approvalId }) => approvalId],
    task_id: ['uuid', ({ task }) => task.taskId],
    outcome: ['text', ({ outcome }) => outcome],
    approved: ['int', ({ approved }) => approved],
    at: ['timestamptz', ({ task }) => task.updatedAt],
  });
}

const endsApproval = sql`(p.outcome <> 'approved' or a.remaining = p.approved)`;

/** Whether the progress `p` becomes the outcome of the run `r`. */
function becomesOutcome(db: Queryable, progress: readonly Progress[]): Sql {
  return sql`r.tenant = p.tenant and r.run_id = p.run_id
       and coalesce(r.outcome, 'approved') in ('approved', 'completed')
       and (p.approval_id is null or exists (
             select from batonflow.approvals a
              where a.tenant = r.tenant and a.run_id = r.run_id and a.approval_id = p.approval_id
                and a.outcome is null and ${endsApproval} ${db.onShard('a', progress)}))`;
}

function setOutcomes(db: Queryable, progress: readonly Progress[]): Sql {
  return sql`
    update batonflow.runs r set outcome = p.outcome from ${progressRows(progress)}
     where ${becomesOutcome(db, progress)} ${db.onShard('r', progress)}`;
}

function assignOutcomes(db: Queryable, progress: readonly Progress[]): Sql {
  return sql`outcome = coalesce((select p.outcome from ${progressRows(progress)} where ${becomesOutcome(db, progress)}), r.outcome)`;
}

function advanceApprovals(db: Queryable, progress: readonly Progress[]): Sql {
  return sql`
    update batonflow.approvals a
       set remaining = a.remaining - p.approved,
           outcome = case when ${endsApproval} then p.outcome end,
           ended_by_task = case when ${endsApproval} then p.task_id end,
           ended_at = case when ${endsApproval} then p.at end
      from ${progressRows(progress)}
     where a.tenant = p.tenant and a.run_id = p.run_id and a.approval_id = p.approval_id and a.outcome is null
           ${db.onShard('a', progress)}`;
}
