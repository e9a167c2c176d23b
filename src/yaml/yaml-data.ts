import { isAlias, isMap, isScalar, isSeq, type ParsedNode, type Scalar, type YAMLMap } from 'yaml';
import { losesDigits, lostDigitsMessage } from '../core/json.ts';
import { limits } from '../core/limits.ts';
import { type DataPath, invalidDocument, type Problem, type TextPosition } from './problems.ts';

const maxValues = 100_000;

/** The library's check for repeated keys takes quadratic time, so `toData` finds those. */
export const yamlOptions = { schema: 'core', merge: false, resolveKnownTags: false, uniqueKeys: false };

/**
 * The syntax around a value. Broken JSON is often valid YAML with another meaning: `NaN` is text there, and
 * `{"a": 12,50}` has two keys.
 * - `top`: in no mapping yet.
 * - `json`: under quoted keys alone, between braces all the way up.
 * - `inline`: between other braces or brackets.
 * - `block`: in YAML's indented style, where unquoted text is normal.
 */
type Style = 'top' | 'json' | 'inline' | 'block';

interface Location {
  offset: number;
  style: Style;
  parts?: Map<string | number, Location>;
}

export interface YamlData {
  data: unknown;
  /** The problems that did not stop the reading, such as a repeated key. */
  problems: Problem[];
  /** Where the value at `path` is, or else the nearest one around it. Undefined if the data came as an object. */
  locate(path: DataPath): TextPosition | undefined;
}

type PositionAt = (offset: number) => TextPosition | undefined;

/** Turns parsed YAML into JSON data, and remembers where each value stood. The limits apply with aliases expanded. */
export function toData(root: ParsedNode | null, positionAt: PositionAt): YamlData {
  const problems: Problem[] = [];
  const top: Location = { offset: root?.range[0] ?? 0, style: 'top' };
  const anchors = new Map<string, ParsedNode>();
  const aliases = new Map<ParsedNode, ParsedNode | undefined>();
  const anchored = new Set<ParsedNode>();
  const path: (string | number)[] = [];
  let values = 0;
  let characters = 0;

  function locate(wanted: DataPath): TextPosition | undefined {
    let location = top;
    for (const segment of wanted) {
      const part = location.parts?.get(segment);
      if (!part) break;
      location = part;
    }
    return positionAt(location.offset);
  }

  function read(given: ParsedNode | null, location: Location): unknown {
    const node = given && resolve(given);
    if (node === undefined)
      return report('begins with *, and so is an alias of no anchor. If it is text, put quotes around it');
    if (isScalar(node) && typeof node.value === 'string') characters += node.value.length;
    if (++values > maxValues) throw fatal(`takes the document past ${maxValues} values`, location);
    if (characters > limits.maxPayloadBytes) {
      throw fatal(`takes the document past ${limits.maxPayloadBytes} characters, aliases included`, location);
    }
    if (!isMap(node) && !isSeq(node))
      return isScalar(node) ? readScalar(node, given === node ? location.style : 'block') : null;
    if (path.length >= limits.maxPayloadDepth) {
      throw fatal(`is nested more than ${limits.maxPayloadDepth} levels deep`, location);
    }
    location.parts = new Map();
    if (isMap(node)) return readFields(node, location);
    const style = styleWithin(location.style, node);
    return node.items.map((item, index) => readPart(location, index, { offset: item.range[0], style }, item));
  }

  /** An anchor's name can be used again, so an alias keeps the meaning that it had where it stands. */
  function resolve(node: ParsedNode): ParsedNode | undefined {
    if (isAlias(node)) {
      if (!aliases.has(node)) aliases.set(node, anchors.get(node.source));
      return aliases.get(node);
    }
    if (node.anchor && !anchored.has(node)) {
      anchored.add(node);
      anchors.set(node.anchor, node);
    }
    return node;
  }

  function readFields(node: YAMLMap.Parsed, location: Location): Record<string, unknown> {
    const fields = new Map<string, unknown>();
    for (const { key, value } of node.items) {
      if (!isScalar(key))
        throw fatal(
          'has a key that is not text. Put quotes around text or an expression that has braces',
          location,
        );
      const name = key.source;
      characters += name.length;
      const style = styleWithin(location.style, node, key);
      const field = readPart(location, name, { offset: key.range[0], style }, value);
      const problem = fields.has(name)
        ? 'is given twice. Remove one of the two'
        : (keyProblem(name) ?? curlyQuotesProblem(key, style) ?? loneKeyProblem(name, value, style));
      if (problem) problems.push({ path: [...path, name], message: problem });
      else fields.set(name, field);
    }
    return Object.fromEntries(fields);
  }

  function readPart(whole: Location, key: string | number, part: Location, node: ParsedNode | null): unknown {
    whole.parts?.set(key, part);
    path.push(key);
    const value = read(node, part);
    path.pop();
    return value;
  }

  function readScalar(node: Scalar, style: Style): unknown {
    const { value, source = '' } = node;
    const problem =
      typeof value === 'number'
        ? numberProblem(value, source)
        : (textProblem(String(value)) ?? curlyQuotesProblem(node, style) ?? unquotedTextProblem(node, style));
    if (problem) report(problem);
    return value;
  }

  function report(message: string): null {
    problems.push({ path: [...path], message });
    return null;
  }

  function fatal(message: string, { offset }: Location): Error {
    return invalidDocument([{ path, message, ...positionAt(offset) }]);
  }

  return { data: read(root, top), problems, locate };
}

