import { hasCode } from '../../core/errors.ts';
import { textSchema } from '../../core/validation.ts';
import { EvaluationBudget, neutralLocale } from '../../expressions/environment.ts';
import { parseTemplate, type Template } from '../../expressions/template.ts';
import type { KnownPerson } from '../../people/people.ts';

const roots = ['person', 'contextData'];
const personFields = ['id', 'userId', 'roles', 'attributes'];

export const eligibleIfSchema = textSchema.trim().superRefine((source, context) => {
  try {
    const { whole, references } = parseTemplate(source, roots, { strict: true });
    if (!whole) context.addIssue('must be one expression, written as $' + '{...}');
    for (const { root, path } of references)
      if (root === 'person' && !personFields.includes(path[0] ?? 'id'))
        context.addIssue(`reads person.${path[0]}, but a person has only id, roles and attributes`);
  } catch (error) {
    if (!hasCode(error, 'invalid_expression')) throw error;
    context.addIssue(error.message);
  }
});

/** Returns a test of whether a person meets all of the conditions. No one meets one that cannot be evaluated. */
export function eligibilityTest(
  conditions: readonly string[],
  contextData: Record<string, unknown>,
  now: number,
): (person: KnownPerson) => boolean {
  const templates: Template[] = conditions.map((source) => parseTemplate(source, roots, { strict: true }));
  return ({ userId, roles, attributes = {} }) => {
    const values = { person: { id: userId, userId, roles, attributes }, contextData };
    const environment = { values, now: new Date(now), ...neutralLocale, budget: new EvaluationBudget() };
    try {
      return templates.every((template) => template.condition(environment));
    } catch (error) {
      if (!hasCode(error, 'invalid_expression')) throw error;
      return false;
    }
  };
}
