import { listNames } from '../../core/errors.ts';
import { join, type Sql, sql } from '../../database/sql.ts';
import type { Queryable } from '../../database/types.ts';
import { shelfOf, visibleShelves } from '../../forms/registry/shelf.ts';

const maxTypesNamed = 50;

/** Those of `wanted` that the scope's workflows can use. `tenant` undefined is the system scope. */
export async function knownTaskTypes(
  db: Queryable,
  tenant: string | undefined,
  wanted: readonly string[],
): Promise<string[]> {
  const rows = await db.query<{ task_type: string }>(
    usableTypes(tenant, sql`task_type = any(${wanted}::text[])`),
  );
  return rows.map((row) => row.task_type);
}

/** The sentence that offers the valid types. */
export async function offerTaskTypes(db: Queryable, tenant: string | undefined): Promise<string> {
  const rows = await db.query<{ task_type: string }>(
    sql`${usableTypes(tenant, sql`true`)} order by 1 limit ${maxTypesNamed + 1}`,
  );
  const names = rows.map((row, index) => (index < maxTypesNamed ? row.task_type : 'and more'));
  return `The task types are: ${listNames(names)}.`;
}

function usableTypes(tenant: string | undefined, condition: Sql): Sql {
  const selects = visibleShelves(shelfOf(tenant)).map(
    (shelf) => sql`
      select task_type from ${shelf.definitions} d
       where ${shelf.owns('d')} and not removed and source <> 'inline' and ${condition}`,
  );
  return join(selects, ' union ');
}
