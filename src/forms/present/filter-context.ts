import { hasExpression } from '../../expressions/template.ts';
import { type Field, rootFieldOf, typesOf } from '../field.ts';
import {
  branchAt,
  emptyTree,
  type FieldTree,
  type HiddenFields,
  isIndex,
  valueWithout,
} from '../field-tree.ts';
import type { Form } from '../form.ts';
import { entriesOf, getOwn, isObject, type JsonObject, listOf, mapEntries, memoize } from '../json.ts';
import { propertyNamesOf, schemasIn } from '../schema/traversal.ts';
import { readsOf, slotsOf } from '../templates.ts';
import { describingKeys } from './generate.ts';

export interface ContextFilter {
  /** What the templates of visible fields may read. */
  readable(contextData: JsonObject): JsonObject;
  /** The same for a value that was copied from this path. */
  readableAt(path: string[], value: unknown): unknown;
  /** The rest of each withheld path that starts with this one. It is empty if all of this one is withheld. */
  withheldUnder(path: string[]): string[][];
  /** What of the readable context is shown beside the form. */
  shown(readable: JsonObject): JsonObject;
}

/** Paths in the context. They pass through lists without naming an item. */
type Paths = FieldTree<true>;

/** `whole` and `visible` are the form with and without its hidden fields. `withheld` are paths that it hides by name. */
export function contextFilter(
  whole: Form,
  visible: Form,
  hidden: HiddenFields,
  withheld: string[],
): ContextFilter {
  const visibleNames = namesIn(visible);
  const names = new Set([...namesIn(whole)].filter((name) => !visibleNames.has(name)));
  const visibleReads = readsIn(visible);
  const read = pathsOf(visibleReads.map(({ path }) => path));
  const sources = pathsOf(visibleReads.filter(({ isSource }) => isSource).map(({ path }) => path));
  const readIn = (path: string[]): Paths | undefined =>
    path.reduce<Paths | undefined>((tree, key) => tree?.children.get(key), read);
  const hiddenReads = readsIn(whole)
    .map(({ path }) => path)
    .filter((path) => !readIn(path)?.value);
  const named = withheld.flatMap((path) => [[path], path.split('.').filter((key) => !isIndex(key))]);
  const unread = hiddenReads.filter((path) => !readIn(path));
  const removed = pathsOf([...named, ...pathsOfHidden(visible, hidden), ...unread]);
  // A hidden template reads all of these, and a visible one reads a part.
  const narrowed = pathsOf(hiddenReads.filter(readIn));

  function without(value: unknown, paths: Paths | undefined, source: Paths | undefined): unknown {
    if (paths?.value) return undefined;
    if (Array.isArray(value)) return value.map((item) => without(item, paths, source));
    if (!isObject(value)) return value;
    return mapEntries(value, (part, key) => {
      if (names.has(key) && !(source?.value && describingKeys.has(key))) return undefined;
      return without(part, step(paths, key), source?.value ? source : step(source, key));
    });
  }

  function narrow(
    value: unknown,
    paths: Paths | undefined,
    kept: Paths | undefined,
    inside: boolean,
  ): unknown {
    const isNarrowed = inside || paths?.value === true;
    if (isNarrowed ? kept?.value : !paths) return value;
    if (isNarrowed && !kept) return undefined;
    if (Array.isArray(value))
      return value.map((item) => narrow(item, paths, kept, isNarrowed)).filter((item) => item !== undefined);
    if (!isObject(value)) return isNarrowed ? undefined : value;
    return mapEntries(value, (part, key) => narrow(part, step(paths, key), step(kept, key), isNarrowed));
  }

  return {
    readable: (contextData) =>
      (without(valueWithout(contextData, hidden), removed, sources) ?? {}) as JsonObject,
    readableAt: (path, value) => without(value, path.reduce<Paths | undefined>(step, removed), undefined),
    withheldUnder(path) {
      let paths: Paths | undefined = removed;
      for (const key of path) {
        if (paths?.value || names.has(key)) return [[]];
        paths = step(paths, key);
      }
      return paths ? endsOf(paths) : [];
    },
    shown: (readable) => narrow(readable, narrowed, read, false) as JsonObject,
  };
}

function step(paths: Paths | undefined, key: string): Paths | undefined {
  return paths?.children.get(key) ?? (isIndex(key) ? paths : undefined);
}

function pathsOf(paths: string[][]): Paths {
  const tree = emptyTree<true>();
  for (const path of paths) branchAt(tree, path).value = true;
  return tree;
}

function endsOf({ value, children }: Paths): string[][] {
  return value ? [[]] : [...children].flatMap(([key, child]) => endsOf(child).map((rest) => [key, ...rest]));
}

