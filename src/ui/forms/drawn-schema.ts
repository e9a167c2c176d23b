import type { RJSFSchema } from '@rjsf/utils';
import type { JsonSchema } from '../../forms/form.ts';

/** The schema to draw a form from, mended where RJSF would draw it badly. Answers are checked against the original. */
export function drawnSchema(schema: JsonSchema): RJSFSchema {
  const drawn = structuredClone(schema) as RJSFSchema;
  mend(drawn);
  return drawn;
}

/** Leaves conditions and alternatives alone, since their constants decide which fields are shown. */
function mend(field: unknown): void {
  if (typeof field !== 'object' || field === null) return;
  const schema = field as RJSFSchema;
  // RJSF would tick a box such as "I agree" on the person's behalf.
  if (schema.type === 'boolean' && schema.const === true) delete schema.const;
  // It cannot draw a choice without a type. The options keep their values whatever the type says.
  const options = schema.oneOf ?? schema.anyOf;
  if (options?.every((option) => typeof option === 'object' && 'const' in option)) schema.type ??= 'string';
  const { properties = {}, items, allOf, then, else: otherwise } = schema;
  for (const part of [Object.values(properties), items, allOf, then, otherwise].flat()) mend(part);
}
