import { Composer, CST, isScalar, Lexer, LineCounter, type ParsedNode, Parser } from 'yaml';
import { allAtOnce, inSlices, type Pace, type Steps } from '../core/async.ts';
import { minBy } from '../core/collections.ts';
import { BatonflowError, hasCode } from '../core/errors.ts';
import { limits } from '../core/limits.ts';
import { toJson } from '../database/codec.ts';
import { blankJsonExtras } from './pasted-text.ts';
import { invalidDocument, shorten, type TextPosition } from './problems.ts';
import { explainSyntaxError } from './syntax-errors.ts';
import { toData, type YamlData, yamlOptions } from './yaml-data.ts';

/** A text as plain data, of any shape. */
export interface YamlReading extends YamlData {
  text: string;
}

type ErrorAt = (message: string, offset: number) => Error;

/** Keys, values and punctuation. The parser's time and memory follow their number, not the text's length. */
const maxTokens = 200_000;
const lexemesPerStep = 1000;
const uncountedTokens = new Set(['space', 'newline', 'comment', 'scalar']);

/** Reads YAML, JSON or an object. Throws `invalid_document` when the text cannot be read to its end. */
export function readYaml(given: unknown): YamlReading {
  return allAtOnce(reading(given));
}

/** As `readYaml`, but it lets the process do other work meanwhile. */
export function readYamlPaced(given: unknown, pace: Pace): Promise<YamlReading> {
  return inSlices(reading(given), pace);
}

function* reading(given: unknown): Steps<YamlReading> {
  const text = typeof given === 'string' ? given : toJsonText(given);
  if (Buffer.byteLength(text) > limits.maxPayloadBytes)
    throw new BatonflowError(
      'payload_too_large',
      `The document is larger than ${limits.maxPayloadBytes} bytes.`,
    );
  const source = blankJsonExtras(removeFence(text.replace(/^\uFEFF/, '').replace(/\r\n?/g, '\n')));
  const lines = new LineCounter();
  lines.addNewLine(0);
  for (const { index } of source.matchAll(/\n/g)) lines.addNewLine(index + 1);
  const positionAt = (offset: number): TextPosition => {
    const { line, col } = lines.linePos(offset);
    return { line, column: col };
  };
  const errorAt: ErrorAt = (message, offset) =>
    invalidDocument([{ path: [], message: shorten(message), ...positionAt(offset) }]);
  const tokens = yield* tokensOf(source, errorAt);
  const root = withoutStackTraces(() => compose(tokens, source, errorAt));
  yield;
  return { text, ...toData(root, text === given ? positionAt : () => undefined) };
}

function toJsonText(given: unknown): string {
  try {
    return JSON.stringify(toJson(given, 'The document'));
  } catch (error) {
    if (!hasCode(error, 'unstorable_value')) throw error;
    throw invalidDocument(error.issues.map(({ path, message }) => ({ path: path ? [path] : [], message })));
  }
}

/**
 * The library makes an Error for every syntax error, and 1 MiB of text can hold 500,000. Their stack traces would take
 * seconds and a gigabyte. `work` is synchronous, so no other code sees the changed limit.
 */
function withoutStackTraces<Result>(work: () => Result): Result {
  const { stackTraceLimit } = Error;
  Reflect.set(Error, 'stackTraceLimit', 0);
  try {
    return work();
  } finally {
    Reflect.set(Error, 'stackTraceLimit', stackTraceLimit);
  }
}

/** Reports only the first syntax error, since later ones mostly follow from it. */
function compose({ tokens, refusal }: Tokens, text: string, errorAt: ErrorAt): ParsedNode | null {
  function* source(): Generator<CST.Token> {
    yield* tokens;
    if (refusal) throw refusal;
  }
  let root: ParsedNode | null = null;
  const documents = new Composer(yamlOptions).compose(source(), true, text.length);
  for (const { contents, range, errors, warnings } of documents) {
    const first = minBy([...errors.slice(0, 1), ...warnings.slice(0, 1)], ({ pos }) => pos[0]);
    if (first) {
      const { message, offset } = explainSyntaxError(first, text, tokens);
      throw errorAt(message, offset);
    }
    if (!contents || (isScalar(contents) && contents.source === '')) continue;
    if (root) throw errorAt('A second document begins. Publish one at a time', range[0]);
    root = contents;
  }
  return root;
}

