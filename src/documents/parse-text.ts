import { Composer, CST, isScalar, Lexer, LineCounter, type ParsedNode, Parser } from 'yaml';
import { limits } from '../core/limits.ts';
import { invalidDocument, type Position, shorten } from './faults.ts';
import { pastingSlip, unfenced } from './pasted.ts';

/** Keys, values and punctuation. The parser's time and memory follow their number, not the text's length. */
const maxTokens = 200_000;

const layout = new Set(['space', 'newline', 'comment', 'scalar']);
const stringOrComment = /"[^"\\]*(?:\\.[^"\\]*)*"?|\/\/.*|\/\*[\s\S]*?(?:\*\/|$)|[\t\u00a0]/g;

type Refuse = (problem: string, offset: number) => Error;

export interface ParsedText {
  root: ParsedNode | null;
  positionAt(offset: number): Position;
}

/** Parses YAML, and JSON as the YAML that it is. */
export function parseText(given: string): ParsedText {
  const text = plainJson(unfenced(given.replace(/^\uFEFF/, '').replace(/\r\n?/g, '\n')));
  const lines = new LineCounter();
  lines.addNewLine(0);
  for (const { index } of text.matchAll(/\n/g)) lines.addNewLine(index + 1);
  const positionAt = (offset: number): Position => {
    const { line, col } = lines.linePos(offset);
    return { line, column: col };
  };
  const refuse = (problem: string, offset: number): Error =>
    invalidDocument([{ path: [], message: shorten(problem), ...positionAt(offset) }]);

  const unstorable = text.search(/[\0\p{Surrogate}]/u);
  if (unstorable >= 0)
    throw refuse('The text holds a NUL or a broken character. Save it as UTF-8', unstorable);

  const roots: ParsedNode[] = [];
  for (const { contents, range } of strictComposer(refuse).compose(boundedTokens(text, refuse))) {
    if (!contents || (isScalar(contents) && contents.source === '')) continue;
    if (roots.push(contents) > 1) throw refuse('A second document begins. Publish one at a time', range[0]);
  }
  return { root: roots[0] ?? null, positionAt };
}

/** Throws at the first error or warning. What follows a slip in syntax is mostly its echo. */
function strictComposer(refuse: Refuse): Composer {
  let first: Error | undefined;
  // The library would go on to make an Error for each, which for 1 MiB of them takes a gigabyte.
  const onError = (source: number | number[] | { offset: number }, _code: string, problem: string): never => {
    const [offset = 0] = typeof source === 'object' && 'offset' in source ? [source.offset] : [source].flat();
    first ??= refuse(problem, offset);
    throw first;
  };
  // Its check for repeated keys compares each with all before it, so those are found later, with a map.
  const options = { schema: 'core', merge: false, resolveKnownTags: false, uniqueKeys: false };
  // `onError` is private to the library, whose version is therefore pinned.
  return Object.assign(new Composer(options), { onError } as object);
}

/** Stops a text that is too deep or too dense before anything recurses into it. */
function* boundedTokens(text: string, refuse: Refuse): Generator<CST.Token> {
  const parser = new Parser();
  let count = 0;
  let previous = '';
  let inBlock = false;
  for (const lexeme of new Lexer().lex(text)) {
    // The lexer announces unquoted text and a block's text alike.
    if (previous === CST.SCALAR) {
      const slip = inBlock ? undefined : pastingSlip(lexeme);
      if (slip) throw refuse(slip.problem, parser.offset + slip.index);
      inBlock = false;
    } else inBlock ||= CST.tokenType(lexeme) === 'block-scalar-header';
    previous = lexeme;
    if (!layout.has(CST.tokenType(lexeme) ?? '') && ++count > maxTokens) {
      throw refuse(
        `The document has more than ${maxTokens} keys, values and punctuation marks`,
        parser.offset,
      );
    }
    for (const token of parser.next(lexeme)) {
      if (token.type === 'error') throw refuse(token.message, token.offset);
      yield token;
    }
    // The stack also holds the document and a scalar. The exact depth is checked on the data.
    if (parser.stack.length > limits.maxPayloadDepth + 2) {
      throw refuse(`The document is nested more than ${limits.maxPayloadDepth} levels deep`, parser.offset);
    }
  }
  yield* parser.end();
}

/** Blanks the comments, tabs and no-break spaces between JSON's values, leaving all else in its place. */
function plainJson(text: string): string {
  if (!/^\s*[{/]/.test(text)) return text;
  const blanked = text.replace(stringOrComment, (found) =>
    found[0] === '"' ? found : found.replace(/./g, ' '),
  );
  try {
    JSON.parse(blanked);
    return blanked;
  } catch {
    return text;
  }
}
