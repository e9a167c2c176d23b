import { groupBy } from '../core/collections.ts';
import type { Work } from './schema/work.ts';

/** A row's read-only values, by column. */
export interface Mark {
  values: Map<string, string>;
  /** The columns that hold more than the default, which a new row has too. */
  telling: string[];
}

/** The index of the preset row that a row came from, or why there is none. `oneOf` is any of several that fit. */
export type Source = number | 'added' | 'unknown' | { oneOf?: number };

/**
 * Finds the preset that each row of an answer came from, each at most once, by the read-only values that both
 * have. A row's position counts only among presets that fit it. `canGrow` is whether rows can be added.
 */
export function pairRows(rows: Mark[], presets: Mark[], canGrow: boolean, work: Work): Source[] {
  const columns = new Set(presets.flatMap(({ telling }) => telling));
  const keyOf = ({ values, telling }: Mark): string =>
    JSON.stringify(
      telling.filter((column) => columns.has(column)).map((column) => [column, values.get(column)]),
    );
  const [keys, presetKeys] = [rows.map(keyOf), presets.map(keyOf)];
  const isBlank = (index: number): boolean => keys[index] === '[]';
  const fits = (index: number, source: number): boolean => {
    const [row, preset] = [rows[index] as Mark, presets[source] as Mark];
    work.spend(1 + row.values.size / 4);
    const shared = [...row.values].filter(([column]) => preset.values.has(column));
    return (
      (shared.length > 0 || isBlank(index)) &&
      shared.every(([column, value]) => preset.values.get(column) === value)
    );
  };

  const sources: (Source | undefined)[] = keys.map((key, index) =>
    key === presetKeys[index] ? index : undefined,
  );
  const displaced = [...presets.keys()].filter((index) => sources[index] === undefined).reverse();
  const alike = groupBy(displaced, (index) => presetKeys[index]);
  for (const [index, key] of keys.entries()) sources[index] ??= alike.get(key)?.pop();
  if (!sources.includes(undefined)) return sources as Source[];

  const staysInPlace = (source: Source | undefined, index: number): boolean =>
    source === undefined ? !(canGrow && isBlank(index)) && fits(index, index) : source === index;
  if (rows.length === presets.length && sources.every(staysInPlace)) return [...rows.keys()];

  // Rows that are alike are one choice.
  const free = [...alike.values()].filter((group) => group.length > 0);
  const byColumn = new Map(
    Array.from(columns, (column) => {
      work.spend(free.length / 2);
      return [column, groupBy(free, ([source]) => presets[source as number]?.values.get(column))];
    }),
  );
  const choicesFor = (index: number): number[][] => {
    const lists = [...(rows[index] as Mark).values].flatMap(([column, value]) => {
      const groups = byColumn.get(column);
      return groups ? [[groups.get(value) ?? [], groups.get(undefined) ?? []] as const] : [];
    });
    const [fewest = []] = lists.sort(([a, b], [c, d]) => a.length + b.length - c.length - d.length);
    const choices = fewest.flat();
    work.spend(choices.length / 8);
    return choices.filter(([source]) => source !== undefined && fits(index, source));
  };
  // Where no row says which it is, a new row looks the same as a preset one.
  const anySpeaks = keys.some((_key, index) => !isBlank(index));
  return sources.map((source, index) => {
    if (source !== undefined) return source;
    if (isBlank(index)) return anySpeaks || free.length === 0 ? 'added' : {};
    const [choice, other] = choicesFor(index);
    return other ? { oneOf: choice?.pop() } : (choice?.pop() ?? 'unknown');
  });
}