interface Tokens {
  tokens: CST.Token[];
  /** What ended the reading. An error in the tokens before it comes first. */
  refusal?: unknown;
}

function* tokensOf(text: string, errorAt: ErrorAt): Steps<Tokens> {
  const unstorable = text.search(/[\0\p{Surrogate}]/u);
  if (unstorable >= 0)
    throw errorAt('The text holds a NUL or a broken character. Save it as UTF-8', unstorable);
  const tokens: CST.Token[] = [];
  try {
    yield* collectTokens(text, tokens, errorAt);
    return { tokens };
  } catch (refusal) {
    return { tokens, refusal };
  }
}

/** Refuses a text that is too deep or too dense before anything recurses into it, and ends at a parser error. */
function* collectTokens(text: string, tokens: CST.Token[], errorAt: ErrorAt): Steps<void> {
  const parser = new Parser();
  let count = 0;
  let lexemes = 0;
  let previous = '';
  for (const lexeme of new Lexer().lex(text)) {
    if (++lexemes % lexemesPerStep === 0) yield;
    // The lexer announces unquoted text and a block's text alike.
    if (previous === CST.SCALAR && parser.stack.at(-1)?.type !== 'block-scalar')
      rejectPastedCharacters(lexeme, parser.offset, errorAt);
    previous = lexeme;
    if (!uncountedTokens.has(CST.tokenType(lexeme) ?? '') && ++count > maxTokens)
      throw errorAt(
        `The document has more than ${maxTokens} keys, values and punctuation marks`,
        parser.offset,
      );
    for (const token of parser.next(lexeme)) {
      tokens.push(token);
      if (token.type === 'error') return;
    }
    // The stack also holds the document and a scalar. The exact depth is checked on the data.
    if (parser.stack.length > limits.maxPayloadDepth + 2)
      throw errorAt(`The document is nested more than ${limits.maxPayloadDepth} levels deep`, parser.offset);
  }
  tokens.push(...parser.end());
}

// The rest handles what a text picks up when it is copied from a web page, a chat or a word processor. The
// library would accept some of it as part of a key or a value, and report the rest as an unrelated syntax error.

const specialSpace = String.raw`[\u00a0\u2000-\u200b\u202f\u205f\u3000\ufeff]`;
/** A Markdown fence, or a special space where YAML would take an ordinary one for layout. */
const pastedCharacter = new RegExp(
  `(?<fence>(?<=^|\n)\`{3})|(?<=^|^-|:)${specialSpace}|${specialSpace}(?=#|$)`,
);

/** In unquoted text, YAML would silently take these as part of a key or a value. */
function rejectPastedCharacters(unquoted: string, offset: number, errorAt: ErrorAt): void {
  const found = pastedCharacter.exec(unquoted);
  if (!found) return;
  const code = found[0].charCodeAt(0).toString(16).toUpperCase().padStart(4, '0');
  const message = found.groups?.fence
    ? 'This is a Markdown fence. Keep only what is between the fences'
    : `This is a no-break or other special space (U+${code}). Replace each with an ordinary one, or put quotes around text that needs it`;
  throw errorAt(message, offset + found.index);
}

/** Removes a Markdown fence from around the whole text. Everything else keeps its line and column. */
function removeFence(text: string): string {
  const fenced = /^(\s*)(`{3,}|~{3,})[ \w]*(?=\n)/.exec(text);
  const trimmed = text.trimEnd();
  if (!fenced || !trimmed.endsWith(`\n${fenced[2]}`)) return text;
  return fenced[1] + trimmed.slice(fenced[0].length, trimmed.lastIndexOf('\n') + 1);
}
