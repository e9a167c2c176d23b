import { canonicalJson, getOwn, isObject } from '../../../forms/json.ts';
import { humanize } from '../../i18n/formats.ts';
import type { ValueSchema } from './value-schema.ts';

const isNone = (value: unknown): boolean => ['', '""', 'null', '[]', '{}'].includes(canonicalJson(value));

interface Change {
  /** Of the field, and first of the sections around it. */
  titles: string[];
  schema: ValueSchema;
  before: unknown;
  after: unknown;
}

/** Sections are compared field by field, and lists as a whole. */
export function changesBetween(
  before: unknown,
  after: unknown,
  schema: ValueSchema,
  titles: string[],
): Change[] {
  if (canonicalJson(before) === canonicalJson(after) || (isNone(before) && isNone(after))) return [];
  if (![before, after].every((side) => isObject(side) || isNone(side)))
    return [{ titles, schema, before, after }];
  return schema.ordered(Object.keys({ ...(before as object), ...(after as object) })).flatMap((name) => {
    const field = schema.field(name);
    return changesBetween(getOwn(before, name), getOwn(after, name), field, [
      ...titles,
      field.title ?? humanize(name),
    ]);
  });
}
