import { z } from 'zod';
import { createHeadcountCheck } from '../approvals/headcount.ts';
import { readHeads } from '../approvals/store.ts';
import { BatonflowError, hasCode } from '../core/errors.ts';
import { FairSemaphore } from '../core/fair-semaphore.ts';
import type { Actor } from '../core/identity.ts';
import { limits } from '../core/limits.ts';
import { paced } from '../core/pacer.ts';
import type { Page, PageOptions } from '../core/paging.ts';
import { revisionSchema } from '../core/revision.ts';
import { check, isName, nameSchema } from '../core/validation.ts';
import type { Database } from '../database/database.ts';
import type { Queryable, Transaction, Tx } from '../database/sql.ts';
import type { Wakeups } from '../database/wakeups.ts';
import { checkWrite, type WriteOptions, writeFields, writeSchema } from '../database/write-options.ts';
import { warningsOf } from '../forms/registry/definition.ts';
import type { People } from '../people/people.ts';
import type { Catalog, DefinitionCandidate, WorkflowSource } from '../runs/catalog.ts';
import { flagLine } from '../runs/concurrency/place.ts';
import { ScopedStore } from '../scopes/scoped-store.ts';
import type { TaskDefinitions } from '../tasks/definitions/definitions.ts';
import { describeTaskTypes, knownTaskTypes } from '../tasks/definitions/store.ts';
import { createNameCheck, untilOutage } from '../tasks/workflow/written-names.ts';
import type { DefinitionScope, WorkflowPlan } from '../workflow/program.ts';
import { type DocumentIssue, parsePath } from '../yaml/problems.ts';
import type { CheckedDocument, DocumentPlanCheck } from './check/check-document.ts';
import { loadSurroundings, type SurroundingsDependencies } from './check/surroundings.ts';
import {
  compareWithStored,
  type DocumentFilter,
  type DocumentSummary,
  documentNotFound,
  findDocument,
  insertDocument,
  listDocuments,
  listNewest,
  markRetired,
  type PublishedDocument,
  placeVersion,
  type StartableDocument,
} from './store.ts';
import { listWorkflows, listWorkflowVersions, type WorkflowVersion } from './workflow-list.ts';

export interface Publication {
  id: string;
  version: number;
  scope: DefinitionScope;
  /** True when this version already existed, with the same content. */
  duplicate: boolean;
  /** What is probably a mistake, if anything is. */
  warnings?: DocumentIssue[];
}

export interface DocumentCheck {
  issues: DocumentIssue[];
  /** What is probably a mistake, if anything is, such as a value that may be missing or an unknown widget. */
  warnings?: DocumentIssue[];
  /** The workflow in code, or the system's document, that this one would override for the tenant's new runs. */
  replaces?: { id: string; version: number; source: WorkflowSource };
}

/** The workflow documents of one scope. The system's can be read from any, and another tenant's are not found. */
export interface DocumentsApi {
  /**
   * Takes YAML or JSON text, or an object. A version never changes once it is published. With the `revision` that `get`
   * returned, or null if the scope must have no such document yet, someone else's change is `version_conflict`.
   */
  publish(
    document: string | object,
    options?: WriteOptions & { revision?: string | null },
  ): Promise<Publication>;
  /** Returns the issues that `publish` would raise, including a version that is taken or lower than the one in use. It stores nothing. */
  check(document: string | object): Promise<DocumentCheck>;
  list(filter?: DocumentFilter): Promise<Page<DocumentSummary>>;
  /** Without a version, returns the highest that is not retired, or else the highest. `scope` defaults to this one. */
  get(id: string, version?: number, options?: { scope?: 'system' | 'tenant' }): Promise<PublishedDocument>;
  /** Stops new runs of one version, or of all. Open runs carry on. */
  retire(id: string, version?: number, options?: WriteOptions): Promise<void>;
  /** The version that a start would take, for the first 200 ids. A tenant's list includes the system's. */
  startable(): Promise<StartableDocument[]>;
  /** Every workflow by id, in code or as a document, retired ones too: of each, the version that comes first. */
  workflows(page?: PageOptions): Promise<Page<WorkflowVersion>>;
  /** A workflow's versions: the tenant's documents, then code, then the system's documents, each from the newest. */
  versions(id: string, page?: PageOptions): Promise<Page<WorkflowVersion>>;
}

