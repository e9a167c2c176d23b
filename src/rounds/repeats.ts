import { decode } from '../database/codec.ts';
import { type Queryable, sql } from '../database/sql.ts';
import type { Recorder } from '../runs/recorder.ts';
import type { RunKey } from '../runs/run.ts';
import { pagesOfHistory } from '../runs/storage/history.ts';
import { joinAction } from '../tasks/shared/messages.ts';
import { taskEventName } from '../tasks/task.ts';
import { startChildAction } from '../workflow/children.ts';
import type { ActionScheduled, RunEvent } from '../workflow/history.ts';
import { readRoundTasks, type WaitingRound } from './round-tasks.ts';

// An amendment runs the function again. This tells whether the present round has done something that rules that out.

export interface RoundRange extends RunKey {
  round: number;
  roundStart: number;
  position: number;
  historyBytes: number;
}

/** The end of an approval, or of a deciding task outside any. */
interface Decision {
  /** The event that tells the run. Null for an approval in which no stage applied. */
  event: string | null;
  approvalId: string | null;
  /** False for a rejection. A choice that is neither a yes nor a no may release money as well. */
  mayRelease: boolean;
}

// The history is read under the run's lock.
const maxEvents = 10_000;
const maxHistoryBytes = 16 * 1024 * 1024;
const maxDescendants = 1000;

const createActions = ['createHumanTask', 'create_task_with_inline_form'];
const workHasBegun = 'work has begun on what was approved';
const stepsAreKept = 'some of its steps can no longer be undone';

/** Those of the run's present round. */
export async function readDecisions(
  db: Queryable,
  { tenant, runId, round }: RoundRange,
): Promise<Decision[]> {
  const rows = await db.query<{ taskId: string | null; approvalId: string | null; outcome: string }>(sql`
    select task_id as "taskId", approval_id as "approvalId", outcome from batonflow.workflow_tasks
     where tenant = ${tenant} and execution_id = ${runId} and round = ${round} and is_deciding and approval_id is null
       and outcome is not null
    union all
    select ended_by_task, approval_id, outcome collate "default" from batonflow.approvals
     where tenant = ${tenant} and run_id = ${runId} and round = ${round} and outcome in ('approved', 'rejected', 'completed')`);
  return rows.map(({ taskId, approvalId, outcome }) => ({
    event: taskId && taskEventName(taskId, 'Complete'),
    approvalId,
    mayRelease: outcome !== 'rejected',
  }));
}

/** Completes "It can no longer be amended, because". Undefined if nothing speaks against it. */
export async function whyUnrepeatable(
  db: Queryable,
  run: RoundRange & WaitingRound,
  recorders: ReadonlyMap<string, Recorder>,
): Promise<string | undefined> {
  const { tenant, runId, roundStart, position } = run;
  if (isTooLong(run)) return 'its history is too long';
  const releases = (await readDecisions(db, run)).filter(({ mayRelease }) => mayRelease);
  const tasks = await readRoundTasks(db, run);
  if (tasks.isHookedOnYes) return workHasBegun;
  const childSteps = new Set<number>();
  const children: string[] = [];
  const taskSteps = new Set<number>();
  // Set once whatever follows may be a payment.
  let refusal: string | undefined;
  for await (const page of pagesOfHistory(db, { tenant, runId, position: roundStart, until: position })()) {
    for (const event of page.flatMap(({ events }) => events)) {
      if (event.type === 'signal_received') return `its run has taken the signal "${event.name}"`;
      if (event.type === 'run_continued') return 'its run has continued as new';
      if (event.type === 'action_scheduled') {
        if (event.keepsEarlier) return refusal ?? stepsAreKept;
        if (refusal && hasEffect(event, recorders)) return refusal;
        if (createActions.includes(event.action)) taskSteps.add(event.step);
        if (event.action === startChildAction) childSteps.add(event.step);
      } else if (event.type === 'action_committed' && childSteps.has(event.step))
        children.push(decode<string>(event.result));
      else if (event.type === 'action_committed' && taskSteps.has(event.step)) {
        const { taskId } = decode<{ taskId: string }>(event.result);
        if (refusal && tasks.work.has(taskId)) return refusal;
        if (tasks.passedOver.has(taskId)) refusal ??= 'its run has gone on without a decision';
      } else if (releases.some((decision) => tells(event, decision))) refusal = workHasBegun;
    }
  }
  return whyChildrenUnrepeatable(db, tenant, children);
}

export function isTooLong({ position, roundStart, historyBytes }: RoundRange): boolean {
  return position - roundStart > maxEvents || historyBytes > maxHistoryBytes;
}

export function hasEffect(
  { mode, action, target, undoesEarlier }: ActionScheduled,
  recorders: ReadonlyMap<string, Recorder>,
): boolean {
  if (mode !== 'record') return !undoesEarlier;
  return action === startChildAction || action === joinAction || !!recorders.get(target)?.isHosts;
}

function tells(event: RunEvent, decision: Decision): boolean {
  if (event.type === 'event_received') return event.name === decision.event;
  return (
    event.type === 'action_committed' &&
    decision.event === null &&
    event.result.includes(decision.approvalId as string)
  );
}

/**
 * A decision that is still open counts as given, since a detached child could take it later. So does a task from 0.1.0
 * that no worker has looked at.
 */
async function whyChildrenUnrepeatable(
  db: Queryable,
  tenant: string,
  children: string[],
): Promise<string | undefined> {
  let count = 0;
  let bytes = 0;
  for (let runIds = children; runIds.length > 0; ) {
    count += runIds.length;
    if (count > maxDescendants) return `it has started more than ${maxDescendants} other runs`;
    const decisions = await db.query(sql`
      select 1 from batonflow.workflow_tasks
       where tenant = ${tenant} and execution_id = any(${runIds}::uuid[]) and is_deciding is not false
         and approval_id is null and outcome is distinct from 'rejected'
      union all
      select 1 from batonflow.approvals
       where tenant = ${tenant} and run_id = any(${runIds}::uuid[]) and outcome is distinct from 'rejected'
       limit 1`);
    if (decisions.length > 0) return 'a part of it has an approval of its own';
    const histories = await db.query<{ runId: string; position: number; until: number; size: number }>(sql`
      select run_id as "runId", round_start as position, position as until, history_bytes as size
        from batonflow.runs where tenant = ${tenant} and run_id = any(${runIds}::uuid[])`);
    for (const { size, ...range } of histories) {
      bytes += size;
      if (bytes > maxHistoryBytes) return 'its history is too long';
      for await (const page of pagesOfHistory(db, { tenant, ...range })())
        if (page.some(({ events }) => events.some((event) => 'keepsEarlier' in event))) return stepsAreKept;
    }
    const next = await db.query<{ runId: string }>(sql`
      select run_id as "runId" from batonflow.runs
       where tenant = ${tenant} and parent_run_id = any(${runIds}::uuid[])
       limit ${maxDescendants}`);
    runIds = next.map(({ runId }) => runId);
  }
  return undefined;
}
