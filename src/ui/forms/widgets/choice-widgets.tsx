import { Checkbox, Radio } from '@mantine/core';
import { deepEquals, type EnumOptionsType, type WidgetProps } from '@rjsf/utils';
import { ChevronDown } from 'lucide-react';
import type { ReactNode } from 'react';
import { getOwn, isObject, listOf } from '../../../forms/json.ts';
import { useI18n } from '../../i18n/i18n.tsx';
import { useAriaProps, useField, useWidgetStatus } from '../contexts.ts';
import { Control } from './control.tsx';
import classes from './widgets.module.css';

/** A null that the form gives no name is no option: it is what a field answers when nothing is chosen. */
function optionsOf(widget: WidgetProps): (EnumOptionsType & { key: number; disabled: boolean })[] {
  const { options, schema, registry } = widget;
  const offering = isObject(schema.items) ? registry.schemaUtils.retrieveSchema(schema.items) : schema;
  // RJSF reads `enumNames` only from the uiSchema, which comes first here too.
  const names = options.enumNames ? undefined : getOwn(offering, 'enumNames');
  const listed = listOf(offering.enum ?? [true, false]);
  const nameOf = (value: unknown): unknown =>
    getOwn(names, Array.isArray(names) ? listed.findIndex((each) => deepEquals(each, value)) : String(value));
  return (options.enumOptions ?? [])
    .map((option) => ({ ...option, label: String(nameOf(option.value) ?? option.label) }))
    .filter(({ value, label }) => value !== null || label !== 'null')
    .map((option, key) => ({
      ...option,
      key,
      disabled: listOf(options.enumDisabled).includes(option.value),
    }));
}

export function SelectWidget(props: WidgetProps): ReactNode {
  const { value, placeholder, disabled, readonly, onChange } = props;
  const { t } = useI18n();
  const { layout, title } = useField();
  const options = optionsOf(props);
  const chosen = options.find((option) => deepEquals(option.value, value));
  const picksAlternative = layout === 'alternatives';
  return (
    <Control
      of={props}
      component="select"
      pointer
      rightSection={<ChevronDown size={16} />}
      aria-label={picksAlternative ? title || t('Kind') : undefined}
      placeholder={undefined}
      readOnly={undefined}
      disabled={disabled || readonly}
      value={chosen?.key ?? ''}
      onChange={({ currentTarget }) =>
        onChange(currentTarget.value ? options[Number(currentTarget.value)]?.value : undefined)
      }
    >
      {!(chosen && picksAlternative) && <option value="">{placeholder || t('Choose…')}</option>}
      {options.map(({ key, label, disabled }) => (
        <option key={key} value={key} disabled={disabled}>
          {label}
        </option>
      ))}
    </Control>
  );
}

export function RadioWidget(props: WidgetProps): ReactNode {
  const { id, value, options, required, disabled, readonly, onChange } = props;
  const { 'aria-describedby': describedBy } = useAriaProps();
  return (
    <div className={classes.choices} data-inline={options.inline || undefined}>
      {optionsOf(props).map((option) => (
        <Radio
          key={option.key}
          name={id}
          label={option.label}
          aria-describedby={describedBy}
          required={required}
          disabled={disabled || readonly || option.disabled}
          checked={deepEquals(option.value, value)}
          onChange={() => onChange(option.value)}
        />
      ))}
    </div>
  );
}

export function CheckboxesWidget(props: WidgetProps): ReactNode {
  const { value, disabled, readonly, onChange } = props;
  const ariaProps = useAriaProps();
  const options = optionsOf(props);
  const isTicked = (option: EnumOptionsType): boolean =>
    listOf(value).some((item) => deepEquals(item, option.value));
  return (
    <div className={classes.choices} data-inline={props.options.inline || undefined}>
      {options.map((option) => (
        <Checkbox
          {...ariaProps}
          key={option.key}
          label={option.label}
          disabled={disabled || readonly || option.disabled}
          checked={isTicked(option)}
          onChange={() =>
            onChange(options.filter((each) => isTicked(each) !== (each === option)).map((each) => each.value))
          }
        />
      ))}
    </div>
  );
}

/** An unticked box answers "no". Radio buttons have no such default, so that nobody decides by accident. */
export function CheckboxWidget(props: WidgetProps): ReactNode {
  const { id, value, required, disabled, readonly, onChange } = props;
  const { title } = useField();
  useWidgetStatus({ implied: required ? false : undefined });
  return (
    <Checkbox
      {...useAriaProps()}
      id={id}
      className={classes.checkbox}
      label={title}
      disabled={disabled || readonly}
      checked={value === true}
      onChange={(event) => onChange(event.currentTarget.checked)}
    />
  );
}
