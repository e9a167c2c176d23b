import { limits } from '../core/limits.ts';
import { type Queryable, sql } from '../database/sql.ts';
import type { ScopedStore } from '../scopes/scoped-store.ts';
import { documentsTable } from './store.ts';

/** The newest version of a document that names a policy. */
export interface PolicyUse {
  policy: string;
  id: string;
  version: number;
  scope: 'system' | 'tenant';
}

const naming = '"policy":"([A-Za-z0-9_.-]+)"';
const maxUses = 1000;

/** Searches the first 200 documents of each scope as text, so a payload's field `policy` counts too. */
export async function listPolicyUses(db: Queryable, own: ScopedStore): Promise<PolicyUse[]> {
  const uses: PolicyUse[] = [];
  for (const store of own.visible()) {
    const rows = await db.query<Omit<PolicyUse, 'scope'>>(sql`
      select distinct (regexp_matches(document, ${naming}, 'g'))[1] as policy, workflow_id as id, version
        from (select distinct on (workflow_id) workflow_id, version, document
                from ${store.rows(documentsTable)} and retired_at is null
               order by workflow_id, version desc
               limit ${limits.maxPageSize}) newest
       order by id, policy
       limit ${maxUses}`);
    uses.push(...rows.map((row) => ({ ...row, scope: store.kind })));
  }
  return uses;
}
