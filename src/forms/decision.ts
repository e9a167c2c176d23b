import { Field } from './field.ts';
import type { Form } from './form.ts';
import { isObject, listOf, own, remembered } from './json.ts';
import { Work } from './schema/work.ts';

export interface Decision {
  /** A top-level property. */
  field: string;
  /** The value that approves. Without one, the field's values are choices and none is a veto. */
  approve?: unknown;
}

/** The field that `ui:decision` names, or else a boolean named `approved`. */
export const decisionOf: (form: Form) => Decision | undefined = remembered((form) => {
  const named = form.uiSchema['ui:decision'];
  const field = String(isObject(named) ? named.field : (named ?? 'approved'));
  const root = Field.of(form, new Work(Number.POSITIVE_INFINITY));
  const isBoolean = root.names.has(field) && takesBoolean(root.child(field));
  if (named === undefined && !isBoolean) return undefined;
  const approve = own(named, 'approve') ?? (isBoolean || undefined);
  return approve === undefined ? { field } : { field, approve };
});

export function outcomeOf(form: Form, data: unknown): 'approved' | 'rejected' | 'completed' {
  const decision = decisionOf(form);
  const value = decision && own(data, decision.field);
  if (decision?.approve === undefined || value === undefined) return 'completed';
  return value === decision.approve ? 'approved' : 'rejected';
}

/** The values that a field's schemas list. */
export function choicesOf({ parts }: Field): unknown[] {
  return parts.flatMap((part) => ('const' in part ? [part.const] : listOf(part.enum)));
}

export function takesBoolean(field: Field): boolean {
  const types = field.parts.flatMap(({ type }) => type ?? []);
  const kinds =
    types.length > 0 ? types : choicesOf(field).map((choice) => (choice === null ? 'null' : typeof choice));
  return kinds.includes('boolean') && kinds.every((kind) => kind === 'boolean' || kind === 'null');
}
