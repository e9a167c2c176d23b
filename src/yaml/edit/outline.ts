import { CST, isAlias, isCollection, isMap, isScalar, Lexer, type ParsedNode, parseDocument } from 'yaml';
import { blankJsonExtras } from '../pasted-text.ts';
import type { DataPath } from '../problems.ts';
import { toData, yamlOptions } from '../yaml-data.ts';

/** Where a value stands in the text, without its anchor and the comments around it. */
export interface Span {
  kind: 'scalar' | 'alias' | 'map' | 'list';
  start: number;
  end: number;
  /** Whether it is a collection between braces or brackets. */
  isFlow: boolean;
  isAnchored: boolean;
  entries: Entry[];
}

/** A key with its value, or an item of a list. */
export interface Entry {
  key: string;
  /** Of its key or dash. */
  start: number;
  keyEnd: number;
  /** Just after its colon or dash. */
  indicatorEnd: number;
  value: Span;
}

/** A text with line feeds, and where each of its values stands. */
export interface Outline {
  text: string;
  data: unknown;
  isJson: boolean;
  /** Undefined if the text has no value. */
  root: Span | undefined;
  aliases: { path: DataPath; anchor: DataPath }[];
}

/** Undefined if the text cannot be read, or if it holds something that its data would lack, such as a repeated key. */
export function outlineOf(text: string): Outline | undefined {
  const blanked = blankJsonExtras(text);
  try {
    const { contents, errors, warnings } = parseDocument(blanked, {
      ...yamlOptions,
      keepSourceTokens: true,
      prettyErrors: false,
    });
    if (errors.length + warnings.length > 0) return undefined;
    if (!contents || (isScalar(contents) && contents.source === ''))
      return { text, data: undefined, isJson: false, root: undefined, aliases: [] };
    const { data } = toData(contents, () => undefined);
    return { text, data, isJson: isJson(blanked), ...spansOf(contents, blanked) };
  } catch {
    return undefined;
  }
}

function isJson(text: string): boolean {
  try {
    return typeof JSON.parse(text) === 'object';
  } catch {
    return false;
  }
}

function spansOf(root: ParsedNode, text: string): Pick<Outline, 'root' | 'aliases'> {
  const anchors = new Map<string, DataPath>();
  const aliases: Outline['aliases'] = [];

  function spanOf(node: ParsedNode, path: DataPath, indicatorEnd: number): Span {
    let [start, end] = node.range;
    if (isAlias(node)) aliases.push({ path, anchor: anchors.get(node.source) ?? path });
    else if (node.anchor) anchors.set(node.anchor, path);
    const isAnchored = Boolean(node.anchor);
    if (!isCollection(node)) {
      // A block of text runs on to the next line that has anything on it.
      const written = text.slice(start, end);
      const lastLineEnd = written.indexOf('\n', written.trimEnd().length);
      end = start + (lastLineEnd < 0 ? written.length : lastLineEnd);
      if (start === end && !isAnchored) start = end = indicatorEnd;
      return { kind: isAlias(node) ? 'alias' : 'scalar', start, end, isFlow: false, isAnchored, entries: [] };
    }
    const entries = entriesOf(node, path);
    const keys = new Set(entries.map(({ key }) => key));
    if (keys.size < entries.length || keys.has('<<') || keys.has('__proto__'))
      throw new Error('A key is unusable.');
    const isFlow = Boolean(node.flow);
    if (!isFlow) [start, end] = [entries[0]?.start ?? start, entries.at(-1)?.value.end ?? end];
    return { kind: isMap(node) ? 'map' : 'list', start, end, isFlow, isAnchored, entries };
  }

  function entriesOf(node: ParsedNode, path: DataPath): Entry[] {
    if (isMap<ParsedNode, ParsedNode | null>(node))
      return node.items.map(({ key, value, srcToken }) => {
        const name = isScalar(key) ? key.source : '';
        const [start, keyEnd] = key.range;
        const colon = srcToken?.sep?.find(({ type }) => type === 'map-value-ind');
        if (!value || !colon) throw new Error('A key has no value.');
        const indicatorEnd = colon.offset + 1;
        return {
          key: name,
          start,
          keyEnd,
          indicatorEnd,
          value: spanOf(value, [...path, name], indicatorEnd),
        };
      });
    const { items, srcToken } = node as ParsedNode & { items: ParsedNode[]; srcToken?: CST.BlockSequence };
    return items.map((item, index) => {
      const before = srcToken?.items[index]?.start ?? [];
      const dash = before.find(({ type }) => type === 'seq-item-ind');
      const start = (dash ?? before.find(({ type }) => type === 'anchor'))?.offset ?? item.range[0];
      const indicatorEnd = dash ? start + 1 : start;
      const value = spanOf(item, [...path, index], indicatorEnd);
      return { key: String(index), start, keyEnd: start, indicatorEnd, value };
    });
  }

  return { root: spanOf(root, [], 0), aliases };
}

/** The entries that lead to a place. They are fewer than its keys if it is absent, or lies within an alias. */
export function entriesTo({ root }: Outline, path: DataPath): Entry[] {
  const entries: Entry[] = [];
  for (const key of path) {
    const entry = (entries.at(-1)?.value ?? root)?.entries.find((each) => each.key === String(key));
    if (!entry) break;
    entries.push(entry);
  }
  return entries;
}

export function spanAt(outline: Outline, path: DataPath): Span | undefined {
  return path.length === 0 ? outline.root : entriesTo(outline, path)[path.length - 1]?.value;
}

/** The spans after the text from `offset` on has moved by `distance`. */
export function shift(span: Span, offset: number, distance: number): Span {
  if (span.end < offset) return span;
  const moved = (position: number): number => (position >= offset ? position + distance : position);
  const entries = span.entries.map(({ key, start, keyEnd, indicatorEnd, value }) => ({
    key,
    start: moved(start),
    keyEnd: moved(keyEnd),
    indicatorEnd: moved(indicatorEnd),
    value: shift(value, offset, distance),
  }));
  return { ...span, start: moved(span.start), end: moved(span.end), entries };
}

/** The text with spaces in place of its comments. */
export function blankComments({ text, isJson }: Outline): string {
  if (isJson) return blankJsonExtras(text);
  const markers: string[] = [CST.DOCUMENT, CST.FLOW_END, CST.SCALAR];
  let blanked = '';
  let previous = '';
  for (const lexeme of new Lexer().lex(text)) {
    if (previous === CST.SCALAR) blanked += lexeme;
    else if (!markers.includes(lexeme)) blanked += lexeme[0] === '#' ? ' '.repeat(lexeme.length) : lexeme;
    previous = lexeme;
  }
  return blanked;
}
