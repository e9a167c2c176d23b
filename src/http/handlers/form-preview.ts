import type { z } from 'zod';
import type { previewRequestSchema } from '../../contract/operations/forms.ts';
import type { Pace } from '../../core/async.ts';
import { type FieldIssue, formatPath, hasCode } from '../../core/errors.ts';
import { FairSemaphore } from '../../core/fair-semaphore.ts';
import { Fallbacks } from '../../core/fallbacks.ts';
import { paced } from '../../core/pacer.ts';
import { encode } from '../../database/codec.ts';
import { validateSubmission } from '../../forms/answer/submission.ts';
import { outcomeOf } from '../../forms/decision.ts';
import { isObject } from '../../forms/json.ts';
import { type PresentedForm, presentForm } from '../../forms/present/present.ts';
import type { FormsApi } from '../../forms/registry/api.ts';
import { formDefinitionSchema } from '../../forms/registry/definition.ts';
import type { FormIssue } from '../../forms/registry/read-form.ts';
import type { Outcome } from '../../tasks/task.ts';

export type PreviewRequest = z.input<typeof previewRequestSchema>;

export interface FormPreview {
  /** Why `publish` would refuse the form. */
  issues: FormIssue[];
  /** Its unknown widgets, if it has any. */
  warnings?: FormIssue[];
  contextIssues: FormIssue[];
  /** What a person with these roles would see. Null while the form or the context has issues. */
  shown: PresentedForm | null;
  /** What a workflow would get for `formData`, if it has no issues. */
  answer: { data: unknown; outcome: Outcome; issues: FieldIssue[] } | null;
}

/** A preview holds a hundred times the memory of its text, so each tenant has one at a time. */
const previews = new FairSemaphore({ perOwner: 1 });
/** Handlers cannot reach the engine's `Fallbacks`. Its metrics still count the pauses of each preview's `forms.check`. */
const fallbacks = new Fallbacks();

/** Presents a form and validates an answer as a task would, and stores nothing. */
export function previewForm(
  forms: FormsApi,
  tenant: string,
  request: z.output<typeof previewRequestSchema>,
): Promise<FormPreview> {
  return previews.run(tenant, () => preview(forms, request, (compute) => paced(fallbacks, tenant, compute)));
}

async function preview(
  forms: FormsApi,
  { form: text, context, formData, ...viewer }: z.output<typeof previewRequestSchema>,
  pace: Pace,
): Promise<FormPreview> {
  const { issues, warnings } = await forms.check(text);
  const { contextData, contextIssues } = await readContext(context, pace);
  const empty = { issues, warnings, contextIssues, shown: null, answer: null };
  if (issues.length > 0 || !contextData) return empty;

  const { readYamlPaced } = await import('../../yaml/read.ts');
  const { name: _, ...form } = formDefinitionSchema.parse((await readYamlPaced(text, pace)).data);
  if (formData === undefined)
    return { ...empty, shown: await pace(() => presentForm(form, contextData, viewer)) };
  // Throws for a value that could not be stored.
  encode(formData, 'The form data');
  const {
    shown,
    data,
    issues: found,
  } = await pace(() => validateSubmission(form, contextData, viewer, formData));
  const answerIssues = found.map(({ path, message }) => ({ path: formatPath(path), message }));
  return { ...empty, shown, answer: { data, outcome: outcomeOf(form, data), issues: answerIssues } };
}

async function readContext(
  text: string,
  pace: Pace,
): Promise<{ contextData?: Record<string, unknown>; contextIssues: FormIssue[] }> {
  const { readYamlPaced } = await import('../../yaml/read.ts');
  try {
    const { data, problems } = await readYamlPaced(text, pace);
    const contextIssues = problems.map((problem) => ({ ...problem, path: formatPath(problem.path) }));
    if (contextIssues.length > 0) return { contextIssues };
    const contextData = data ?? {};
    if (isObject(contextData)) return { contextData, contextIssues };
    return {
      contextIssues: [{ path: '', message: 'The context must be names with values, as in "amount: 120"' }],
    };
  } catch (error) {
    if (!hasCode(error, 'invalid_document')) throw error;
    return { contextIssues: error.issues };
  }
}
