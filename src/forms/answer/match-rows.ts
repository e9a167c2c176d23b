import { groupBy } from '../../core/collections.ts';
import type { Field } from '../field.ts';
import { getOwn, isObject } from '../json.ts';
import type { StepBudget } from '../schema/step-budget.ts';
import { schemasFor } from '../schema/traversal.ts';
import { valueKey } from '../schema/value-keywords.ts';
import type { SchemaReader } from './field-context.ts';

/** A row's read-only values, by column. */
export interface RowFingerprint {
  values: Map<string, string>;
  /** The columns whose value is not the default. A new row has the defaults too, so only these identify a row. */
  distinctive: string[];
}

/** The index of the preset row that a row came from, or why there is none. `oneOf` is any of several that fit. */
export type RowOrigin = number | 'added' | 'unknown' | { oneOf?: number };

/**
 * Finds the preset that each row of an answer came from, each at most once, by the read-only values that both
 * have. A row's position counts only among presets that fit it. `canGrow` is whether rows can be added.
 */
export function matchRows(
  rows: RowFingerprint[],
  presets: RowFingerprint[],
  canGrow: boolean,
  budget: StepBudget,
): RowOrigin[] {
  const columns = new Set(presets.flatMap(({ distinctive }) => distinctive));
  const identityOf = ({ values, distinctive }: RowFingerprint): string =>
    JSON.stringify(
      distinctive.filter((column) => columns.has(column)).map((column) => [column, values.get(column)]),
    );
  const [keys, presetKeys] = [rows.map(identityOf), presets.map(identityOf)];
  const hasNoKey = (index: number): boolean => keys[index] === '[]';
  const fits = (index: number, origin: number): boolean => {
    const [row, preset] = [rows[index] as RowFingerprint, presets[origin] as RowFingerprint];
    budget.spend(1 + row.values.size / 4);
    const shared = [...row.values].filter(([column]) => preset.values.has(column));
    return (
      (shared.length > 0 || hasNoKey(index)) &&
      shared.every(([column, value]) => preset.values.get(column) === value)
    );
  };

  const origins: (RowOrigin | undefined)[] = keys.map((key, index) =>
    key === presetKeys[index] ? index : undefined,
  );
  const displaced = [...presets.keys()].filter((index) => origins[index] === undefined).reverse();
  const alike = groupBy(displaced, (index) => presetKeys[index]);
  for (const [index, key] of keys.entries()) origins[index] ??= alike.get(key)?.pop();
  if (!origins.includes(undefined)) return origins as RowOrigin[];

  const staysInPlace = (origin: RowOrigin | undefined, index: number): boolean =>
    origin === undefined ? !(canGrow && hasNoKey(index)) && fits(index, index) : origin === index;
  if (rows.length === presets.length && origins.every(staysInPlace)) return [...rows.keys()];

  // Rows that are alike are one choice.
  const free = [...alike.values()].filter((group) => group.length > 0);
  const byColumn = new Map(
    Array.from(columns, (column) => {
      budget.spend(free.length / 2);
      return [column, groupBy(free, ([origin]) => presets[origin as number]?.values.get(column))];
    }),
  );
  const choicesFor = (index: number): number[][] => {
    const lists = [...(rows[index] as RowFingerprint).values].flatMap(([column, value]) => {
      const groups = byColumn.get(column);
      return groups ? [[groups.get(value) ?? [], groups.get(undefined) ?? []] as const] : [];
    });
    const [fewest = []] = lists.sort(([a, b], [c, d]) => a.length + b.length - c.length - d.length);
    const choices = fewest.flat();
    budget.spend(choices.length / 8);
    return choices.filter(([origin]) => origin !== undefined && fits(index, origin));
  };
  // If no row can be identified, a new row looks the same as a preset one.
  const anyIsIdentified = keys.some((_key, index) => !hasNoKey(index));
  return origins.map((origin, index) => {
    if (origin !== undefined) return origin;
    if (hasNoKey(index)) return anyIsIdentified || free.length === 0 ? 'added' : {};
    const [choice, other] = choicesFor(index);
    return other ? { oneOf: choice?.pop() } : (choice?.pop() ?? 'unknown');
  });
}

/** Normalizes the values, so that a client may send a number as text. */
export function fingerprintOf(
  item: Field,
  itemSchemas: unknown[],
  row: unknown,
  reader: SchemaReader,
): RowFingerprint {
  const { budget } = reader;
  const fingerprint: RowFingerprint = { values: new Map(), distinctive: [] };

  function normalizedText(value: unknown, { parts }: Field): string {
    if (typeof value === 'object') return valueKey(value, budget);
    const isNumeric = parts.some(({ type }) => type === 'number' || type === 'integer');
    return String(isNumeric && Number.isFinite(Number(value)) ? Number(value) : value);
  }

  function visit(field: Field, schemas: unknown[], value: unknown, column: string, inLocked: boolean): void {
    budget.spend(1);
    if (value === undefined || value === null || value === '') return;
    const locked = inLocked || reader.locking(field, schemas) !== undefined;
    if (isObject(value) && field.names.size > 0) {
      const parts = reader.applying(schemas, value);
      for (const name of field.names) {
        const inner = parts.flatMap((part) => schemasFor(part, name, budget));
        visit(field.child(name), inner, getOwn(value, name), `${column}/${name}`, locked);
      }
    } else if (locked && Array.isArray(value)) {
      for (const [index, part] of value.entries())
        visit(field.child(index), [], part, `${column}/${index}`, true);
    } else if (locked) {
      const text = normalizedText(value, field);
      fingerprint.values.set(column, text);
      const isDefault = field.parts.some(
        (part) => 'default' in part && normalizedText(part.default, field) === text,
      );
      if (!isDefault) fingerprint.distinctive.push(column);
    }
  }

  visit(item, itemSchemas, row, '', false);
  return fingerprint;
}
