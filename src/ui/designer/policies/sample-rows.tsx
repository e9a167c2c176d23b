import type { ReactNode } from 'react';
import { getOwn, listOf } from '../../../forms/json.ts';
import { useI18n } from '../../i18n/i18n.tsx';
import type { Field } from '../pickers/fields.ts';
import { LiteralInput } from '../pickers/literal-input.tsx';
import { isLiteral, writeLiteral } from '../pickers/syntax.ts';

interface Props {
  field: Field;
  /** As they are written. */
  stages: unknown;
  value: unknown;
  onChange(rows: unknown[]): void;
}

const maxRows = 100;

/** How many rows a sample request's list has, and what each holds in the fields that the stages read. */
export function SampleRows({ field, stages, value, onChange }: Props): ReactNode {
  const { t } = useI18n();
  const rows = listOf<object>(value);
  const written = JSON.stringify(stages ?? []);
  const columns = (field.columns ?? []).filter(({ key }) => written.includes(`pluck(${writeLiteral(key)}`));
  const resized = (count: number): object[] =>
    Array.from({ length: Math.min(count, maxRows) }, (_, at) => rows[at] ?? rows[0] ?? {});
  return (
    <>
      <LiteralInput
        label={t('Rows in {list}', { list: field.label })}
        type={{ kind: 'number', isInteger: true }}
        value={rows.length || undefined}
        onChange={(count) => onChange(resized(Number(count)))}
      />
      {(rows.length > 0 ? columns : []).map((column) => {
        const first = getOwn(rows[0], column.key);
        return (
          <LiteralInput
            key={column.key}
            label={t('{field} in each row', { field: column.label })}
            type={column}
            value={isLiteral(first) ? first : undefined}
            onChange={(next) => onChange(rows.map((row) => ({ ...row, [column.key]: next })))}
          />
        );
      })}
    </>
  );
}
