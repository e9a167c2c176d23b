import type { Path } from '../../../../forms/form.ts';
import {
  canonicalJson,
  entriesOf,
  getOwn,
  isObject,
  type JsonObject,
  listOf,
  memoize,
} from '../../../../forms/json.ts';
import { startsWith } from '../../../../yaml/edit-data.ts';
import type { Source } from '../../source.ts';
import { type FormField, type Holder, holdersOf, idOf, type Outline } from './outline.ts';

// A field is shown by its `ui:displayIf`, and required by an `if` and `then` in the `allOf` of something around it.
// Here both are a `Condition`, whose fields are paths from the top of the form.

const operators = ['value', 'not', 'above', 'below'] as const;

export interface Test {
  field: Path;
  operator: (typeof operators)[number];
  value: unknown;
  /** The field is a list, which must contain the value. */
  isList?: boolean;
}

export interface Condition {
  join: 'and' | 'or';
  tests: Test[];
}

function sharedStart(one: Path, other: Path): Path {
  const length = one.findIndex((key, index) => key !== other[index]);
  return length < 0 ? one : one.slice(0, length);
}

/** The path that a `ui:displayIf` on this field means by a name. */
function locate(from: FormField, name: string): Path | undefined {
  for (let holder: Holder | undefined = from.holder; holder; holder = holder.owner?.holder) {
    const { fields, path } = holder;
    const keys = [[name], name.split('.')].find(([first]) => fields.some(({ key }) => key === first));
    if (keys) return [...path, ...keys];
  }
  return undefined;
}

/** What a `ui:displayIf` on the field at `from` calls `target`. Undefined if it cannot reach it. */
export function nameFor(from: Path, target: Path, ids: ReadonlySet<string>): string | undefined {
  const shared = sharedStart(from.slice(0, -1), target.slice(0, -1));
  const keys = target.slice(shared.length);
  // A nearer field of the same name would be found first.
  const isShadowed = from.some(
    (_, depth) => depth > shared.length && ids.has(idOf([...from.slice(0, depth), ...keys.slice(0, 1)])),
  );
  const isSpellable = keys.every(
    (key) => typeof key === 'string' && (keys.length === 1 || !key.includes('.')),
  );
  return isShadowed || !isSpellable || startsWith(target, from) ? undefined : keys.join('.');
}

export interface Leaf {
  source: Source;
  /** Undefined if it names no field. */
  target?: Path;
}

/** The comparisons in a field's `ui:displayIf`, at any depth. */
export function leavesOf(field: FormField, source = field.ui.at('ui:displayIf')): Leaf[] {
  const name = getOwn(source.value, 'field');
  if (typeof name === 'string') return [{ source, target: locate(field, name) }];
  return ['and', 'or'].flatMap((join) =>
    listOf(source.at(join).value).flatMap((_, index) => leavesOf(field, source.at(join, index))),
  );
}

/** When the field is shown. It has no tests if that is always, and is undefined if it is more than one list of them. */
export function shownWhen(field: FormField): Condition | undefined {
  const written = field.ui.at('ui:displayIf').value;
  if (written === undefined) return { join: 'and', tests: [] };
  const join = getOwn(written, 'or') ? 'or' : 'and';
  const parts = listOf(getOwn(written, join) ?? [written]);
  const tests = parts.flatMap((part): Test[] => {
    const operator = operators.find((each) => getOwn(part, each) !== undefined);
    const target = locate(field, String(getOwn(part, 'field')));
    const value = operator && getOwn(part, operator);
    const isPlain = entriesOf(part).length === 2 && typeof value !== 'object';
    return operator && target && isPlain ? [{ field: target, operator, value }] : [];
  });
  return tests.length > 0 && tests.length === parts.length ? { join, tests } : undefined;
}

export function setShownWhen({ fields }: Outline, field: FormField, { join, tests }: Condition): void {
  const ids = new Set(fields.map(({ id }) => id));
  const parts = tests.map((test) => ({
    field: nameFor(field.path, test.field, ids),
    [test.operator]: test.value,
  }));
  field.ui.at('ui:displayIf').set(parts.length > 1 ? { [join]: parts } : parts[0]);
}

/** Whether showing `field` waits, directly or not, for `other`. Two fields that wait for each other never show. */
export function waitsFor(outline: Outline, field: FormField, other: FormField): boolean {
  const reached = new Set([field]);
  for (const each of reached) {
    if (each === other) return true;
    if (each.holder.owner) reached.add(each.holder.owner);
    for (const { target } of leavesOf(each))
      for (const found of outline.fields) if (target && startsWith(target, found.path)) reached.add(found);
  }
  return false;
}

