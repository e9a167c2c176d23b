import { z } from 'zod';
import type { Pace } from '../../core/async.ts';
import { BatonflowError, hasCode } from '../../core/errors.ts';
import { FairSemaphore } from '../../core/fair-semaphore.ts';
import type { Actor } from '../../core/identity.ts';
import { paced } from '../../core/pacer.ts';
import { type Page, type PageOptions, pageFields } from '../../core/paging.ts';
import { requireRevision, revisionSchema } from '../../core/revision.ts';
import { check, idSchema } from '../../core/validation.ts';
import type { Database } from '../../database/database.ts';
import { type Queryable, type Sql, sql } from '../../database/sql.ts';
import { checkWrite, type WriteOptions, writeFields, writeSchema } from '../../database/write-options.ts';
import { findInScopes, ScopedStore, type ScopeOption, scopeSchema } from '../../scopes/scoped-store.ts';
import type { DefinitionScope } from '../../workflow/program.ts';
import type { FormDefinition, InlineForm } from '../form.ts';
import type { Finding } from '../shapes/findings.ts';
import {
  addVersion,
  type LockedForm,
  lockForm,
  lockOrCreateForm,
  markActive,
  markArchived,
  replaceText,
} from './changes.ts';
import { type FormContent, formNotFound, formsTable, formVersionsTable } from './definition.ts';
import { findingsOf, type MentionCheck } from './form-findings.ts';
import {
  type FormFilter,
  type FormSummary,
  type FormVersionSummary,
  findFormVersion,
  listForms,
  listFormVersions,
  type StoredForm,
} from './queries.ts';
import { type FormIssue, readForm } from './read-form.ts';
import type { FormRegistry } from './registry.ts';

export interface FormPublication {
  name: string;
  version: number;
  scope: DefinitionScope;
  /** True when this version already existed, with the same content. */
  duplicate: boolean;
  /** Its likely mistakes, if it has any. */
  warnings?: FormIssue[];
}

type GivenForm = string | FormDefinition | (InlineForm & { readonly name: string });

/** Reads one scope's forms and the system's, and changes only its own. Another tenant's are not found. */
export interface FormsApi {
  /**
   * Takes an object, or YAML or JSON text. The version becomes the active one, unless it is a `draft`. With the `revision`
   * that `get` returned, or null if the scope must have no such form yet, someone else's change is `version_conflict`.
   */
  publish(
    form: GivenForm,
    options?: WriteOptions & { draft?: boolean; revision?: string | null },
  ): Promise<FormPublication>;
  /** Returns the issues that `publish` would raise, and stores nothing. `warnings` are its likely mistakes, if it has any. */
  check(form: GivenForm): Promise<{ issues: FormIssue[]; warnings?: FormIssue[] }>;
  /** Prefers the tenant's own form to the system's. Without a version, returns the active one, or else the newest. */
  get(name: string, options?: ScopeOption & { version?: number }): Promise<StoredForm>;
  list(filter?: FormFilter): Promise<Page<FormSummary>>;
  /** The newest first. */
  versions(name: string, options?: ScopeOption & PageOptions): Promise<Page<FormVersionSummary>>;
  /** Makes new tasks use this version, or the newest if none is given. It takes a `revision` as `publish` does. */
  activate(name: string, version?: number, options?: WriteOptions & { revision?: string }): Promise<void>;
  /** Refused with `form_in_use` while a task definition names the form. Open tasks keep their version. */
  archive(name: string, options?: WriteOptions): Promise<void>;
  /** Returns a system form that was changed at run time to the configuration's control. */
  reset(name: string, options?: WriteOptions): Promise<void>;
}

const versionSchema = z.int32().min(1).optional();
const publishSchema = z.strictObject({
  ...writeFields,
  draft: z.boolean().optional(),
  revision: revisionSchema.nullish(),
});
const activateSchema = z.strictObject({ ...writeFields, revision: revisionSchema.optional() });
const getSchema = z.strictObject({ version: versionSchema, scope: scopeSchema });
const versionsSchema = z.strictObject({ ...pageFields, scope: scopeSchema });

/** A check holds a hundred times the memory of its text, so each tenant has one at a time. */
const checks = new FairSemaphore({ perOwner: 1 });

