import { Composer, CST, isScalar, Lexer, LineCounter, type ParsedNode, Parser } from 'yaml';
import { limits } from '../core/limits.ts';
import { invalidDocument, type Position, shorten } from './faults.ts';

/** Keys, values and punctuation. The parser's time and memory follow their number, not the text's length. */
const maxTokens = 200_000;

const layout = new Set(['space', 'newline', 'comment', 'scalar']);
const stringOrComment = /"[^"\\]*(?:\\.[^"\\]*)*"?|\/\/.*|\/\*[\s\S]*?(?:\*\/|$)|\t/g;

export interface ParsedText {
  root: ParsedNode | null;
  positionAt(offset: number): Position;
}

/** Parses YAML, and JSON as the YAML that it is. */
export function parseText(given: string): ParsedText {
  const text = plainJson(given.replace(/^\uFEFF/, '').replace(/\r\n?/g, '\n'));
  const lines = new LineCounter();
  lines.addNewLine(0);
  for (const { index } of text.matchAll(/\n/g)) lines.addNewLine(index + 1);
  const positionAt = (offset: number): Position => {
    const { line, col } = lines.linePos(offset);
    return { line, column: col };
  };
  const refuse = (...problems: [message: string, offset: number][]): Error =>
    invalidDocument(problems.map(([message, offset]) => ({ path: [], message, ...positionAt(offset) })));

  const unstorable = text.search(/[\0\p{Surrogate}]/u);
  if (unstorable >= 0)
    throw refuse(['The text holds a NUL or a broken character. Save it as UTF-8', unstorable]);

  // The library compares each key with all before it, so repeated keys are found later, with a map.
  const composer = new Composer({ schema: 'core', merge: false, resolveKnownTags: false, uniqueKeys: false });
  const documents = [];
  for (const document of composer.compose(boundedTokens(text, refuse), true, text.length)) {
    const problems = [...document.errors, ...document.warnings];
    if (problems.length > 0) {
      throw refuse(
        ...problems.slice(0, 200).map(({ message, pos }): [string, number] => [shorten(message), pos[0]]),
      );
    }
    const { contents, range } = document;
    if (!contents || (isScalar(contents) && contents.source === '')) continue;
    if (documents.push(contents) > 1)
      throw refuse(['A second document begins. Publish one at a time', range[0]]);
  }
  return { root: documents[0] ?? null, positionAt };
}

/** Stops a text that is too deep or too dense before anything recurses into it. */
function* boundedTokens(text: string, refuse: (problem: [string, number]) => Error): Generator<CST.Token> {
  const parser = new Parser();
  let count = 0;
  for (const lexeme of new Lexer().lex(text)) {
    if (!layout.has(CST.tokenType(lexeme) ?? '') && ++count > maxTokens) {
      throw refuse([
        `The document has more than ${maxTokens} keys, values and punctuation marks`,
        parser.offset,
      ]);
    }
    yield* parser.next(lexeme);
    // The stack also holds the document and a scalar. The exact depth is checked on the data.
    if (parser.stack.length > limits.maxPayloadDepth + 2) {
      throw refuse([`The document is nested more than ${limits.maxPayloadDepth} levels deep`, parser.offset]);
    }
  }
  yield* parser.end();
}

/** Blanks the comments and tabs that editors allow in JSON, leaving all else in its place. */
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
