import { z } from 'zod';
import { lookupQueryFields } from '../../lookups/lookup.ts';
import { operationUses } from '../../services/open-operations.ts';
import { engineInput, operation } from '../operation.ts';
import { jsonObject, namedObject, text, texts } from '../schemas.ts';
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
      sample: jsonObject.optional(),
    }),
  ),
  lookups: z.array(z.object({ name: text })),
  roles: texts,
  attributes: texts,
  has: z.object({ directory: z.boolean(), encryption: z.boolean(), files: z.boolean(), mail: z.boolean() }),
  isComplete: z.boolean(),
});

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
};
