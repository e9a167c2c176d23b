import type { Field } from './field.ts';
import type { StepBudget } from './schema/step-budget.ts';
import { valueKey } from './schema/value-keywords.ts';

/** The value of `ui:displayIf`. */
export type DisplayCondition =
  | { readonly field: string; readonly value: unknown }
  | { readonly field: string; readonly not: unknown }
  | { readonly field: string; readonly above: number }
  | { readonly field: string; readonly below: number }
  | { readonly and: readonly DisplayCondition[] }
  | { readonly or: readonly DisplayCondition[] };

export function conditionOf({ ui }: Field): DisplayCondition | undefined {
  return ui['ui:displayIf'] as DisplayCondition | undefined;
}

/** Finds the field that a condition on `from` names: beside it, or else in the nearest section around it. */
export function locateField(from: Field, name: string): { holder: Field; keys: string[] } | undefined {
  for (let holder = from.parent; holder; holder = holder.parent) {
    for (const keys of [[name], name.split('.')]) {
      let field: Field | undefined = holder;
      for (const key of keys) field = field?.names.has(key) ? field.child(key) : undefined;
      if (field) return { holder, keys };
    }
  }
  return undefined;
}

export function isMet(
  condition: DisplayCondition,
  read: (field: string) => unknown,
  budget: StepBudget,
): boolean {
  budget.spend(4);
  if ('and' in condition) return condition.and.every((part) => isMet(part, read, budget));
  if ('or' in condition) return condition.or.some((part) => isMet(part, read, budget));
  const answer = read(condition.field);
  if ('value' in condition) return matches(answer, condition.value, budget);
  if ('above' in condition) return typeof answer === 'number' && answer > condition.above;
  if ('below' in condition) return typeof answer === 'number' && answer < condition.below;
  return !matches(answer, condition.not, budget);
}

/** A list on one side matches any of its items on the other. */
function matches(answer: unknown, wanted: unknown, budget: StepBudget): boolean {
  if (answer === undefined) return false;
  const isMixed = Array.isArray(answer) !== Array.isArray(wanted);
  const keysOf = (side: unknown): string[] =>
    (isMixed ? [side].flat() : [side]).map((each) => valueKey(each, budget));
  const [answers, wanteds] = [keysOf(answer), keysOf(wanted)];
  return answers.some((key) => wanteds.includes(key));
}

/** The condition for someone who cannot answer some fields. It no longer names them. */
export function withUnanswered(
  condition: DisplayCondition,
  isUnanswered: (field: string) => boolean,
): DisplayCondition | boolean {
  if ('field' in condition) return isUnanswered(condition.field) ? 'not' in condition : condition;
  const isOr = 'or' in condition;
  const parts = (isOr ? condition.or : condition.and).map((part) => withUnanswered(part, isUnanswered));
  if (parts.includes(isOr)) return isOr;
  const open = parts.filter((part) => typeof part !== 'boolean');
  if (open.length === 0) return !isOr;
  return isOr ? { or: open } : { and: open };
}
