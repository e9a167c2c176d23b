import type { AnyNode, BinaryExpression, CallExpression, MemberExpression } from 'acorn';
import { zoneNamed } from '../../expressions/calls.ts';
import { asksForNull } from '../../expressions/strict.ts';
import { comparisonMistake } from './comparisons.ts';
import {
  calledName,
  columnOf,
  expressionsIn,
  inferenceIn,
  keyOf,
  receiverOf,
  unwrapped,
} from './expression-shape.ts';
import type { Findings, Place, Reading } from './findings.ts';
import { anything, mayBe, memberOf, type Shape, type ValueType } from './shape.ts';
import { cut, kindName, listed } from './wording.ts';

/**
 * What becomes of a template. A `value` keeps its type, `text` is joined, `needed` text must have all its parts, and
 * `shown` text never fails. Nor does a form's `preset`, which keeps its type.
 */
export type Use = 'value' | 'condition' | 'text' | 'needed' | 'shown' | 'preset';

const methodsOf: Partial<Record<ValueType, RegExp>> = {
  string: /^(endsWith|includes|slice|startsWith|toLowerCase|toUpperCase|trim)$/,
  array: /^(includes|join|max|pluck|sum)$/,
  number: /^(toFixed|toLocaleString)$/,
  date: /^(getTime|toISOString|toLocale(Date|Time)?String)$/,
};

/** What other engines, and this one's workflows in code, call the fields of a step's result. */
const synonyms = new Map(
  Object.entries({
    result: 'outcome',
    status: 'outcome',
    decision: 'outcome',
    approved: 'outcome',
    data: 'payload',
    answer: 'payload',
  }),
);

/** Finds a value whose absence would stop the request, unless a condition has asked about it. */
export function requireValue({ missing, origin, label }: Shape, path: Place, reading: Reading): void {
  if (!missing || origin === undefined) return;
  const keys = origin.split('.');
  const { tested, isConditional, isStrict = false, isShared } = reading;
  if (keys.some((_, at) => tested.has(keys.slice(0, at + 1).join('.')))) return;
  // Which cases have the value is not followed, so any test of the same form or step will do.
  if (missing === 'conditional' && (isConditional || tested.has(familyOf(origin)))) return;
  const name = label && !label.includes('${') ? `"${cut(label)}" (${cut(origin)})` : cut(origin);
  const [when, remedy] =
    missing === 'optional'
      ? ['can be left empty', 'Make that field required']
      : ['is not always there', 'Choose a value that is always there'];
  const message = `needs ${name}, which ${when}. The request would then stop here. ${remedy}. In YAML, you can also give it a fallback with ??`;
  const isOptional = missing === 'optional';
  // A stored policy's condition may be meant for other workflows, and never hold for this one.
  const isCertain = isOptional && isStrict && !(isShared && isConditional);
  reading.findings.add(path, { message, isCertain, isOptional });
}

function familyOf(origin: string): string {
  return `${origin.split('.', origin.startsWith('steps.') ? 2 : 1).join('.')}.*`;
}

