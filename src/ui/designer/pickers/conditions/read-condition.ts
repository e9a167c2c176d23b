import type { AnyNode } from 'acorn';
import { isNullLiteral } from '../../../../expressions/strict.ts';
import { type Field, type FieldType, fieldAt, typeOfLiteral } from '../fields.ts';
import {
  argumentOf,
  isUnfinished,
  type Literal,
  literalOf,
  methodCall,
  parseWhole,
  pathOf,
  unwrap,
  withoutDefault,
} from '../syntax.ts';
import {
  type Comparison,
  type Condition,
  isComparison,
  type Operator,
  operatorsOf,
  type Row,
  type Rule,
  takesValue,
} from './condition.ts';
import { keysOf } from './condition-fields.ts';

type Fields = readonly Field[];

/** Undefined for what is neither absent nor one whole expression. */
export function readCondition(written: unknown, fields: Fields): Condition | undefined {
  if (written === undefined) return { match: 'all', rows: [] };
  const parsed = parseWhole(written);
  if (!parsed) return undefined;
  return readRows(readGuarded(parsed.node, fields) ? parsed.node : unwrap(parsed.node), parsed.text, fields);
}

function readRows(top: AnyNode, whole: string, fields: Fields, isGroup = false): Condition {
  const operator = top.type === 'LogicalExpression' && top.operator === '||' ? '||' : '&&';
  const rows = chainOf(top, operator).map((node): Row => {
    const text = whole.slice(node.start, node.end);
    // These bind more loosely than the operator that joins rows, or cannot be mixed with it.
    const isLoose = node.type === 'LogicalExpression' || node.type === 'ConditionalExpression';
    const [rule, inner] = [readRule(node, fields), unwrap(node)];
    const joins = !rule && !isGroup && inner.type === 'LogicalExpression' && inner.operator !== '??';
    const group = joins ? readRows(inner, whole, fields, true) : undefined;
    return { rule, group, text: isLoose ? `(${text})` : text };
  });
  return { match: operator === '||' ? 'any' : 'all', rows };
}

function chainOf(node: AnyNode, operator: string): AnyNode[] {
  return node.type === 'LogicalExpression' && node.operator === operator
    ? [...chainOf(node.left, operator), node.right]
    : [node];
}

function readRule(node: AnyNode, fields: Fields): Rule | undefined {
  if (isUnfinished(node)) return { operator: '==' };
  return readGuarded(node, fields) ?? readTest(node, fields);
}

/** Reads `(a != null && a > 5)`, and `(a == null || a > 5)`. */
function readGuarded(given: AnyNode, fields: Fields): Rule | undefined {
  const node = unwrap(given);
  if (node === given || node.type !== 'LogicalExpression' || node.operator === '??') return undefined;
  const whenEmpty = node.operator === '||';
  const rule = readTest(node.right, fields);
  if (!rule || !takesValue(rule.operator) || rule.whenEmpty !== undefined) return undefined;
  const guarded = chainOf(node.left, node.operator).map((each) => {
    const test = unwrap(each);
    // A value that is worked out is tested for being empty only here.
    const guard = test.type === 'BinaryExpression' ? readComparison(test, fields) : readTest(test, fields);
    return guard?.operator === (whenEmpty ? 'empty' : 'filled') ? guard.field?.expression : '?';
  });
  const read = [rule.field, ...(rule.other ? [rule.other] : [])].map((field) => field?.expression);
  return String(guarded) === String(read) ? { ...rule, whenEmpty } : undefined;
}

function readTest(given: AnyNode, fields: Fields): Rule | undefined {
  const node = unwrap(given);
  const rule =
    node.type === 'UnaryExpression' && node.operator === '!'
      ? negate(readTest(node.argument, fields))
      : node.type === 'BinaryExpression'
        ? readComparison(node, fields)
        : (readIncludes(node, fields) ?? readFlag(node, fields));
  return rule?.field && fits(rule.field, rule) ? rule : undefined;
}

/** Whether the row's inputs can show the rule. */
function fits(field: Field, { operator, value, other }: Rule): boolean {
  const { kind, options } = field.item ?? field;
  const type = { number: 'number', boolean: 'boolean' }[kind as string] ?? typeof (options?.[0]?.value ?? '');
  return (
    operatorsOf(field).includes(operator) &&
    [value ?? []].flat().every((each) => typeof each === type) &&
    (!other || other.kind === field.kind)
  );
}

const opposites: Record<Operator, Operator> = {
  '==': '!=',
  '!=': '==',
  '>=': '<',
  '<': '>=',
  '<=': '>',
  '>': '<=',
  in: 'notIn',
  notIn: 'in',
  has: 'lacks',
  lacks: 'has',
  filled: 'empty',
  empty: 'filled',
};

function negate(rule: Rule | undefined): Rule | undefined {
  if (!rule) return undefined;
  const whenEmpty = rule.whenEmpty === undefined ? undefined : !rule.whenEmpty;
  if (typeof rule.value === 'boolean') return { ...rule, value: !rule.value, whenEmpty };
  return { ...rule, operator: opposites[rule.operator], whenEmpty };
}

