import { isIndex } from '../field-tree.ts';
import type { JsonSchema } from '../form.ts';
import { entriesOf, isObject, typeOf } from '../json.ts';

// What is known of a value before there is a run. A shape errs on the side of allowing too much.

export type ValueType = 'string' | 'number' | 'boolean' | 'date' | 'array' | 'object';

/** A certain mistake refuses publishing, and any other is a warning. */
export interface Mistake {
  message: string;
  isCertain: boolean;
}

export interface Shape {
  /** Empty if it may be anything. */
  types: readonly ValueType[];
  /** All the values that can occur, if they are known. */
  choices?: readonly unknown[];
  /** Whether the definition itself writes the `choices` out. */
  isWritten?: boolean;
  /** Whether a look-up or the form itself supplies it, so that no one can type what they like. */
  isRestricted?: boolean;
  /** What people call each of the `choices`. */
  choiceLabels?: readonly string[];
  label?: string;
  /** Which of Batonflow's own values it is, if it is one. */
  builtIn?: string;
  format?: string;
  currency?: string;
  /** The schemas that it meets in every case. */
  schemas?: readonly JsonSchema[];
  /** Set if it may be missing: whenever someone leaves it out, or only in certain cases. */
  missing?: 'optional' | 'conditional';
  /** The path that it was first read by, such as `input.amount`, or that of the value which it is missing with. */
  origin?: string;
  names: readonly string[];
  /** Whether it can have fields besides `names`. */
  others: 'none' | 'unlikely' | 'any';
  /** The field of one of its `names`. */
  field?(name: string): Shape;
  item?(): Shape;
  /** The items of a list that is written out. */
  elements?(): Shape[];
  /** Says more than that it has no such field. */
  whyAbsent?(name: string): Mistake | undefined;
  /** Says more than that the value is none of the `choices`. */
  whyNever?(value: unknown): Mistake | undefined;
}

export const anything: Shape = { types: [], names: [], others: 'any' };

/** A union of more than this is not worth following. */
export const maxAlternatives = 20;
/** Nor is one with more fields and choices than this. */
const maxMerged = 2000;

/** Shapes are made from each other, so one that was worked out on each reading would double the work at each level. */
export function lazily<Key = void, Value = Shape>(compute: (key: Key) => Value): (key: Key) => Value {
  const known = new Map<Key, Value>();
  return (key) => {
    if (!known.has(key)) known.set(key, compute(key));
    return known.get(key) as Value;
  };
}

export function plain(type: ValueType, rest?: Partial<Shape>): Shape {
  return { types: [type], names: [], others: type === 'object' ? 'any' : 'none', ...rest };
}

/** An object with exactly these fields. A function is called when its field is first read. */
export function record(fields: Iterable<[string, Shape | (() => Shape)]>, rest?: Partial<Shape>): Shape {
  const known = new Map(fields);
  const field = (name: string): Shape => {
    const found = known.get(name) ?? anything;
    const shape = typeof found === 'function' ? found() : found;
    known.set(name, shape);
    return shape;
  };
  return { types: ['object'], names: [...known.keys()], others: 'none', field, ...rest };
}

export function mayBe(shape: Shape, type: ValueType): boolean {
  return shape.types.length === 0 || shape.types.includes(type);
}

/** The shape of a value that is there only if its holder is. */
export function within(shape: Shape, missing: Shape['missing']): Shape {
  return !missing || shape.missing === 'optional' ? shape : { ...shape, missing };
}

/** Undefined if the holder is not known to have the key, and is not open to any. */
export function memberOf(holder: Shape, key: string): Shape | undefined {
  const isSequence = holder.types.includes('array') || holder.types.includes('string');
  if (holder.names.includes(key)) return within(holder.field?.(key) ?? anything, holder.missing);
  if (isSequence && key === 'length') return plain('number', { missing: holder.missing });
  if (isSequence && isIndex(key)) return within(holder.item?.() ?? anything, holder.missing);
  return holder.others === 'any' ? anything : undefined;
}

/** The shape of a value that has one of these. */
export function either(alternatives: readonly Shape[]): Shape {
  const shapes = [...new Set(alternatives)];
  const [first] = shapes;
  if (!first || shapes.length > maxAlternatives) return anything;
  if (shapes.length === 1) return first;
  const { missing, origin } = shapes.find((each) => each.missing) ?? {};
  const size = shapes.reduce((sum, { names, choices = [] }) => sum + names.length + choices.length, 0);
  if (size > maxMerged || shapes.some(({ types }) => types.length === 0))
    return { ...anything, missing, origin };
  const isListed = shapes.every(({ choices }) => choices);
  const lists = shapes.filter(({ types }) => types.includes('array'));
  return {
    types: [...new Set(shapes.flatMap(({ types }) => types))],
    choices: isListed ? [...new Set(shapes.flatMap(({ choices = [] }) => choices))] : undefined,
    isWritten: shapes.every(({ isWritten }) => isWritten),
    whyNever: first.whyNever,
    label: first.label,
    origin,
    format: shapes.every(({ format }) => format === first.format) ? first.format : undefined,
    missing,
    names: [...new Set(shapes.flatMap(({ names }) => names))],
    others:
      (['any', 'unlikely'] as const).find((kind) => shapes.some(({ others }) => others === kind)) ?? 'none',
    field: lazily((name: string) => {
      const found = shapes.flatMap((each) => memberOf({ ...each, missing: undefined }, name) ?? []);
      const declared = shapes.filter(({ names }) => names.includes(name));
      // An open alternative is unlikely to use another's name for something else.
      const fields = declared.map((each) => each.field?.(name) ?? anything);
      return within(either(fields), found.length < shapes.length ? 'conditional' : undefined);
    }),
    item: lazily(() => either(lists.map(({ item }) => item?.() ?? anything))),
  };
}

/** The shape of values that are like this example. It cannot tell what else they may have. */
export function shapeOfSample(sample: unknown): Shape {
  if (Array.isArray(sample)) return plain('array', { item: () => shapeOfSample(sample[0]) });
  if (isObject(sample))
    return record(
      entriesOf(sample).map(([name, value]) => [name, () => shapeOfSample(value)]),
      { others: 'any' },
    );
  return sample === null || sample === undefined || sample instanceof Date
    ? anything
    : plain(typeOf(sample) as ValueType);
}
