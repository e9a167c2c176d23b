import {
  type Experimental_DefaultFormStateBehavior,
  getDefaultFormState,
  type RJSFSchema,
  type ValidatorType,
} from '@rjsf/utils';
import { useCallback, useMemo, useState } from 'react';
import { createValidator, type FormValidator } from '../../../forms/answer/validate.ts';
import { withoutRowIds, withPresetRowIds } from '../../../forms/drafts/rows.ts';
import type { Form, JsonSchema } from '../../../forms/form.ts';
import { isObject, listOf } from '../../../forms/json.ts';
import type { FormState, WidgetStatus } from '../contexts.ts';
import { asJson, valueAt, withValue } from '../model/paths.ts';

// By default RJSF would choose the first of a set of options, or "no", on the person's behalf.
export const defaultsBehavior: Experimental_DefaultFormStateBehavior = {
  constAsDefaults: 'skipOneOf',
  requiredBooleanDefault: 'skip',
  arrayMinItems: { populate: 'requiredOnly' },
};

interface FormDataState {
  schema: RJSFSchema;
  validator: ValidatorType;
  /** What the form shows, with an id in each row. */
  filled: unknown;
  statuses: readonly WidgetStatus[];
  report: FormState['report'];
}

/** Adds the defaults to the data. They are computed here, so that they do not count as edits. */
export function useFormData(form: Form, data: unknown): FormDataState {
  const schema = useMemo(() => schemaForRendering(form.jsonSchema), [form]);
  const validator = useMemo(() => formValidator(form), [form]);
  const [statuses, setStatuses] = useState<readonly WidgetStatus[]>([]);
  const report = useCallback((added: WidgetStatus) => {
    setStatuses((all) => [...all, added]);
    return () => setStatuses((all) => all.filter((each) => each !== added));
  }, []);
  const filled = useMemo(() => {
    const isEdited = data !== form.defaultValues;
    const given = isEdited || (schema.type ?? 'object') === 'object' ? data : undefined;
    let filled: unknown = getDefaultFormState(
      validator,
      schema,
      given,
      schema,
      false,
      defaultsBehavior,
      undefined,
      isEdited,
    );
    for (const { path, implied } of statuses) {
      const isUnanswered =
        isObject(valueAt(filled, path.slice(0, -1))) && valueAt(filled, path) === undefined;
      if (implied !== undefined && isUnanswered) filled = withValue(filled, path, implied);
    }
    return withPresetRowIds(filled);
  }, [form, validator, schema, data, statuses]);
  return { schema, validator, filled, statuses, report };
}

/** Adjusts the schema where RJSF would render it badly. Answers are validated against the original. */
function schemaForRendering(schema: JsonSchema): RJSFSchema {
  const copy = structuredClone(schema) as RJSFSchema;
  adjust(copy);
  return copy;
}

/** Leaves conditions and alternatives alone, since their constants decide which fields are shown. */
function adjust(field: unknown): void {
  if (typeof field !== 'object' || field === null) return;
  const schema = field as RJSFSchema;
  // "This or null", as zod writes a nullable field, is one field and not a choice between two.
  for (const keyword of ['anyOf', 'oneOf'] as const) {
    const alternatives = listOf<RJSFSchema>(schema[keyword]);
    const [only, ...others] = alternatives.filter((each) => each.type !== 'null' || each.title);
    if (alternatives.length !== 2 || !isObject(only) || only.$ref || others.length > 0) continue;
    delete schema[keyword];
    Object.assign(schema, { ...only, ...schema });
  }
  // RJSF would tick a box such as "I agree" on the person's behalf.
  if (schema.type === 'boolean' && schema.const === true) delete schema.const;
  // RJSF cannot render a choice without a type. The options keep their values whatever the type is.
  const options = schema.oneOf ?? schema.anyOf;
  if (options?.every((option) => typeof option === 'object' && 'const' in option)) schema.type ??= 'string';
  const { properties, definitions, $defs, items, allOf, then, else: otherwise } = schema;
  const named = [properties, definitions, $defs].flatMap((parts) => Object.values(parts ?? {}));
  for (const part of [named, items, allOf, then, otherwise].flat()) adjust(part);
}

/** Tells RJSF which branch applies, using the server's validator, which needs no eval. It does not validate answers. */
function formValidator(form: Form): ValidatorType {
  const parts = new Map<string, FormValidator>();
  return {
    validateFormData: () => ({ errors: [], errorSchema: {} }),
    rawValidation: () => ({}),
    isValid(part, data) {
      if (data === undefined) return false;
      const key = JSON.stringify(part);
      const validatePart =
        parts.get(key) ?? createValidator(withinRoot(key, form.jsonSchema), { acceptsBlank: false });
      parts.set(key, validatePart);
      return validatePart(asJson(withoutRowIds(data))).length === 0;
    },
  };
}

/** A part of the root, such as a `oneOf` choice, as a schema of its own whose references still resolve. */
function withinRoot(partJson: string, root: JsonSchema): JsonSchema {
  const rootId = new URL(typeof root.$id === 'string' ? root.$id : 'form', 'https://batonflow.invalid/');
  const part: unknown = JSON.parse(partJson, (key, value: unknown) => {
    if (typeof value !== 'string') return value;
    // The root already contains each part, and an id or anchor must be unique.
    if (key === '$id' || key === '$anchor') return undefined;
    return key === '$ref' ? new URL(value.replace(/^__rjsf_rootSchema/, ''), rootId).href : value;
  });
  return { $schema: root.$schema, allOf: [part], definitions: { root: { ...root, $id: rootId.href } } };
}
