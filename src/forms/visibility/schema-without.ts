import type { JsonSchema } from '../form.ts';
import { entriesOf, isObject, listOf, mapEntries, own } from '../json.ts';
import { isFixed, noBranches, partsOf } from '../schema/parts.ts';
import { indexOf, type References } from '../schema/references.ts';
import { type Rewritten, rewriteSchema } from '../schema/rewrite.ts';
import { Work } from '../schema/work.ts';
import { type Hidden, hides, valueWithout } from './hidden.ts';

const never = (): JsonSchema => ({ not: {} });

/** The schema with no trace of the hidden fields. To its conditions, they are fields that were left empty. */
export function schemaWithout(root: JsonSchema, hidden: Hidden): Rewritten<true> {
  const { references } = indexOf(root);
  return rewriteSchema(root, hidden, (schema, { tree, asks }, descend) => {
    if (asks && listOf(schema.required).some((name) => hides(tree, name))) return never();
    const edited = withoutNames(schema, tree);
    // These stay as branches that never apply, or their fields would pass unchecked as undeclared ones.
    const dormant = [...entriesOf(schema.dependencies), ...entriesOf(schema.dependentSchemas)]
      .filter(([name, demand]) => hides(tree, name) && isObject(demand))
      .map(([, demand]) => ({ if: {}, else: demand }));
    const added = [...dormant, ...(asks ? [] : mendChoices(edited, tree, references))];
    return descend(added.length > 0 ? { ...edited, allOf: [...listOf(edited.allOf), ...added] } : edited);
  });
}

function withoutNames(schema: JsonSchema, hidden: Hidden): JsonSchema {
  const visible = (names: unknown): unknown =>
    Array.isArray(names) ? names.filter((name) => !hides(hidden, name)) : names;
  return mapEntries(schema, (value, keyword) => {
    switch (keyword) {
      case 'required':
        return visible(value);
      case 'properties':
      case 'dependencies':
      case 'dependentRequired':
      case 'dependentSchemas':
        return mapEntries(value, (part, name) => (hides(hidden, name) ? undefined : visible(part)));
      case 'default':
      case 'const':
        return valueWithout(value, hidden);
      case 'enum':
      case 'examples':
        return listOf(value).map((each) => valueWithout(each, hidden));
      case 'propertyNames':
        return own(value, 'enum') ? { ...(value as JsonSchema), enum: visible(own(value, 'enum')) } : value;
      case 'discriminator':
        return hides(hidden, own(value, 'propertyName')) ? undefined : value;
      default:
        return value;
    }
  });
}

/**
 * An alternative that loses its fields would fit every answer, and `oneOf` would then refuse them all. One
 * with nothing left is removed. If the rest cannot be told apart, any of them will do. Gives what must be
 * added to `allOf`.
 */
function mendChoices(schema: JsonSchema, hidden: Hidden, references: References): JsonSchema[] {
  const added: JsonSchema[] = [];
  for (const keyword of ['anyOf', 'oneOf'].filter((each) => each in schema)) {
    const options = listOf(schema[keyword]).map((option) => ({
      option,
      left: leftOf(option, hidden, references),
    }));
    const kept = options.filter(({ left }) => left !== 'nothing');
    const alternatives = kept.map(({ option }) => option);
    delete schema[keyword];
    if (kept.length === 0) continue;
    if (keyword === 'anyOf' || kept.every(({ left }) => left === 'distinct')) schema[keyword] = alternatives;
    else if (schema.anyOf) added.push({ anyOf: alternatives });
    else schema.anyOf = alternatives;
  }
  return added;
}

function leftOf(option: unknown, hidden: Hidden, references: References): 'nothing' | 'vague' | 'distinct' {
  const parts = partsOf([option], references, noBranches, new Work(Number.POSITIVE_INFINITY));
  const fields = parts.flatMap((part) => entriesOf(part.properties));
  const required = parts.flatMap((part) => listOf<string>(part.required));
  const fixed = fields.filter(([, field]) => isFixed(field)).map(([name]) => name);
  const isHidden = (name: string): boolean => hides(hidden, name);
  const names = [...required, ...fields.map(([name]) => name)];
  if (!names.some(isHidden)) return 'distinct';
  if (names.every(isHidden)) return 'nothing';
  const telling = fixed.length > 0 ? fixed : required;
  return telling.every(isHidden) ? 'vague' : 'distinct';
}
