import { parseTemplate } from '../../../expressions/template.ts';
import { attempt } from '../../../forms/json.ts';
import type { Field, FieldType } from '../pickers/fields.ts';
import { writePath } from '../pickers/syntax.ts';

/** The paths in `contextData` that the texts of a value read, each once, with the root first. */
export function pathsReadBy(written: unknown): string[][] {
  const within = (value: unknown): string[][] => {
    if (typeof value === 'object' && value !== null) return Object.values(value).flatMap(within);
    const roots = ['contextData', 'person', 'requester'];
    const template = typeof value === 'string' ? attempt(() => parseTemplate(value, roots)) : undefined;
    return (template?.references ?? [])
      .filter(({ root, path }) => root === 'contextData' && path.length > 0)
      .map(({ root, path }) => [
        root,
        ...(path.length > 1 && path.at(-1) === 'length' ? path.slice(0, -1) : path),
      ]);
  };
  return [...new Map(within(written).map((path) => [writePath(path), path])).values()];
}

/** A value of this type, to start a sample request with. */
export function exampleOf(type: FieldType & Pick<Field, 'columns'>, userId: string): unknown {
  const { kind, options, isText, isInteger, columns } = type;
  if (columns) return [Object.fromEntries(columns.map((column) => [column.key, exampleOf(column, userId)]))];
  const today = new Date().toISOString().slice(0, 10);
  const number = isInteger ? 1 : 100;
  return {
    number: isText ? String(number) : number,
    text: 'abc',
    boolean: false,
    choice: options?.[0]?.value,
    date: today,
    instant: `${today}T12:00:00.000Z`,
    person: userId,
    list: [],
    other: undefined,
  }[kind];
}

/** The keys of a field that a person names: `supplier.isNew` as it is, and "Cost centre" as `costCentre`. */
export function keysOfName(name: string): string[] {
  const camel = (words: string): string =>
    words.toLowerCase().replace(/\s+(.)/gu, (_, first: string) => first.toUpperCase());
  return name
    .split('.')
    .map((part) => part.trim())
    .filter(Boolean)
    .map((part) => (/\s|^\p{Lu}\p{Ll}+$/u.test(part) ? camel(part) : part));
}
