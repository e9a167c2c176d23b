import type { Path } from '../../../../forms/form.ts';
import { entriesOf, isObject, listOf } from '../../../../forms/json.ts';
import { startsWith } from '../../../../yaml/edit-data.ts';
import { escapeText } from '../../pickers/syntax.ts';
import type { Source } from '../../source.ts';
import {
  type Condition,
  leavesOf,
  nameFor,
  type Requirement,
  requirementsOf,
  ruleFor,
  waitsFor,
} from './conditions.ts';
import { isReserved, keyFor } from './keys.ts';
import type { NewField } from './kinds.ts';
import {
  defaultOf,
  editList,
  type FormField,
  type Holder,
  idOf,
  indexesOf,
  isDeclared,
  isList,
  type Outline,
  optionOf,
  presetsOf,
  titleOf,
  unset,
} from './outline.ts';
import { changeComparisons, changeRequirements, mentionsOf } from './references.ts';

// Each function reads the form as it was when the event began, so it edits what refers to a field before the field.

/** Before a field of the holder, or else at its end. */
export interface Place {
  holder: Holder;
  before?: FormField;
}

/** Why a field stays where it is: a custom rule names it, or a condition could not reach across the change. */
export type Refusal = 'custom' | 'condition';

/** Keys are unique in the whole form, so that a condition finds its field wherever either is moved. */
export function isKeyTaken({ fields }: Outline, key: string, except?: FormField): boolean {
  return fields.some((field) => field !== except && field.key === key);
}

const ownKeysOf = ({ schema }: Holder): string[] =>
  entriesOf(schema.at('properties').value).map(([key]) => key);

/** Puts `key`, which is the holder's last property unless it has it already, at its place. */
function putInOrder({ holder, before }: Place, key: string): void {
  const placed = (keys: string[]): string[] => {
    const others = keys.filter((each) => each !== key);
    const index = before ? others.indexOf(before.key) : -1;
    return others.toSpliced(index < 0 ? others.length : index, 0, key);
  };
  const order = optionOf(holder.ui, 'order');
  if (Array.isArray(order.value) || (before && !isDeclared(before))) {
    order.set([...placed(holder.fields.map((field) => field.key)), ...indexesOf(order, '*').map(() => '*')]);
    return;
  }
  const keys = [...new Set([...ownKeysOf(holder), key])];
  const [from, to] = [keys.indexOf(key), placed(keys).indexOf(key)];
  if (from !== to) holder.schema.at('properties').move(from, to);
}

/** The lists of top-level fields in `ui:steps`. */
function pagesOf({ root }: Outline): Source[] {
  const steps = optionOf(root.ui, 'steps');
  return listOf(steps.value).map((_, index) => steps.at(index));
}

export function addField(outline: Outline, place: Place, { label, schema, ui, isRequired }: NewField): Path {
  const { holder } = place;
  const key = keyFor(label, (each) => isKeyTaken(outline, each));
  if (!isObject(holder.schema.value)) holder.schema.set({ type: 'object' });
  holder.schema.at('properties', key).set(schema);
  if (ui) holder.ui.at(key).set(ui);
  if (isRequired) editList(holder.schema.at('required'), [], [key]);
  putInOrder(place, key);
  // A field that no page names is on the last.
  for (const page of holder.owner || !place.before ? [] : pagesOf(outline)) {
    const [index] = indexesOf(page.at('fields'), place.before?.key);
    if (index !== undefined) page.at('fields').insert(index, key);
  }
  return [...holder.path, key];
}

/** Puts a copy after the field. What is inside it keeps its keys, which its own conditions use. */
export function duplicateField(outline: Outline, field: FormField, label: string): Path {
  const { holder, schema, ui } = field;
  const place = { holder, before: holder.fields[holder.fields.indexOf(field) + 1] };
  const copy = { label, schema: schema.value, ui: ui.value, isRequired: isRequired(field) };
  const path = addField(outline, place, copy as NewField);
  const key = String(path.at(-1));
  const [ownSchema, ownUi] = [holder.schema.at('properties', key), holder.ui.at(key)];
  const title = titleOf(field);
  const isInUi = startsWith(title.path, ui.path);
  (isInUi ? ownUi.at(...title.path.slice(ui.path.length)) : ownSchema.at('title')).set(escapeText(label));
  const preset = defaultOf(outline, field).value;
  if (preset !== undefined) ownSchema.at('default').set(preset);
  const when = requiredWhen(outline, field);
  if (when) changeRequirements(outline, (each) => each, [{ ...when, field: path }]);
  return path;
}