export function createFormsApi(
  {
    database,
    forms,
    checkMentions,
  }: { database: Database; forms: FormRegistry; checkMentions?: MentionCheck },
  tenant: string | undefined,
  actor: Actor,
): FormsApi {
  const own = new ScopedStore(tenant);
  const pace: Pace = (compute) => paced(database.fallbacks, tenant ?? '', compute);
  const read = (given: unknown, db: Queryable): ReturnType<typeof readForm> =>
    checks.run(own.scope, () =>
      readForm(given, forms.canEncrypt, pace, forms.lookups.namesFor(tenant !== undefined), (name, content) =>
        findMistakes(db, name, content),
      ),
    );

  /** What is already published stays a duplicate, so its mistakes are only warnings. */
  async function findMistakes(
    db: Queryable,
    name: string,
    { form, digest }: FormContent,
  ): Promise<Finding[]> {
    const found = await findingsOf(form, pace, checkMentions);
    if (!found.some(({ isCertain }) => isCertain)) return found;
    const stored = await db.query(
      sql`select from ${own.rows(formVersionsTable)} and form_id = ${name} and digest = ${digest}`,
    );
    return stored.length > 0 ? found.map((each) => ({ ...each, isCertain: false })) : found;
  }

  /** The first readable scope that has a form of this name. */
  async function storeWith(name: string, scope: string | undefined): Promise<ScopedStore> {
    checkName(name);
    const query = (store: ScopedStore): Sql => sql`select from ${store.rows(formsTable)} and name = ${name}`;
    const found = await findInScopes(database.reader(), own.visible(scope), query);
    if (!found) throw formNotFound(name);
    return found.store;
  }

  async function change(
    operation: string,
    name: string,
    options: WriteOptions | undefined,
    work: (locked: LockedForm) => Promise<void>,
  ): Promise<void> {
    checkName(name);
    const { tx } = checkWrite(database, `forms.${operation}`, writeSchema, options);
    await database.write(tx, async (db) => {
      const locked = await lockForm({ tx: db, store: own, name, actor });
      if (!locked) throw formNotFound(name);
      await work(locked);
    });
  }

  return {
    async publish(given, options) {
      const { tx, draft, revision } = checkWrite(database, 'forms.publish', publishSchema, options);
      const { warnings, ...checked } = await read(given, database.reader(tx));
      return database.write(tx, async (db) => {
        const locked = await lockOrCreateForm({ tx: db, store: own, name: checked.name, actor }, 'api');
        const text = typeof given === 'string' ? given : undefined;
        if (revision !== undefined) {
          const current = await findFormVersion(db, own, checked.name);
          const isRepeat =
            current?.digest === checked.digest && current.text === text && locked.status !== 'archived';
          if (!isRepeat) requireRevision(revision, current?.revision ?? null, `The form "${checked.name}"`);
        }
        const { version, duplicate } = await addVersion(locked, checked, text);
        // Only an author who has read the form may change its comments.
        if (duplicate && revision && text !== undefined) await replaceText(locked, version, text);
        if (!draft && version !== locked.activeVersion)
          await markActive(locked, { ...checked, version }, 'api');
        return {
          name: checked.name,
          version,
          scope: own.scope,
          duplicate,
          ...(warnings.length > 0 && { warnings }),
        };
      });
    },
    async check(given) {
      try {
        const { warnings } = await read(given, database.reader());
        return { issues: [], ...(warnings.length > 0 && { warnings }) };
      } catch (error) {
        if (!hasCode(error, 'invalid_form')) throw error;
        return { issues: error.issues };
      }
    },
    async get(name, options = {}) {
      const { version, scope } = check(getSchema, options, 'invalid_argument', 'The form to get');
      const found = await findFormVersion(database.reader(), await storeWith(name, scope), name, version);
      if (!found) throw formNotFound(name, version);
      const { summary, form, text, revision } = found;
      return { ...summary, ...form, ...(text !== undefined && { text }), revision };
    },
    list: (filter = {}) => listForms(database.reader(), own, filter),
    async versions(name, options = {}) {
      const { scope, ...page } = check(versionsSchema, options, 'invalid_argument', 'The page');
      return listFormVersions(database.reader(), await storeWith(name, scope), name, page);
    },
    async activate(name, wanted, options) {
      check(versionSchema, wanted, 'invalid_argument', 'The version');
      const { tx, revision } = checkWrite(database, 'forms.activate', activateSchema, options);
      await change('activate', name, { tx }, async (locked) => {
        const version = wanted ?? locked.latestVersion;
        const found = await findFormVersion(locked.tx, own, name, version);
        if (!found) throw formNotFound(name, version);
        if (revision !== undefined && version !== locked.activeVersion) {
          const current = await findFormVersion(locked.tx, own, name);
          requireRevision(revision, current?.revision ?? null, `The form "${name}"`);
        }
        await markActive(locked, { ...found, version }, 'api');
      });
    },
    archive: (name, options) =>
      change('archive', name, options, async (locked) => {
        if (locked.status !== 'archived') await markArchived(locked);
      }),
    reset: (name, options) =>
      change('reset', name, options, async (locked) => {
        const configured = tenant === undefined && forms.configured.get(name);
        if (!configured)
          throw new BatonflowError('form_not_found', `This scope's configuration has no form "${name}".`);
        await markActive(locked, configured, 'configuration');
      }),
  };
}

function checkName(name: string): void {
  check(idSchema, name, 'invalid_argument', "The form's name");
}
