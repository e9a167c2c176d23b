import { Menu, Textarea, TextInput } from '@mantine/core';
import { ChevronDown } from 'lucide-react';
import { type ChangeEvent, type ReactNode, useRef } from 'react';
import type { ValueChoice } from '../../../documents/values.ts';
import { isTemplate } from '../../../expressions/template.ts';
import { getOwn } from '../../../forms/json.ts';
import { SmallButton } from '../../common/inputs/small-button.ts';
import { useI18n } from '../../i18n/i18n.tsx';
import { useCatalog } from '../catalog.ts';
import { Issues } from '../issues.tsx';
import type { Source } from '../source.ts';
import { CustomValue } from './custom-value.tsx';
import { FieldSelect } from './field-select.tsx';
import { type Field, type FieldType, fieldAt, fieldsOf, fieldTypeOf, typeOfLiteral } from './fields.ts';
import { LiteralInput, LiteralsInput } from './literal-input.tsx';
import classes from './pickers.module.css';
import { asTemplate, escapeText, isLiteral, type Literal, referenceOf, unfinishedValue } from './syntax.ts';
import { readTemplate, tokenOf, writeTemplate } from './text-template.ts';
import { readTime, writeTime } from './time.ts';

interface Props {
  source: Source;
  values: readonly ValueChoice[];
  /** Of what is wanted. Without one, it is text, or any earlier value. */
  schema?: unknown;
  label?: string;
  description?: string;
  placeholder?: string;
  multiline?: boolean;
  required?: boolean;
  /** For an instant: offers dates too, each as the start of its day in the calendar's zone. */
  takesDays?: boolean;
}

/** Edits a fixed value, an earlier value, or a text with earlier values in it. */
export function ValueField({ source, values, schema, multiline, takesDays, ...given }: Props): ReactNode {
  const { t } = useI18n();
  const { timeZone } = useCatalog();
  const props = { ...given, label: given.label ?? t('Value') };
  const fields = fieldsOf(t, values);
  const value = source.value === unfinishedValue ? undefined : source.value;
  const isTyped = ['type', 'enum', 'oneOf'].some((keyword) => getOwn(schema, keyword) !== undefined);
  const guess: FieldType =
    isLiteral(value) && typeof value !== 'string' ? typeOfLiteral(value) : { kind: 'text' };
  const type = isTyped ? fieldTypeOf(schema) : guess;
  const control = type.kind === 'text' ? textControl() : typedControl();

  function textControl(): ReactNode {
    const text = typeof value === 'string' ? readTemplate(value, fields) : undefined;
    if (text === undefined && value !== undefined) return undefined;
    const isText = ({ kind, item }: Field): boolean => kind !== 'other' && item?.kind !== 'other';
    return (
      <TextWithValues
        {...props}
        multiline={multiline}
        text={text ?? ''}
        // A whole object can only stand alone.
        fields={isTyped || text ? fields.filter(isText) : fields}
        onChange={(next) => source.set(next === '' ? undefined : writeTemplate(next, fields, isTyped))}
      />
    );
  }

  function typedControl(): ReactNode {
    const isDay = (field: Field): boolean => !!takesDays && field.kind === 'date' && !field.isOptional;
    const fitting = fields.filter((field) => canStandFor(field, type) || isDay(field));
    const refer = (field: Field | undefined): void =>
      source.set(field && (isDay(field) ? writeTime({ field, timeZone }) : asTemplate(field.expression)));
    const path = referenceOf(value) ?? (takesDays ? readTime(value, fields)?.field?.path : undefined);
    const hasInput = type.item ? isTypedAsPills(type.item) : type.kind !== 'other';
    if (path || (!hasInput && value === undefined)) {
      const emptyLabel = hasInput ? t('A fixed value') : t('Nothing');
      return (
        <FieldSelect
          {...props}
          {...{ emptyLabel }}
          fields={fitting}
          value={path && fieldAt(fields, path)}
          onChange={refer}
        />
      );
    }
    const items = [value ?? []].flat();
    const isFixed = items.every((item) => isLiteral(item) && !isTemplate(item));
    if (!hasInput || !isFixed || (value !== undefined && Array.isArray(value) !== !!type.item))
      return undefined;
    const stored = (literal: Literal): Literal =>
      typeof literal === 'string' || type.isText ? escapeText(String(literal)) : literal;
    return (
      <div className={classes.withButton}>
        {type.item ? (
          <LiteralsInput
            {...props}
            type={type.item}
            value={items as Literal[]}
            onChange={(next) => source.set(next?.length ? next.map(stored) : undefined)}
          />
        ) : (
          <LiteralInput
            {...props}
            type={type}
            value={value as Literal | undefined}
            onChange={(next, isInvalid) =>
              source.set(isInvalid ? unfinishedValue : next === undefined ? next : stored(next))
            }
          />
        )}
        <ValueMenu label={t('Use an earlier value')} fields={fitting} onChoose={refer} />
      </div>
    );
  }

  if (!control) return <CustomValue source={source} label={props.label} />;
  return (
    <div>
      {control}
      <Issues source={source} />
    </div>
  );
}

/** Whether a list of such items is entered in one input. */
export function isTypedAsPills({ kind }: FieldType): boolean {
  return kind === 'text' || kind === 'number' || kind === 'choice';
}

function canStandFor(field: Field, wanted: FieldType): boolean {
  if (field.kind === 'other' || field.kind === wanted.kind) return !field.isText === !wanted.isText;
  return field.kind === 'text' && wanted.kind === 'person';
}

interface TextProps extends Pick<Props, 'label' | 'description' | 'placeholder' | 'multiline' | 'required'> {
  text: string;
  fields: Field[];
  onChange(text: string): void;
}

function TextWithValues({ text, fields, multiline, onChange, ...props }: TextProps): ReactNode {
  const { t } = useI18n();
  const input = useRef<HTMLInputElement & HTMLTextAreaElement>(null);
  function insert(field: Field): void {
    const element = input.current;
    if (!element) return;
    element.setRangeText(tokenOf(field), element.selectionStart ?? 0, element.selectionEnd ?? 0, 'end');
    onChange(element.value);
    element.focus();
  }
  const control = {
    ...props,
    ref: input,
    value: text,
    onChange: (event: ChangeEvent<{ value: string }>) => onChange(event.currentTarget.value),
  };
  return (
    <div className={classes.withButton}>
      {multiline || text.includes('\n') ? <Textarea {...control} /> : <TextInput {...control} />}
      <ValueMenu label={t('Insert a value')} fields={fields} onChoose={insert} />
    </div>
  );
}

function ValueMenu({
  label,
  fields,
  onChoose,
}: {
  label: string;
  fields: Field[];
  onChoose(field: Field): void;
}): ReactNode {
  if (fields.length === 0) return null;
  return (
    <Menu position="bottom-end" floatingStrategy="fixed">
      <Menu.Target>
        <SmallButton variant="subtle" size="compact-xs" rightSection={<ChevronDown size={14} />}>
          {label}
        </SmallButton>
      </Menu.Target>
      <Menu.Dropdown className={classes.options}>
        {fields.map((field) => (
          <Menu.Item key={field.expression} onClick={() => onChoose(field)}>
            {field.label}
          </Menu.Item>
        ))}
      </Menu.Dropdown>
    </Menu>
  );
}
