import { Checkbox, Group, Input } from '@mantine/core';
import type { ReactNode } from 'react';
import { entriesOf, getOwn, isObject, listOf } from '../../../../forms/json.ts';
import { Select } from '../../../common/inputs/select.tsx';
import { useI18n } from '../../../i18n/i18n.tsx';
import { Issues } from '../../issues.tsx';
import { CustomValue } from '../../pickers/custom-value.tsx';
import { AddButton, RemoveButton } from '../../pickers/row-buttons.tsx';
import type { Source } from '../../source.ts';
import { applyEdits } from '../edits/apply.ts';
import { followRename } from '../edits/references.ts';
import { freeName, signalsOf, stepsOf } from '../edits/steps.ts';
import { useProcess } from '../process-context.ts';
import classes from './panel.module.css';
import { NameInput } from './parts.tsx';

const kinds: Record<string, { type: string; format?: string }> = {
  text: { type: 'string' },
  number: { type: 'number' },
  integer: { type: 'integer' },
  boolean: { type: 'boolean' },
  date: { type: 'string', format: 'date' },
  instant: { type: 'string', format: 'date-time' },
};

/** The values that a signal brings, which later steps can then choose. Without any, it takes any payload. */
export function SignalFields({ name }: { name: string }): ReactNode {
  const { t } = useI18n();
  const { root } = useProcess();
  const schema = root.at('signals', name);
  const label = t('What “{name}” brings', { name });
  const isOpen = schema.value === true || schema.value === undefined;
  if (!isOpen && getOwn(schema.value, 'type') !== 'object')
    return <CustomValue source={schema} label={label} />;
  const [fields, required] = [schema.at('properties'), schema.at('required')];
  const keys = entriesOf(fields.value).map(([key]) => key);
  const requiredKeys = listOf(required.value);
  const setRequired = (next: readonly unknown[]): void => required.set(next.length > 0 ? next : undefined);
  const requiredWithout = (key: string): unknown[] => requiredKeys.filter((each) => each !== key);

  function add(): void {
    if (isOpen) schema.set({ type: 'object' });
    fields.at(freeName('name', new Set(keys))).set(kinds.text);
  }
  function rename(old: string, key: string): void {
    for (const { fields: step } of stepsOf(root.value)) {
      const payload = ['steps', String(step.id), 'payload'];
      if (signalsOf(step).includes(name))
        applyEdits(root, followRename(root.value, [...payload, old], [...payload, key]));
    }
    fields.at(old).rename(key);
    setRequired(requiredKeys.map((each) => (each === old ? key : each)));
  }
  function remove(key: string): void {
    const hasMore = entriesOf(schema.value).some(
      ([each]) => !['type', 'properties', 'required'].includes(each),
    );
    if (keys.length === 1 && !hasMore) schema.set(true);
    else {
      fields.at(key).set(undefined);
      setRequired(requiredWithout(key));
    }
  }

  return (
    <Input.Wrapper
      className={classes.rows}
      data-rows
      role="group"
      aria-label={label}
      labelElement="div"
      label={label}
    >
      {keys.map((key, index) => (
        // biome-ignore lint/suspicious/noArrayIndexKey: a row keeps the focus when it is renamed
        <fieldset key={index} className={classes.card} aria-label={key}>
          <Group gap={6} align="end" wrap="nowrap">
            <NameInput
              isFree
              label={t('Name')}
              value={key}
              taken={keys}
              onChange={(next) => rename(key, next)}
            />
            <Kind field={fields.at(key)} />
            <RemoveButton label={t('Remove {name}', { name: key })} onClick={() => remove(key)} />
          </Group>
          <Checkbox
            label={t('Refuse the signal without it')}
            checked={requiredKeys.includes(key)}
            onChange={({ currentTarget: { checked } }) =>
              setRequired(checked ? [...requiredKeys, key] : requiredWithout(key))
            }
          />
        </fieldset>
      ))}
      <Issues source={schema} />
      <AddButton label={t('Add a value')} onClick={add} />
    </Input.Wrapper>
  );
}

function Kind({ field }: { field: Source }): ReactNode {
  const { t } = useI18n();
  const { type, format, title, description } = isObject(field.value) ? field.value : {};
  const [kind] = Object.entries(kinds).find(([, each]) => each.type === type && each.format === format) ?? [];
  const names = {
    text: t('Text'),
    number: t('Number'),
    integer: t('Whole number'),
    boolean: t('Yes or no'),
    date: t('Date'),
    instant: t('Date and time'),
  };
  return (
    <Select<string>
      label={t('Kind')}
      flex={1}
      options={kind ? names : { custom: t('Custom'), ...names }}
      value={kind ?? 'custom'}
      // Its limits go, since the check refuses those of another type.
      onChange={(next) => field.set({ ...kinds[next], title, description })}
    />
  );
}
