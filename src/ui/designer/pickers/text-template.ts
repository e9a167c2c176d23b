import { readExpression } from '../../../expressions/template.ts';
import { attempt } from '../../../forms/json.ts';
import type { Field } from './fields.ts';
import { argumentOf, asTemplate, escapeText, literalOf, methodCall, pathOf, writePath } from './syntax.ts';

// In a text with values, a person sees each value as its label in braces.

export function tokenOf({ label }: Field): string {
  return `{${label}}`;
}

/** Undefined if it has an expression that is not one of the fields. */
export function readTemplate(template: string, fields: readonly Field[]): string | undefined {
  const [shown, plain]: [string[], string[]] = [[], []];
  let at = 0;
  for (let open = template.indexOf('${'); open >= 0; open = template.indexOf('${', at)) {
    const read = attempt(() => readExpression(template, open + 2));
    if (!read) return undefined;
    const [list, separator] = methodCall(read.node, 'join') ?? [];
    const joined = separator && literalOf(separator) === ', ' ? list : undefined;
    const path = pathOf(joined ?? argumentOf(read.node, 'String') ?? read.node);
    const field = path && fields.find(({ expression }) => expression === writePath(path));
    if (!field && literalOf(read.node) !== '${') return undefined;
    const before = template.slice(at, open);
    shown.push(before, field ? tokenOf(field) : '${');
    plain.push(before, field ? '\n' : '${');
    at = read.end;
  }
  const rest = template.slice(at);
  // Words that only look like a value would become one with the next edit.
  const words = plain.join('') + rest;
  return fields.some((field) => words.includes(tokenOf(field))) ? undefined : shown.join('') + rest;
}

/** A text that is one value alone keeps that value's type, unless `asText` is set. */
export function writeTemplate(text: string, fields: readonly Field[], asText: boolean): string {
  const used = fields.filter((field) => text.includes(tokenOf(field)));
  const only = used.find((field) => tokenOf(field) === text);
  if (only && !asText) return asTemplate(only.expression);
  if (only?.kind === 'number' || only?.kind === 'boolean') return asTemplate(`String(${only.expression})`);
  let [written, from] = ['', 0];
  for (let at = text.indexOf('{'); at >= 0; at = text.indexOf('{', Math.max(from, at + 1))) {
    const field = used.find((each) => text.startsWith(tokenOf(each), at));
    if (!field) continue;
    written += escapeText(text.slice(from, at));
    written += asTemplate(field.kind === 'list' ? `${field.expression}.join(', ')` : field.expression);
    from = at + tokenOf(field).length;
  }
  return written + escapeText(text.slice(from));
}
