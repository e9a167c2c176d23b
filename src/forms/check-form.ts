import type { FieldIssue } from '../core/errors.ts';
import { checkSchema } from './check-schema.ts';
import type { Form } from './form.ts';

export function checkForm(form: Form, abilities: { canEncrypt: boolean }): FieldIssue[] {
  const issues: FieldIssue[] = [];
  try {
    checkSchema(form.jsonSchema, '');
  } catch (error) {
    issues.push({ path: 'jsonSchema', message: ((error as Error).cause as Error).message });
  }
  if (!abilities.canEncrypt && JSON.stringify(form.uiSchema).includes('"ui:sensitive":true')) {
    issues.push({
      path: 'uiSchema',
      message: 'marks a field sensitive, but no encryption key is configured',
    });
  }
  return issues;
}
