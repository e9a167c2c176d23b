import { uiOption } from '../../../../forms/field.ts';
import { getOwn, isObject, type JsonObject, listOf, objectOf } from '../../../../forms/json.ts';
import { displayWidgets } from '../../../../forms/locks.ts';
import { moneyOf } from '../../../common/values/money.ts';
import type { Translator } from '../../../i18n/i18n.tsx';
import { escapeText } from '../../pickers/syntax.ts';
import { keyFor } from './keys.ts';

/** The kinds of field that can be added, in the palette's order. */
export const paletteKinds = [
  ...(['text', 'longText', 'number', 'money', 'date', 'yesNo', 'choice', 'choices'] as const),
  ...(['person', 'file', 'lookup', 'rows', 'group', 'note'] as const),
];

export type PaletteKind = (typeof paletteKinds)[number];
export type Kind = PaletteKind | 'decision' | 'custom';

export function kindNames(t: Translator): Record<Kind, string> {
  return {
    text: t('Text'),
    longText: t('Long text'),
    number: t('Number'),
    money: t('Money'),
    date: t('Date'),
    yesNo: t('Yes or no'),
    choice: t('One choice'),
    choices: t('Many choices'),
    person: t('Person'),
    file: t('File'),
    lookup: t('Look-up'),
    rows: t('List of rows'),
    group: t('Group'),
    note: t('Note'),
    decision: t('Decision'),
    custom: t('Custom'),
  };
}

export interface NewField {
  label: string;
  schema: JsonObject;
  ui?: JsonObject;
  isRequired?: boolean;
}

export interface Surroundings {
  t: Translator;
  currency: string;
  lookup?: string;
}

export function newField(kind: PaletteKind, { t, currency, lookup }: Surroundings): NewField {
  const label = kind === 'money' ? t('Amount') : kindNames(t)[kind];
  const field = (type: string, rest?: JsonObject, ui?: JsonObject): NewField => ({
    label,
    schema: { type, title: escapeText(label), ...rest },
    ui,
  });
  const oneOf = [1, 2].map((number) => ({
    const: keyFor(`option ${number}`, () => false),
    title: escapeText(t('Option {number}', { number })),
  }));
  const fields: Record<PaletteKind, NewField> = {
    text: field('string'),
    longText: field('string', {}, { 'ui:widget': 'textarea' }),
    number: field('number'),
    // Stages are most often chosen by an amount.
    money: {
      ...field(
        'number',
        { minimum: 1 / 10 ** moneyOf(currency, 'en').decimals },
        { 'ui:widget': 'money', 'ui:options': { currency } },
      ),
      isRequired: true,
    },
    date: field('string', { format: 'date' }),
    yesNo: field('boolean', {}, { 'ui:widget': 'radio', 'ui:options': { inline: true } }),
    choice: field('string', { oneOf }),
    choices: field('array', { uniqueItems: true, items: { type: 'string', oneOf } }),
    person: field('string', {}, { 'ui:widget': 'person' }),
    file: field('string', { format: 'attachment' }),
    lookup: field('string', {}, { 'ui:lookup': lookup }),
    rows: field('array', { items: { type: 'object' } }),
    // An optional group can be left empty, whatever it requires.
    group: { ...field('object'), isRequired: true },
    note: field(
      'null',
      {},
      { 'ui:widget': 'alert', 'ui:options': { text: escapeText(t('Write your note here.')) } },
    ),
  };
  return fields[kind];
}

const combiners = ['$ref', '$dynamicRef', '$recursiveRef', 'allOf', 'anyOf', 'oneOf', 'if', 'not'];
const isScalar = (value: unknown): boolean => ['string', 'number', 'boolean'].includes(typeof value);
const isFile = ({ format }: JsonObject): boolean => format === 'attachment' || format === 'data-url';

function listsOptions({ enum: values, oneOf, $ref }: JsonObject): boolean {
  const listed = oneOf ? listOf(oneOf).map((option) => getOwn(option, 'const')) : listOf(values);
  return !$ref && !(values && oneOf) && listed.length > 0 && listed.every(isScalar);
}

/** Whether fields can be put under the schema's own `properties`. */
export function holdsFields(schema: unknown): boolean {
  if (!isObject(schema) || '$ref' in schema) return false;
  const { type, properties } = schema;
  return properties === undefined
    ? type === 'object'
    : isObject(properties) && (type ?? 'object') === 'object';
}

export function kindOf(schema: unknown, ui: JsonObject): Kind {
  if (!isObject(schema)) return 'custom';
  const { type, format } = schema;
  const widget = uiOption(ui, 'widget');
  const items = objectOf(schema.items);
  const isOnlyText = type === 'null' || uiOption(ui, 'text') !== undefined;
  if (isOnlyText && (widget === 'alert' || widget === 'markdown')) return 'note';
  if (widget === 'hidden' || displayWidgets.includes(String(widget))) return 'custom';
  if (ui['ui:optionsFrom'] || getOwn(ui.items, 'ui:optionsFrom')) return 'custom';
  if (holdsFields(schema)) return 'group';
  if (type !== 'boolean' && listsOptions(schema)) return 'choice';
  if (combiners.some((keyword) => keyword in schema) || 'enum' in schema) return 'custom';
  if (ui['ui:lookup'] !== undefined) return 'lookup';
  if (type === 'array') {
    if (schema.uniqueItems === true && listsOptions(items)) return 'choices';
    if (isFile(items)) return 'file';
    return holdsFields(items) ? 'rows' : 'custom';
  }
  if (type === 'boolean') return 'yesNo';
  if (type === 'number' || type === 'integer') return widget === 'money' ? 'money' : 'number';
  if (type !== 'string') return 'custom';
  if (isFile(schema)) return 'file';
  if (format === 'date' || format === 'date-time' || format === 'time') return 'date';
  const looks = widget ?? format;
  if (looks === 'money' || looks === 'person') return looks;
  return looks === 'textarea' ? 'longText' : 'text';
}
