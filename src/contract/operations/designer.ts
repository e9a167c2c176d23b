import { z } from 'zod';
import {
  definitionKinds,
  draftChangeSchema,
  draftRevisionSchema,
} from '../../documents/definition-drafts.ts';
import { lookupQueryFields } from '../../lookups/lookup.ts';
import { operationUses } from '../../services/open-operations.ts';
import { engineFields, engineInput, operation } from '../operation.ts';
import { instant, jsonObject, namedObject, text, texts } from '../schemas.ts';
import { lookupPage } from './lookups.ts';
import { form } from './tasks.ts';

const captions = { title: text.nullable(), description: text.nullable() };

const catalog = namedObject('DesignCatalog', {
  operations: z.array(
    z.object({
      id: text,
      ...captions,
      payload: z.union([jsonObject, z.literal(false)]).nullable(),
      result: jsonObject.nullable(),
      usableAs: z.array(z.enum(operationUses)),
      undoes: text.nullable(),
    }),
  ),
  taskTypes: z.array(
    z.object({
      taskType: text,
      name: text,
      description: text.nullable(),
      form,
      isDeciding: z.boolean(),
      hasAssignee: z.boolean(),
    }),
  ),
  policies: z.array(
    z.object({
      name: text,
      ...captions,
      fields: texts,
      stages: z.array(jsonObject),
      usedBy: z.array(z.object({ id: text, version: z.int(), scope: z.enum(['system', 'tenant']) })),
      sample: jsonObject.optional(),
    }),
  ),
  lookups: z.array(z.object({ name: text })),
  roles: texts,
  attributes: texts,
  timeZone: z.string(),
  has: z.object({
    directory: z.boolean(),
    managers: z.boolean(),
    encryption: z.boolean(),
    files: z.boolean(),
    mail: z.boolean(),
  }),
  isComplete: z.boolean(),
});

const draftSummary = namedObject('DefinitionDraftSummary', {
  kind: z.enum(definitionKinds),
  name: text,
  title: text.nullable(),
  basedOn: z
    .object({ name: text, scope: z.enum(['system', 'tenant']), version: z.int(), revision: text.nullable() })
    .nullable(),
  revision: z.int(),
  savedAt: instant,
});

const draftRights =
  'The kind `form` needs `tasks:configure`, and `workflow` and `policy` need `documents:publish`.';
const designers = ['documents:publish', 'tasks:configure'] as const;

export const designerOperations = {
  getCatalog: operation('GET /catalog', "List what the tenant's definitions can use", {
    description: 'Without `documents:publish`, `operations` and `policies` are empty.',
    rights: designers,
    output: catalog,
  }),
  searchLookup: operation('POST /catalog/lookups/{name}', 'Search a look-up, for the preview of a form', {
    description: 'It changes nothing. It is a POST so that what people type stays out of URLs.',
    rights: designers,
    body: engineInput(z.strictObject(lookupQueryFields)),
    output: lookupPage,
  }),
  listDefinitionDrafts: operation('GET /definition-drafts', "List the caller's drafts of definitions", {
    rights: designers,
    output: z.object({ items: z.array(draftSummary) }),
  }),
  getDefinitionDraft: operation('GET /definition-drafts/{kind}/{name}', 'Read a draft of a definition', {
    description: draftRights,
    rights: designers,
    output: namedObject('DefinitionDraft', { ...draftSummary.shape, text }).nullable(),
  }),
  saveDefinitionDraft: operation('POST /definition-drafts/{kind}/{name}', 'Save a draft of a definition', {
    description: draftRights,
    rights: designers,
    body: engineInput(draftChangeSchema),
    output: draftSummary,
  }),
  discardDefinitionDraft: operation(
    'POST /definition-drafts/{kind}/{name}/discard',
    'Discard a draft of a definition',
    {
      description: draftRights,
      rights: designers,
      body: engineFields({ revision: draftRevisionSchema }),
    },
  ),
};
