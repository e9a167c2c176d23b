import type { Path } from '../../../../forms/form.ts';
import { attempt, entriesOf, getOwn, isObject, listOf } from '../../../../forms/json.ts';
import { startsWith } from '../../../../yaml/edit-data.ts';
import type { Source } from '../../source.ts';
import {
  leavesOf,
  type Requirement,
  requirementsOf,
  ruleFor,
  type Test,
  type WrittenRequirement,
} from './conditions.ts';
import { editList, type FormField, fieldAt, holdersOf, idOf, type Outline, unset } from './outline.ts';

/** A place where a custom rule names a field: as a key, or as an item of a list. */
export interface Mention {
  source: Source;
  isKey: boolean;
  /** It is behind a `$ref` or in one, so other fields may share it. */
  isShared: boolean;
}

const dependencyKeywords = ['dependencies', 'dependentSchemas', 'dependentRequired'];

/** Where the rules that the designer cannot show name this field. */
export function mentionsOf(outline: Outline, { path, key, holder, schema }: FormField): Mention[] {
  const root = outline.root.schema;
  const known = new Set(requirementsOf(outline).map((each) => each.holder.schema.at('allOf', each.index)));
  const itemsOf = (list: Source): Source[] => listOf(list.value).map((_, index) => list.at(index));
  const entries = (map: Source): Source[] => entriesOf(map.value).map(([name]) => map.at(name));

  /** Adds all the schemas that describe the same value. The map grows as it is read. */
  function withBranches(parts: Map<Source, boolean>): Map<Source, boolean> {
    for (const [part, isShared] of parts) {
      if (!isObject(part.value)) continue;
      const branches = [
        ...['if', 'then', 'else', 'not'].map((keyword) => part.at(keyword)),
        ...['allOf', 'anyOf', 'oneOf'].flatMap((keyword) => itemsOf(part.at(keyword))),
        ...dependencyKeywords.flatMap((keyword) => entries(part.at(keyword))),
      ];
      for (const branch of branches)
        if (isObject(branch.value) && !known.has(branch)) parts.set(branch, isShared);
      const target = pointerOf(part.value.$ref);
      if (target && !parts.has(root.at(...target))) parts.set(root.at(...target), true);
    }
    return parts;
  }

  let parts = withBranches(new Map([[root, false]]));
  for (const around of path.slice(0, -1)) {
    const keys = typeof around === 'number' ? ['items'] : ['properties', around];
    parts = withBranches(new Map([...parts].map(([part, isShared]) => [part.at(...keys), isShared])));
  }
  const mentions = [...parts].flatMap(([part, isShared]): Mention[] => {
    const own = (keyword: string): string[] => (part === holder.schema ? [] : [keyword]);
    const keys = [...own('properties'), ...dependencyKeywords].map((keyword) => part.at(keyword, key));
    const lists = [
      ...own('required').map((keyword) => part.at(keyword)),
      ...dependencyKeywords.flatMap((keyword) => entries(part.at(keyword))),
    ];
    // Items come first, since a list's own key may be about to change.
    return [
      ...lists
        .flatMap(itemsOf)
        .flatMap((source) => (source.value === key ? { source, isKey: false, isShared } : [])),
      ...keys.flatMap((source) => (source.value === undefined ? [] : { source, isKey: true, isShared })),
    ];
  });
  const place = schema.path.slice(root.path.length);
  const pointing = referencesIn(root).filter(({ value }) => startsWith(pointerOf(value) ?? [], place));
  return [
    ...mentions.toSorted((one, other) => other.source.path.length - one.source.path.length),
    ...pointing.map((source) => ({ source, isKey: false, isShared: true })),
  ];
}

function pointerOf(reference: unknown): Path | undefined {
  if (typeof reference !== 'string' || !reference.startsWith('#/')) return undefined;
  const keys = attempt(() => decodeURIComponent(reference).split('/').slice(1));
  return keys?.map((key) => key.replaceAll('~1', '/').replaceAll('~0', '~'));
}