function keyProblem(name: string): string | undefined {
  if (name === '<<') return 'is a merge key, which YAML 1.2 does not have. Write the fields out';
  return name === '__proto__' ? 'is reserved' : textProblem(name);
}

function textProblem(text: string): string | undefined {
  return /[\0\p{Surrogate}]/u.test(text)
    ? 'must not hold a NUL character or half a surrogate pair'
    : undefined;
}

function numberProblem(value: number, source: string): string | undefined {
  if (!Number.isFinite(value)) return 'must be a finite number';
  const isRounded = /^0[xo]/.test(source) ? !Number.isSafeInteger(value) : losesDigits(source);
  return isRounded || /^[-+]?0\d/.test(source) ? lostDigitsMessage : undefined;
}

/** The style inside a collection that stands in `outer`, under `key` if it is a mapping. */
function styleWithin(outer: Style, { flow }: { flow?: boolean }, key?: Scalar): Style {
  if (!flow) return 'block';
  if (outer === 'block' || key?.type === 'PLAIN') return 'inline';
  return key && outer === 'top' ? 'json' : outer;
}

/** Between brackets they were meant as quotes. In the indented style they may be part of a sentence. */
function curlyQuotesProblem({ type, source = '' }: Scalar, style: Style): string | undefined {
  return style !== 'block' && type === 'PLAIN' && /^[“”„‘].*[“”‘’]$/.test(source)
    ? 'has curly quotes, as a word processor writes them. Replace each with a straight one (")'
    : undefined;
}

function unquotedTextProblem({ type, value }: Scalar, style: Style): string | undefined {
  if (style === 'block' || type !== 'PLAIN' || typeof value !== 'string') return undefined;
  if (/^[-+]?(NaN|Infinity)$/.test(value))
    return `is ${value}, which is not a number in JSON. Give a finite one or null, or put quotes around text`;
  return style === 'json' ? 'is no JSON value. If it is text, put quotes around it' : undefined;
}

function loneKeyProblem(name: string, value: ParsedNode | null, style: Style): string | undefined {
  if (style === 'block' || value !== null) return undefined;
  return name.includes(':')
    ? 'needs a space after its colon, or the quotes that a shell may have removed'
    : 'is a key without a value. Write a number without commas, and text with commas or braces in quotes';
}
