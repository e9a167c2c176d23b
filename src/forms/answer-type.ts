import type { FromSchema, JSONSchema } from 'json-schema-to-ts';

export type AnswerOfForm<F extends { jsonSchema: object }> = string extends keyof F['jsonSchema']
  ? Record<string, unknown>
  : F['jsonSchema'] extends infer Schema extends JSONSchema
    ? FromSchema<Schema, { keepDefaultedPropertiesOptional: true }>
    : Record<string, unknown>;
