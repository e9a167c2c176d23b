import { blankComments, type Entry, type Outline, type Span } from './outline.ts';
import {
  indented,
  isCollection,
  type Style,
  writeAfterIndicator,
  writeBlock,
  writeEntry,
  writeInline,
  writeScalar,
} from './write.ts';

/** An entry as it was written, with its comments, and without its indentation. */
export interface Piece {
  /** Whole lines. */
  above: string;
  body: string;
  /** The rest of its last line, and any comments that are indented below it. */
  after: string;
}

/** A piece that is being moved, and what it takes to write it where its own style does not fit. */
export interface Clipping extends Piece {
  from: Pick<Span, 'kind' | 'isFlow'>;
  keyLength: number;
  comments: string[];
}

/** Changes one place of a text, and no other byte. Each method returns the new text. */
export class Splicer {
  readonly #text: string;
  /** The text with its comments blanked. */
  readonly #code: string;
  readonly #root: Span | undefined;
  readonly #style: Style;

  constructor(outline: Outline, style: Style) {
    this.#text = outline.text;
    this.#code = blankComments(outline);
    this.#root = outline.root;
    this.#style = style;
  }

  /** Writes the whole value afresh, below the comments from `start` to `end`. */
  replaceRoot(value: unknown, keepsComments: boolean): string {
    const { start, end } = this.#root ?? { start: this.#text.length, end: this.#text.length };
    const isBlock = !this.#style.isJson && isCollection(value) && Object.keys(value).length > 0;
    const written = isBlock ? writeBlock(value, this.#style) : this.#writeFlow(value, true);
    if (!this.#root) return `${this.#text.replace(/(?<=[^\n])$/, '\n')}${written}\n`;
    const comments = keepsComments ? this.#commentsIn(start, end) : [];
    return this.#splice(start, end, [...comments, written].join('\n'));
  }

  replace(parent: Span, entry: Entry, value: unknown): string {
    const { start, end } = entry.value;
    if (parent.isFlow) {
      const written = this.#writeFlow(value, this.#beginsLine(entry.start));
      return this.#splice(
        start,
        end,
        (start === end ? ' ' : '') + indented(written, this.#indentAt(entry.start)),
      );
    }
    const written = writeAfterIndicator(value, parent.kind === 'list', this.#style);
    return this.#replaceInBlock(entry, written);
  }

  rename(parent: Span, entry: Entry, key: string): string {
    const quote = /['"]/.exec(this.#text.charAt(entry.start))?.[0];
    return this.#splice(
      entry.start,
      entry.keyEnd,
      writeScalar(key, this.#style.isJson, parent.isFlow, quote),
    );
  }

  /** `holder` is the entry whose value `parent` is, if that entry is in the indented style. */
  add(parent: Span, holder: Entry | undefined, index: number, added: Added): string {
    if (parent.entries.length === 0 && holder && (parent.kind === 'map' || isCollection(added.value))) {
      // An empty collection has to be written with brackets, so they say nothing about its style.
      const { above, body, after } = this.#pieceFor({ ...parent, isFlow: false }, added);
      const indent = ' '.repeat(parent.kind === 'map' || this.#style.indentsLists ? this.#style.indent : 0);
      const lines = above + body + after;
      const isItem = holder.keyEnd === holder.start;
      return this.#replaceInBlock(
        holder,
        isItem ? ` ${indented(lines, '  ')}` : indented(`\n${lines}`, indent),
      );
    }
    const piece = this.#pieceFor(parent, added);
    return parent.isFlow ? this.#addToFlow(parent, index, piece) : this.#addToBlock(parent, index, piece);
  }

  /** In the indented style, another entry must remain. */
  remove(parent: Span, entry: Entry): string {
    const { from, to } = this.#extentOf(parent, entry);
    const index = parent.entries.indexOf(entry);
    const [previous, next] = [parent.entries[index - 1], parent.entries[index + 1]];
    if (!parent.isFlow && !this.#beginsLine(entry.start))
      return this.#splice(entry.start, to + this.#text.slice(to).search(/\S/), '');
    if (parent.isFlow && !previous && !next && this.#commentsIn(parent.start, parent.end).length === 0)
      return this.#splice(parent.start + 1, parent.end - 1, '');
    const comma = parent.isFlow ? this.#commaAfter(entry) : undefined;
    const spareComma =
      parent.isFlow && previous && comma === undefined ? this.#commaAfter(previous) : undefined;
    const cuts: [number, number][] = spareComma === undefined ? [] : [[spareComma, spareComma + 1]];
    if (!parent.isFlow || this.#hasOwnLines(entry)) {
      const endsInBlank = this.#text[from - 2] === '\n';
      const isSpare = next ? this.#text[to + 1] === '\n' && (endsInBlank || !previous) : false;
      const start = !next && previous && endsInBlank ? from - 1 : from;
      cuts.push([start, to + (isSpare ? 2 : 1)]);
      if (comma !== undefined && comma > to) cuts.push([comma, comma + 1]);
    } else if (comma === undefined) {
      const gap = spareComma === undefined ? '' : this.#text.slice(spareComma + 1, entry.start);
      cuts.push([entry.start - (/^ *$/.test(gap) ? gap.length : 0), entry.value.end]);
    } else {
      const spaces = /^ *(?![ #/])/.exec(this.#text.slice(comma + 1))?.[0].length ?? 0;
      cuts.push([entry.start, entry.value.end], [comma, comma + 1 + spaces]);
    }
    return cuts.reduceRight((text, [start, end]) => text.slice(0, start) + text.slice(end), this.#text);
  }

  clip(parent: Span, entry: Entry): Clipping {
    const { from, to } = this.#extentOf(parent, entry);
    const margin = new RegExp(`(^|\\n)[ \\t]{0,${this.#indentAt(entry.start).length}}`, 'g');
    const part = (start: number, end: number): string => this.#text.slice(start, Math.max(start, end));
    const dedented = (text: string): string => text.replace(margin, '$1');
    const comma = parent.isFlow ? this.#commaAfter(entry) : undefined;
    const after = part(comma !== undefined && comma < to ? comma + 1 : entry.value.end, to);
    return {
      above: dedented(part(from, this.#lineStart(entry.start))),
      body: dedented(part(entry.start, entry.value.end)),
      after: dedented(`.${after}`).slice(1),
      from: parent,
      keyLength: entry.keyEnd - entry.start,
      comments: this.#commentsIn(from, to),
    };
  }

  #pieceFor(parent: Span, { key, value, clipping }: Added): Piece {
    const { isJson, isCautious } = this.#style;
    const name = parent.kind === 'map' ? writeScalar(key, isJson, parent.isFlow) : '';
    if (clipping?.from.kind === parent.kind && clipping.from.isFlow === parent.isFlow && !isCautious) {
      const written = clipping.body.slice(0, clipping.keyLength);
      const isSameKey = written.replace(/^(['"])(.*)\1$/, '$2') === key;
      return {
        ...clipping,
        body: isSameKey ? clipping.body : name + clipping.body.slice(clipping.keyLength),
      };
    }
    const above = clipping?.comments.map((comment) => `${comment}\n`).join('') ?? '';
    const [first] = parent.entries;
    if (parent.isFlow) {
      const isSpread = first ? this.#beginsLine(first.start) : this.#isSpreadJson();
      return { above, body: (name && `${name}: `) + this.#writeFlow(value, isSpread), after: '' };
    }
    // Among entries that each have their fields on one line, a short one gets the same.
    const isAmongFlow =
      first && parent.entries.every((each) => each.value.isFlow && each.value.entries.length > 0);
    const isInline = isAmongFlow && isCollection(value) && writeInline(value, false).length <= 80;
    const style = isInline ? { ...this.#style, isCautious: true } : this.#style;
    return { above, body: writeEntry(name ? key : undefined, value, style), after: '' };
  }

  /** The comments beside the old value stay on the first line of the new one. */
  #replaceInBlock(entry: Entry, written: string): string {
    const { start, end, isFlow, kind } = entry.value;
    const isOneValue = isFlow || kind === 'scalar' || kind === 'alias';
    const lineEnd = this.#lineEnd(end);
    const firstLineEnd = Math.min(this.#lineEnd(entry.indicatorEnd), lineEnd);
    const beside = [
      ...(isOneValue ? this.#commentsIn(entry.indicatorEnd, Math.max(start, firstLineEnd)) : []),
      ...(isOneValue && lineEnd > firstLineEnd ? this.#commentsIn(end, lineEnd) : []),
      ...(!isOneValue && start > firstLineEnd ? this.#commentsIn(entry.indicatorEnd, firstLineEnd) : []),
    ];
    const commented = written.replace(/(?=\n|$)/, () => beside.map((comment) => ` ${comment}`).join(''));
    return this.#splice(entry.indicatorEnd, lineEnd, indented(commented, this.#indentAt(entry.start)));
  }

  #addToBlock(parent: Span, index: number, { above, body, after }: Piece): string {
    const indent = this.#indentAt(parent.start);
    const lines = indented(above + body + after, indent);
    const { entries } = parent;
    const isAiry = entries.length > 1 && entries.slice(1).every((each) => this.#followsBlank(parent, each));
    const gap = isAiry ? '\n\n' : '\n';
    const previous = entries[index - 1];
    if (previous) {
      const { to } = this.#extentOf(parent, previous);
      return this.#splice(to, to, gap + indent + lines);
    }
    if (!this.#beginsLine(parent.start))
      return this.#splice(parent.start, parent.start, lines + gap + indent);
    const { from } = this.#extentOf(parent, entries[0] as Entry);
    return this.#splice(from, from, indent + lines + gap);
  }

  #addToFlow(parent: Span, index: number, { above, body, after }: Piece): string {
    const [previous, next] = [parent.entries[index - 1], parent.entries[index]];
    const neighbor = next ?? previous;
    const hasComments = above !== '' || after.trim() !== '';
    const lines = (indent: string, comma: string): string =>
      indent + indented(above + body + comma + after, indent);
    if (neighbor && this.#hasOwnLines(neighbor)) {
      const indent = this.#indentAt(neighbor.start);
      const { from, to } = this.#extentOf(parent, neighbor);
      if (next) return this.#splice(from, from, `${lines(indent, ',')}\n`);
      const { end } = neighbor.value;
      const hasComma = this.#commaAfter(neighbor) !== undefined;
      const rest = (hasComma ? '' : ',') + this.#text.slice(end, to);
      return this.#splice(end, to, `${rest}\n${lines(indent, hasComma ? ',' : '')}`);
    }
    const margin = /^[ \t]*/.exec(this.#text.slice(this.#lineStart(parent.start)))?.[0] ?? '';
    const inner = this.#style.isJson ? margin + this.#jsonIndent() : `${this.#indentAt(parent.start)} `;
    const at = next?.start ?? previous?.value.end ?? parent.start + 1;
    if (hasComments || (!neighbor && this.#isSpreadJson())) {
      const closing = this.#style.isJson && !neighbor ? margin : inner;
      const written = `\n${lines(inner, next ? ',' : '')}\n${closing}`;
      return this.#splice(at, at, (previous && !next ? ',' : '') + written);
    }
    const written = indented(body, inner);
    if (neighbor) return this.#splice(at, at, next ? `${written}, ` : `, ${written}`);
    return this.#splice(at, at, parent.kind === 'map' ? ` ${written} ` : written);
  }

  #writeFlow(value: unknown, isSpread: boolean): string {
    const { isJson } = this.#style;
    return isJson && isSpread ? JSON.stringify(value, null, this.#jsonIndent()) : writeInline(value, isJson);
  }

  #isSpreadJson(): boolean {
    return this.#style.isJson && this.#text.slice(this.#root?.start, this.#root?.end).includes('\n');
  }

  #jsonIndent(): string {
    return (this.#text.includes('\n\t') ? '\t' : ' ').repeat(this.#style.indent);
  }

  /** An entry's lines, with the comments that are right above it, beside it or indented below it. */
  #extentOf(parent: Span, entry: Entry): { from: number; to: number } {
    if (parent.isFlow && !this.#hasOwnLines(entry)) return { from: entry.start, to: entry.value.end };
    const column = this.#indentAt(entry.start).length;
    let from = entry.start;
    if (this.#beginsLine(from)) {
      from = this.#lineStart(from);
      // The comments at the top are about the whole text.
      const isTop = parent === this.#root && !parent.isFlow && entry === parent.entries[0];
      const isOwn = (line: number): boolean =>
        (this.#commentColumn(line) ?? Infinity) <= column + Number(parent.isFlow);
      while (!isTop && from > 0 && isOwn(this.#lineStart(from - 1))) from = this.#lineStart(from - 1);
    }
    let to = this.#lineEnd(entry.value.end);
    while (!parent.isFlow && (this.#commentColumn(to + 1) ?? -1) > column) to = this.#lineEnd(to + 1);
    return { from, to };
  }

  /** Undefined unless the line has a comment and nothing else. */
  #commentColumn(lineStart: number): number | undefined {
    const end = this.#lineEnd(lineStart);
    const column = this.#text.slice(lineStart, end).search(/\S/);
    return column >= 0 && this.#code.slice(lineStart, end).trim() === '' ? column : undefined;
  }

  #commentsIn(start: number, end: number): string[] {
    const comments: string[] = [];
    const comment = this.#style.isJson ? /\/\/.*|\/\*[\s\S]*?\*\//y : /#[^\n]*/y;
    for (let at = start; at < end; at++) {
      comment.lastIndex = at;
      const found = this.#text[at] === this.#code[at] ? undefined : comment.exec(this.#text)?.[0];
      if (found) comments.push(found);
      at += found ? found.length - 1 : 0;
    }
    return comments;
  }

  #followsBlank(parent: Span, entry: Entry): boolean {
    return this.#text[this.#extentOf(parent, entry).from - 2] === '\n';
  }

  #hasOwnLines({ start, value: { end } }: Entry): boolean {
    return this.#beginsLine(start) && /^\s*(,\s*)?$/.test(this.#code.slice(end, this.#lineEnd(end)));
  }

  #commaAfter({ value: { end } }: Entry): number | undefined {
    const at = end + this.#code.slice(end).search(/\S/);
    return this.#code[at] === ',' ? at : undefined;
  }

  #beginsLine(offset: number): boolean {
    return this.#text.slice(this.#lineStart(offset), offset).trim() === '';
  }

  /** The white space that reaches the column of `offset`. */
  #indentAt(offset: number): string {
    return this.#text.slice(this.#lineStart(offset), offset).replace(/\S/g, ' ');
  }

  #lineStart(offset: number): number {
    return offset === 0 ? 0 : this.#text.lastIndexOf('\n', offset - 1) + 1;
  }

  #lineEnd(offset: number): number {
    const end = this.#text.indexOf('\n', offset);
    return end < 0 ? this.#text.length : end;
  }

  #splice(start: number, end: number, text: string): string {
    return this.#text.slice(0, start) + text + this.#text.slice(end);
  }
}

export interface Added {
  /** Undefined in a list. */
  key: string | undefined;
  value: unknown;
  clipping?: Clipping;
}