/** Reads `a` and `a ?? false`. */
function readFlag(node: AnyNode, fields: Fields): Rule | undefined {
  const [flag, whenEmpty] = withoutDefault(node);
  const path = pathOf(flag);
  if (!path || path.length < 2 || (whenEmpty !== undefined && typeof whenEmpty !== 'boolean'))
    return undefined;
  const field = fieldAt(fields, path, { kind: 'boolean' });
  return {
    field,
    operator: '==',
    value: true,
    whenEmpty: whenEmpty ?? (field.isOptional ? false : undefined),
  };
}

/** One side of a comparison, without the conversion and the default around it. */
interface Side {
  node: AnyNode;
  fallback?: Literal;
  converted?: FieldType;
}

function sideOf(given: AnyNode): Side {
  const [outer, fallback] = withoutDefault(given);
  const [number, date] = [argumentOf(outer, 'Number'), argumentOf(outer, 'Date')];
  if (number) return { node: number, fallback, converted: { kind: 'number', isText: true } };
  return date ? { node: date, fallback, converted: { kind: 'instant' } } : { node: outer, fallback };
}

const mirrors: Partial<Record<Comparison, Comparison>> = { '>=': '<=', '<=': '>=', '>': '<', '<': '>' };

function readComparison(node: AnyNode & { type: 'BinaryExpression' }, fields: Fields): Rule | undefined {
  const written = node.operator.slice(0, 2);
  if (!isComparison(written)) return undefined;
  const [first, second] = [sideOf(node.left), sideOf(node.right)];
  const isMirrored = !keysOf(first.node, fields);
  const [left, right] = isMirrored ? [second, first] : [first, second];
  const operator = (isMirrored && mirrors[written]) || written;
  const path = keysOf(left.node, fields);
  if (!path || right.fallback !== undefined) return undefined;
  const value = literalOf(right.node);
  const presence = { '==': 'empty', '!=': 'filled' }[operator as string] as Operator | undefined;
  if (path.at(-1) === 'length') {
    const field = fieldAt(fields, path.slice(0, -1), { kind: 'list', item: { kind: 'text' } });
    const test = operator === '>' ? 'filled' : presence;
    if (value === 0 && test && !left.fallback) return { field, operator: test };
  }
  if (isNullLiteral(right.node) || (value === '' && left.fallback === '')) {
    // `=== null` is false of a missing value.
    const isPlain =
      !left.converted && (value === '' || (node.operator === written && left.fallback === undefined));
    return presence && isPlain ? { field: fieldAt(fields, path), operator: presence } : undefined;
  }
  const otherPath = keysOf(right.node, fields);
  const isOrdered = operator in mirrors;
  const guess = left.converted ?? typeOfLiteral(value ?? (isOrdered ? 0 : ''));
  const known = fieldAt(fields, path, guess);
  const field = known.kind === 'text' && left.converted ? { ...known, ...left.converted } : known;
  if (isUnfinished(right.node)) return { field, operator };
  if (otherPath)
    return left.fallback === undefined
      ? { field, operator, other: fieldAt(fields, otherPath, guess) }
      : undefined;
  if (value === undefined || value === '' || (field.kind === 'date' && typeOfLiteral(value).kind !== 'date'))
    return undefined;
  const whenEmpty = left.fallback === undefined ? undefined : compare(left.fallback, operator, value);
  return { field, operator, value, whenEmpty };
}

function compare(left: Literal, operator: Comparison, right: Literal): boolean {
  const [less, more] = [left < right, left > right];
  return { '==': left === right, '!=': left !== right, '<': less, '>': more, '<=': !more, '>=': !less }[
    operator
  ];
}

/** Reads `['a', 'b'].includes(field)`, `list.includes('a')` and `text.toLowerCase().includes('a')`. */
function readIncludes(node: AnyNode, fields: Fields): Rule | undefined {
  const [receiver, sought, more] = methodCall(node, 'includes') ?? [];
  if (!receiver || !sought || more) return undefined;
  if (receiver.type === 'ArrayExpression') {
    const items = (receiver.elements as AnyNode[]).filter((item) => !item || !isUnfinished(item));
    const value = items.flatMap((item) => (item ? (literalOf(item) ?? []) : []));
    const path = pathOf(sought);
    if (!path || value.length < items.length) return undefined;
    const field = fieldAt(fields, path, { kind: 'text' });
    const options = field.options ?? value.map((each) => ({ value: each, label: String(each) }));
    return { field: { ...field, kind: 'choice', options }, operator: 'in', value };
  }
  const [lowered] = methodCall(receiver, 'toLowerCase') ?? [];
  const [loweredSought] = methodCall(sought, 'toLowerCase') ?? [];
  const path = keysOf(lowered ?? receiver, fields);
  const value = literalOf(loweredSought ?? sought);
  if (!path || (value === undefined && !isUnfinished(sought))) return undefined;
  const guess: FieldType = lowered ? { kind: 'text' } : { kind: 'list', item: typeOfLiteral(value ?? '') };
  return { field: fieldAt(fields, path, guess), operator: 'has', value };
}
