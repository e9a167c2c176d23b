import { hiddenFields, type ValidatedAnswer, validateAnswer } from '../../../forms/answer/validate.ts';
import { conditionOf } from '../../../forms/conditions.ts';
import { isFilled } from '../../../forms/drafts/merge.ts';
import { defaultIn, Field, typesOf, uiOption } from '../../../forms/field.ts';
import type { Form, JsonSchema, Path } from '../../../forms/form.ts';
import { canonicalJson, isBlank, isObject, listOf, mapEntries, memoize } from '../../../forms/json.ts';
import { StepBudget } from '../../../forms/schema/step-budget.ts';
import { humanize } from '../../i18n/formats.ts';
import { asJson, isWithin, keyOf, valueAt, withoutValue, withValue } from './paths.ts';

const rootOf = memoize((form: Form) => Field.of(form, new StepBudget(Number.POSITIVE_INFINITY)));

export function fieldAt(form: Form, path: Readonly<Path>): Field {
  return path.reduce((holder, key) => holder.child(key), rootOf(form));
}

export function titleAt(form: Form, path: Readonly<Path>): string {
  const { ui, parts } = fieldAt(form, path);
  const title = uiOption(ui, 'title') ?? parts.find((part) => part.title)?.title;
  return String(title ?? humanize(path.findLast((key) => typeof key === 'string') ?? ''));
}

/** The name of the look-up from which a field, or each item of a list, is chosen. */
export function lookupOf(field: Field): string | undefined {
  return (field.ui['ui:lookup'] ?? (field.isList ? field.child(0).ui['ui:lookup'] : undefined)) as
    | string
    | undefined;
}

export function takesNull(field: Field): boolean {
  const lists = ({ enum: choices }: JsonSchema): boolean =>
    choices === undefined || listOf(choices).includes(null);
  return (
    typesOf(field).includes('null') &&
    (field.parts.some(({ type }) => type === 'null') || field.parts.every(lists))
  );
}

/** What the form begins with at a path: from `defaultValues`, or the `default` of a section around it, or its own. */
export function presetAt(form: Form, path: Readonly<Path>): unknown {
  const defaults = path.map((_, index) =>
    valueAt(defaultIn(fieldAt(form, path.slice(0, index + 1)).parts), path.slice(index + 1)),
  );
  return [valueAt(form.defaultValues, path), ...defaults].find((value) => value !== undefined);
}

/** The hidden fields. Those of a chosen alternative are rendered before the data fits it, or it could never be filled in. */
export function unrenderedFields(form: Form, data: unknown): Path[] {
  return hiddenFields(form, asJson(data)).filter((path) => {
    const field = fieldAt(form, path);
    const offersAlternatives = field.parent?.parts.some(({ oneOf, anyOf }) => oneOf ?? anyOf);
    const isDependent = field.parent?.parts.some((part) => part.dependencies ?? part.dependentSchemas);
    return conditionOf(field) !== undefined || !offersAlternatives || isDependent;
  });
}

/** Whether a field holds something other than what the form began with. */
export function holdsInput(form: Form, data: unknown, path: Readonly<Path>): boolean {
  const value = valueAt(data, path);
  if (isObject(value)) return Object.keys(value).some((name) => holdsInput(form, data, [...path, name]));
  const preset = presetAt(form, path);
  if (Array.isArray(value) && !isFilled(preset))
    return value.some((_, index) => holdsInput(form, data, [...path, index]));
  // An unticked box looks the same as an untouched one, but a "No" among options was chosen.
  const isChosen = ['radio', 'select'].includes(String(uiOption(fieldAt(form, path).ui, 'widget')));
  if (!isFilled(value) || isBlank(value) || (value === false && !isChosen)) return false;
  return canonicalJson(value) !== canonicalJson(preset);
}

/** Whether a draft would answer differently from the untouched form. Null in it is a field that was cleared. */
export function holdsEdits(form: Form, draft: unknown, path: Readonly<Path> = []): boolean {
  const value = valueAt(draft, path);
  if (isObject(value)) return Object.keys(value).some((name) => holdsEdits(form, draft, [...path, name]));
  if (value === undefined) return false;
  const preset = presetAt(form, path);
  const mayBeLost = preset !== false && isFilled(preset);
  return mayBeLost ? canonicalJson(value) !== canonicalJson(preset) : holdsInput(form, draft, path);
}

/**
 * Validates what the form shows. An optional section that holds only its defaults is left out if it is incomplete,
 * since no one has begun to fill it in.
 */
export function checkedAnswerOf(form: Form, data: unknown): ValidatedAnswer {
  const answer = answerOf(form, data);
  const checked = validateAnswer(form, answer);
  const isUntouched = (path: Path): boolean =>
    typeof path.at(-1) === 'string' && fieldAt(form, path).names.size > 0 && !holdsInput(form, answer, path);
  const isMissing = (value: unknown): boolean => !isFilled(value) || value === false || isObject(value);
  const sections = checked.issues
    .filter(({ path }) => isMissing(valueAt(answer, path)))
    .flatMap(({ path }) => path.map((_, index) => path.slice(0, index + 1)))
    .filter(isUntouched);
  // Outermost first. Whether a section is required can depend on other answers, so leaving it out is tried.
  let best = { answer, checked };
  for (const [key, path] of new Map(sections.map((each) => [keyOf(each), each]))) {
    const known = new Set(best.checked.issues.map((issue) => keyOf(issue.path)));
    if (![...known].some((at) => isWithin(at, key))) continue;
    const shorter = takesNull(fieldAt(form, path))
      ? withValue(best.answer, path, null)
      : withoutValue(best.answer, path);
    const tried = validateAnswer(form, shorter);
    const left = tried.issues.map((issue) => keyOf(issue.path));
    if (left.every((at) => known.has(at) && !isWithin(at, key))) best = { answer: shorter, checked: tried };
  }
  return best.checked;
}

/** The data as JSON. An optional section that is left empty is left out, so that its fields are not required. */
function answerOf(form: Form, data: unknown): unknown {
  const tidy = (field: Field, value: unknown): unknown => {
    if (Array.isArray(value)) return value.map((item, index) => tidy(field.child(index), item));
    if (!isObject(value)) return value;
    // RJSF leaves a required section out of a default row, and nobody could add one that requires nothing.
    const sections = listOf<string>(field.parts[0]?.required)
      .filter((name) => value[name] === undefined && field.child(name).parts[0]?.type === 'object')
      .map((name) => [name, {}]);
    return mapEntries({ ...value, ...Object.fromEntries(sections) }, (part, name) => {
      const tidied = tidy(field.child(name), part);
      const isEmpty = isObject(tidied) && Object.keys(tidied).length === 0;
      const isRequired = field.parts.some(({ required }) => listOf(required).includes(name));
      return isEmpty && !isRequired ? undefined : tidied;
    });
  };
  return tidy(rootOf(form), asJson(data));
}
