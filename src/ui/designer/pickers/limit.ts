import { unfinished } from '../../../expressions/interpreter.ts';
import { operandOf } from './conditions/condition.ts';
import { keysOf } from './conditions/condition-fields.ts';
import { type Field, fieldAt } from './fields.ts';
import {
  argumentOf,
  asTemplate,
  isUnfinished,
  parseWhole,
  pathOf,
  unwrap,
  withoutDefault,
  writePath,
} from './syntax.ts';

/** Only people whose `attribute` in the directory is at least the request's `field` may answer. */
export interface Limit {
  attribute?: string;
  field?: Field;
}

/** Undefined for an `eligibleIf` that is no such limit. */
export function readLimit(written: unknown, fields: readonly Field[]): Limit | undefined {
  const parsed = parseWhole(written);
  const node = parsed && unwrap(parsed.node);
  if (node?.type !== 'BinaryExpression' || (node.operator !== '>=' && node.operator !== '<='))
    return undefined;
  const sides = [withoutDefault(node.left), withoutDefault(node.right)] as const;
  const [[own, ownDefault], [asked, askedDefault]] = node.operator === '>=' ? sides : [sides[1], sides[0]];
  const [root, key, attribute, deeper] = pathOf(own) ?? [];
  const number = argumentOf(asked, 'Number');
  const path = keysOf(number ?? asked, fields);
  const isAttribute = root === 'person' && key === 'attributes' && attribute && !deeper;
  const field = path && fieldAt(fields, path, { kind: 'number' });
  const isAmount = field?.path[0] === 'contextData';
  if (ownDefault || askedDefault || !(isAttribute || isUnfinished(own)) || !(isAmount || isUnfinished(asked)))
    return undefined;
  const isOptional = askedDefault !== undefined || !!field?.isOptional;
  return { attribute, field: field && { ...field, isText: !!number || field.isText, isOptional } };
}

export function writeLimit({ attribute, field }: Limit): string {
  const own = attribute ? `(${writePath(['person', 'attributes', attribute])} ?? 0)` : unfinished;
  const amount = field ? operandOf(field) : unfinished;
  return asTemplate(`${own} >= ${field?.isOptional ? `(${amount} ?? 0)` : amount}`);
}
