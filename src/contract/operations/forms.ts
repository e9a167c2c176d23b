import { z } from 'zod';
import { pageFields } from '../../core/paging.ts';
import { revisionSchema } from '../../core/revision.ts';
import { idSchema } from '../../core/validation.ts';
import { localeFields } from '../../forms/present/viewer.ts';
import { formStatuses } from '../../forms/registry/definition.ts';
import { formFilterSchema } from '../../forms/registry/queries.ts';
import { definitionFilterSchema } from '../../scopes/list.ts';
import { definitionChangeSchema } from '../../tasks/definitions/definition.ts';
import { emptyBody, scopeField, scopeQuery, version, yamlOrJson } from '../inputs.ts';
import { engineInput, operation } from '../operation.ts';
import {
  actor,
  definitionScope,
  duplicate,
  fieldIssue,
  instant,
  jsonObject,
  namedObject,
  pageOf,
  text,
  textIssues,
} from '../schemas.ts';
import { assignment, form, formReference, outcome, priority } from './tasks.ts';

// The tenant's own forms and task definitions. The system's can be changed only in process.

const source = z.enum(['configuration', 'api', 'inline']);
const status = z.enum(formStatuses);
const lastChange = { source, updatedBy: actor, updatedAt: instant };

const formSummary = namedObject('FormSummary', {
  name: text,
  scope: definitionScope,
  title: text.nullable(),
  description: text.nullable(),
  status,
  activeVersion: z.int().nullable(),
  latestVersion: z.int(),
  ...lastChange,
});

const formVersion = namedObject('FormVersionSummary', {
  name: text,
  scope: definitionScope,
  version: z.int(),
  status,
  source,
  publishedBy: actor,
  publishedAt: instant,
});

const formPreview = namedObject('FormPreview', {
  issues: textIssues,
  warnings: textIssues.optional(),
  contextIssues: textIssues,
  shown: z.object({ form, contextData: jsonObject }).nullable(),
  answer: z.object({ data: z.unknown(), outcome, issues: z.array(fieldIssue) }).nullable(),
});

const duration = z.union([text, z.number()]);
const defaultRules = z
  .object({
    quorum: z.int(),
    veto: z.boolean(),
    exclude: z.array(text),
    excludeRequester: z.boolean(),
    eligibleIf: text,
    watchers: z.array(text),
    showToRequester: z.boolean(),
    delegable: z.boolean(),
    remindAfter: z.array(duration),
    escalate: z.array(
      z.object({
        after: duration,
        to: z.object({ ...assignment.shape, assigneeManager: z.boolean().optional() }),
        priority: priority.optional(),
      }),
    ),
    expireAfter: duration,
  })
  .partial();

const taskDefinition = namedObject('TaskDefinition', {
  taskType: text,
  name: text,
  description: text.nullable(),
  form: text,
  formType: formReference.formType,
  defaultPriority: priority,
  defaultSlaDays: z.int().nullable(),
  defaultSla: z.union([text, z.number()]).nullable(),
  defaultAssignment: z.object({ ...assignment.shape, requesterManager: z.boolean().optional() }),
  defaultRules,
  decideByLink: z.boolean(),
  revision: text,
  scope: definitionScope,
  ...lastChange,
});

export const previewRequestSchema = z.strictObject({
  /** The form and the sample context are YAML or JSON text. */
  form: text,
  context: text.default(''),
  roles: z.array(idSchema).max(100).default([]),
  /** An answer to try. */
  formData: z.unknown().optional(),
  ...localeFields,
});

/** Also accepts `1`, `yes`, `off` and the like. */
const lenientFlag = z.preprocess((given) => z.stringbool().safeParse(given).data ?? given, z.boolean());

const editors = ['tasks:configure'] as const;
// A stored form includes the fields that only some roles may see, so `tasks:work` is not enough to read it.
const readers = ['tasks:configure', 'tasks:admin'] as const;

export const formOperations = {
  listForms: operation('GET /forms', 'List forms', {
    rights: readers,
    query: engineInput(formFilterSchema.extend(scopeField)),
    output: pageOf(formSummary),
  }),
  publishForm: operation('POST /forms', 'Publish a form', {
    description:
      'A repeat answers 200. With the revision `none`, the tenant must have no form of its name yet.',
    rights: editors,
    query: z.strictObject({ draft: lenientFlag.optional(), revision: revisionSchema.optional() }),
    body: yamlOrJson,
    status: 201,
    output: z.object({
      name: text,
      version: z.int(),
      scope: definitionScope,
      duplicate,
      warnings: textIssues.optional(),
    }),
  }),
  checkForm: operation('POST /forms/check', 'Check a form without publishing it', {
    rights: editors,
    body: yamlOrJson,
    output: z.object({ issues: textIssues, warnings: textIssues.optional() }),
  }),
  previewForm: operation('POST /forms/preview', 'Show a form as a task would, and try an answer', {
    rights: [...readers, 'documents:publish'],
    body: previewRequestSchema,
    output: formPreview,
  }),
  getForm: operation('GET /forms/{name}', 'Read a form', {
    rights: readers,
    query: engineInput(z.object({ ...scopeField, version })),
    output: namedObject('StoredForm', {
      ...formVersion.shape,
      ...form.shape,
      text: text.optional(),
      revision: text,
    }),
  }),
  listFormVersions: operation('GET /forms/{name}/versions', "List a form's versions", {
    rights: readers,
    query: engineInput(z.object({ ...pageFields, ...scopeField })),
    output: pageOf(formVersion),
  }),
  activateForm: operation('POST /forms/{name}/activate', 'Activate a version of a form', {
    rights: editors,
    body: z.strictObject({ version, revision: revisionSchema.optional() }),
  }),
  archiveForm: operation('POST /forms/{name}/archive', 'Archive a form', {
    rights: editors,
    body: emptyBody,
  }),
};

export const taskDefinitionOperations = {
  listTaskDefinitions: operation('GET /task-definitions', 'List task definitions', {
    rights: readers,
    query: engineInput(definitionFilterSchema.extend(scopeField)),
    output: pageOf(taskDefinition),
  }),
  putTaskDefinition: operation('POST /task-definitions', 'Create or replace a task definition', {
    rights: editors,
    body: engineInput(definitionChangeSchema),
    output: taskDefinition,
  }),
  getTaskDefinition: operation('GET /task-definitions/{taskType}', 'Read a task definition', {
    rights: readers,
    query: scopeQuery,
    output: taskDefinition,
  }),
  removeTaskDefinition: operation('DELETE /task-definitions/{taskType}', 'Remove a task definition', {
    rights: editors,
  }),
};
