import { MultiSelect } from '@mantine/core';
import type { ReactNode } from 'react';
import { listOf } from '../../../../forms/json.ts';
import { useI18n } from '../../../i18n/i18n.tsx';
import { ValueField } from '../../pickers/value-field.tsx';
import { useDesign } from '../design.ts';
import { choicesOf } from '../model/choices.ts';
import type { Kind } from '../model/kinds.ts';
import { defaultOf, type FormField } from '../model/outline.ts';
import { hasValues } from '../model/texts.ts';

const withDefault: Kind[] = [
  'text',
  'longText',
  'number',
  'money',
  'date',
  'yesNo',
  'choice',
  'choices',
  'person',
];

/** What the field holds when the form opens: a value, or in a task one from its context. */
export function DefaultSetting({ field }: { field: FormField }): ReactNode {
  const { t } = useI18n();
  const { outline, values } = useDesign();
  const { kind, schema } = field;
  if (!withDefault.includes(kind)) return null;
  const source = defaultOf(outline, field);
  const choices = kind === 'choice' || kind === 'choices' ? choicesOf(field) : undefined;
  if (choices && kind === 'choices' && !hasValues(source.value)) {
    const indexes = choices.flatMap(({ value }, index) =>
      listOf(source.value).includes(value) ? String(index) : [],
    );
    return (
      <MultiSelect
        label={t('Default')}
        data={choices.map(({ label }, index) => ({ value: String(index), label }))}
        value={indexes}
        onChange={(chosen) =>
          source.set(chosen.length > 0 ? chosen.map((index) => choices[Number(index)]?.value) : undefined)
        }
      />
    );
  }
  const wanted = {
    type: schema.at('type').value ?? 'string',
    format: kind === 'person' ? kind : schema.at('format').value,
    ...(choices && { enum: choices.map(({ value }) => value), enumNames: choices.map(({ label }) => label) }),
  };
  // The panel shows its issues with the field's others.
  return (
    <ValueField
      label={t('Default')}
      source={{ ...source, issues: [] }}
      values={values}
      schema={wanted}
      multiline={kind === 'longText'}
    />
  );
}
