import { startsWith, valueAt } from '../edit-data.ts';
import type { DataPath } from '../problems.ts';
import { type Entry, entriesTo, type Outline, outlineOf, type Span, shift, spanAt } from './outline.ts';
import { type Added, type Clipping, Splicer } from './splice.ts';
import { isCollection, needsQuotes, styleOf, suitsBlock, writeScalar } from './write.ts';

// The four changes of which every edit is made. Each reads its result back, so a text never gets another meaning.

/** Gives an existing place another value. */
export function replace(given: Outline, path: DataPath, value: unknown): Outline {
  const outline = detach(given, path.slice(0, -1));
  const data = withValue(outline.data, path, value);
  return (
    retype(outline, path, value, data) ??
    attempt(outline, path, data, (splicer, current) =>
      path.length === 0
        ? splicer.replaceRoot(value, false)
        : splicer.replace(...placeOf(current, path), value),
    )
  );
}

/** Adds an entry to a collection, at `index` among those in the text. */
export function add(given: Outline, path: DataPath, index: number, added: Added): Outline {
  const outline = detach(given, path);
  const data = withEntries(outline, path, (entries) =>
    entries.toSpliced(index, 0, [added.key ?? '', added.value]),
  );
  return attempt(outline, [...path, added.key ?? -1], data, (splicer, current) => {
    const [holder, entry] = path.length > 0 ? placeOf(current, path) : [];
    return splicer.add(spanAt(current, path) as Span, holder?.isFlow ? undefined : entry, index, added);
  });
}

export function remove(given: Outline, path: DataPath): Outline {
  const above = path.slice(0, -1);
  const outline = detach(given, above);
  const [parent, { key }] = placeOf(outline, path);
  // An empty pair of braces would turn the whole text into JSON.
  if (parent === outline.root && !parent.isFlow && parent.entries.length === 1)
    return attempt(outline, path, undefined, (splicer, current) => splicer.remove(...placeOf(current, path)));
  if (!parent.isFlow && parent.entries.length === 1)
    return replace(outline, above, parent.kind === 'map' ? {} : []);
  const data = withEntries(outline, above, (entries) => entries.filter(([each]) => each !== key));
  return attempt(outline, path, data, (splicer, current) => splicer.remove(...placeOf(current, path)));
}

export function rename(given: Outline, path: DataPath, key: string): Outline {
  const above = path.slice(0, -1);
  const outline = detach(given, above);
  const data = withEntries(outline, above, (entries) =>
    entries.map(([each, value]) => [each === String(path.at(-1)) ? key : each, value]),
  );
  return attempt(outline, path, data, (splicer, current) => splicer.rename(...placeOf(current, path), key));
}

export function clip(outline: Outline, path: DataPath): Clipping {
  return new Splicer(outline, styleOf(outline, false)).clip(...placeOf(outline, path));
}

/** Writes out the alias on the way to `path`, if there is one, so that the place can change by itself. */
export function detach(outline: Outline, path: DataPath): Outline {
  const alias = outline.aliases.find((each) => startsWith(path, each.path));
  return alias ? replace(outline, alias.path, valueAt(outline.data, alias.path)) : outline;
}

/** Typing changes one scalar within its line. That needs no new reading of the text, which is what takes time. */
function retype(outline: Outline, path: DataPath, value: unknown, data: unknown): Outline | undefined {
  if (path.length === 0 || isCollection(value) || !outline.root) return undefined;
  const [{ isFlow }, { value: span }] = placeOf(outline, path);
  const old = outline.text.slice(span.start, span.end);
  const isShared = outline.aliases.some(({ anchor }) => startsWith(path, anchor));
  const isTagged = /!\S*\s+$/.test(outline.text.slice(Math.max(0, span.start - 40), span.start));
  if (span.kind !== 'scalar' || /^$|^[|>]|\n/.test(old) || isShared || isTagged) return undefined;
  if (suitsBlock(value) && !isFlow) return undefined;
  // Quotes that were not needed are the writer's choice. The others go when the need does.
  const isNeeded = (text: unknown): boolean => typeof text === 'string' && needsQuotes(text, isFlow);
  const keepsQuotes = isNeeded(value) || !isNeeded(valueAt(outline.data, path));
  const quote = keepsQuotes ? /^['"]/.exec(old)?.[0] : undefined;
  const written = writeScalar(value, outline.isJson, isFlow, quote);
  const text = outline.text.slice(0, span.start) + written + outline.text.slice(span.end);
  return { ...outline, text, data, root: shift(outline.root, span.end, written.length - old.length) };
}

/** Takes the first way of writing a change that reads back as `data`. If there is none, nothing changes. */
function attempt(
  outline: Outline,
  path: DataPath,
  data: unknown,
  write: (splicer: Splicer, outline: Outline) => string,
): Outline {
  const expected = JSON.stringify(data);
  function tryWith(current: Outline, isCautious: boolean, writeWith = write): Outline | undefined {
    const read = outlineOf(writeWith(new Splicer(current, styleOf(current, isCautious)), current));
    const isRight = read && JSON.stringify(read.data) === expected && (read.isJson || !current.isJson);
    // `data` shares its unchanged parts with the old data, which saves a screen from drawing them again.
    return isRight ? { ...read, data } : undefined;
  }
  const direct = tryWith(outline, false);
  if (direct) return direct;
  // An alias would change with its anchor, so it gets the old value written out.
  const alone = outline.aliases
    .filter(({ anchor }) => startsWith(path, anchor) || startsWith(anchor, path))
    .filter((alias) => !startsWith(alias.path, path))
    .reduce((current, alias) => detach(current, alias.path), outline);
  return (
    tryWith(alone, false) ??
    tryWith(alone, true) ??
    tryWith(alone, false, (splicer) => splicer.replaceRoot(data, true)) ??
    outline
  );
}

function placeOf(outline: Outline, path: DataPath): [parent: Span, entry: Entry] {
  return [spanAt(outline, path.slice(0, -1)) as Span, entriesTo(outline, path).at(-1) as Entry];
}

type Entries = [string, unknown][];

function withEntries(outline: Outline, path: DataPath, change: (entries: Entries) => Entries): unknown {
  const { kind, entries } = spanAt(outline, path) as Span;
  const collection = valueAt(outline.data, path);
  const changed = change(entries.map(({ key }) => [key, valueAt(collection, [key])]));
  return withValue(
    outline.data,
    path,
    kind === 'map' ? Object.fromEntries(changed) : changed.map(([, item]) => item),
  );
}

function withValue(data: unknown, [key, ...rest]: DataPath, value: unknown): unknown {
  if (key === undefined) return value;
  const part = withValue(valueAt(data, [key]), rest, value);
  return Array.isArray(data) ? data.with(Number(key), part) : { ...(data as object), [key]: part };
}
