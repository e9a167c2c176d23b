import { type Queryable, type Sql, sql } from '../../database/sql.ts';

/** The title of the version that `r` follows, by its `source`, `workflow_id` and `version`. */
export function workflowTitleIn(tenant: Sql): Sql {
  const ofRun = sql`w.workflow_id = r.workflow_id and w.version = r.version`;
  return sql`case r.source
    when 'code' then (select w.title from batonflow.workflow_versions w where ${ofRun})
    when 'system' then (select w.title from batonflow.system_workflow_documents w where ${ofRun})
    else (select w.title from batonflow.workflow_documents w where w.tenant = ${tenant} and ${ofRun}) end`;
}

/** The same for a row `r` that has a `tenant`. */
export function workflowTitle(db: Queryable, tenant: string): Sql {
  return workflowTitleIn(db.sharded ? sql`${tenant}` : sql`r.tenant`);
}
