import type { ParsedNode, Scalar } from 'yaml';

/**
 * Where a value stands. Broken JSON is often YAML with another meaning: `NaN` is text there, and `{"a": 12,50}` has
 * two keys.
 * - `top`: in no mapping yet.
 * - `json`: under quoted keys alone, between braces all the way up.
 * - `inline`: between other braces or brackets.
 * - `block`: in YAML's indented style, where bare text is at home.
 */
export type Style = 'top' | 'json' | 'inline' | 'block';

const notFinite = /^[-+]?(NaN|Infinity)$/;

/** The style inside a collection that stands in `outer`, under `key` if it is a mapping. */
export function styleWithin(outer: Style, { flow }: { flow?: boolean }, key?: Scalar): Style {
  if (!flow) return 'block';
  if (outer === 'block' || key?.type === 'PLAIN') return 'inline';
  return key && outer === 'top' ? 'json' : outer;
}

export function bareTextProblem({ type, value }: Scalar, style: Style): string | undefined {
  if (style === 'block' || type !== 'PLAIN' || typeof value !== 'string') return undefined;
  if (notFinite.test(value))
    return `is ${value}, which is no number in JSON. Give a finite one or null, or put quotes around text`;
  return style === 'json' ? 'is no JSON value. If it is text, put quotes around it' : undefined;
}

export function loneKeyProblem(name: string, value: ParsedNode | null, style: Style): string | undefined {
  if (style === 'block' || value !== null) return undefined;
  return name.includes(':')
    ? 'needs a space after its colon, or the quotes that a shell may have removed'
    : 'is a key without a value. Write a number without commas, and text with commas in quotes';
}
