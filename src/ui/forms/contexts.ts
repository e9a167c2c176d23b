import { createContext, use, useEffect } from 'react';
import type { Place } from '../../forms/drafts/rows.ts';
import type { Form, Path } from '../../forms/form.ts';
import type { FormStorage } from './form-storage.ts';
import type { Uploads } from './uploads.ts';

/** State of a widget that the form's data does not show. */
export interface WidgetStatus {
  path: Path;
  /** Blocks the submit. Examples are text that is not a number, and an upload in progress. */
  error?: string;
  /** Shows the error without waiting for a submit. */
  showAtOnce?: boolean;
  /** The answer while the field is untouched. */
  implied?: false | null;
}

/** Who else changed a field. */
export interface Attribution {
  userId: string;
  /** The change arrived while the form was open. */
  isNew: boolean;
}

/** What a form's owner provides to its fields. */
export interface FormSources {
  form: Form;
  uploads: Uploads;
  storage?: FormStorage;
  changedByOthers?: ReadonlyMap<string, Attribution>;
}

/** The maps are keyed by field key. */
export interface FormState extends FormSources {
  placeOf(path: Path): Place;
  /** Writes default rows into the data, so that a file can be added to one of them later. */
  commitDefaults(): void;
  /** The fields that a condition hides. */
  hidden: readonly Path[];
  isRendered(key: string): boolean;
  isOnOtherStep(path: Path): boolean;
  errors: ReadonlyMap<string, string[]>;
  /** Registers a widget's status. Returns a function that removes it. */
  report(report: WidgetStatus): () => void;
}

/** How a field's label and texts are arranged around its control. */
export type FieldLayout = 'input' | 'checkbox' | 'choices' | 'section' | 'alternatives' | 'own' | 'display';

export interface FieldState {
  path: Path;
  /** Unlike the path, it stays the same when rows move. */
  place: Place;
  key: string;
  title: string;
  /** The titles of the sections and rows around it, outermost first. */
  trail: string[];
  layout: FieldLayout;
  errors: string[];
  /** The prefix of the ids of the field's texts. RJSF's ids may contain spaces, which `aria-describedby` cannot. */
  textId: string;
}

export const FormContext = createContext<FormState | undefined>(undefined);
export const FieldContext = createContext<FieldState | undefined>(undefined);

export const useForm = (): FormState => use(FormContext) as FormState;
export const useField = (): FieldState => use(FieldContext) as FieldState;

export function useWidgetStatus({ error, showAtOnce, implied }: Omit<WidgetStatus, 'path'>): void {
  const { report } = useForm();
  const path = JSON.stringify(useField().path);
  useEffect(() => {
    if (error !== undefined || implied !== undefined)
      return report({ path: JSON.parse(path) as Path, error, showAtOnce, implied });
  }, [report, path, error, showAtOnce, implied]);
}

/** Ties a control to its field's description and errors. */
export function useAriaProps(): { 'aria-describedby': string; 'aria-invalid': boolean } {
  const { textId, errors } = useField();
  return { 'aria-describedby': `${textId}-about ${textId}-status`, 'aria-invalid': errors.length > 0 };
}
