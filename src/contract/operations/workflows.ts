import { z } from 'zod';
import { revisionSchema } from '../../core/revision.ts';
import { documentFilterSchema } from '../../documents/store.ts';
import { longPageQuery, pageQuery, scopeQuery, version, yamlOrJson } from '../inputs.ts';
import { engineInput, operation } from '../operation.ts';
import {
  actor,
  definitionScope,
  duplicate,
  instant,
  jsonObject,
  namedObject,
  pageOf,
  text,
  textIssues,
} from '../schemas.ts';
import { workflowSource } from './runs.ts';

const identity = { id: text, version: z.int() };

const workflowSummary = namedObject('WorkflowSummary', {
  ...identity,
  title: text,
  inputSchema: jsonObject.nullable(),
});

const knownWorkflow = namedObject('KnownWorkflow', {
  ...identity,
  source: workflowSource,
  title: text.nullable(),
  publishedBy: actor.nullable(),
  publishedAt: instant.nullable(),
  retiredAt: instant.nullable(),
  isLocal: z.boolean(),
  inputSchema: (jsonObject as z.ZodType<object>).nullable(),
});

const documentSummary = namedObject('DocumentSummary', {
  ...identity,
  title: text.nullable(),
  scope: definitionScope,
  publishedBy: actor,
  publishedAt: instant,
  retiredAt: instant.nullable(),
});

const publishers = ['documents:publish'] as const;
const listKnown = {
  rights: [...publishers, 'runs:operate'] as const,
  query: pageQuery,
  output: pageOf(knownWorkflow),
};
const readDocument = {
  rights: publishers,
  query: scopeQuery,
  output: namedObject('Document', { ...documentSummary.shape, text, revision: text }),
};

export const workflowOperations = {
  listStartable: operation('GET /workflows', 'List the workflows that can be started', {
    rights: ['runs:start', 'runs:operate'],
    query: longPageQuery,
    output: pageOf(workflowSummary),
  }),
  listWorkflows: operation('GET /workflows/all', 'List every workflow, in code or as a document', listKnown),
  listWorkflowVersions: operation('GET /workflows/{id}/versions', "List a workflow's versions", listKnown),
  listDocuments: operation('GET /documents', 'List workflow documents', {
    rights: publishers,
    query: engineInput(documentFilterSchema),
    output: pageOf(documentSummary),
  }),
  publishDocument: operation('POST /documents', 'Publish a document', {
    description:
      'A repeat answers 200. With the revision `none`, the tenant must have no document of its id yet.',
    rights: publishers,
    query: z.strictObject({ revision: revisionSchema.optional() }),
    body: yamlOrJson,
    status: 201,
    output: z.object({ ...identity, scope: definitionScope, duplicate, warnings: textIssues.optional() }),
  }),
  checkDocument: operation('POST /documents/check', 'Check a document without publishing it', {
    rights: publishers,
    body: yamlOrJson,
    output: z.object({
      issues: textIssues,
      warnings: textIssues.optional(),
      replaces: z.object({ ...identity, source: workflowSource }).optional(),
    }),
  }),
  getDocument: operation('GET /documents/{id}', 'Read a document', readDocument),
  getDocumentVersion: operation(
    'GET /documents/{id}/{version}',
    'Read one version of a document',
    readDocument,
  ),
  retireDocument: operation('POST /documents/{id}/retire', 'Retire one version of a document, or all', {
    rights: publishers,
    body: z.strictObject({ version }),
  }),
};
