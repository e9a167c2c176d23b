import type { Form } from './form.ts';
import { type Presented, presentForm } from './present.ts';
import { redactAnswer } from './redact.ts';
import { createValidator, type FormIssue } from './validate.ts';
import type { Viewer } from './viewer.ts';

export interface Admitted {
  data: unknown;
  issues: FormIssue[];
}

export function admitAnswer(shown: Form, given: unknown): Admitted {
  return { data: given, issues: createValidator(shown.jsonSchema)(given) };
}

export function admitAnswerFor(
  form: Form,
  contextData: Record<string, unknown>,
  viewer: Viewer,
  given: unknown,
): Admitted & { shown: Presented } {
  const shown = presentForm(form, contextData, viewer);
  return { ...admitAnswer(shown.form, redactAnswer(form, contextData, viewer.roles, given)), shown };
}
