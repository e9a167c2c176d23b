import { z } from 'zod';
import type { FieldIssue } from '../../core/errors.ts';
import type { Actor } from '../../core/identity.ts';
import { oneOrMany, type Page, readCursor, toPage } from '../../core/paging.ts';
import { revisionOf } from '../../core/revision.ts';
import { check } from '../../core/validation.ts';
import { decode, type Encoded } from '../../database/codec.ts';
import { nothing, type Queryable, type Sql, sql } from '../../database/sql.ts';
import { type DefinitionFilter, definitionFilterSchema, listVisible } from '../../scopes/list.ts';
import type { ScopedStore, ScopedTable } from '../../scopes/scoped-store.ts';
import type { DefinitionScope } from '../../workflow/program.ts';
import type { Form } from '../form.ts';
import {
  type DefinitionSource,
  type FormStatus,
  formStatuses,
  formsTable,
  formVersionsTable,
  mistakesOf,
} from './definition.ts';

export interface FormSummary {
  name: string;
  scope: DefinitionScope;
  title: string | null;
  description: string | null;
  status: FormStatus;
  /** The version that new tasks take. */
  activeVersion: number | null;
  latestVersion: number;
  source: DefinitionSource;
  updatedBy: Actor;
  updatedAt: Date;
}

export interface FormVersionSummary {
  name: string;
  scope: DefinitionScope;
  version: number;
  status: FormStatus;
  source: DefinitionSource;
  publishedBy: Actor;
  publishedAt: Date;
}

/** One version, as it was published: no template is filled in, and no field is hidden. */
export interface StoredForm extends FormVersionSummary, Form {
  /** As its author wrote it, comments included. Missing if it was given as an object. */
  text?: string;
  /** Pass it to `publish`, so as not to overwrite someone else's change. */
  revision: string;
}

export interface FormFilter extends DefinitionFilter {
  status?: FormStatus | readonly FormStatus[];
}

interface FoundVersion extends Pick<StoredForm, 'text' | 'revision'> {
  summary: FormVersionSummary;
  form: Form;
  digest: string;
}

type FormRow = Omit<FormSummary, 'updatedAt'> & { updatedAt: number };
type VersionRow = Omit<FormVersionSummary, 'publishedAt'> & { publishedAt: number };

export const formFilterSchema = definitionFilterSchema.extend({
  status: oneOrMany(z.enum(formStatuses)).default([...formStatuses]),
});

export async function listForms(
  db: Queryable,
  own: ScopedStore,
  given: FormFilter,
): Promise<Page<FormSummary>> {
  const filter = check(formFilterSchema, given, 'invalid_argument', 'The filter');
  const { items, nextCursor } = await listVisible<FormRow>(db, own, filter, {
    key: sql`d.name`,
    select: (store) => sql`
      name, ${store.scope}::text as scope, title, description, status, active_version as "activeVersion",
      latest_version as "latestVersion", source, updated_by::json as "updatedBy", updated_at as "updatedAt"
      from ${store.rows(formsTable)} and status = any(${filter.status}::text[])`,
  });
  return { items: items.map((row) => ({ ...row, updatedAt: new Date(row.updatedAt) })), nextCursor };
}

/** The columns of a `VersionRow`, and the clauses that find a form `f` and its versions `v`. */
function versionsOf(store: ScopedStore, name: string): Sql {
  return sql`
    f.name, v.version, f.source, v.created_by::json as "publishedBy", v.created_at as "publishedAt",
    case when v.version = f.active_version then 'active' when v.was_active then 'archived' else 'draft' end as status,
    ${store.scope}::text as scope
    from ${formsTable[store.kind]} f join ${formVersionsTable[store.kind]} v on v.form_id = f.name
    where ${store.owns('f')} and ${store.owns('v')} and f.name = ${name}`;
}

/** Without a version, finds the active one, or else the newest. */
export async function findFormVersion(
  db: Queryable,
  store: ScopedStore,
  name: string,
  version?: number,
): Promise<FoundVersion | undefined> {
  const [found] = await db.query<VersionRow & { content: string; digest: string; text: string | null }>(sql`
    select v.content, v.digest, v.text, ${versionsOf(store, name)}
       and v.version = coalesce(${version}::int, f.active_version, f.latest_version)`);
  if (!found) return undefined;
  const { content, digest, text: stored, ...row } = found;
  const text: string | undefined = stored === null ? undefined : JSON.parse(db.vault.decrypt(stored));
  const revision = revisionOf([store.scope, row.version, digest, text, row.status]);
  return {
    summary: toSummary(row),
    form: decode<Form>(db.vault.decrypt<Encoded>(content)),
    digest,
    text,
    revision,
  };
}

/** The newest first. */
export async function listFormVersions(
  db: Queryable,
  store: ScopedStore,
  name: string,
  { limit, cursor }: { limit: number; cursor?: string | null },
): Promise<Page<FormVersionSummary>> {
  const before = readCursor(cursor, z.int32());
  const rows = await db.query<VersionRow>(sql`
    select ${versionsOf(store, name)} ${before === undefined ? nothing : sql`and v.version < ${before}`}
     order by v.version desc limit ${limit + 1}`);
  return toPage(rows.map(toSummary), limit, ({ version }) => version);
}

function toSummary(row: VersionRow): FormVersionSummary {
  return { ...row, publishedAt: new Date(row.publishedAt) };
}

/** A published form that new tasks still take, though it could not be published today. */
interface FormWithMistakes {
  /** Null for the system's. */
  tenant: string | null;
  name: string;
  version: number;
  mistakes: FieldIssue[];
}

type ActiveFormRow = Omit<FormWithMistakes, 'mistakes'> & { content: Encoded };
type RunQuery = <Rows>(query: (db: Queryable) => Promise<Rows>) => Promise<Rows>;

const pageSize = 50;

/**
 * Checks the active version of every form that was published at run time, in all tenants. Configured forms
 * are checked when an engine is created. `read` runs one page's query.
 */
export async function* formsWithMistakes(read: RunQuery): AsyncGenerator<FormWithMistakes> {
  for (const kind of ['system', 'tenant'] as const) {
    let page: ActiveFormRow[] = [];
    do {
      const last = page.at(-1);
      page = await read((db) => activeFormsAfter(db, kind, last));
      for (const { content, ...form } of page) {
        const mistakes = await mistakesOf(decode<Form>(content));
        if (mistakes.length > 0) yield { ...form, mistakes };
      }
    } while (page.length === pageSize);
  }
}

async function activeFormsAfter(
  db: Queryable,
  kind: keyof ScopedTable,
  last?: ActiveFormRow,
): Promise<ActiveFormRow[]> {
  const { tenant = '', name = '' } = last ?? {};
  const [owner, isNext] =
    kind === 'system'
      ? [sql`null::text`, sql`f.name > ${name}`]
      : [sql`f.tenant`, sql`v.tenant = f.tenant and (f.tenant, f.name) > (${tenant}, ${name})`];
  const rows = await db.query<ActiveFormRow>(sql`
    select ${owner} as tenant, f.name, v.version, v.content
      from ${formsTable[kind]} f join ${formVersionsTable[kind]} v on v.form_id = f.name and v.version = f.active_version
     where f.source = 'api' and ${isNext} order by 1, 2 limit ${pageSize}`);
  return rows.map((row) => ({ ...row, content: db.vault.decrypt<Encoded>(row.content) }));
}
