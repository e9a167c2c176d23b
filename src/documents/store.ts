import { createHash } from 'node:crypto';
import { isDeepStrictEqual } from 'node:util';
import type { StandardSchemaV1 } from '@standard-schema/spec';
import { z } from 'zod';
import { BatonflowError } from '../core/errors.ts';
import type { Actor } from '../core/identity.ts';
import { limits } from '../core/limits.ts';
import { type Page, type PageOptions, pageFields, readCursor, toPage } from '../core/paging.ts';
import { requireRevision, revisionOf } from '../core/revision.ts';
import { check, nameSchema } from '../core/validation.ts';
import { readClock } from '../database/clock.ts';
import { join, nothing, type Queryable, type Sql, sql, toDate } from '../database/sql.ts';
import { databaseNow, type ScopedStore, type ScopedTable } from '../scopes/scoped-store.ts';
import { accessOf, type StartableBy } from '../workflow/access.ts';
import type { DefinitionScope } from '../workflow/program.ts';
import type { CheckedDocument } from './check/check-document.ts';
import { type DataSchema, toStandardSchema } from './data-schema.ts';
import type { WorkflowDocument } from './format.ts';

export const documentsTable: ScopedTable = {
  system: sql`batonflow.system_workflow_documents`,
  tenant: sql`batonflow.workflow_documents`,
};

/**
 * A document keeps the meaning that it was published with. One without a format goes on after a rejection that
 * nothing reads, lets a requester decide a task that names them, reads a bare number as milliseconds, and accepts
 * undeclared and blank fields in its input.
 */
export type StoredDocument = WorkflowDocument & { format?: number };

export const currentFormat = 2;

export interface DocumentSummary {
  id: string;
  version: number;
  title: string | null;
  scope: DefinitionScope;
  publishedBy: Actor;
  publishedAt: Date;
  retiredAt: Date | null;
}

export interface PublishedDocument extends DocumentSummary {
  text: string;
  /** Pass it to `publish`, so as not to overwrite someone else's change. */
  revision: string;
}

export interface DocumentFilter extends PageOptions {
  id?: string;
  /** Both kinds unless set. */
  retired?: boolean;
}

export interface StartableDocument {
  id: string;
  version: number;
  title?: string;
  input?: StandardSchemaV1;
  /** Its own, or that of the workflow that it replaces. */
  startableBy?: StartableBy;
  scope: DefinitionScope;
}

type Row = Omit<DocumentSummary, 'scope' | 'publishedAt' | 'retiredAt'> & {
  publishedAt: number;
  retiredAt: number | null;
};

export const summaryColumns: Sql = sql`workflow_id as id, version, title, published_by::json as "publishedBy",
  published_at as "publishedAt", retired_at as "retiredAt"`;

export const documentFilterSchema = z.strictObject({
  ...pageFields,
  id: nameSchema.optional(),
  retired: z.boolean().optional(),
});
const cursorSchema = z.tuple([nameSchema, z.int32()]);

function toSummary({ scope }: ScopedStore, { publishedAt, retiredAt, ...rest }: Row): DocumentSummary {
  return { ...rest, scope, publishedAt: new Date(publishedAt), retiredAt: toDate(retiredAt) };
}

/** The condition for one version of a document, or for all of them. */
function isVersion(id: string, version: number | undefined): Sql {
  return sql`workflow_id = ${id} ${version === undefined ? nothing : sql`and version = ${version}`}`;
}

/** By id, and then by version. */
export async function listDocuments(
  db: Queryable,
  store: ScopedStore,
  given: unknown,
): Promise<Page<DocumentSummary>> {
  const { id, retired, limit, cursor } = check(documentFilterSchema, given, 'invalid_argument', 'The filter');
  const after = readCursor(cursor, cursorSchema);
  const clauses = [
    store.rows(documentsTable),
    id !== undefined && sql`workflow_id = ${id}`,
    retired !== undefined && sql`(retired_at is not null) = ${retired}`,
    after && sql`(workflow_id, version) > (${after[0]}, ${after[1]})`,
  ];
  const rows = await db.query<Row>(sql`
    select ${summaryColumns} from ${join(clauses, ' and ')} order by workflow_id, version limit ${limit + 1}`);
  const summaries = rows.map((row) => toSummary(store, row));
  return toPage(summaries, limit, ({ id, version }) => [id, version]);
}

/** Without a version, finds the highest that is not retired, or else the highest. */
export async function findDocument(
  db: Queryable,
  store: ScopedStore,
  id: string,
  version: number | undefined,
): Promise<PublishedDocument | undefined> {
  const [found] = await db.query<Row & { text: string; digest: string }>(sql`
    select ${summaryColumns}, text, digest from ${store.rows(documentsTable)} and ${isVersion(id, version)}
     order by retired_at is null desc, version desc limit 1`);
  if (!found) return undefined;
  const { text, digest, ...row } = found;
  const revision = revisionOf([store.scope, row.version, digest, row.retiredAt]);
  return { ...toSummary(store, row), text, revision };
}

/** The JSON of a `StoredDocument`. */
export async function findDocumentJson(
  db: Queryable,
  store: ScopedStore,
  id: string,
  version: number,
): Promise<string | undefined> {
  const [row] = await db.query<{ document: string }>(sql`
    select document from ${store.rows(documentsTable)} and ${isVersion(id, version)}`);
  return row?.document;
}

