import type { StageOutline } from '../approvals/approval.ts';
import { readApprovals, type StoredApproval } from '../approvals/read.ts';
import { type Queryable, sql, toDate } from '../database/sql.ts';
import type { Principal } from '../people/people.ts';
import type { RunKey } from '../runs/run.ts';
import type { Holders, RequestStage, StageVote } from '../tasks/progress.ts';
import { reasonIn } from '../tasks/reasons.ts';
import { refusalOf } from '../tasks/rules/access.ts';
import { claimantsOf, seatDelegationsOf } from '../tasks/rules/seats.ts';
import type { TaskState } from '../tasks/rules/state.ts';
import { readVoteEntries, toVote } from '../tasks/storage/history.ts';
import { readTasks } from '../tasks/storage/read.ts';
import { isOpen } from '../tasks/task.ts';
import type { CurrentStage } from './request.ts';

// A request's approvals and tasks as stages. A stage holds nothing of a task's title, context or answer but its reason, so
// it can be shown to people who may not open that task.

/** A stage of an approval, which has no task until it is reached, or a task outside any. */
export type StageSource =
  | { approval: StoredApproval; outline: StageOutline; task: TaskState | undefined }
  | { approval?: undefined; outline?: undefined; task: TaskState };

const maxOtherTasks = 50;
const maxStages = 200;

/** The oldest first. No one's access is checked. */
export async function readStageSources(
  db: Queryable,
  run: RunKey,
  isRestart = false,
): Promise<StageSource[]> {
  const approvals = await readApprovals(db, run);
  // The open ones first, so that a long run's closed tasks cannot push them out.
  const others = await readTasks(
    db,
    run.tenant,
    sql`t.execution_id = ${run.runId} and t.approval_id is null
        order by t.status in ('pending', 'claimed') desc, t.is_deciding desc, t.task_id desc limit ${maxOtherTasks}`,
  );
  if (isRestart) others.push(...(await readKeptTasks(db, run)));
  const groups = [
    ...approvals.map((approval) => ({
      at: approval.createdAt.getTime(),
      id: approval.stages.find(({ task }) => task)?.task?.taskId ?? approval.approvalId,
      sources: approval.stages.map(({ task, ...outline }): StageSource => ({ approval, outline, task })),
    })),
    ...others.map((task) => ({ at: task.createdAt, id: task.taskId, sources: [{ task }] as StageSource[] })),
  ];
  groups.sort((a, b) => a.at - b.at || (a.id < b.id ? -1 : 1));
  return groups.flatMap(({ sources }) => sources).slice(-maxStages);
}

/** The tasks outside approvals that a restarted run has taken over. They count towards its first round. */
async function readKeptTasks(db: Queryable, { tenant, runId }: RunKey): Promise<TaskState[]> {
  const isKept = sql`t.task_id = any(array(
      select unnest(kept_tasks) from batonflow.run_restarts where tenant = ${tenant} and run_id = ${runId}))
    order by t.task_id desc limit ${maxOtherTasks}`;
  return (await readTasks(db, tenant, isKept)).map((task) => ({ ...task, round: 1 }));
}

/** The open shared tasks that the run waits on. They belong to runs of their own, so they are given its round. */
export async function readSharedSources(db: Queryable, run: RunKey, round: number): Promise<StageSource[]> {
  const tasks = await readTasks(
    db,
    run.tenant,
    sql`t.task_id = any(array(
          select w.task_id from batonflow.task_waiters w
           where w.tenant = ${run.tenant} and w.run_id = ${run.runId} and not w.has_left
           order by w.waiter_id desc limit ${maxOtherTasks}))
        order by t.task_id`,
  );
  return tasks.filter(isOpen).map((task) => ({ task: { ...task, round } }));
}

export async function toStages(
  db: Queryable,
  caller: Principal,
  sources: readonly StageSource[],
): Promise<RequestStage[]> {
  const stages: RequestStage[] = [];
  for (const source of sources) {
    const { approval, outline, task } = source;
    const current = task && isOpen(task) ? toCurrentStage(task) : undefined;
    const planned = outline?.assignTo && { requesterManager: false, ...outline.assignTo };
    const status = statusOf(source);
    stages.push({
      name: outline?.name ?? nameOf(task as TaskState),
      approvalId: approval?.approvalId ?? null,
      taskId: task?.taskId ?? null,
      round: approval?.round ?? (task as TaskState).round,
      status,
      isDeciding: task?.isDeciding ?? true,
      parallel: outline?.parallel ?? false,
      quorum: task?.quorum ?? outline?.quorum ?? 1,
      with: status === 'upcoming' ? (planned ?? null) : (current?.with ?? null),
      needsAttention: current?.needsAttention ?? false,
      needsReply: current?.needsReply ?? false,
      votes: task ? await votesOf(db, task) : [],
      startedAt: toDate(task?.createdAt ?? null),
      endedAt: task && !current ? new Date(task.updatedAt) : null,
      canOpen: !!task && !refusalOf(caller, task, 'view'),
    });
  }
  return stages;
}

export function toCurrentStage(task: TaskState): CurrentStage {
  const holders = holdersOf(task);
  return {
    taskId: task.taskId,
    name: nameOf(task),
    since: new Date(task.createdAt),
    with: holders,
    needsAttention: holders === null,
    needsReply: task.question?.isAnswered === false,
  };
}

export function nameOf({ stage, typeName, isDeciding }: TaskState): string {
  // An inline form with no name or title is only called "Task".
  return stage ?? (typeName === 'Task' && isDeciding ? 'Decision' : typeName);
}

function statusOf({ approval, outline, task }: StageSource): RequestStage['status'] {
  if (task) return isOpen(task) ? 'open' : (task.outcome ?? (task.status as 'canceled' | 'expired'));
  if (!outline?.applies) return 'skipped';
  return approval?.outcome === null ? 'upcoming' : 'not_reached';
}

/** Null if no one is left, which holds a moment before the task's review says so too. */
function holdersOf(task: TaskState): Holders | null {
  if (task.attention) return null;
  if (task.status === 'claimed')
    return { users: claimantsOf(task).slice(0, 1), roles: [], requesterManager: false };
  const delegators = seatDelegationsOf(task).map(({ from }) => from);
  const out = [...task.excluded, ...task.voters, ...task.ineligible];
  const named = [
    ...task.assignment.users.filter((userId) => !delegators.includes(userId)),
    ...task.delegations.map(({ to }) => to),
  ];
  const users = [...new Set(named)].filter((userId) => !out.includes(userId));
  const { roles } = task.assignment;
  const requesterManager = task.routing.manager === 'wanted';
  return users.length + roles.length > 0 || requesterManager ? { users, roles, requesterManager } : null;
}

async function votesOf(db: Queryable, task: TaskState): Promise<StageVote[]> {
  return (await readVoteEntries(db, task)).map((entry) => {
    const { actor, outcome, at } = toVote(entry);
    return {
      userId: actor.userId,
      onBehalfOf: actor.onBehalfOf ?? null,
      outcome,
      reason: reasonIn(task, entry.details),
      at,
    };
  });
}
