import type { StandardJSONSchemaV1, StandardSchemaV1 } from '@standard-schema/spec';

/** What a schema takes or returns. Null when there is no schema, or JSON Schema cannot express it. */
export function jsonSchemaOf(
  schema: StandardSchemaV1 | undefined,
  side: 'input' | 'output',
): Record<string, unknown> | null {
  const converter = (schema as StandardJSONSchemaV1 | undefined)?.['~standard'].jsonSchema;
  try {
    return converter?.[side]({ target: 'draft-07' }) ?? null;
  } catch {
    return null;
  }
}

/** Marks a part of a schema whose library converts a value first, and so takes more than the schema says. */
export const convertsKey = 'x-converts';

/** Marks the schema of a payload that may be left out as a whole, which JSON Schema cannot say. */
export const optionalKey = 'x-optional';
