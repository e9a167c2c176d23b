import { decisionIn } from '../../../../forms/decision.ts';
import { Field, uiOption } from '../../../../forms/field.ts';
import type { Form, Path } from '../../../../forms/form.ts';
import { attempt, entriesOf, getOwn, isObject, listOf, objectOf } from '../../../../forms/json.ts';
import { StepBudget } from '../../../../forms/schema/step-budget.ts';
import { startsWith } from '../../../../yaml/edit-data.ts';
import { humanize } from '../../../i18n/formats.ts';
import type { Source } from '../../source.ts';
import { holdsFields, type Kind, kindOf } from './kinds.ts';
import { plainText } from './texts.ts';

export type FormUse = 'request' | 'task';

/** The form itself, a group, or a list's row. */
export interface Holder {
  path: Path;
  schema: Source;
  ui: Source;
  /** In the order in which they are shown. */
  fields: FormField[];
  owner?: FormField;
}

export interface FormField {
  id: string;
  key: string;
  /** As in an answer, with 0 for any row. */
  path: Path;
  kind: Kind;
  label: string;
  schema: Source;
  ui: Source;
  holder: Holder;
  inner?: Holder;
  /** What the renderer knows of it, through `$ref` and the like. Undefined if the form is too broken for that. */
  described?: Field;
}

/** A form's fields, as far as the designer can place them. */
export interface Outline {
  source: Source;
  form: Form;
  root: Holder;
  /** Each is followed by those inside it. */
  fields: FormField[];
  decision?: FormField;
  /** False if the form is something other than a set of fields. */
  takesFields: boolean;
}

export const idOf = (path: Path): string => JSON.stringify(path);

export function outlineOf(source: Source, use: FormUse): Outline {
  const [schema, ui] = [source.at('jsonSchema'), source.at('uiSchema')];
  const form = {
    jsonSchema: schema.value === undefined ? { type: 'object' } : objectOf(schema.value),
    uiSchema: objectOf(ui.value),
    defaultValues: objectOf(source.at('defaultValues').value),
  };
  const whole = attempt(() => Field.of(form, new StepBudget()));
  const decisionKey = use === 'task' && whole && attempt(() => decisionIn(whole)?.field);
  const fields: FormField[] = [];

  function fill(holder: Holder, around: Field | undefined): Holder {
    const own = entriesOf(holder.schema.at('properties').value).map(([key]) => key);
    for (const key of inOrder([...new Set([...own, ...(around?.names ?? [])])], holder.ui)) {
      const path = [...holder.path, key];
      const [schema, ui] = [holder.schema.at('properties', key), holder.ui.at(key)];
      const described = attempt(() => around?.child(key));
      const isDecision = !holder.owner && key === decisionKey;
      const kind = isDecision ? 'decision' : kindOf(schema.value, objectOf(ui.value));
      const title =
        titleOf({ schema, ui }).value ??
        described?.parts.find((part) => part.title && !('const' in part))?.title;
      const label = plainText(title).trim() || humanize(key);
      const field: FormField = { id: idOf(path), key, path, kind, label, schema, ui, holder, described };
      fields.push(field);
      holder.fields.push(field);
      if (kind === 'group') field.inner = fill({ path, schema, ui, fields: [], owner: field }, described);
      if (kind !== 'rows') continue;
      const row = {
        path: [...path, 0],
        schema: schema.at('items'),
        ui: ui.at('items'),
        fields: [],
        owner: field,
      };
      field.inner = fill(
        row,
        attempt(() => described?.child(0)),
      );
    }
    return holder;
  }

  const root = fill({ path: [], schema, ui, fields: [] }, whole);
  const isAbsent = (part: Source): boolean => part.value === undefined || part.value === null;
  const takesFields =
    [source, ui].every((part) => isAbsent(part) || isObject(part.value)) &&
    (isAbsent(schema) || (isObject(schema.value) && holdsFields({ type: 'object', ...schema.value })));
  const decision = fields.find(({ kind }) => kind === 'decision');
  return { source, form, root, fields, decision, takesFields };
}

