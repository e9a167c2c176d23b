import { type Queryable, rowsOf, sql } from '../database/sql.ts';
import { runKeyFields } from '../runs/run.ts';
import type { ApprovalOutcome, PolicyVersion, StageOutline } from './approval.ts';
import { policyColumn } from './read.ts';
import type { ApprovalKey } from './recorder.ts';

/** An approval has begun or ended. */
export interface ApprovalMoment extends ApprovalKey {
  name: 'started' | 'ended';
  at: number;
  title: string;
  data: ApprovalFacts;
}

export interface ApprovalFacts {
  approvalId: string;
  policy: PolicyVersion | null;
  /** The names of the stages that apply. */
  stages: string[];
  /** Of `ended`. */
  outcome?: ApprovalOutcome;
}

interface Row extends ApprovalKey {
  title: string;
  policy: PolicyVersion | null;
  stages: StageOutline[];
  outcome: ApprovalOutcome | null;
  endedByTask: string | null;
  createdAt: number;
  endedAt: number;
}

/**
 * What has just happened to these approvals in the transaction `tx`. They have begun, or have been canceled with their
 * runs, or the tasks with these ids have ended, which may or may not have decided them.
 */
export async function momentsOf(
  tx: Queryable,
  approvals: readonly ApprovalKey[],
  cause: 'begun' | 'canceled' | ReadonlySet<string | null>,
): Promise<ApprovalMoment[]> {
  const keys = [...new Map(approvals.map((each) => [each.approvalId, each])).values()];
  if (keys.length === 0) return [];
  const rows = await tx.query<Row>(sql`
    select a.tenant, a.run_id as "runId", a.approval_id as "approvalId", a.title, ${policyColumn} as policy, a.stages::json,
           a.outcome, a.ended_by_task as "endedByTask", a.created_at as "createdAt", a.ended_at as "endedAt"
      from batonflow.approvals a,
           ${rowsOf<ApprovalKey>('k', keys, { ...runKeyFields, approval_id: ['uuid', ({ approvalId }) => approvalId] })}
     where a.tenant = k.tenant and a.run_id = k.run_id and a.approval_id = k.approval_id ${tx.onShard('a', keys)}
     order by a.approval_id`);
  return rows.flatMap(({ policy, stages, outcome, endedByTask, createdAt, endedAt, ...row }) => {
    const data = {
      approvalId: row.approvalId,
      policy,
      stages: stages.filter(({ applies }) => applies).map(({ name }) => name),
    };
    const moments: ApprovalMoment[] =
      cause === 'begun' ? [{ ...row, name: 'started', at: createdAt, data }] : [];
    if (outcome && (typeof cause === 'string' || cause.has(endedByTask)))
      moments.push({ ...row, name: 'ended', at: endedAt, data: { ...data, outcome } });
    return moments;
  });
}
