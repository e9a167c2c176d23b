import { locateField } from '../conditions.ts';
import { type Field, uiOption } from '../field.ts';
import type { Form, JsonSchema } from '../form.ts';
import { entriesOf, getOwn, isObject, listOf, typeOf } from '../json.ts';
import { isDisplayOnly, isLocked } from '../locks.ts';
import { notBeforeMistake } from './date-order.ts';
import type { Findings, Place } from './findings.ts';
import { anything } from './shape.ts';
import { choiceLike, cut, listed, quoted } from './wording.ts';

// Fields that no one could fill in, and conditions that no answer could meet.

export interface FormWalk {
  findings: Findings;
  inSchema(schema: JsonSchema, ...keys: Place): Place;
  inUi(field: Field, ...keys: Place): Place;
  /** The schemas that apply to a field whatever is answered. */
  certainOf(field: Field): JsonSchema[];
}

const limitPairs = [
  ['minimum', 'maximum'],
  ['exclusiveMinimum', 'maximum'],
  ['minimum', 'exclusiveMaximum'],
  ['exclusiveMinimum', 'exclusiveMaximum'],
  ['minLength', 'maxLength'],
  ['minItems', 'maxItems'],
] as const;

/** `preset` is the field's part of the form's `defaultValues`. */
export function checkField(field: Field, preset: unknown, walk: FormWalk): void {
  for (const part of walk.certainOf(field)) checkLimits(part, field, walk);
  if (preset === undefined) checkFillable(field, walk);
  checkDisplayIf(field.ui['ui:displayIf'], field, ['ui:displayIf'], walk);
  const disorder = notBeforeMistake(field);
  if (disorder) walk.findings.refuse(walk.inUi(field, 'ui:notBefore'), disorder);
  for (const { if: test } of field.parts) if (isObject(test)) checkTest(test, field, walk);
}

function checkLimits(schema: JsonSchema, field: Field, { findings, inSchema }: FormWalk): void {
  for (const [lower, upper] of limitPairs) {
    const [least, most] = [schema[lower], schema[upper]];
    if (typeof least !== 'number' || typeof most !== 'number') continue;
    if (least > most || (least === most && `${lower}${upper}`.includes('exclusive')))
      findings.refuse(
        inSchema(schema, lower),
        `is ${least}, but the upper limit is ${most}, so no answer would fit. Change one of the two`,
      );
  }
  if (Array.isArray(schema.enum) && schema.enum.length === 0 && !hasOutsideChoices(field))
    findings.refuse(inSchema(schema, 'enum'), 'has no options, so no one could choose. Add at least one');
}

function hasOutsideChoices({ ui }: Field): boolean {
  return 'ui:optionsFrom' in ui || 'ui:lookup' in ui;
}

/** A required field that is read-only has only the value that the form gives it. */
function checkFillable(field: Field, { findings, inUi, inSchema, certainOf }: FormWalk): void {
  const { parent, parts, path, names, ui } = field;
  if (!parent || names.size > 0 || isDisplayOnly(field) || 'ui:displayIf' in ui) return;
  if (!certainOf(parent).some(({ required }) => listOf(required).includes(path.at(-1)))) return;
  if (parts.some((part) => 'default' in part || 'const' in part || part.type === 'null')) return;
  let isInList = false;
  for (let around: Field | undefined = parent; around; around = around.parent) {
    if (around.parts.some((part) => 'default' in part)) return;
    isInList ||= around.isList;
  }
  const key = ['ui:readonly', 'ui:disabled'].find((each) => ui[each] === true);
  const [schema] = certainOf(field);
  // A row's read-only values come with the list's own.
  if (isInList || !schema || !isLocked(field, certainOf(field))) return;
  const message =
    'The field is required, but no one can change it and it has no default. Give it a default, let people change it, or make it optional';
  const isAlwaysAsked = path.length === 1 && uiOption(ui, 'widget') !== 'hidden';
  findings.add(key ? inUi(field, key) : inSchema(schema), { message, isCertain: !!key && isAlwaysAsked });
}

