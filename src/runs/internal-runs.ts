import { type Sql, sql } from '../database/sql.ts';

// The engine has runs of its own, which hold shared tasks. They are left out wherever users' runs are listed or counted.

/** No workflow or document can have this id. */
export const internalWorkflowId = 'task:shared';

export function isInternal(workflowId: string): boolean {
  return workflowId === internalWorkflowId;
}

/** A condition on a run `r`. */
export const isUsersRun: Sql = sql`r.workflow_id <> ${internalWorkflowId}`;