/** Requires a field under a condition. */
export interface Requirement extends Condition {
  field: Path;
  /** The field is a list, which must not be empty either. */
  isList: boolean;
}

export interface WrittenRequirement extends Requirement {
  holder: Holder;
  /** In the holder's `allOf`. */
  index: number;
}

function testSchema({ operator, value, isList }: Test, keys: Path): JsonObject {
  const equal = isList ? { contains: { const: value } } : { const: value };
  const last = {
    value: equal,
    not: equal,
    above: { exclusiveMinimum: value },
    below: { exclusiveMaximum: value },
  };
  const schema = keys.reduceRight<JsonObject>(
    (inner, key) => ({ properties: { [key]: inner }, required: [key] }),
    last[operator],
  );
  return operator === 'not' ? { not: schema } : schema;
}

/** The rule, and the path of the holder that it belongs in. Undefined if a test would have to look into a row. */
export function ruleFor({
  field,
  isList,
  join,
  tests,
}: Requirement): { at: Path; rule: JsonObject } | undefined {
  const at = tests.reduce((shared, test) => sharedStart(shared, test.field.slice(0, -1)), field.slice(0, -1));
  if (tests.some((test) => test.field.includes(0, at.length) || startsWith(test.field, field)))
    return undefined;
  const parts = tests.map((test) => testSchema(test, test.field.slice(at.length)));
  const key = String(field.at(-1));
  const then = field
    .slice(at.length, -1)
    .reduceRight<JsonObject>(
      (inner, around) =>
        typeof around === 'number' ? { items: inner } : { properties: { [around]: inner } },
      { required: [key], ...(isList && { properties: { [key]: { minItems: 1 } } }) },
    );
  return {
    at,
    rule: { if: parts.length > 1 ? { [join === 'or' ? 'anyOf' : 'allOf']: parts } : parts[0], then },
  };
}

function readTest(written: unknown, at: Path): Test {
  const isNegated = getOwn(written, 'not') !== undefined;
  let schema = isNegated ? getOwn(written, 'not') : written;
  const field = [...at];
  for (
    let [entry] = entriesOf(getOwn(schema, 'properties'));
    entry;
    [entry] = entriesOf(getOwn(schema, 'properties'))
  ) {
    field.push(entry[0]);
    schema = entry[1];
  }
  const {
    exclusiveMinimum: above,
    exclusiveMaximum: below,
    contains,
  } = isObject(schema) ? schema : ({} as JsonObject);
  if (above !== undefined) return { field, operator: 'above', value: above };
  if (below !== undefined) return { field, operator: 'below', value: below };
  const value = getOwn(contains ?? schema, 'const');
  return { field, operator: isNegated ? 'not' : 'value', value, isList: contains !== undefined };
}

export function readRequirement(rule: unknown, at: Path): Requirement | undefined {
  const test = getOwn(rule, 'if');
  const join = getOwn(test, 'anyOf') ? 'or' : 'and';
  const tests = listOf(getOwn(test, 'anyOf') ?? getOwn(test, 'allOf') ?? [test]).map((part) =>
    readTest(part, at),
  );
  const field = [...at];
  let then = getOwn(rule, 'then');
  while (isObject(then) && !then.required) {
    const [key, inner] = entriesOf(then.properties)[0] ?? [0, then.items];
    field.push(key);
    then = inner;
  }
  field.push(String(listOf(getOwn(then, 'required'))[0]));
  const found: Requirement = { field, join, tests, isList: getOwn(then, 'properties') !== undefined };
  // Anything more in the rule would be lost when it is written again.
  const again = ruleFor(found);
  const isPlain = tests.every(({ value }) => value !== undefined && typeof value !== 'object');
  return isPlain && again?.at.length === at.length && canonicalJson(again.rule) === canonicalJson(rule)
    ? found
    : undefined;
}

/** The rules that say no more than `ruleFor` would. Any other is custom. */
export const requirementsOf: (outline: Outline) => WrittenRequirement[] = memoize((outline) => {
  const ids = new Set(outline.fields.map(({ id }) => id));
  return holdersOf(outline).flatMap((holder) =>
    listOf(holder.schema.at('allOf').value).flatMap((rule, index) => {
      const found = readRequirement(rule, holder.path);
      const isKnown = found && [found, ...found.tests].every(({ field }) => ids.has(idOf(field)));
      return isKnown ? { ...found, holder, index } : [];
    }),
  );
});
