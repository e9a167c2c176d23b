import { parseDocument } from 'yaml';
import { jumpFields } from '../../../documents/step-links.ts';
import { contextValuesAt, policyValues, valuesAt } from '../../../documents/values.ts';
import { attempt, entriesOf, getOwn, isObject, listOf } from '../../../forms/json.ts';
import { valueAt } from '../../../yaml/edit-data.ts';
import { blankJsonExtras } from '../../../yaml/pasted-text.ts';
import type { DataPath } from '../../../yaml/problems.ts';
import type { Catalog } from '../catalog.ts';
import { waitsOf } from '../process/edits/steps.ts';
import type { DefinitionKind } from '../publishing/definitions.ts';
import { keysOf, schemasAt } from './schemas.ts';

export interface Suggestion {
  type: 'key' | 'value' | 'expression';
  label: string;
  /** What screens call it. */
  detail?: string;
  info?: string;
}

/** Stands in for the word at the cursor, so that the parser tells where that is in the data. */
const marker = 'batonflowCursor';

/** What may stand in place of the text from `from` to `to`. */
export function suggestionsAt(
  text: string,
  { from, to }: { from: number; to: number },
  kind: DefinitionKind,
  catalog: Catalog,
): Suggestion[] {
  const [before, after] = [text.slice(0, from), text.slice(to)];
  const line = before.slice(before.lastIndexOf('\n') + 1);
  if (/(^|\s)#/.test(line)) return [];
  const inExpression = /\$\{[^}]*$/.test(line);
  // A word that is alone on its line may become a key, and must be read as one to stay apart from the line above.
  const isAlone = /^\s*(- +)*$/.test(line) && /^ *(\n|$)/.test(after);
  const marked = before + marker + (isAlone ? ': 0' : '') + after;
  const data = attempt(() =>
    parseDocument(blankJsonExtras(marked), { uniqueKeys: false, prettyErrors: false }).toJS(),
  );
  const place = attempt(() => findMarker(data, []));
  if (!place) return [];
  const { path, isKey } = place;
  if (inExpression) return expressionsAt(kind, data, path, catalog);
  const schemas = schemasAt(kind, data, path);
  const values = [
    ...schemas.flatMap((schema) => literalsOf(schema).map((label) => ({ label }))),
    ...namesAt(data, path, catalog),
  ].map((each): Suggestion => ({ type: 'value', ...each }));
  if (!isKey) return distinct(values);
  const present = valueAt(data, path);
  const keys = [...keysOf(schemas), ...fieldsFor(data, path)]
    .filter(([key]) => getOwn(present, key) === undefined && key !== '$schema')
    .map(
      ([label, schema]): Suggestion => ({ type: 'key', label, info: textOf(getOwn(schema, 'description')) }),
    );
  return distinct(keys.length > 0 || !isAlone ? keys : values);
}

function findMarker(value: unknown, path: DataPath): { path: DataPath; isKey: boolean } | undefined {
  if (typeof value === 'string') return value.includes(marker) ? { path, isKey: false } : undefined;
  for (const [key, part] of Array.isArray(value) ? value.entries() : entriesOf(value)) {
    const found = String(key).includes(marker) ? { path, isKey: true } : findMarker(part, [...path, key]);
    if (found) return found;
  }
  return undefined;
}

function literalsOf(schema: Record<string, unknown>): string[] {
  if (schema.const !== undefined) return [String(schema.const)];
  return schema.type === 'boolean' ? ['true', 'false'] : listOf(schema.enum).map(String);
}

/** The things that exist, for a place that names one. */
function namesAt(data: unknown, path: DataPath, catalog: Catalog): Omit<Suggestion, 'type'>[] {
  const key = path.findLast((each) => typeof each === 'string') ?? '';
  if (['next', 'otherwise', ...jumpFields].includes(key)) {
    const depth = path.findLastIndex((each, at) => typeof each === 'number' && path[at - 1] !== 'cases');
    return listOf(valueAt(data, path.slice(0, depth))).flatMap((step, index) => {
      const id = textOf(getOwn(step, 'id'));
      return id && index !== path[depth] ? { label: id, detail: textOf(getOwn(step, 'label')) } : [];
    });
  }
  if (key === 'to' && valueAt(data, [...path.slice(0, -1), 'type']) === 'reply')
    return waitsOf(data).map(({ fields }) => ({ label: String(fields.id), detail: textOf(fields.label) }));
  if (key === 'roles' || key === 'ui:visibleTo')
    return catalog.roles.map(({ id, label }) => ({ label: id, detail: label }));
  if (key === 'target' || key === 'compensate')
    return catalog.operations.map(({ id, title }) => ({ label: id, detail: title }));
  if (key === 'taskType')
    return catalog.taskTypes.map(({ taskType, name }) => ({ label: taskType, detail: name }));
  if (key === 'policy') return catalog.policies.map(({ name, title }) => ({ label: name, detail: title }));
  if (key === 'signal') return entriesOf(getOwn(data, 'signals')).map(([label]) => ({ label }));
  const fields =
    key === 'required' ? valueAt(data, [...path.slice(0, path.lastIndexOf(key)), 'properties']) : {};
  return entriesOf(fields).map(([label, field]) => ({ label, detail: textOf(getOwn(field, 'title')) }));
}

/** A form's `uiSchema` and `defaultValues` have its fields as keys. */
function fieldsFor(data: unknown, path: DataPath): [string, unknown][] {
  if (path.at(-1) !== 'uiSchema' && path.at(-1) !== 'defaultValues') return [];
  return entriesOf(valueAt(data, [...path.slice(0, -1), 'jsonSchema', 'properties']));
}

function expressionsAt(kind: DefinitionKind, data: unknown, path: DataPath, catalog: Catalog): Suggestion[] {
  if (kind === 'form' || !isObject(data)) return [];
  const readsContext = path.some((key) => key === 'stages' || key === 'form' || key === 'eligibleIf');
  const values =
    kind === 'policy' ? policyValues(data) : (readsContext ? contextValuesAt : valuesAt)(data, path, catalog);
  return values.map(({ expression, label }) => ({ type: 'expression', label: expression, detail: label }));
}

function textOf(value: unknown): string | undefined {
  return typeof value === 'string' ? value : undefined;
}

function distinct(suggestions: Suggestion[]): Suggestion[] {
  return [...new Map(suggestions.map((each) => [each.label, each])).values()];
}
