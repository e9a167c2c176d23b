import { inSlices, type Pace } from '../core/async.ts';
import { groupBy } from '../core/collections.ts';
import { paced } from '../core/pacer.ts';
import { Database } from '../database/database.ts';
import { type Queryable, rowsOf, type Sql, sql } from '../database/sql.ts';
import { heapBytesOf } from '../forms/json.ts';
import type {
  DefinitionCandidate,
  DefinitionCandidates,
  PublishedDefinitions,
  VersionPin,
} from '../runs/catalog.ts';
import { ScopedStore } from '../scopes/scoped-store.ts';
import { VersionCache } from '../scopes/version-cache.ts';
import type { Workflow } from '../workflow/define-workflow.ts';
import { documentNotFound, documentsTable } from './store.ts';

type Wanted = Pick<VersionPin, 'tenant' | 'workflowId'>;

/** Finds and loads published documents for the executor. The compiler is imported on first use. */
export class Documents implements PublishedDefinitions {
  readonly #cache = new VersionCache<Workflow>({
    table: documentsTable,
    nameColumn: sql`workflow_id`,
    contentColumn: sql`document`,
    maxCached: 1000,
    async parse(json, { fallbacks }, { store }) {
      const pace: Pace = (compute) => paced(fallbacks, store.tenant ?? '', compute);
      const { compileDocument } = await import('./compile.ts');
      const document = await pace(() => JSON.parse(json));
      // A workflow holds its document, and about as much again in actions and schemas.
      return {
        value: await inSlices(compileDocument(document, pace), pace),
        bytes: 2 * heapBytesOf(document),
      };
    },
    notFound: ({ store, name, version }) => documentNotFound(store.scope, name, version),
  });

  async newest(db: Queryable, wanted: readonly Wanted[]): Promise<DefinitionCandidates[]> {
    const distinct = [...new Map(wanted.map((each) => [keyOf(each), each])).values()];
    const names = rowsOf('w', distinct, {
      tenant: ['text', ({ tenant }) => tenant],
      workflow_id: ['text', ({ workflowId }) => workflowId],
    });
    const found = await db.query<DefinitionCandidate>(sql`
      select distinct on (tenant, workflow_id, source)
             tenant, workflow_id as "workflowId", version, source, to_json(requires) as requires,
             coalesce(access, '{}')::json as access, access is null as "isFormer", keeps_place as "keepsPlace"
        from (select d.tenant, d.workflow_id, d.version, d.requires, 'tenant' as source, d.access, d.keeps_place
                from ${names} join batonflow.workflow_documents d using (tenant, workflow_id)
               where d.retired_at is null ${db.onShard('d', distinct)}
              union all
              select w.tenant, s.workflow_id, s.version, s.requires, 'system', s.access, false
                from ${names} join batonflow.system_workflow_documents s using (workflow_id)
               where s.retired_at is null
              union all
              select w.tenant, v.workflow_id, v.version, '{}', 'code', v.access, false
                from ${names} join batonflow.workflow_versions v using (workflow_id)) live
       order by tenant, workflow_id, source, version desc`);
    const byKey = groupBy(found, keyOf);
    return wanted.map((each) =>
      Object.fromEntries((byKey.get(keyOf(each)) ?? []).map((candidate) => [candidate.source, candidate])),
    );
  }

  hasOwn(db: Queryable, batch: readonly { tenant: string }[]): Sql {
    return sql`exists (
      select from batonflow.workflow_documents d
       where d.tenant = n.tenant and d.workflow_id = n.workflow_id and d.retired_at is null ${db.onShard('d', batch)})`;
  }

  load(db: Queryable, { tenant, workflowId, version, source }: VersionPin): Promise<Workflow> {
    const store = new ScopedStore(source === 'tenant' ? tenant : undefined);
    return this.#cache.load(
      db,
      { store, name: workflowId, version },
      { isCommitted: db instanceof Database },
    );
  }
}

function keyOf({ tenant, workflowId }: Wanted): string {
  return `${tenant}\0${workflowId}`;
}
