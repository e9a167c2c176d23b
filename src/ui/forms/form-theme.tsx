import { getDefaultRegistry, type ThemeProps } from '@rjsf/core';
import {
  englishStringTranslator,
  type Field,
  type RegistryWidgetsType,
  TranslatableString,
} from '@rjsf/utils';
import type { Translator } from '../i18n/translator.ts';
import { FieldTemplate } from './layout/field-template.tsx';
import * as groupTemplates from './layout/group-templates.tsx';
import { NullField, ShownField, WidgetField } from './shown-field.tsx';
import { CheckboxesWidget, CheckboxWidget, RadioWidget, SelectWidget } from './widgets/choice-widgets.tsx';
import { DateTimeWidget, DateWidget, TimeWidget } from './widgets/date-widgets.tsx';
import { AlertWidget, HighlightWidget, LinkWidget, MarkdownWidget } from './widgets/display-widgets.tsx';
import { FileWidget } from './widgets/file-widget.tsx';
import { MoneyWidget, NumberWidget, RangeWidget } from './widgets/number-widgets.tsx';
import { PersonWidget, TextareaWidget, TextWidget } from './widgets/text-widgets.tsx';

export const fields: ThemeProps['fields'] = {
  SchemaField: ShownField,
  WidgetField,
  NullField,
  // RJSF's own field would read the text of a number again, in the browser's language.
  NumberField: getDefaultRegistry().fields.StringField as Field,
};

export const templates: ThemeProps['templates'] = {
  ...groupTemplates,
  FieldTemplate,
  ButtonTemplates: { SubmitButton: () => null },
};

/** By the names that `widgetFor` gives. */
export const widgets: RegistryWidgetsType = {
  text: TextWidget,
  password: TextWidget,
  color: TextWidget,
  email: TextWidget,
  uri: TextWidget,
  textarea: TextareaWidget,
  person: PersonWidget,
  number: NumberWidget,
  money: MoneyWidget,
  range: RangeWidget,
  date: DateWidget,
  time: TimeWidget,
  'date-time': DateTimeWidget,
  select: SelectWidget,
  radio: RadioWidget,
  checkbox: CheckboxWidget,
  checkboxes: CheckboxesWidget,
  file: FileWidget,
  alert: AlertWidget,
  highlight: HighlightWidget,
  link: LinkWidget,
  markdown: MarkdownWidget,
};

/** The texts of RJSF that our templates do not replace. */
export function translateWith(t: Translator): typeof englishStringTranslator {
  return (text, values) => {
    const option = t('Option {number}', { number: values?.at(-1) ?? '' });
    const words: Partial<Record<TranslatableString, string>> = {
      [TranslatableString.YesLabel]: t('Yes'),
      [TranslatableString.NoLabel]: t('No'),
      [TranslatableString.OptionPrefix]: option,
      [TranslatableString.TitleOptionPrefix]: option,
      [TranslatableString.NewStringDefault]: '',
    };
    return words[text] ?? englishStringTranslator(text, values);
  };
}
