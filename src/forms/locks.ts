import { Field, locks } from './field.ts';
import type { Form, JsonSchema } from './form.ts';
import { remembered } from './json.ts';
import { Work } from './schema/work.ts';

export function isLocked(field: Field, parts: readonly JsonSchema[]): boolean {
  return locks(field.ui) || parts.some((part) => part.readOnly === true);
}

/** Whether the field, or a section around it, is read-only under some condition. */
export function mayBeLocked(field: Field | undefined): boolean {
  return field !== undefined && (isLocked(field, field.parts) || mayBeLocked(field.parent));
}

/** The schemas that are read-only at some place where the form uses them. */
export const lockedSchemasOf: (form: Form) => ReadonlySet<JsonSchema> = remembered((form) => {
  const [open, locked] = [new Set<JsonSchema>(), new Set<JsonSchema>()];
  const fields = [Field.of(form, new Work(Number.POSITIVE_INFINITY))];
  // The list grows as it is read.
  for (const field of fields) {
    const seen = mayBeLocked(field) ? locked : open;
    if (Object.keys(field.ui).length === 0 && field.parts.every((part) => seen.has(part))) continue;
    for (const part of field.parts) seen.add(part);
    for (const key of [...field.names, ...field.itemKeys]) fields.push(field.child(key));
  }
  return locked;
});
