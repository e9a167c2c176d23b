import { isTemplate, type Template, templateParser } from '../expressions/template.ts';
import { Field } from './field.ts';
import { isIndex } from './field-tree.ts';
import type { Form, JsonSchema, Path } from './form.ts';
import { isObject, type JsonObject, mapEntries, memoize } from './json.ts';
import { StepBudget } from './schema/step-budget.ts';
import { mapSubschemas, pathTo } from './schema/traversal.ts';

/** A place where a form may hold a template: display text, a default, or the source of options or fields. */
export type TemplateSlot = { path: Path } & ({ kind: 'text' | 'source' } | { kind: 'value'; field: Field });

export const sourceKeys: readonly string[] = ['ui:optionsFrom', 'ui:fieldsFrom'];

const textOptions = new Set(['title', 'description', 'help', 'placeholder', 'enumNames', 'submitText']);
/** What widgets show, such as the text of an alert or the address of a link. */
export const widgetTexts: readonly string[] = ['text', 'href', 'label', 'buttonText', 'currency'];

/** Is called with each template, and each date or bigint among the defaults. Undefined leaves the value out. */
type Replace = (found: string | Date | bigint, slot: TemplateSlot) => unknown;

/** A copy of the form with its templates replaced. What `replace` returns is not searched for templates again. */
export function mapTemplates(form: Form, budget: StepBudget, replace: Replace): Form {
  function value(found: unknown, path: Path, field: () => Field): unknown {
    const inner = (part: unknown, key: string | number): unknown =>
      value(part, [...path, key], () => field().child(key));
    if (Array.isArray(found)) return found.map(inner).filter((item) => item !== undefined);
    if (isObject(found)) return mapEntries(found, inner);
    const isReplaced = isTemplate(found) || found instanceof Date || typeof found === 'bigint';
    return isReplaced ? replace(found, { kind: 'value', path, field: field() }) : found;
  }

  function text(found: unknown, path: Path): unknown {
    if (Array.isArray(found)) return found.map((part, index) => text(part, [...path, index]));
    if (isObject(found)) return mapEntries(found, (part, key) => text(part, [...path, key]));
    return isTemplate(found) ? replace(found, { kind: 'text', path }) : found;
  }

  function fieldOf(described: JsonSchema): () => Field {
    let field: Field | undefined;
    return () => (field ??= Field.of(form, budget, described));
  }

  function schema(found: JsonSchema, path: Path): JsonSchema {
    const copy = mapSubschemas(found, (part, keyword, key) => schema(part, pathTo(path, keyword, key)));
    return mapEntries(copy, (part, keyword) => {
      if (keyword === 'default') return value(part, [...path, keyword], fieldOf(found));
      return textOptions.has(keyword) ? text(part, [...path, keyword]) : part;
    });
  }

  function ui(found: unknown, path: Path, areOptions: boolean): unknown {
    if (Array.isArray(found)) return found.map((part, index) => ui(part, [...path, index], areOptions));
    if (!isObject(found)) return found;
    return mapEntries(found, (part, key) => {
      const at = [...path, key];
      if (sourceKeys.includes(key))
        return isTemplate(part) ? replace(part, { kind: 'source', path: at }) : part;
      if (key === 'ui:displayIf') return part;
      const option = key.startsWith('ui:') ? key.slice(3) : areOptions && key;
      if (option && (textOptions.has(option) || widgetTexts.includes(option))) return text(part, at);
      return ui(part, at, Boolean(option) && option !== 'definitions');
    });
  }

  return {
    jsonSchema: schema(form.jsonSchema, ['jsonSchema']),
    uiSchema: ui(form.uiSchema, ['uiSchema'], false) as JsonObject,
    defaultValues: value(form.defaultValues, ['defaultValues'], fieldOf(form.jsonSchema)) as JsonObject,
  };
}

const parserOf = memoize((_form: Form) => templateParser(['contextData']));

/** Parses each of a form's templates once. Throws `invalid_expression`. */
export function templateOf(form: Form, source: string): Template {
  return parserOf(form)(source);
}

type FilledSlot = TemplateSlot & { found: unknown };

/** Only a form that has passed its check can do without a budget. */
export function slotsOf(form: Form, budget = StepBudget.unlimited()): FilledSlot[] {
  const slots: FilledSlot[] = [];
  mapTemplates(form, budget, (found, slot) => slots.push({ ...slot, found }));
  return slots;
}

/** The paths of the context that a template reads, without indexes. */
export function readsOf(form: Form, found: unknown): string[][] {
  if (!isTemplate(found)) return [];
  return templateOf(form, found).references.map(({ path }) => path.filter((key) => !isIndex(key)));
}
