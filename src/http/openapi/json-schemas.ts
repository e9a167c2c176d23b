import { z } from 'zod';
import { componentNames } from './components.ts';

export type JsonSchema = z.core.JSONSchema.JSONSchema;

/** Turns zod schemas into JSON Schema, and gathers the named ones that they refer to. */
export class JsonSchemas {
  readonly components: Record<string, JsonSchema> = {};

  of(schema: z.ZodType): JsonSchema {
    // As input, an answer's objects stay open to the fields that a later release adds.
    const options = { io: 'input', unrepresentable: 'any', metadata: componentNames, override } as const;
    // Inside a list, a named schema becomes a reference as well.
    const text = JSON.stringify(z.toJSONSchema(z.array(schema), options));
    const { items, $defs } = JSON.parse(text.replaceAll('"#/$defs/', '"#/components/schemas/'));
    Object.assign(this.components, $defs);
    return items;
  }
}

function override({ zodSchema, jsonSchema }: { zodSchema: z.core.$ZodType; jsonSchema: JsonSchema }): void {
  const description = z.globalRegistry.get(zodSchema)?.description;
  if (description) jsonSchema.description = description;
  if (jsonSchema.format) delete jsonSchema.pattern;
  if (jsonSchema.minimum === Number.MIN_SAFE_INTEGER) delete jsonSchema.minimum;
  if (jsonSchema.maximum === Number.MAX_SAFE_INTEGER) delete jsonSchema.maximum;
  // A workflow's own value may be undefined, which JSON leaves out.
  if (zodSchema instanceof z.ZodObject && jsonSchema.required)
    jsonSchema.required = jsonSchema.required.filter(
      (name) => !(zodSchema.shape[name] instanceof z.ZodUnknown),
    );
}
