import type { HolidayImport, HolidayImportOptions } from '../../calendars/api.ts';
import type { BusinessCalendar, CalendarChange, TenantCalendar } from '../../calendars/calendar.ts';
import type { HolidayChoices, HolidayFile } from '../../calendars/holidays/holiday-file.ts';
import type { DocumentCheck, Publication } from '../../documents/api.ts';
import type * as drafts from '../../documents/definition-drafts.ts';
import type { DesignCatalog, DesignCatalogApi } from '../../documents/design-catalog.ts';
import type * as documents from '../../documents/store.ts';
import type * as overview from '../../documents/workflow-list.ts';
import type { FormPublication } from '../../forms/registry/api.ts';
import type * as forms from '../../forms/registry/queries.ts';
import type { FormIssue } from '../../forms/registry/read-form.ts';
import type { FormPreview, PreviewRequest } from '../../http/handlers/form-preview.ts';
import type { DefinitionFilter } from '../../scopes/list.ts';
import type { ScopeOption } from '../../scopes/scoped-store.ts';
import type { TaskDefinition, TaskDefinitionChange } from '../../tasks/definitions/definition.ts';
import type * as rows from '../../tasks/definitions/store.ts';
import type { DocumentIssue } from '../../yaml/problems.ts';
import { createCall, postText } from '../call.ts';
import type { Transport } from '../transport.ts';
import type { Page, PageOptions, Sent } from '../types.ts';
import { type InsightClient, insightClient } from './tasks.ts';
import { type TrialsClient, trialsClient } from './trials.ts';

export type { FormStatus } from '../../forms/registry/definition.ts';
export type { BusinessCalendar, DocumentIssue, FormIssue, FormPreview, PreviewRequest, TaskDefinition };

export type DocumentSummary = Sent<documents.DocumentSummary>;
export type KnownWorkflow = Sent<overview.KnownWorkflow>;
export type FormSummary = Sent<forms.FormSummary>;
export type FormVersionSummary = Sent<forms.FormVersionSummary>;
export type StoredForm = Sent<forms.StoredForm>;
export type Calendar = TenantCalendar;
export type StoredTaskDefinition = Sent<rows.StoredTaskDefinition>;

/** As `session.documents`. A document is YAML or JSON text. */
export interface DocumentsClient extends TrialsClient, DesignCatalogApi {
  publish(text: string, options?: { revision?: string | null }): Promise<Publication>;
  check(text: string): Promise<DocumentCheck>;
  list(filter?: documents.DocumentFilter): Promise<Page<DocumentSummary>>;
  get(
    id: string,
    version?: number,
    options?: { scope?: 'system' | 'tenant' },
  ): Promise<Sent<documents.PublishedDocument>>;
  retire(id: string, version?: number): Promise<void>;
  workflows(page?: PageOptions): Promise<Page<KnownWorkflow>>;
  versions(id: string, page?: PageOptions): Promise<Page<KnownWorkflow>>;
}

export function documentsClient(transport: Transport): DocumentsClient {
  const call = createCall(transport);
  return {
    ...trialsClient(transport),
    publish: (text, options) => postText(transport, 'POST /documents', text, withRevision(options)),
    check: (text) => postText(transport, 'POST /documents/check', text),
    list: (filter) => call('GET /documents', filter),
    get: (id, version, options) =>
      version === undefined
        ? call('GET /documents/{id}', id, options)
        : call('GET /documents/{id}/{version}', id, version, options),
    retire: (id, version) => call('POST /documents/{id}/retire', id, { version }),
    workflows: (page) => call('GET /workflows/all', page),
    versions: (id, page) => call('GET /workflows/{id}/versions', id, page),
    catalog: () => call('GET /catalog') as Promise<unknown> as Promise<DesignCatalog>,
    lookup: (name, query) => call('POST /catalog/lookups/{name}', name, query),
  };
}

/** As `session.forms`. A form is YAML or JSON text. */
export interface FormsClient {
  publish(text: string, options?: { draft?: boolean; revision?: string | null }): Promise<FormPublication>;
  check(text: string): Promise<{ issues: FormIssue[]; warnings?: FormIssue[] }>;
  /** Shows a form as a task would, and validates an answer to it. It stores nothing. */
  preview(request: PreviewRequest): Promise<FormPreview>;
  get(name: string, options?: ScopeOption & { version?: number }): Promise<StoredForm>;
  list(filter?: forms.FormFilter): Promise<Page<FormSummary>>;
  versions(name: string, options?: ScopeOption & PageOptions): Promise<Page<FormVersionSummary>>;
  activate(name: string, version?: number, options?: { revision?: string }): Promise<void>;
  archive(name: string): Promise<void>;
}

