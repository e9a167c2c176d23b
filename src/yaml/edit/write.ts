import type { Outline, Span } from './outline.ts';

/** How a text is laid out, so that what is added looks like the rest. */
export interface Style {
  isJson: boolean;
  indent: number;
  /** Whether a list's dashes stand further in than its key. */
  indentsLists: boolean;
  /** Writes every new value on one line, which is right wherever it stands. */
  isCautious: boolean;
}

const maxInlineLength = 60;

export function styleOf({ text, root, isJson }: Outline, isCautious: boolean): Style {
  const column = (offset: number): number => offset - text.lastIndexOf('\n', offset - 1) - 1;
  function firstIndent(span: Span | undefined, kind: Span['kind']): number | undefined {
    for (const { start, value } of span?.entries ?? []) {
      const isNested = span?.kind === 'map' && value.kind === kind && !value.isFlow;
      const found = isNested ? column(value.start) - (start && column(start)) : firstIndent(value, kind);
      if (found !== undefined) return found;
    }
    return undefined;
  }
  const ofLists = firstIndent(root, 'list');
  const indent = isJson ? /\n([ \t]+)"/.exec(text)?.[1]?.length : (firstIndent(root, 'map') ?? ofLists);
  return { isJson, indent: indent || 2, indentsLists: ofLists !== 0, isCautious };
}

export function isCollection(value: unknown): value is object {
  return typeof value === 'object' && value !== null;
}

/** Puts `indent` before every line but the first. */
export function indented(text: string, indent: string): string {
  return text.replace(/\n(?=[^\n])/g, `\n${indent}`);
}

const unprintable = /[\p{C}\p{Zl}\p{Zp}]|(?! )\p{Zs}/u;
/** Would be read as syntax or as another type, here or by a reader of YAML 1.1. */
const misread =
  /^$|^[\s\-?:,[\]{}#&*!|>'"%@`~<=/]|[\s:]$|: | #|^\.\.\.|^(true|false|null|yes|no|on|off|nan|infinity)$|^[+.\d][\w.:+-]*$/i;

export function needsQuotes(text: string, inFlow: boolean): boolean {
  return misread.test(text) || unprintable.test(text) || (inFlow && /[,[\]{}]|^[“”„‘]/.test(text));
}

/** `quote` is the mark to use even if none is needed. */
export function writeScalar(value: unknown, isJson: boolean, inFlow: boolean, quote?: string): string {
  if (typeof value !== 'string' || isJson) return JSON.stringify(value);
  if (!quote && !needsQuotes(value, inFlow)) return value;
  const isSingle = (quote ? quote === "'" : /["\\]/.test(value)) && !unprintable.test(value);
  return isSingle ? `'${value.replaceAll("'", "''")}'` : JSON.stringify(value);
}

/** A value on one line, as it may stand between braces. */
export function writeInline(value: unknown, isJson: boolean): string {
  if (Array.isArray(value)) return `[${value.map((item) => writeInline(item, isJson)).join(', ')}]`;
  if (!isCollection(value)) return writeScalar(value, isJson, true);
  const entries = Object.entries(value).map(
    ([key, part]) => `${writeScalar(key, isJson, true)}: ${writeInline(part, isJson)}`,
  );
  return entries.length === 0 ? '{}' : `{ ${entries.join(', ')} }`;
}

/** A collection's entries in the indented style, one below the other. */
export function writeBlock(value: object, style: Style): string {
  return Object.entries(value)
    .map(([key, part]) => writeEntry(Array.isArray(value) ? undefined : key, part, style))
    .join('\n');
}

/** A key with its value or, without a key, an item with its dash. */
export function writeEntry(key: string | undefined, value: unknown, style: Style): string {
  const start = key === undefined ? '-' : `${writeScalar(key, false, false)}:`;
  return start + writeAfterIndicator(value, key === undefined, style);
}

/** What follows a colon or a dash. Later lines are indented as if the entry began its line. */
export function writeAfterIndicator(value: unknown, isItem: boolean, style: Style): string {
  const indent = ' '.repeat(isItem ? 2 : style.indent);
  if (!isCollection(value)) {
    if (style.isCautious || !suitsBlock(value)) return ` ${writeScalar(value, false, false)}`;
    return indented(value.endsWith('\n') ? ` |\n${value.slice(0, -1)}` : ` |-\n${value}`, indent);
  }
  const inline = writeInline(value, false);
  const isShortList = Array.isArray(value) && !value.some(isCollection) && inline.length <= maxInlineLength;
  if (style.isCautious || isShortList || inline === '{}') return ` ${inline}`;
  const block = writeBlock(value, style);
  if (isItem) return ` ${indented(block, indent)}`;
  return indented(`\n${block}`, Array.isArray(value) && !style.indentsLists ? '' : indent);
}

/** Whether it is a text of several lines that reads back the same from under a `|`. */
export function suitsBlock(value: unknown): value is string {
  if (typeof value !== 'string' || !value.trimEnd().includes('\n')) return false;
  return !/^\s|[ \n]\n$| \n| $/.test(value) && !unprintable.test(value.replaceAll('\n', ''));
}
