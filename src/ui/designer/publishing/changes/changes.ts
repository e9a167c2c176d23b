import { diffArrays } from 'diff';
import { groupBy } from '../../../../core/collections.ts';
import { type LinkedStep, linkSteps } from '../../../../documents/step-links.ts';
import {
  canonicalJson,
  entriesOf,
  getOwn,
  isObject,
  type JsonObject,
  listOf,
  objectOf,
} from '../../../../forms/json.ts';
import type { DataPath } from '../../../../yaml/problems.ts';
import { humanize } from '../../../i18n/formats.ts';
import { readRequirement } from '../../forms/model/conditions.ts';
import type { DefinitionKind } from '../definitions.ts';

// What differs between two versions, by the steps, stages and fields that people know. Either may have any shape.

export interface Part {
  type: 'settings' | 'step' | 'stage' | 'field';
  /** Tells it from its siblings, and stays the same when its label changes. */
  key: string;
  label: string;
  /** For a step, its path. For a stage of a document, that of its step. */
  stepPath?: DataPath;
  /** Its own settings, without those of the parts within it. */
  settings: JsonObject;
  parts: Part[];
}

export interface Change {
  action: 'added' | 'removed' | 'changed' | 'moved';
  part: Part;
  /** The label of the step or group that it is in. */
  within?: string;
  details: { setting: string; before: unknown; after: unknown }[];
}

export function changesBetween(kind: DefinitionKind, before: unknown, after: unknown): Change[] {
  return [...compare(outlineOf(kind, before), outlineOf(kind, after))];
}

/** The label of each step of a document, by its id. */
export function stepLabelsIn(document: unknown): Map<string, string> {
  const within = (parts: Part[]): [string, string][] =>
    parts.flatMap(({ type, key, label, parts }) => (type === 'step' ? [[key, label], ...within(parts)] : []));
  return new Map(within(outlineOf('workflow', document).parts));
}

/** The fields of all its forms, by their keys. */
export function fieldsIn(kind: DefinitionKind, data: unknown): Map<string, Part> {
  const within = (parts: Part[]): Part[] => parts.flatMap((part) => [part, ...within(part.parts)]);
  const fields = within(outlineOf(kind, data).parts).filter(({ type }) => type === 'field');
  return new Map(fields.toReversed().map((field) => [field.key, field]));
}

function* compare(before: Part, after: Part, within?: string): Generator<Change> {
  const details = [...new Set([...Object.keys(after.settings), ...Object.keys(before.settings)])]
    .map((setting) => ({
      setting,
      before: getOwn(before.settings, setting),
      after: getOwn(after.settings, setting),
    }))
    .filter((each) => canonicalJson(each.before ?? null) !== canonicalJson(each.after ?? null));
  if (details.length > 0) yield { action: 'changed', part: after, within, details };
  const [earlier, later] = [
    groupBy(before.parts, ({ type }) => type),
    groupBy(after.parts, ({ type }) => type),
  ];
  for (const type of ['field', 'stage', 'step'] as const)
    yield* compareLists(
      earlier.get(type) ?? [],
      later.get(type) ?? [],
      after.type === 'settings' ? undefined : after.label,
    );
}

function* compareLists(before: Part[], after: Part[], within: string | undefined): Generator<Change> {
  const pairs = pair(before, after);
  const kept = new Set(pairs.values());
  const order = diffArrays(
    before.filter((part) => kept.has(part)),
    after.flatMap((part) => pairs.get(part) ?? []),
  );
  const moved = new Set(order.flatMap(({ added, value }) => (added ? value : [])));
  for (const part of after) {
    const earlier = pairs.get(part);
    if (!earlier || moved.has(earlier))
      yield { action: earlier ? 'moved' : 'added', part, within, details: [] };
    if (earlier) yield* compare(earlier, part, within);
  }
  for (const part of before) if (!kept.has(part)) yield { action: 'removed', part, within, details: [] };
}

/** Finds each part's earlier self. A stage has only its name to go by, so one that differs in nothing else was renamed. */
function pair(before: Part[], after: Part[]): Map<Part, Part> {
  const unpaired = new Map(before.map((part) => [part.key, part]));
  const pairs = new Map<Part, Part>();
  const rest = ({ settings: { name: _, ...others } }: Part): string => canonicalJson(others);
  const finders = [
    (part: Part) => unpaired.get(part.key),
    (part: Part) =>
      part.type === 'stage' ? [...unpaired.values()].find((each) => rest(each) === rest(part)) : undefined,
  ];
  for (const find of finders)
    for (const part of after) {
      const earlier = pairs.has(part) ? undefined : find(part);
      if (earlier && unpaired.delete(earlier.key)) pairs.set(part, earlier);
    }
  return pairs;
}

