import { z } from 'zod';
import { BatonflowError, type FieldIssue, fieldError, formatPath } from '../../core/errors.ts';
import type { Actor } from '../../core/identity.ts';
import type { Page } from '../../core/paging.ts';
import { requireRevision } from '../../core/revision.ts';
import { check, idSchema } from '../../core/validation.ts';
import type { Database } from '../../database/database.ts';
import { type Queryable, type Sql, sql } from '../../database/sql.ts';
import { checkWrite, type WriteOptions, writeSchema } from '../../database/write-options.ts';
import { type DefinitionSource, formsTable } from '../../forms/registry/definition.ts';
import { findFormVersion } from '../../forms/registry/queries.ts';
import type { Mention } from '../../forms/shapes/findings.ts';
import type { People } from '../../people/people.ts';
import type { DefinitionFilter } from '../../scopes/list.ts';
import { findInScopes, ScopedStore, type ScopeOption, scopeSchema } from '../../scopes/scoped-store.ts';
import { checkMentions, createNameCheck } from '../workflow/written-names.ts';
import { whyNoLink } from './decide-by-link.ts';
import {
  definitionChangeSchema,
  type NormalizedDefinition,
  type ParsedDefinition,
  type TaskDefinitionChange,
  withDefaults,
} from './definition.ts';
import type { TaskDefinitions } from './definitions.ts';
import { loosenedRules } from './rules.ts';
import {
  findDefinition,
  listDefinitions,
  markRemoved,
  type StoredTaskDefinition,
  upsertDefinition,
} from './store.ts';

/** Reads one scope's task definitions and the system's, and changes only its own. Another tenant's are not found. */
export interface TaskDefinitionsApi {
  /** Creates or replaces the definition of a type. Tasks that exist stay as they are. */
  put(definition: TaskDefinitionChange, options?: WriteOptions): Promise<StoredTaskDefinition>;
  /** Prefers the tenant's own definition to the system's, as a new task does. */
  get(taskType: string, options?: ScopeOption): Promise<StoredTaskDefinition>;
  list(filter?: DefinitionFilter): Promise<Page<StoredTaskDefinition>>;
  /** Tasks that exist stay as they are. Without a tenant's own, the system's applies again. */
  remove(taskType: string, options?: WriteOptions): Promise<void>;
  /** Returns a system definition that was changed or removed at run time to the configuration's control. */
  reset(taskType: string, options?: WriteOptions): Promise<StoredTaskDefinition>;
}

const subject = 'The task definition';
const getSchema = z.strictObject({ scope: scopeSchema });

interface Dependencies {
  database: Database;
  taskDefinitions: TaskDefinitions;
  people: People;
}

