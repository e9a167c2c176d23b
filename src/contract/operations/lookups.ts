import { z } from 'zod';
import { lookupQueryFields } from '../../lookups/lookup.ts';
import { lookupFieldSchema } from '../../tasks/lookups.ts';
import { rightsFor } from '../../tasks/rules/access.ts';
import { engineFields, operation } from '../operation.ts';
import { namedObject, text } from '../schemas.ts';

export const lookupPage = namedObject('LookupPage', {
  items: z.array(z.object({ value: z.union([text, z.number()]), label: text, description: text.optional() })),
  nextCursor: text.nullable(),
});

export const lookupOperations = {
  lookUpChoices: operation('POST /tasks/{taskId}/lookup', "Search the choices for a field of a task's form", {
    description: 'It changes nothing. It is a POST so that what people type stays out of URLs.',
    rights: rightsFor('complete'),
    body: engineFields({ field: lookupFieldSchema, ...lookupQueryFields }),
    output: lookupPage,
  }),
};
