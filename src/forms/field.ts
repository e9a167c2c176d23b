import type { Form, JsonSchema, Path } from './form.ts';
import { getOwn, isObject, type JsonObject, listOf, objectOf, typeOf } from './json.ts';
import { StepBudget } from './schema/step-budget.ts';
import {
  allBranches,
  dependenciesOf,
  isFixed,
  noBranches,
  partsOf,
  propertyNamesOf,
  type References,
  referenceIndexOf,
  schemasFor,
  tupleOf,
} from './schema/traversal.ts';

/** RJSF reads `ui:x` and `ui:options.x` alike. */
export function uiOption(ui: JsonObject, name: string): unknown {
  return ui[`ui:${name}`] ?? getOwn(ui['ui:options'], name);
}

interface Origin {
  references: References;
  budget: StepBudget;
}

/** A field of a form, with every schema that can apply to it under any condition. */
export class Field {
  /** For `oncePerField`. */
  known: Map<unknown, unknown> | undefined;
  /** The field's schemas, with all that they include by `$ref`, `allOf`, alternatives and conditions. */
  readonly parts: readonly JsonSchema[];
  /** The properties that any part declares. */
  readonly names: ReadonlySet<string>;
  readonly ui: JsonObject;
  readonly parent: Field | undefined;
  /** One index stands for all the items that are alike. */
  readonly path: Path;
  readonly tupleLength: number;
  readonly #origin: Origin;
  readonly #children = new Map<string | number, Field>();

  /** The whole form, or else the value that one of its subschemas describes. */
  static of(form: Form, budget: StepBudget, schema: JsonSchema = form.jsonSchema): Field {
    const origin = { references: referenceIndexOf(form.jsonSchema).references, budget };
    return new Field(origin, [schema], schema === form.jsonSchema ? form.uiSchema : {}, []);
  }

  private constructor(origin: Origin, schemas: unknown[], ui: unknown, path: Path, parent?: Field) {
    this.#origin = origin;
    this.parts = partsOf(schemas, origin.references, allBranches, origin.budget);
    const names = this.parts.flatMap(propertyNamesOf);
    origin.budget.spend(8 + names.length + path.length / 8);
    this.names = new Set(names);
    this.tupleLength = this.parts.reduce((most, part) => Math.max(most, tupleOf(part).length), 0);
    this.ui = objectOf(ui);
    this.path = path;
    this.parent = parent;
  }

  get isList(): boolean {
    return this.parts.some((part) => part.type === 'array' || 'items' in part || 'prefixItems' in part);
  }

  /** One index for each kind of item that the field has, as a list. */
  get itemKeys(): number[] {
    return this.isList ? Array.from({ length: this.tupleLength + 1 }, (_, index) => index) : [];
  }

  /** Whether a person sets the field by choosing among the alternatives of its section. */
  get isDiscriminator(): boolean {
    const { references, budget } = this.#origin;
    const around = this.parent?.parts ?? [];
    // The alternatives of a dependency follow from the answers, and are not chosen.
    const demands = around.flatMap(dependenciesOf).map(([, demand]) => demand);
    const dependent = new Set(partsOf(demands, references, allBranches, budget));
    const fixes = (option: unknown): boolean =>
      partsOf([option], references, noBranches, budget).some((part) =>
        isFixed(getOwn(part.properties, this.path.at(-1) as string)),
      );
    return around.some(
      (part) => !dependent.has(part) && listOf(part.oneOf ?? part.anyOf).filter(fixes).length > 1,
    );
  }

  child(given: string | number): Field {
    const key = typeof given === 'number' ? Math.min(given, this.tupleLength) : given;
    let child = this.#children.get(key);
    if (!child) {
      const { budget } = this.#origin;
      budget.spend(this.parts.length);
      const schemas = this.parts.flatMap((part) => schemasFor(part, key, budget));
      child = new Field(this.#origin, schemas, this.#uiOf(key), [...this.path, key], this);
      this.#children.set(key, child);
    }
    return child;
  }

  /** The field that a key of this field's uiSchema refers to. `index` is for a list of uiSchemas under that key. */
  under(key: string, index?: number): Field | undefined {
    if (this.names.has(key)) return index === undefined ? this.child(key) : undefined;
    if (!this.isList) return undefined;
    if (key === 'items')
      return index === undefined || index < this.tupleLength ? this.child(index ?? 0) : undefined;
    return key === 'additionalItems' && index === undefined && this.tupleLength > 0
      ? this.child(this.tupleLength)
      : undefined;
  }

  #uiOf(key: string | number): unknown {
    if (typeof key === 'string') return key.startsWith('ui:') ? undefined : getOwn(this.ui, key);
    const { items, additionalItems } = this.ui;
    if (key > 0 && key === this.tupleLength && additionalItems) return additionalItems;
    return isObject(items) ? items : listOf(items)[key];
  }
}

/** The root of a form that has passed its check, which has bounded the cost of walking it. */
export function rootFieldOf(form: Form): Field {
  return Field.of(form, StepBudget.unlimited());
}

/** The values that a field's schemas list. */
export function choicesOf({ parts }: Field): unknown[] {
  return parts.flatMap((part) => ('const' in part ? [part.const] : listOf(part.enum)));
}

/** Like `memoize`. Fields are made anew for each answer, and a `WeakMap` is slow with such short-lived keys. */
export function oncePerField<Value>(compute: (field: Field) => Value): (field: Field) => Value {
  return (field) => {
    field.known ??= new Map();
    if (!field.known.has(compute)) field.known.set(compute, compute(field));
    return field.known.get(compute) as Value;
  };
}

/** Empty when the field takes anything. */
export const typesOf: (field: Field) => unknown[] = oncePerField((field) => {
  const declared = field.parts.flatMap(({ type }) => type ?? []);
  return [...new Set(declared.length > 0 ? declared : choicesOf(field).map(typeOf))];
});

export function takesBoolean(field: Field): boolean {
  const types = typesOf(field);
  return types.includes('boolean') && types.every((type) => type === 'boolean' || type === 'null');
}

/** The values that a person can choose from. Empty for a field that takes free input. */
export function optionsOf(field: Field): unknown[] {
  return takesBoolean(field) ? [true, false] : choicesOf(field);
}

/** The first `default` among the schemas. */
export function defaultIn(parts: readonly JsonSchema[]): unknown {
  return parts.find((part) => 'default' in part)?.default;
}
