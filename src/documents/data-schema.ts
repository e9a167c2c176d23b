import type { StandardJSONSchemaV1, StandardSchemaV1 } from '@standard-schema/spec';
import { z } from 'zod';
import type { Pace } from '../core/async.ts';
import { idSchema } from '../core/validation.ts';
import { toJson } from '../database/codec.ts';
import { createValidator, validateAnswer } from '../forms/answer/validate.ts';
import { memoize } from '../forms/json.ts';

// The part of JSON Schema that is safe to accept from a tenant. Patterns, references, uniqueItems and the
// combining keywords are left out, because checking them can take far longer than reading the data.

const type = z.enum(['array', 'boolean', 'integer', 'null', 'number', 'object', 'string']);
const scalar = z.union(
  [z.string(), z.number(), z.boolean(), z.null()],
  'must be a single value: text, a number, true or false',
);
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
    format: z.enum(['attachment', 'date', 'date-time', 'email', 'time', 'uuid']),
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

const maxWork = 40_000_000;
/** A few milliseconds' worth. */
const maxUnpacedWork = 100_000;
const workPerIssue = 100;

/**
 * Validation returns the value as JSON, since that is what the schema describes. With `isForm`, it is checked as
 * the browser checks a request: undeclared fields are dropped, and blank text does not meet `required`.
 */
export function toStandardSchema(
  schema: DataSchema,
  { isForm = false, pace }: { isForm?: boolean; pace?: Pace } = {},
): StandardSchemaV1 & StandardJSONSchemaV1 {
  const copy = (): DataSchema => structuredClone(schema);
  const check = (value: unknown): StandardSchemaV1.Result<unknown> => {
    const { data, issues } = isForm
      ? validateAnswer({ jsonSchema: schema, uiSchema: {}, defaultValues: {} }, value)
      : { data: value, issues: createValidator(schema)(value) };
    return issues.length > 0 ? { issues } : { value: data };
  };
  return {
    '~standard': {
      version: 1,
      vendor: 'batonflow',
      jsonSchema: { input: copy, output: copy },
      validate(given) {
        const value = toJson(given, 'The value');
        const work = workOf(schema, value, 0);
        if (work > maxWork)
          return { issues: [{ message: 'has too many values to check against this schema' }] };
        return pace && work > maxUnpacedWork ? pace(() => check(value)) : check(value);
      },
    },
  };
}

/** A bound on the validator's work: a wide schema over a long list costs the product of the two. */
function workOf(schema: DataSchema | boolean | undefined, value: unknown, pathLength: number): number {
  if (schema === undefined || schema === true) return 0;
  if (schema === false) return workPerIssue + pathLength;
  let work = weightOf(schema) + (1 + (schema.required?.length ?? 0)) * (workPerIssue + pathLength);
  if (typeof value !== 'object' || value === null) return work;
  const { items, properties = {}, additionalProperties } = schema;
  for (const [key, field] of Object.entries(value)) {
    const named = Object.hasOwn(properties, key) ? properties[key] : additionalProperties;
    work += workOf(Array.isArray(value) ? items : named, field, pathLength + key.length + 1);
    if (work > maxWork) break;
  }
  return work;
}

const weightOf = memoize(
  (schema: DataSchema): number =>
    JSON.stringify([schema.enum, schema.const, schema.required, Object.keys(schema.properties ?? {})]).length,
);
