import { Checkbox, MultiSelect } from '@mantine/core';
import { type ReactNode, useMemo } from 'react';
import { isObject } from '../../../../forms/json.ts';
import { OptionalSelect, Select, type SelectOption } from '../../../common/inputs/select.tsx';
import { moneyOf } from '../../../common/values/money.ts';
import { useI18n } from '../../../i18n/i18n.tsx';
import { useCatalog } from '../../catalog.ts';
import { currencyOptions } from '../../currencies.ts';
import { useDesign } from '../design.ts';
import { choicesOf } from '../model/choices.ts';
import { isRequired, setRequired, setSeveral } from '../model/edits.ts';
import { type FormField, isList, optionOf, unset } from '../model/outline.ts';
import { changeComparisons } from '../model/references.ts';
import { isCheckbox } from './answers.ts';
import { ChoicesEditor } from './choices-editor.tsx';
import { NumberSetting, Range, Wording } from './inputs.tsx';

type Props = { field: FormField };

/** Keeps a value that is not among the options selectable, so that it is not shown as another. */
function including(options: SelectOption[], value: string): SelectOption[] {
  return value === '' || options.some((option) => option.value === value)
    ? options
    : [{ value, label: value }, ...options];
}

/** What a field of this kind cannot do without. */
export function MainSettings({ field }: Props): ReactNode {
  const { t } = useI18n();
  const { outline } = useDesign();
  const { lookups } = useCatalog();
  const { kind, schema, ui } = field;
  switch (kind) {
    case 'choice':
    case 'choices':
      return <ChoicesEditor field={field} />;
    case 'money':
      return (
        <>
          <CurrencySetting field={field} />
          {field.holder.owner?.kind === 'rows' && (
            <Checkbox
              label={t('Show a total under the rows')}
              checked={optionOf(ui, 'total').value !== false}
              onChange={({ currentTarget }) =>
                optionOf(ui, 'total').set(currentTarget.checked ? undefined : false)
              }
            />
          )}
        </>
      );
    case 'date':
      return (
        <>
          <Select
            label={t('Asks for')}
            options={
              { date: t('A date'), 'date-time': t('A date and a time'), time: t('A time') } as Record<
                string,
                string
              >
            }
            value={String(schema.at('format').value)}
            onChange={(format) => {
              schema.at('format').set(format);
              schema.at('default').set(undefined);
              unset(optionOf(ui, 'widget'), ui);
            }}
          />
          <NotBeforeSetting field={field} />
        </>
      );
    case 'yesNo':
      return (
        <Select
          label={t('Looks like')}
          options={{ radio: t('Yes and No'), checkbox: t('A box to tick') }}
          value={isCheckbox(field) ? 'checkbox' : 'radio'}
          onChange={(widget) => {
            optionOf(ui, 'widget').set(widget);
            schema.at('const').set(undefined);
            if (widget === 'radio') return;
            if (isRequired(field)) setRequired(outline, field, false);
            changeComparisons(outline, field.path, (old) =>
              old.value === false ? { operator: old.operator === 'not' ? 'value' : 'not', value: true } : old,
            );
          }}
        />
      );
    case 'file':
      return (
        <>
          <FileTypes field={field} />
          <SeveralSetting field={field} label={t('Allow several files')} />
        </>
      );
    case 'lookup': {
      const name = String(ui.at('ui:lookup').value);
      const options = lookups.map(({ name: value, label }) => ({ value, label }));
      return (
        <>
          <Select
            label={t('List to choose from')}
            options={including(options, name)}
            value={name}
            onChange={ui.at('ui:lookup').set}
          />
          <SeveralSetting field={field} label={t('Allow several choices')} />
        </>
      );
    }
    case 'note': {
      const tone = optionOf(ui, 'tone', 'options');
      const tones: Record<string, string> = {
        info: t('Information'),
        neutral: t('Plain'),
        success: t('Good news'),
        warning: t('Warning'),
        danger: t('Danger'),
      };
      return (
        <>
          <Wording multiline label={t('Text')} source={optionOf(ui, 'text', 'options')} />
          {optionOf(ui, 'widget').value === 'alert' && (
            <Select
              label={t('Looks like')}
              options={tones}
              value={String(tone.value ?? 'info')}
              onChange={tone.set}
            />
          )}
        </>
      );
    }
    default:
      return null;
  }
}

