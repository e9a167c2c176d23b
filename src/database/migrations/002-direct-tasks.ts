import { type Sql, sql } from '../sql.ts';

export const directTaskChanges: Sql = sql`
-- The actor who called tasks.create. Null for a workflow's task.
alter table batonflow.workflow_tasks add column asked_by text;
`;
