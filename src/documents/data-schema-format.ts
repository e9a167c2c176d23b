import { z } from 'zod';
import { idSchema } from '../core/validation.ts';

// The part of JSON Schema that is safe from a tenant's hands. Patterns, references, uniqueItems and the
// combining keywords are left out, because checking them can take far longer than reading the data.

const type = z.enum(['array', 'boolean', 'integer', 'null', 'number', 'object', 'string']);
const scalar = z.union([z.string(), z.number(), z.boolean(), z.null()], 'must not be a list or an object');
const count = z.int().min(0);

const ownKeywords = z
  .strictObject({
    type: z.union([type, z.array(type).min(1).max(7)], `must be one or more of ${type.options.join(', ')}`),
    title: z.string(),
    description: z.string(),
    enum: z.array(scalar).min(1),
    const: scalar,
    minimum: z.number(),
    maximum: z.number(),
    exclusiveMinimum: z.number(),
    exclusiveMaximum: z.number(),
    multipleOf: z.number().positive(),
    minLength: count,
    maxLength: count,
    format: z.enum(['date', 'date-time', 'email', 'time', 'uuid']),
    minItems: count,
    maxItems: count,
    required: z.array(idSchema),
  })
  .partial();

export type DataSchema = z.output<typeof ownKeywords> & {
  items?: DataSchema;
  properties?: Record<string, DataSchema>;
  additionalProperties?: DataSchema | boolean;
};

const nested: z.ZodType<DataSchema> = z.lazy(() => dataSchemaFormat);

export const dataSchemaFormat: z.ZodType<DataSchema> = ownKeywords
  .extend({
    items: nested.optional(),
    properties: z.record(idSchema, nested).optional(),
    additionalProperties: nested.or(z.boolean()).optional(),
  })
  .meta({ id: 'dataSchema', description: 'A JSON Schema, with only the keywords listed here.' });
