import { formatPath } from '../core/errors.ts';
import { type Field, rootFieldOf, typesOf } from '../forms/field.ts';
import { type FieldTree, isEmptyTree, isIndex, treeOf } from '../forms/field-tree.ts';
import type { Form, Path } from '../forms/form.ts';
import { getOwn, memoize } from '../forms/json.ts';
import { isLocked } from '../forms/locks.ts';
import type { Labels, LookupValue } from './lookup.ts';

// Where a form uses look-ups. `ui:lookup` is on a field of one value, or on a list of such values.

interface LookupField {
  name: string;
  /** The person cannot change it. */
  isFixed: boolean;
  /** The value as the field's type wants it, since a database often returns a number as text. */
  convert(value: LookupValue): LookupValue;
}

export interface ChosenValue {
  path: Path;
  value: LookupValue;
  field: LookupField;
}

const lookupTreeOf = memoize((form: Form) =>
  treeOf(form.uiSchema, (ui) => (typeof ui['ui:lookup'] === 'string' ? ui['ui:lookup'] : undefined)),
);

export function hasLookups(form: Form): boolean {
  return !isEmptyTree(lookupTreeOf(form));
}

/** Undefined unless the path names a field with a look-up, a list with one, or an item of such a list. */
export function lookupFieldAt(form: Form, path: Path): LookupField | undefined {
  const field = path.reduce<Field>(
    (holder, key) => holder.child(holder.isList && isIndex(key) ? Number(key) : key),
    rootFieldOf(form),
  );
  return field.parts.length > 0 ? describe(field.isList ? field.child(0) : field) : undefined;
}

/** The values in an answer's look-up fields. */
export function chosenValuesIn(form: Form, data: unknown): ChosenValue[] {
  const found: ChosenValue[] = [];
  const visit = (value: unknown, field: Field, tree: FieldTree<string> | undefined, path: Path): void => {
    if (Array.isArray(value)) {
      for (const [index, item] of value.entries())
        visit(item, field.child(index), tree?.children.get('items'), [...path, index]);
    } else if (typeof value === 'number' || (typeof value === 'string' && value !== '')) {
      const described = describe(field);
      if (described) found.push({ path, value, field: described });
    } else {
      for (const [key, child] of tree?.children ?? [])
        visit(getOwn(value, key), field.child(key), child, [...path, key]);
    }
  };
  if (hasLookups(form)) visit(data, rootFieldOf(form), lookupTreeOf(form), []);
  return found;
}

/** Keeps the labels of the values in `data`, which is an answer as its reader may see it. */
export function labelsFor(form: Form, data: unknown, labels: Labels): Labels {
  const shown = new Set(chosenValuesIn(form, data).map(({ path }) => formatPath(path)));
  return Object.fromEntries(Object.entries(labels).filter(([path]) => shown.has(path)));
}

/** What is wrong with a `ui:lookup` on this field, if anything. `known` are the names that the form may use. */
export function lookupIssue(
  name: unknown,
  field: Field,
  known: readonly string[] | undefined,
): string | false {
  if (typeof name !== 'string') return 'must be the name of a look-up';
  const types = typesOf(field.isList ? field.child(0) : field).filter((type) => type !== 'null');
  const isPlain = types.length > 0 && types.every((type) => /^(string|number|integer)$/.test(String(type)));
  if (!isPlain || field.tupleLength > 0)
    return 'belongs on a field of text or a number, or on a list of those';
  if (!known || known.includes(name)) return false;
  return `"${name}" is not a look-up that this form may use. It may use: ${known.join(', ') || 'none'}`;
}

const describe = memoize((field: Field): LookupField | undefined => {
  const list = typeof field.path.at(-1) === 'number' ? field.parent : undefined;
  const name = field.ui['ui:lookup'] ?? list?.ui['ui:lookup'];
  if (typeof name !== 'string') return undefined;
  const takesText = typesOf(field).includes('string');
  const convert = (value: LookupValue): LookupValue =>
    takesText || String(Number(value)) !== String(value) ? String(value) : Number(value);
  return { name, isFixed: isFixed(field), convert };
});

function isFixed(field: Field | undefined): boolean {
  if (!field) return false;
  const isReadOnly = field.parts.length > 0 && field.parts.every((part) => part.readOnly === true);
  return isReadOnly || isLocked(field) || isFixed(field.parent);
}
