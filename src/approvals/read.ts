import { type Queryable, type Sql, sql, toDate } from '../database/sql.ts';
import type { RunKey } from '../runs/run.ts';
import type { TaskState } from '../tasks/rules/state.ts';
import { readTasks } from '../tasks/storage/read.ts';
import type { ApprovalOutcome, PolicyVersion, StageOutline } from './approval.ts';

export interface StoredApproval {
  approvalId: string;
  round: number;
  title: string;
  policy: PolicyVersion | null;
  /** Null while it is undecided. */
  outcome: ApprovalOutcome | null;
  /** A stage has no task until it is reached. `readVotes` has a task's votes. */
  stages: (StageOutline & { task: TaskState | undefined })[];
  createdAt: Date;
  endedAt: Date | null;
}

interface ApprovalRow extends Omit<StoredApproval, 'stages' | 'createdAt' | 'endedAt'> {
  stages: StageOutline[];
  /** They belong to a run that this one is a restart of. */
  keptTasks: string[] | null;
  createdAt: number;
  endedAt: number | null;
}

/** The `PolicyVersion` of an approval `a`, or null. */
export const policyColumn: Sql = sql`case when a.policy is not null
  then json_build_object('name', a.policy, 'version', a.policy_version, 'scope', a.policy_scope) end`;

const maxApprovalsRead = 50;

/** A run's last approvals with their stages' tasks, the oldest first. It checks no one's access. */
export async function readApprovals(db: Queryable, { tenant, runId }: RunKey): Promise<StoredApproval[]> {
  const rows = await db.query<ApprovalRow>(sql`
    select approval_id as "approvalId", round, title, outcome, stages::json, created_at as "createdAt", ended_at as "endedAt",
           ${policyColumn} as policy, to_json(kept_tasks) as "keptTasks"
      from batonflow.approvals a where tenant = ${tenant} and run_id = ${runId}
     order by approval_id desc limit ${maxApprovalsRead}`);
  if (rows.length === 0) return [];
  const ids = rows.map(({ approvalId }) => approvalId);
  const tasks = await readTasks(
    db,
    tenant,
    sql`t.execution_id = ${runId} and t.approval_id = any(${ids}::uuid[])`,
  );
  const keptIds = rows.flatMap(({ keptTasks }) => keptTasks ?? []);
  if (keptIds.length > 0)
    tasks.push(...(await readTasks(db, tenant, sql`t.task_id = any(${keptIds}::uuid[])`)));
  return rows.toReversed().map(({ keptTasks: _, ...row }) => ({
    ...row,
    stages: row.stages.map((stage) => ({
      ...stage,
      task: tasks.find((task) => task.approvalId === row.approvalId && task.stage === stage.name),
    })),
    createdAt: new Date(row.createdAt),
    endedAt: toDate(row.endedAt),
  }));
}