/** The `ui:notBefore` of each date beside the field that must not be before it. */
function datesAfter({ holder, key }: FormField): Source[] {
  return holder.fields.map(({ ui }) => ui.at('ui:notBefore')).filter(({ value }) => value === key);
}

/** The lists that name the field by its key. */
function listsNaming(outline: Outline, { holder }: FormField): Source[] {
  const pages = holder.owner ? [] : pagesOf(outline).map((page) => page.at('fields'));
  return [holder.schema.at('required'), optionOf(holder.ui, 'order'), ...pages];
}

function dropFromLists(outline: Outline, field: FormField): void {
  const [required, ...others] = listsNaming(outline, field) as [Source, ...Source[]];
  editList(required, indexesOf(required, field.key));
  for (const list of others)
    for (const index of indexesOf(list, field.key).reverse()) list.at(index).set(undefined);
}

/** Returns what makes all conditions follow a field to its new path, or undefined if one of them cannot. */
function followerFor(outline: Outline, from: Path, to: Path): (() => void) | undefined {
  const moved = (path: Path): Path => (startsWith(path, from) ? [...to, ...path.slice(from.length)] : path);
  const ids = new Set(outline.fields.map(({ path }) => idOf(moved(path))));
  const names = outline.fields.flatMap((field) =>
    leavesOf(field).flatMap(({ source, target }) => {
      const isAffected = target && [field.path, target].some((path) => startsWith(path, from));
      return isAffected ? { source, name: nameFor(moved(field.path), moved(target), ids) } : [];
    }),
  );
  const follow = (requirement: Requirement): Requirement => ({
    ...requirement,
    field: moved(requirement.field),
    tests: requirement.tests.map((test) => ({ ...test, field: moved(test.field) })),
  });
  const isReachable = names.every(({ name }) => name !== undefined);
  if (!isReachable || !requirementsOf(outline).every((each) => ruleFor(follow(each)))) return undefined;
  return () => {
    for (const { source, name } of names) source.at('field').set(name);
    changeRequirements(outline, follow, [], moved);
  };
}

export function renameField(outline: Outline, field: FormField, key: string): Path | Refusal {
  const path = [...field.holder.path, key];
  const mentions = mentionsOf(outline, field);
  if (!isDeclared(field) || mentions.some(({ isShared }) => isShared)) return 'custom';
  const follow = followerFor(outline, field.path, path);
  if (!follow) return 'condition';
  follow();
  for (const { source, isKey } of mentions) isKey ? source.rename(key) : source.set(key);
  for (const rule of datesAfter(field)) rule.set(key);
  for (const list of listsNaming(outline, field))
    for (const index of indexesOf(list, field.key)) list.at(index).set(key);
  for (const preset of presetsOf(outline, field.path)) preset.rename(key);
  if (field.kind === 'decision') {
    const named = outline.root.ui.at('ui:decision');
    (isObject(named.value) ? named.at('field') : named).set(key);
  }
  if (field.ui.value !== undefined) field.ui.rename(key);
  field.schema.rename(key);
  return path;
}