/** Limits, and other settings that most fields do without. */
export function MoreSettings({ field }: Props): ReactNode {
  const { t, format } = useI18n();
  const { kind, schema, ui } = field;
  const type = schema.at('type');
  const isText = kind === 'text' || kind === 'longText';
  const isNumber = (kind === 'number' || kind === 'money') && type.value !== 'string';
  const decimals =
    kind === 'money' ? moneyOf(optionOf(ui, 'currency').value, format.locale).decimals : undefined;
  const textFormat = String(schema.at('format').value ?? '');
  const formats = [
    { value: 'email', label: t('An email address') },
    { value: 'uri', label: t('A web address') },
  ];
  const maxBytes = optionOf(ui, 'maxBytes', 'options');
  const widget = optionOf(ui, 'widget');
  return (
    <>
      {isNumber && (
        <Range
          lower={schema.at('minimum')}
          upper={schema.at('maximum')}
          labels={[t('Lowest'), t('Highest')]}
          decimals={type.value === 'integer' ? 0 : decimals}
        />
      )}
      {kind === 'number' && (
        <Checkbox
          label={t('Whole numbers only')}
          checked={type.value === 'integer'}
          onChange={({ currentTarget }) => type.set(currentTarget.checked ? 'integer' : 'number')}
        />
      )}
      {kind === 'text' && (
        <OptionalSelect
          label={t('Must be')}
          emptyLabel={t('Any text')}
          options={including(formats, textFormat)}
          value={textFormat || undefined}
          onChange={schema.at('format').set}
        />
      )}
      {isText && (
        <Range
          lower={schema.at('minLength')}
          upper={schema.at('maxLength')}
          labels={[t('Min. length'), t('Max. length')]}
          count={{}}
        />
      )}
      {(isText || isNumber) && (
        <Wording label={t('Example in the empty field')} source={optionOf(ui, 'placeholder')} within={ui} />
      )}
      {kind === 'choice' && (
        <Select
          label={t('Looks like')}
          options={{ select: t('A drop-down list'), radio: t('All options at once') }}
          value={widget.value === 'radio' ? 'radio' : 'select'}
          onChange={(chosen) => (chosen === 'radio' ? widget.set(chosen) : unset(widget, ui))}
        />
      )}
      {kind === 'rows' && isObject(schema.at('items').value) && (
        <Wording label={t('Name of a row')} placeholder={t('Item')} source={schema.at('items', 'title')} />
      )}
      {kind !== 'custom' && isList(field) && (
        <Range
          lower={schema.at('minItems')}
          upper={schema.at('maxItems')}
          labels={[t('At least'), t('At most')]}
          count={{ most: kind === 'choices' ? choicesOf(field).length : maxLeastItems }}
        />
      )}
      {kind === 'file' && (
        <NumberSetting
          label={t('Largest file, in MB')}
          value={typeof maxBytes.value === 'number' ? maxBytes.value / megabyte : undefined}
          least={0.01}
          most={maxMegabytes}
          onCommit={(size) => (size ? maxBytes.set(Math.round(size * megabyte)) : unset(maxBytes, ui))}
        />
      )}
      {kind === 'group' && <SkippableSetting field={field} />}
    </>
  );
}

const megabyte = 1_000_000;
const maxMegabytes = 10_000;
/** A required list is drawn with this many empty rows. */
const maxLeastItems = 100;

function NotBeforeSetting({ field }: Props): ReactNode {
  const { t } = useI18n();
  const rule = field.ui.at('ui:notBefore');
  const format = field.schema.at('format').value;
  const others = field.holder.fields
    .filter((each) => each !== field && format !== 'time' && each.schema.at('format').value === format)
    .map(({ key, label }) => ({ value: key, label }));
  const chosen = String(rule.value ?? '');
  if (others.length === 0 && !chosen) return null;
  return (
    <OptionalSelect
      label={t('Cannot be before')}
      emptyLabel={t('No limit')}
      options={including(others, chosen)}
      value={chosen || undefined}
      onChange={(key) => (key === undefined ? unset(rule, field.ui) : rule.set(key))}
    />
  );
}

function SkippableSetting({ field }: Props): ReactNode {
  const { t } = useI18n();
  const { outline } = useDesign();
  return (
    <Checkbox
      label={t('May be left empty as a whole')}
      description={t('Its required fields then apply only once something in it is filled in.')}
      checked={!isRequired(field)}
      onChange={({ currentTarget }) => setRequired(outline, field, !currentTarget.checked)}
    />
  );
}

function SeveralSetting({ field, label }: Props & { label: string }): ReactNode {
  const { outline } = useDesign();
  return (
    <Checkbox
      label={label}
      checked={isList(field)}
      onChange={({ currentTarget }) => setSeveral(outline, field, currentTarget.checked)}
    />
  );
}

function CurrencySetting({ field }: Props): ReactNode {
  const { t, format } = useI18n();
  const currency = optionOf(field.ui, 'currency', 'options');
  const options = useMemo(() => currencyOptions(format.locale), [format.locale]);
  const code = String(currency.value ?? '');
  return (
    <OptionalSelect
      label={t('Currency')}
      emptyLabel={t('None')}
      options={including(options, code)}
      value={code || undefined}
      onChange={currency.set}
    />
  );
}

function FileTypes({ field: { ui } }: Props): ReactNode {
  const { t } = useI18n();
  const accept = optionOf(ui, 'accept', 'options');
  const rules = String(accept.value ?? '')
    .toLowerCase()
    .split(',')
    .map((rule) => rule.trim())
    .filter(Boolean);
  const families = [
    { value: '.pdf', label: t('PDF') },
    { value: 'image/*', label: t('Pictures') },
    { value: '.docx,.odt,.txt', label: t('Documents') },
    { value: '.xlsx,.ods,.csv', label: t('Spreadsheets') },
    { value: '.pptx,.odp', label: t('Presentations') },
  ];
  const whole = families
    .map(({ value }) => value)
    .filter((family) => family.split(',').every((rule) => rules.includes(rule)));
  const others = [...new Set(rules)].filter((rule) => !whole.join().split(',').includes(rule));
  return (
    <MultiSelect
      label={t('Kinds of file')}
      placeholder={rules.length === 0 ? t('Any that is allowed') : undefined}
      data={[...families, ...others.map((rule) => ({ value: rule, label: rule }))]}
      value={[...whole, ...others]}
      onChange={(chosen) => (chosen.length > 0 ? accept.set(chosen.join()) : unset(accept, ui))}
    />
  );
}
