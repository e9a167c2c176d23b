import type { Path } from '../form.ts';
import { isObject, mapEntries } from '../json.ts';
import { isIndex, type Tree } from '../tree.ts';

/** The fields that someone may not see. */
export type Hidden = Tree<true>;

export function hides(hidden: Hidden | undefined, name: unknown): boolean {
  return hidden?.children.get(name as string)?.value === true;
}

/** True for a hidden field and all inside it. An index may be given as text. */
export function hidesPath(hidden: Hidden | undefined, path: Path, from = 0): boolean {
  const key = path[from];
  if (!hidden || hidden.value || key === undefined) return hidden?.value === true;
  const names = isIndex(key) ? [String(key), 'items'] : [key as string];
  return names.some((name) => hidesPath(hidden.children.get(name), path, from + 1));
}

export function valueWithout(value: unknown, hidden: Hidden | undefined): unknown {
  if (!hidden?.children.size) return value;
  if (Array.isArray(value)) return value.map((item) => valueWithout(item, hidden.children.get('items')));
  if (!isObject(value)) return value;
  return mapEntries(value, (part, name) =>
    hides(hidden, name) ? undefined : valueWithout(part, hidden.children.get(name)),
  );
}
