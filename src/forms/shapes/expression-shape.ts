import type { AnyNode, CallExpression, MemberExpression } from 'acorn';
import { isTemplate, readExpression } from '../../expressions/template.ts';
import { attempt, entriesOf, isObject, memoize, typeOf } from '../json.ts';
import {
  anything,
  either,
  lazily,
  maxAlternatives,
  memberOf,
  plain,
  record,
  type Shape,
  type ValueType,
} from './shape.ts';

/** One `${...}` of a text. */
export interface WrittenExpression {
  node: AnyNode;
  /** Where it starts in the text. The positions of its nodes count from there. */
  offset: number;
}

const maxExpressions = 200;
const maxElements = 50;

/** A block of YAML ends with a line break that its author does not see. */
function isEnd(text: string, at: number): boolean {
  return ['', '\n'].includes(text.slice(at));
}

/** The first expressions of a text, and whether it is one and nothing else. Undefined if it cannot be parsed. */
export function expressionsIn(text: string): { parts: WrittenExpression[]; isWhole: boolean } | undefined {
  return attempt(() => {
    const parts: WrittenExpression[] = [];
    let at = 0;
    for (
      let open = text.indexOf('${');
      open >= 0 && parts.length < maxExpressions;
      open = text.indexOf('${', at)
    ) {
      const { node, end } = readExpression(text, open + 2);
      parts.push({ node, offset: open + 2 });
      at = end;
    }
    return {
      parts,
      isWhole: parts.length === 1 && parts[0]?.offset === 2 && isEnd(text, at),
    };
  });
}

/** The shape of a written value once its templates are filled in. The fields of `scope` are what they can read. */
export function shapeOfWritten(written: unknown, scope: Shape): Shape {
  if (isTemplate(written)) {
    if (!written.startsWith('${')) return plain('string');
    const first = attempt(() => readExpression(written, 2));
    if (!first) return anything;
    return isEnd(written, first.end) ? inferenceIn(scope)(first.node) : plain('string');
  }
  if (Array.isArray(written)) {
    const elements = lazily(() => written.slice(0, maxElements).map((item) => shapeOfWritten(item, scope)));
    return plain('array', {
      elements,
      item: lazily(() => (written.length > maxAlternatives ? anything : either(elements()))),
    });
  }
  if (!isObject(written)) return shapeOfLiteral(written);
  return record(entriesOf(written).map(([name, value]) => [name, () => shapeOfWritten(value, scope)]));
}

function shapeOfLiteral(value: unknown): Shape {
  const type = typeOf(value);
  return ['string', 'number', 'boolean'].includes(type)
    ? plain(type as ValueType, { choices: [value], isWritten: true })
    : anything;
}

export function unwrapped(node: AnyNode): AnyNode {
  return node.type === 'ParenthesizedExpression' || node.type === 'ChainExpression'
    ? unwrapped(node.expression)
    : node;
}

/** Undefined if the key is computed. */
export function keyOf({ computed, property }: MemberExpression): string | undefined {
  if (computed) return property.type === 'Literal' ? String(property.value) : undefined;
  return property.type === 'Identifier' ? property.name : undefined;
}

/** What a method is called on. Undefined for a function, such as `Math.max`. */
export function receiverOf({ callee }: CallExpression): AnyNode | undefined {
  if (callee.type !== 'MemberExpression') return undefined;
  const { object } = callee;
  return object.type === 'Identifier' && ['Math', 'Date'].includes(object.name) ? undefined : object;
}

export function calledName({ callee }: CallExpression): string {
  if (callee.type === 'MemberExpression') return keyOf(callee) ?? '';
  return callee.type === 'Identifier' ? callee.name : '';
}

/** The field that `pluck` reads of each row. Undefined if the rows are not known to have it. */
export function columnOf(list: Shape, key: Shape | undefined): Shape | undefined {
  const name = key?.isWritten && key.choices?.length === 1 ? key.choices[0] : undefined;
  const row = { ...(list.item?.() ?? anything), missing: undefined };
  return typeof name === 'string' ? memberOf(row, name) : anything;
}

/** Returns the function that tells the shape of each part of an expression. */
export function inferenceIn(scope: Shape): (node: AnyNode) => Shape {
  const shapeOf: (node: AnyNode) => Shape = memoize((node: AnyNode) => infer(unwrapped(node)));
  /** The result of a calculation, which is missing if one of its values is. */
  const computed = (type: ValueType, nodes: readonly AnyNode[]): Shape => {
    const { missing, origin, label } = nodes.map(shapeOf).find((shape) => shape.missing) ?? {};
    return plain(type, { missing, origin, label });
  };

  function infer(node: AnyNode): Shape {
    switch (node.type) {
      case 'Literal':
        return shapeOfLiteral(node.value);
      case 'Identifier':
        return { origin: node.name, ...(memberOf(scope, node.name) ?? anything) };
      case 'MemberExpression': {
        const [holder, key] = [shapeOf(node.object), keyOf(node)];
        const member = key === undefined ? undefined : memberOf(holder, key);
        return member
          ? { ...member, origin: member.origin ?? (holder.origin && `${holder.origin}.${key}`) }
          : anything;
      }
      case 'ArrayExpression':
        return plain('array', {
          item: lazily(() => either(node.elements.map((each) => (each ? shapeOf(each) : anything)))),
        });
      case 'ObjectExpression':
        return record(
          node.properties.flatMap((each): [string, () => Shape][] => {
            if (each.type !== 'Property') return [];
            const { key, value } = each;
            const name = key.type === 'Identifier' ? key.name : String(Reflect.get(key, 'value'));
            return [[name, () => shapeOf(value)]];
          }),
        );
      case 'UnaryExpression':
        return node.operator === '!' ? plain('boolean') : computed('number', [node.argument]);
      case 'BinaryExpression': {
        if (!'+-*/%'.includes(node.operator)) return plain('boolean');
        const sides = [node.left, node.right];
        const are = (type: ValueType): boolean[] => sides.map((side) => String(shapeOf(side).types) === type);
        if (node.operator === '+' && are('string').includes(true)) return plain('string');
        if (node.operator === '+' && are('number').includes(false)) return anything;
        return computed('number', sides);
      }
      case 'LogicalExpression': {
        const [left, right] = [shapeOf(node.left), shapeOf(node.right)];
        return either([node.operator === '&&' ? left : { ...left, missing: undefined }, right]);
      }
      case 'ConditionalExpression':
        // The test most likely asks whether the value is there.
        return { ...either([shapeOf(node.consequent), shapeOf(node.alternate)]), missing: undefined };
      case 'NewExpression':
        return computed('date', node.arguments);
      case 'CallExpression': {
        const [name, receiver] = [calledName(node), receiverOf(node)];
        if (!receiver && name === 'String') return plain('string');
        if (!receiver) return computed(name === 'startOfDay' ? 'date' : 'number', node.arguments);
        if (name === 'pluck') {
          const [key, fallback] = node.arguments.map(shapeOf);
          const column = columnOf(shapeOf(receiver), key) ?? anything;
          const choices = column.choices && fallback?.choices && [...column.choices, ...fallback.choices];
          const item = { ...column, ...(fallback && { choices }), missing: undefined };
          return { ...computed('array', [receiver]), item: () => item };
        }
        const type = /^(includes|startsWith|endsWith)$/.test(name) ? 'boolean' : 'string';
        return computed(/^(getTime|max|sum)$/.test(name) ? 'number' : type, [receiver]);
      }
      default:
        return anything;
    }
  }

  return shapeOf;
}
