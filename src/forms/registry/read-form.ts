import type { Pace } from '../../core/async.ts';
import { type BatonflowError, formatPath, hasCode } from '../../core/errors.ts';
import {
  type DataPath,
  type DocumentIssue,
  locatedError,
  type Problem,
  parsePath,
} from '../../yaml/problems.ts';
import type { YamlReading } from '../../yaml/read.ts';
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
      const ofShape = parsed.error.issues.flatMap((issue) =>
        issue.code === 'unrecognized_keys'
          ? issue.keys.map((key) => ({ path: [key], message: 'is not a known field' }))
          : { path: issue.path as DataPath, message: issue.message },
      );
      throw invalidForm([...problems, ...ofShape].map(toIssue));
    }
    const content = formContentOf(parsed.data, 'The form');
    const located = (issues: FormIssue[]): FormIssue[] =>
      issues.map((issue) => ({ ...issue, ...locate(parsePath(issue.path)) }));
    const ofContent = located(await formIssuesOf(content.form, canEncrypt, { pace, lookups }));
    if (problems.length + ofContent.length > 0) throw invalidForm([...problems.map(toIssue), ...ofContent]);
    return { ...content, name: parsed.data.name, warnings: located(await warningsOf(content.form)) };
  } catch (error) {
    throw hasCode(error, 'invalid_document', 'unstorable_value') ? invalidForm(error.issues) : error;
  }
}

function invalidForm(issues: readonly FormIssue[]): BatonflowError {
  return locatedError('invalid_form', 'The form is not valid', issues);
}
