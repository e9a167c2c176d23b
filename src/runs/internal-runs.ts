import { type Sql, sql } from '../database/sql.ts';

// The engine has runs of its own, which hold the tasks that belong to no user's run. They are left out wherever users'
// runs are listed or counted. No workflow or document can have their ids.

export const sharedWorkflowId = 'task:shared';

/** Holds a task from `tasks.create`. */
export const directWorkflowId = 'task:direct';

export function isInternal(workflowId: string): boolean {
  return workflowId === sharedWorkflowId || workflowId === directWorkflowId;
}

/** A condition on a run `r`. */
export const isUsersRun: Sql = sql`r.workflow_id not in (${sharedWorkflowId}, ${directWorkflowId})`;
