import { z } from 'zod';
import { idSchema } from '../core/validation.ts';
import { accessFields } from '../workflow/access.ts';
import { dataSchemaFormat } from './data-schema.ts';
import { requestFields } from './request-fields.ts';
import { nameField } from './steps/fields.ts';
import { stepsSchema } from './steps/step-types.ts';
import { maxSignals } from './steps/wait.ts';

export const maxSteps = 1000;

/** The shape of a document. It changes no value, so a document that passes is stored as it was written. */
export const documentFormat = z
  .strictObject({
    $schema: z.string().optional().describe('For editors. Batonflow ignores it.'),
    id: nameField,
    version: z.int32().min(1),
    title: idSchema.optional(),
    ...accessFields,
    input: dataSchemaFormat.optional(),
    ...requestFields,
    signals: z
      .record(idSchema, dataSchemaFormat.or(z.literal(true)))
      .refine((given) => Object.keys(given).length <= maxSignals, `must have at most ${maxSignals} signals`)
      .meta({ maxProperties: maxSignals, description: "Each signal's schema, or true for any payload." })
      .optional(),
    steps: stepsSchema,
  })
  .meta({ title: 'Batonflow workflow document' });

export type WorkflowDocument = z.output<typeof documentFormat>;
