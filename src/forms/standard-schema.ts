import type { StandardJSONSchemaV1 } from '@standard-schema/spec';
import type { JsonSchema } from './form.ts';
import { getOwn, isObject, type JsonObject, memoize } from './json.ts';

// A form is stored, and checked in browsers, as JSON Schema. So a library's schema is converted where it is given.

/** Marks a rule that the conversion would drop. The form's check refuses it, as it does any other error. */
export const lostRuleKey = 'x-batonflow-lost-rule';

/** The form as JSON, if it is a Standard Schema or has one as its `jsonSchema`. Anything else is returned as it is. */
export function plainForm<Given>(form: Given): Given | { jsonSchema: JsonSchema } {
  if (isStandard(form)) return { jsonSchema: convert(form) };
  const schema = getOwn(form, 'jsonSchema');
  return isStandard(schema) ? { ...form, jsonSchema: convert(schema) } : form;
}

export function plainSchema(schema: unknown): unknown {
  return isStandard(schema) ? convert(schema) : schema;
}

/** A request for a task, with its inline form as JSON, so that a run's history can hold it. */
export function withPlainForm(request: unknown): unknown {
  if (!isObject(request)) return request;
  const form = plainForm(request.form);
  return form === request.form ? request : { ...request, form };
}

function isStandard(value: unknown): value is StandardJSONSchemaV1 {
  const standard = (value as Partial<StandardJSONSchemaV1> | null | undefined)?.['~standard'];
  // What zod's `toJSONSchema` returns is JSON already, with a `~standard` that it does not list.
  const isJson =
    isObject(value) &&
    Object.getOwnPropertyDescriptor(value, '~standard')?.enumerable === false &&
    '$schema' in value;
  return isObject(standard) && standard.version === 1 && !isJson;
}

/** Describes the schema's input, since that is what a person sends and the workflow gets. */
const convert: (schema: StandardJSONSchemaV1) => JsonSchema = memoize((schema) => {
  const { vendor, jsonSchema } = schema['~standard'];
  if (typeof jsonSchema?.input !== 'function')
    return { [lostRuleKey]: 'is a Standard Schema that offers no JSON Schema. Convert it with its library' };
  // The standard has a library throw for what it cannot convert. Zod leaves such rules out instead.
  const libraryOptions = vendor === 'zod' ? { unrepresentable: 'any', override: markLostRule } : undefined;
  try {
    return { ...jsonSchema.input({ target: 'draft-07', libraryOptions }) };
  } catch (error) {
    return { [lostRuleKey]: `cannot be written as JSON Schema: ${(error as Error)?.message}` };
  }
});

interface ZodPart {
  _zod: { def: ZodDefinition };
}

interface ZodDefinition extends JsonObject {
  type?: string;
  check?: string;
  checks?: ZodPart[];
  pattern?: RegExp;
}

const keptTypes = new Set(
  `any array boolean default enum intersection lazy literal never nonoptional null nullable number object optional
  prefault readonly record string template_literal tuple union unknown`.split(/\s+/),
);
const keptChecks = new Set(
  `describe greater_than length_equals less_than max_length meta min_length multiple_of number_format
  string_format`.split(/\s+/),
);
const namesOfRules: Record<string, string> = {
  catch: 'a catch',
  custom: 'a refinement',
  date: 'a Date (z.iso.date() is its text)',
  overwrite: 'a change of the value, such as trim',
  pipe: 'a transform or pipe',
  transform: 'a transform',
};

function markLostRule({ zodSchema, jsonSchema }: { zodSchema: ZodPart; jsonSchema: JsonSchema }): void {
  const { def } = zodSchema._zod;
  const rule = [def, ...(def.checks ?? []).map(({ _zod }) => _zod.def)].map(lostRuleIn).find(Boolean);
  if (rule)
    jsonSchema[lostRuleKey] =
      `has ${rule}, which JSON Schema cannot hold. Remove it, and apply the rule in the task's onAnswer hook or in the workflow`;
}

function lostRuleIn({
  type,
  check,
  format,
  pattern,
  protocol,
  hostname,
  normalize,
}: ZodDefinition): string | undefined {
  const kind = [type && !keptTypes.has(type) && type, check && !keptChecks.has(check) && check].find(Boolean);
  if (kind) return namesOfRules[kind] ?? `a rule of the kind "${kind}"`;
  if (/[ims]/.test(pattern?.flags ?? '')) return 'a pattern with flags';
  if (protocol || hostname || normalize) return 'options for a URL';
  return format === 'jwt' ? 'a check of a JWT' : undefined;
}