function inOrder(keys: string[], ui: Source): string[] {
  const order = [...new Set(listOf<string>(optionOf(ui, 'order').value))];
  const rest = keys.filter((key) => !order.includes(key));
  return (order.includes('*') ? order : [...order, '*']).flatMap((key) =>
    key === '*' ? rest : keys.includes(key) ? key : [],
  );
}

/** Where the option is written, since `ui:x` and `ui:options.x` mean the same. */
export function optionOf(ui: Source, name: string, usual: 'key' | 'options' = 'key'): Source {
  const [key, option] = [ui.at(`ui:${name}`), ui.at('ui:options', name)];
  if (key.value !== undefined) return key;
  return option.value !== undefined || usual === 'options' ? option : key;
}

/** Where the title or the description that shows is written. */
export function titleOf({ schema, ui }: Pick<Holder, 'schema' | 'ui'>, name = 'title'): Source {
  return uiOption(objectOf(ui.value), name) === undefined ? schema.at(name) : optionOf(ui, name);
}

export function fieldAt({ fields }: Outline, path: Path | undefined): FormField | undefined {
  const id = path && idOf(path);
  return fields.find((field) => field.id === id);
}

/** The form and its groups and rows. */
export function holdersOf({ root, fields }: Outline): Holder[] {
  return [root, ...fields.flatMap(({ inner }) => inner ?? [])];
}

/** False for a field that only a `$ref`, a branch or an alternative declares. */
export function isDeclared({ schema }: FormField): boolean {
  return isObject(schema.value);
}

export function isList({ schema }: FormField): boolean {
  return getOwn(schema.value, 'type') === 'array';
}

/** With the labels of the groups around it. */
export function fullLabelOf({ label, holder: { owner } }: FormField): string {
  return owner ? `${fullLabelOf(owner)} › ${label}` : label;
}

/** The values that the form gives the field in `defaultValues`, or in the `default` of something around it. */
export function presetsOf({ source, root, fields }: Outline, path: Path): Source[] {
  const descend = (from: Source, keys: Path): Source[] =>
    keys.reduce(
      (found, key) =>
        found.flatMap((each) =>
          typeof key === 'number' ? listOf(each.value).map((_, index) => each.at(index)) : each.at(key),
        ),
      [from],
    );
  const around = fields.filter((field) => field.path.length < path.length && startsWith(path, field.path));
  return [
    ...descend(source.at('defaultValues'), path),
    ...[root, ...around].flatMap((each) => descend(each.schema.at('default'), path.slice(each.path.length))),
  ].filter(({ value }) => value !== undefined);
}

/** Where the field's default is written. */
export function defaultOf({ source }: Outline, { path, schema }: FormField): Source {
  const preset = source.at('defaultValues', ...path);
  return preset.value === undefined || path.includes(0) ? schema.at('default') : preset;
}

/** Removes items by their present indexes and appends others. A list that ends up empty is removed. */
export function editList(list: Source, removed: number[], added: unknown[] = []): void {
  const { length } = listOf(list.value);
  if (removed.length > 0 && removed.length === length && added.length === 0) {
    list.set(undefined);
    return;
  }
  for (const [index, item] of added.entries()) list.insert(length + index, item);
  for (const index of removed.toSorted((one, other) => other - one)) list.at(index).set(undefined);
}

export function indexesOf(list: Source, value: unknown): number[] {
  return listOf(list.value).flatMap((item, index) => (item === value ? index : []));
}

/** Removes a setting, and the maps around it up to `outermost` that would be left empty. */
export function unset(setting: Source, outermost: Source): void {
  if (setting.value === undefined) return;
  let keys = setting.path.slice(outermost.path.length);
  while (keys.length > 0 && entriesOf(outermost.at(...keys.slice(0, -1)).value).length === 1)
    keys = keys.slice(0, -1);
  outermost.at(...keys).set(undefined);
}
