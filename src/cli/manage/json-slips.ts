import { isMap, isScalar, isSeq, type ParsedNode, type Scalar } from 'yaml';
import type { Fault, Path } from '../../documents/faults.ts';
import { parseText } from '../../documents/parse-text.ts';

const notFinite = /^[-+]?(NaN|Infinity)$/;

/** Finds broken JSON that happens to be YAML with another meaning: `NaN` is text there, and `{"a": 12,50}` has two keys. */
export function jsonSlips(text: string): Fault[] {
  const { root } = parseText(text);
  return [...slipsIn(root, [], isScalar(root) ? 'inline' : 'block')];
}

/** `json` is what stands under a quoted key between braces. */
type Style = 'block' | 'inline' | 'json';

function* slipsIn(node: ParsedNode | null, path: Path, outer: Style): Generator<Fault> {
  if (isScalar(node)) {
    if (outer === 'block' || node.type !== 'PLAIN' || typeof node.value !== 'string') return;
    if (notFinite.test(node.value))
      yield { path, message: `is ${node.value}, which is no number in JSON. Give a finite one, or null` };
    else if (outer === 'json')
      yield { path, message: 'is no JSON value. If it is text, put quotes around it' };
  }
  if (!isMap(node) && !isSeq(node)) return;
  const style = node.flow && outer === 'block' ? 'inline' : outer;
  if (isSeq(node)) {
    for (const [index, item] of node.items.entries()) yield* slipsIn(item, [...path, index], style);
    return;
  }
  for (const { key, value } of node.items) {
    const { source = '', type } = key as Scalar;
    const field = [...path, source];
    if (node.flow && value === null) yield { path: field, message: whyAlone(source) };
    yield* slipsIn(value, field, node.flow && type !== 'PLAIN' ? 'json' : style);
  }
}

function whyAlone(key: string): string {
  return key.includes(':')
    ? 'needs a space after its colon, or the quotes that a shell may have removed'
    : 'is a key without a value. Write a number without commas, and text with commas in quotes';
}
