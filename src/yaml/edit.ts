import { add, clip, detach, remove, rename, replace } from './edit/changes.ts';
import { entriesTo, type Outline, outlineOf, spanAt } from './edit/outline.ts';
import type { Clipping } from './edit/splice.ts';
import { isCollection } from './edit/write.ts';
import { type Edit, startsWith, valueAt } from './edit-data.ts';
import type { DataPath } from './problems.ts';

/** A YAML or JSON text that can be changed by its data. A change touches only the bytes concerned. */
export interface EditableText {
  text: string;
  /** Undefined if the text is empty. */
  data: unknown;
  /** An edit that makes no sense, such as moving what is absent, changes nothing. */
  edit(edit: Edit): EditableText;
  /** Of the entry at `path`, or else the nearest one around it. It counts a line's end as one character, and no byte order mark. */
  offsetOf(path: DataPath): number;
}

/** A byte order mark or a Markdown fence, which a reader ignores. */
const wrapping = /^(\uFEFF?)(?:(\s*(`{3,}|~{3,})[ \w]*\n)([\s\S]*\n)(\3\s*)$)?/;

/** Undefined if the text cannot be read. */
export function editableText(text: string): EditableText | undefined {
  const lineEnd = /\r\n?|\n/.exec(text)?.[0] ?? '\n';
  const unified = text.replace(/\r\n?/g, '\n');
  const [, mark = '', opening = '', , fenced, closing = ''] = wrapping.exec(unified) ?? [];
  function editable(outline: Outline, whole: string): EditableText {
    const self: EditableText = {
      text: whole,
      data: outline.data,
      edit(edit) {
        const next = apply(outline, edit);
        if (next.text === outline.text) return self;
        return editable(next, (mark + opening + next.text + closing).replaceAll('\n', lineEnd));
      },
      offsetOf: (path) => opening.length + (entriesTo(outline, path).at(-1)?.start ?? 0),
    };
    return self;
  }
  const outline = outlineOf(fenced ?? unified.slice(mark.length));
  return outline && editable(outline, text);
}

/** Returns the text as it is if it cannot be read. */
export function setValue(text: string, path: DataPath, value: unknown): string {
  return editableText(text)?.edit({ type: 'set', path, value }).text ?? text;
}

function apply(outline: Outline, edit: Edit): Outline {
  const { path } = edit;
  const current = valueAt(outline.data, path);
  switch (edit.type) {
    case 'set':
      return set(outline, path, asData(edit.value));
    case 'insert':
      return put(outline, path, edit.index, asData(edit.value) ?? null);
    case 'move': {
      const key = isCollection(current) ? Object.keys(current)[edit.from] : undefined;
      return key === undefined || edit.from === edit.to ? outline : reorder(outline, path, key, edit.to);
    }
    case 'moveTo':
      return current === undefined ? outline : moveTo(outline, path, edit.target, edit.key);
    case 'rename': {
      const parent = valueAt(outline.data, path.slice(0, -1));
      const isFree = path.length > 0 && isMap(parent) && !Object.hasOwn(parent, edit.key);
      return isFree && current !== undefined ? rename(outline, path, edit.key) : outline;
    }
  }
}

function set(outline: Outline, path: DataPath, value: unknown): Outline {
  const current = valueAt(outline.data, path);
  if (isSame(current, value)) return outline;
  if (value === undefined) return path.length > 0 ? remove(outline, path) : outline;
  if (current === undefined && path.length > 0)
    return put(outline, path.slice(0, -1), path.at(-1) ?? '', value);
  if (Array.isArray(current) && Array.isArray(value) && current.length > 0)
    return setList(outline, path, current, value);
  if (!isMap(current) || !isMap(value) || Object.keys(current).length === 0)
    return replace(outline, path, value);
  // Adding comes before removing, so that the map keeps its style.
  const keys = new Set([...Object.keys(value), ...Object.keys(current)]);
  return [...keys].reduce((changed, key) => set(changed, [...path, key], valueAt(value, [key])), outline);
}

/** The items that are the same at either end stay as they are, with their comments. */
function setList(outline: Outline, path: DataPath, current: unknown[], wanted: unknown[]): Outline {
  const shorter = Math.min(current.length, wanted.length);
  let kept = 0;
  while (kept < shorter && isSame(current.at(-1 - kept), wanted.at(-1 - kept))) kept++;
  let changed = outline;
  const paired = shorter - kept;
  for (let index = 0; index < paired; index++) changed = set(changed, [...path, index], wanted[index]);
  for (let index = paired; index < wanted.length - kept; index++)
    changed = put(changed, path, index, wanted[index]);
  for (let index = current.length - kept; index > paired; index--)
    changed = remove(changed, [...path, index - 1]);
  return changed;
}

/** Adds an item at an index, or a key, to the collection at `path`. Whatever else stands there gives way to one. */
function put(
  given: Outline,
  path: DataPath,
  key: string | number,
  value: unknown,
  clipping?: Clipping,
): Outline {
  const current = valueAt(given.data, path);
  const isList = typeof key === 'number';
  if (isList ? !Array.isArray(current) : !isMap(current)) {
    if (!clipping) return set(given, path, isList ? [value] : { [key]: value });
    const made = set(given, path, isList ? [] : {});
    return made === given ? given : put(made, path, key, value, clipping);
  }
  const outline = detach(given, path);
  const entries = spanAt(outline, path)?.entries ?? [];
  if (isList)
    return add(outline, path, Math.max(0, Math.min(key, entries.length)), {
      key: undefined,
      value,
      clipping,
    });
  // A long list at the end of the text stays there, or a new setting would be lost below it.
  const last = path.length === 0 ? entries.at(-1)?.value : undefined;
  const endsInList = entries.length > 1 && last?.kind === 'list' && last.entries[0]?.value.kind === 'map';
  return add(outline, path, entries.length - Number(endsInList), { key, value, clipping });
}

function reorder(given: Outline, path: DataPath, key: string, to: number): Outline {
  const outline = detach(given, path);
  const collection = valueAt(outline.data, path) as object;
  const others = Object.keys(collection).filter((each) => each !== key);
  if (others.length === 0) return given;
  const place = [...path, key];
  const moved = { value: valueAt(collection, [key]), clipping: clip(outline, place) };
  const without = remove(outline, place);
  if (Array.isArray(collection)) return put(without, path, to, moved.value, moved.clipping);
  const index =
    spanAt(without, path)?.entries.findIndex((entry) => entry.key === others[Math.max(0, to)]) ?? -1;
  return add(without, path, index < 0 ? others.length : index, { key, ...moved });
}

function moveTo(given: Outline, path: DataPath, target: DataPath, key: string | number): Outline {
  const above = path.slice(0, -1);
  const isTaken = typeof key === 'string' && valueAt(given.data, [...target, key]) !== undefined;
  if (startsWith(target, path) || isTaken) return given;
  const isInList = Array.isArray(valueAt(given.data, above));
  if (target.length === above.length && startsWith(target, above) && isInList === (typeof key === 'number'))
    return typeof key === 'number'
      ? reorder(given, above, String(path.at(-1)), key)
      : rename(given, path, key);
  const outline = detach(given, above);
  const passed = target[above.length];
  // The way to the target may lead through a later item of the list that is about to get shorter.
  const movesUp = isInList && startsWith(target, above) && Number(passed) > Number(path.at(-1));
  const shifted = movesUp ? target.with(above.length, Number(passed) - 1) : target;
  const without = remove(outline, path);
  const moved = put(without, shifted, key, valueAt(outline.data, path), clip(outline, path));
  // A key that no text may have must not cost the entry.
  return moved === without ? given : moved;
}

function isMap(value: unknown): value is Record<string, unknown> {
  return isCollection(value) && !Array.isArray(value);
}

function isSame(one: unknown, other: unknown): boolean {
  return one === other || JSON.stringify(one) === JSON.stringify(other);
}

/** Leaves out what a text cannot hold, such as a field that is undefined. */
function asData(value: unknown): unknown {
  return value === undefined ? undefined : JSON.parse(JSON.stringify(value));
}
