import { choicesOf, type Field, oncePerField, takesBoolean, uiOption } from '../field.ts';
import { isFile } from '../files.ts';
import type { JsonSchema } from '../form.ts';
import { getOwn, type JsonObject, listOf } from '../json.ts';
import type { AnswerIssue } from '../schema/evaluator.ts';
import type { StepBudget } from '../schema/step-budget.ts';
import { type FieldContext, possiblePresets } from './field-context.ts';

// Enforces on the server what the uiSchema prevents in the browser.

/** The options of a field that cannot be chosen. For a list of options, they may also be named on the list. */
export const disabledOptions: (field: Field) => unknown[] = oncePerField((field) => {
  const offering = field.isList ? field.child(0) : field;
  const disabled = [...new Set([field, offering])].flatMap(({ ui }) => listOf(uiOption(ui, 'enumDisabled')));
  return disabled.length > 0 && (choicesOf(offering).length > 0 || takesBoolean(offering)) ? disabled : [];
});

/** A disabled option may stay where the form itself chose it. */
export function disabledOptionIssues(context: FieldContext, budget: StepBudget): AnswerIssue[] {
  const { field, given, path, outer } = context;
  // The list has checked its items.
  if (given === undefined || (typeof path.at(-1) === 'number' && outer?.field.tupleLength === 0)) return [];
  const disabled = field.tupleLength > 0 ? [] : disabledOptions(field);
  if (disabled.length === 0) return [];
  const chosen: unknown[] = [given].flat();
  budget.spend((disabled.length * chosen.length) / 8);
  const picked = disabled.filter((option) => chosen.includes(option));
  const isTicked = Array.isArray(given) && isCheckboxes(field);
  if (picked.length === 0 && !isTicked) return [];
  const presets = possiblePresets(context, budget).map((preset) => [preset].flat());
  budget.spend((disabled.length * presets.flat().length) / 8);
  if (!presets.some((preset) => picked.every((option) => preset.includes(option))))
    return [{ path, message: 'must be one of the choices that are not in "ui:enumDisabled"' }];
  const keepsAll = (preset: unknown[]): boolean =>
    disabled.every((option) => !preset.includes(option) || picked.includes(option));
  return isTicked && !presets.some(keepsAll)
    ? [{ path, message: 'must keep the choices in "ui:enumDisabled" that the form made' }]
    : [];
}

/** Enforces `addable: false` and `removable: false`. `rows` have been matched to their presets. */
export function rowCountIssues(
  context: FieldContext,
  parts: JsonSchema[],
  rows: FieldContext[],
  budget: StepBudget,
): AnswerIssue[] {
  const { field, path } = context;
  const [canAdd, canRemove] = [allows(field, 'addable'), allows(field, 'removable')];
  if (canAdd && canRemove) return [];
  // These are not drawn as rows with buttons.
  if (uiOption(field.ui, 'widget') || isCheckboxes(field) || isFile(field.child(0))) return [];
  const lengths = possiblePresets(context, budget).map((preset) => listOf(preset).length);
  // The browser fills a list up to its minimum length.
  const least = Math.max(field.tupleLength, ...parts.map(({ minItems }) => Number(minItems ?? 0)));
  const isPaired = !context.added && !context.unidentified && field.tupleLength === 0;
  const removed = (length: number): number =>
    length - (isPaired ? rows.filter(({ added }) => !added).length : Math.min(length, rows.length));
  if (!canAdd && lengths.every((length) => rows.length + removed(length) > Math.max(length, least)))
    return [{ path, message: 'must not have new rows, since "addable" is false' }];
  if (!canRemove && lengths.every((length) => removed(length) > 0))
    return [{ path, message: 'must keep all its rows, since "removable" is false' }];
  return [];
}

/** Enforces `ui:notBefore` in a section's answer. It says nothing of an empty or malformed date. */
export function dateOrderIssues({ field, path }: FieldContext, answer: JsonObject): AnswerIssue[] {
  return Object.keys(answer).flatMap((name) => {
    const other = getOwn(getOwn(field.ui, name), 'ui:notBefore');
    if (typeof other !== 'string' || !field.names.has(other)) return [];
    if (!(timeOf(answer[name]) < timeOf(getOwn(answer, other)))) return [];
    const { ui, parts } = field.child(other);
    const title = uiOption(ui, 'title') ?? parts.find((part) => part.title)?.title ?? other;
    return { path: [...path, name], message: `must not be before "${title}"` };
  });
}

function timeOf(value: unknown): number {
  return typeof value === 'string' && /^\d{4}-\d\d-\d\d/.test(value) ? Date.parse(value) : Number.NaN;
}

export function allows(list: Field, option: 'addable' | 'removable'): boolean {
  let root = list;
  while (root.parent) root = root.parent;
  return (uiOption(list.ui, option) ?? getOwn(root.ui['ui:globalOptions'], option)) !== false;
}

function isCheckboxes(list: Field): boolean {
  return list.parts.some(({ uniqueItems }) => uniqueItems) && choicesOf(list.child(0)).length > 0;
}
