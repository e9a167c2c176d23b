import { LRUCache } from 'lru-cache';
import { rootFieldOf } from '../field.ts';
import { branchAt, emptyTree, type FieldTree, treeOf } from '../field-tree.ts';
import type { Form } from '../form.ts';
import { entriesOf, isObject, type JsonObject, listOf, memoize } from '../json.ts';
import { propertyNamesOf } from '../schema/traversal.ts';
import { hiddenPaths } from './filter-context.ts';

// A field that a request's form limits by role stays limited in the context of the request's tasks.

export interface RequestLimits {
  /** The names at the top of the form, by which a copy of the input is known. */
  fields: string[];
  /** A path passes through lists without naming an item. */
  limited: { path: string[]; roles: unknown[] }[];
}

/** Undefined if the form limits nothing. */
export const limitsOfRequestForm: (form: Form) => RequestLimits | undefined = memoize((form: Form) => {
  const limited: RequestLimits['limited'] = [];
  const visit = ({ value, children }: FieldTree<unknown>, place: string[]): void => {
    if (value !== undefined) {
      const alone = emptyTree<true>();
      branchAt(alone, place).value = true;
      for (const path of hiddenPaths(rootFieldOf(form), alone)) limited.push({ path, roles: listOf(value) });
    }
    for (const [name, child] of children) visit(child, [...place, name]);
  };
  visit(
    treeOf(form.uiSchema, (ui) => ui['ui:visibleTo']),
    [],
  );
  if (limited.length === 0) return undefined;
  const named = [
    ...rootFieldOf(form).parts.flatMap(propertyNamesOf),
    ...limited.flatMap(({ path }) => path[0] ?? []),
  ];
  return { fields: [...new Set(named)], limited };
});

/** What is worked out about a form is cached by its identity, so tasks with the same limits share one. */
const limitedFormsOf = memoize((_form: Form) => new LRUCache<string, Form>({ max: 20 }));

/** A task's form, which also withholds these fields wherever `context` holds a copy of them. */
export function withRequestLimits(form: Form, context: JsonObject, requests: readonly RequestLimits[]): Form {
  const withheld = new Map(entriesOf(form.uiSchema['ui:contextVisibleTo']));
  for (const { fields, limited } of requests)
    for (const prefix of copiesIn(context, new Set(fields)))
      for (const { path, roles } of limited) {
        const key = prefix + path.join('.');
        const others = listOf(withheld.get(key) ?? roles);
        withheld.set(
          key,
          roles.filter((role) => others.includes(role)),
        );
      }
  const [known, key] = [limitedFormsOf(form), JSON.stringify([...withheld])];
  const limitedForm = known.get(key) ?? {
    ...form,
    uiSchema: { ...form.uiSchema, 'ui:contextVisibleTo': Object.fromEntries(withheld) },
  };
  known.set(key, limitedForm);
  return limitedForm;
}

/** The context itself and each object in it that has a field of the request, as the beginnings of paths. */
function copiesIn(context: JsonObject, fields: ReadonlySet<string>): Set<string> {
  const prefixes = new Set(['']);
  const visit = (value: unknown, prefix: string): void => {
    if (Array.isArray(value)) for (const item of value) visit(item, prefix);
    if (!isObject(value)) return;
    for (const [key, part] of Object.entries(value)) {
      if (fields.has(key)) prefixes.add(prefix);
      // What is inside one of the request's own fields is no copy, unless the input was put under that same name.
      if (!fields.has(key) || (isObject(part) && Object.hasOwn(part, key))) visit(part, `${prefix}${key}.`);
    }
  };
  visit(context, '');
  return prefixes;
}
