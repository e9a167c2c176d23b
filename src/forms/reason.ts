import { type Field, rootFieldOf, typesOf } from './field.ts';
import type { Form, Path, Report } from './form.ts';
import { entriesOf, getOwn, memoize } from './json.ts';

// `ui:reason: true` marks the one field of an answer that the requester is told.

const guards = ['ui:visibleTo', 'ui:sensitive'];

function markedIn({ uiSchema }: Form): string[] {
  return entriesOf(uiSchema).flatMap(([name, ui]) => (getOwn(ui, 'ui:reason') === true ? name : []));
}

/** Why the requester may not be told this field, if so. What it takes from the task's context may be hidden from them. */
function barOf(form: Form, field: Field): string | undefined {
  if (guards.some((key) => field.ui[key] || field.parent?.ui[key]))
    return 'A field that is hidden from some roles or encrypted cannot be told to the requester';
  const presets = [
    getOwn(form.defaultValues, field.path[0] as string),
    ...field.parts.flatMap((part) => [part.default, part.const, part.enum]),
  ];
  const readsContext = field.ui['ui:optionsFrom'] || JSON.stringify(presets).includes('${');
  return readsContext
    ? 'A field that is filled in from other values cannot be told to the requester'
    : undefined;
}

/** It does not rely on the check, which a form that was stored earlier may not have passed. */
export const reasonFieldOf: (form: Form) => string | undefined = memoize((form) => {
  const [name] = markedIn(form);
  if (name === undefined) return undefined;
  const root = rootFieldOf(form);
  return root.names.has(name) && !barOf(form, root.child(name)) ? name : undefined;
});

export function checkReason(form: Form, root: Field, report: Report): void {
  const visit = (ui: unknown, path: Path): void => {
    const marked = getOwn(ui, 'ui:reason');
    if (marked !== undefined && marked !== false) {
      const problem = problemAt(path, marked);
      if (problem) report([...path, 'ui:reason'], problem);
    }
    for (const [key, inner] of entriesOf(ui)) if (!key.startsWith('ui:')) visit(inner, [...path, key]);
  };
  const [first] = markedIn(form);
  function problemAt([name, ...rest]: Path, marked: unknown): string | undefined {
    if (marked !== true) return 'must be true, on the field whose text the requester is told';
    if (typeof name !== 'string' || rest.length > 0 || !root.names.has(name))
      return 'Only a field outside any group or list can be told to the requester';
    if (!typesOf(root.child(name)).includes('string')) return 'Only text can be told to the requester';
    if (name !== first) return 'Only one field can be told to the requester';
    return barOf(form, root.child(name));
  }
  visit(form.uiSchema, []);
}
