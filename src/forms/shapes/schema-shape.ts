import { decisionIn, nameOfChoice } from '../decision.ts';
import { choicesOf, Field, typesOf, uiOption } from '../field.ts';
import type { Form, JsonSchema } from '../form.ts';
import { attempt, getOwn, isObject, listOf, memoize } from '../json.ts';
import { mayBeLocked } from '../locks.ts';
import { StepBudget } from '../schema/step-budget.ts';
import {
  dependenciesOf,
  isFixed,
  noBranches,
  partsOf,
  referenceIndexOf,
  schemasFor,
} from '../schema/traversal.ts';
import { anything, type Shape, type ValueType } from './shape.ts';

/** For one schema. Beyond it, a value may be anything. */
const maxSteps = 100_000;
const maxLabelledChoices = 500;
const maxNestedAlternatives = 4;

const valueTypes: Record<string, ValueType> = {
  string: 'string',
  number: 'number',
  integer: 'number',
  boolean: 'boolean',
  array: 'array',
  object: 'object',
};

/** A form of any shape, with the parts that it leaves out. */
export const wholeForm: (written: object) => Form | undefined = memoize((written: object) => {
  const [jsonSchema, uiSchema, defaultValues] = ['jsonSchema', 'uiSchema', 'defaultValues'].map((name) => {
    const part = getOwn(written, name);
    return isObject(part) ? part : undefined;
  });
  return jsonSchema && { jsonSchema, uiSchema: uiSchema ?? {}, defaultValues: defaultValues ?? {} };
});

/** The shape of a form's answer, which has lost its undeclared fields. The form need not be valid. */
export const shapeOfAnswer: (form: Form) => Shape = memoize((form: Form) => read(form, 'none'));

/** The shape of a value that meets a schema, which allows undeclared fields unless it says otherwise. */
export const shapeOfSchema: (schema: JsonSchema) => Shape = memoize((jsonSchema: JsonSchema) =>
  read({ jsonSchema, uiSchema: {}, defaultValues: {} }, 'unlikely'),
);

function read(form: Form, undeclared: Shape['others']): Shape {
  const budget = new StepBudget(maxSteps);
  const certainOf = (schemas: unknown[]): JsonSchema[] =>
    partsOf(schemas, referenceIndexOf(form.jsonSchema).references, noBranches, budget);

  /** Whether every value that meets these schemas is held to a keyword, whichever alternative it takes. */
  function always(schemas: unknown[], has: (part: JsonSchema) => boolean, depth = 0): boolean {
    const inEach = (options: unknown[]): boolean =>
      options.length > 0 &&
      depth < maxNestedAlternatives &&
      options.every((option) => always([option], has, depth + 1));
    return certainOf(schemas).some((part) => has(part) || inEach(listOf(part.oneOf ?? part.anyOf)));
  }

  /** `schemas` apply in every case. If there are none, one of `declarations` does. */
  function describe(field: Field, schemas: unknown[], declarations: unknown[]): Shape {
    const holds = (has: (part: JsonSchema) => boolean): boolean =>
      always(schemas, has) ||
      (schemas.length === 0 && declarations.length > 0 && declarations.every((each) => always([each], has)));
    const certain = certainOf(schemas);
    const declared = holds((part) => 'type' in part || isFixed(part)) ? typesOf(field) : [];
    const types = [...new Set(declared.flatMap((type) => getOwn(valueTypes, String(type)) ?? []))];
    const choices = holds(isFixed) ? [...new Set(choicesOf(field))].filter((each) => each !== null) : [];
    const isLabelled = choices.length > 0 && choices.length <= maxLabelledChoices;
    const demanded = field.parts
      .flatMap((part) => [part.required, ...dependenciesOf(part).map(([, demand]) => demand)])
      .flatMap(listOf)
      .filter((name) => typeof name === 'string');
    const title =
      uiOption(field.ui, 'title') ?? field.parts.find((part) => part.title && !('const' in part))?.title;
    const format =
      field.parts.find((part) => part.format)?.format ??
      ['money', 'person'].find((name) => name === uiOption(field.ui, 'widget'));
    const currency = uiOption(field.ui, 'currency');

    const children = new Map<string | number, Shape>();
    const child = (key: string | number): Shape => {
      const under = (parts: readonly JsonSchema[]): unknown[] =>
        parts.flatMap((part) => schemasFor(part, key, budget));
      const compute = (): Shape => {
        const inner = field.child(key);
        const shape = describe(inner, under(certain), under(field.parts));
        if (typeof key === 'number' || shape.missing) return shape;
        const isHidable = inner.ui['ui:displayIf'] !== undefined || inner.ui['ui:visibleTo'] !== undefined;
        // An answer cannot leave out the decision.
        const decides = undeclared === 'none' && !field.parent && decisionIn(field)?.field === key;
        if (!isHidable && (decides || always(schemas, (part) => listOf(part.required).includes(key))))
          return shape;
        // The browser fills in a default, so few answers lack the value.
        const isPreset =
          inner.parts.some((part) => 'default' in part) ||
          inner.path.reduce<unknown>(getOwn, form.defaultValues) !== undefined;
        return { ...shape, missing: demanded.includes(key) || isPreset ? 'conditional' : 'optional' };
      };
      const shape = children.get(key) ?? attempt(compute) ?? anything;
      children.set(key, shape);
      return shape;
    };
    const isKnownObject = types.length === 0 && field.names.size > 0;
    return {
      types: isKnownObject ? ['object'] : (types as ValueType[]),
      choices: choices.length > 0 ? choices : undefined,
      choiceLabels: isLabelled ? choices.map((each) => nameOfChoice(field, each) ?? String(each)) : undefined,
      isRestricted: field.ui['ui:lookup'] !== undefined || mayBeLocked(field),
      label: typeof title === 'string' ? title : undefined,
      format: typeof format === 'string' ? format : undefined,
      currency: typeof currency === 'string' ? currency : undefined,
      schemas: certain,
      missing: declared.includes('null') ? 'optional' : undefined,
      names: [...new Set([...field.names, ...demanded])],
      others: types.length > 0 && !types.includes('object') ? 'none' : othersOf(field, undeclared),
      field: child,
      item: () => (field.isList && field.tupleLength === 0 ? child(0) : anything),
    };
  }

  return attempt(() => describe(Field.of(form, budget), [form.jsonSchema], [])) ?? anything;
}

function othersOf({ parts, names, ui }: Field, undeclared: Shape['others']): Shape['others'] {
  const allowances = parts.flatMap((part) => [
    part.additionalProperties,
    part.patternProperties,
    part.unevaluatedProperties,
  ]);
  if (ui['ui:fieldsFrom'] || allowances.some(Boolean)) return 'any';
  if (allowances.includes(false)) return 'none';
  return names.size === 0 ? 'any' : undeclared;
}
