import { listNames } from '../../core/errors.ts';
import type { Actor } from '../../core/identity.ts';
import type { Page } from '../../core/paging.ts';
import { revisionOf } from '../../core/revision.ts';
import { foldText } from '../../core/text.ts';
import { check } from '../../core/validation.ts';
import { findsRow, join, nothing, type Queryable, type Sql, sql } from '../../database/sql.ts';
import { type DefinitionSource, taskDefinitionsTable } from '../../forms/registry/definition.ts';
import { definitionFilterSchema, listVisible } from '../../scopes/list.ts';
import {
  changedBy,
  columnList,
  databaseNow,
  findInScopes,
  type ScopedStore,
} from '../../scopes/scoped-store.ts';
import type { DefinitionScope } from '../../workflow/program.ts';
import { type NormalizedDefinition, readStoredSla } from './definition.ts';

export interface StoredTaskDefinition extends NormalizedDefinition {
  scope: DefinitionScope;
  source: DefinitionSource;
  updatedBy: Actor;
  updatedAt: Date;
  /** Changes with the definition. Pass it to `put`, so as not to overwrite someone else's change. */
  revision: string;
}

export type DefinitionRow = Omit<
  NormalizedDefinition,
  'defaultSla' | 'defaultAssignment' | 'defaultRules'
> & {
  defaultSla: string | null;
  defaultAssignment: string;
  defaultRules: string;
  source: DefinitionSource;
};

type StoredRow = DefinitionRow & { scope: DefinitionScope; updatedBy: string; updatedAt: number };

const firstColumns = sql`
  d.task_type as "taskType", d.name, d.description, d.form_id as form, d.form_type as "formType",
  d.default_priority as "defaultPriority", d.default_sla_days as "defaultSlaDays", d.default_sla as "defaultSla",
  d.default_assignment as "defaultAssignment", d.source`;

export const definitionColumns: Sql = sql`${firstColumns}, d.default_rules as "defaultRules", d.decide_by_link as "decideByLink"`;

/** Enough to find a type's form, and in every version of the schema, since `batonflow check` runs before a migration. */
export const columnsWithoutRules: Sql = sql`${firstColumns}, '{}'::text as "defaultRules", false as "decideByLink"`;

const maxTypesNamed = 50;

/** The columns of a `StoredRow`, and the clauses that find the scope's definitions. */
function storedIn(store: ScopedStore): Sql {
  return sql`
    ${definitionColumns}, ${store.scope}::text as scope, d.updated_by as "updatedBy", d.updated_at as "updatedAt"
    from ${store.rows(taskDefinitionsTable)} and not d.removed`;
}

export function toDefinition(row: DefinitionRow): NormalizedDefinition {
  const defaultSla = row.defaultSla === null ? null : readStoredSla(JSON.parse(row.defaultSla));
  const defaultRules = JSON.parse(row.defaultRules);
  return { ...row, defaultSla, defaultAssignment: JSON.parse(row.defaultAssignment), defaultRules };
}

function toStored(row: StoredRow): StoredTaskDefinition {
  const { source: _, updatedBy, updatedAt, ...content } = row;
  return {
    ...row,
    ...toDefinition(row),
    revision: revisionOf(content),
    updatedBy: JSON.parse(updatedBy),
    updatedAt: new Date(updatedAt),
  };
}

/** From the first of the scopes that has the type. */
export async function findDefinition(
  db: Queryable,
  stores: readonly ScopedStore[],
  taskType: string,
  lock: Sql = nothing,
): Promise<StoredTaskDefinition | undefined> {
  const query = (store: ScopedStore): Sql =>
    sql`select ${storedIn(store)} and d.task_type = ${taskType} ${lock}`;
  const found = await findInScopes<StoredRow>(db, stores, query);
  return found && toStored(found.row);
}

