import { type RJSFSchema, type RJSFValidationError, toErrorSchema, type ValidatorType } from '@rjsf/utils';
import { type FieldIssue, formatPath } from '../../core/errors.ts';
import { admitAnswer } from '../../forms/admit.ts';
import type { Form, JsonSchema } from '../../forms/form.ts';
import { createValidator, type FormValidator } from '../../forms/validate.ts';
import { capitalize } from '../common/words.ts';

/** RJSF's validator for one form. It is the server's own, so it gives the same verdict and needs no eval. */
export function formValidator(form: Form): ValidatorType {
  const errorsIn = (data: unknown): RJSFValidationError[] =>
    admitAnswer(form, asJson(data)).issues.map(({ path, message }) =>
      toFormError({ path: formatPath(path), message }),
    );
  const parts = new Map<string, FormValidator>();

  return {
    validateFormData(data) {
      const errors = errorsIn(data);
      return { errors, errorSchema: toErrorSchema(errors) };
    },
    rawValidation: <Result>(_schema: RJSFSchema, data: unknown) => ({ errors: errorsIn(data) as Result[] }),
    isValid(part, data) {
      if (data === undefined) return false;
      const key = JSON.stringify(part);
      const validatePart = parts.get(key) ?? createValidator(withinRoot(key, form.jsonSchema));
      parts.set(key, validatePart);
      return validatePart(asJson(data)).length === 0;
    },
  };
}

export function toFormError({ path, message }: FieldIssue): RJSFValidationError {
  return {
    property: path,
    message: message === 'is required' ? 'This is required' : capitalize(message),
    stack: `${path} ${message}`,
  };
}

/** What will be sent: RJSF leaves `undefined` in a cleared field. */
export function asJson(data: unknown): unknown {
  return JSON.parse(JSON.stringify(data) ?? 'null');
}

/** A part of the root, such as a `oneOf` choice, as a schema of its own whose references still resolve. */
function withinRoot(partJson: string, root: JsonSchema): JsonSchema {
  const rootId = new URL(typeof root.$id === 'string' ? root.$id : 'form', 'https://batonflow.invalid/');
  const part: unknown = JSON.parse(partJson, (key, value: unknown) => {
    if (typeof value !== 'string') return value;
    // The root already holds the original of each part, and a name may be given only once.
    if (key === '$id' || key === '$anchor') return undefined;
    return key === '$ref' ? new URL(value.replace(/^__rjsf_rootSchema/, ''), rootId).href : value;
  });
  return { $schema: root.$schema, allOf: [part], definitions: { root: { ...root, $id: rootId.href } } };
}
