import { Input } from '@mantine/core';
import { type ReactNode, useId, useState } from 'react';
import type { ValueChoice } from '../../../documents/values.ts';
import { Select } from '../../common/inputs/select.tsx';
import { Muted } from '../../common/layout/panel.tsx';
import { useI18n } from '../../i18n/i18n.tsx';
import { useCatalog } from '../catalog.ts';
import { Issues } from '../issues.tsx';
import type { Source } from '../source.ts';
import { CustomValue } from './custom-value.tsx';
import { fieldsOf } from './fields.ts';
import { NumberInput } from './literal-input.tsx';
import classes from './pickers.module.css';
import { unfinishedValue } from './syntax.ts';
import { businessUnits, elapsedUnits, readTime, type Time, type Unit, unitNames, writeTime } from './time.ts';

interface Props {
  source: Source;
  label?: string;
  description?: string;
  /** Stands in the empty amount, and says what applies then. */
  placeholder?: string;
  /** Its dates are offered. */
  values?: readonly ValueChoice[];
  /** Offers business time, which only a task's times can be in. */
  business?: boolean;
  /** An empty amount is a problem, and does not remove the value. */
  required?: boolean;
}

/** Edits a duration, or a date that the request gives. */
export function TimePicker({
  source,
  label,
  description,
  placeholder,
  values,
  business,
  required,
}: Props): ReactNode {
  const { t } = useI18n();
  const id = useId();
  const { timeZone } = useCatalog();
  // The text has no unit while it has no amount.
  const [lastUnit, setLastUnit] = useState<Unit>(business ? 'business days' : 'days');
  const fields = values ? fieldsOf(t, values) : [];
  const time = readTime(source.value, fields);
  const name = label ?? t('Time');
  if (!time) return <CustomValue source={source} label={name} />;
  const { amount, field, unit = lastUnit } = time;
  // A date that may be empty would stop the run.
  const dates = fields.filter(
    (each) =>
      each.expression === field?.expression || (!each.isOptional && ['date', 'instant'].includes(each.kind)),
  );
  const units = [...new Set<Unit>([...(business ? businessUnits : []), ...elapsedUnits, unit])];
  function write(next: Time, isInvalid = false): void {
    setLastUnit(next.unit ?? unit);
    source.set(writeTime(next) ?? (required || isInvalid ? unfinishedValue : undefined));
  }
  return (
    <fieldset className={classes.group} aria-labelledby={id}>
      <Input.Label id={id} labelElement="div">
        {name}
      </Input.Label>
      {description && <Input.Description mb={5}>{description}</Input.Description>}
      <div className={classes.time}>
        {!field && (
          <NumberInput
            aria-label={name}
            placeholder={placeholder}
            type={{ kind: 'number' }}
            value={amount}
            onChange={(next, isInvalid) => write({ amount: next, unit }, isInvalid)}
          />
        )}
        <Select
          aria-label={t('Unit')}
          options={[
            ...units.map((value) => ({ value, label: unitNames(t)[value] })),
            ...dates.map((date) => ({
              value: `@${date.expression}`,
              label: t('The date in “{field}”', { field: date.label }),
            })),
          ]}
          value={field ? `@${field.expression}` : unit}
          onChange={(chosen) => {
            const date = dates.find(({ expression }) => `@${expression}` === chosen);
            write(
              date ? { field: date, timeZone } : { amount, unit: chosen as Unit },
              source.value === unfinishedValue,
            );
          }}
        />
      </div>
      {field?.kind === 'date' && (
        <Muted size="xs" mt={4}>
          {t('When that day begins in the time zone {zone}.', { zone: time.timeZone ?? 'UTC' })}
        </Muted>
      )}
      <Issues source={source} />
    </fieldset>
  );
}