/** Finds the mistakes in a template that can be parsed. Returns what it adds to `tested`, if it is a condition. */
export function checkTemplate(text: string, path: Place, use: Use, reading: Reading): string[] {
  const { findings, scope, isShared } = reading;
  const canFail = use !== 'shown' && use !== 'preset';
  const isStrict = reading.isStrict && canFail;
  const { parts = [], isWhole } = (findings.spend(text.length) && expressionsIn(text)) || {};
  const shapeOf = inferenceIn(scope);
  const reads: string[] = [];
  let offset = 0;
  const source = (node: AnyNode): string => cut(text.slice(offset + node.start, offset + node.end));
  /** A mistake that fails the expression only leaves a gap in text that is shown. */
  const fail = (message: string, { isConditional }: Reading): void =>
    findings.add(path, { message, isCertain: canFail && !(isShared && isConditional) });

  /** `needsValue` is true if the expression fails when this part is missing. */
  function visit(written: AnyNode, at: Reading, needsValue = !!isStrict): void {
    const node = unwrapped(written);
    if (needsValue && canFail) requireValue(shapeOf(node), path, at);
    const behind = (test: AnyNode, testNeedsValue: boolean): Reading => {
      const from = reads.length;
      visit(test, at, testNeedsValue);
      if (testNeedsValue) expectType(test, 'boolean', 'is used as a yes or no', at);
      if (!findings.spend(at.tested.size / 8)) return { ...at, isConditional: true };
      return { ...at, isConditional: true, tested: new Set([...at.tested, ...reads.slice(from)]) };
    };
    switch (node.type) {
      case 'MemberExpression':
        visitMember(node, at, needsValue, true);
        break;
      case 'CallExpression':
        visitCall(node, at, needsValue);
        break;
      case 'BinaryExpression':
        visitBinary(node, at);
        break;
      case 'UnaryExpression':
        visit(node.argument, at);
        if (node.operator === '-') expectType(node.argument, 'number', 'is calculated with', at);
        else if (isStrict) expectType(node.argument, 'boolean', 'is used as a yes or no', at);
        break;
      case 'LogicalExpression':
        if (node.operator === '??') visit(node.left, at, false);
        visit(
          node.right,
          node.operator === '??' ? at : behind(node.left, !!isStrict),
          needsValue && !!isStrict,
        );
        break;
      case 'ConditionalExpression': {
        const inner = behind(node.test, !!isStrict);
        for (const each of [node.consequent, node.alternate]) visit(each, inner, needsValue);
        break;
      }
      case 'ArrayExpression':
        for (const each of node.elements) if (each) visit(each, at);
        break;
      case 'ObjectExpression':
        for (const each of node.properties) if (each.type === 'Property') visit(each.value, at);
        break;
      case 'NewExpression':
        for (const each of node.arguments) visit(each, at);
    }
  }

  function expectType(node: AnyNode, type: ValueType, how: string, at: Reading): void {
    const shape = shapeOf(node);
    const advice =
      type === 'number' ? 'Use a number field, or put Number() around it' : 'Compare it with a value';
    if (!mayBe(shape, type)) fail(`${source(node)} ${how}, but is ${kindName(shape)}. ${advice}`, at);
  }

  function visitMember(node: MemberExpression, at: Reading, needsValue: boolean, isOutermost = false): void {
    const inner = unwrapped(node.object);
    if (inner.type === 'MemberExpression') visitMember(inner, at, needsValue);
    else visit(inner, at, false);
    const [holder, key] = [shapeOf(inner), keyOf(node)];
    const { origin } = shapeOf(node);
    if (isOutermost && origin !== undefined) reads.push(origin, familyOf(origin));
    if (key === undefined) {
      visit(node.property, at);
      return;
    }
    if (memberOf(holder, key)) return;
    const read = `reads ${source(node)}`;
    const special = holder.whyAbsent?.(key);
    if (special) {
      findings.add(path, { ...special, message: `${read}, ${special.message}` });
      return;
    }
    const meant = fieldLike(key, holder, findings);
    const stops = needsValue && canFail && holder.others === 'none';
    if (meant === undefined && (holder.others !== 'none' || (isShared && !stops))) return;
    const advice =
      meant !== undefined
        ? `Did you mean ${source(inner)}.${meant}?`
        : holder.names.length > 0
          ? `Choose another value. In YAML, ${source(inner)} has ${listed(holder.names)}`
          : mayBe(holder, 'object')
            ? `Choose another value. In YAML, you can add "${cut(key)}" to ${source(inner)}`
            : `${source(inner)} is ${kindName(holder)}, which has no fields`;
    const isCertain = holder.others === 'none' && (!isShared || (stops && !at.isConditional));
    findings.add(path, { message: `${read}, which does not exist. ${advice}`, isCertain });
  }

  function visitBinary(node: BinaryExpression, at: Reading): void {
    const { operator, left, right } = node;
    const isNullTest = asksForNull(node);
    for (const side of [left, right]) visit(side, at, /^[<>]/.test(operator) || (!!isStrict && !isNullTest));
    if (/^[=!<>]/.test(operator)) compare(operator, [left, shapeOf(left)], [right, shapeOf(right)], at);
    else if (
      operator !== '+' &&
      !(operator === '-' && mayBe(shapeOf(left), 'date') && mayBe(shapeOf(right), 'date'))
    )
      for (const side of [left, right]) expectType(side, 'number', 'is calculated with', at);
  }

  function compare(operator: string, one: [AnyNode, Shape], other: [AnyNode, Shape], at: Reading): void {
    const sides = [one, other].map(([node, shape]) => ({ text: source(node), shape }));
    const mistake = comparisonMistake(operator, sides, path, at);
    if (mistake)
      findings.add(path, { ...mistake, isCertain: mistake.isCertain && !(isShared && at.isConditional) });
  }

  function visitCall(node: CallExpression, at: Reading, needsValue: boolean): void {
    const [name, receiver, [sought]] = [calledName(node), receiverOf(node), node.arguments];
    for (const each of node.arguments) visit(each, at, !!isStrict && (needsValue || !!receiver));
    if (!receiver) {
      if (/^(abs|ceil|floor|max|min|round)$/.test(name))
        for (const each of node.arguments) expectType(each, 'number', 'is calculated with', at);
      if (name === 'countDays' || name === 'startOfDay') visitDays(name, node, at);
      return;
    }
    visit(receiver, at, needsValue && !!isStrict);
    const holder = shapeOf(receiver);
    const isMethod = Object.values(methodsOf).some((names) => names.test(name));
    if (isMethod && holder.types.length > 0 && !holder.types.some((type) => methodsOf[type]?.test(name))) {
      const advice =
        methodsOf.date?.test(name) && holder.format?.startsWith('date')
          ? 'Put new Date() around it'
          : 'Use another field';
      fail(`${name}() does not work on ${source(receiver)}, which is ${kindName(holder)}. ${advice}`, at);
    } else if (name === 'pluck') {
      visitPluck(node, receiver, at);
    } else if ((name === 'sum' || name === 'max') && !mayBe(holder.item?.() ?? anything, 'number')) {
      fail(`${name}() takes a list of numbers, which ${source(receiver)} is not. Use a number field`, at);
    } else if (name === 'includes' && sought && String(holder.types) === 'array') {
      const list = unwrapped(receiver);
      const items: [AnyNode, Shape][] =
        list.type === 'ArrayExpression'
          ? list.elements.flatMap((each) => (each ? [[each, shapeOf(each)] as [AnyNode, Shape]] : []))
          : [[receiver, holder.item?.() ?? anything]];
      for (const item of items) compare('includes', item, [sought, shapeOf(sought)], at);
    } else if (/^(includes|startsWith|endsWith)$/.test(name) && sought && String(holder.types) === 'string') {
      if (!mayBe(shapeOf(sought), 'string'))
        fail(`${name}() looks for text, but ${source(sought)} is not text`, at);
    }
  }

  function visitDays(name: string, { arguments: given }: CallExpression, at: Reading): void {
    const isCount = name === 'countDays';
    if (given.length !== 2) fail(`${name}() takes ${isCount ? 'two dates' : 'a date and a time zone'}`, at);
    for (const day of given.slice(0, isCount ? 2 : 1)) {
      const shape = shapeOf(day);
      if (shape.format === 'date-time' || !(mayBe(shape, 'string') || mayBe(shape, 'date')))
        fail(`${name}() takes a date without a time, which ${source(day)} is not. Use a date field`, at);
    }
    const zone = isCount ? undefined : given[1];
    if (zone?.type === 'Literal' && findings.spend(100) && !zoneNamed(zone.value))
      fail(`${source(zone)} is not a time zone. Write one such as 'Europe/Berlin'`, at);
  }

  function visitPluck({ arguments: [key, fallback] }: CallExpression, list: AnyNode, at: Reading): void {
    if (!key) {
      fail("pluck() takes the name of a field, as in pluck('amount')", at);
      return;
    }
    const row = shapeOf(list).item?.() ?? anything;
    const column = columnOf(shapeOf(list), shapeOf(key));
    const read = `reads ${source(key)} in the rows of ${source(list)}`;
    if (!column && row.others === 'none') {
      const others = row.names.length > 0 ? `They have ${listed(row.names)}` : 'They have no fields';
      fail(`${read}, which does not exist. ${others}`, at);
    } else if (column?.missing && !fallback && canFail) {
      const remedy = 'Make that field required, or give pluck() a fallback as its second argument';
      const message = `${read}, which can be left empty. The request would then stop here. ${remedy}`;
      const isOptional = column.missing === 'optional';
      const isCertain = isOptional && !!isStrict && !(isShared && at.isConditional);
      findings.add(path, { message, isCertain, isOptional });
    }
  }

  for (const part of parts) {
    offset = part.offset;
    const shape = shapeOf(part.node);
    visit(part.node, reading, !!isStrict || use === 'needed' || use === 'condition');
    if (use === 'condition' && isWhole) expectType(part.node, 'boolean', 'is used as a yes or no', reading);
    const unfit: ValueType[] = canFail ? ['object', 'array'] : ['object'];
    const isJoined = !isWhole || use === 'text' || use === 'shown';
    if (isJoined && shape.types.length > 0 && shape.types.every((type) => unfit.includes(type))) {
      const advice = shape.types.includes('array')
        ? `Write ${source(part.node)}.join(', ')`
        : 'Name one of its fields';
      fail(`${source(part.node)} is ${kindName(shape)}, which cannot be put into text. ${advice}`, reading);
    }
  }
  return reads;
}

/** The keys that were probably meant: a near spelling, a field's title, or the same name one level further in. */
function fieldLike(key: string, holder: Shape, findings: Findings): string | undefined {
  const spelt = findings.nearest(key, holder.names);
  if (spelt !== undefined || holder.others !== 'none' || !findings.spend(holder.names.length * 8))
    return spelt;
  const fields = holder.names.map((name) => ({ name, shape: memberOf(holder, name) ?? anything }));
  const titled = fields.find(({ shape }) => shape.label?.toLowerCase() === key.toLowerCase());
  const outer = fields.find(({ shape }) => shape.names.includes(key));
  const synonym = holder.names.find((name) => name === synonyms.get(key));
  return titled?.name ?? (outer ? `${outer.name}.${key}` : synonym);
}
