import type { Pace } from '../../core/async.ts';
import { type BatonflowError, formatPath, hasCode } from '../../core/errors.ts';
import { type DocumentIssue, locatedError, type Problem, parsePath, shorten } from '../../yaml/problems.ts';
import type { YamlReading } from '../../yaml/read.ts';
import { shapeProblems } from '../../yaml/shape.ts';
import { nearest } from '../check/spelling.ts';
import type { Finding } from '../shapes/findings.ts';
import {
  type FormContent,
  formContentOf,
  formDefinitionSchema,
  formIssuesOf,
  warningsOf,
} from './definition.ts';

/** One of the `issues` of `invalid_form`. It has a line and a column, from 1, when the form came as text. */
export interface FormIssue extends DocumentIssue {}

/** Returns a form that can be published, or throws one `invalid_form` with all its issues. */
export async function readForm(
  given: unknown,
  canEncrypt: boolean,
  pace: Pace,
  lookups: readonly string[],
  findMistakes: (name: string, content: FormContent) => Promise<Finding[]>,
): Promise<FormContent & { name: string; warnings: FormIssue[] }> {
  try {
    const { data, problems, locate }: Omit<YamlReading, 'text'> =
      typeof given === 'string'
        ? await (await import('../../yaml/read.ts')).readYamlPaced(given, pace)
        : { data: given, problems: [], locate: () => undefined };
    const toIssue = ({ path, message }: Problem): FormIssue => ({
      path: formatPath(path),
      message,
      ...locate(path),
    });
    const parsed = formDefinitionSchema.safeParse(data);
    if (!parsed.success) {
      const ofShape = shapeProblems(formDefinitionSchema, data, (path, known) => {
        const meant = nearest(shorten(String(path.at(-1))), known);
        const otherwise = 'A form has a name, a jsonSchema with its fields, a uiSchema and defaultValues';
        return `is not a known field. ${meant ? `Did you mean ${meant}?` : otherwise}`;
      });
      throw invalidForm([...problems, ...ofShape].map(toIssue));
    }
    const content = formContentOf(parsed.data, 'The form');
    const located = (issues: FormIssue[]): FormIssue[] =>
      issues.map((issue) => ({ ...issue, ...locate(parsePath(issue.path)) }));
    const ofContent = located(await formIssuesOf(content.form, canEncrypt, { pace, lookups }));
    if (problems.length + ofContent.length > 0) throw invalidForm([...problems.map(toIssue), ...ofContent]);
    const { name } = parsed.data;
    const found = await findMistakes(name, content);
    const refused = found.filter(({ isCertain }) => isCertain);
    if (refused.length > 0) throw invalidForm(refused.map(toIssue));
    return {
      ...content,
      name,
      warnings: [...found.map(toIssue), ...located(await warningsOf(content.form))],
    };
  } catch (error) {
    throw hasCode(error, 'invalid_document', 'unstorable_value') ? invalidForm(error.issues) : error;
  }
}

function invalidForm(issues: readonly FormIssue[]): BatonflowError {
  return locatedError('invalid_form', 'The form is not valid', issues);
}
