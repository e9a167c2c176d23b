import { type Sql, sql } from '../../database/sql.ts';
import type { Catalog } from '../../runs/catalog.ts';

/** The title of the document that the run `r` follows. Null for a workflow in code. */
export function documentTitle(tenant: string): Sql {
  const ofRun = sql`d.workflow_id = r.workflow_id and d.version = r.version`;
  return sql`case r.source
    when 'tenant' then (select title from batonflow.workflow_documents d where d.tenant = ${tenant} and ${ofRun})
    when 'system' then (select title from batonflow.system_workflow_documents d where ${ofRun}) end`;
}

export function codeTitle(catalog: Catalog, workflow: string): string | undefined {
  return catalog.workflows.find(({ id }) => id === workflow)?.title ?? undefined;
}
