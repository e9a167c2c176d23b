import type { Form } from './form.ts';
import type { Viewer } from './viewer.ts';

export interface Presented {
  form: Form;
  contextData: Record<string, unknown>;
}

export function presentForm(form: Form, contextData: Record<string, unknown>, _viewer: Viewer): Presented {
  return { form, contextData };
}
