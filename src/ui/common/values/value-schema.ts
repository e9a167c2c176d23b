import type { Path } from '../../../forms/form.ts';
import { getOwn, isObject, type JsonObject, listOf } from '../../../forms/json.ts';

/** What a form's schema and uiSchema say about one part of a value. Either may be missing or malformed. */
export class ValueSchema {
  readonly path: Path;
  readonly #root: unknown;
  readonly #parts: JsonObject[];
  readonly #alternatives = new Set<JsonObject>();
  readonly #ui: unknown;

  /** Collects the schemas and all that they refer to, combine or apply conditionally. */
  constructor(root: unknown, ui: unknown, schemas = [root], path: Path = []) {
    const parts = new Set(schemas.filter(isObject));
    for (const part of parts) {
      const choices = [...listOf(part.oneOf), ...listOf(part.anyOf)].filter(isObject);
      const dependents = { ...(part.dependencies as object), ...(part.dependentSchemas as object) };
      const conditional = [part.then, part.else, ...Object.values(dependents)];
      const related = [targetOf(root, part.$ref), ...listOf(part.allOf), ...choices, ...conditional];
      for (const choice of choices) this.#alternatives.add(choice);
      for (const next of related.filter(isObject)) parts.add(next);
    }
    this.path = path;
    this.#root = root;
    this.#parts = [...parts];
    this.#ui = ui;
  }

  field(name: string): ValueSchema {
    const schemas = this.#parts.map(({ properties }) => getOwn(properties, name));
    return new ValueSchema(this.#root, getOwn(this.#ui, name), schemas, [...this.path, name]);
  }

  item(position: number): ValueSchema {
    const schemas = this.#parts.map(
      ({ prefixItems, items }) =>
        getOwn(prefixItems, position) ?? (Array.isArray(items) ? items[position] : items),
    );
    const items = getOwn(this.#ui, 'items');
    // A list of choices may name them, or their look-up, on the list itself.
    const ui = {
      'ui:enumNames': this.setting('enumNames'),
      'ui:lookup': this.setting('lookup'),
      ...((Array.isArray(items) ? items[position] : items) as object),
    };
    return new ValueSchema(this.#root, ui, schemas, [...this.path, position]);
  }

  /** Sorts field names into the form's order. */
  ordered(names: readonly string[]): string[] {
    const given = new Set<unknown>(names);
    const declared = this.#parts.flatMap(({ properties }) => Object.keys(properties ?? {}));
    const order = listOf(this.setting('order'));
    const placed = new Set(order);
    const rest = [...declared, ...names].filter((name) => !placed.has(name));
    const all = [...order.flatMap((name) => (name === '*' ? rest : [name])), ...rest];
    return [...new Set(all)].filter((name): name is string => given.has(name));
  }

  get title(): string | undefined {
    // An alternative's title names the alternative, not the field.
    return (
      textOf(this.setting('title')) ??
      textOf(this.#parts.find((part) => part.title && !this.#alternatives.has(part))?.title)
    );
  }

  /** The widget that the uiSchema names, or else the format, which chooses one too. */
  get widget(): unknown {
    return this.setting('widget') ?? this.#parts.find((part) => part.format)?.format;
  }

  /** Whether the field only shows something, and holds no value. */
  get isNull(): boolean {
    return this.#parts.length > 0 && this.#parts.every(({ type }) => type === 'null');
  }

  /** Whether each item of the list has a meaning of its own. */
  get isTuple(): boolean {
    const byPosition = this.#parts.flatMap(({ prefixItems, items }) => [prefixItems, items]);
    return [...byPosition, getOwn(this.#ui, 'items')].some(Array.isArray);
  }

  /** `ui:<name>`, or the same under `ui:options`. */
  setting(name: string): unknown {
    return getOwn(this.#ui, `ui:${name}`) ?? getOwn(getOwn(this.#ui, 'ui:options'), name);
  }

  /** The form's label for this choice. */
  labelOf(value: unknown): string | undefined {
    const uiNames = this.setting('enumNames');
    const named = Array.isArray(uiNames) ? undefined : textOf(getOwn(uiNames, String(value)));
    if (named) return named;
    for (const part of this.#parts) {
      const listed = part.enum ?? (part.type === 'boolean' && [true, false]);
      const choices = 'const' in part ? [part.const] : listOf(listed);
      const position = choices.indexOf(value);
      if (position < 0) continue;
      const label =
        this.#alternatives.has(part) && choices.length === 1
          ? part.title
          : listOf(uiNames ?? part.enumNames)[position];
      if (textOf(label)) return label as string;
    }
    return undefined;
  }
}

function targetOf(root: unknown, reference: unknown): unknown {
  if (typeof reference !== 'string' || !/^#(\/|$)/.test(reference)) return undefined;
  const steps = reference.split('/').slice(1);
  return steps.reduce((found, step) => getOwn(found, step.replaceAll('~1', '/').replaceAll('~0', '~')), root);
}

function textOf(value: unknown): string | undefined {
  return typeof value === 'string' && value !== '' ? value : undefined;
}
