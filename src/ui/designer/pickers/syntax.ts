import type { AnyNode } from 'acorn';
import { unfinished } from '../../../expressions/interpreter.ts';
import { readExpression } from '../../../expressions/template.ts';
import { attempt } from '../../../forms/json.ts';

// Reads and writes the pieces of expressions that the pickers share.

export type Literal = string | number | boolean;

/** What a picker writes while a value is missing. The check refuses it, so it is never published. */
export const unfinishedValue: string = asTemplate(unfinished);

export function asTemplate(expression: string): string {
  return `\${${expression}}`;
}

export interface Parsed {
  node: AnyNode;
  /** The text that the positions of the nodes refer to. */
  text: string;
}

/** Undefined unless the value is one whole expression. */
export function parseWhole(value: unknown): Parsed | undefined {
  const template = typeof value === 'string' ? value.trim() : '';
  const read = template.startsWith('${') ? attempt(() => readExpression(template, 2)) : undefined;
  return read?.end === template.length ? { node: read.node, text: template.slice(2) } : undefined;
}

export function unwrap(node: AnyNode): AnyNode {
  return node.type === 'ParenthesizedExpression' || node.type === 'ChainExpression'
    ? unwrap(node.expression)
    : node;
}

export function isUnfinished(node: AnyNode): boolean {
  return node.type === 'Identifier' && node.name === unfinished;
}

/** The root and keys of a path such as `steps['an-id'].outcome`. */
export function pathOf(given: AnyNode): string[] | undefined {
  const node = unwrap(given);
  if (node.type === 'Identifier')
    return node.name === 'undefined' || isUnfinished(node) ? undefined : [node.name];
  if (node.type !== 'MemberExpression') return undefined;
  const { property, computed } = node;
  const key = computed ? literalOf(property) : property.type === 'Identifier' ? property.name : undefined;
  const start = pathOf(node.object);
  return start && key !== undefined ? [...start, String(key)] : undefined;
}

/** The path that a value such as `${input.amount}` reads, if it does nothing else. */
export function referenceOf(value: unknown): string[] | undefined {
  const parsed = parseWhole(value);
  return parsed && pathOf(parsed.node);
}

export function writePath([root = '', ...keys]: readonly string[]): string {
  return (
    root + keys.map((key) => (/^[A-Za-z_$][\w$]*$/.test(key) ? `.${key}` : `[${writeLiteral(key)}]`)).join('')
  );
}

export function literalOf(given: AnyNode): Literal | undefined {
  const node = unwrap(given);
  if (node.type === 'UnaryExpression' && node.operator === '-') {
    const size = literalOf(node.argument);
    return typeof size === 'number' ? -size : undefined;
  }
  return node.type === 'Literal' && isLiteral(node.value) ? node.value : undefined;
}

export function isLiteral(value: unknown): value is Literal {
  return ['string', 'number', 'boolean'].includes(typeof value);
}

export function writeLiteral(value: Literal): string {
  if (typeof value !== 'string') return String(value);
  return `'${JSON.stringify(value).slice(1, -1).replaceAll('\\"', '"').replaceAll("'", "\\'")}'`;
}

/** The receiver and the arguments of a call such as `a.includes(b)`. */
export function methodCall(given: AnyNode, name: string): [AnyNode, ...AnyNode[]] | undefined {
  const node = unwrap(given);
  if (node.type !== 'CallExpression' || node.callee.type !== 'MemberExpression') return undefined;
  const { object, property, computed } = node.callee;
  const isNamed = !computed && property.type === 'Identifier' && property.name === name;
  return isNamed ? [object, ...node.arguments] : undefined;
}

/** The one argument of `Number(a)`, `String(a)` or `new Date(a)`. */
export function argumentOf(given: AnyNode, name: 'Number' | 'String' | 'Date'): AnyNode | undefined {
  const node = unwrap(given);
  if (node.type !== 'CallExpression' && node.type !== 'NewExpression') return undefined;
  const { callee, arguments: all } = node;
  const isNamed = callee.type === 'Identifier' && callee.name === name;
  const isNew = node.type === 'NewExpression';
  return isNamed && isNew === (name === 'Date') && all.length === 1 ? all[0] : undefined;
}

/** Splits `a ?? 0` into the value and its literal default. */
export function withoutDefault(given: AnyNode): [AnyNode, Literal | undefined] {
  const node = unwrap(given);
  if (node.type !== 'LogicalExpression' || node.operator !== '??') return [node, undefined];
  const fallback = literalOf(node.right);
  return fallback === undefined ? [node, undefined] : [unwrap(node.left), fallback];
}

/** Text that stays text where expressions are read. */
export function escapeText(text: string): string {
  return text.split('${').join(asTemplate(writeLiteral('${')));
}
