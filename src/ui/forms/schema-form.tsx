import { Alert, Button, Fieldset, Stack } from '@mantine/core';
import { withTheme } from '@rjsf/core';
import {
  type Experimental_DefaultFormStateBehavior,
  type RJSFValidationError,
  toErrorSchema,
  toPath,
} from '@rjsf/utils';
import { type ReactNode, useMemo, useState } from 'react';
import { ApiError } from '../../client/api-error.ts';
import { admitAnswer, hiddenFields } from '../../forms/admit.ts';
import type { Form } from '../../forms/form.ts';
import { Failure } from '../common/failure.tsx';
import { humanize } from '../common/words.ts';
import { drawnSchema } from './drawn-schema.ts';
import { formTheme } from './form-theme.tsx';
import { HiddenFields, pathKey } from './hidden-fields.tsx';
import { asJson, formValidator, toFormError } from './validator.ts';

export interface SchemaFormProps {
  form: Pick<Form, 'jsonSchema'> & Partial<Form>;
  submitLabel: string;
  /** Keeps what was typed, but takes no more. */
  disabled?: boolean;
  /** If it rejects, the form shows why and stays as it was. */
  onSubmit(data: unknown): Promise<unknown>;
}

const ThemedForm = withTheme(formTheme);

// By default RJSF would choose the first of a set of options, or "no", on the person's behalf.
const defaults: Experimental_DefaultFormStateBehavior = {
  constAsDefaults: 'skipOneOf',
  requiredBooleanDefault: 'skip',
};

export function SchemaForm({ form, submitLabel, disabled, onSubmit }: SchemaFormProps): ReactNode {
  const schema = useMemo(() => drawnSchema(form.jsonSchema), [form.jsonSchema]);
  const { jsonSchema, uiSchema, defaultValues } = form;
  const shown = useMemo(
    () => ({ jsonSchema, uiSchema: uiSchema ?? {}, defaultValues: defaultValues ?? {} }),
    [jsonSchema, uiSchema, defaultValues],
  );
  const validator = useMemo(() => formValidator(shown), [shown]);
  const [typed, setTyped] = useState<unknown>(shown.defaultValues);
  const hidden = useMemo(() => new Set(hiddenFields(shown, asJson(typed)).map(pathKey)), [shown, typed]);
  const [sending, setSending] = useState(false);
  const [failure, setFailure] = useState<Error | null>(null);
  const [unplaced, setUnplaced] = useState<RJSFValidationError[]>([]);
  // Errors appear on the first attempt to submit, and from then on follow the typing.
  const [attempted, setAttempted] = useState(false);
  const serverErrors = useMemo(() => toErrorSchema(errorsOf(failure)), [failure]);

  function showErrors(errors: RJSFValidationError[]): void {
    setAttempted(true);
    // Correcting a field that is shown often reveals or settles the others.
    setUnplaced(errors.some(hasField) ? [] : errors);
  }

  function clearErrors(): void {
    setFailure(null);
    setUnplaced([]);
  }

  async function submit(data: unknown): Promise<void> {
    if (sending) return;
    clearErrors();
    setSending(true);
    try {
      await onSubmit(admitAnswer(shown, asJson(data)).data);
    } catch (error) {
      setFailure(error as Error);
      showErrors(errorsOf(error));
    }
    setSending(false);
  }

  return (
    // The theme leaves the radio buttons of a disabled form looking as if they worked.
    <Fieldset variant="unstyled" disabled={disabled} miw={0}>
      <HiddenFields value={hidden}>
        <ThemedForm
          schema={schema}
          uiSchema={form.uiSchema}
          initialFormData={form.defaultValues}
          validator={validator}
          experimental_defaultFormStateBehavior={defaults}
          extraErrors={serverErrors}
          disabled={disabled}
          liveValidate={attempted ? 'onChange' : undefined}
          showErrorList={false}
          omitExtraData
          noHtml5Validate
          focusOnFirstError
          onChange={({ formData }) => {
            setTyped(formData);
            clearErrors();
          }}
          onError={showErrors}
          onSubmit={({ formData }) => submit(formData)}
        >
          <Stack gap="sm" mt="sm">
            {unplaced.map(({ property = '', message, stack }) => (
              <Alert key={stack} color="red">
                {humanize(property)}: {message}
              </Alert>
            ))}
            {!disabled && errorsOf(failure).length === 0 && <Failure error={failure} />}
            <Button type="submit" disabled={disabled} loading={sending} me="auto">
              {submitLabel}
            </Button>
          </Stack>
        </ThemedForm>
      </HiddenFields>
    </Fieldset>
  );
}

function errorsOf(failure: unknown): RJSFValidationError[] {
  return failure instanceof ApiError ? failure.issues.map(toFormError) : [];
}

/** An error about a hidden or undeclared field would otherwise block the form without a word. */
function hasField({ property }: RJSFValidationError): boolean {
  if (!property) return true;
  return document.getElementById(['root', ...toPath(property)].join('_'))?.checkVisibility() ?? false;
}