/** The newest version that is not retired, of each id in each scope that `own` may read. By id. */
export async function listNewest(db: Queryable, own: ScopedStore): Promise<StartableDocument[]> {
  const documents: StartableDocument[] = [];
  for (const store of own.visible()) {
    const rows = await db.query<Pick<Row, 'id' | 'version' | 'title'> & { input: DataSchema | null }>(sql`
      select workflow_id as id, version, title, document::json -> 'input' as input
        from (select distinct on (workflow_id) workflow_id, version, title, document
                from ${store.rows(documentsTable)} and retired_at is null
               order by workflow_id, version desc
               limit ${limits.maxPageSize}) newest`);
    for (const { id, version, title, input } of rows) {
      const schema = input ? toStandardSchema(input) : undefined;
      documents.push({ id, version, title: title ?? undefined, input: schema, scope: store.scope });
    }
  }
  return documents.sort((one, other) => (one.id < other.id ? -1 : 1));
}

/**
 * Returns false if the version already existed, with the same content. `revision` is that of the version which the
 * author began from, or null if there must be none.
 */
export async function insertDocument(
  tx: Queryable,
  store: ScopedStore,
  { text, document, requires }: CheckedDocument,
  { actor, revision }: { actor: Actor; revision?: string | null },
): Promise<boolean> {
  const { id, version, title } = document;
  await lockDocument(tx, store, id);
  const { match, newest, problem } = await placeVersion(tx, store, document);
  if (match === 'same') {
    // A colleague may have published the same steps under this number, with other comments.
    if (revision !== undefined && (await findDocument(tx, store, id, version))?.text !== text) {
      const current = await findDocument(tx, store, id, undefined);
      requireRevision(revision, current?.revision ?? null, `Workflow "${id}"`);
    }
    return false;
  }
  requireRevision(revision, newest?.revision ?? null, `Workflow "${id}"`);
  if (problem) throw new BatonflowError('version_conflict', `Workflow "${id}" v${version} ${problem}.`);
  const json = JSON.stringify({ ...document, format: currentFormat });
  const inserted = await store.insert(tx, documentsTable, {
    workflow_id: id,
    version,
    title,
    text,
    document: json,
    digest: createHash('sha256').update(json).digest('hex'),
    requires: sql`${requires}::text[]`,
    access: JSON.stringify(accessOf(document)),
    published_by: JSON.stringify(actor),
    published_at: databaseNow,
  });
  if (inserted) return true;
  // A process of an earlier release takes no lock. The insert has waited for it to commit, so this statement sees it.
  if ((await compareWithStored(tx, store, document)) === 'same') return false;
  throw new BatonflowError('version_conflict', `Workflow "${id}" v${version} ${isTaken}.`);
}

/** Two versions with different numbers share no row whose lock could order their changes. */
async function lockDocument(tx: Queryable, { scope }: ScopedStore, id: string): Promise<void> {
  await tx.query(
    sql`select pg_advisory_xact_lock(hashtextextended(${`batonflow document ${id} ${scope}`}, 0))`,
  );
}

const isTaken = 'is already published, with other content. Raise the version';

/** Compares a document with the published versions. `problem` says why its number cannot be published. */
export async function placeVersion(
  db: Queryable,
  store: ScopedStore,
  document: WorkflowDocument,
): Promise<{ match: 'new' | 'same' | 'other'; newest?: PublishedDocument; problem?: string }> {
  const match = await compareWithStored(db, store, document);
  if (match === 'same') return { match };
  const newest = await findDocument(db, store, document.id, undefined);
  if (match === 'other') return { match, newest, problem: isTaken };
  if (!newest || newest.retiredAt || newest.version < document.version) return { match, newest };
  const problem = `is lower than version ${newest.version}, which is in use, so no request would follow it. Raise the version`;
  return { match, newest, problem };
}

/** Compares a document with what is published under its id and version. */
export async function compareWithStored(
  db: Queryable,
  store: ScopedStore,
  document: WorkflowDocument,
): Promise<'new' | 'same' | 'other'> {
  const json = await findDocumentJson(db, store, document.id, document.version);
  if (json === undefined) return 'new';
  const { format: _, ...written } = JSON.parse(json) as StoredDocument;
  return isDeepStrictEqual(written, JSON.parse(JSON.stringify(document))) ? 'same' : 'other';
}

/** Returns false if there is no such document. A version that is already retired keeps its time. */
export async function markRetired(
  tx: Queryable,
  store: ScopedStore,
  id: string,
  version: number | undefined,
): Promise<boolean> {
  await lockDocument(tx, store, id);
  // Read separately, since Citus refuses a stable function inside the coalesce of an update.
  const now = new Date(await readClock(tx)).toISOString();
  return store.update(tx, documentsTable, isVersion(id, version), {
    retired_at: sql`coalesce(retired_at, ${now}::timestamptz)`,
  });
}

export function documentNotFound(scope: DefinitionScope, id: string, version?: number): BatonflowError {
  const which = version === undefined ? '' : ` v${version}`;
  const message = `There is no document "${id}"${which} in the scope ${scope}.`;
  return new BatonflowError('workflow_not_found', message);
}
