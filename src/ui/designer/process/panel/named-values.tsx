import { Group, Input } from '@mantine/core';
import type { ReactNode } from 'react';
import type { ValueChoice } from '../../../../documents/values.ts';
import { entriesOf, getOwn, isObject, listOf } from '../../../../forms/json.ts';
import { humanize } from '../../../i18n/formats.ts';
import { useI18n } from '../../../i18n/i18n.tsx';
import { Issues } from '../../issues.tsx';
import { fieldTypeOf } from '../../pickers/fields.ts';
import { AddButton, RemoveButton } from '../../pickers/row-buttons.tsx';
import { unfinishedValue } from '../../pickers/syntax.ts';
import { isTypedAsPills, ValueField } from '../../pickers/value-field.tsx';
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
function kept(source: Source, empty = ''): Source {
  return { ...source, set: (value) => source.set(value ?? empty) };
}

interface SchemaProps extends Props {
  schema: unknown;
  label: string;
  isRequired?: boolean;
}

/** One field for each field of a JSON Schema, and names of the person's own where it has none. */
export function SchemaValues(props: SchemaProps): ReactNode {
  const { source, values, schema, label, isRequired = true } = props;
  const fields = entriesOf(getOwn(schema, 'properties'));
  const type = getOwn(schema, 'type');
  if (fields.length === 0 && type !== undefined && type !== 'object')
    return (
      <Field of={source}>
        <OneValue {...props} />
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
        return (
          <OneValue
            key={name}
            source={place}
            values={values}
            schema={field}
            label={String(getOwn(field, 'title') ?? humanize(name))}
            description={getOwn(field, 'description') as string | undefined}
            isRequired={required.includes(name)}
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

/** A list of dates or of objects is an earlier value or has a row for each item, and so is an object of any keys. */
function OneValue(props: SchemaProps): ReactNode {
  const { t } = useI18n();
  const { isRequired, ...field } = props;
  const { source, values, schema, label } = field;
  if (entriesOf(getOwn(schema, 'properties')).length > 0) return <SchemaValues {...props} />;
  const isMap = getOwn(schema, 'type') === 'object';
  if (isMap && entriesOf(source.value).length > 0) return <NamedValues {...field} />;
  const { item } = fieldTypeOf(schema);
  const hasRows = item !== undefined && !isTypedAsPills(item);
  const itemSchema = getOwn(schema, 'items');
  const items = hasRows ? listOf(source.value) : [];
  const fresh = getOwn(itemSchema, 'properties') ? {} : unfinishedValue;
  const addButton = (
    <AddButton
      label={t('Add to “{name}”', { name: label })}
      onClick={() => (isMap ? source.at('name').set('') : source.insert(items.length, fresh))}
    />
  );
  if (items.length === 0) {
    const isEmpty = (isMap || hasRows) && [undefined, '[]', '{}'].includes(JSON.stringify(source.value));
    return (
      <div className={classes.rows}>
        <ValueField
          {...field}
          source={isEmpty ? { ...source, value: undefined } : source}
          required={isRequired}
        />
        {isEmpty && addButton}
      </div>
    );
  }
  return (
    <div className={classes.rows} data-rows>
      {items.map((_, index) => {
        const name = t('{name} ({number})', { name: label, number: index + 1 });
        return (
          <div key={name} className={classes.item}>
            <OneValue
              source={kept(source.at(index), unfinishedValue)}
              values={values}
              schema={itemSchema}
              label={name}
              isRequired
            />
            <RemoveButton
              label={t('Remove {name}', { name })}
              onClick={() => (items.length > 1 || isRequired ? source.at(index) : source).set(undefined)}
            />
          </div>
        );
      })}
      <Issues source={source} exact />
      {addButton}
    </div>
  );
}
