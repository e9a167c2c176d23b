import { Field } from '../../forms/field.ts';
import type { Form } from '../../forms/form.ts';
import { isObject, own } from '../../forms/json.ts';
import { isLocked } from '../../forms/locks.ts';
import { Work } from '../../forms/schema/work.ts';
import { type Sifted, sift } from '../../forms/sift.ts';
import { dataOf, type Leaf } from './draft-fields.ts';

/**
 * The edits to fields that a presented form has and lets a person change. Rows of a list get their read-only values
 * back, so that no one can show a colleague a false one, and a list with a row that is not known is not taken.
 * `saved` is the draft so far, which conditions read.
 */
export function editable(shown: Form, saved: readonly Leaf[], edits: readonly Leaf[]): Leaf[] {
  const root = Field.of(shown, new Work());
  let sifted: Sifted | undefined;
  return edits.flatMap((edit) => {
    const field = edit.path.reduce<Field | undefined>(
      (holder, name) => holder && openChild(holder, name),
      root,
    );
    if (!field) return [];
    if (!holdsLocked(field, edit.value)) return edit;
    const latestFirst = [...edits, ...saved].filter(({ value }) => value !== null);
    sifted ??= sift(shown, { ...shown.defaultValues, ...dataOf(latestFirst) }, new Work());
    if (sifted.issues.some(({ path }) => edit.path.every((name, index) => path[index] === name))) return [];
    const value = edit.path.reduce<unknown>(own, sifted.data);
    return Array.isArray(value) ? { ...edit, value } : [];
  });
}

function openChild(holder: Field, name: string): Field | undefined {
  const child = holder.child(name);
  const exists = holder.names.size === 0 || holder.names.has(name) || child.parts.length > 0;
  return exists && !isLocked(holder, holder.parts) && !isLocked(child, child.parts) ? child : undefined;
}

function holdsLocked(field: Field, value: unknown): boolean {
  if (isLocked(field, field.parts)) return true;
  if (Array.isArray(value)) return value.some((item, index) => holdsLocked(field.child(index), item));
  return (
    isObject(value) &&
    Object.keys(value).some((name) => field.names.has(name) && holdsLocked(field.child(name), value[name]))
  );
}
