import { hasExpression } from '../../expressions/template.ts';
import type { Form, Path } from '../form.ts';
import { entriesOf } from '../json.ts';
import { noBranches, partsOf, schemasFor } from '../schema/parts.ts';
import { indexOf } from '../schema/references.ts';
import { schemasIn } from '../schema/subschemas.ts';
import { valueFaults } from '../schema/value-faults.ts';
import type { Work } from '../schema/work.ts';
import type { Report } from './report.ts';

/** A default that is written out must have its field's type and format. It may be unfinished in other ways. */
export function checkDefaults({ jsonSchema, defaultValues }: Form, work: Work, report: Report): void {
  const { references } = indexOf(jsonSchema);

  function visit(value: unknown, schemas: unknown[], path: Path): void {
    const isConverted =
      value instanceof Date ||
      typeof value === 'bigint' ||
      (typeof value === 'string' && hasExpression(value));
    if (value === undefined || isConverted || schemas.length === 0) return;
    const parts = partsOf(schemas, references, noBranches, work);
    const [fault] = parts.flatMap(({ type, format }) =>
      valueFaults({ type, format: value ? format : undefined }, value, work),
    );
    if (fault) report(path, fault);
    for (const [key, part] of Array.isArray(value) ? value.entries() : entriesOf(value))
      visit(
        part,
        parts.flatMap((schema) => schemasFor(schema, key, work)),
        [...path, key],
      );
  }

  for (const [schema, path] of schemasIn(jsonSchema))
    visit(schema.default, [schema], ['jsonSchema', ...path, 'default']);
  if (Object.keys(defaultValues).length > 0) visit(defaultValues, [jsonSchema], ['defaultValues']);
}
