import type { NativeSelectProps } from '@mantine/core';
import { createContext, type ReactNode, use } from 'react';
import { Select } from '../../common/inputs/select.tsx';
import { useI18n } from '../../i18n/i18n.tsx';
import type { Field } from './fields.ts';

/** For fields that come from no form, as those of a stored policy. */
interface FieldUse {
  onUse?(field: Field): void;
  /** Nothing says whether they can be missing, so a condition asks what to do then. */
  isUncertain?: boolean;
}

export const FieldUseContext = createContext<FieldUse>({});

interface Props extends Omit<NativeSelectProps, 'data' | 'value' | 'onChange'> {
  fields: readonly Field[];
  value: Field | undefined;
  /** Names the choice of no field, which is then always offered. */
  emptyLabel?: string;
  onChange(field: Field | undefined): void;
}

export function FieldSelect({ fields, value, emptyLabel, onChange, ...props }: Props): ReactNode {
  const { t } = useI18n();
  const { onUse } = use(FieldUseContext);
  const isListed = !value || fields.some(({ expression }) => expression === value.expression);
  const offered = isListed ? fields : [value, ...fields];
  const empty = emptyLabel || !value ? [{ value: '', label: emptyLabel ?? t('Choose a field') }] : [];
  return (
    <Select
      {...props}
      options={[...empty, ...offered.map(({ expression, label }) => ({ value: expression, label }))]}
      value={value?.expression ?? ''}
      onChange={(chosen) => {
        const field = offered.find(({ expression }) => expression === chosen);
        onChange(field);
        if (field) onUse?.(field);
      }}
    />
  );
}