function outlineOf(kind: DefinitionKind, data: unknown): Part {
  const root = { type: 'settings', key: '', label: '' } as const;
  if (kind === 'form') {
    const { settings, parts } = formOutline(data);
    return { ...root, settings: { name: getOwn(data, 'name'), ...settings }, parts };
  }
  if (kind === 'policy') {
    const { stages, ...settings } = objectOf(data);
    return { ...root, settings, parts: stagesOf(stages) };
  }
  const { version: _, steps, inputForm, input, ...settings } = objectOf(data);
  const request = formOutline(inputForm ?? { jsonSchema: input });
  return {
    ...root,
    settings: {
      ...settings,
      inputForm: orNothing(request.settings),
      ...(inputForm !== undefined && { input }),
    },
    parts: [...request.parts, ...linkSteps(steps, ['steps']).map(stepOf)],
  };
}

function stepOf({ id = '', path, fields, branches }: LinkedStep): Part {
  const { id: _, form, stages, branches: __, ...settings } = fields;
  const own = formOutline(form);
  const layout = [...branches.keys()];
  return {
    type: 'step',
    key: id,
    label: labelOf(id, settings.label),
    stepPath: path,
    settings: {
      ...settings,
      form: orNothing(own.settings),
      branches: layout.length > 0 ? layout : undefined,
    },
    parts: [...own.parts, ...stagesOf(stages, path), ...[...branches.values()].flat().map(stepOf)],
  };
}

function stagesOf(stages: unknown, stepPath?: DataPath): Part[] {
  return listOf(stages).map((stage) => {
    const name = String(getOwn(stage, 'name') ?? '');
    return { type: 'stage', key: name, label: name, stepPath, settings: objectOf(stage), parts: [] };
  });
}

function formOutline(form: unknown): Pick<Part, 'settings' | 'parts'> {
  return fieldOutline(getOwn(form, 'jsonSchema'), getOwn(form, 'uiSchema'), getOwn(form, 'defaultValues'));
}

/** The fields of a group, or of a list's rows, are its parts. */
function fieldOutline(schema: unknown, ui: unknown, preset: unknown): Pick<Part, 'settings' | 'parts'> {
  const { properties, required, ...keywords } = objectOf(schema);
  const { own, requiredWhen } = withoutRequirements(keywords);
  const { 'ui:order': order, ...look } = objectOf(ui);
  if (isObject(getOwn(own.items, 'properties'))) {
    const rows = fieldOutline(own.items, look.items, undefined);
    return {
      settings: { ...own, ...look, default: preset ?? own.default, items: rows.settings },
      parts: rows.parts,
    };
  }
  const fields = entriesOf(properties);
  const rank = (key: string): number => listOf(order).indexOf(listOf(order).includes(key) ? key : '*');
  const parts = fields
    .toSorted(([one], [other]) => rank(one) - rank(other))
    .map(([key, field]): Part => {
      const { settings, parts } = fieldOutline(field, getOwn(look, key), getOwn(preset, key));
      const label = labelOf(key, settings['ui:title'], settings.title);
      return {
        type: 'field',
        key,
        label,
        settings: {
          ...settings,
          required: listOf(required).includes(key) || (requiredWhen.get(key) ?? false),
        },
        parts,
      };
    });
  const ownLook = Object.entries(look).filter(
    ([key]) => !isObject(properties) || !Object.hasOwn(properties, key),
  );
  const defaults = fields.length === 0 && preset !== undefined && { default: preset };
  return { settings: { ...own, ...Object.fromEntries(ownLook), ...defaults }, parts };
}

/** Takes out the rules that require one of a section's fields, each as a condition in the words of `ui:displayIf`. */
function withoutRequirements(schema: JsonObject): {
  own: JsonObject;
  requiredWhen: Map<unknown, JsonObject>;
} {
  const requiredWhen = new Map<unknown, JsonObject>();
  const others = listOf(schema.allOf).filter((rule) => {
    const { field: [key, inner] = [], join = 'and', tests = [] } = readRequirement(rule, []) ?? {};
    if (key === undefined || inner !== undefined || requiredWhen.has(key)) return true;
    const parts = tests.map(({ field, operator, value }) => ({ field: field.join('.'), [operator]: value }));
    requiredWhen.set(key, { [join]: parts });
    return false;
  });
  const { allOf: _, ...rest } = schema;
  return { own: others.length > 0 ? { ...rest, allOf: others } : rest, requiredWhen };
}

function labelOf(key: string, ...captions: unknown[]): string {
  const isPlain = (caption: unknown): caption is string =>
    typeof caption === 'string' && caption.trim() !== '' && !caption.includes('${');
  return captions.find(isPlain) ?? humanize(key);
}

function orNothing(settings: JsonObject): JsonObject | undefined {
  return Object.keys(settings).length > 0 ? settings : undefined;
}