export function moveField(outline: Outline, field: FormField, place: Place): Path | Refusal {
  const { holder } = place;
  if (place.before === field || startsWith(holder.path, field.path)) return field.path;
  if (!isDeclared(field)) return 'custom';
  if (holder === field.holder) {
    putInOrder(place, field.key);
    return field.path;
  }
  if (mentionsOf(outline, field).length > 0) return 'custom';
  const isFree = !holder.fields.some(({ key }) => key === field.key) && !isReserved(field.key);
  const key = isFree ? field.key : keyFor(field.key, (each) => isKeyTaken(outline, each));
  const path = [...holder.path, key];
  const follow = followerFor(outline, field.path, path);
  // In a group that waits for its answer, it would never be seen.
  const isAwaited = holder.owner && waitsFor(outline, holder.owner, field);
  const isOrdered = datesAfter(field).length > 0 || field.ui.at('ui:notBefore').value !== undefined;
  if (!follow || isAwaited || isOrdered) return 'condition';
  follow();
  if (isRequired(field)) editList(holder.schema.at('required'), [], [key]);
  dropFromLists(outline, field);
  const presets = presetsOf(outline, field.path);
  if (presets[0] && !field.path.includes(0)) presets.shift()?.moveTo(field.schema, 'default');
  for (const preset of presets) preset.set(undefined);
  if (field.ui.value !== undefined) field.ui.moveTo(holder.ui, key);
  field.schema.moveTo(holder.schema.at('properties'), key);
  putInOrder(place, key);
  return path;
}

/** Conditions lose their comparisons with the field. Check `mentionsOf` first, since custom rules are left as they are. */
export function removeField(outline: Outline, field: FormField): void {
  const isElsewhere = (path: Path): boolean => !startsWith(path, field.path);
  changeComparisons(outline, field.path, () => undefined, isElsewhere);
  for (const rule of datesAfter(field)) rule.set(undefined);
  dropFromLists(outline, field);
  for (const preset of presetsOf(outline, field.path)) preset.set(undefined);
  if (field.kind === 'decision') outline.root.ui.at('ui:decision').set(undefined);
  field.ui.set(undefined);
  field.schema.set(undefined);
}

export function isRequired({ holder, key }: FormField): boolean {
  return indexesOf(holder.schema.at('required'), key).length > 0;
}

export function requiredWhen(outline: Outline, { id }: FormField): Requirement | undefined {
  return requirementsOf(outline).find(({ field }) => idOf(field) === id);
}

/** Makes the field optional, required, or required under a condition. A required list must not be empty. */
export function setRequired(outline: Outline, field: FormField, when: boolean | Condition): void {
  const names = field.holder.schema.at('required');
  if (when !== true) editList(names, indexesOf(names, field.key));
  else if (!isRequired(field)) editList(names, [], [field.key]);

  const [fewest, ticked] = [field.schema.at('minItems'), field.schema.at('const')];
  if (isList(field) && when === true && !fewest.value) fewest.set(1);
  if (when !== true && isRequired(field) && fewest.value === 1) fewest.set(undefined);
  if (when !== true && field.kind === 'yesNo') unset(ticked, field.schema);

  const next = typeof when === 'object' ? { ...when, field: field.path, isList: isList(field) } : undefined;
  const old = requiredWhen(outline, field);
  changeRequirements(
    outline,
    (each) => {
      if (idOf(each.field) !== field.id) return each;
      return each === old || !next ? next : each;
    },
    next && !old ? [next] : [],
  );
}

/** Turns a file or a look-up into a list of them, or back. A default of the old shape is dropped. */
export function setSeveral(outline: Outline, field: FormField, isSeveral: boolean): void {
  const { schema, kind, id } = field;
  const items = schema.at('items');
  for (const preset of [schema.at('default'), ...presetsOf(outline, field.path)]) preset.set(undefined);
  if (isSeveral) {
    const ofValue = entriesOf(schema.value).filter(([keyword]) =>
      /^(type|format|pattern|m(in|ax)(Length|imum))$/.test(keyword),
    );
    for (const [keyword] of ofValue) if (keyword !== 'type') schema.at(keyword).set(undefined);
    schema.at('type').set('array');
    items.set(Object.fromEntries(ofValue));
    if (kind === 'lookup') schema.at('uniqueItems').set(true);
    if (isRequired(field)) schema.at('minItems').set(1);
  } else {
    for (const [keyword, value] of entriesOf({ type: 'string', ...Object(items.value) }))
      if (keyword === 'type' || schema.at(keyword).value === undefined) schema.at(keyword).set(value);
    for (const keyword of ['items', 'uniqueItems', 'minItems', 'maxItems']) schema.at(keyword).set(undefined);
  }
  changeRequirements(outline, (each) => (idOf(each.field) === id ? { ...each, isList: isSeveral } : each));
}
