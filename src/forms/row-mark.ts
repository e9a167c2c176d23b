import type { Field } from './field.ts';
import { isObject, own } from './json.ts';
import type { Mark } from './pair-rows.ts';
import { schemasFor } from './schema/parts.ts';
import { keyOf } from './schema/value-faults.ts';
import type { SchemaReader } from './schema-reader.ts';

/** What tells one row from another: its read-only values, however a client spells them. */
export function markOf(item: Field, itemSchemas: unknown[], row: unknown, reader: SchemaReader): Mark {
  const { work } = reader;
  const mark: Mark = { values: new Map(), telling: [] };

  function spelling(value: unknown, { parts }: Field): string {
    if (typeof value === 'object') return keyOf(value, work);
    const isNumeric = parts.some(({ type }) => type === 'number' || type === 'integer');
    return String(isNumeric && Number.isFinite(Number(value)) ? Number(value) : value);
  }

  function visit(field: Field, schemas: unknown[], value: unknown, column: string, inLocked: boolean): void {
    work.spend(1);
    if (value === undefined || value === null || value === '') return;
    const locked = inLocked || reader.locking(field, schemas) !== undefined;
    if (isObject(value) && field.names.size > 0) {
      const parts = reader.applying(schemas, value);
      for (const name of field.names) {
        const inner = parts.flatMap((part) => schemasFor(part, name, work));
        visit(field.child(name), inner, own(value, name), `${column}/${name}`, locked);
      }
    } else if (locked && Array.isArray(value)) {
      for (const [index, part] of value.entries())
        visit(field.child(index), [], part, `${column}/${index}`, true);
    } else if (locked) {
      const text = spelling(value, field);
      mark.values.set(column, text);
      const isDefault = field.parts.some(
        (part) => 'default' in part && spelling(part.default, field) === text,
      );
      if (!isDefault) mark.telling.push(column);
    }
  }

  visit(item, itemSchemas, row, '', false);
  return mark;
}
