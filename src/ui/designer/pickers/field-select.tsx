import type { NativeSelectProps } from '@mantine/core';
import type { ReactNode } from 'react';
import { Select } from '../../common/inputs/select.tsx';
import { useI18n } from '../../i18n/i18n.tsx';
import type { Field } from './fields.ts';

interface Props extends Omit<NativeSelectProps, 'data' | 'value' | 'onChange'> {
  fields: readonly Field[];
  value: Field | undefined;
  /** Names the choice of no field, which is then always offered. */
  emptyLabel?: string;
  onChange(field: Field | undefined): void;
}

export function FieldSelect({ fields, value, emptyLabel, onChange, ...props }: Props): ReactNode {
  const { t } = useI18n();
  const isListed = !value || fields.some(({ expression }) => expression === value.expression);
  const offered = isListed ? fields : [value, ...fields];
  const empty = emptyLabel || !value ? [{ value: '', label: emptyLabel ?? t('Choose a field') }] : [];
  return (
    <Select
      {...props}
      options={[...empty, ...offered.map(({ expression, label }) => ({ value: expression, label }))]}
      value={value?.expression ?? ''}
      onChange={(chosen) => onChange(offered.find(({ expression }) => expression === chosen))}
    />
  );
}
