import { type ReactNode, useMemo, useState } from 'react';
import type { Form } from '../../forms/form.ts';
import { FormView } from './form-view.tsx';
import type { HoldBack } from './use-attempts.ts';

export interface SchemaFormProps {
  form: Pick<Form, 'jsonSchema'> & Partial<Form>;
  /** For a form without a decision, whose values would be its buttons. */
  submitLabel: string;
  /** Keeps what was typed, but takes no more. */
  disabled?: boolean;
  /** For a form that answers no task: a field named `approved` is then a field like any other. */
  withoutDecision?: boolean;
  holdBack?: HoldBack;
  /** Shown above the buttons. */
  warning?: string;
  /** If it rejects, the form shows why and stays as it was. */
  onSubmit(data: unknown): Promise<unknown>;
}

/** A form without a task, and so without a draft or uploads. */
export function SchemaForm({ form: given, ...props }: SchemaFormProps): ReactNode {
  const { jsonSchema, uiSchema, defaultValues } = given;
  const form = useMemo(
    () => ({ jsonSchema, uiSchema: uiSchema ?? {}, defaultValues: defaultValues ?? {} }),
    [jsonSchema, uiSchema, defaultValues],
  );
  const [typed, setTyped] = useState<{ data: unknown }>();
  return (
    <FormView
      {...props}
      form={form}
      data={typed ? typed.data : form.defaultValues}
      onChange={(data) => setTyped({ data })}
    />
  );
}
