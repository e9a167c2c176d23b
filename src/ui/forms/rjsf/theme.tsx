import { getDefaultRegistry, type ThemeProps } from '@rjsf/core';
import {
  englishStringTranslator,
  type Field,
  type RegistryWidgetsType,
  TranslatableString,
} from '@rjsf/utils';
import type { Translator } from '../../i18n/i18n.tsx';
import { CheckboxesWidget, CheckboxWidget, RadioWidget, SelectWidget } from '../widgets/choice-widgets.tsx';
import { DateTimeWidget, DateWidget, TimeWidget } from '../widgets/date-widgets.tsx';
import {
  AlertWidget,
  ButtonLinkWidget,
  HighlightWidget,
  LinkWidget,
  MarkdownWidget,
} from '../widgets/display-widgets.tsx';
import { MoneyWidget, NumberWidget, RangeWidget } from '../widgets/number-widgets.tsx';
import { FileWidget, LookupWidget, PersonWidget } from '../widgets/picker-widgets.ts';
import { TextareaWidget, TextWidget } from '../widgets/text-widgets.tsx';
import { FieldTemplate } from './field-template.tsx';
import { FieldWrapper, NullField, WidgetField } from './field-wrapper.tsx';
import * as groupTemplates from './group-templates.tsx';

export const fields: ThemeProps['fields'] = {
  SchemaField: FieldWrapper,
  WidgetField,
  NullField,
  // RJSF's NumberField would parse the text again, in the browser's locale.
  NumberField: getDefaultRegistry().fields.StringField as Field,
};

export const templates: ThemeProps['templates'] = {
  ...groupTemplates,
  FieldTemplate,
  ButtonTemplates: { SubmitButton: () => null },
};

/** Keyed by the names that `widgetFor` returns. */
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
  lookup: LookupWidget,
  AlertWidget,
  HighlightWidget,
  ButtonLinkWidget,
  RichTextViewerWidget: MarkdownWidget,
};

/** The texts of RJSF that our templates do not replace. */
export function translateWith(t: Translator): typeof englishStringTranslator {
  return (text, values) => {
    const option = t('Option {number}', { number: values?.at(-1) ?? '' });
    const texts: Partial<Record<TranslatableString, string>> = {
      [TranslatableString.YesLabel]: t('Yes'),
      [TranslatableString.NoLabel]: t('No'),
      [TranslatableString.OptionPrefix]: option,
      [TranslatableString.TitleOptionPrefix]: option,
      [TranslatableString.NewStringDefault]: '',
    };
    return texts[text] ?? englishStringTranslator(text, values);
  };
}
