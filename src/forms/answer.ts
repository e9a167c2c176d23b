import { type Admitted, admitAnswer } from './admit.ts';
import type { Form } from './form.ts';
import { isTooDeep } from './json.ts';
import { type Presented, presentForm } from './present.ts';
import { redactAnswer } from './redact.ts';
import type { Viewer } from './viewer.ts';

export { type Admitted, admitAnswer };

/** For the server. `form` is the stored one. What the person may not see is dropped from what they sent. */
export function admitAnswerFor(
  form: Form,
  contextData: Record<string, unknown>,
  viewer: Viewer,
  given: unknown,
): Admitted & { shown: Presented } {
  const shown = presentForm(form, contextData, viewer);
  const allowed = isTooDeep(given) ? given : redactAnswer(form, contextData, viewer.roles, given);
  return { ...admitAnswer(shown.form, allowed), shown };
}
