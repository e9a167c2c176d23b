import { type DisplayCondition, locate, withUnanswered } from '../conditions.ts';
import { Field } from '../field.ts';
import type { Form } from '../form.ts';
import { isObject, type JsonObject, listOf, mapEntries, own } from '../json.ts';
import { Work } from '../schema/work.ts';
import { widgetTexts } from '../templates.ts';
import { type Hidden, hides, hidesPath, valueWithout } from './hidden.ts';
import { schemaWithout } from './schema-without.ts';

/** The form with no trace of the hidden fields. Its templates are still to be expanded. */
export function formWithout(form: Form, allHidden: Hidden): Form {
  function condition(given: DisplayCondition, field: Field): DisplayCondition | undefined {
    const left = withUnanswered(given, (name) => {
      const found = locate(field, name);
      return !found || hidesPath(allHidden, [...found.holder.path, ...found.keys]);
    });
    if (typeof left !== 'boolean') return left;
    return left ? undefined : { or: [] };
  }

  function uiWithout(ui: unknown, field: Field | undefined, hidden: Hidden | undefined): unknown {
    if (!isObject(ui)) return ui;
    return mapEntries(ui, (value, key) => {
      if (key === 'ui:displayIf') return field && condition(value as DisplayCondition, field);
      if (key === 'ui:options') return mapEntries(value, (part, name) => optionWithout(name, part, hidden));
      if (key.startsWith('ui:')) return optionWithout(key.slice(3), value, hidden);
      if (hides(hidden, key)) return undefined;
      const isChoice = !field?.names.has(key) && (key === 'oneOf' || key === 'anyOf');
      const inner = isChoice ? hidden : hidden?.children.get(key === 'additionalItems' ? 'items' : key);
      if (!Array.isArray(value)) return uiWithout(value, field?.under(key), inner);
      return value.map((part, index) => uiWithout(part, field?.under(key, index), inner));
    });
  }

  const { schema, definitions } = schemaWithout(form.jsonSchema, allHidden);
  const { 'ui:definitions': shared, 'ui:contextVisibleTo': _, ...rest } = form.uiSchema;
  const uiSchema = uiWithout(
    rest,
    Field.of(form, new Work(Number.POSITIVE_INFINITY)),
    allHidden,
  ) as JsonObject;
  if (shared) {
    const moved = definitions.map(({ reference, original, tree }) => [
      reference,
      uiWithout(own(shared, original), undefined, tree),
    ]);
    uiSchema['ui:definitions'] = Object.fromEntries(moved.filter(([, ui]) => ui));
  }
  return {
    jsonSchema: schema,
    uiSchema,
    defaultValues: valueWithout(form.defaultValues, allHidden) as JsonObject,
  };
}

/** Options whose values are never the names of fields. */
const nameless = new Set([
  'widget',
  'field',
  'title',
  'description',
  'help',
  'placeholder',
  'visibleTo',
  'decision',
  ...widgetTexts,
]);

/** Takes the names of hidden fields out of an option that may list them, such as `order` or `layoutGrid`. */
function optionWithout(name: string, value: unknown, hidden: Hidden | undefined): unknown {
  if (!hidden?.children.size || nameless.has(name)) return value;
  const names = (text: string): boolean =>
    [hidden, hidden.children.get('items')].some(
      (tree) => hides(tree, text) || (tree !== undefined && !tree.value && hidesPath(tree, text.split('.'))),
    );
  const without = (part: unknown): unknown => {
    if (typeof part === 'string') return names(part) ? undefined : part;
    if (Array.isArray(part)) return part.map(without).filter((each) => each !== undefined);
    if (!isObject(part)) return part;
    return typeof part.name === 'string' && names(part.name) ? undefined : mapEntries(part, without);
  };
  if (name === 'steps' && Array.isArray(value)) {
    return value.flatMap((step) => {
      const all = listOf(own(step, 'fields'));
      const fields = all.filter(
        (each) => !hidesPath(hidden, String(each).split('.')) && !hides(hidden, each),
      );
      if (fields.length === all.length) return [step];
      return fields.length > 0 ? [{ ...step, fields }] : [];
    });
  }
  // An order speaks only of the fields beside it.
  return name === 'order' && Array.isArray(value)
    ? value.filter((each) => !hides(hidden, each))
    : without(value);
}
