import { Group, Input } from '@mantine/core';

import type { ReactNode } from 'react';
import type { ValueChoice } from '../../../../documents/values.ts';
import { entriesOf, getOwn, isObject, listOf } from '../../../../forms/json.ts';
import { humanize } from '../../../i18n/formats.ts';
import { useI18n } from '../../../i18n/i18n.tsx';
import { Issues } from '../../issues.tsx';
import { AddButton, RemoveButton } from '../../pickers/row-buttons.tsx';
import { ValueField } from '../../pickers/value-field.tsx';
import type { Source } from '../../source.ts';
import { freeName } from '../edits/steps.ts';
import classes from './panel.module.css';
import { Field, followed, NameInput } from './parts.tsx';

interface Props {
  source: Source;
  values: ValueChoice[];
  label?: string;
  description?: string;
  /** Keys that have fields of their own. */
  without?: string[];
}

/** Values under names that the person chooses. */
export function NamedValues({ source, values, label, description, without = [] }: Props): ReactNode {
  const { t } = useI18n();
  if (source.value !== undefined && !isObject(source.value))
    return (
      <Field of={source}>
        <ValueField {...{ source, values, description }} label={label ?? t('Value')} />
      </Field>
    );
  const keys = entriesOf(source.value).map(([key]) => key);
  return (
    <Field of={source}>
      <Input.Wrapper
        className={classes.rows}
        data-rows
        role="group"
        aria-label={label}
        labelElement="div"
        {...{ label, description }}
      >
        {keys.map((key, index) =>
          without.includes(key) ? null : (
            // biome-ignore lint/suspicious/noArrayIndexKey: a row keeps the focus when it is renamed
            <div key={index} className={classes.card}>
              <Group gap={6} align="end" wrap="nowrap">
                <NameInput
                  isFree
                  label={t('Name')}
                  value={key}
                  taken={[...keys, ...without]}
                  onChange={source.at(key).rename}
                />
                <RemoveButton
                  label={t('Remove {name}', { name: key })}
                  onClick={() => source.at(key).set(undefined)}
                />
              </Group>
              <ValueField source={kept(source.at(key))} values={values} label={t('Value')} />
            </div>
          ),
        )}
        <AddButton
          label={t('Add a value')}
          onClick={() => source.at(freeName('name', new Set([...keys, ...without]))).set('')}
        />
      </Input.Wrapper>
      <Issues source={source} exact />
    </Field>
  );
}

/** Emptying the value must not remove its row. */
function kept(source: Source): Source {
  return { ...source, set: (value) => source.set(value ?? '') };
}

/** One field for each field of a JSON Schema, and names of the person's own where it has none. */
export function SchemaValues({
  source,
  values,
  schema,
  label,
  isRequired = true,
}: Props & { schema: unknown; label: string; isRequired?: boolean }): ReactNode {
  const fields = entriesOf(getOwn(schema, 'properties'));
  const type = getOwn(schema, 'type');
  if (fields.length === 0 && type !== undefined && type !== 'object')
    return (
      <Field of={source}>
        <ValueField {...{ source, values, label }} schema={Object(schema)} />
      </Field>
    );
  if (fields.length === 0 || (source.value !== undefined && !isObject(source.value)))
    return <NamedValues {...{ source, values, label }} />;
  const names = fields.map(([name]) => name);
  const required = listOf(getOwn(schema, 'required'));
  return (
    <fieldset className={classes.card} aria-label={label} data-field={source.path.at(-1)}>
      <Input.Label labelElement="div">{label}</Input.Label>
      {fields.map(([name, field]) => {
        const isLast = !isRequired && entriesOf(source.value).every(([key]) => key === name);
        // An optional part that is left empty would still need its required fields.
        const place = followed(
          source.at(name),
          (value) => value === undefined && isLast && source.set(undefined),
        );
        const props = { source: place, values, label: String(getOwn(field, 'title') ?? humanize(name)) };
        return getOwn(field, 'properties') ? (
          <SchemaValues key={name} {...props} schema={field} isRequired={required.includes(name)} />
        ) : (
          <ValueField
            key={name}
            {...props}
            schema={Object(field)}
            description={getOwn(field, 'description') as string | undefined}
            required={required.includes(name)}
          />
        );
      })}
      {entriesOf(source.value).some(([key]) => !names.includes(key)) ? (
        <NamedValues {...{ source, values }} without={names} />
      ) : (
        <Issues source={source} exact />
      )}
    </fieldset>
  );
}