function referencesIn(source: Source): Source[] {
  const found: Path[] = [];
  const visit = (value: unknown, path: Path): void => {
    if (typeof getOwn(value, '$ref') === 'string') found.push([...path, '$ref']);
    for (const [key, part] of Array.isArray(value) ? value.entries() : entriesOf(value))
      visit(part, [...path, key]);
  };
  visit(source.value, []);
  return found.map((path) => source.at(...path));
}

/** The fields outside this one that are shown or required by its answer. */
export function dependentsOf(outline: Outline, { path }: FormField): FormField[] {
  const required = requirementsOf(outline)
    .filter(({ tests }) => tests.some((test) => startsWith(test.field, path)))
    .map(({ field }) => fieldAt(outline, field));
  return outline.fields.filter(
    (field) =>
      !startsWith(field.path, path) &&
      (required.includes(field) || leavesOf(field).some(({ target }) => target && startsWith(target, path))),
  );
}

/**
 * Writes each requirement as `change` returns it, and drops those left with no test. `placeOf` says where a holder
 * is about to be, so call this before the edit that moves it.
 */
export function changeRequirements(
  outline: Outline,
  change: (requirement: WrittenRequirement) => Requirement | undefined,
  added: Requirement[] = [],
  placeOf = (path: Path): Path => path,
): void {
  const written = (next: Requirement | undefined): ReturnType<typeof ruleFor> =>
    next?.tests.length ? ruleFor(next) : undefined;
  const changes = [
    ...requirementsOf(outline).map((old) => ({ old, next: written(change(old)) })),
    ...added.map((each) => ({ old: undefined, next: written(each) })),
  ];
  for (const holder of holdersOf(outline)) {
    const rules = holder.schema.at('allOf');
    const removed: number[] = [];
    const arrived: unknown[] = [];
    for (const { old, next } of changes) {
      const belongs = next !== undefined && idOf(next.at) === idOf(placeOf(holder.path));
      if (old?.holder === holder && belongs) rules.at(old.index).set(next.rule);
      else if (old?.holder === holder) removed.push(old.index);
      else if (belongs) arrived.push(next.rule);
    }
    editList(rules, removed, arrived);
  }
}

type Comparison = Pick<Test, 'operator' | 'value'>;

/** Changes every comparison with a field at or below `path`, or drops it if `change` returns undefined. */
export function changeComparisons(
  outline: Outline,
  path: Path,
  change: (comparison: Comparison) => Comparison | undefined,
  keeps = (_field: Path): boolean => true,
): void {
  for (const field of outline.fields.filter((each) => keeps(each.path))) {
    const affected = leavesOf(field).filter(({ target }) => target && startsWith(target, path));
    if (affected.length === 0) continue;
    const changed = (source: Source): unknown => {
      const join = ['and', 'or'].find((each) => Array.isArray(getOwn(source.value, each)));
      if (join) {
        const parts = listOf(source.at(join).value).flatMap(
          (_, index) => changed(source.at(join, index)) ?? [],
        );
        return parts.length > 1 ? { [join]: parts } : parts[0];
      }
      const [operator, value] = entriesOf(source.value).find(([key]) => key !== 'field') ?? [];
      if (!operator || !affected.some((leaf) => leaf.source === source)) return source.value;
      const each = [value].flat().flatMap((one) => change({ operator, value: one } as Comparison) ?? []);
      const values = each.map((comparison) => comparison.value);
      const name = getOwn(source.value, 'field');
      return each[0] && { field: name, [each[0].operator]: Array.isArray(value) ? values : values[0] };
    };
    const condition = field.ui.at('ui:displayIf');
    const next = changed(condition);
    if (next === undefined) unset(condition, field.ui);
    else condition.set(next);
  }
  changeRequirements(outline, (requirement) => {
    const tests = requirement.tests.flatMap((test) => {
      const next = startsWith(test.field, path) ? change(test) : test;
      return next ? { ...test, ...next } : [];
    });
    return keeps(requirement.field) ? { ...requirement, tests } : undefined;
  });
}