export function createTaskDefinitionsApi(
  { database, taskDefinitions, people }: Dependencies,
  tenant: string | undefined,
  actor: Actor,
): TaskDefinitionsApi {
  const own = new ScopedStore(tenant);

  async function save(
    tx: Queryable,
    given: ParsedDefinition,
    source: DefinitionSource,
    revision?: string | null,
  ): Promise<StoredTaskDefinition> {
    const formStore = await lockActiveForm(tx, given);
    const definition = withDefaults(given, formStore.kind);
    const system =
      tenant === undefined ? undefined : await taskDefinitions.systemDefinitionOf(tx, tenant, given.taskType);
    const noLink =
      given.decideByLink && whyNoLink((await findFormVersion(tx, formStore, given.form))?.form, system);
    if (noLink) throw invalidDefinition([{ path: 'decideByLink', message: noLink }]);
    const loosened = loosenedRules(given.defaultRules, system?.defaultRules);
    if (loosened.length > 0)
      throw invalidDefinition(
        loosened.map(({ path, message }) => ({ path: `defaultRules.${path}`, message })),
      );
    if (revision === undefined) await upsertDefinition(tx, own, definition, { source, actor });
    else await saveIfUnchanged(tx, definition, revision);
    return requireDefinition(tx, [own], given.taskType);
  }

  /** Returns the scope of the form that the definition will use. The lock keeps the form from being archived. */
  async function lockActiveForm(
    tx: Queryable,
    { taskType, form, formType }: ParsedDefinition,
  ): Promise<ScopedStore> {
    // A system definition always needs the system's form, for the tenants that have none of their own.
    const stores = tenant === undefined ? [own] : own.visible(formType);
    const query = (store: ScopedStore): Sql =>
      sql`select from ${store.rows(formsTable)} and name = ${form} and status = 'active' for share`;
    const store = (await findInScopes(tx, stores, query))?.store;
    if (!store) {
      const scopes = stores.map(({ scope }) => scope).join(' or ');
      const message = `"${form}" is not an active form in the scope ${scopes}. Publish or activate it first`;
      throw invalidDefinition([{ path: 'form', message }]);
    }
    if (tenant === undefined) return store;
    const active = await findFormVersion(tx, store, form);
    const message =
      active && (await taskDefinitions.conflictWithSystemForm(tx, tenant, taskType, active.form));
    if (message) throw invalidDefinition([{ path: 'form', message }]);
    return store;
  }

  /** Compares with what `get` returns, which is the system's definition until the tenant has its own. */
  async function saveIfUnchanged(
    tx: Queryable,
    definition: NormalizedDefinition,
    revision: string | null,
  ): Promise<void> {
    const { taskType } = definition;
    for (;;) {
      const locked = await findDefinition(tx, [own], taskType, sql`for update`);
      const current = locked ?? (await findDefinition(tx, [ScopedStore.system], taskType));
      requireRevision(revision, current?.revision ?? null, `${subject} "${taskType}"`);
      // With no row to lock, a concurrent call may have inserted one. The next attempt reads it.
      const replaces = locked ? 'any' : 'removed';
      if (await upsertDefinition(tx, own, definition, { source: 'api', actor, replaces })) return;
    }
  }

  return {
    async put(definition, options) {
      const { tx } = checkWrite(database, 'taskDefinitions.put', writeSchema, options);
      const change = check(definitionChangeSchema, definition, 'invalid_task_definition', subject);
      const { revision, ...given } = change;
      if (tenant !== undefined) await requireKnownAssignees(people, tenant, given);
      return database.write(tx, (db) => save(db, given, 'api', revision));
    },
    async get(taskType, options = {}) {
      const { scope } = check(getSchema, options, 'invalid_argument', 'The definition to get');
      return requireDefinition(database.reader(), own.visible(scope), checkType(taskType));
    },
    list: (filter = {}) => listDefinitions(database.reader(), own, filter),
    async remove(taskType, options) {
      checkType(taskType);
      const { tx } = checkWrite(database, 'taskDefinitions.remove', writeSchema, options);
      if (!(await database.write(tx, (db) => markRemoved(db, own, taskType, actor))))
        throw notFound(taskType, 'this scope');
    },
    async reset(taskType, options) {
      checkType(taskType);
      const { tx } = checkWrite(database, 'taskDefinitions.reset', writeSchema, options);
      const configured = tenant === undefined && taskDefinitions.configured.get(taskType);
      if (!configured) throw notFound(taskType, "this scope's configuration");
      return database.write(tx, (db) => save(db, configured, 'configuration'));
    },
  };
}

async function requireKnownAssignees(
  people: People,
  tenant: string,
  { defaultAssignment, defaultRules }: ParsedDefinition,
): Promise<void> {
  const checkName = createNameCheck(people, tenant);
  const issues: FieldIssue[] = [];
  for (const list of ['roles', 'users'] as const)
    for (const [index, name] of defaultAssignment[list].entries()) {
      const message = (await checkName(list, name))?.message ?? (await people.whyUnknown(tenant, list, name));
      if (message) issues.push({ path: `defaultAssignment.${list}[${index}]`, message });
    }
  // A rule may name someone who has left, so only another way to write a name that exists is refused.
  for (const { path, message, isCertain } of await checkMentions(namedBy(defaultRules), checkName))
    if (isCertain) issues.push({ path: formatPath(['defaultRules', ...path]), message });
  if (issues.length > 0) throw invalidDefinition(issues);
}

function namedBy({ exclude, watchers, escalate = [] }: ParsedDefinition['defaultRules']): Mention[] {
  const each = (
    list: Mention['list'],
    names: readonly string[] | undefined,
    ...path: Mention['path']
  ): Mention[] => (names ?? []).map((name, index) => ({ list, name, path: [...path, index] }));
  return [
    ...each('users', exclude, 'exclude'),
    ...each('users', watchers, 'watchers'),
    ...escalate.flatMap(({ to }, index) => [
      ...each('roles', to?.roles, 'escalate', index, 'to', 'roles'),
      ...each('users', to?.users, 'escalate', index, 'to', 'users'),
    ]),
  ];
}

async function requireDefinition(
  db: Queryable,
  stores: readonly ScopedStore[],
  taskType: string,
): Promise<StoredTaskDefinition> {
  const found = await findDefinition(db, stores, taskType);
  if (!found) throw notFound(taskType, 'this scope');
  return found;
}

function invalidDefinition(issues: FieldIssue[]): BatonflowError {
  return fieldError('invalid_task_definition', `${subject} is not valid`, issues);
}

function checkType(taskType: string): string {
  return check(idSchema, taskType, 'invalid_argument', 'The taskType');
}

function notFound(taskType: string, place: string): BatonflowError {
  const message = `There is no task definition "${taskType}" in ${place}.`;
  return new BatonflowError('task_definition_not_found', message);
}