interface Dependencies extends SurroundingsDependencies {
  database: Database;
  wakeups: Wakeups;
  compositionCheck: SurroundingsDependencies['compositionCheck'] & {
    check(plan: WorkflowPlan): DocumentPlanCheck;
  };
  catalog: Catalog;
  taskDefinitions: TaskDefinitions;
  people: People;
}

/** A check holds a hundred times the memory of its text, so each tenant has one at a time. */
const checks = new FairSemaphore({ perOwner: 1 });

const keySchema = z.object({ id: nameSchema, version: z.int32().min(1).optional() });
const publishSchema = z.strictObject({ ...writeFields, revision: revisionSchema.nullish() });
const getSchema = z.strictObject({ scope: z.enum(['system', 'tenant']).optional() });

export function createDocumentsApi(
  deps: Dependencies,
  tenant: string | undefined,
  actor: Actor,
): DocumentsApi {
  const { database, wakeups, compositionCheck, catalog, taskDefinitions, people } = deps;
  const store = new ScopedStore(tenant);
  const { scope } = store;

  /** Adds to `warnings`, also when it throws. */
  async function read(given: string | object, warnings: DocumentIssue[], tx?: Tx): Promise<CheckedDocument> {
    // Loaded on first use, so that an engine without documents loads no parser.
    const { checkDocument } = await import('./check/check-document.ts');
    const db = database.reader(tx);
    let isDirectoryDown = false;
    const noteOutage = (message: string): void => {
      isDirectoryDown = true;
      warnings.push({ path: '', message });
    };
    const checkName =
      tenant === undefined ? undefined : untilOutage(createNameCheck(people, tenant), noteOutage);
    const countHeads = tenant === undefined ? undefined : createHeadcountCheck(people, tenant);
    const run = (): Promise<CheckedDocument> =>
      checkDocument(given, {
        scope,
        pace: (compute) => paced(database.fallbacks, tenant ?? '', compute),
        checkPlan: (plan) => compositionCheck.check(plan),
        canEncrypt: database.vault.enabled,
        lookups: taskDefinitions.lookups.namesFor(tenant !== undefined),
        knownTaskTypes: (wanted) => knownTaskTypes(db, store, wanted),
        describeTaskTypes: () => describeTaskTypes(db, store),
        whyClosed: (taskType) =>
          tenant === undefined ? undefined : taskDefinitions.hooks.whyClosedToTenants(taskType),
        formOfType: (taskType) => taskDefinitions.formOf(db, tenant, taskType),
        hasPolicy: async (name) => (await readHeads(db, store.visible(), name)).length > 0,
        whyUnknown: async (list, name) => (await checkName?.(list, name))?.message,
        checkName,
        checkHeadcount: async (approval, path) => (!isDirectoryDown && countHeads?.(approval, path)) || [],
        surroundingsOf: (steps) => loadSurroundings(deps, db, tenant, steps),
        warn: (found) => warnings.push(...found),
        replacedWorkflow: (id) => findReplaced(db, id),
        isPublished: async (document) => (await compareWithStored(db, store, document)) === 'same',
      });
    // A transaction must not wait for a check that may need its connection.
    return db === database ? checks.run(scope, run) : run();
  }

  async function findReplaced(db: Queryable, workflowId: string): Promise<DefinitionCandidate | undefined> {
    if (!isName(workflowId)) return undefined;
    const [candidates = {}] = await catalog.published.newest(db, [{ tenant: tenant ?? '', workflowId }]);
    return tenant === undefined ? candidates.code : catalog.hostsOwn(tenant, workflowId, candidates);
  }

  /** The version in use has changed, and with it perhaps the limit for the runs that are queued. */
  async function reviewLimit(tx: Transaction, workflowId: string): Promise<void> {
    if (tenant === undefined) tx.afterCommit(() => wakeups.announce('limits-changed'));
    else if (await flagLine(tx, { tenant, workflowId }))
      tx.afterCommit(() => wakeups.announce('lines-changed'));
  }

  /** For each of these ids, what a start in the tenant would take. */
  async function choicesAmong(ids: readonly string[]): Promise<Map<string, DefinitionCandidate | undefined>> {
    const wanted = ids.map((workflowId) => ({ tenant: tenant ?? '', workflowId }));
    const found = wanted.length > 0 ? await catalog.published.newest(database.reader(), wanted) : [];
    return new Map(ids.map((id, index) => [id, catalog.choose(tenant ?? '', id, found[index] ?? {})]));
  }

  return {
    async publish(given, options) {
      const { tx, revision } = checkWrite(database, 'documents.publish', publishSchema, options);
      const warnings: DocumentIssue[] = [];
      const checked = await read(given, warnings, tx);
      const { id, version } = checked.document;
      const inserted = await database.write(tx, async (db) => {
        const isNew = await insertDocument(db, store, checked, { actor, revision });
        if (isNew) await reviewLimit(db, id);
        return isNew;
      });
      return { id, version, scope, duplicate: !inserted, ...(warnings.length > 0 && { warnings }) };
    },
    async check(given) {
      const warnings: DocumentIssue[] = [];
      try {
        const { document, locate, replaces: other } = await read(given, warnings);
        const replaces = other && { id: other.workflowId, version: other.version, source: other.source };
        for (const each of await warningsOf(document))
          warnings.push({ ...each, ...locate(parsePath(each.path)) });
        const { problem: message } = await placeVersion(database.reader(), store, document);
        const issues = message ? [{ path: 'version', message, ...locate(['version']) }] : [];
        return { issues, replaces, ...(warnings.length > 0 && { warnings }) };
      } catch (error) {
        if (!hasCode(error, 'invalid_document')) throw error;
        return { issues: error.issues, ...(warnings.length > 0 && { warnings }) };
      }
    },
    list: (filter = {}) => listDocuments(database.reader(), store, filter),
    async get(id, version, options = {}) {
      check(keySchema, { id, version }, 'invalid_argument', 'The document to get');
      const wanted = check(getSchema, options, 'invalid_argument', 'The document to get');
      const from = wanted.scope === 'system' ? ScopedStore.system : store;
      const found = await findDocument(database.reader(), from, id, version);
      if (!found) throw documentNotFound(from.scope, id, version);
      return found;
    },
    async retire(id, version, options) {
      check(keySchema, { id, version }, 'invalid_argument', 'The document to retire');
      const { tx } = checkWrite(database, 'documents.retire', writeSchema, options);
      const found = await database.write(tx, async (db) => {
        const exists = await markRetired(db, store, id, version);
        if (exists) await reviewLimit(db, id);
        return exists;
      });
      if (!found) throw documentNotFound(scope, id, version);
    },
    async startable() {
      const documents = await listNewest(database.reader(), store);
      const choices = await choicesAmong(documents.map(({ id }) => id));
      return documents
        .filter(({ id, scope }) => choices.get(id)?.source === (scope === 'system' ? 'system' : 'tenant'))
        .map((document) => ({ ...document, startableBy: choices.get(document.id)?.access.startableBy }))
        .slice(0, limits.maxPageSize);
    },
    async workflows(page = {}) {
      const listed = await listWorkflows(database.reader(), store, page);
      const own = listed.items.filter(({ source, retiredAt }) => source === 'tenant' && !retiredAt);
      const choices = await choicesAmong(own.map(({ id }) => id));
      const skipped = [...choices].flatMap(([id, chosen]) => (chosen?.source === 'tenant' ? [] : id));
      return skipped.length > 0 ? listWorkflows(database.reader(), store, page, skipped) : listed;
    },
    async versions(id, page = {}) {
      check(nameSchema, id, 'invalid_argument', "The workflow's id");
      const found = await listWorkflowVersions(database.reader(), store, id, page);
      if (found.items.length > 0 || page.cursor) return found;
      throw new BatonflowError('workflow_not_found', `There is no workflow "${id}".`);
    },
  };
}
