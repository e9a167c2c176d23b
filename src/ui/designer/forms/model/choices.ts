import { getOwn, isObject, listOf } from '../../../../forms/json.ts';
import { escapeText } from '../../pickers/syntax.ts';
import type { Source } from '../../source.ts';
import { keyFor } from './keys.ts';
import { type FormField, indexesOf, isList, type Outline, optionOf, presetsOf } from './outline.ts';
import { changeComparisons } from './references.ts';
import { plainText } from './texts.ts';

export interface Choice {
  value: unknown;
  label: string;
  /** Where its label is written, or would be. */
  title: Source;
}

/** Options are a `oneOf` of values with titles, or an `enum` with its names in one of three places. */
function partsOf(field: FormField): { list: Source; names?: Source } {
  const schema = isList(field) ? field.schema.at('items') : field.schema;
  if (schema.at('oneOf').value) return { list: schema.at('oneOf') };
  const places = [
    optionOf(field.ui, 'enumNames'),
    optionOf(field.ui.at('items'), 'enumNames'),
    schema.at('enumNames'),
  ];
  return {
    list: schema.at('enum'),
    names: places.find(({ value }) => value !== undefined) ?? schema.at('enumNames'),
  };
}

export function choicesOf(field: FormField): Choice[] {
  const { list, names } = partsOf(field);
  return listOf(list.value).map((item, index) => {
    const value = names ? item : getOwn(item, 'const');
    const title = names?.at(isObject(names.value) ? String(value) : index) ?? list.at(index, 'title');
    return { value, label: plainText(title.value ?? String(value)), title };
  });
}

/** Names that go by position must be complete before one is changed. */
function nameAll(field: FormField): void {
  const { names } = partsOf(field);
  const choices = choicesOf(field);
  if (names && !isObject(names.value) && listOf(names.value).length < choices.length)
    names.set(choices.map(({ title, label }) => title.value ?? escapeText(label)));
}

function valueFor(label: string, taken: unknown[]): unknown {
  const numbers = taken.filter((value) => typeof value === 'number');
  if (numbers.length > 0) return Math.floor(Math.max(...numbers)) + 1;
  return keyFor(label, (key) => taken.includes(key), 'option');
}

/** Returns their values. */
export function addChoices(field: FormField, index: number, labels: string[]): unknown[] {
  const { list, names } = partsOf(field);
  const values = choicesOf(field).map(({ value }) => value);
  const count = values.length;
  nameAll(field);
  for (const [offset, label] of labels.entries()) {
    const [value, title] = [valueFor(label, values), escapeText(label)];
    values.push(value);
    list.insert(index + offset, names ? value : { const: value, title });
    if (isObject(names?.value)) names.at(String(value)).set(title);
    else names?.insert(index + offset, title);
  }
  return values.slice(count);
}

export function setChoiceTitle(field: FormField, index: number, title: string): void {
  nameAll(field);
  choicesOf(field)[index]?.title.set(title);
}

/** Gives an option the value that its label suggests, and returns that. `arriving` are labels that the same event adds. */
export function followLabel(
  outline: Outline,
  field: FormField,
  index: number,
  label: string,
  arriving: string[] = [],
): unknown {
  const { list, names } = partsOf(field);
  const values = choicesOf(field).map(({ value }) => value);
  const old = values[index];
  if (typeof old !== 'string' || isObject(names?.value) || label.trim() === '') return old;
  const value = valueFor(label, values.toSpliced(index, 1));
  const base = String(value).replace(/\d+$/, '');
  if (value === old || arriving.some((other) => String(valueFor(other, [])).replace(/\d+$/, '') === base))
    return old;
  replaceValue(outline, field, old, value);
  (names ? list.at(index) : list.at(index, 'const')).set(value);
  return value;
}

export function moveChoice(field: FormField, from: number, to: number): void {
  const { list, names } = partsOf(field);
  if (Array.isArray(names?.value)) {
    nameAll(field);
    names.move(from, to);
  }
  list.move(from, to);
}

export function removeChoice(outline: Outline, field: FormField, index: number): void {
  const { list, names } = partsOf(field);
  const choices = choicesOf(field);
  replaceValue(outline, field, choices[index]?.value, undefined);
  if (names) choices[index]?.title.set(undefined);
  list.at(index).set(undefined);
  const fewest = field.schema.at('minItems');
  if (Number(fewest.value) >= choices.length) fewest.set(choices.length - 1);
}

/** In conditions, defaults and the options that are switched off. Undefined removes it there. */
function replaceValue(outline: Outline, field: FormField, old: unknown, value: unknown): void {
  changeComparisons(outline, field.path, (comparison) => {
    if (comparison.value !== old) return comparison;
    return value === undefined ? undefined : { operator: comparison.operator, value };
  });
  for (const place of [
    field.schema.at('default'),
    optionOf(field.ui, 'enumDisabled'),
    ...presetsOf(outline, field.path),
  ]) {
    if (place.value === old) place.set(value);
    for (const index of indexesOf(place, old).reverse()) place.at(index).set(value);
  }
}
