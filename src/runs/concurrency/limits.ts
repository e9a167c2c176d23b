import { type Queryable, sql } from '../../database/sql.ts';
import type { WorkflowAccess } from '../../workflow/access.ts';
import { readConcurrency } from '../../workflow/concurrency.ts';
import type { Catalog } from '../catalog.ts';
import type { Line } from './place.ts';

// The limits in force are those of the newest definitions, whichever version a run has. None is Infinity.

export interface HostLimits {
  shared: number;
  perTenant: number;
  /** Whether a tenant's document may be in use. Undefined leaves that to its `keeps_place`. */
  yields: boolean | undefined;
  /** Whether the host has no definition in use. */
  isVacant: boolean;
}

interface Definition {
  source: 'code' | 'system';
  access: WorkflowAccess | null;
  isRetired: boolean;
}

/**
 * A retired document's limit stays for the runs that it has left. Where this worker's code and what is stored differ, as
 * in a deploy or after a rollback, both hold.
 */
export async function readHostLimits(
  db: Queryable,
  catalog: Catalog,
  workflowId: string,
): Promise<HostLimits> {
  const rows = await db.query<Definition>(sql`
    (select 'code' as source, access::json, access is null as "isRetired" from batonflow.workflow_versions
      where workflow_id = ${workflowId} order by version desc limit 1)
    union all
    (select 'system', access::json, retired_at is not null from batonflow.system_workflow_documents
      where workflow_id = ${workflowId} order by retired_at is null desc, version desc limit 1)`);
  const local = catalog.newestInCode(workflowId);
  const [code, system] = ['code', 'system'].map((source) => rows.find((row) => row.source === source));
  const stored = local || (code && system?.isRetired !== false) ? code : system;
  const limits = [local, stored?.access].flatMap((each) => readConcurrency(each?.concurrency) ?? []);
  const lowest = (wanted: boolean): number =>
    Math.min(...limits.filter(({ perTenant = false }) => perTenant === wanted).map(({ limit }) => limit));
  return {
    shared: lowest(false),
    perTenant: lowest(true),
    yields: (local ?? stored?.access)?.overridable,
    isVacant: !local && (stored?.isRetired ?? true),
  };
}

/** A tenant's document can lower the host's limit for that tenant, and never raise it. */
export async function readTenantLimit(db: Queryable, line: Line, host: HostLimits): Promise<number> {
  const [own] = await db.query<{ access: WorkflowAccess; isRetired: boolean; keepsPlace: boolean }>(sql`
    select access::json, retired_at is not null as "isRetired", keeps_place as "keepsPlace"
      from batonflow.workflow_documents
     where tenant = ${line.tenant} and workflow_id = ${line.workflowId}
     order by retired_at is null desc, version desc
     limit 1`);
  const applies = own && (host.isVacant || (!own.isRetired && (host.yields ?? own.keepsPlace)));
  const limit = applies ? readConcurrency(own.access.concurrency)?.limit : undefined;
  return Math.min(host.perTenant, limit ?? Number.POSITIVE_INFINITY);
}
