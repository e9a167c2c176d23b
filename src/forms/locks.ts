import { decisionIn } from './decision.ts';
import { type Field, oncePerField, rootFieldOf, uiOption } from './field.ts';
import type { Form, JsonSchema } from './form.ts';
import { getOwn, memoize } from './json.ts';

/** The widgets that only show something. The long names are for forms that were written for other inboxes. */
export const displayWidgets: readonly string[] = [
  ...['alert', 'highlight', 'link', 'markdown'],
  ...['AlertWidget', 'HighlightWidget', 'ButtonLinkWidget', 'RichTextViewerWidget'],
];

/** Whether the person cannot change the field. With no `parts`, only its uiSchema counts. */
export function isLocked(field: Field, parts: readonly JsonSchema[] = []): boolean {
  return isReadOnly(field, parts) || isDisplayOnly(field);
}

export const isDisplayOnly: (field: Field) => boolean = oncePerField(
  (field) => displayWidgets.includes(uiOption(field.ui, 'widget') as string) && !isChosenElsewhere(field),
);

export const hasHiddenWidget: (field: Field) => boolean = oncePerField(
  (field) => uiOption(field.ui, 'widget') === 'hidden' && !isChosenElsewhere(field),
);

function isReadOnly(field: Field, parts: readonly JsonSchema[]): boolean {
  const isSet = (name: string): boolean =>
    uiOption(field.ui, name) === true || getOwn(field.ui['ui:globalOptions'], name) === true;
  return (
    isSet('readonly') ||
    isSet('disabled') ||
    hasHiddenWidget(field) ||
    parts.some((part) => part.readOnly === true)
  );
}

/** Whatever its widget, a decision is offered as buttons, and a discriminator as a choice of alternatives. */
function isChosenElsewhere(field: Field): boolean {
  const { parent, path } = field;
  return (parent && path.length === 1 && decisionIn(parent)?.field === path[0]) || field.isDiscriminator;
}

/**
 * Whether the field, or a section around it, is read-only under some condition. What is only displayed does not
 * count: it is formatted for the viewer, and a task can do without it.
 */
export function mayBeLocked(field: Field | undefined): boolean {
  return field !== undefined && (isReadOnly(field, field.parts) || mayBeLocked(field.parent));
}

/** The schemas that are read-only at some place where the form uses them. */
export const lockedSchemasOf: (form: Form) => ReadonlySet<JsonSchema> = memoize((form) => {
  const [open, locked] = [new Set<JsonSchema>(), new Set<JsonSchema>()];
  const fields = [rootFieldOf(form)];
  // The list grows as it is read.
  for (const field of fields) {
    const seen = mayBeLocked(field) ? locked : open;
    if (Object.keys(field.ui).length === 0 && field.parts.every((part) => seen.has(part))) continue;
    for (const part of field.parts) seen.add(part);
    for (const key of [...field.names, ...field.itemKeys]) fields.push(field.child(key));
  }
  return locked;
});
