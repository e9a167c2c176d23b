import { Checkbox, TextInput } from '@mantine/core';
import type { ReactNode } from 'react';
import type { ValueChoice } from '../../../documents/values.ts';
import { Select } from '../../common/inputs/select.tsx';
import { humanize } from '../../i18n/formats.ts';
import { useI18n } from '../../i18n/i18n.tsx';
import { useCatalog } from '../catalog.ts';
import { Issues } from '../issues.tsx';
import type { Source } from '../source.ts';
import { conditionFieldsOf } from './conditions/condition-fields.ts';
import { CustomValue } from './custom-value.tsx';
import { FieldSelect } from './field-select.tsx';
import { fieldAt } from './fields.ts';
import { type Limit, readLimit, writeLimit } from './limit.ts';
import classes from './pickers.module.css';

interface Props {
  source: Source;
  /** Those of the task's `contextData`. Undefined where they cannot be known, so that the name is typed. */
  values: readonly ValueChoice[] | undefined;
}

/** Edits an `eligibleIf` that compares a person's approval limit with an amount. */
export function LimitPicker({ source, values }: Props): ReactNode {
  const { t } = useI18n();
  const { attributes } = useCatalog();
  const amounts = values ? conditionFieldsOf(t, values).filter(({ kind }) => kind === 'number') : [];
  const limit = readLimit(source.value, amounts);
  if (!limit && source.value !== undefined)
    return <CustomValue source={source} label={t('Who may answer')} />;
  const change = (part: Limit): void => source.set(writeLimit({ ...limit, ...part }));
  const names = [...new Set([limit?.attribute ?? '', ...attributes])];
  const own = { label: t('The person’s limit'), value: limit?.attribute ?? '' };
  const amountLabel = t('Must cover');
  function turnOn(): void {
    const money = amounts.filter(
      ({ currency, formula }) => currency !== undefined && !formula?.endsWith('.max()'),
    );
    const [field, rival] = money.length > 0 ? money : amounts;
    change({ attribute: attributes.find((name) => /limit/i.test(name)), field: rival ? undefined : field });
  }
  return (
    <div className={classes.rows}>
      <Checkbox
        label={t('Only people with a high enough approval limit may answer')}
        checked={!!limit}
        onChange={() => (limit ? source.set(undefined) : turnOn())}
      />
      {limit && (
        <div className={classes.columns}>
          {attributes.length > 0 ? (
            <Select
              {...own}
              options={names.map((value) => ({ value, label: value ? humanize(value) : t('Choose') }))}
              onChange={(attribute) => change({ attribute })}
            />
          ) : (
            <TextInput
              {...own}
              placeholder={t('Its name in the directory')}
              onChange={(event) => change({ attribute: event.currentTarget.value.trim() })}
            />
          )}
          {values ? (
            <FieldSelect
              label={amountLabel}
              fields={amounts}
              value={limit.field}
              onChange={(field) => change({ field })}
            />
          ) : (
            <TextInput
              label={amountLabel}
              placeholder={t('The name of the amount')}
              value={limit.field?.path.slice(1).join('.') ?? ''}
              onChange={({ currentTarget }) => {
                const name = currentTarget.value.trim();
                const path = ['contextData', ...name.split('.')];
                change({ field: name ? { ...limit.field, ...fieldAt([], path, limit.field) } : undefined });
              }}
            />
          )}
        </div>
      )}
      <Issues source={source} />
    </div>
  );
}