export async function listDefinitions(
  db: Queryable,
  own: ScopedStore,
  given: unknown,
): Promise<Page<StoredTaskDefinition>> {
  const filter = check(definitionFilterSchema, given, 'invalid_argument', 'The filter');
  const page = await listVisible<StoredRow>(db, own, filter, { key: sql`d.task_type`, select: storedIn });
  return { ...page, items: page.items.map(toStored) };
}

export function searchTextOf({ taskType, name, description }: NormalizedDefinition): string {
  return foldText([taskType, name, description].join(' '));
}

type UpsertOptions = { source: DefinitionSource; actor: Actor; replaces?: 'any' | 'removed' | 'configured' };

/** Returns false if the type has a row that `replaces` does not allow it to overwrite. */
export async function upsertDefinition(
  tx: Queryable,
  store: ScopedStore,
  definition: NormalizedDefinition,
  { source, actor, replaces = 'any' }: UpsertOptions,
): Promise<boolean> {
  const content = {
    name: definition.name,
    description: definition.description,
    form_id: definition.form,
    form_type: definition.formType,
    default_priority: definition.defaultPriority,
    default_sla_days: definition.defaultSlaDays,
    default_sla: definition.defaultSla === null ? null : JSON.stringify(definition.defaultSla),
    default_assignment: JSON.stringify(definition.defaultAssignment),
    default_rules: JSON.stringify(definition.defaultRules),
    decide_by_link: definition.decideByLink,
  };
  const [before, after] = ['d', 'excluded'].map((alias) => columnList(Object.keys(content), alias));
  const conditions = {
    any: sql`true`,
    removed: sql`d.removed`,
    // A deploy changes only a row that the configuration made, and only if it differs.
    configured: sql`d.source = 'configuration' and (${after}) is distinct from (${before})`,
  };
  const values = join(
    Object.values(content).map((value) => sql`${value}`),
    ', ',
  );
  const stored = sql`select from ${store.rows(taskDefinitionsTable)} and d.task_type = ${definition.taskType}
    and (d.source <> 'configuration' or (${before}) is not distinct from (${values}))`;
  if (replaces === 'configured' && (await findsRow(tx, stored))) return false;
  const changes = {
    ...content,
    search_text: searchTextOf(definition),
    source,
    removed: false,
    ...changedBy(actor),
  };
  return store.insert(
    tx,
    taskDefinitionsTable,
    { task_type: definition.taskType, created_at: databaseNow, ...changes },
    { key: 'task_type', columns: Object.keys(changes), where: conditions[replaces] },
  );
}

const isUsable = sql`not removed and source <> 'inline'`;

/** Returns false if the scope has no such definition. */
export function markRemoved(
  tx: Queryable,
  store: ScopedStore,
  taskType: string,
  actor: Actor,
): Promise<boolean> {
  const changes = { removed: true, source: 'api', ...changedBy(actor) };
  return store.update(tx, taskDefinitionsTable, sql`task_type = ${taskType} and ${isUsable}`, changes);
}

/** Those of `wanted` that the scope's workflows can use. */
export function knownTaskTypes(db: Queryable, own: ScopedStore, wanted: string[]): Promise<string[]> {
  return usableTypes(db, own, sql`task_type = any(${wanted}::text[])`);
}

/** A sentence for an error message, which lists the types that the scope's workflows can use. */
export async function describeTaskTypes(db: Queryable, own: ScopedStore): Promise<string> {
  const types = await usableTypes(db, own, sql`true`, sql`order by 1 limit ${maxTypesNamed + 1}`);
  const names = types.map((type, index) => (index < maxTypesNamed ? type : 'and more'));
  return `The task types are: ${listNames(names)}.`;
}

async function usableTypes(db: Queryable, own: ScopedStore, where: Sql, limit = nothing): Promise<string[]> {
  const select = (store: ScopedStore): Sql =>
    sql`select task_type as name from ${store.rows(taskDefinitionsTable)} and ${isUsable} and ${where}`;
  const rows = await db.query<{ name: string }>(sql`${join(own.visible().map(select), ' union ')} ${limit}`);
  return rows.map(({ name }) => name);
}
