import { z } from 'zod';
import type { Actor } from '../core/identity.ts';
import { join, type Queryable, raw, type Sql, sql } from '../database/sql.ts';
import type { DefinitionScope } from '../workflow/program.ts';

/**
 * The two tables that hold one kind of definition. They have the same columns, except that the tenants' table also has
 * `tenant`, which leads its key. They are separate because Citus shards that one and copies the system's to every node.
 */
export interface ScopedTable {
  system: Sql;
  tenant: Sql;
}

export interface ScopeOption {
  /** Only the system's, or only the tenant's own. */
  scope?: DefinitionScope | 'tenant';
}

export const scopeSchema = z
  .string()
  .regex(/^(system$|tenant$|tenant:)/, 'must be system or tenant')
  .optional();

/** Values by column name. As in `sql`, an encoded value must be encrypted first. */
type Row = Record<string, Sql | (string & { encoded?: never }) | number | boolean | null | undefined>;

/** What an insert does when a row `d` has the same `key`: it overwrites the `columns`, if the condition holds. */
interface Overwrite {
  key: string;
  columns: string[];
  where: Sql;
}

export const databaseNow: Sql = sql`batonflow.now_v2()`;

/**
 * The definitions of one scope: the system's, or one tenant's. Forms, task definitions and documents all go through
 * it, so each of their statements is written once and cannot leave out the tenant.
 */
export class ScopedStore {
  static readonly system: ScopedStore = new ScopedStore(undefined);

  /** Undefined for the system scope. */
  readonly tenant: string | undefined;
  readonly scope: DefinitionScope;
  readonly kind: keyof ScopedTable;

  constructor(tenant: string | undefined) {
    this.tenant = tenant;
    this.scope = tenant === undefined ? 'system' : `tenant:${tenant}`;
    this.kind = tenant === undefined ? 'system' : 'tenant';
  }

  /** The scopes that this one may read, narrowed to `wanted`. A tenant's comes first, since it overrides the system's. */
  visible(wanted?: string): ScopedStore[] {
    const stores = this.kind === 'system' ? [this] : [this, ScopedStore.system];
    return stores.filter(({ scope, kind }) => wanted === undefined || wanted === scope || wanted === kind);
  }

  /** This scope's rows, for a `from` clause: `<table> d where <condition>`. Add further conditions with `and`. */
  rows(table: ScopedTable): Sql {
    return sql`${table[this.kind]} d where ${this.owns('d')}`;
  }

  /** The condition for this scope's rows, for a join. */
  owns(alias: string): Sql {
    return this.kind === 'system' ? sql`true` : sql`${raw(alias)}.tenant = ${this.tenant}`;
  }

  /** Returns false if a row with the same key exists and was not overwritten. */
  async insert(tx: Queryable, table: ScopedTable, row: Row, overwrite?: Overwrite): Promise<boolean> {
    const tenantKey = this.kind === 'tenant' ? { tenant: this.tenant } : {};
    const whole: Row = { ...tenantKey, ...row };
    const values = Object.values(whole).map((value) => sql`${value}`);
    const onConflict = overwrite
      ? sql`(${columnList([...Object.keys(tenantKey), overwrite.key])}) do update
            set (${columnList(overwrite.columns)}) = row(${columnList(overwrite.columns, 'excluded')})
          where ${overwrite.where}`
      : sql`do nothing`;
    const written = await tx.query(sql`
      insert into ${table[this.kind]} as d (${columnList(Object.keys(whole))}) values (${join(values, ', ')})
      on conflict ${onConflict} returning 1`);
    return written.length > 0;
  }

  /** Returns false if no row `d` of this scope meets the condition. */
  async update(tx: Queryable, table: ScopedTable, where: Sql, changes: Row): Promise<boolean> {
    const assignments = Object.entries(changes).map(([name, value]) => sql`${raw(name)} = ${value}`);
    const updated = await tx.query(sql`
      update ${table[this.kind]} d set ${join(assignments, ', ')} where ${this.owns('d')} and ${where} returning 1`);
    return updated.length > 0;
  }
}

/** Runs a query in each scope in turn, and returns the first row that it finds. */
export async function findInScopes<Found>(
  db: Queryable,
  stores: readonly ScopedStore[],
  query: (store: ScopedStore) => Sql,
): Promise<{ store: ScopedStore; row: Found } | undefined> {
  for (const store of stores) {
    const [row] = await db.query<Found>(query(store));
    if (row) return { store, row };
  }
  return undefined;
}

/** The columns that record who changed a definition last, and when. */
export function changedBy(actor: Actor): Row {
  return { updated_by: JSON.stringify(actor), updated_at: databaseNow };
}

/** Only for names that are written in the source. */
export function columnList(names: readonly string[], alias?: string): Sql {
  return raw(names.map((name) => (alias ? `${alias}.${name}` : name)).join(', '));
}
