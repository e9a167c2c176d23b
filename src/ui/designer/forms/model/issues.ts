import { memoize } from '../../../../forms/json.ts';
import { startsWith } from '../../../../yaml/edit-data.ts';
import type { DataPath } from '../../../../yaml/problems.ts';
import type { DesignIssue } from '../../source.ts';
import { requirementsOf } from './conditions.ts';
import { type FormField, fieldAt, indexesOf, type Outline, presetsOf } from './outline.ts';

/** The innermost field that a place in the text is about. */
export function fieldOfPlace(outline: Outline, place: DataPath): FormField | undefined {
  const rule = requirementsOf(outline).find(({ holder, index }) =>
    startsWith(place, holder.schema.at('allOf', index).path),
  );
  if (rule) return fieldAt(outline, rule.field);
  return outline.fields.findLast(({ schema, ui, path, key, kind, holder }) => {
    const required = holder.schema.at('required');
    const places = [
      schema,
      ui,
      ...presetsOf(outline, path),
      ...indexesOf(required, key).map((index) => required.at(index)),
    ];
    if (kind === 'decision') places.push(holder.ui.at('ui:decision'));
    return places.some((each) => startsWith(place, each.path));
  });
}

const placedIssuesOf = memoize((outline: Outline) => {
  const { source, root } = outline;
  const issues = new Set([source, root.schema, root.ui].flatMap((part) => part.issues));
  return [...issues].map((issue) => ({ issue, field: fieldOfPlace(outline, issue.path) }));
});

/** Without a field, those of the form that belong to none. */
export function issuesOf(outline: Outline, field: FormField | undefined): DesignIssue[] {
  return placedIssuesOf(outline).flatMap((placed) => (placed.field === field ? placed.issue : []));
}