function namesIn({ jsonSchema }: Form): Set<string> {
  return new Set(schemasIn(jsonSchema).flatMap(([schema]) => propertyNamesOf(schema)));
}

function readsIn(form: Form): { path: string[]; isSource: boolean }[] {
  return slotsOf(form).flatMap(({ found, kind }) =>
    readsOf(form, found).map((path) => ({ path, isSource: kind === 'source' })),
  );
}

// A default can copy a whole list or object from the context, with parts that the form never names.

export function takesParts(field: Field): boolean {
  return typesOf(field).length === 0 || typesOf(field).some((type) => type === 'object' || type === 'array');
}

function* stepsFrom(field: Field, hidden: HiddenFields): Iterable<[string | number, HiddenFields]> {
  for (const [name, tree] of hidden.children)
    for (const key of name === 'items' && field.isList ? field.itemKeys : [name]) yield [key, tree];
}

/** The sections and lists that hold a hidden field. */
function* holdersOf(field: Field, hidden: HiddenFields): Iterable<[Field, HiddenFields]> {
  if (hidden.value) return;
  yield [field, hidden];
  for (const [key, tree] of stepsFrom(field, hidden)) yield* holdersOf(field.child(key), tree);
}

/** As in the context: through lists, without naming an item. */
export function hiddenPaths(field: Field, hidden: HiddenFields): string[][] {
  if (hidden.value) return [[]];
  return [...stepsFrom(field, hidden)].flatMap(([key, tree]) =>
    hiddenPaths(field.child(key), tree).map((path) => (typeof key === 'number' ? path : [key, ...path])),
  );
}

/** The paths of the context that stand for hidden fields: their own, and those that a default would copy into them. */
function pathsOfHidden(visible: Form, allHidden: HiddenFields): string[][] {
  const copied = (preset: unknown, field: Field, hidden: HiddenFields): string[][] => [
    ...readsOf(visible, preset).flatMap((read) =>
      hiddenPaths(field, hidden).map((path) => [...read, ...path]),
    ),
    ...(Array.isArray(preset) ? [...preset.entries()] : entriesOf(preset)).flatMap(([key, part]) => {
      const tree = hidden.children.get(typeof key === 'number' ? 'items' : key);
      return tree ? copied(part, field.child(key), tree) : [];
    }),
  ];
  const root = rootFieldOf(visible);
  return [
    ...hiddenPaths(root, allHidden),
    ...copied(visible.defaultValues, root, allHidden),
    ...[...holdersOf(root, allHidden)].flatMap(([field, hidden]) =>
      field.parts.flatMap((part) => copied(part.default, field, hidden)),
    ),
  ];
}

/** Takes hidden fields out of what the templates returned. It changes `expanded`, which must be a fresh copy. */
export function stripDefaults(expanded: Form, allHidden: HiddenFields): void {
  expanded.defaultValues = valueWithout(expanded.defaultValues, allHidden) as Form['defaultValues'];
  for (const [{ parts }, hidden] of [...holdersOf(rootFieldOf(expanded), allHidden)]) {
    for (const part of parts) if ('default' in part) part.default = valueWithout(part.default, hidden);
  }
}

const copiesParts = memoize((form: Form) =>
  slotsOf(form).some((slot) => slot.kind === 'value' && takesParts(slot.field)),
);

/** An answer without the withheld context that a default brought into it for someone who may see more. */
export function answerWithoutCopies(visible: Form, answer: unknown, { readableAt }: ContextFilter): unknown {
  function without(value: unknown, field: Field, inherited: unknown[]): unknown {
    const presets = [...inherited, ...field.parts.map((part) => part.default)].filter(Boolean);
    if (presets.length === 0 && field.parts.length === 0) return value;
    const reads = presets.flatMap((preset) => readsOf(visible, preset));
    const left = reads.reduce((rest, read) => readableAt(read, rest), value);
    const inner = (part: unknown, key: string | number, around: () => unknown[]): unknown =>
      typeof part === 'object' && part !== null ? without(part, field.child(key), around()) : part;
    if (isObject(left))
      return mapEntries(left, (part, key) =>
        inner(part, key, () => presets.map((preset) => getOwn(preset, key))),
      );
    // A row may have moved, so it may come from any of them.
    const rows = presets.flatMap(listOf).filter((row) => hasExpression(JSON.stringify(row, withoutBigints)));
    return Array.isArray(left) ? left.map((row, index) => inner(row, index, () => rows)) : left;
  }
  if (!isObject(answer) || !copiesParts(visible)) return answer;
  return without(answer, rootFieldOf(visible), [visible.defaultValues]);
}

const withoutBigints = (_key: string, value: unknown): unknown =>
  typeof value === 'bigint' ? 0 : (value ?? null);
