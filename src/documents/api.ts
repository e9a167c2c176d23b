import { z } from 'zod';
import { BatonflowError, hasCode } from '../core/errors.ts';
import type { Actor } from '../core/identity.ts';
import type { Page, PageOptions } from '../core/paging.ts';
import { check, isName, nameSchema } from '../core/validation.ts';
import type { Database } from '../database/database.ts';
import { sql } from '../database/sql.ts';
import type { Queryable, Tx } from '../database/types.ts';
import { checkWrite, type WriteOptions, writeSchema } from '../database/write-options.ts';
import { knownTaskTypes, offerTaskTypes } from '../tasks/definitions/task-types.ts';
import type { DefinitionScope, WorkflowPlan } from '../workflow/plan.ts';
import type { CheckedDocument, Verdict } from './check.ts';
import type { DocumentIssue } from './faults.ts';
import {
  type DocumentFilter,
  type DocumentSummary,
  findVersion,
  listStartable,
  listVersions,
  type StartableDocument,
} from './list.ts';
import { listWorkflows, listWorkflowVersions, type WorkflowVersion } from './overview.ts';
import { shelfOf } from './shelf.ts';
import { compareWithStored, insertVersion, markRetired } from './write.ts';

export interface Publication {
  id: string;
  version: number;
  scope: DefinitionScope;
  /** True when this version was there already, with the same content. */
  duplicate: boolean;
}

/** The workflow documents of one scope. The system's can be read from any, and another tenant's are not found. */
export interface DocumentsApi {
  /** Takes YAML or JSON text, or an object. A version never changes once it is published. */
  publish(document: string | object, options?: WriteOptions): Promise<Publication>;
  /** What `publish` would object to, a version that is taken included. It stores nothing. */
  check(document: string | object): Promise<{ issues: DocumentIssue[] }>;
  list(filter?: DocumentFilter): Promise<Page<DocumentSummary>>;
  /** Without a version, the highest that is not retired, or else the highest. The scope's own unless set. */
  get(
    id: string,
    version?: number,
    options?: { scope?: 'system' | 'tenant' },
  ): Promise<DocumentSummary & { text: string }>;
  /** Stops new runs of one version, or of all. Open runs carry on. */
  retire(id: string, version?: number, options?: WriteOptions): Promise<void>;
  /** The version that a start would take, for the first 200 ids. A tenant's list includes the system's. */
  startable(): Promise<StartableDocument[]>;
  /** Every workflow by id, in code or as a document, retired ones too: of each, the version that comes first. */
  workflows(page?: PageOptions): Promise<Page<WorkflowVersion>>;
  /** A workflow's versions: the tenant's documents, then code, then the system's documents, each from the newest. */
  versions(id: string, page?: PageOptions): Promise<Page<WorkflowVersion>>;
}

export interface DocumentsParts {
  database: Database;
  checkPlan(plan: WorkflowPlan): Verdict;
}

const keySchema = z.object({ id: nameSchema, version: z.int32().min(1).optional() });
const getSchema = z.strictObject({ scope: z.enum(['system', 'tenant']).optional() });

export function createDocumentsApi(
  parts: DocumentsParts,
  tenant: string | undefined,
  actor: Actor,
): DocumentsApi {
  const { database } = parts;
  const shelf = shelfOf(tenant);
  const { scope } = shelf;

  async function read(given: string | object, tx?: Tx): Promise<CheckedDocument> {
    const { checkDocument } = await import('./check.ts');
    return checkDocument(given, {
      scope,
      checkPlan: (plan) => parts.checkPlan(plan),
      canEncrypt: database.vault.enabled,
      knownTaskTypes: (wanted) => knownTaskTypes(database.reader(tx), tenant, wanted),
      offerTaskTypes: () => offerTaskTypes(database.reader(tx), tenant),
      isTaken: async (id) => tenant === undefined && isInCode(database.reader(tx), id),
    });
  }

  return {
    async publish(given, options) {
      const { tx } = checkWrite(database, 'documents.publish', writeSchema, options);
      const checked = await read(given, tx);
      const inserted = await database.write(tx, (db) => insertVersion(db, shelf, checked, actor));
      return { id: checked.document.id, version: checked.document.version, scope, duplicate: !inserted };
    },
    async check(given) {
      try {
        const { document, locate } = await read(given);
        if ((await compareWithStored(database.reader(), shelf, document)) !== 'other') return { issues: [] };
        const message = 'is already published, with other content. Raise the version';
        return { issues: [{ path: 'version', message, ...locate(['version']) }] };
      } catch (error) {
        if (!hasCode(error, 'invalid_document')) throw error;
        return { issues: error.issues };
      }
    },
    list: (filter = {}) => listVersions(database.reader(), shelf, filter),
    async get(id, version, options = {}) {
      check(keySchema, { id, version }, 'invalid_argument', 'The document to get');
      const wanted = check(getSchema, options, 'invalid_argument', 'The document to get');
      const from = wanted.scope === 'system' ? shelfOf(undefined) : shelf;
      const found = await findVersion(database.reader(), from, id, version);
      if (!found) throw documentNotFound(from.scope, id, version);
      return found;
    },
    async retire(id, version, options) {
      check(keySchema, { id, version }, 'invalid_argument', 'The document to retire');
      const { tx } = checkWrite(database, 'documents.retire', writeSchema, options);
      const found = await database.write(tx, (db) => markRetired(db, shelf, id, version));
      if (!found) throw documentNotFound(scope, id, version);
    },
    startable: () => listStartable(database.reader(), tenant),
    workflows: (page = {}) => listWorkflows(database.reader(), tenant, page),
    async versions(id, page = {}) {
      check(nameSchema, id, 'invalid_argument', "The workflow's id");
      const found = await listWorkflowVersions(database.reader(), tenant, id, page);
      if (found.items.length > 0 || page.cursor) return found;
      throw new BatonflowError('workflow_not_found', `There is no workflow "${id}".`);
    },
  };
}

async function isInCode(db: Queryable, id: string): Promise<boolean> {
  if (!isName(id)) return false;
  return (
    (await db.query(sql`select from batonflow.workflow_versions where workflow_id = ${id} limit 1`)).length >
    0
  );
}

export function documentNotFound(scope: DefinitionScope, id: string, version?: number): BatonflowError {
  const which = version === undefined ? '' : ` v${version}`;
  return new BatonflowError(
    'workflow_not_found',
    `There is no document "${id}"${which} in the scope ${scope}.`,
  );
}
