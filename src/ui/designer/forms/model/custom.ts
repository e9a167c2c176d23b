import { entriesOf, listOf } from '../../../../forms/json.ts';
import { requirementsOf } from './conditions.ts';
import type { Kind } from './kinds.ts';
import type { FormField, Outline } from './outline.ts';

const everywhere = 'title description default readOnly readonly displayIf visibleTo sensitive help options';
const text = 'minLength maxLength placeholder reason';
const number = 'minimum maximum placeholder';
const options = 'enum oneOf enumNames';
const section = 'properties required order';

/** The keywords and the `ui:` options that the panel of each kind shows. */
const shown: Record<Kind | 'form', string> = {
  text: `${text} format`,
  longText: `${text} format`,
  number,
  money: `${number} format currency total`,
  date: 'format notBefore',
  yesNo: 'const inline',
  choice: options,
  choices: `${options} items uniqueItems minItems maxItems`,
  person: 'format',
  file: 'format items minItems maxItems accept maxBytes',
  lookup: 'lookup items uniqueItems minItems maxItems',
  rows: 'items minItems maxItems',
  group: section,
  note: 'text tone',
  decision: 'enumNames',
  custom: '',
  form: `${section} $schema decision submitButtonOptions`,
};

const knownWidgets = 'textarea money radio select checkbox checkboxes person alert markdown file date'.split(
  ' ',
);

/** The names of the settings that a field, or else the form, has beyond those of its panel. */
export function customSettingsOf(outline: Outline, field: FormField | undefined): string[] {
  const { schema, ui } = field ?? outline.root;
  const known = new Set(`${everywhere} ${shown[field?.kind ?? 'form']}`.split(' '));
  if (field?.kind !== 'custom') known.add('type');
  const rules = requirementsOf(outline);
  const inner = field ? field.inner : outline.root;
  const isKnownRules =
    rules.filter(({ holder }) => holder === inner).length === listOf(inner?.schema.at('allOf').value).length;
  if (inner && isKnownRules) known.add('allOf');
  const ofRow =
    field?.kind === 'rows'
      ? entriesOf(inner?.schema.value).filter(([key]) => !section.split(' ').includes(key))
      : [];
  const settings = [
    ...entriesOf(ui.value).flatMap(([key, value]) =>
      key.startsWith('ui:') ? [[key.slice(3), value] as const] : [],
    ),
    ...entriesOf(ui.at('ui:options').value),
  ].filter(
    ([name, value]) => !known.has(name) && !(name === 'widget' && knownWidgets.includes(String(value))),
  );
  const keywords = [...entriesOf(schema.value), ...ofRow]
    .map(([key]) => key)
    .filter((key) => !known.has(key));
  return [...new Set([...keywords, ...settings.map(([name]) => `ui:${name}`)])];
}