function checkDisplayIf(condition: unknown, field: Field, keys: Place, walk: FormWalk): void {
  if (!isObject(condition)) return;
  for (const joiner of ['and', 'or'])
    for (const [index, part] of listOf(condition[joiner]).entries())
      checkDisplayIf(part, field, [...keys, joiner, index], walk);
  const found = typeof condition.field === 'string' && locateField(field, condition.field);
  if (!found) return;
  const read = found.keys.reduce((holder, key) => holder.child(key), found.holder);
  for (const key of ['value', 'not'])
    checkCompared(
      read.isList ? read.child(0) : read,
      [condition[key]].flat(),
      walk.inUi(field, ...keys, key),
      walk,
    );
}

/** Checks the `if` of a section. */
function checkTest(test: JsonSchema, section: Field, walk: FormWalk): void {
  const { findings, inSchema } = walk;
  const { names, parts, ui } = section;
  const isOpen = parts.some((part) => part.additionalProperties || part.patternProperties);
  if (names.size === 0 || isOpen || ui['ui:fieldsFrom']) return;
  const reads = new Map<unknown, Place>([
    ...listOf(test.required).map((name, index): [unknown, Place] => [name, ['required', index]]),
    ...entriesOf(test.properties).map(([name]): [unknown, Place] => [name, ['properties', name]]),
  ]);
  for (const [name, keys] of reads) {
    if (typeof name !== 'string') continue;
    const wanted = getOwn(test.properties, name);
    if (!names.has(name)) {
      const meant = findings.nearest(name, [...names]);
      const advice = meant === undefined ? 'Choose another field' : `Did you mean "${meant}"?`;
      const message = `The condition asks about "${cut(name)}", which is not one of the fields. ${advice}`;
      findings.refuse(inSchema(test, ...keys), message);
    } else if (isObject(wanted)) {
      const values = 'const' in wanted ? [wanted.const] : listOf(wanted.enum);
      checkCompared(section.child(name), values, inSchema(test, ...keys), walk);
    }
  }
  for (const inner of [test.not, ...listOf(test.allOf), ...listOf(test.anyOf)])
    if (isObject(inner)) checkTest(inner, section, walk);
}

function checkCompared(
  field: Field,
  values: unknown[],
  path: Place,
  { findings, certainOf }: FormWalk,
): void {
  for (const schema of certainOf(field)) {
    const options = listOf(schema.oneOf ?? schema.anyOf);
    const isTitled = options.length > 0 && options.every((each) => isObject(each) && 'const' in each);
    const written = isTitled ? options.map((each) => getOwn(each, 'const')) : listOf(schema.enum);
    const choices = schema.type === 'boolean' ? [true, false] : hasOutsideChoices(field) ? [] : written;
    const types = [schema.type ?? []].flat().map((type) => (type === 'integer' ? 'number' : type));
    for (const value of values) {
      // These ask whether the field was left empty.
      if (value === undefined || value === '' || typeof value === 'object') continue;
      if (!findings.spend(1 + choices.length / 16)) return;
      const fits =
        choices.length > 0 ? choices.includes(value) : types.length === 0 || types.includes(typeOf(value));
      if (fits) continue;
      const choiceLabels = isTitled ? options.map((each) => String(getOwn(each, 'title') ?? '')) : [];
      const meant = choiceLike(value, { ...anything, choices, choiceLabels }, findings);
      const otherwise =
        choices.length > 0 ? `It can be ${listed(choices)}` : 'Compare values of the same kind';
      const advice = meant === undefined ? otherwise : `Did you mean ${quoted(meant)}?`;
      const name = quoted(schema.title ?? field.path.findLast((key) => typeof key === 'string'));
      findings.refuse(path, `compares ${name} with ${quoted(value)}, which it can never be. ${advice}`);
    }
  }
}

/** Warns of the required fields that are hidden from all of `roles`, which are all that a task is given to. */
export function checkSeenBy(
  roles: readonly unknown[],
  { jsonSchema, uiSchema }: Form,
  path: Place,
  findings: Findings,
): void {
  for (const name of listOf<string>(jsonSchema.required)) {
    const allowed = getOwn(getOwn(uiSchema, name), 'ui:visibleTo');
    if (
      Array.isArray(allowed) &&
      findings.spend(allowed.length) &&
      !roles.some((role) => allowed.includes(role))
    )
      findings.warn(
        [...path, 'uiSchema', name, 'ui:visibleTo'],
        'The field is required, but is hidden from the roles that are asked, so it may stay empty. Show it to them, or ask a role that sees it',
      );
  }
}