export function formsClient(transport: Transport): FormsClient {
  const call = createCall(transport);
  return {
    publish: (text, options) => postText(transport, 'POST /forms', text, withRevision(options)),
    check: (text) => postText(transport, 'POST /forms/check', text),
    preview: (request) => call('POST /forms/preview', request),
    get: (name, options) => call('GET /forms/{name}', name, options),
    list: (filter) => call('GET /forms', filter),
    versions: (name, options) => call('GET /forms/{name}/versions', name, options),
    activate: (name, version, options) => call('POST /forms/{name}/activate', name, { version, ...options }),
    archive: (name) => call('POST /forms/{name}/archive', name),
  };
}

/** A query cannot hold null. */
export function withRevision<Options extends { revision?: string | null }>(
  options: Options | undefined,
): Partial<Omit<Options, 'revision'>> & { revision?: string } {
  const { revision, ...rest } = options ?? ({} as Options);
  return { ...rest, revision: revision === null ? 'none' : revision };
}

export type DefinitionDraft = Sent<drafts.DefinitionDraft>;
export type DefinitionDraftSummary = Sent<drafts.DefinitionDraftSummary>;

/** As `session.definitionDrafts`. */
export interface DefinitionDraftsClient {
  list(): Promise<DefinitionDraftSummary[]>;
  get(kind: drafts.DefinitionKind, name: string): Promise<DefinitionDraft | null>;
  /** In a browser, a short draft is still saved if the page closes meanwhile. */
  save(
    kind: drafts.DefinitionKind,
    name: string,
    draft: drafts.DefinitionDraftChange,
  ): Promise<DefinitionDraftSummary>;
  discard(kind: drafts.DefinitionKind, name: string, options?: { revision?: number }): Promise<void>;
}

function definitionDraftsClient(transport: Transport): DefinitionDraftsClient {
  const call = createCall(transport, { outlivesPage: true });
  return {
    list: async () => (await call('GET /definition-drafts')).items,
    get: (kind, name) => call('GET /definition-drafts/{kind}/{name}', kind, name),
    save: (kind, name, draft) => call('POST /definition-drafts/{kind}/{name}', kind, name, draft),
    discard: (kind, name, options) =>
      call('POST /definition-drafts/{kind}/{name}/discard', kind, name, options),
  };
}

export interface DefinitionClients {
  documents: DocumentsClient;
  forms: FormsClient;
  definitionDrafts: DefinitionDraftsClient;
  /** As `session.taskDefinitions`. */
  taskDefinitions: {
    put(definition: TaskDefinitionChange): Promise<StoredTaskDefinition>;
    get(taskType: string, options?: ScopeOption): Promise<StoredTaskDefinition>;
    list(filter?: DefinitionFilter): Promise<Page<StoredTaskDefinition>>;
    remove(taskType: string): Promise<void>;
  };
  /** As `session.calendar`. */
  calendar: {
    get(): Promise<Calendar>;
    set(change: CalendarChange): Promise<Calendar>;
    readHolidays(text: string, choices?: HolidayChoices): Promise<HolidayFile>;
    importHolidays(text: string, options?: HolidayImportOptions): Promise<HolidayImport>;
    reset(): Promise<void>;
    resolve(deadline: string, options?: { from?: Date | string }): Promise<string>;
  };
  insight: InsightClient;
}

export function definitionClients(transport: Transport): DefinitionClients {
  const call = createCall(transport);
  return {
    documents: documentsClient(transport),
    forms: formsClient(transport),
    definitionDrafts: definitionDraftsClient(transport),
    taskDefinitions: {
      put: (definition) => call('POST /task-definitions', definition),
      get: (taskType, options) => call('GET /task-definitions/{taskType}', taskType, options),
      list: (filter) => call('GET /task-definitions', filter),
      remove: (taskType) => call('DELETE /task-definitions/{taskType}', taskType),
    },
    calendar: {
      get: () => call('GET /calendar'),
      set: (change) => call('POST /calendar', change),
      readHolidays: (text, choices) => call('POST /calendar/holidays/read', { ...choices, text }),
      importHolidays: (text, options) => call('POST /calendar/holidays/import', { ...options, text }),
      reset: () => call('POST /calendar/reset'),
      resolve: async (deadline, options) =>
        (await call('GET /calendar/resolve', { deadline, ...options })).at,
    },
    insight: insightClient(transport),
  };
}
